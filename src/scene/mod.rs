//! What is drawn: boxes, rows, labels and marks, with their places. The canvas and the SVG writer both paint it.
//!
//! An [`Outline`] groups a model's ops by name scope. A [`View`] says what to fold. From those a [`Scene`] is built,
//! off the UI thread. [`Marks`] change from frame to frame without a new scene, and [`paint`] turns the visible part
//! into plain shapes.

mod cast;
mod face;
mod folds;
mod geometry;
mod index;
mod marks;
mod navigate;
mod notation;
mod operands;
mod outline;
pub mod paint;
mod palette;
mod presence;
mod text;
mod view;
mod wiring;
mod wording;

use std::sync::Arc;

use itertools::Itertools;

pub use marks::{Change, Lights, Marks};
pub use navigate::{Hit, Step};
pub use outline::{Group, GroupId, Origin, Outline};
pub use palette::{Color, Palette};
pub use text::{FONT, Text};
pub use view::{Focus, Folding, Item, Reach, View};

use crate::analysis::Analysis;
use crate::layout::{self, Diagram, Layout, Lists, Rect, Size};
use crate::model::{Model, OpId, TensorId};
use crate::parallel::Cores;
use cast::Cast;
use face::{Face, LABEL_FONT};
use geometry::Geometry;
use presence::Presence;
use wording::Writer;

/// How many ops each highlight picks out in the graph in view, with its sub-graphs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub broadcasts: usize,
    pub reductions: usize,
}

/// One graph as one view shows it.
pub struct Scene {
    analysis: Arc<Analysis>,
    view: View,
    outline: Arc<Outline>,
    cast: Cast,
    /// Parallel to the cast's nodes, frames and edges.
    faces: Vec<Face>,
    titles: Vec<Face>,
    labels: Vec<Text>,
    /// Edges by node.
    entering: Lists,
    leaving: Lists,
    counts: Counts,
    geometry: Arc<Geometry>,
}

impl Scene {
    /// Takes from the `previous` scene what still holds: the outline, and the layout if every text still fits.
    pub fn build(analysis: &Arc<Analysis>, view: &View, previous: Option<&Scene>) -> Self {
        let previous = previous.filter(|previous| Arc::ptr_eq(&previous.analysis.model, &analysis.model));
        let outline = previous.map_or_else(|| Arc::new(Outline::new(analysis)), |scene| scene.outline.clone());
        let view = view.clone().valid_for(&analysis.model, &outline);
        let cast = Cast::new(analysis, &outline, &view);
        let arrivals = (0..).zip(&cast.edges).flat_map(|(index, edge)| edge.targets.iter().map(move |&to| (to, index)));
        let entering = Lists::new(cast.nodes.len(), arrivals);
        let leaving = Lists::by_key(cast.nodes.len(), cast.edges.iter().map(|edge| edge.source));

        let writer = Writer::new(analysis, &outline, &cast, &view);
        let cores = Cores::for_graph(cast.nodes.len());
        let face = |node: u32| writer.face(&cast.nodes[node as usize].subject, &entering[node], &leaving[node]);
        let ((faces, titles), (labels, counts)) = cores.join(
            || {
                (
                    cores.map(0..cast.nodes.len() as u32, face),
                    cores.map(&cast.frames, |frame| writer.frame(frame.group)),
                )
            },
            || (cores.map(&cast.edges, |edge| writer.label(edge)), writer.counts()),
        );

        let node = |(node, face): (&cast::Node, &Face)| layout::Node {
            size: face.size,
            group: node.frame,
            weight: face.weight,
        };
        let group = |(frame, title): (&cast::Frame, &Face)| layout::Group {
            title: Size::new(title.heading_width() + 4.0, 16.0),
            parent: frame.parent,
        };
        let net = |(edge, label): (&cast::Edge, &Text)| layout::Net {
            source: edge.source,
            targets: edge.targets.clone(),
            label: Size::new((label.width(LABEL_FONT) / 8.0).ceil() * 8.0, LABEL_FONT + 2.0),
        };
        let diagram = Diagram {
            nodes: cast.nodes.iter().zip(&faces).map(node).collect(),
            groups: cast.frames.iter().zip(&titles).map(group).collect(),
            nets: cast.edges.iter().zip(&labels).map(net).collect(),
            direction: view.direction,
        };
        let geometry = match previous.filter(|previous| previous.geometry.holds(&diagram)) {
            Some(previous) => previous.geometry.clone(),
            None => Arc::new(Geometry::new(diagram, |edge| {
                Text::new(&analysis.model[cast.edges[edge as usize].tensor].name)
            })),
        };
        Self {
            analysis: analysis.clone(),
            view,
            outline,
            cast,
            faces,
            titles,
            labels,
            entering,
            leaving,
            counts,
            geometry,
        }
    }

    pub fn analysis(&self) -> &Arc<Analysis> {
        &self.analysis
    }

    pub fn model(&self) -> &Model {
        &self.analysis.model
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    pub fn outline(&self) -> &Arc<Outline> {
        &self.outline
    }

    pub fn layout(&self) -> &Layout {
        &self.geometry.layout
    }

    pub fn bounds(&self) -> Rect {
        self.layout().bounds
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Whether a group is open, or would be if those round it were.
    pub fn is_open(&self, group: GroupId) -> bool {
        self.cast.open.get(group.index()) == Some(&true)
    }

    /// The computed tensors that enter a group, and those that leave it.
    pub fn group_ports(&self, group: GroupId) -> (Vec<TensorId>, Vec<TensorId>) {
        let (model, outline) = (self.model(), self.outline());
        let is_inside = |op: OpId| outline.ancestry(outline.group_of(op)).contains(&group);
        let ops = outline.ops(group).iter().copied();
        let is_computed = |tensor: &TensorId| model[*tensor].constant.is_none();
        let read = ops.clone().flat_map(|op| outline.wiring.reads(op)).filter(is_computed);
        let entering = read.filter(|&tensor| !model[tensor].producer.is_some_and(is_inside)).unique().collect();
        let graph = outline[group].graph;
        let results: rustc_hash::FxHashSet<_> = model[graph].outputs.iter().collect();
        let leaves = |tensor: &TensorId| {
            results.contains(tensor) || !outline.wiring.readers(model, graph, *tensor).all(is_inside)
        };
        (entering, ops.flat_map(|op| model[op].output_tensors()).filter(is_computed).filter(leaves).collect())
    }

    /// Whether an item can be seen as itself, and not only as part of a folded group or of folded arithmetic.
    pub fn shows(&self, item: Item) -> bool {
        let is_unfolded = |node: Option<u32>| node.is_some_and(|node| !self.faces[node as usize].is_group());
        match item {
            _ if !self.knows(item) => false,
            Item::Op(op) => {
                let is_itself =
                    self.cast.presence[op.index()] == Presence::Drawn || wiring::is_marker(self.model(), op);
                is_itself && self.model()[op].graph == self.view.graph && is_unfolded(self.node_of(item))
            }
            Item::Tensor(tensor) => self.edge_of(tensor).is_some() || is_unfolded(self.node_of(item)),
            Item::Group(group) => {
                let parent = self.outline[group].parent;
                self.place_of(item).is_some() && self.outline.ancestry(parent).all(|outer| self.is_open(outer))
            }
        }
    }

    /// Whether the ids of an item belong to this scene's model.
    pub fn knows(&self, item: Item) -> bool {
        item.exists_in(self.model(), &self.outline)
    }
}
