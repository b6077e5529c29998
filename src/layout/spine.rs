//! Picks the path that is drawn straight, and puts each branch wholly on one side of it, so that none crosses it.

use std::cmp::Reverse;

use super::Lists;
use super::layers::Layers;
use super::levels::Part;

/// One vertex of each row that has any: the path of the most weight.
pub(super) fn find(layers: &Layers) -> Vec<Option<u32>> {
    const BREAK_COST: f64 = 1e8;
    let mut score = vec![0.0; layers.vertices.len()];
    let mut previous = vec![None; layers.vertices.len()];
    let mut best: Option<u32> = None;
    for rank in 0..layers.rows.count() {
        for &vertex in &layers.rows[rank] {
            let linked =
                layers.links_above(vertex).rev().map(|link| (score[link.from as usize] - link.cost, link.from));
            let unlinked = best.map(|best| (score[best as usize] - BREAK_COST, best));
            let from = unlinked.into_iter().chain(linked).max_by(|a, b| a.0.total_cmp(&b.0));
            score[vertex as usize] = from.map_or(0.0, |from| from.0) + layers.vertex(vertex).weight;
            previous[vertex as usize] = from.map(|from| from.1);
        }
        let row = layers.rows[rank].iter().rev().copied();
        best = row.max_by(|&a, &b| score[a as usize].total_cmp(&score[b as usize])).or(best);
    }
    let mut spine = vec![None; layers.rows.count() as usize];
    for vertex in std::iter::successors(best, |&vertex| previous[vertex as usize]) {
        spine[layers.vertex(vertex).rank as usize] = Some(vertex);
    }
    spine
}

/// A connected piece of what is left without the spine.
struct Branch {
    vertices: std::ops::Range<usize>,
    /// The rows that it and its links to the spine reach.
    top: u32,
    bottom: u32,
    /// Below 0 if the ports that it is tied to want it on the left, above 0 if on the right.
    pull: i32,
    boxes: usize,
}

/// Where each vertex lies: below 0 left of the spine, above 0 right of it, and further out the greater the size.
/// Also returns the most boxes that any one branch holds.
pub(super) fn lanes(layers: &Layers) -> (Vec<i32>, usize) {
    let (members, branches, ties) = find_branches(layers);
    let mut order: Vec<u32> = (0..branches.len() as u32).collect();
    order.sort_by_key(|&at| Reverse(branches[at as usize].bottom - branches[at as usize].top));

    // By side and row: the links that reach the spine there, and the boxes that stand there.
    let rows = layers.rows.count() as usize;
    let (mut tied, mut standing) = ([vec![0u32; rows], vec![0; rows]], [vec![0u32; rows], vec![0; rows]]);
    for (at, branch) in (0..).zip(&branches).filter(|(_, branch)| branch.pull != 0) {
        ties[at].iter().for_each(|&rank| tied[usize::from(branch.pull > 0)][rank as usize] += 1);
    }
    let mut lanes = vec![0; layers.vertices.len()];
    for (placed, &at) in order.iter().enumerate() {
        let branch = &branches[at as usize];
        let vertices = &members[branch.vertices.clone()];
        let boxes = || vertices.iter().map(|&vertex| layers.vertex(vertex)).filter(|vertex| !vertex.part.is_point());
        // The longer branches are placed and lie further out, so their links to the spine would cross this one.
        let cost = |side: usize| {
            let crossings: u32 = tied[side][branch.top as usize..branch.bottom as usize].iter().skip(1).sum();
            (crossings, boxes().map(|vertex| standing[side][vertex.rank as usize]).sum::<u32>())
        };
        // Labels lie right of the spine, so on the left a skip can stay closer to it.
        let side = usize::from(branch.pull.cmp(&0).then_with(|| cost(0).cmp(&cost(1))).is_gt());
        if branch.pull == 0 {
            ties[at].iter().for_each(|&rank| tied[side][rank as usize] += 1);
        }
        boxes().for_each(|vertex| standing[side][vertex.rank as usize] += 1);
        let lane = (order.len() - placed) as i32 * [-1, 1][side];
        vertices.iter().for_each(|&vertex| lanes[vertex as usize] = lane);
    }
    (lanes, branches.iter().map(|branch| branch.boxes).max().unwrap_or(0))
}

/// The vertices of all the branches end to end, the branches, and the rows at which each is tied to the spine.
fn find_branches(layers: &Layers) -> (Vec<u32>, Vec<Branch>, Lists) {
    let mut is_taken: Vec<bool> = (0..layers.vertices.len() as u32).map(|vertex| layers.is_on_spine(vertex)).collect();
    let (mut members, mut branches, mut ties) = (Vec::new(), Vec::new(), Vec::new());
    for &seed in layers.rows.values() {
        if std::mem::replace(&mut is_taken[seed as usize], true) {
            continue;
        }
        let rank = layers.vertex(seed).rank;
        let mut branch = Branch { vertices: members.len()..members.len(), top: rank, bottom: rank, pull: 0, boxes: 0 };
        members.push(seed);
        while let Some(&vertex) = members.get(branch.vertices.end) {
            branch.vertices.end += 1;
            // What passes from group to group keeps to the left in all of them; results get out of its way.
            branch.pull += match layers.vertex(vertex).part {
                Part::Exit { is_result: true } => 1,
                Part::Entry { .. } | Part::Exit { .. } => -1,
                _ => 0,
            };
            branch.boxes += usize::from(!layers.vertex(vertex).part.is_point());
            let above = layers.links_above(vertex).map(|link| (link.from, layers.outlets[link.outlet as usize].offset));
            for (other, offset) in above.chain(layers.links_below(vertex).map(|link| (link.to, link.to_offset))) {
                let rank = layers.vertex(other).rank;
                (branch.top, branch.bottom) = (branch.top.min(rank), branch.bottom.max(rank));
                if layers.is_on_spine(other) {
                    ties.push((branches.len() as u32, rank));
                    branch.pull += 2 * (i32::from(offset > 0.0) - i32::from(offset < 0.0));
                } else if !std::mem::replace(&mut is_taken[other as usize], true) {
                    members.push(other);
                }
            }
        }
        branches.push(branch);
    }
    let ties = Lists::new(branches.len(), ties.into_iter());
    (members, branches, ties)
}
