//! Accounts for the unmatched ops of two formats by what converters usually do.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::weights;
use super::kind::{fused_activation, spelling};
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
            rewrites.find_spelt_out_activations(sides, matching, which);
        }
        rewrites.find_replacements(sides, matching);
        rewrites
    }

    pub fn of(&self, which: usize, op: OpId) -> Option<Rewrite> {
        self.by_op[which].get(&op).copied()
    }

    /// An op may have been taken into the one before it, or failing that into the one after.
    fn find_fusions(&mut self, sides: &[Side; 2], matching: &Matching, which: usize) {
        let side = &sides[which];
        let unmatched: Vec<_> = matching.unmatched(side, which).collect();
        // For each op that is accounted for, the nearest matched op in the direction of the search.
        let mut hosts = FxHashMap::default();
        let host_at = |hosts: &FxHashMap<OpId, [OpId; 2]>, op: OpId| {
            matching.partner(which, op).map(|partner| [op, partner]).or_else(|| hosts.get(&op).copied())
        };
        for &op in &unmatched {
            let host = match side[op].sources[..] {
                [Place::Op(source)] => host_at(&hosts, source),
                _ => None,
            };
            let rewrite = match host {
                _ if is_plumbing(side, op) => Rewrite::Plumbing,
                Some(host) if self.absorbs_later(sides, which, op, host) => Rewrite::Fused(host[1]),
                _ => continue,
            };
            self.by_op[which].insert(op, rewrite);
            hosts.extend(host.map(|host| (op, host)));
        }
        hosts.clear();
        for &op in unmatched.iter().rev() {
            let Some(host) = only_reader(side, op).and_then(|reader| host_at(&hosts, reader)) else { continue };
            if self.of(which, op).is_none() && self.absorbs_earlier(sides, which, op, host) {
                self.by_op[which].insert(op, Rewrite::Fused(host[1]));
            }
            hosts.extend(self.of(which, op).map(|_| (op, host)));
        }
    }

    /// Several ops after a layer whose partner applies a swish, say, by itself.
    fn find_spelt_out_activations(&mut self, sides: &[Side; 2], matching: &Matching, which: usize) {
        let (side, other) = (&sides[which], &sides[1 - which]);
        let is_compound = |&op: &OpId| {
            fused_activation(&other.reading, op).is_some_and(|name| name.contains("ish") || name.contains("gelu"))
        };
        let anchored = |op: OpId| Some((matching.anchor(1 - which, Place::Op(op))?, op));
        let hosts: FxHashMap<_, _> = other.order.iter().copied().filter(is_compound).filter_map(anchored).collect();
        let gaps = matching.gaps(side, which);
        // Each of these multiplies its input by a function of it.
        let is_gate = |&op: &OpId| function(side, op) == Some(Binary::Mul) && side[op].sources.len() == 2;
        let gates = matching.unmatched(side, which).filter(is_gate);
        let gated: FxHashSet<_> = gates.map(|op| gaps[op.index()].above).collect();
        for op in matching.unmatched(side, which).filter(|op| gated.contains(&gaps[op.index()].above)) {
            let is_part = matches!(side[op].category, Category::Activation | Category::Arithmetic);
            if let Some(&host) = hosts.get(&gaps[op.index()].above).filter(|_| is_part) {
                self.by_op[which].entry(op).or_insert(Rewrite::Fused(host));
                self.activated[1 - which].insert(host);
            }
        }
    }

    /// Whether `host`, the partner of `own`, has taken in `op`, which follows `own`. Notes it if so.
    fn absorbs_later(&mut self, sides: &[Side; 2], which: usize, op: OpId, [own, host]: [OpId; 2]) -> bool {
        let (side, other) = (&sides[which], &sides[1 - which]);
        let step = side.reading.main_step(op);
        if side[op].category == Category::Activation {
            let is_relu = matches!(step, Some(Semantics::Map { function: Unary::Relu, .. }));
            let is_its_own = fused_activation(&other.reading, host).is_some_and(|name| (name == "relu") == is_relu);
            return is_its_own && self.activated[1 - which].insert(host);
        }
        let is_layer = matches!(other[host].category, Category::Layer | Category::Normalization);
        let is_affine = other[host].sources.len() == 1 && (adds(other, host) || scales(other, host));
        if self.activated[1 - which].contains(&host) || !(is_layer || is_affine) {
            return false;
        }
        let has_bias = || weights(&other.reading, host).count() != 1;
        (is_layer && adds(side, op) && has_bias())
            || ((adds(side, op) || scales(side, op)) && self.has_rescaled(sides, which, [own, host]))
    }

    /// As [`Self::absorbs_later`], for an op that feeds `own`: padding, or a linear op before a layer.
    fn absorbs_earlier(&mut self, sides: &[Side; 2], which: usize, op: OpId, [own, host]: [OpId; 2]) -> bool {
        let side = &sides[which];
        if matches!(side.reading.main_step(op), Some(Semantics::Pad { .. })) {
            return matches!(side[own].category, Category::Layer | Category::Pool);
        }
        let is_linear =
            side[op].sources.len() == 1 && (adds(side, op) || scales(side, op) || side[op].tier == Tier::Layer);
        let has_weights = side[own].tier == Tier::Layer && side[own].weight_print.is_some();
        is_linear && has_weights && self.has_rescaled(sides, which, [own, host])
    }

    /// A factor that was folded in shows in the weights. Where they are as before, it was lost.
    fn has_rescaled(&mut self, sides: &[Side; 2], which: usize, [own, host]: [OpId; 2]) -> bool {
        let prints = sides[which][own].weight_print.zip(sides[1 - which][host].weight_print);
        let may_differ = prints.is_none_or(|(a, b)| a != b);
        self.rescaled[1 - which].extend(may_differ.then_some(host));
        may_differ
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

fn only_reader(side: &Side, op: OpId) -> Option<OpId> {
    let &[reader] = side.model.consumers(side.model[op].output(0)?) else { return None };
    Some(reader)
}

fn function(side: &Side, op: OpId) -> Option<Binary> {
    if let Semantics::Elementwise { function, .. } = side.reading.main_step(op)? { Some(*function) } else { None }
}

fn adds(side: &Side, op: OpId) -> bool {
    matches!(function(side, op), Some(Binary::Add | Binary::Sub))
}

fn scales(side: &Side, op: OpId) -> bool {
    matches!(function(side, op), Some(Binary::Mul | Binary::Div))
        || spelling(side.model[op].title()) == "scale"
        || matches!(side.reading.main_step(op), Some(Semantics::Map { function: Unary::Normalize, .. }))
}

fn is_plumbing(side: &Side, op: OpId) -> bool {
    let node = &side[op];
    let keeps_elements = node.category == Category::Data
        && matches!(node.sources[..], [Place::Op(source)] if node.volume.is_some() && side[source].volume == node.volume);
    // `(index + size) % size`, for a runtime whose gather takes no negative index.
    let wraps = |op: OpId| {
        let step = only_reader(side, op).and_then(|reader| side.reading.main_step(reader));
        function(side, op) == Some(Binary::Mod) && matches!(step, Some(Semantics::Gather { .. }))
    };
    let is_by = |neutral: f64| {
        let values = side.model[op].input(1).and_then(|operand| side.analysis.shapes[operand].values.as_deref());
        matches!(values, Some([value]) if value.number() == Some(neutral))
    };
    let is_idle = (adds(side, op) && is_by(0.0)) || (function(side, op).is_some() && scales(side, op) && is_by(1.0));
    !node.computes()
        || keeps_elements
        || is_idle
        || wraps(op)
        || (adds(side, op) && only_reader(side, op).is_some_and(wraps))
}
