//! Which ops a cut keeps, and which tensors cross its edge.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::rank::Ranks;
use crate::formats::{Boundary, Cut};
use crate::model::{Container, DeclaredDim, GraphId, Lowering, Model, OpId, TensorId};
use crate::shapes::{Dependence, Dim, Inference};

/// What the user asks for. Either way, the constants and shape arithmetic that the part needs come with it.
#[derive(Clone, Debug)]
pub enum Selection {
    /// The ops that compute `to`, back as far as `from`. An empty `from` is the model's inputs, and an empty `to` the
    /// outputs that depend on `from`. A tensor that skips past `from` becomes one more input.
    Between { from: Vec<TensorId>, to: Vec<TensorId> },
    /// These ops. What they read from others becomes an input, and what they leave for others an output.
    Ops(Vec<OpId>),
}

/// The part of the main graph that a selection stands for, with inferred shapes on its inputs and outputs.
pub fn choose(model: &Model, inference: &Inference, selection: &Selection, strip_weights: bool) -> Result<Cut, String> {
    let graph = MainGraph::new(model, inference);
    let (part, outputs) = match selection {
        Selection::Between { from, to } => graph.between(from, to)?,
        Selection::Ops(ops) => graph.around(ops)?,
    };
    if part.ops.is_empty() || outputs.is_empty() {
        return Err("the selection holds no op that computes anything".into());
    }
    let ranks = Ranks::new(model, inference);
    let boundaries = |tensors: Vec<TensorId>| -> Result<Vec<_>, String> {
        tensors.into_iter().unique().map(|tensor| boundary(model, inference, &ranks, tensor)).collect()
    };
    let ops = model.main().ops.iter().copied().filter(|op| part.ops.contains(op)).collect();
    Ok(Cut { ops, inputs: boundaries(part.inputs)?, outputs: boundaries(outputs)?, strip_weights })
}

fn boundary(model: &Model, inference: &Inference, ranks: &Ranks, tensor: TensorId) -> Result<Boundary, String> {
    let (declared, info) = (&model[tensor], &inference[tensor]);
    if info.sequence.is_some() && declared.container == Container::Tensor {
        return Err(format!("\"{}\" is a list of tensors; cut before or after the list", declared.name));
    }
    let dim = |size: &Dim| match size.int() {
        Some(size) => size.into(),
        None if size.is_unknown() || size.why_unknown().is_some() => DeclaredDim::Open,
        None => DeclaredDim::Named(size.to_string()),
    };
    let open = || Some(vec![DeclaredDim::Open; ranks.of(tensor)?]);
    let shape = info.shape.as_ref().map(|shape| shape.sizes().map(dim).collect()).or_else(open);
    Ok(Boundary { tensor, dtype: info.dtype.or(declared.dtype), shape })
}

#[derive(Default)]
struct Part {
    ops: FxHashSet<OpId>,
    inputs: Vec<TensorId>,
}

/// The main graph, in which an op also reads whatever its sub-graphs take from around it.
struct MainGraph<'a> {
    model: &'a Model,
    inference: &'a Inference,
    /// By op.
    reads: Vec<Vec<TensorId>>,
    /// By tensor.
    readers: Vec<Vec<OpId>>,
}

impl<'a> MainGraph<'a> {
    fn new(model: &'a Model, inference: &'a Inference) -> Self {
        let (mut reads, mut readers) = (vec![Vec::new(); model.ops.len()], vec![Vec::new(); model.tensors.len()]);
        let mut add = |op: OpId, tensor: TensorId| {
            let outermost = std::iter::successors(Some(op), |&op| model[model[op].graph].owner).last().unwrap_or(op);
            let is_marker = matches!(model[outermost].lowering, Lowering::Marker);
            if model[tensor].graph == GraphId::MAIN && model[outermost].graph == GraphId::MAIN && !is_marker {
                reads[outermost.index()].push(tensor);
                readers[tensor.index()].push(outermost);
            }
        };
        for op in model.op_ids() {
            let returned = model[op].subgraphs.iter().flat_map(|&(_, graph)| model[graph].outputs.iter().copied());
            model[op].input_tensors().chain(returned).for_each(|tensor| add(op, tensor));
        }
        Self { model, inference, reads, readers }
    }

