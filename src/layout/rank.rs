//! Gives each part of a level its row, and replaces backward and very long edges with stubs.

use super::levels::{End, Level, Part, Wire};
use super::{Context, Lists};

/// A side branch with no more slack than this starts right under its source, level with its siblings.
/// With more, it waits until it is needed, and its input travels on a shared trunk.
const SHORT_BRANCH: u32 = 8;
/// The most rows that a trunk passes without a reader before it becomes a pair of stubs.
const LONGEST_HOP: u32 = 120;
const SHORTEST_STUBBED_HOP: u32 = 4;

/// Returns each part's row. Entries, and nothing else, are in row 0; exits, and nothing else, in the last.
pub(super) fn rank(level: &mut Level, context: &Context) -> Vec<u32> {
    let mut successors = Lists::new(level.parts.len(), edges(level));
    let mut order = successors.flow_order();
    if stub_backward_edges(level, &order) {
        successors = Lists::new(level.parts.len(), edges(level));
        order = successors.flow_order();
    }
    let mut ranks = balance(level, &successors, &order, &heaviest_path(level, &order, context));
    stub_long_hops(level, &mut ranks);
    ranks
}

fn edges(level: &Level) -> impl Iterator<Item = (u32, u32)> + Clone {
    level.wires.iter().flat_map(|wire| wire.targets.iter().map(|target| (wire.source.part, target.part)))
}

fn stub_backward_edges(level: &mut Level, order: &[u32]) -> bool {
    let mut position = vec![0; order.len()];
    for (at, &part) in order.iter().enumerate() {
        position[part as usize] = at;
    }
    for index in 0..level.wires.len() {
        let Wire { net, source, ref mut targets } = level.wires[index];
        let is_backward = |target: &mut End| position[target.part as usize] <= position[source.part as usize];
        let backward: Vec<End> = targets.extract_if(.., is_backward).collect();
        if backward.is_empty() {
            continue;
        }
        let breaks = level.add(Part::Stub { net, resumes: false });
        level.wires[index].targets.push(End::at(breaks));
        let source = End::at(level.add(Part::Stub { net, resumes: true }));
        level.wires.push(Wire { net, source, targets: backward });
    }
    level.parts.len() > order.len()
}

/// By part: whether it is on the path of the most weight.
fn heaviest_path(level: &Level, order: &[u32], context: &Context) -> Vec<bool> {
    let count = level.parts.len();
    let wires_from = Lists::by_key(count, level.wires.iter().map(|wire| wire.source.part));
    let cost = |end: End| context.port_cost(level.parts[end.part as usize], end.port);
    let mut best: Vec<(f64, Option<u32>)> = vec![(0.0, None); count];
    for &part in order {
        best[part as usize].0 += context.weight(level.parts[part as usize]);
        for wire in wires_from[part].iter().map(|&wire| &level.wires[wire as usize]) {
            for &target in &wire.targets {
                let offer = best[part as usize].0 - cost(wire.source) - cost(target);
                let held = &mut best[target.part as usize];
                if held.1.is_none() || offer > held.0 {
                    *held = (offer, Some(part));
                }
            }
        }
    }
    let end = order.iter().copied().max_by(|&a, &b| best[a as usize].0.total_cmp(&best[b as usize].0));
    let mut is_main = vec![false; count];
    std::iter::successors(end, |&part| best[part as usize].1).for_each(|part| is_main[part as usize] = true);
    is_main
}

