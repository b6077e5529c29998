//! One level as rows of vertices, with every link joining a row to the next.

use super::levels::{End, Level, Part};
use super::{Context, Lists, Rect, Size, rank};

pub(super) struct Vertex {
    pub part: Part,
    pub rank: u32,
    /// The box, relative to (`x`, its top).
    pub shape: Rect,
    /// How far the box and its labels reach to either side of `x`.
    pub left: f64,
    pub right: f64,
    pub x: f64,
    /// How many nodes a path gains by passing through.
    pub weight: u32,
}

/// The place where one net leaves a vertex.
pub(super) struct Outlet {
    pub vertex: u32,
    pub net: u32,
    /// From the vertex's `x`.
    pub offset: f64,
    pub label: Size,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub outlet: u32,
    pub from: u32,
    pub to: u32,
    /// From the `x` of `to`. Only a group's ports have one.
    pub to_offset: f64,
}

pub(super) struct Layers {
    /// The level's parts, then the bends.
    pub vertices: Vec<Vertex>,
    pub outlets: Vec<Outlet>,
    pub links: Vec<Link>,
    /// Vertices by rank, from left to right.
    pub rows: Lists,
    /// Each vertex's index in its row.
    pub position: Vec<u32>,
    /// Links by the vertex that they reach, and by the one that they leave.
    pub above: Lists,
    pub below: Lists,
    /// Outlets by vertex.
    pub outlets_of: Lists,
    /// The weight of the heaviest path.
    pub weight: u32,
}

impl Layers {
    pub fn new(mut level: Level, context: &Context) -> Self {
        let ranks = rank::rank(&mut level);
        let vertex = |part: Part, rank: u32| {
            let shape = context.shape(part);
            let weight = match part {
                Part::Node(_) => 1,
                Part::Group(group) => context.frame(group).weight,
                _ => 0,
            };
            Vertex { part, rank, shape, left: -shape.min.x, right: shape.max.x, x: 0.0, weight }
        };
        let offset = |end: End| match level.parts[end.part as usize] {
            Part::Group(group) => context.frame(group).ports[end.port as usize],
            _ => 0.0,
        };
        let mut vertices: Vec<Vertex> =
            level.parts.iter().zip(&ranks).map(|(&part, &rank)| vertex(part, rank)).collect();
        let mut outlets = Vec::with_capacity(level.wires.len());
        let mut links = Vec::with_capacity(level.wires.len());
        for wire in &level.wires {
            let (net, mut from) = (wire.net, wire.source.part);
            let label = match level.parts[from as usize] {
                Part::Node(_) => context.size(context.diagram.nets[net as usize].label),
                _ => Size::default(),
            };
            outlets.push(Outlet { vertex: from, net, offset: offset(wire.source), label });
            for &target in &wire.targets {
                for rank in vertices[from as usize].rank + 1..ranks[target.part as usize] {
                    let bend = vertices.len() as u32;
                    vertices.push(vertex(Part::Bend, rank));
                    links.push(Link { outlet: outlets.len() as u32 - 1, from, to: bend, to_offset: 0.0 });
                    outlets.push(Outlet { vertex: bend, net, offset: 0.0, label: Size::default() });
                    from = bend;
                }
                links.push(Link { outlet: outlets.len() as u32 - 1, from, to: target.part, to_offset: offset(target) });
            }
        }
        let count = vertices.len();
        let row_count = ranks.iter().max().map_or(0, |&last| last as usize + 1);
        Self {
            rows: Lists::by_key(row_count, vertices.iter().map(|vertex| vertex.rank)),
            position: vec![0; count],
            above: Lists::by_key(count, links.iter().map(|link| link.to)),
            below: Lists::by_key(count, links.iter().map(|link| link.from)),
            outlets_of: Lists::by_key(count, outlets.iter().map(|outlet| outlet.vertex)),
            vertices,
            outlets,
            links,
            weight: 0,
        }
    }

    pub fn vertex(&self, vertex: u32) -> &Vertex {
        &self.vertices[vertex as usize]
    }

    pub fn links_above(&self, vertex: u32) -> impl DoubleEndedIterator<Item = &Link> + Clone {
        self.above[vertex].iter().map(|&link| &self.links[link as usize])
    }

    pub fn links_below(&self, vertex: u32) -> impl DoubleEndedIterator<Item = &Link> + Clone {
        self.below[vertex].iter().map(|&link| &self.links[link as usize])
    }

    /// The links from a row to the next.
    pub fn channel(&self, rank: u32) -> impl Iterator<Item = &Link> {
        self.rows[rank].iter().flat_map(|&vertex| self.links_below(vertex))
    }

    pub fn start_x(&self, link: &Link) -> f64 {
        self.vertex(link.from).x + self.outlets[link.outlet as usize].offset
    }

    pub fn end_x(&self, link: &Link) -> f64 {
        self.vertex(link.to).x + link.to_offset
    }
}
