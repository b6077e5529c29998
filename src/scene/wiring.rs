//! Who reads what, with a sub-graph's use of outer tensors counted as a use by the op that runs it.

use rustc_hash::FxHashSet;

use crate::layout::Lists;
use crate::model::{GraphId, Lowering, Model, OpId, Semantics, Tensor, TensorId};

#[derive(Debug)]
pub(super) struct Wiring {
    reads: Lists,
    readers: Lists,
}

impl Wiring {
    pub fn new(model: &Model) -> Self {
        let mut pairs: Vec<(u32, u32)> = Vec::new();
        for op in model.op_ids() {
            pairs.extend(model[op].input_tensors().map(|tensor| (op.0, tensor.0)));
        }
        let mut captured = FxHashSet::default();
        for id in model.graph_ids().filter(|&graph| model[graph].owner.is_some()) {
            let graph = &model[id];
            let used = graph.ops.iter().flat_map(|&op| model[op].input_tensors()).chain(graph.outputs.iter().copied());
            for tensor in used.filter(|&tensor| model[tensor].graph != id && model[tensor].constant.is_none()) {
                for owner in owners(model, id) {
                    let is_new = captured.insert((owner, tensor));
                    if is_new && !model[owner].input_tensors().any(|input| input == tensor) {
                        pairs.push((owner.0, tensor.0));
                    }
                    if !is_new || model[owner].graph == model[tensor].graph {
                        break;
                    }
                }
            }
        }
        Self {
            reads: Lists::new(model.ops.len(), pairs.iter().copied()),
            readers: Lists::new(model.tensors.len(), pairs.iter().map(|&(op, tensor)| (tensor, op))),
        }
    }

    pub fn reads(&self, op: OpId) -> impl Iterator<Item = TensorId> + Clone + '_ {
        self.reads[op.0].iter().copied().map(TensorId)
    }

    /// The ops of one graph that read a tensor.
    pub fn readers<'a>(
        &'a self,
        model: &'a Model,
        graph: GraphId,
        tensor: TensorId,
    ) -> impl Iterator<Item = OpId> + 'a {
        self.readers[tensor.0].iter().copied().map(OpId).filter(move |&op| model[op].graph == graph)
    }

    /// The ops of the same graph that compute what an op reads.
    pub fn feeders<'a>(&'a self, model: &'a Model, op: OpId) -> impl Iterator<Item = OpId> + Clone + 'a {
        let computed = self.reads(op).filter(|&tensor| model[tensor].constant.is_none());
        computed.filter_map(|tensor| model[tensor].producer).filter(move |&from| model[from].graph == model[op].graph)
    }

    /// The ops of the same graph that read what an op computes.
    pub fn fed<'a>(&'a self, model: &'a Model, op: OpId) -> impl Iterator<Item = OpId> + 'a {
        model[op].output_tensors().flat_map(move |tensor| self.readers(model, model[op].graph, tensor))
    }
}

/// The op that runs a graph, the op that runs that op's graph, and so on outward.
pub(super) fn owners(model: &Model, graph: GraphId) -> impl Iterator<Item = OpId> + '_ {
    std::iter::successors(model[graph].owner, |&op| model[model[op].graph].owner).take(crate::model::MAX_NESTING)
}

/// Whether an op only marks an input or an output, or holds a constant.
pub(super) fn is_marker(model: &Model, op: OpId) -> bool {
    let mut outputs = model[op].output_tensors().peekable();
    let holds_constant = outputs.peek().is_some() && outputs.all(|tensor| model[tensor].constant.is_some());
    holds_constant || matches!(model[op].lowering, Lowering::Marker)
}

/// The steps of an op whose meaning does not depend on its inputs.
pub(super) fn steps(model: &Model, op: OpId) -> &[Semantics] {
    match &model[op].lowering {
        Lowering::Plan(plan) => &plan.steps,
        _ => &[],
    }
}

/// Whether an op reads a matrix of weights, which is more than a bias, a bound or an axis.
pub(super) fn holds_weights(model: &Model, op: OpId) -> bool {
    let is_table = |tensor: &Tensor| {
        let has_rows = tensor.sizes().is_some_and(|sizes| sizes.iter().filter(|&&size| size > 1).count() > 1);
        has_rows && tensor.element_count() > Some(64)
    };
    model[op].input_tensors().any(|tensor| model[tensor].constant.is_some() && is_table(&model[tensor]))
}

/// Whether an op reads only the sizes of its inputs.
pub(super) fn measures(model: &Model, op: OpId) -> bool {
    matches!(steps(model, op).last(), Some(Semantics::ShapeOf { .. } | Semantics::Sizes { .. }))
}
