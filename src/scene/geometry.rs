//! A layout, indexed for drawing and for finding what is under the pointer.

use rustc_hash::FxHashMap;

use super::Text;
use super::face::{ICON_WIDTH, LABEL_FONT, PADDING};
use super::index::SpatialIndex;
use crate::layout::{self, Diagram, Layout, Lists, Size};
use crate::parallel::Cores;

pub(super) struct Geometry {
    diagram: Diagram,
    pub layout: Layout,
    pub nodes: SpatialIndex,
    pub frames: SpatialIndex,
    pub segments: SpatialIndex,
    pub stubs: SpatialIndex,
    pub labels: SpatialIndex,
    /// Segments by edge.
    pub segments_of: Lists,
    /// By edge, for those that have stubs.
    pub stub_names: FxHashMap<u32, Text>,
}

impl Geometry {
    pub fn new(diagram: Diagram, name_of: impl Fn(u32) -> Text + Sync) -> Self {
        let stub_size = |edge| Size::new(name_of(edge).width(LABEL_FONT) + ICON_WIDTH + 1.5 * PADDING, 18.0);
        let layout = layout::layout(&diagram, &stub_size);
        let index = |count: usize, rect_of: &dyn Fn(usize) -> layout::Rect| {
            SpatialIndex::new(0..count as u32, |id| rect_of(id as usize), diagram.direction)
        };
        let (segments, (nodes, labels)) = Cores::for_graph(layout.nodes.len()).join(
            || index(layout.segments.len(), &|at| layout.segments[at].bounds()),
            || (index(layout.nodes.len(), &|at| layout.nodes[at]), index(layout.labels.len(), &|at| layout.labels[at])),
        );
        Self {
            nodes,
            frames: index(layout.groups.len(), &|at| layout.groups[at].rect),
            segments,
            stubs: index(layout.stubs.len(), &|at| layout.stubs[at].rect),
            labels,
            segments_of: Lists::by_key(diagram.nets.len(), layout.segments.iter().map(|segment| segment.net)),
            stub_names: layout.stubs.iter().map(|stub| (stub.net, name_of(stub.net))).collect(),
            diagram,
            layout,
        }
    }

    /// Whether another diagram has the same connections, and nothing in it is larger or much smaller.
    pub fn holds(&self, other: &Diagram) -> bool {
        fn all<T>(old: &[T], new: &[T], fits: impl Fn(&T, &T) -> bool) -> bool {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| fits(old, new))
        }
        let this = &self.diagram;
        let fills = |old: Size, new: Size| new.fits_in(old) && old.height - new.height < 16.0;
        this.direction == other.direction
            && all(&this.nodes, &other.nodes, |old, new| old.group == new.group && fills(old.size, new.size))
            && all(&this.groups, &other.groups, |old, new| old.parent == new.parent && new.title.fits_in(old.title))
            && all(&this.nets, &other.nets, |old, new| {
                old.source == new.source && old.targets == new.targets && new.label.fits_in(old.label)
            })
    }
}
