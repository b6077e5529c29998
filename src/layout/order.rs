//! Orders each row so that few links cross. Every choice is local, so equal blocks get equal orders.

use super::layers::{Layers, Link};
use super::spine;

const SWEEPS: usize = 6;
/// Two neighbours with more pairs of links than this are not tried the other way round.
const MOST_PAIRS_TO_COMPARE: usize = 64;
/// A branch of more boxes than this may be clearer spread over both sides of the spine.
const LARGE_BRANCH: usize = 16;
/// How many other crossings it is worth to keep a link from crossing the spine.
const SPINE_CROSSING_COST: usize = 3;

pub(super) fn reduce_crossings(layers: &mut Layers) {
    let (lanes, largest_branch) = spine::lanes(layers);
    let visits = depth_first(layers);
    for rank in 0..layers.rows.count() {
        let row = layers.rows.list_mut(rank);
        row.sort_unstable_by_key(|&vertex| (lanes[vertex as usize], visits[vertex as usize]));
        (0..).zip(row).for_each(|(position, vertex)| layers.position[*vertex as usize] = position);
    }
    let mut scratch = Scratch::default();
    let mut fewest = scratch.crossings(layers);
    let sides: Vec<i32> = lanes.iter().map(|lane| lane.signum()).collect();
    scratch.sweep(layers, &sides, &mut fewest);
    if largest_branch > LARGE_BRANCH {
        scratch.sweep(layers, &vec![0; sides.len()], &mut (fewest * 3 / 4));
    }
}

/// When each vertex is reached, which keeps the vertices of one sub-branch together.
fn depth_first(layers: &Layers) -> Vec<u32> {
    let mut visits = vec![u32::MAX; layers.vertices.len()];
    let (mut clock, mut stack) = (0, Vec::new());
    let mut next: Vec<&Link> = Vec::new();
    for &root in layers.rows.values() {
        stack.push(root);
        while let Some(vertex) = stack.pop() {
            if visits[vertex as usize] != u32::MAX {
                continue;
            }
            visits[vertex as usize] = clock;
            clock += 1;
            next.extend(layers.links_below(vertex));
            next.sort_by_key(|link| {
                (
                    layers.outlets[link.outlet as usize].offset as i64,
                    link.outlet,
                    !layers.vertex(link.to).part.is_point(),
                )
            });
            stack.extend(next.drain(..).rev().map(|link| link.to));
        }
    }
    visits
}

fn swap_neighbours(layers: &mut Layers, sides: &[i32], rank: u32) {
    for at in 1..layers.rows[rank].len() {
        let (left, right) = (layers.rows[rank][at - 1], layers.rows[rank][at]);
        let degree = |vertex| layers.above[vertex].len() + layers.below[vertex].len();
        if sides[left as usize] != sides[right as usize] || degree(left) * degree(right) > MOST_PAIRS_TO_COMPARE {
            continue;
        }
        let mut gain = 0;
        for a in layers.links_above(left) {
            layers
                .links_above(right)
                .for_each(|b| gain += layers.start_position(a).total_cmp(&layers.start_position(b)) as i32);
        }
        for a in layers.links_below(left) {
            layers
                .links_below(right)
                .for_each(|b| gain += layers.end_position(a).total_cmp(&layers.end_position(b)) as i32);
        }
        if gain > 0 {
            layers.rows.list_mut(rank).swap(at - 1, at);
            layers.position.swap(left as usize, right as usize);
        }
    }
}

/// Buffers reused from row to row.
#[derive(Default)]
struct Scratch {
    keyed: Vec<(f64, u32)>,
    slots: Vec<u32>,
    spans: Vec<(f64, f64)>,
    ends: Vec<f64>,
    merged: Vec<f64>,
}

impl Scratch {
    /// Sweeps up and down, moving no vertex off its side. Keeps the best order, if it has under `fewest` crossings.
    fn sweep(&mut self, layers: &mut Layers, sides: &[i32], fewest: &mut usize) {
        if *fewest == 0 {
            return;
        }
        let mut best = layers.position.clone();
        let (rows, mut sweeps_without_gain) = (layers.rows.count(), 0);
        for downward in [true, false].into_iter().cycle().take(SWEEPS) {
            for step in 0..rows {
                self.sort_by_neighbours(layers, sides, if downward { step } else { rows - 1 - step }, downward);
            }
            (0..rows).for_each(|rank| swap_neighbours(layers, sides, rank));
            let crossings = self.crossings(layers);
            sweeps_without_gain += 1;
            if crossings < *fewest {
                (*fewest, sweeps_without_gain) = (crossings, 0);
                best.clone_from(&layers.position);
            }
            if *fewest == 0 || sweeps_without_gain == 3 {
                break;
            }
        }
        for (index, (vertex, &position)) in (0..).zip(layers.vertices.iter().zip(&best)) {
            layers.rows.list_mut(vertex.rank)[position as usize] = index;
        }
        layers.position = best;
    }

    /// Sorts a row by the mean position of its neighbours in the row before. A vertex with none stays where it is.
    fn sort_by_neighbours(&mut self, layers: &mut Layers, sides: &[i32], rank: u32, downward: bool) {
        if layers.rows[rank].len() < 2 {
            return;
        }
        for (slot, &vertex) in (0..).zip(&layers.rows[rank]) {
            let (sum, count): (f64, usize) = if downward {
                (layers.links_above(vertex).map(|link| layers.start_position(link)).sum(), layers.above[vertex].len())
            } else {
                (layers.links_below(vertex).map(|link| layers.end_position(link)).sum(), layers.below[vertex].len())
            };
            if count > 0 {
                self.keyed.push((sum / count as f64, vertex));
                self.slots.push(slot);
            }
        }
        self.keyed.sort_by(|a, b| sides[a.1 as usize].cmp(&sides[b.1 as usize]).then(a.0.total_cmp(&b.0)));
        for ((_, vertex), slot) in self.keyed.drain(..).zip(self.slots.drain(..)) {
            layers.rows.list_mut(rank)[slot as usize] = vertex;
            layers.position[vertex as usize] = slot;
        }
    }

    fn crossings(&mut self, layers: &Layers) -> usize {
        let mut total = 0;
        for rank in 0..layers.rows.count() {
            self.spans
                .extend(layers.channel(rank).map(|link| (layers.start_position(link), layers.end_position(link))));
            self.spans.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
            self.ends.clear();
            self.ends.extend(self.spans.drain(..).map(|span| span.1));
            let crosses_spine = |link: &&Link| layers.side(link.from) * layers.side(link.to) < 0;
            total += self.inversions() + (SPINE_CROSSING_COST - 1) * layers.channel(rank).filter(crosses_spine).count();
        }
        total
    }

    /// Counts the pairs of `ends` that are out of order, by merge sort.
    fn inversions(&mut self) -> usize {
        let (mut count, mut run) = (0, 1);
        while !self.ends.is_sorted() {
            self.merged.clear();
            for pair in self.ends.chunks(2 * run) {
                let (mut left, right) = pair.split_at(run.min(pair.len()));
                for &value in right {
                    let not_above = left.iter().take_while(|&&other| other <= value).count();
                    self.merged.extend(&left[..not_above]);
                    self.merged.push(value);
                    left = &left[not_above..];
                    count += left.len();
                }
                self.merged.extend(left);
            }
            std::mem::swap(&mut self.ends, &mut self.merged);
            run *= 2;
        }
        count
    }
}
