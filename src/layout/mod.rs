//! Layered graph layout: sizes and connections in, positions and routes out. It knows nothing of ops.
//!
//! Every group is laid out on its own, innermost first, and is then one box with ports to its parent, so equal
//! groups look the same. One level goes through `rank` (rows), `layers` (one trunk per net, stubs for long hops),
//! `spine` (the straight path, and the sides of its branches), `order` (fewer crossings), `place` and `route`. Edges
//! bend only in the empty channels between rows, which is why none can pass through a box.
//!
//! The stages work top-down; left-to-right swaps the axes on the way in and out.

mod geometry;
mod layers;
mod levels;
mod lists;
mod order;
mod place;
mod rank;
mod route;
mod spine;

use std::cmp::Reverse;

use itertools::Itertools;

pub use geometry::{Point, Rect, Size};
pub(crate) use lists::Lists;

use crate::parallel::Cores;
use layers::Layers;
use levels::{Level, Part};
use route::Frame;

/// How many levels of one depth are arranged side by side. They stay in the cache until they are routed.
const BATCH: usize = 128;

/// Which way the edges run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    #[default]
    TopDown,
    LeftToRight,
}

/// A box to place.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub size: Size,
    pub group: Option<u32>,
    /// How much it matters. The path of the most weight is drawn straight.
    pub weight: u32,
}

/// A frame round some nodes and groups. A parent comes before its children in [`Diagram::groups`].
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub title: Size,
    pub parent: Option<u32>,
}

/// One value on its way from a node to all that read it. It is drawn as one trunk with one label.
#[derive(Clone, Debug, PartialEq)]
pub struct Net {
    pub source: u32,
    pub targets: Vec<u32>,
    pub label: Size,
}

/// What to lay out. Cycles are allowed; every index must be in range.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagram {
    pub nodes: Vec<Node>,
    pub groups: Vec<Group>,
    pub nets: Vec<Net>,
    pub direction: Direction,
}

/// A piece of a net: a straight line, or an S-curve that leaves and arrives along the flow.
/// A segment starts exactly where the one before it ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub net: u32,
    pub from: Point,
    pub to: Point,
    /// The node that this segment arrives at.
    pub target: Option<u32>,
}

/// Length of the straight end of a segment that arrives at a node.
pub const ARROW_LENGTH: f64 = 6.0;

impl Segment {
    /// The cubic Bézier to draw. It stops short of a target, to leave room for the arrowhead.
    pub fn curve(&self, direction: Direction) -> [Point; 4] {
        let (from, mut to) = (self.from.oriented(direction), self.to.oriented(direction));
        if self.target.is_some() {
            to.y -= ARROW_LENGTH;
        }
        let pull = (to.y - from.y) * 0.62;
        [from, Point::new(from.x, from.y + pull), Point::new(to.x, to.y - pull), to].map(|p| p.oriented(direction))
    }

    /// The point a fraction `t` along [`Segment::curve`].
    pub fn at(&self, t: f64, direction: Direction) -> Point {
        let [a, b, c, d] = self.curve(direction);
        let u = 1.0 - t;
        a * (u * u * u) + b * (3.0 * u * u * t) + c * (3.0 * u * t * t) + d * (t * t * t)
    }

    pub fn bounds(&self) -> Rect {
        Rect::spanning(self.from, self.to)
    }

    pub fn is_straight(&self) -> bool {
        self.from.x == self.to.x || self.from.y == self.to.y
    }
}

/// A tag where a net breaks off or resumes, in place of a very long or backward edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stub {
    pub net: u32,
    pub rect: Rect,
    /// True where the net comes back, false where it breaks off.
    pub resumes: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PlacedGroup {
    pub rect: Rect,
    pub title: Rect,
}

/// Where everything goes; the main path starts at the origin.
/// `nodes`, `groups` and `labels` run parallel to the diagram's nodes, groups and nets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub nodes: Vec<Rect>,
    pub groups: Vec<PlacedGroup>,
    pub labels: Vec<Rect>,
    pub segments: Vec<Segment>,
    pub stubs: Vec<Stub>,
    pub bounds: Rect,
}

/// Lays out a diagram. `stub_size` is asked only about the few nets that get stubs.
///
/// Time is linear in the nodes, the targets and the group borders that nets cross, apart from sorting within a row.
pub fn layout(diagram: &Diagram, stub_size: &(dyn Fn(u32) -> Size + Sync)) -> Layout {
    let direction = diagram.direction;
    let cores = Cores::for_graph(diagram.nodes.len());
    let (mut levels, upstream) = cores.join(|| levels::split(diagram), || upstream_weights(diagram));
    let mut out = Layout {
        nodes: vec![Rect::default(); diagram.nodes.len()],
        groups: vec![PlacedGroup::default(); diagram.groups.len()],
        labels: vec![Rect::default(); diagram.nets.len()],
        ..Layout::default()
    };
    let mut frames = vec![Frame::default(); levels.len()];
    let innermost_first = (0..levels.len()).sorted_by_key(|&index| Reverse(levels[index].depth)).collect_vec();
    let waves = innermost_first.chunk_by(|&a, &b| levels[a].depth == levels[b].depth).collect_vec();
    for batch in waves.into_iter().flat_map(|wave| wave.chunks(BATCH)) {
        let context = Context { diagram, frames: &frames, upstream: &upstream, stub_size };
        let taken = batch.iter().map(|&index| std::mem::take(&mut levels[index])).collect_vec();
        let placed = cores.map(taken, |level| arrange(level, &context));
        for (&index, layers) in batch.iter().zip(placed) {
            let title = index.checked_sub(1).map(|group| diagram.groups[group].title);
            frames[index] = route::route(&layers, title, direction, &mut out);
        }
    }
    assemble(diagram, &frames, &mut out);
    out
}

