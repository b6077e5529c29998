//! Accounts for the unmatched ops of two formats by what converters usually do.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::kind::{fused_activation, main_step};
use super::matcher::Matching;
use super::side::{Side, Tier};
use super::{A, B};
use crate::model::{Binary, Category, OpId, Semantics, Unary};
use crate::shapes::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rewrite {
    /// It changes a layout or a type, or computes sizes or constants.
    Plumbing,
    /// It has become part of this op of the other model.
    Fused(OpId),
    /// The other model has other ops in its place, this one among them. That they compute the same is not checked.
    Replaced(OpId),
}

impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plumbing => "layout, cast or shape arithmetic",
            Self::Fused(_) => "fused",
            Self::Replaced(_) => "replaced by other ops",
        })
    }
}

#[derive(Default)]
pub(super) struct Rewrites {
    by_op: [FxHashMap<OpId, Rewrite>; 2],
    /// Ops that have taken in a factor, so that their weights differ from their partners'.
    pub rescaled: [FxHashSet<OpId>; 2],
    /// Ops whose own activation is an op in the other model.
    pub activated: [FxHashSet<OpId>; 2],
}

impl Rewrites {
    pub fn new(sides: &[Side; 2], matching: &Matching) -> Self {
        let mut rewrites = Self::default();
        for which in [A, B] {
            rewrites.find_fusions(sides, matching, which);
        }
        rewrites.find_replacements(sides, matching);
        rewrites
    }

    pub fn of(&self, which: usize, op: OpId) -> Option<Rewrite> {
        self.by_op[which].get(&op).copied()
    }

    fn find_fusions(&mut self, sides: &[Side; 2], matching: &Matching, which: usize) {
        let (side, other) = (&sides[which], &sides[1 - which]);
        // The op of the other model that gives the same values as an unmatched op.
        let mut hosts = FxHashMap::default();
        for op in matching.unmatched(side, which) {
            let node = &side[op];
            let host = match node.sources[..] {
                [Place::Op(source)] => matching.partner(which, source).or_else(|| hosts.get(&source).copied()),
                _ => None,
            };
            let moves_nothing = node.category == Category::Data
                && matches!(node.sources[..], [Place::Op(source)] if side[source].volume == node.volume);
            let rewrite = if !node.computes() || moves_nothing {
                Some(Rewrite::Plumbing)
            } else {
                let host = host.filter(|&host| self.absorbs(sides, which, op, host));
                host.or_else(|| padded_reader(side, op).and_then(|reader| matching.partner(which, reader)))
                    .filter(|&host| other[host].computes())
                    .map(Rewrite::Fused)
            };
            if let Some(rewrite) = rewrite {
                self.by_op[which].insert(op, rewrite);
                hosts.extend(host.map(|host| (op, host)));
            }
        }
    }

    /// Whether `host`, in the other model, can have taken in `op`, which follows its partner. Notes it if so.
    fn absorbs(&mut self, sides: &[Side; 2], which: usize, op: OpId, host: OpId) -> bool {
        let (side, other) = (&sides[which], &sides[1 - which]);
        let step = main_step(side.analysis, op);
        if side[op].category == Category::Activation {
            let is_relu = matches!(step, Some(Semantics::Map { function: Unary::Relu, .. }));
            let is_its_own = fused_activation(other.analysis, host).is_some_and(|name| (name == "relu") == is_relu);
            return is_its_own && self.activated[1 - which].insert(host);
        }
        let is_linear = matches!(other[host].category, Category::Layer | Category::Normalization)
            && !self.activated[1 - which].contains(&host);
        match step {
            Some(Semantics::Elementwise { function: Binary::Add | Binary::Sub, .. }) => is_linear,
            Some(
                Semantics::Elementwise { function: Binary::Mul | Binary::Div, .. }
                | Semantics::Map { function: Unary::Normalize, .. },
            ) if is_linear => {
                self.rescaled[1 - which].insert(host);
                true
            }
            _ => false,
        }
    }

    /// Ops left over at the same place in both models, such as a normalisation spelt out in one and whole in the other.
    fn find_replacements(&mut self, sides: &[Side; 2], matching: &Matching) {
        let left: [Vec<_>; 2] = [A, B].map(|which| {
            let gaps = matching.gaps(&sides[which], which);
            let unexplained = matching.unmatched(&sides[which], which).filter(|&op| self.of(which, op).is_none());
            unexplained.map(|op| (op, gaps[op.index()])).collect()
        });
        for which in [A, B] {
            let above: FxHashMap<_, _> = left[1 - which].iter().rev().map(|&(op, gap)| (gap.above, op)).collect();
            let below: FxHashMap<_, _> = left[1 - which].iter().map(|&(op, gap)| (gap.below, op)).collect();
            for (op, gap) in &left[which] {
                if let Some(&other) = below.get(&gap.below).or_else(|| above.get(&gap.above)) {
                    self.by_op[which].insert(*op, Rewrite::Replaced(other));
                }
            }
        }
    }
}

/// The convolution or pool that a padding op feeds.
fn padded_reader(side: &Side, op: OpId) -> Option<OpId> {
    let Some(Semantics::Pad { .. }) = main_step(side.analysis, op) else { return None };
    let &[reader] = side.model.consumers(side.model[op].output(0)?) else { return None };
    (side[reader].tier == Tier::Layer || side[reader].category == Category::Pool).then_some(reader)
}
