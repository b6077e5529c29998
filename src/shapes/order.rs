//! An order in which each graph's ops can be inferred. Files may list ops in any order, and damaged ones have cycles.

use rustc_hash::FxHashMap;

use crate::model::{Model, OpId, TensorId};

pub(super) struct Order {
    /// By graph.
    pub ops: Vec<Vec<OpId>>,
    /// Ops that close a cycle.
    pub cyclic: Vec<OpId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Waiting,
    Open,
    Done,
}

impl Order {
    /// File order wherever that works.
    pub fn of(model: &Model) -> Self {
        let captured = captured_tensors(model);
        let read = |op: OpId, position: usize| match model[op].inputs.get(position) {
            Some(port) => Some(port.tensor),
            None => captured.get(&op)?.get(position - model[op].inputs.len()).map(|&tensor| Some(tensor)),
        };
        let mut visits = vec![Visit::Waiting; model.ops.len()];
        let (mut ops, mut cyclic, mut stack) = (Vec::new(), Vec::new(), Vec::new());
        for graph in &model.graphs {
            let mut sorted = Vec::with_capacity(graph.ops.len());
            for &root in &graph.ops {
                if visits[root.index()] == Visit::Waiting {
                    stack.push((root, 0));
                }
                while let Some((op, position)) = stack.pop() {
                    visits[op.index()] = Visit::Open;
                    let Some(tensor) = read(op, position) else {
                        visits[op.index()] = Visit::Done;
                        sorted.push(op);
                        continue;
                    };
                    stack.push((op, position + 1));
                    let producer = tensor.and_then(|tensor| model[tensor].producer);
                    match producer
                        .filter(|&from| model[from].graph == model[op].graph)
                        .map(|from| (from, visits[from.index()]))
                    {
                        Some((from, Visit::Waiting)) => stack.push((from, 0)),
                        Some((_, Visit::Open)) if position < model[op].inputs.len() => cyclic.push(op),
                        _ => {}
                    }
                }
            }
            ops.push(sorted);
        }
        cyclic.dedup();
        Self { ops, cyclic }
    }
}

/// For each op with sub-graphs, the tensors of its own graph that they read without being given them.
fn captured_tensors(model: &Model) -> FxHashMap<OpId, Vec<TensorId>> {
    let mut captured: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for graph in model.graphs.iter().filter(|graph| graph.owner.is_some()) {
        let reads = graph.ops.iter().flat_map(|&op| model[op].input_tensors()).chain(graph.outputs.iter().copied());
        for tensor in reads {
            let Some(producer) = model[tensor].producer else { continue };
            let mut owners = std::iter::successors(graph.owner, |&op| model[model[op].graph].owner);
            if let Some(owner) = owners.find(|&op| model[op].graph == model[producer].graph) {
                captured.entry(owner).or_default().push(tensor);
            }
        }
    }
    captured
}