fn arrange(level: Level, context: &Context) -> Layers {
    let mut layers = Layers::new(level, context);
    order::reduce_crossings(&mut layers);
    place::place(&mut layers);
    layers
}

/// By node: the weight of the heaviest path that ends there.
fn upstream_weights(diagram: &Diagram) -> Vec<f64> {
    let edges = diagram.nets.iter().flat_map(|net| net.targets.iter().map(|&target| (net.source, target)));
    let successors = Lists::new(diagram.nodes.len(), edges);
    let mut weights = vec![0.0; diagram.nodes.len()];
    for node in successors.flow_order() {
        let weight = weights[node as usize] + f64::from(diagram.nodes[node as usize].weight);
        weights[node as usize] = weight;
        successors[node].iter().for_each(|&next| weights[next as usize] = weight.max(weights[next as usize]));
    }
    weights
}

/// What the stages may look up while they work on one level.
struct Context<'a> {
    diagram: &'a Diagram,
    /// Finished for every group inside the level.
    frames: &'a [Frame],
    upstream: &'a [f64],
    stub_size: &'a (dyn Fn(u32) -> Size + Sync),
}

impl Context<'_> {
    fn size(&self, size: Size) -> Size {
        size.oriented(self.diagram.direction).rounded_up()
    }

    fn frame(&self, group: u32) -> &Frame {
        &self.frames[Level::of(Some(group))]
    }

    fn weight(&self, part: Part) -> f64 {
        match part {
            Part::Node(node) => self.diagram.nodes[node as usize].weight.into(),
            Part::Group(group) => self.frame(group).weight,
            // Among equals, the main path enters a group on the net with the most work behind it.
            Part::Entry { net } => self.upstream[self.diagram.nets[net as usize].source as usize].ln_1p() / 30.0,
            _ => 0.0,
        }
    }

    /// How far from a part's spine a wire meets it. Only a group's ports lie off it.
    fn port_offset(&self, part: Part, port: u32) -> f64 {
        if let Part::Group(group) = part { self.frame(group).ports[port as usize] } else { 0.0 }
    }

    /// The weight that a path misses by using a side port of a group.
    fn port_cost(&self, part: Part, port: u32) -> f64 {
        if self.port_offset(part, port) == 0.0 { 0.0 } else { self.weight(part) / 2.0 }
    }

    /// The place of a part's box, relative to the point where the spine would enter it.
    fn shape(&self, part: Part) -> Rect {
        let size = match part {
            Part::Node(node) => self.size(self.diagram.nodes[node as usize].size),
            Part::Stub { net, .. } => self.size((self.stub_size)(net)),
            Part::Group(group) => return self.frame(group).rect,
            Part::Entry { .. } | Part::Exit { .. } | Part::Bend => Size::default(),
        };
        Rect::at(Point::new(-size.width / 2.0, 0.0), size)
    }
}

/// Moves each level from its own coordinates to its place in its parent, and turns the picture.
fn assemble(diagram: &Diagram, frames: &[Frame], out: &mut Layout) {
    let direction = diagram.direction;
    let mut origins = vec![Point::default()];
    for (index, group) in diagram.groups.iter().enumerate() {
        let frame = &frames[index + 1];
        let origin = origins[Level::of(group.parent)] + out.groups[index].rect.min - frame.rect.min;
        origins.push(origin);
        let settle = |rect: Rect| rect.moved(origin).oriented(direction);
        out.groups[index] = PlacedGroup { rect: settle(frame.rect), title: settle(frame.title) };
    }
    let settle = |rect: &mut Rect, level: usize| *rect = rect.moved(origins[level]).oriented(direction);
    for (rect, node) in out.nodes.iter_mut().zip(&diagram.nodes) {
        settle(rect, Level::of(node.group));
    }
    for (rect, net) in out.labels.iter_mut().zip(&diagram.nets) {
        settle(rect, Level::of(diagram.nodes[net.source as usize].group));
    }
    for (level, frame) in frames.iter().enumerate() {
        for stub in &mut out.stubs[frame.stubs.clone()] {
            settle(&mut stub.rect, level);
        }
        for segment in &mut out.segments[frame.segments.clone()] {
            segment.from = (segment.from + origins[level]).oriented(direction);
            segment.to = (segment.to + origins[level]).oriented(direction);
        }
    }
    out.bounds = frames[0].rect.oriented(direction);
}
