//! Where things are in a scene: an item's place, what lies under a point, and the next box in a direction.

use super::cast::Subject;
use super::face::{Action, BAND_HEIGHT, ICON_WIDTH, PADDING};
use super::{GroupId, Item, Scene, wiring};
use crate::layout::{Point, Rect, Size};
use crate::model::{GraphId, TensorId};

/// What is under the pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hit {
    Item(Item),
    /// A row of a box that shows a tensor.
    Row {
        owner: Item,
        tensor: TensorId,
    },
    /// The chevron of a group.
    Toggle(GroupId),
    /// The plus or minus of folded arithmetic.
    Arithmetic {
        owner: Item,
        tensor: TensorId,
    },
    Enter {
        owner: Item,
        graph: GraphId,
    },
    /// One end of a long edge, with the place of the other.
    Stub {
        tensor: TensorId,
        other_end: Rect,
    },
    /// Empty space inside an open group.
    Inside(GroupId),
}

impl Hit {
    /// What a plain click selects.
    pub fn item(self) -> Option<Item> {
        match self {
            Self::Item(item) => Some(item),
            Self::Row { owner, .. } | Self::Arithmetic { owner, .. } | Self::Enter { owner, .. } => Some(owner),
            Self::Toggle(group) => Some(Item::Group(group)),
            Self::Stub { tensor, .. } => Some(Item::Tensor(tensor)),
            Self::Inside(_) => None,
        }
    }
}

/// A move from box to box, relative to the flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Back,
    Forward,
    /// To the left in a top-down picture.
    Previous,
    Next,
}

impl Scene {
    pub(super) fn edge_of(&self, tensor: TensorId) -> Option<u32> {
        *self.cast.edge_of_tensor.get(tensor.index())?
    }

    /// The box that is an item, or else holds it: as a row, in a folded group or in a sub-graph.
    pub(super) fn node_of(&self, item: Item) -> Option<u32> {
        let model = self.model();
        if !self.knows(item) {
            return None;
        }
        let outward = |graph: GraphId| wiring::owners(model, graph).find_map(|op| self.cast.node_of_op[op.index()]);
        let of_op = |op: crate::model::OpId| self.cast.node_of_op[op.index()].or_else(|| outward(model[op].graph));
        match item {
            Item::Op(op) => of_op(op),
            Item::Group(group) => self.cast.node_of_group[group.index()].or_else(|| outward(self.outline[group].graph)),
            Item::Tensor(tensor) => self.cast.node_of_tensor.get(&tensor).copied().or_else(|| {
                let reader = || model.consumers(tensor).iter().find_map(|&op| of_op(op));
                model[tensor].producer.and_then(of_op).or_else(reader)
            }),
        }
    }

    pub(super) fn body_of(&self, node: u32) -> Rect {
        self.faces[node as usize].body(self.layout().nodes[node as usize])
    }

    pub(super) fn frame_of(&self, item: Item) -> Option<u32> {
        let Item::Group(group) = item else { return None };
        self.cast.frame_of_group.get(group.index())?.filter(|&frame| self.cast.frames[frame as usize].group == group)
    }

    /// The rectangle of an item, or of the box that holds it.
    pub fn place_of(&self, item: Item) -> Option<Rect> {
        let layout = self.layout();
        let node = |item| self.node_of(item).map(|node| self.body_of(node));
        match (item, self.frame_of(item)) {
            (_, Some(frame)) => Some(layout.groups[frame as usize].rect),
            (Item::Group(group), _) if self.knows(item) => {
                node(item).or_else(|| self.outline.ops(group).iter().rev().find_map(|&op| node(Item::Op(op))))
            }
            (Item::Tensor(tensor), _) => {
                let is_terminal = self.cast.node_of_tensor.contains_key(&tensor);
                let label = self.edge_of(tensor).filter(|_| !is_terminal).map(|edge| layout.labels[edge as usize]);
                node(item).into_iter().chain(label).reduce(Rect::union)
            }
            _ => node(item),
        }
    }

    /// Folded groups are the first boxes, where there are any.
    pub fn has_folded_groups(&self) -> bool {
        self.faces.first().is_some_and(|face| face.is_group())
    }

    /// The part of an item that stays put when the scene changes. For a group it starts at the chevron, open or not.
    pub fn handle_of(&self, item: Item) -> Option<Rect> {
        let Some(frame) = self.frame_of(item) else { return self.place_of(item) };
        let title = self.layout().groups[frame as usize].title;
        Some(Rect::spanning(title.min - Point::new(PADDING - 2.0, 3.0), title.max))
    }

