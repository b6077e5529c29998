//! Short walks along the graph, for rules that ask where a tensor came from or what becomes of it.

use super::Context;
use crate::model::{OpId, TensorId};
use crate::shapes::Dependence;

/// How far the walks go. The patterns that rules look for are a handful of ops long.
const HORIZON: usize = 24;

/// The op that made a tensor, then the op before it, for as long as the shape stays the same.
pub fn makers<'a>(context: &'a Context, tensor: TensorId) -> impl Iterator<Item = OpId> + 'a {
    let earlier = |&tensor: &TensorId| {
        let shape = context.shape(tensor)?;
        let is_alike = |&input: &TensorId| {
            context.shapes[input].dependence == Dependence::Values
                && context.shape(input).is_some_and(|own| own.has_same_sizes(shape))
        };
        context.model[context.model[tensor].producer?].input_tensors().find(is_alike)
    };
    std::iter::successors(Some(tensor), earlier).take(HORIZON).filter_map(|tensor| context.model[tensor].producer)
}

/// The ops near and downstream of `op`, nearest first, going on only through results that `follow` accepts.
pub fn readers(context: &Context, op: OpId, follow: impl Fn(TensorId) -> bool) -> Vec<OpId> {
    let mut found = vec![op];
    let mut next = 0;
    while next < found.len() && found.len() <= HORIZON {
        for output in context.model[found[next]].output_tensors().filter(|&output| next == 0 || follow(output)) {
            for &reader in context.model.consumers(output).iter().take(HORIZON) {
                if !found.contains(&reader) {
                    found.push(reader);
                }
            }
        }
        next += 1;
    }
    found.split_off(1)
}
