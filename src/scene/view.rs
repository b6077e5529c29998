//! The user's choices about what to show.

use rustc_hash::{FxHashMap, FxHashSet};

use super::presence::Presence;
use super::{Group, GroupId, Outline, Scene};
use crate::layout::Direction;
use crate::model::{GraphId, Model, OpId, TensorId};
use crate::shapes::Place;

/// Something that can be selected. An edge, an input, an output and a weight are all tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Op(OpId),
    Tensor(TensorId),
    Group(GroupId),
}

impl From<Place> for Item {
    fn from(place: Place) -> Self {
        match place {
            Place::Op(op) => Self::Op(op),
            Place::Tensor(tensor) => Self::Tensor(tensor),
        }
    }
}

impl Item {
    pub(super) fn exists_in(self, model: &Model, outline: &Outline) -> bool {
        match self {
            Self::Op(op) => op.index() < model.ops.len(),
            Self::Tensor(tensor) => tensor.index() < model.tensors.len(),
            Self::Group(group) => group.index() < outline.ids().len(),
        }
    }
}

/// What becomes of the groups that the user has neither opened nor folded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Folding {
    /// Open in a small graph. A large one is folded to an overview, and opened down to its errors and warnings.
    #[default]
    Auto,
    Open,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Reach {
    /// All that feeds the item.
    Upstream,
    /// All that the item feeds.
    Downstream,
    /// The ops up to two steps away.
    Neighbours,
}

/// Limits the picture to the part of the graph round one item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Focus {
    pub item: Item,
    pub reach: Reach,
}

/// Folds are kept by name, so a view still applies after the file is read again.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub graph: GraphId,
    pub direction: Direction,
    /// Draw all shape arithmetic as ops, not as rows of the ops that use it.
    pub show_arithmetic: bool,
    pub focus: Option<Focus>,
    pub(super) folding: Folding,
    choices: FxHashMap<GraphId, FxHashMap<String, bool>>,
    /// The tensors whose arithmetic is drawn.
    pub(super) spelled_out: FxHashSet<String>,
}

impl Default for View {
    fn default() -> Self {
        let (direction, folding, choices, spelled_out) = Default::default();
        Self { graph: GraphId::MAIN, direction, show_arithmetic: false, focus: None, folding, choices, spelled_out }
    }
}

impl View {
    /// Every group open, and no arithmetic folded.
    pub fn unfolded() -> Self {
        Self { show_arithmetic: true, folding: Folding::Open, ..Self::default() }
    }

    /// Without the ids that a file which was read again no longer has.
    pub(super) fn valid_for(mut self, model: &Model, outline: &Outline) -> Self {
        if self.graph.index() >= model.graphs.len() {
            self.graph = GraphId::MAIN;
        }
        self.focus = self.focus.filter(|focus| focus.item.exists_in(model, outline));
        self
    }

    /// Sets every group at once, forgetting earlier choices.
    pub fn set_folding(&mut self, folding: Folding) {
        self.folding = folding;
        self.choices.clear();
    }

    /// Opens or folds a group and, if `recursive`, all those inside it.
    pub fn set_open(&mut self, scene: &Scene, group: GroupId, open: bool, recursive: bool) {
        let outline = scene.outline();
        for group in outline.descendants(group).take(if recursive { usize::MAX } else { 1 }) {
            self.choices.entry(outline[group].graph).or_default().insert(outline[group].path.clone(), open);
        }
    }

    pub(super) fn choice(&self, group: &Group) -> Option<bool> {
        self.choices.get(&group.graph)?.get(&group.path).copied()
    }

    /// Draws the ops that compute a folded tensor, or folds them again.
    pub fn toggle_arithmetic(&mut self, scene: &Scene, tensor: TensorId) {
        let name = &scene.model()[tensor].name;
        if !self.spelled_out.remove(name) {
            self.spelled_out.insert(name.clone());
        }
    }

    /// Changes whatever keeps an item out of sight: the graph, the focus, folds. Returns whether anything changed.
    pub fn reveal(&mut self, scene: &Scene, item: Item) -> bool {
        let (model, outline) = (scene.model(), scene.outline());
        let is_frameless = matches!(item, Item::Group(group) if scene.is_open(group)) && scene.frame_of(item).is_none();
        if *self == scene.view && scene.shows(item) && !is_frameless {
            return false;
        }
        let before = self.clone();
        if let (Item::Group(group), true) = (item, is_frameless) {
            // A group that the user has opened always has a frame.
            self.set_open(scene, group, true, false);
        }
        let (op, tensor) = match item {
            Item::Op(op) => (Some(op), model[op].output_tensors().next()),
            Item::Tensor(tensor) => (model[tensor].producer, Some(tensor)),
            Item::Group(_) => (None, None),
        };
        // A constant is a row of its reader, and folded arithmetic is drawn next to its reader.
        let reader = tensor.and_then(|tensor| model.consumers(tensor).first().copied());
        let host = if tensor.is_some_and(|tensor| model[tensor].constant.is_some()) { reader.or(op) } else { op };
        let (graph, group) = match (item, host) {
            (Item::Group(group), _) => (outline[group].graph, outline[group].parent),
            (Item::Op(op), None) | (_, Some(op)) => (model[op].graph, outline.group_of(op)),
            (Item::Tensor(tensor), None) => (model[tensor].graph, None),
        };
        if graph != self.graph || scene.place_of(item).is_none() {
            self.focus = None;
        }
        self.graph = graph;
        for group in outline.ancestry(group) {
            let is_open = self.choice(&outline[group]).unwrap_or(graph == scene.view.graph && scene.is_open(group));
            if !is_open || self.folding != scene.view.folding || self.focus != scene.view.focus {
                self.set_open(scene, group, true, false);
            }
        }
        if let (Some(host), false) = (host, self.show_arithmetic) {
            self.spell_out(scene, host);
        }
        *self != before
    }

    /// Draws an op of folded arithmetic, with the chain from it to the op that uses the result.
    fn spell_out(&mut self, scene: &Scene, op: OpId) {
        let model = scene.model();
        if scene.cast.presence[op.index()] == Presence::Drawn {
            return;
        }
        let foldable = super::presence::foldable(scene.analysis(), scene.outline(), model[op].graph);
        if !foldable[op.index()] {
            return;
        }
        let onward =
            |op: OpId| model[op].output_tensors().find_map(|tensor| Some((tensor, *model.consumers(tensor).first()?)));
        let chain =
            std::iter::successors(onward(op), |&(_, reader)| foldable[reader.index()].then(|| onward(reader))?);
        if let Some((tensor, _)) = chain.take(model.ops.len()).last() {
            self.spelled_out.insert(model[tensor].name.clone());
        }
    }
}
