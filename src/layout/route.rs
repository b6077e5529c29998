//! Stacks the placed rows of one level, draws its edges, and puts a group's border and title round it.

use std::ops::Range;

use super::layers::Layers;
use super::levels::Part;
use super::place::LABEL_GAP;
use super::{Direction, Layout, Point, Rect, Segment, Size, Stub};

const GROUP_PADDING: f64 = 14.0;
const TITLE_MARGIN: f64 = 6.0;
/// Between arrows that reach the same node, and between an edge and a box's corner.
const PORT_SPACING: f64 = 14.0;
const CORNER: f64 = 8.0;
const ABOVE_LABEL: f64 = 2.0;

/// A finished level, in its own coordinates.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub rect: Rect,
    pub title: Rect,
    /// The x of each part, which the parent needs for entries and exits.
    pub ports: Vec<f64>,
    pub weight: f64,
    pub segments: Range<usize>,
    pub stubs: Range<usize>,
}

pub(super) fn route(layers: &Layers, title: Option<Size>, direction: Direction, out: &mut Layout) -> Frame {
    let (first_segment, first_stub) = (out.segments.len(), out.stubs.len());
    // Top-down, the title takes a strip that the entering edges cross. Left-to-right, it runs along the side.
    let (header, min_length) = match (title, direction) {
        (None, _) => (0.0, 0.0),
        (Some(title), Direction::TopDown) => (title.rounded_up().height + TITLE_MARGIN, 0.0),
        (Some(title), Direction::LeftToRight) => (TITLE_MARGIN, title.rounded_up().width + 2.0 * TITLE_MARGIN),
    };
    let mut router = Router::new(layers, out);
    let mut y = 0.0;
    for rank in 0..layers.rows.count() {
        let row = &layers.rows[rank];
        let is_exit_row = row.first().is_some_and(|&vertex| matches!(layers.vertex(vertex).part, Part::Exit { .. }));
        let mut thickness = row.iter().map(|&vertex| router.thickness(vertex)).fold(0.0, f64::max);
        if rank == 0 {
            thickness = header;
        } else if is_exit_row {
            y = f64::max(y, min_length);
        }
        for &vertex in row {
            router.draw_arrivals(vertex, y);
            router.draw_vertex(vertex, y, y + thickness);
        }
        y += thickness;
        if !is_exit_row && (title.is_some() || rank > 0) {
            y += channel_height(layers, rank);
        }
    }

    let left = layers.vertices.iter().map(|vertex| vertex.x - vertex.left).fold(0.0, f64::min);
    let right = layers.vertices.iter().map(|vertex| vertex.x + vertex.right).fold(0.0, f64::max);
    let bottom = y.max(min_length).max(header);
    let mut frame = Frame {
        rect: Rect::spanning(Point::new(left - GROUP_PADDING, 0.0), Point::new(right + GROUP_PADDING, bottom)),
        title: Rect::default(),
        ports: layers.vertices.iter().take_while(|vertex| vertex.part != Part::Bend).map(|vertex| vertex.x).collect(),
        weight: layers.spine.iter().flatten().map(|&vertex| layers.vertex(vertex).weight).sum(),
        segments: first_segment..out.segments.len(),
        stubs: first_stub..out.stubs.len(),
    };
    if let Some(title) = title {
        place_title(&mut frame, layers, title.oriented(direction).rounded_up(), direction);
    }
    frame
}

/// The further the edges of a channel travel sideways, the more room they get to do it in.
fn channel_height(layers: &Layers, rank: u32) -> f64 {
    let (mut widest, mut slanted, mut has_arrow) = (0.0, 0.0, false);
    for link in layers.channel(rank) {
        let slant = (layers.end_x(link) - layers.start_x(link)).abs();
        widest = f64::max(widest, slant);
        slanted += f64::from(slant > 0.0);
        has_arrow |= matches!(layers.vertex(link.to).part, Part::Node(_));
    }
    let base = if has_arrow { 13.0 } else { 9.0 };
    (base + (widest.sqrt() * (1.3 + 0.15 * f64::min(slanted, 12.0))).min(140.0)).round()
}

