//! Reads one graph, and resolves the names of its tensors.

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::proto::{GraphProto, ValueInfoProto, text};
use super::reader::Reader;
use super::types;
use crate::formats::protobuf;
use crate::model::*;

/// The names that one graph defines.
pub struct Scope {
    pub graph: GraphId,
    /// None for a function's parameter that the call omits.
    pub names: FxHashMap<Bytes, Option<TensorId>>,
    /// A function's body cannot read the tensors around its call.
    pub sealed: bool,
    /// How often each name that is written more than once has been written again.
    rewrites: FxHashMap<Bytes, u32>,
}

impl Scope {
    pub fn new(graph: GraphId, sealed: bool) -> Self {
        Self { graph, names: FxHashMap::default(), sealed, rewrites: FxHashMap::default() }
    }
}

impl Reader<'_> {
    pub fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a graph is being read")
    }

    /// Whether one more graph may be nested in those being read.
    pub fn may_nest(&mut self) -> bool {
        let allowed = self.scopes.len() < MAX_NESTING;
        if !allowed {
            self.give_up_once(format!("Graphs nest more than {MAX_NESTING} deep, which is the limit."));
        }
        allowed
    }

    pub fn read_subgraph(&mut self, bytes: &Bytes, role: &str) -> Option<GraphId> {
        if !self.may_nest() {
            return None;
        }
        let graph: GraphProto = self.decode(bytes, "a sub-graph");
        let id = self.model.add_graph(if graph.name.is_empty() { role.to_owned() } else { text(&graph.name) });
        self.read_graph(id, &graph);
        Some(id)
    }

    pub fn read_graph(&mut self, id: GraphId, graph: &GraphProto) {
        self.scopes.push(Scope::new(id, false));
        let tensors = graph.nodes.len() + graph.initializers.len() + graph.inputs.len();
        self.scope().names.reserve(tensors);
        self.model.tensors.reserve(tensors);
        for bytes in &graph.initializers {
            self.read_initializer(bytes);
        }
        for bytes in &graph.sparse_initializers {
            self.read_sparse_initializer(bytes);
        }
        for bytes in &graph.inputs {
            let info: ValueInfoProto = self.decode(bytes, "an input");
            // An input that is also an initializer is a weight with a default.
            let known = self.scope().names.get(&info.name).copied().flatten();
            if known.is_none_or(|known| self.model[known].constant.is_none()) {
                let input = self.add_input(&info.name);
                types::declare(self.model.tensor_mut(input), &info);
            }
        }
        self.read_nodes(&graph.nodes, &graph.value_info);
        for bytes in &graph.outputs {
            let info: ValueInfoProto = self.decode(bytes, "an output");
            let output = self.add_output(&info.name);
            self.declare_result(output, &info);
        }
        self.scopes.pop();
    }

    pub fn read_nodes(&mut self, nodes: &[Bytes], value_info: &[Bytes]) {
        // Every result is named first, so that the order of the nodes does not matter.
        for node in nodes {
            for output in protobuf::fields(node).filter(|field| field.tag == 2 && !field.payload.is_empty()) {
                if !self.scope().names.contains_key(output.payload) {
                    self.define(&node.slice_ref(output.payload));
                }
            }
        }
        for bytes in value_info {
            let info: ValueInfoProto = self.decode(bytes, "a declared shape");
            if let Some(&Some(id)) = self.scope().names.get(&info.name) {
                self.declare_result(id, &info);
            }
        }
        self.model.ops.reserve(nodes.len());
        for (index, node) in nodes.iter().enumerate() {
            self.read_node(index as u32, node);
        }
    }

    fn declare_result(&mut self, id: TensorId, info: &ValueInfoProto) {
        let graph = self.scope().graph;
        let tensor = self.model.tensor_mut(id);
        if tensor.graph == graph && !tensor.is_input && tensor.constant.is_none() {
            types::declare(tensor, info);
        }
    }

    pub fn add_input(&mut self, name: &Bytes) -> TensorId {
        let id = self.define(name);
        self.model.tensor_mut(id).is_input = true;
        let graph = self.scope().graph;
        self.model.graph_mut(graph).inputs.push(id);
        id
    }

    pub fn add_output(&mut self, name: &Bytes) -> TensorId {
        let id = self.resolve(name).unwrap_or_else(|| self.define(name));
        let graph = self.scope().graph;
        self.model.graph_mut(graph).outputs.push(id);
        id
    }

    /// Adds a tensor to the current graph. From here on the name means this tensor.
    pub fn define(&mut self, name: &Bytes) -> TensorId {
        let id = TensorId(self.model.tensors.len() as u32);
        let scope = self.scope();
        let graph = scope.graph;
        if scope.names.insert(name.clone(), Some(id)).flatten().is_some() {
            let rewrites = scope.rewrites.entry(name.clone()).or_default();
            *rewrites += 1;
            let name = format!("{}#{}", text(name), *rewrites + 1);
            return self.model.add_tensor(graph, name);
        }
        match str::from_utf8(name) {
            Ok(name) => self.model.add_tensor(graph, name),
            // Different names can look the same once their invalid bytes are replaced.
            Err(_) => self.model.add_numbered_tensor(graph, &text(name)),
        }
    }

    /// The tensor that a node reads under this name. None if the operand is omitted.
    pub fn resolve(&mut self, name: &Bytes) -> Option<TensorId> {
        if name.is_empty() {
            return None;
        }
        for scope in self.scopes.iter().rev() {
            if let Some(&known) = scope.names.get(name) {
                return known;
            }
            if scope.sealed {
                break;
            }
        }
        Some(self.define(name))
    }

    /// The tensor that a node writes under this name, and whether the name already had a source.
    pub fn result(&mut self, name: &Bytes) -> (TensorId, bool) {
        let known = self.scope().names.get(name).copied().flatten();
        match known {
            Some(id) if self.model.is_dangling(id) => (id, false),
            _ => (self.define(name), known.is_some()),
        }
    }
}
