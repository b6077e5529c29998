//! Finds each op's partner, in passes from the surest evidence to the weakest.
//!
//! Every pair that is found becomes an anchor. An unmatched op lies in a gap: between the last anchor above it and
//! the first below. Most passes pair only ops of the same gap, as a patience diff does with lines. Each pass is linear.

use rustc_hash::FxHashMap;

use super::boundary::{Boundary, Pair};
use super::kind::hash;
use super::rewrites::{Rewrite, Rewrites};
use super::side::{Node, Side, Tier};
use super::{A, B};
use crate::model::{OpId, TensorId};
use crate::shapes::Place;

/// Anchors are numbered in the first model's order: 0 for none, then its inputs, its ops and its outputs.
pub(super) type Anchor = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Gap {
    pub above: Anchor,
    pub below: Anchor,
}

/// What two ops must share besides a pass's key.
#[derive(Clone, Copy)]
enum Near {
    Anywhere,
    Gap,
    /// The same gap, with equally many ops left in it.
    EvenGap,
    Above,
    Below,
    /// All that lies between them and the anchors above is alike.
    Ancestry,
    Descent,
}

/// How many ops of each model may share a key. They are paired in order.
#[derive(Clone, Copy)]
enum Count {
    One,
    Equal,
    Any,
}

/// None leaves the op out of the pass.
type Key = fn(&Side, OpId) -> Option<u64>;

const WEIGHTS: Key = |side, op| {
    let node = &side[op];
    Some(hash((node.category, node.weight_print.filter(|_| node.computes() && node.weight_count >= 8)?)))
};
/// Numbered names shift when an op is inserted, so the name alone is weak evidence.
const NAME: Key = |side, op| Some(hash((side.model.op_label(op), side[op].kind)));
const NAMES_AROUND: Key = |side, op| {
    let sources = side[op].source_ops().fold(0, |all, source| hash((all, side.model.op_label(source))));
    Some(hash((NAME(side, op), sources, side[op].shape)))
};
const RESULT_NAME: Key = |side, op| Some(hash((&side.model[side.model[op].output(0)?].name, side[op].kind)));
const KIND: Key = |side, op| Some(hash((side[op].kind, side[op].sources.len())));
const SIZED: Key = |side, op| Some(hash((KIND(side, op), side[op].volume?)));
const SHAPED: Key = |side, op| Some(hash((KIND(side, op), side[op].shape)));
const VALUED: Key = |side, op| Some(hash((SIZED(side, op), side[op].weight_print?)));
/// With the small integer operands, which are all that tells one piece of shape arithmetic from the next.
const LITERAL: Key = |side, op| {
    let constants = side.model[op].input_tensors().filter(|&tensor| side.model[tensor].constant.is_some());
    Some(constants.fold(SHAPED(side, op)?, |all, tensor| hash((all, side.analysis.shapes[tensor].ints()))))
};
const WEIGHT_COUNT: Key = |side, op| Some(hash((side[op].weight_count, side[op].sources.len())));
const LAYER_SIZES: Key = |side, op| Some(hash((WEIGHT_COUNT(side, op), side[op].volume)));
const CATEGORY: Key = |side, op| Some(hash((side[op].category, side[op].sources.len(), side[op].weight_count > 1)));
const BARE_NAME: Key = |side, op| Some(hash(side.model.op_label(op)));

type Pass = (fn(&Node) -> bool, Key, Near, Count);

const LAYERS: fn(&Node) -> bool = |node| node.tier == Tier::Layer;
const WORK: fn(&Node) -> bool = Node::computes;
const REST: fn(&Node) -> bool = |node| !node.computes();
const ALL: fn(&Node) -> bool = |_| true;

const PASSES: &[Pass] = &[
    (WORK, WEIGHTS, Near::Anywhere, Count::One),
    (LAYERS, NAMES_AROUND, Near::Gap, Count::One),
    (LAYERS, LAYER_SIZES, Near::Gap, Count::Equal),
    (WORK, NAMES_AROUND, Near::Gap, Count::One),
    (LAYERS, NAME, Near::Gap, Count::One),
    (WORK, SHAPED, Near::Ancestry, Count::Equal),
    (WORK, SHAPED, Near::Descent, Count::Equal),
    (LAYERS, WEIGHT_COUNT, Near::Gap, Count::Equal),
    (WORK, KIND, Near::Ancestry, Count::Equal),
    (LAYERS, KIND, Near::Gap, Count::Equal),
    (LAYERS, LAYER_SIZES, Near::Gap, Count::Any),
    (LAYERS, LAYER_SIZES, Near::Above, Count::Equal),
    (LAYERS, LAYER_SIZES, Near::Below, Count::Equal),
    (WORK, NAME, Near::Gap, Count::One),
    (WORK, RESULT_NAME, Near::Gap, Count::One),
    (WORK, VALUED, Near::Gap, Count::Equal),
    (WORK, SIZED, Near::Gap, Count::Equal),
    (WORK, KIND, Near::Descent, Count::Equal),
    (WORK, NAME, Near::Anywhere, Count::One),
    (WORK, SIZED, Near::Above, Count::Equal),
    (WORK, SIZED, Near::Below, Count::Equal),
    (WORK, KIND, Near::Gap, Count::Equal),
    (WORK, CATEGORY, Near::EvenGap, Count::Equal),
    (REST, NAMES_AROUND, Near::Gap, Count::One),
    (REST, LITERAL, Near::Gap, Count::Equal),
    (REST, SHAPED, Near::Gap, Count::Equal),
];

