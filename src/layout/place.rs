//! Gives each vertex its x. The spine runs straight down x = 0. On either side of it, chains of
//! vertices are tied into vertical columns, packed against the spine, and then moved towards what they connect to.
//! Nothing is measured from the picture's edge, so a block looks the same wherever it is.

use super::Lists;
use super::layers::{Layers, Link, Vertex};
use super::levels::Part;

/// Between an edge and its label.
pub(super) const LABEL_GAP: f64 = 5.0;
const OUTLET_GAP: f64 = 12.0;
const RELAXATIONS: usize = 3;

pub(super) fn place(layers: &mut Layers) {
    spread_outlets(layers);
    let row_width = |rank| layers.rows[rank].windows(2).map(|pair| separation(layers, pair[0], pair[1])).sum::<f64>();
    let widest_row = (0..layers.rows.count()).map(row_width).fold(0.0, f64::max);
    // Columns that overlap like roof tiles would each push the next one outward; cutting them short stops that.
    for longest_column in [u32::MAX, 64, 8] {
        let columns = Columns::new(layers, longest_column);
        columns.pack(layers);
        let reach = layers.vertices.iter().map(|vertex| vertex.x.abs()).fold(0.0, f64::max);
        if reach <= 2.0 * widest_row + 400.0 || longest_column == 8 {
            (0..RELAXATIONS).for_each(|_| columns.relax(layers));
            break;
        }
    }
}

/// The least distance between the `x` of two neighbours.
fn separation(layers: &Layers, left: u32, right: u32) -> f64 {
    let (left, right) = (layers.vertex(left), layers.vertex(right));
    let gap = match (left.part.is_point(), right.part.is_point()) {
        (true, true) => 12.0,
        (false, false) => 22.0,
        _ => 16.0,
    };
    left.right + gap + right.left
}

/// Sets a node's outlets side by side in the order of their readers, each with room for its label.
fn spread_outlets(layers: &mut Layers) {
    let mut readers = vec![(0.0, 0.0); layers.outlets.len()];
    for link in &layers.links {
        let (sum, count) = &mut readers[link.outlet as usize];
        *sum += layers.end_position(link);
        *count += 1.0;
    }
    let mean = |outlet: u32| readers[outlet as usize].0 / f64::max(readers[outlet as usize].1, 1.0);
    for index in 0..layers.vertices.len() as u32 {
        let Vertex { part: Part::Node(_), rank, .. } = *layers.vertex(index) else { continue };
        layers.outlets_of.list_mut(index).sort_by(|&a, &b| mean(a).total_cmp(&mean(b)));
        let outlets = &layers.outlets_of[index];
        let next_on_spine = layers.spine.get(rank as usize + 1).copied().flatten();
        let main = layers.links_below(index).find(|link| Some(link.to) == next_on_spine).map(|link| link.outlet);
        let central = outlets.iter().position(|&outlet| Some(outlet) == main).unwrap_or(outlets.len() / 2);
        let room = |outlet: &u32| layers.outlets[*outlet as usize].label.width + LABEL_GAP + OUTLET_GAP;
        let mut offset = -outlets[..central].iter().map(room).sum::<f64>();
        let vertex = &mut layers.vertices[index as usize];
        vertex.left = vertex.left.max(-offset);
        for &outlet in outlets {
            let outlet = &mut layers.outlets[outlet as usize];
            outlet.offset = offset;
            offset += outlet.label.width + LABEL_GAP + OUTLET_GAP;
        }
        vertex.right = vertex.right.max(offset - OUTLET_GAP);
    }
}

/// The vertices off the spine, tied into columns that share an x.
struct Columns {
    /// Vertices by the topmost vertex of their column.
    members: Lists,
    column_of: Vec<u32>,
    /// See [`Layers::side`].
    side: Vec<i8>,
    /// Each column comes after all that lie between it and the spine.
    outward: Vec<u32>,
}

impl Columns {
    fn new(layers: &Layers, longest: u32) -> Self {
        let count = layers.vertices.len();
        let side: Vec<i8> = (0..count as u32).map(|vertex| layers.side(vertex)).collect();
        let mut column_of: Vec<u32> = (0..count as u32).collect();
        let mut candidates = Vec::new();
        for rank in (0..layers.rows.count()).filter(|rank| (rank + 1) % longest != 0) {
            candidates.clear();
            candidates.extend(layers.channel(rank).filter(|link| {
                let centred = link.to_offset == 0.0 && layers.outlets[link.outlet as usize].offset == 0.0;
                centred && side[link.from as usize] != 0 && side[link.from as usize] == side[link.to as usize]
            }));
            straighten(layers, &mut candidates, |link| column_of[link.to as usize] = column_of[link.from as usize]);
        }
        let members = Lists::by_key(count, column_of.iter().copied());
        let mut columns = Self { members, column_of, side, outward: Vec::new() };
        let pushes = (0..count as u32).filter_map(|vertex| {
            let inner = columns.neighbour(layers, vertex, -1)?;
            Some((columns.column_of[inner as usize], columns.column_of[vertex as usize]))
        });
        let mut outward = Lists::new(count, pushes).flow_order();
        outward.retain(|&column| columns.side[column as usize] != 0 && !columns.members[column].is_empty());
        columns.outward = outward;
        columns
    }

