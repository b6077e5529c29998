//! Assembles a [`Model`] and links producers and consumers.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;

use super::*;

/// A model under construction. It dereferences to the [`Model`], whose public fields a reader fills in directly.
pub struct Builder {
    model: Model,
    writes: FxHashMap<(GraphId, String), u32>,
}

impl Builder {
    /// A model with an empty main graph.
    pub fn new(format: &'static str) -> Self {
        let graphs = vec![Graph { name: "main".into(), ..Graph::default() }];
        Self { model: Model { format, graphs, ..Model::default() }, writes: FxHashMap::default() }
    }

    /// Adds a graph. The op that lists it in [`Op::subgraphs`] becomes its owner; with none it is an entry point.
    pub fn add_graph(&mut self, name: impl Into<String>) -> GraphId {
        self.model.graphs.push(Graph { name: name.into(), ..Graph::default() });
        GraphId(self.model.graphs.len() as u32 - 1)
    }

    /// Adds a tensor under exactly this name. The reader knows that it is the first of that name in its graph.
    pub fn add_tensor(&mut self, graph: GraphId, name: impl Into<String>) -> TensorId {
        self.model.tensors.push(Tensor {
            name: name.into(),
            graph,
            dtype: None,
            shape: None,
            container: Container::Tensor,
            layout: None,
            constant: None,
            quantization: None,
            producer: None,
            is_input: false,
        });
        TensorId(self.model.tensors.len() as u32 - 1)
    }

    /// Adds a tensor whose name may repeat: the second call with a name gives `name#2`, and so on.
    pub fn add_numbered_tensor(&mut self, graph: GraphId, name: &str) -> TensorId {
        let count = self.writes.entry((graph, name.to_owned())).or_default();
        *count += 1;
        let name = if *count == 1 { name.to_owned() } else { format!("{name}#{count}") };
        self.add_tensor(graph, name)
    }

    pub fn add_constant(
        &mut self,
        graph: GraphId,
        name: impl Into<String>,
        dtype: DType,
        sizes: &[i64],
        data: Constant,
    ) -> TensorId {
        let id = self.add_tensor(graph, name);
        let tensor = self.tensor_mut(id);
        tensor.dtype = Some(dtype);
        tensor.set_sizes(sizes.iter().copied());
        tensor.constant = Some(data);
        id
    }

    /// Appends an op to a graph and numbers it by its position there.
    pub fn add_op(&mut self, graph: GraphId, mut op: Op) -> OpId {
        let id = OpId(self.model.ops.len() as u32);
        let ops = &mut self.graph_mut(graph).ops;
        op.graph = graph;
        op.index = ops.len() as u32;
        ops.push(id);
        self.model.ops.push(op);
        id
    }

    pub fn add_file(&mut self, file: WeightFile) -> FileId {
        self.model.files.push(file);
        FileId(self.model.files.len() as u32 - 1)
    }

    pub fn add_property(&mut self, name: impl Into<Label>, value: impl Into<String>) {
        let value = value.into();
        if !value.is_empty() {
            self.model.properties.push((name.into(), value));
        }
    }

    pub fn graph_mut(&mut self, id: GraphId) -> &mut Graph {
        &mut self.model.graphs[id.index()]
    }

    pub fn op_mut(&mut self, id: OpId) -> &mut Op {
        &mut self.model.ops[id.index()]
    }

    pub fn tensor_mut(&mut self, id: TensorId) -> &mut Tensor {
        &mut self.model.tensors[id.index()]
    }

    pub fn finish(self) -> Model {
        let mut model = self.model;
        for input in model.graphs.iter().flat_map(|graph| &graph.inputs) {
            model.tensors[input.index()].is_input = true;
        }
        for id in model.op_ids() {
            for output in model.ops[id.index()].output_tensors() {
                model.tensors[output.index()].producer.get_or_insert(id);
            }
            for position in 0..model[id].subgraphs.len() {
                let subgraph = model[id].subgraphs[position].1;
                if may_own(&model, id, subgraph) {
                    model.graphs[subgraph.index()].owner = Some(id);
                }
            }
        }
        model.readers = Readers::new(&model);
        model
    }
}

/// Owners form a tree, even where a damaged file has a graph run itself.
fn may_own(model: &Model, op: OpId, subgraph: GraphId) -> bool {
    let enclosing = std::iter::successors(Some(model[op].graph), |&graph| Some(model[model[graph].owner?].graph));
    subgraph != GraphId::MAIN
        && model[subgraph].owner.is_none()
        && enclosing.enumerate().all(|(depth, graph)| graph != subgraph && depth <= MAX_NESTING)
}

impl Deref for Builder {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.model
    }
}

impl DerefMut for Builder {
    fn deref_mut(&mut self) -> &mut Model {
        &mut self.model
    }
}

/// Every tensor's consumers, end to end in one list.
#[derive(Debug, Default)]
pub(super) struct Readers {
    starts: Vec<u32>,
    ops: Vec<OpId>,
}

impl Readers {
    fn new(model: &Model) -> Self {
        let mut reads: Vec<_> =
            model.op_ids().flat_map(|op| model[op].input_tensors().map(move |tensor| (tensor, op))).collect();
        reads.sort_unstable();
        reads.dedup();
        let mut starts = vec![0; model.tensors.len() + 1];
        for (tensor, _) in &reads {
            starts[tensor.index() + 1] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        Self { starts, ops: reads.into_iter().map(|(_, op)| op).collect() }
    }

    pub(super) fn of(&self, tensor: TensorId) -> &[OpId] {
        &self.ops[self.starts[tensor.index()] as usize..self.starts[tensor.index() + 1] as usize]
    }
}