/// Within one format, ops left over in one place are versions of each other. Across two they are a converter's work.
const PASSES_WITHIN_A_FORMAT: &[Pass] = &[
    (ALL, SHAPED, Near::Ancestry, Count::Equal),
    (ALL, NAME, Near::Gap, Count::One),
    (ALL, SHAPED, Near::Gap, Count::Any),
    (ALL, KIND, Near::Gap, Count::Equal),
    (ALL, KIND, Near::Ancestry, Count::Equal),
    (ALL, KIND, Near::Descent, Count::Equal),
    (ALL, NAME, Near::Anywhere, Count::One),
    (ALL, SHAPED, Near::Above, Count::Equal),
    (ALL, SHAPED, Near::Below, Count::Equal),
    (ALL, BARE_NAME, Near::Gap, Count::One),
    (ALL, CATEGORY, Near::EvenGap, Count::One),
];

pub(super) struct Matching {
    partners: [Vec<Option<OpId>>; 2],
    /// By op; 0 while it is unmatched.
    anchors: [Vec<Anchor>; 2],
    /// The number that each op of the first model has as an anchor.
    numbers: Vec<Anchor>,
    inputs: [FxHashMap<TensorId, Anchor>; 2],
    /// The ops that write the outputs, each with its output's anchor.
    outputs: [Vec<(OpId, Anchor)>; 2],
}

impl Matching {
    pub fn new(sides: &[Side; 2], boundary: &Boundary, is_across: bool) -> Self {
        let first_op = boundary.inputs.len() as Anchor + 1;
        let mut numbers = vec![0; sides[A].model.ops.len()];
        (first_op..).zip(&sides[A].order).for_each(|(number, op)| numbers[op.index()] = number);
        let numbered = |pairs: &[Pair], which: usize, first: Anchor| -> Vec<_> {
            pairs
                .iter()
                .zip(first..)
                .filter_map(|(pair, number)| Some((pair[1 - which].and(pair[which])?, number)))
                .collect()
        };
        let writers = |which: usize| {
            let outputs = numbered(&boundary.outputs, which, first_op + numbers.len() as Anchor).into_iter();
            outputs.filter_map(|(tensor, number)| Some((sides[which].model[tensor].producer?, number))).collect()
        };
        let mut matching = Self {
            partners: sides.each_ref().map(|side| vec![None; side.model.ops.len()]),
            anchors: sides.each_ref().map(|side| vec![0; side.model.ops.len()]),
            inputs: [A, B].map(|which| numbered(&boundary.inputs, which, 1).into_iter().collect()),
            outputs: [A, B].map(writers),
            numbers,
        };
        for pass in PASSES.iter().chain(if is_across { &[] } else { PASSES_WITHIN_A_FORMAT }) {
            matching.run(sides, pass);
        }
        matching
    }

    pub fn partner(&self, which: usize, op: OpId) -> Option<OpId> {
        self.partners[which][op.index()]
    }

    /// In the first model's order.
    pub fn pairs<'a>(&'a self, first: &'a Side) -> impl Iterator<Item = [OpId; 2]> + 'a {
        first.order.iter().filter_map(|&op| Some([op, self.partner(A, op)?]))
    }

    pub fn unmatched<'a>(&'a self, side: &'a Side, which: usize) -> impl Iterator<Item = OpId> + 'a {
        side.order.iter().copied().filter(move |&op| self.partner(which, op).is_none())
    }

    /// None for an unmatched op or input.
    pub fn anchor(&self, which: usize, place: Place) -> Option<Anchor> {
        match place {
            Place::Op(op) => Some(self.anchors[which][op.index()]).filter(|&anchor| anchor > 0),
            Place::Tensor(tensor) => self.inputs[which].get(&tensor).copied(),
        }
    }

