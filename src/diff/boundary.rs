//! Pairs the two models' inputs and outputs, and gives their open sizes the same trial values.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kind::hash;
use super::{A, B};
use crate::analysis::Analysis;
use crate::model::{DType, Model, TensorId};
use crate::shapes::{Axis, Dim, Role};

/// A tensor of each model, or of one only.
pub(super) type Pair = [Option<TensorId>; 2];

/// The value of each symbol, by its number.
#[derive(Clone, Default)]
pub(super) struct Trial(FxHashMap<u32, i64>);

impl Trial {
    pub fn value(&self, size: &Dim) -> Option<i64> {
        size.evaluate(&|symbol| self.0.get(&symbol.number).copied())
    }
}

pub(super) struct Boundary {
    pub inputs: Vec<Pair>,
    pub outputs: Vec<Pair>,
    /// Symbols are spelt differently in each model, and one may fix what the other leaves open. Numbers compare.
    pub trials: [Trial; 2],
}

impl Boundary {
    pub fn new(analyses: [&Analysis; 2]) -> Self {
        let models = analyses.map(|analysis| &*analysis.model);
        let info = |which: usize, tensor: TensorId| &analyses[which].shapes[tensor];
        let inputs = pair(models, models.map(|model| model.inputs().collect()), |which, tensor| {
            hash((info(which, tensor).rank(), info(which, tensor).dtype.map(DType::is_float)))
        });
        let mut trials = <[Trial; 2]>::default();
        for input in &inputs {
            let axes = |which: usize| info(which, input[which]?).shape.as_deref();
            try_sizes(&mut trials, [A, B].map(|which| axes(which).unwrap_or_default()));
        }
        let entry_outputs = |model: &Model| {
            model.graphs.iter().filter(|graph| graph.owner.is_none()).flat_map(|graph| graph.outputs.clone()).collect()
        };
        let outputs = pair(models, models.map(entry_outputs), |which, tensor| {
            hash(info(which, tensor).shape.as_ref().map(|shape| trials[which].value(&shape.element_count())))
        });
        Self { inputs, outputs, trials }
    }
}

/// Gives each open size of an input the value that the same axis has in the other model, or a usual one.
fn try_sizes(trials: &mut [Trial; 2], shapes: [&[Axis]; 2]) {
    for which in [A, B] {
        let own = shapes[which];
        for (position, (axis, twin)) in own.iter().zip(aligned(own, shapes[1 - which])).enumerate() {
            let Some(symbol) = axis.size.as_symbol() else { continue };
            let value = match (twin.and_then(|twin| trials[1 - which].value(&twin.size)), axis.role) {
                (Some(value), _) => value,
                (None, Some(Role::Batch)) => 1 + 2 * i64::from(twin.is_some()),
                // A multiple of 32 passes through the strides of most networks.
                (None, _) => 96 + 64 * position as i64,
            };
            trials[which].0.entry(symbol.number).or_insert(value);
        }
    }
}

/// For each of `own`, the same axis of `other`, which may lack the batch or have its channels at the other end.
fn aligned<'a>(own: &[Axis], other: &'a [Axis]) -> Vec<Option<&'a Axis>> {
    let twin = |position: usize| other.get((position + other.len()).checked_sub(own.len())?);
    let mut orders = vec![(0..own.len()).map(twin).collect::<Vec<_>>(); 3];
    if own.len() > 2 {
        let first = usize::from(own.len() > 3 || own.len() == other.len());
        orders[0][first..].rotate_left(1);
        orders[1][first..].rotate_right(1);
    }
    let agreement = |twins: &Vec<Option<&Axis>>| {
        let fixed = own.iter().zip(twins).filter_map(|(axis, twin)| axis.size.int().zip((*twin)?.size.int()));
        fixed.map(|(a, b)| if a == b { 1 } else { -1 }).sum::<i32>()
    };
    // Of equals the last is taken, which is the order as it stands.
    orders.into_iter().max_by_key(agreement).unwrap_or_default()
}

/// By name, then by `likeness`, and what is left by position.
fn pair(
    models: [&Model; 2],
    [first, mut rest]: [Vec<TensorId>; 2],
    likeness: impl Fn(usize, TensorId) -> u64,
) -> Vec<Pair> {
    let mut pairs: Vec<_> = first.into_iter().map(|tensor| [Some(tensor), None]).collect();
    let keys: [&dyn Fn(usize, TensorId) -> u64; 3] =
        [&|which, tensor| hash(&models[which][tensor].name), &likeness, &|_, _| 0];
    for key in keys {
        let mut waiting = rest.iter().rev().copied().into_group_map_by(|&tensor| key(B, tensor));
        for pair in pairs.iter_mut().filter(|pair| pair[B].is_none()) {
            pair[B] = pair[A].and_then(|tensor| waiting.get_mut(&key(A, tensor))?.pop());
        }
        let left: FxHashSet<_> = waiting.into_values().flatten().collect();
        rest.retain(|tensor| left.contains(tensor));
    }
    pairs.extend(rest.into_iter().map(|tensor| [None, Some(tensor)]));
    pairs
}
