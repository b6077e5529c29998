//! Finds runs of like blocks. The first block stays on its own as the example, and the rest become one group.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use super::Draft;
use crate::model::{Model, OpId, TensorId};
use crate::scene::wiring::{self, Wiring};

/// A run with less work than this is easier to read spelled out.
const SMALLEST_RUN: usize = 40;
/// The most groups that one repeating block may consist of, such as attention, feed-forward and two norms.
const LONGEST_PERIOD: usize = 6;
/// A run of more blocks than this is cut into at most this many shorter runs.
const MOST_BLOCKS: usize = 48;

/// Running totals over the outline's order, from which any stretch's ops can be compared with another's.
/// Shape arithmetic does not count, as exporters compute it once, in whichever block needs it first.
pub(super) struct Fingerprints(Vec<(usize, u64)>);

impl Fingerprints {
    pub fn new(model: &Model, wiring: &Wiring, order: &[OpId]) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut is_fixed = vec![false; model.ops.len()];
        let mut totals = vec![(0, 0u64)];
        for &op in order {
            let is_known = |tensor: TensorId| {
                model[tensor].constant.is_some() || model[tensor].producer.is_some_and(|from| is_fixed[from.index()])
            };
            let is_marker = wiring::is_marker(model, op);
            is_fixed[op.index()] = !is_marker && (wiring::measures(model, op) || wiring.reads(op).all(is_known));
            let (count, sum) = totals[totals.len() - 1];
            let counts = !is_marker && !is_fixed[op.index()];
            totals.push(if counts {
                (count + 1, sum.wrapping_add(hasher.hash_one(model[op].title())))
            } else {
                (count, sum)
            });
        }
        Self(totals)
    }

    /// The number of ops, and a hash of their types.
    fn of(&self, span: &Range<usize>) -> (usize, u64) {
        let (start, end) = (self.0[span.start], self.0[span.end]);
        (end.0 - start.0, end.1.wrapping_sub(start.1))
    }

    fn are_alike(&self, a: &Draft, b: &Draft) -> bool {
        let (a_size, b_size) = (self.of(&a.span).0, self.of(&b.span).0);
        a_size > 0 && stem(&a.name).eq(stem(&b.name)) && a_size.abs_diff(b_size) * 4 <= a_size.max(b_size)
    }
}

/// A name without its numbering.
fn stem(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphabetic())
}

fn span(drafts: &[Draft]) -> Range<usize> {
    drafts[0].span.start..drafts[drafts.len() - 1].span.end
}

/// Stacks the runs at every level.
pub(super) fn gather(mut drafts: Vec<Draft>, prints: &Fingerprints) -> Vec<Draft> {
    for draft in &mut drafts {
        draft.children = gather(std::mem::take(&mut draft.children), prints);
    }
    stack(drafts, prints)
}

pub(super) fn stack(drafts: Vec<Draft>, prints: &Fingerprints) -> Vec<Draft> {
    let mut gathered = Vec::new();
    let mut rest = drafts.into_iter();
    while !rest.as_slice().is_empty() {
        let Some((period, blocks)) = find_run(rest.as_slice(), prints) else {
            gathered.extend(rest.next());
            continue;
        };
        let example = rest.as_slice()[..period].iter().map(|draft| prints.of(&draft.span)).collect::<Vec<_>>();
        gathered.extend(rest.by_ref().take(period));
        gathered.push(run(rest.by_ref().take((blocks - 1) * period).collect(), &example, prints));
    }
    gathered
}

/// The period and number of the blocks that repeat from the first draft on.
fn find_run(drafts: &[Draft], prints: &Fingerprints) -> Option<(usize, usize)> {
    (1..=LONGEST_PERIOD.min(drafts.len() / 3)).find_map(|period| {
        let continues = |&at: &usize| {
            let between = prints.of(&(drafts[at - 1].span.end..drafts[at].span.start)).0;
            prints.are_alike(&drafts[at % period], &drafts[at]) && between <= prints.of(&drafts[at].span).0.max(8)
        };
        let blocks = 1 + (period..drafts.len()).take_while(continues).count() / period;
        let is_worthwhile = blocks >= 3 && prints.of(&span(&drafts[period..blocks * period])).0 >= SMALLEST_RUN;
        is_worthwhile.then_some((period, blocks))
    })
}

fn run(mut members: Vec<Draft>, example: &[(usize, u64)], prints: &Fingerprints) -> Draft {
    let period = example.len();
    let blocks = members.len() / period;
    let uniform = members.iter().zip(example.iter().cycle()).all(|(member, print)| prints.of(&member.span) == *print);
    let (first, last) = (&members[0], &members[members.len() - 1]);
    let tail = format!(" to {}", distinct_end(&first.name, &last.name));
    let (name, path, span) = (format!("{}{tail}", first.name), format!("{}{tail}", first.path), span(&members));
    if blocks > MOST_BLOCKS {
        let length = blocks.div_ceil(MOST_BLOCKS).next_multiple_of(10) * period;
        let mut rest = members.into_iter();
        let chunks = std::iter::from_fn(|| {
            Some(rest.by_ref().take(length).collect::<Vec<_>>()).filter(|chunk| !chunk.is_empty())
        });
        members = chunks
            .flat_map(|chunk| if chunk.len() > period { vec![run(chunk, example, prints)] } else { chunk })
            .collect();
    }
    Draft { name, path, span, origin: members[0].origin, children: members, run: Some((blocks, uniform)) }
}

/// `31` for `layers.1` and `layers.31`; the whole of `last` where more than a final number differs.
fn distinct_end<'a>(first: &str, last: &'a str) -> &'a str {
    let is_digit = |c: char| c.is_ascii_digit();
    let prefix = last.trim_end_matches(is_digit);
    if prefix.len() < last.len() && first.trim_end_matches(is_digit) == prefix { &last[prefix.len()..] } else { last }
}
