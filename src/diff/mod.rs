//! Compares two models, of the same format or not.
//!
//! Ops are matched by their weights, their place in the graph and their meaning as well as by name. Between formats,
//! what a converter does as a matter of course (fusing, changing layouts, folding shape arithmetic) is listed apart
//! and is no difference.

mod boundary;
mod changes;
mod constants;
mod kind;
mod matcher;
mod options;
mod reading;
mod report;
mod rewrites;
mod side;
mod sizes;

use crate::analysis::Analysis;
use crate::model::{OpId, TensorId};
use crate::shapes::Place;
use crate::weights::{self, Proceed};
use boundary::Boundary;
use changes::Comparer;
use matcher::Matching;
use rewrites::Rewrites;
use side::Side;

pub use options::{analyse, sizes_for};
pub use rewrites::Rewrite;

/// The position of the first model in every pair of values.
pub const A: usize = 0;
/// The position of the second.
pub const B: usize = 1;

#[derive(Debug, Default)]
pub struct Diff {
    /// Ops of the second model only.
    pub added: Vec<OpId>,
    /// Ops of the first model only.
    pub removed: Vec<OpId>,
    /// Inputs, ops in an order of execution, then outputs.
    pub changed: Vec<Changed>,
    /// The first place where shapes part.
    pub parting: Option<Changed>,
    /// For each model, the ops that only a converter's usual work accounts for. Empty within one format.
    pub rewritten: [Vec<(OpId, Rewrite)>; 2],
    pub matched: usize,
    /// Matched ops whose names differ, within one format.
    pub renamed: usize,
    /// Matched weights whose values were not compared: one is absent, or a converter has rescaled it.
    pub uncompared_weights: usize,
    partners: [Vec<Option<OpId>>; 2],
    /// The inputs and outputs.
    ends: Vec<boundary::Pair>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Changed {
    /// An input or output may be in one model only.
    pub places: [Option<Place>; 2],
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub aspect: Aspect,
    /// `strides: [1, 1] -> [2, 2]`.
    pub text: String,
    /// It only follows from a difference in the op's inputs.
    pub is_inherited: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    Type,
    Attribute,
    Wiring,
    Weight,
    Shape,
    Dtype,
}

impl Change {
    fn new(aspect: Aspect, subject: &str, [a, b]: [impl std::fmt::Display; 2]) -> Self {
        Self::told(aspect, format!("{subject}: {a} -> {b}"))
    }

    fn told(aspect: Aspect, text: String) -> Self {
        Self { aspect, text, is_inherited: false }
    }
}

impl Changed {
    pub fn is_inherited(&self) -> bool {
        self.changes.iter().all(|change| change.is_inherited)
    }
}

impl Diff {
    /// Reads the weights of both models. Fails only when cancelled.
    pub fn new(models: [&Analysis; 2], proceed: Proceed) -> Result<Self, weights::Error> {
        let is_across = models[A].model.format != models[B].model.format;
        let boundary = Boundary::new(models);
        let sides = [A, B].map(|which| Side::new(models[which], &boundary, which, is_across));
        let matching = Matching::new(&sides, &boundary, is_across);
        let rewrites = if is_across { Rewrites::new(&sides, &matching) } else { Rewrites::default() };
        let mut diff = Self::default();
        let mut comparer = Comparer::new(&sides, &matching, &rewrites, is_across, proceed);
        diff.changed.extend(comparer.inputs(&boundary));
        for ops in matching.pairs(&sides[A]) {
            diff.matched += 1;
            diff.renamed +=
                usize::from(!is_across && models[A].model.op_label(ops[A]) != models[B].model.op_label(ops[B]));
            let changes = comparer.ops(ops);
            if !proceed(0) {
                return Err(weights::Error::Cancelled);
            }
            diff.changed.push(Changed { places: ops.map(|op| Some(Place::Op(op))), changes });
        }
        diff.changed.extend(comparer.outputs(&boundary));
        diff.changed.retain(|changed| !changed.changes.is_empty());
        // The cast that first changes a type may have no partner. Some op must still show the change.
        let mut changes = diff.changed.iter_mut().flat_map(|changed| &mut changed.changes);
        if let Some(first) = changes.find(|change| change.aspect == Aspect::Dtype) {
            first.is_inherited = false;
        }
        let first = diff.changed.iter().find(|changed| changed.changes.iter().any(|c| c.aspect == Aspect::Shape));
        diff.parting = first.map(|first| comparer.parting(first));
        diff.uncompared_weights = comparer.uncompared_weights();
        for which in [A, B] {
            for op in matching.unmatched(&sides[which], which) {
                match rewrites.of(which, op) {
                    Some(rewrite) => diff.rewritten[which].push((op, rewrite)),
                    None if which == A => diff.removed.push(op),
                    None => diff.added.push(op),
                }
            }
        }
        diff.partners = matching.into_counterparts(&sides, &rewrites);
        diff.ends = [boundary.inputs, boundary.outputs].concat();
        Ok(diff)
    }

    pub fn is_same(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.changed.is_empty()
    }

    /// The op of the other model that matches this one of model `which`, or that took over its work.
    pub fn partner(&self, which: usize, op: OpId) -> Option<OpId> {
        *self.partners[which].get(op.index())?
    }

    /// The matching input or output, the same result of the matching op, or its constant of as many elements.
    pub fn tensor_partner(&self, models: [&Analysis; 2], which: usize, tensor: TensorId) -> Option<TensorId> {
        let (own, other) = (&models[which].model, &models[1 - which].model);
        if let Some(pair) = self.ends.iter().find(|pair| pair[which] == Some(tensor)) {
            return pair[1 - which];
        }
        if own[tensor].constant.is_none() {
            let writer = own[tensor].producer?;
            let slot = own[writer].outputs.iter().position(|port| port.tensor == Some(tensor))?;
            return other[self.partner(which, writer)?].output(slot);
        }
        let reader = *own.consumers(tensor).first()?;
        let partner = &other[self.partner(which, reader)?];
        let slot = own[reader].inputs.iter().position(|port| port.tensor == Some(tensor))?;
        let is_alike =
            |id: &TensorId| other[*id].constant.is_some() && other[*id].element_count() == own[tensor].element_count();
        partner.input(slot).filter(is_alike).or_else(|| partner.input_tensors().find(is_alike))
    }
}