    fn run(&mut self, sides: &[Side; 2], &(takes, key, near, count): &Pass) {
        let waiting: [Vec<_>; 2] =
            [A, B].map(|which| self.unmatched(&sides[which], which).filter(|&op| takes(&sides[which][op])).collect());
        if waiting.iter().any(Vec::is_empty) {
            return;
        }
        let [first, second] = [A, B].map(|which| {
            let side = &sides[which];
            let places = self.places(side, which, near, key, &waiting[which]);
            let keyed = |(position, &op): (usize, &OpId)| Some((hash((places[op.index()], key(side, op)?)), position));
            let mut keyed: Vec<_> = waiting[which].iter().enumerate().filter_map(keyed).collect();
            keyed.sort_unstable();
            keyed
        });
        let mut others = second.chunk_by(|a, b| a.0 == b.0).peekable();
        for own in first.chunk_by(|a, b| a.0 == b.0) {
            while others.next_if(|other| other[0].0 < own[0].0).is_some() {}
            let Some(other) = others.next_if(|other| other[0].0 == own[0].0) else { continue };
            let is_allowed = match count {
                Count::One => own.len() == 1 && other.len() == 1,
                Count::Equal => own.len() == other.len(),
                Count::Any => true,
            };
            for (&(_, a), &(_, b)) in own.iter().zip(other).filter(|_| is_allowed) {
                let ops = [waiting[A][a], waiting[B][b]];
                for which in [A, B] {
                    self.partners[which][ops[which].index()] = Some(ops[1 - which]);
                    self.anchors[which][ops[which].index()] = self.numbers[ops[A].index()];
                }
            }
        }
    }

    /// By op, a hash of where it lies.
    fn places(&self, side: &Side, which: usize, near: Near, key: Key, waiting: &[OpId]) -> Vec<u64> {
        let gaps = || self.gaps(side, which).into_iter();
        match near {
            Near::Anywhere => vec![0; side.model.ops.len()],
            Near::Gap => gaps().map(hash).collect(),
            Near::Above => gaps().map(|gap| gap.above.into()).collect(),
            Near::Below => gaps().map(|gap| gap.below.into()).collect(),
            Near::EvenGap => {
                let (gaps, mut crowds) = (self.gaps(side, which), FxHashMap::<Gap, u32>::default());
                waiting.iter().for_each(|op| *crowds.entry(gaps[op.index()]).or_default() += 1);
                gaps.iter().map(|gap| hash((gap, crowds.get(gap)))).collect()
            }
            Near::Ancestry => self.ancestries(side, which, key),
            Near::Descent => self.descents(side, which, key),
        }
    }

    pub fn gaps(&self, side: &Side, which: usize) -> Vec<Gap> {
        let mut gaps = vec![Gap { above: 0, below: Anchor::MAX }; side.model.ops.len()];
        for &op in &side.order {
            let above = |&source: &Place| match source {
                Place::Op(from) => self.anchor(which, source).unwrap_or(gaps[from.index()].above),
                Place::Tensor(_) => self.anchor(which, source).unwrap_or(0),
            };
            gaps[op.index()].above = side[op].sources.iter().map(above).max().unwrap_or(0);
        }
        let lower = |gap: &mut Gap, anchor: Anchor| gap.below = gap.below.min(anchor);
        self.outputs[which].iter().for_each(|&(op, anchor)| lower(&mut gaps[op.index()], anchor));
        for &op in side.order.iter().rev() {
            let below = self.anchor(which, Place::Op(op)).unwrap_or(gaps[op.index()].below);
            side.fed_by(op).for_each(|source| lower(&mut gaps[source.index()], below));
        }
        gaps
    }

    /// What an op adds to the hashes that pass through it. Rearrangements add nothing, since converters move them.
    fn stamp(&self, side: &Side, which: usize, op: OpId, key: Key, incoming: u64) -> u64 {
        match self.anchor(which, Place::Op(op)) {
            Some(anchor) => hash(anchor),
            None if side[op].tier == Tier::Passage => incoming,
            None => hash((incoming, key(side, op))),
        }
    }

    fn ancestries(&self, side: &Side, which: usize, key: Key) -> Vec<u64> {
        let mut hashes = vec![0; side.model.ops.len()];
        for &op in &side.order {
            let of_source = |&source: &Place| match source {
                Place::Op(from) => self.stamp(side, which, from, key, hashes[from.index()]),
                Place::Tensor(_) => hash(self.anchor(which, source)),
            };
            hashes[op.index()] = side[op].sources.iter().map(of_source).fold(0, u64::wrapping_add);
        }
        hashes
    }

    fn descents(&self, side: &Side, which: usize, key: Key) -> Vec<u64> {
        let mut hashes = vec![0u64; side.model.ops.len()];
        self.outputs[which].iter().for_each(|&(op, anchor)| hashes[op.index()] = hash(anchor));
        for &op in side.order.iter().rev() {
            let stamp = self.stamp(side, which, op, key, hashes[op.index()]);
            side.fed_by(op).for_each(|source| hashes[source.index()] = hashes[source.index()].wrapping_add(stamp));
        }
        hashes
    }

    /// The partners, and for a rewritten op the one in the other model that is nearest to doing its work.
    pub fn into_counterparts(self, sides: &[Side; 2], rewrites: &Rewrites) -> [Vec<Option<OpId>>; 2] {
        let mut partners = self.partners;
        for which in [A, B] {
            for &op in &sides[which].order {
                let found = match rewrites.of(which, op) {
                    Some(Rewrite::Fused(other) | Rewrite::Replaced(other)) => Some(other),
                    Some(Rewrite::Plumbing) => {
                        sides[which][op].source_ops().find_map(|from| partners[which][from.index()])
                    }
                    None => continue,
                };
                partners[which][op.index()] = found;
            }
        }
        partners
    }
}