    /// The next vertex in the row, away from the spine (1) or towards it (-1).
    fn neighbour(&self, layers: &Layers, vertex: u32, outward: i8) -> Option<u32> {
        let step = Some(self.side[vertex as usize] * outward).filter(|&step| step != 0)?;
        let position = layers.position[vertex as usize].checked_add_signed(step.into())?;
        layers.rows[layers.vertex(vertex).rank].get(position as usize).copied()
    }

    /// The distances from the spine at which a column would touch each of its inner (-1) or outer (1) neighbours.
    fn stops(&self, layers: &Layers, column: u32, outward: i8) -> impl Iterator<Item = f64> {
        self.members[column].iter().filter_map(move |&vertex| {
            let other = self.neighbour(layers, vertex, outward)?;
            let (left, right) = if self.side[vertex as usize] == outward { (vertex, other) } else { (other, vertex) };
            Some(layers.vertex(other).x.abs() - f64::from(outward) * separation(layers, left, right))
        })
    }

    fn set_distance(&self, layers: &mut Layers, column: u32, distance: f64) {
        for &vertex in &self.members[column] {
            layers.vertices[vertex as usize].x = distance * f64::from(self.side[column as usize]);
        }
    }

    fn pack(&self, layers: &mut Layers) {
        for &column in &self.outward {
            let distance = self.stops(layers, column, -1).fold(0.0, f64::max);
            self.set_distance(layers, column, distance);
        }
    }

    /// Moves each column, as far as its neighbours allow, to the median of the places that its links come from.
    fn relax(&self, layers: &mut Layers) {
        let mut wishes = Vec::new();
        for &column in self.outward.iter().rev() {
            let (sign, x) = (f64::from(self.side[column as usize]), layers.vertex(column).x);
            let is_outside = |vertex: u32| self.column_of[vertex as usize] != column;
            let slant = |link: &Link| layers.end_x(link) - layers.start_x(link);
            wishes.clear();
            for &vertex in &self.members[column] {
                wishes.extend(layers.links_above(vertex).filter(|l| is_outside(l.from)).map(|l| sign * (x - slant(l))));
                wishes.extend(layers.links_below(vertex).filter(|l| is_outside(l.to)).map(|l| sign * (x + slant(l))));
            }
            wishes.sort_unstable_by(f64::total_cmp);
            let wish = wishes.get(wishes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
            let farthest = self.stops(layers, column, 1).fold(wish, f64::min);
            let distance = self.stops(layers, column, -1).fold(farthest, f64::max);
            self.set_distance(layers, column, distance);
        }
    }
}

/// Picks the links of one channel to make vertical: the heaviest set in which no two cross or share an end.
fn straighten(layers: &Layers, links: &mut [&Link], mut pick: impl FnMut(&Link)) {
    let ends = |link: &Link| (layers.position[link.from as usize], layers.position[link.to as usize]);
    if links.is_sorted_by(|a, b| ends(a).0 < ends(b).0 && ends(a).1 < ends(b).1) {
        links.iter().for_each(|link| pick(link));
        return;
    }
    links.sort_by_key(|link| (ends(link).0, std::cmp::Reverse(ends(link).1)));
    // A Fenwick tree over the lower row: the best (total weight, last link) that ends left of a position.
    let width = links.iter().map(|link| ends(link).1 as usize + 2).max().unwrap_or(0);
    let mut tree: Vec<(u64, Option<usize>)> = vec![(0, None); width];
    let mut previous = Vec::with_capacity(links.len());
    let mut best = (0, None);
    for (index, link) in links.iter().enumerate() {
        let slot = ends(link).1 as usize;
        let covering = std::iter::successors(Some(slot), |&at| (at > 0).then(|| at & (at - 1)));
        let (total, last) = covering.map(|at| tree[at]).max().unwrap_or_default();
        previous.push(last);
        let chain = (total + straightness(layers, link), Some(index));
        best = best.max(chain);
        let mut at = slot + 1;
        while at < width {
            tree[at] = tree[at].max(chain);
            at += at & at.wrapping_neg();
        }
    }
    std::iter::successors(best.1, |&index| previous[index]).for_each(|index| pick(links[index]));
}

/// How much it matters that a link is vertical: most within a long edge, then within a chain of nodes.
fn straightness(layers: &Layers, link: &Link) -> u64 {
    let is_only_link = layers.below[link.from].len() == 1 && layers.above[link.to].len() == 1;
    let kind = match (layers.vertex(link.from).part.is_point(), layers.vertex(link.to).part.is_point()) {
        (true, true) => 8,
        (false, false) => 3,
        _ => 1,
    };
    kind + 2 * u64::from(is_only_link)
}
