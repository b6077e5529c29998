//! One level as rows of vertices, with every link joining a row to the next.

use super::levels::{End, Level, Part};
use super::{Context, Lists, Rect, Size, rank, spine};

pub(super) struct Vertex {
    pub part: Part,
    pub rank: u32,
    /// The box, relative to (`x`, its top).
    pub shape: Rect,
    /// How far the box and its labels reach to either side of `x`.
    pub left: f64,
    pub right: f64,
    pub x: f64,
    pub weight: f64,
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
    /// The weight that a path misses by taking this link to or from the side of a group.
    pub cost: f64,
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
    /// By row.
    pub spine: Vec<Option<u32>>,
}

impl Layers {
    pub fn new(mut level: Level, context: &Context) -> Self {
        let ranks = rank::rank(&mut level, context);
        let vertex = |part: Part, rank: u32| {
            let shape = context.shape(part);
            let weight = context.weight(part);
            Vertex { part, rank, shape, left: -shape.min.x, right: shape.max.x, x: 0.0, weight }
        };
        let offset = |end: End| context.port_offset(level.parts[end.part as usize], end.port);
        let cost = |end: End| context.port_cost(level.parts[end.part as usize], end.port);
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
                let leaving = |from: u32| if from == wire.source.part { cost(wire.source) } else { 0.0 };
                for rank in vertices[from as usize].rank + 1..ranks[target.part as usize] {
                    let bend = vertices.len() as u32;
                    vertices.push(vertex(Part::Bend, rank));
                    links.push(Link {
                        outlet: outlets.len() as u32 - 1,
                        from,
                        to: bend,
                        to_offset: 0.0,
                        cost: leaving(from),
                    });
                    outlets.push(Outlet { vertex: bend, net, offset: 0.0, label: Size::default() });
                    from = bend;
                }
                links.push(Link {
                    outlet: outlets.len() as u32 - 1,
                    from,
                    to: target.part,
                    to_offset: offset(target),
                    cost: leaving(from) + cost(target),
                });
            }
        }
        let count = vertices.len();
        let row_count = ranks.iter().max().map_or(0, |&last| last as usize + 1);
        let mut layers = Self {
            rows: Lists::by_key(row_count, vertices.iter().map(|vertex| vertex.rank)),
            position: vec![0; count],
            above: Lists::by_key(count, links.iter().map(|link| link.to)),
            below: Lists::by_key(count, links.iter().map(|link| link.from)),
            outlets_of: Lists::by_key(count, outlets.iter().map(|outlet| outlet.vertex)),
            vertices,
            outlets,
            links,
            spine: Vec::new(),
        };
        layers.spine = spine::find(&layers);
        layers
    }

    pub fn is_on_spine(&self, vertex: u32) -> bool {
        self.spine[self.vertex(vertex).rank as usize] == Some(vertex)
    }

    /// -1 left of the spine, 0 on it, 1 right of it.
    pub fn side(&self, vertex: u32) -> i8 {
        let on_spine = self.spine[self.vertex(vertex).rank as usize].unwrap_or(vertex);
        self.position[vertex as usize].cmp(&self.position[on_spine as usize]) as i8
    }

    /// A vertex's index in its row, plus a fraction that orders the ports of a group.
    fn port_position(&self, vertex: u32, offset: f64) -> f64 {
        let position = f64::from(self.position[vertex as usize]);
        if offset == 0.0 { position } else { position + 0.45 * offset / self.vertex(vertex).shape.width() }
    }

    pub fn start_position(&self, link: &Link) -> f64 {
        self.port_position(link.from, self.outlets[link.outlet as usize].offset)
    }

    pub fn end_position(&self, link: &Link) -> f64 {
        self.port_position(link.to, link.to_offset)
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