    /// What is at a point. Edges count within `tolerance`; rows and icons only if `detailed`.
    pub fn hit(&self, point: Point, tolerance: f64, detailed: bool) -> Option<Hit> {
        let (geometry, layout) = (&self.geometry, self.layout());
        let spot = Rect::spanning(point, point);
        let tensor_of = |edge: u32| self.cast.edges[edge as usize].tensor;
        let nearest = |a: &u32, b: &u32| {
            let distance = |node: &u32| (layout.nodes[*node as usize].clamp(point) - point).length();
            distance(a).total_cmp(&distance(b))
        };
        let slack = if detailed { 1.0 } else { tolerance };
        if let Some(node) = geometry.nodes.within(spot.expanded(slack)).into_iter().min_by(nearest) {
            let item = self.cast.nodes[node as usize].subject.item();
            return Some(self.hit_within(node, point).filter(|_| detailed).unwrap_or(Hit::Item(item)));
        }
        if let Some(&stub) = geometry.stubs.within(spot).first() {
            return Some(Hit::Stub {
                tensor: tensor_of(layout.stubs[stub as usize].net),
                other_end: self.other_end(stub),
            });
        }
        let distance = |segment: u32| {
            let segment = &layout.segments[segment as usize];
            if segment.is_straight() {
                return (segment.bounds().clamp(point) - point).length();
            }
            let at = |step: u32| segment.at(f64::from(step) / 24.0, self.view.direction);
            (0..24).map(|step| distance_to_line(point, at(step), at(step + 1))).fold(f64::MAX, f64::min)
        };
        // Under a very wide fan-out lie thousands of curves of the same tensor.
        let near =
            geometry.segments.within(spot.expanded(tolerance)).into_iter().take(200).map(|id| (distance(id), id));
        let segment = near.filter(|near| near.0 <= tolerance).min_by(|a, b| a.0.total_cmp(&b.0));
        let edge =
            segment.map(|(_, id)| layout.segments[id as usize].net).or_else(|| geometry.labels.within(spot).pop());
        if let Some(edge) = edge {
            return Some(Hit::Item(Item::Tensor(tensor_of(edge))));
        }
        let frame = geometry.frames.within(spot).into_iter().max()?;
        let (group, placed) = (self.cast.frames[frame as usize].group, layout.groups[frame as usize]);
        let on_title = placed.title.expanded(3.0).contains(point);
        Some(match () {
            _ if on_title && point.x < placed.title.min.x + ICON_WIDTH + 2.0 => Hit::Toggle(group),
            _ if on_title || !placed.rect.expanded(-tolerance).contains(point) => Hit::Item(Item::Group(group)),
            _ => Hit::Inside(group),
        })
    }

    fn hit_within(&self, node: u32, point: Point) -> Option<Hit> {
        let rect = self.body_of(node);
        let owner = self.cast.nodes[node as usize].subject.item();
        if let Item::Group(group) = owner {
            return Rect::at(rect.min, Size::new(PADDING + ICON_WIDTH, BAND_HEIGHT))
                .contains(point)
                .then_some(Hit::Toggle(group));
        }
        let field = self.faces[node as usize].fields.iter().find(|field| field.rect(rect).contains(point))?;
        let on_icon = field.icon(rect).contains(point);
        match field.action {
            Action::None => None,
            Action::Arithmetic { tensor, .. } if on_icon => Some(Hit::Arithmetic { owner, tensor }),
            Action::Select(tensor) | Action::Arithmetic { tensor, .. } => Some(Hit::Row { owner, tensor }),
            Action::Enter(graph) => on_icon.then_some(Hit::Enter { owner, graph }),
        }
    }

    /// A stub that breaks off leads to where its edge first resumes; one that resumes leads back to the source.
    fn other_end(&self, stub: u32) -> Rect {
        let layout = self.layout();
        let this = layout.stubs[stub as usize];
        let source = layout.nodes[self.cast.edges[this.net as usize].source as usize];
        let resuming = layout.stubs.iter().find(|other| !this.resumes && other.net == this.net && other.resumes);
        resuming.map_or(source, |other| other.rect)
    }