/// Finds the leftmost gap between entering edges that holds the title, or widens the frame to make one.
fn place_title(frame: &mut Frame, layers: &Layers, size: Size, direction: Direction) {
    let rect = &mut frame.rect;
    if direction == Direction::LeftToRight {
        rect.min.x -= size.width;
        frame.title = Rect::at(rect.min + Point::new(TITLE_MARGIN - 2.0, TITLE_MARGIN), size);
        return;
    }
    let room = size.width + 2.0 * TITLE_MARGIN;
    let entries =
        layers.rows.values().iter().map(|&vertex| layers.vertex(vertex)).take_while(|vertex| vertex.rank == 0);
    let posts: Vec<f64> = [rect.min.x].into_iter().chain(entries.map(|entry| entry.x)).chain([rect.max.x]).collect();
    let (first, last) = (posts[1], posts[posts.len() - 2]);
    let fitting = posts.windows(2).find(|gap| gap[1] - gap[0] >= room).map(|gap| gap[0]);
    // The top left corner is where a reader looks, so it is worth some width.
    let left = match fitting {
        Some(left) if left == rect.min.x || first - rect.min.x < room / 3.0 => left,
        None if rect.max.x - last > first - rect.min.x + room / 2.0 => last,
        _ => first - room,
    };
    frame.title = Rect::at(Point::new(left + TITLE_MARGIN, TITLE_MARGIN - 2.0), size);
    rect.min.x = rect.min.x.min(left);
    rect.max.x = rect.max.x.max(left + room);
}

/// How far one net has been drawn below a vertex.
#[derive(Clone, Copy, Default)]
struct Pen {
    at: Point,
    /// A straight segment that ends here and that nothing branches off, so that it can be made longer.
    run: Option<usize>,
}

struct Router<'a> {
    layers: &'a Layers,
    out: &'a mut Layout,
    /// By outlet.
    pens: Vec<Pen>,
    branches: Vec<u32>,
    /// The pen of the link that was drawn last.
    arrived: Pen,
    arrivals: Vec<u32>,
}

impl<'a> Router<'a> {
    fn new(layers: &'a Layers, out: &'a mut Layout) -> Self {
        let mut branches = vec![0; layers.outlets.len()];
        layers.links.iter().for_each(|link| branches[link.outlet as usize] += 1);
        let pens = vec![Pen::default(); layers.outlets.len()];
        Self { layers, out, pens, branches, arrived: Pen::default(), arrivals: Vec::new() }
    }

    /// The room under a box in which its outlets spread wider than it.
    fn fan_height(&self, vertex: u32) -> f64 {
        let vertex_shape = self.layers.vertex(vertex).shape;
        let offsets = self.layers.outlets_of[vertex].iter().map(|&outlet| self.layers.outlets[outlet as usize].offset);
        let widest = offsets.map(f64::abs).fold(0.0, f64::max);
        let is_node = matches!(self.layers.vertex(vertex).part, Part::Node(_));
        let is_too_wide = widest > 0.0 && widest > vertex_shape.max.x - CORNER;
        if is_node && is_too_wide { (widest.sqrt() * 1.8).min(100.0).round() } else { 0.0 }
    }

    fn thickness(&self, vertex: u32) -> f64 {
        let labels = self.layers.outlets_of[vertex].iter().map(|&outlet| self.layers.outlets[outlet as usize].label);
        let label = labels.map(|label| label.height).fold(0.0, f64::max);
        let below = if label > 0.0 { label + ABOVE_LABEL } else { 0.0 };
        self.layers.vertex(vertex).shape.height() + self.fan_height(vertex) + below
    }