    fn between(&self, from: &[TensorId], to: &[TensorId]) -> Result<(Part, Vec<TensorId>), String> {
        let model = self.model;
        if let Some(&inner) = from.iter().chain(to).find(|&&tensor| model[tensor].graph != GraphId::MAIN) {
            return Err(inside_subgraph(&model[inner].name));
        }
        let later = self.reach(from, |tensor| {
            self.readers[tensor.index()].iter().flat_map(|&op| model[op].output_tensors()).collect()
        });
        let earlier = self
            .reach(from, |tensor| model[tensor].producer.map(|op| self.reads[op.index()].clone()).unwrap_or_default());
        let earlier_ops: FxHashSet<_> = earlier.iter().filter_map(|&tensor| model[tensor].producer).collect();
        let replaced_ops: FxHashSet<_> = from.iter().filter_map(|&tensor| model[tensor].producer).collect();
        let is_input = |tensor: TensorId| {
            let is_earlier = |op| earlier_ops.contains(&op) && self.is_activation(tensor) && !later.contains(&tensor);
            from.contains(&tensor)
                || model[tensor].producer.is_some_and(|op| replaced_ops.contains(&op) || is_earlier(op))
        };

        let mut to = to.to_vec();
        if to.is_empty() {
            let results = model.main().outputs.iter().map(|&output| self.behind_marker(output));
            to.extend(results.filter(|output| from.is_empty() || later.contains(output)));
        }
        if let Some(&early) = to.iter().find(|&&tensor| is_input(tensor) && !from.contains(&tensor)) {
            return Err(format!("\"{}\" is computed before the start of the cut", model[early].name));
        }
        let mut part = self.grow(Part::default(), to.clone(), is_input);
        if let Some(&unused) = from.iter().find(|tensor| !part.inputs.contains(tensor)) {
            return Err(format!("nothing leads from \"{}\" to the end of the cut", model[unused].name));
        }
        part.inputs.splice(..0, from.iter().copied());
        Ok((part, to))
    }

    fn around(&self, ops: &[OpId]) -> Result<(Part, Vec<TensorId>), String> {
        let model = self.model;
        if let Some(&inner) = ops.iter().find(|&&op| model[op].graph != GraphId::MAIN) {
            return Err(inside_subgraph(&model.op_label(inner)));
        }
        let ops =
            ops.iter().copied().filter(|&op| !matches!(model[op].lowering, Lowering::Marker)).sorted().collect_vec();
        let needed = ops.iter().flat_map(|op| self.reads[op.index()].iter().copied()).collect();
        let chosen = Part { ops: ops.iter().copied().collect(), inputs: Vec::new() };
        let part = self.grow(chosen, needed, |tensor| self.is_activation(tensor));

        let results: FxHashSet<_> = model.main().outputs.iter().map(|&output| self.behind_marker(output)).collect();
        let mut outputs = Vec::new();
        for &op in &ops {
            let readers = |tensor: &TensorId| &self.readers[tensor.index()];
            let leaves =
                |tensor: &TensorId| results.contains(tensor) || readers(tensor).iter().any(|op| !part.ops.contains(op));
            let is_dead_end = model[op].output_tensors().all(|tensor| !leaves(&tensor) && readers(&tensor).is_empty());
            outputs.extend(model[op].output_tensors().filter(leaves));
            outputs.extend(model[op].output_tensors().next().filter(|_| is_dead_end));
        }
        Ok((part, outputs))
    }

    /// Adds the ops that compute `needed`, back to the tensors that are to be inputs.
    fn grow(&self, mut part: Part, mut needed: Vec<TensorId>, is_input: impl Fn(TensorId) -> bool) -> Part {
        let mut seen = FxHashSet::default();
        while let Some(id) = needed.pop() {
            let tensor = &self.model[id];
            if !seen.insert(id) || tensor.producer.is_some_and(|op| part.ops.contains(&op)) {
                continue;
            }
            if tensor.is_input || self.model.is_dangling(id) || is_input(id) {
                part.inputs.push(id);
            } else if let Some(op) = tensor.producer {
                part.ops.insert(op);
                needed.extend(&self.reads[op.index()]);
            }
        }
        // One result of an op may have been taken for an input before another brought the op in.
        part.inputs.retain(|&input| self.model[input].producer.is_none_or(|op| !part.ops.contains(&op)));
        part.inputs.sort_unstable();
        part
    }

    /// These tensors, and all that repeated steps lead to.
    fn reach(&self, start: &[TensorId], step: impl Fn(TensorId) -> Vec<TensorId>) -> FxHashSet<TensorId> {
        let (mut reached, mut waiting) = (FxHashSet::default(), start.to_vec());
        while let Some(tensor) = waiting.pop() {
            if reached.insert(tensor) {
                waiting.extend(step(tensor));
            }
        }
        reached
    }

    fn is_activation(&self, tensor: TensorId) -> bool {
        self.inference[tensor].dependence == Dependence::Values
    }

    /// The tensor that an op which only marks an output passes on.
    fn behind_marker(&self, output: TensorId) -> TensorId {
        let marker = self.model[output].producer.filter(|&op| matches!(self.model[op].lowering, Lowering::Marker));
        marker.and_then(|op| self.model[op].input_tensors().next()).unwrap_or(output)
    }
}

fn inside_subgraph(name: &str) -> String {
    format!("\"{name}\" is inside a branch, a loop or a function; only the main graph can be cut")
}