/// The main path is stretched from the first row to the last, so that it can be the spine all the way.
fn balance(level: &Level, successors: &Lists, order: &[u32], is_main: &[bool]) -> Vec<u32> {
    let count = level.parts.len();
    let predecessors = Lists::new(count, edges(level).map(|(from, to)| (to, from)));
    let inner = || order.iter().copied().filter(|&part| !level.parts[part as usize].is_point());
    let earliest =
        |ranks: &[u32], part: u32| predecessors[part].iter().map(|&p| ranks[p as usize]).max().unwrap_or(0) + 1;
    let latest = |ranks: &[u32], part: u32| successors[part].iter().map(|&s| ranks[s as usize] - 1).min();

    let mut ranks = vec![0; count];
    for part in inner() {
        ranks[part as usize] = earliest(&ranks, part);
    }
    let bottom = ranks.iter().copied().max().unwrap_or(0);
    for (rank, _) in ranks.iter_mut().zip(&level.parts).filter(|(_, part)| matches!(part, Part::Exit { .. })) {
        *rank = bottom + 1;
    }

    // Everything sinks as far as it can.
    let mut leads_to_end = vec![false; count];
    for part in inner().rev() {
        let at = part as usize;
        leads_to_end[at] =
            is_main[at] || ranks[at] == bottom || successors[part].iter().any(|&next| leads_to_end[next as usize]);
        ranks[at] = latest(&ranks, part).unwrap_or(bottom);
    }

    // A part rises again where that makes no more edge, or hardly any.
    let mut edges_saved = vec![0i32; count];
    for wire in &level.wires {
        edges_saved[wire.source.part as usize] -= 1;
        if let [only] = wire.targets[..] {
            edges_saved[only.part as usize] += 1;
        }
    }
    let mut hangs_from_above = leads_to_end.clone();
    for part in inner() {
        let (at, top) = (part as usize, earliest(&ranks, part));
        let pays = !predecessors[part].is_empty() && (ranks[at] - top <= SHORT_BRANCH || edges_saved[at] >= 0);
        let is_main_end = is_main[at] && successors[part].is_empty();
        if (pays || is_main[at] || !leads_to_end[at]) && !is_main_end {
            ranks[at] = top;
        }
        hangs_from_above[at] |=
            predecessors[part].iter().any(|&p| hangs_from_above[p as usize] || ranks[p as usize] == 0);
    }
    // Side inputs of side outputs rose to the top just now; they belong next to their readers.
    for part in inner().rev().filter(|&part| !hangs_from_above[part as usize]) {
        ranks[part as usize] = latest(&ranks, part).unwrap_or(ranks[part as usize]);
    }
    ranks
}

/// The rows between each reader of a wire and the one before it.
fn hops<'a>(wire: &'a Wire, ranks: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    wire.targets.iter().scan(ranks[wire.source.part as usize], |above, target| {
        let rank = ranks[target.part as usize];
        Some(rank - std::mem::replace(above, rank))
    })
}

fn stub_long_hops(level: &mut Level, ranks: &mut Vec<u32>) {
    for wire in &mut level.wires {
        wire.targets.sort_by_key(|target| ranks[target.part as usize]);
    }
    // Many long edges side by side are unreadable as well as slow, so the limit drops until the rest are few.
    let budget = 8 * level.parts.len() as u64 + 1000;
    let mut limit = LONGEST_HOP;
    let bends = |limit: u32| -> u64 {
        level.wires.iter().flat_map(|wire| hops(wire, ranks)).filter(|&hop| hop <= limit).map(u64::from).sum()
    };
    while limit / 2 >= SHORTEST_STUBBED_HOP && bends(limit) > budget {
        limit /= 2;
    }

    for index in 0..level.wires.len() {
        let wire = &level.wires[index];
        let cuts: Vec<usize> =
            hops(wire, ranks).enumerate().filter(|&(_, hop)| hop > limit).map(|(at, _)| at).collect();
        let (net, source) = (wire.net, wire.source);
        for &cut in cuts.iter().rev() {
            let targets = level.wires[index].targets.split_off(cut);
            ranks.push(ranks[targets[0].part as usize] - 1);
            let source = End::at(level.add(Part::Stub { net, resumes: true }));
            level.wires.push(Wire { net, source, targets });
        }
        if !cuts.is_empty() {
            ranks.push(ranks[source.part as usize] + 1);
            let breaks = level.add(Part::Stub { net, resumes: false });
            level.wires[index].targets.insert(0, End::at(breaks));
        }
    }
}