    fn line(&mut self, pen: Pen, net: u32, to: Point, target: Option<u32>) -> Pen {
        if pen.at == to {
            return pen;
        }
        let is_straight = pen.at.x == to.x;
        let index = match pen.run {
            Some(run) if is_straight => run,
            _ => {
                self.out.segments.push(Segment { net, from: pen.at, to, target });
                self.out.segments.len() - 1
            }
        };
        self.out.segments[index] = Segment { to, target, ..self.out.segments[index] };
        Pen { at: to, run: is_straight.then_some(index) }
    }

    /// Draws the links that reach a vertex. At a node they land side by side, the most direct one in the middle.
    fn draw_arrivals(&mut self, index: u32, top: f64) {
        let layers = self.layers;
        let vertex = layers.vertex(index);
        let mut arrivals = std::mem::take(&mut self.arrivals);
        arrivals.extend(&layers.above[index]);
        let start = |link: u32| layers.start_x(&layers.links[link as usize]);
        arrivals.sort_by(|&a, &b| start(a).total_cmp(&start(b)));
        let detour = |at: &usize| (start(arrivals[*at]) - vertex.x).abs();
        let last = arrivals.len().saturating_sub(1) as f64;
        let direct = (0..arrivals.len()).find(|at| detour(at) == 0.0).map_or(last / 2.0, |at| at as f64);
        let reach = (vertex.shape.max.x - CORNER).max(0.0);
        let spacing = PORT_SPACING.min(reach / direct.max(last - direct).max(1.0));
        for (slot, link) in arrivals.drain(..).enumerate() {
            let link = &layers.links[link as usize];
            let (x, target) = match vertex.part {
                Part::Node(node) => (vertex.x + ((slot as f64 - direct) * spacing).round(), Some(node)),
                _ => (layers.end_x(link), None),
            };
            let mut pen = self.pens[link.outlet as usize];
            pen.run = pen.run.filter(|_| self.branches[link.outlet as usize] == 1);
            self.arrived = self.line(pen, layers.outlets[link.outlet as usize].net, Point::new(x, top), target);
        }
        self.arrivals = arrivals;
    }

    /// Places a vertex's box and labels, and draws its nets down to the bottom of the row.
    fn draw_vertex(&mut self, index: u32, row_top: f64, row_bottom: f64) {
        let layers = self.layers;
        let vertex = layers.vertex(index);
        let is_source = layers.above[index].is_empty() && !layers.below[index].is_empty() && !vertex.part.is_point();
        let top = if is_source { row_bottom - self.thickness(index) } else { row_top };
        let rect = vertex.shape.moved(Point::new(vertex.x, top));
        match vertex.part {
            Part::Node(node) => self.out.nodes[node as usize] = rect,
            Part::Group(group) => self.out.groups[group as usize].rect = rect,
            Part::Stub { net, resumes } => self.out.stubs.push(Stub { net, rect, resumes }),
            Part::Entry { .. } | Part::Exit { .. } | Part::Bend => {}
        }
        let fan = self.fan_height(index);
        let widest = vertex.left.max(vertex.right);
        for &slot in &layers.outlets_of[index] {
            let outlet = &layers.outlets[slot as usize];
            let below_fan = Point::new(vertex.x + outlet.offset, rect.max.y + fan);
            let mut pen = if vertex.part == Part::Bend { self.arrived } else { Pen { at: below_fan, run: None } };
            if let Part::Node(_) = vertex.part {
                let corner = below_fan + Point::new(LABEL_GAP, ABOVE_LABEL);
                self.out.labels[outlet.net as usize] = Rect::at(corner, outlet.label);
            }
            if fan > 0.0 {
                let squeezed = (outlet.offset / widest * (vertex.shape.max.x - CORNER).max(0.0)).round();
                let port = Pen { at: Point::new(vertex.x + squeezed, rect.max.y), run: None };
                pen = self.line(port, outlet.net, below_fan, None);
            }
            // A net that nobody reads ends beside its label.
            let is_read = self.branches[slot as usize] > 0;
            let end = if is_read { row_bottom } else { top + self.thickness(index) };
            self.pens[slot as usize] = self.line(pen, outlet.net, Point::new(below_fan.x, end), None);
        }
    }
}
