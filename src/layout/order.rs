//! Orders each row so that few links cross. Every choice is local, so equal blocks get equal orders.

use super::layers::{Layers, Link};

const SWEEPS: usize = 8;
/// Two neighbours with more pairs of links than this are not tried the other way round.
const MOST_PAIRS_TO_COMPARE: usize = 64;

pub(super) fn reduce_crossings(layers: &mut Layers) {
    order_depth_first(layers);
    let mut scratch = Scratch::default();
    let mut fewest = scratch.crossings(layers);
    if fewest == 0 {
        return;
    }
    let mut best = layers.position.clone();
    let mut sweeps_without_gain = 0;
    for sweep in 0..SWEEPS {
        let downward = sweep % 2 == 1;
        let rows = layers.rows.count();
        for step in 0..rows {
            scratch.sort_by_neighbours(layers, if downward { step } else { rows - 1 - step }, downward);
        }
        (0..rows).for_each(|rank| swap_neighbours(layers, rank));
        let crossings = scratch.crossings(layers);
        sweeps_without_gain += 1;
        if crossings < fewest {
            (fewest, sweeps_without_gain) = (crossings, 0);
            best.clone_from(&layers.position);
        }
        if fewest == 0 || sweeps_without_gain == 3 {
            break;
        }
    }
    layers.position = best;
    fill_rows(layers);
}

fn fill_rows(layers: &mut Layers) {
    for (index, (vertex, &position)) in (0..).zip(layers.vertices.iter().zip(&layers.position)) {
        layers.rows.list_mut(vertex.rank)[position as usize] = index;
    }
}

/// Skips go first, on the left, where no edge labels push them away from the trunk.
fn order_depth_first(layers: &mut Layers) {
    let mut position = vec![u32::MAX; layers.vertices.len()];
    let mut filled = vec![0; layers.rows.count() as usize];
    let mut stack = Vec::new();
    let mut next: Vec<&Link> = Vec::new();
    for &root in layers.rows.values() {
        stack.push(root);
        while let Some(vertex) = stack.pop() {
            if position[vertex as usize] != u32::MAX {
                continue;
            }
            let row = &mut filled[layers.vertex(vertex).rank as usize];
            position[vertex as usize] = *row;
            *row += 1;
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
    layers.position = position;
    fill_rows(layers);
}

/// A vertex's index in its row, plus a fraction that orders the ports of a group.
fn port_position(layers: &Layers, vertex: u32, offset: f64) -> f64 {
    let position = f64::from(layers.position[vertex as usize]);
    if offset == 0.0 { position } else { position + 0.45 * offset / layers.vertex(vertex).shape.width() }
}

fn start(layers: &Layers, link: &Link) -> f64 {
    port_position(layers, link.from, layers.outlets[link.outlet as usize].offset)
}

fn end(layers: &Layers, link: &Link) -> f64 {
    port_position(layers, link.to, link.to_offset)
}

fn swap_neighbours(layers: &mut Layers, rank: u32) {
    for at in 1..layers.rows[rank].len() {
        let (left, right) = (layers.rows[rank][at - 1], layers.rows[rank][at]);
        let degree = |vertex| layers.above[vertex].len() + layers.below[vertex].len();
        if degree(left) * degree(right) > MOST_PAIRS_TO_COMPARE {
            continue;
        }
        let mut gain = 0;
        for a in layers.links_above(left) {
            layers.links_above(right).for_each(|b| gain += start(layers, a).total_cmp(&start(layers, b)) as i32);
        }
        for a in layers.links_below(left) {
            layers.links_below(right).for_each(|b| gain += end(layers, a).total_cmp(&end(layers, b)) as i32);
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
    /// Sorts a row by the mean position of its neighbours in the row before. A vertex with none stays where it is.
    fn sort_by_neighbours(&mut self, layers: &mut Layers, rank: u32, downward: bool) {
        if layers.rows[rank].len() < 2 {
            return;
        }
        for (slot, &vertex) in (0..).zip(&layers.rows[rank]) {
            let (sum, count): (f64, usize) = if downward {
                (layers.links_above(vertex).map(|link| start(layers, link)).sum(), layers.above[vertex].len())
            } else {
                (layers.links_below(vertex).map(|link| end(layers, link)).sum(), layers.below[vertex].len())
            };
            if count > 0 {
                self.keyed.push((sum / count as f64, vertex));
                self.slots.push(slot);
            }
        }
        self.keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        for ((_, vertex), slot) in self.keyed.drain(..).zip(self.slots.drain(..)) {
            layers.rows.list_mut(rank)[slot as usize] = vertex;
            layers.position[vertex as usize] = slot;
        }
    }

    fn crossings(&mut self, layers: &Layers) -> usize {
        let mut total = 0;
        for rank in 0..layers.rows.count() {
            self.spans.extend(layers.channel(rank).map(|link| (start(layers, link), end(layers, link))));
            self.spans.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
            self.ends.clear();
            self.ends.extend(self.spans.drain(..).map(|span| span.1));
            total += self.inversions();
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
