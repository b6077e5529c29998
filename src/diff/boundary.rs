//! Pairs the two models' inputs and outputs, and gives their open sizes the same trial values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{A, B};
use crate::analysis::Analysis;
use crate::model::{Model, TensorId};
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
        let entry_outputs = |model: &Model| {
            model.graphs.iter().filter(|graph| graph.owner.is_none()).flat_map(|graph| graph.outputs.clone()).collect()
        };
        let inputs = pair(models, models.map(|model| model.inputs().collect()));
        let mut boundary =
            Self { inputs, outputs: pair(models, models.map(entry_outputs)), trials: Default::default() };
        for input in boundary.inputs.clone() {
            let axes = |which: usize| input[which].and_then(|tensor| analyses[which].shapes[tensor].shape.as_deref());
            boundary.try_sizes([A, B].map(|which| axes(which).unwrap_or_default()));
        }
        boundary
    }

    fn try_sizes(&mut self, shapes: [&[Axis]; 2]) {
        for which in [A, B] {
            let (own, other) = (shapes[which], shapes[1 - which]);
            for (position, axis) in own.iter().enumerate() {
                let Some(symbol) = axis.size.as_symbol() else { continue };
                let by_role = other.iter().find(|other| axis.role.is_some() && other.role == axis.role);
                let by_position = || other.get((position + other.len()).checked_sub(own.len())?);
                let twin = by_role.or_else(by_position);
                let value = match (twin.and_then(|twin| self.trials[1 - which].value(&twin.size)), axis.role) {
                    (Some(value), _) => value,
                    (None, Some(Role::Batch)) => 1 + 2 * i64::from(twin.is_some()),
                    // A multiple of 32 passes through the strides of most networks.
                    (None, _) => 96 + 64 * position as i64,
                };
                self.trials[which].0.entry(symbol.number).or_insert(value);
            }
        }
    }
}

/// By name, and what is left by position.
fn pair(models: [&Model; 2], [first, second]: [Vec<TensorId>; 2]) -> Vec<Pair> {
    let mut by_name: FxHashMap<_, _> = second.iter().map(|&tensor| (&models[B][tensor].name, tensor)).collect();
    let mut pairs: Vec<_> =
        first.into_iter().map(|tensor| [Some(tensor), by_name.remove(&models[A][tensor].name)]).collect();
    let taken: FxHashSet<_> = pairs.iter().filter_map(|pair| pair[B]).collect();
    let mut rest = second.into_iter().filter(|tensor| !taken.contains(tensor));
    pairs.iter_mut().filter(|pair| pair[B].is_none()).for_each(|pair| pair[B] = rest.next());
    pairs.extend(rest.map(|tensor| [None, Some(tensor)]));
    pairs
}