    /// The boxes that touch an area, with their places.
    pub fn boxes_in(&self, area: Rect) -> impl ExactSizeIterator<Item = (Item, Rect)> + '_ {
        let placed = |node: u32| (self.cast.nodes[node as usize].subject.item(), self.layout().nodes[node as usize]);
        self.geometry.nodes.within(area).into_iter().map(placed)
    }

    /// The titles of open groups that touch an area.
    pub fn titles_in(&self, area: Rect) -> impl Iterator<Item = (Item, Rect)> + '_ {
        let title = |frame: u32| {
            (Item::Group(self.cast.frames[frame as usize].group), self.layout().groups[frame as usize].title)
        };
        self.geometry.frames.within(area).into_iter().map(title).filter(move |(_, rect)| rect.intersects(area))
    }

    /// The box nearest to the middle of an area, among those in it.
    pub fn central_box(&self, area: Rect) -> Option<Item> {
        let distance = |rect: Rect| (rect.center() - area.center()).length();
        Some(self.boxes_in(area).min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)))?.0)
    }

    /// The next box from an item. Along the flow it follows an edge, the straightest there is.
    pub fn step(&self, from: Item, step: Step) -> Option<Item> {
        let direction = self.view.direction;
        let rect_of = |node: u32| self.layout().nodes[node as usize].oriented(direction);
        let edge = |edge: &u32| &self.cast.edges[*edge as usize];
        let node = match from {
            Item::Group(group) if self.frame_of(from).is_some() => {
                return self.outline.ops(group).iter().find_map(|&op| self.item_at(self.node_of(Item::Op(op))?));
            }
            _ => self.node_of(from)?,
        };
        let here = rect_of(node).center();
        let on_edge = match (from, &self.cast.nodes[node as usize].subject) {
            (Item::Tensor(tensor), Subject::Op(_) | Subject::Group(_)) => self.edge_of(tensor),
            _ => None,
        };
        let candidates: Vec<u32> = match (step, on_edge) {
            (Step::Back, Some(_)) => vec![node],
            (Step::Forward, Some(on)) => edge(&on).targets.clone(),
            (Step::Back, None) => self.entering[node].iter().map(|entering| edge(entering).source).collect(),
            (Step::Forward, None) => {
                self.leaving[node].iter().flat_map(|leaving| &edge(leaving).targets).copied().collect()
            }
            (Step::Previous | Step::Next, _) => {
                let sign = if step == Step::Next { 1.0 } else { -1.0 };
                let beside = Rect::spanning(here + Point::new(0.0, -150.0), here + Point::new(sign * 5000.0, 150.0));
                let mut nodes = self.geometry.nodes.within(beside.oriented(direction));
                nodes.retain(|&other| (rect_of(other).center().x - here.x) * sign > 10.0);
                nodes
            }
        };
        let cost = |node: &u32| {
            let offset = rect_of(*node).center() - here;
            let (across, along) = (offset.x.abs(), offset.y.abs());
            if matches!(step, Step::Back | Step::Forward) { along + across } else { 3.0 * along + across }
        };
        self.item_at(candidates.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b)))?)
    }

    fn item_at(&self, node: u32) -> Option<Item> {
        Some(self.cast.nodes.get(node as usize)?.subject.item())
    }

    /// The op, or else the tensor, or else the group with this name or path.
    pub fn item_named(&self, name: &str) -> Option<Item> {
        let op = self.model().op_named(name).map(Item::Op);
        let tensor = || self.model().tensor_named(name).map(Item::Tensor);
        op.or_else(tensor).or_else(|| self.outline.named(name.trim_matches('/')).map(Item::Group))
    }

    /// The same item in a scene of the file read again, by name.
    pub fn counterpart(&self, item: Item, other: &Scene) -> Option<Item> {
        let (model, theirs) = (self.model(), other.model());
        match item {
            _ if !self.knows(item) => None,
            _ if std::ptr::eq(model, theirs) => Some(item),
            Item::Op(op) => {
                let label = model.op_label(op);
                theirs.op_ids().find(|&their| theirs.op_label(their) == label).map(Item::Op)
            }
            Item::Tensor(tensor) => theirs.tensor_named(&model[tensor].name).map(Item::Tensor),
            Item::Group(group) => other.outline.named(&self.outline[group].path).map(Item::Group),
        }
    }

    /// What a screen reader or a test calls an item.
    pub fn spoken_name(&self, item: Item) -> String {
        let model = self.model();
        match item {
            Item::Op(op) => format!("{} {}", model[op].title(), model.op_label(op)),
            Item::Group(group) => format!("Group {}", self.outline[group].path),
            Item::Tensor(tensor) => {
                let subject =
                    self.cast.node_of_tensor.get(&tensor).map(|&node| &self.cast.nodes[node as usize].subject);
                let noun = match subject {
                    Some(Subject::Outputs(_)) => "Output",
                    _ if model[tensor].is_input => "Input",
                    _ => "Tensor",
                };
                format!("{noun} {}", model[tensor].name)
            }
        }
    }
}

fn distance_to_line(point: Point, a: Point, b: Point) -> f64 {
    let (along, offset) = (b - a, point - a);
    let share = (offset.x * along.x + offset.y * along.y) / (along.x * along.x + along.y * along.y).max(f64::EPSILON);
    (offset - along * share.clamp(0.0, 1.0)).length()
}
