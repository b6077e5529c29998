//! The boxes, frames and edges of one view, before they have text or places.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::folds::Folds;
use super::presence::{self, Presence};
use super::{GroupId, Item, Outline, Reach, View, wiring};
use crate::analysis::Analysis;
use crate::layout::Lists;
use crate::model::{Model, OpId, TensorId};

/// More inputs or outputs than this at one folded group are drawn as one box. So are any two, where the
/// graph has many.
const MOST_APART: usize = 3;
/// More edges than this from a folded group to one box are drawn as one edge.
const MOST_PARALLEL: usize = 2;
/// A frame with more inputs and outputs of its own than this holds them.
const MOST_OUTSIDE: usize = 6;

/// Orders tensors so that the greatest is the one to speak for all: an activation rather than a scale, a mask or a
/// table, which have fewer axes of any size, more of size 1, or are computed earlier.
pub(super) fn prominence(analysis: &Analysis, tensor: TensorId) -> impl Ord + use<> {
    let info = &analysis.shapes[tensor];
    let axes = info.shape.as_ref().map_or(2, |shape| shape.sizes().filter(|size| !size.is(1)).count());
    let unit_axes = info.shape.as_ref().map_or(0, |shape| shape.sizes().skip(1).filter(|size| size.is(1)).count());
    (axes.min(2), info.dependence, std::cmp::Reverse(unit_axes), analysis.model[tensor].producer)
}

/// What a box stands for.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Subject {
    Op(OpId),
    Group(GroupId),
    /// Tensors that no op in the picture computes: inputs, outer or missing tensors, results from out of focus.
    Sources(Vec<TensorId>),
    Outputs(Vec<TensorId>),
}

impl Subject {
    pub fn item(&self) -> Item {
        match self {
            Self::Op(op) => Item::Op(*op),
            Self::Group(group) => Item::Group(*group),
            Self::Sources(tensors) | Self::Outputs(tensors) => Item::Tensor(tensors[0]),
        }
    }
}

#[derive(Debug)]
pub(super) struct Node {
    pub subject: Subject,
    pub frame: Option<u32>,
}

/// An open group.
#[derive(Debug)]
pub(super) struct Frame {
    pub group: GroupId,
    pub parent: Option<u32>,
    pub depth: u32,
}

#[derive(Debug)]
pub(super) struct Edge {
    /// The most prominent, if there are several.
    pub tensor: TensorId,
    /// How many tensors travel on it.
    pub count: u32,
    pub source: u32,
    pub targets: Vec<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Cast {
    pub nodes: Vec<Node>,
    pub frames: Vec<Frame>,
    pub edges: Vec<Edge>,
    pub presence: Vec<Presence>,
    pub open: Vec<bool>,
    /// By op: its box, its folded group's, or that of an op which shows it as a row.
    pub node_of_op: Vec<Option<u32>>,
    /// By group: the folded box that it is, or is inside.
    pub node_of_group: Vec<Option<u32>>,
    /// By group: the innermost frame that it is, or is inside.
    pub frame_of_group: Vec<Option<u32>>,
    pub edge_of_tensor: Vec<Option<u32>>,
    /// The boxes of sources and outputs.
    pub node_of_tensor: FxHashMap<TensorId, u32>,
    /// For each result of a [`Presence::Branch`], the tensor whose edge it travels on.
    originals: FxHashMap<TensorId, TensorId>,
}

impl Cast {
    pub fn new(analysis: &Analysis, outline: &Outline, view: &View) -> Self {
        let model = &*analysis.model;
        let foldable = presence::foldable(analysis, outline, view.graph);
        let presence = presence::decide(analysis, outline, view, &foldable);
        let folds = Folds::new(analysis, outline, view, &presence, &foldable);
        let mut cast = Self {
            presence,
            node_of_op: vec![None; model.ops.len()],
            edge_of_tensor: vec![None; model.tensors.len()],
            ..Self::default()
        };
        cast.add_groups(outline, &folds);
        cast.open = folds.open;
        cast.add_ops(outline, view);
        cast.find_originals(model, outline, view);
        cast.add_edges(model, outline, view);
        cast.merge_parallel_edges(analysis);
        for (copy, original) in &cast.originals {
            cast.edge_of_tensor[copy.index()] = cast.edge_of_tensor[original.index()];
        }
        cast.settle_terminals(model);
        cast.host_rows(model, outline, view);
        cast
    }

    fn add_node(&mut self, subject: Subject, frame: Option<u32>) -> u32 {
        self.nodes.push(Node { subject, frame });
        self.nodes.len() as u32 - 1
    }

    fn is_folded_group(&self, node: u32) -> bool {
        matches!(self.nodes[node as usize].subject, Subject::Group(_))
    }

    /// Whether a tensor is shown inside the boxes that read it, and so needs no edge.
    pub fn is_row(&self, model: &Model, tensor: TensorId) -> bool {
        let producer = model[tensor].producer.map(|op| (self.presence[op.index()], wiring::is_marker(model, op)));
        match producer {
            Some((Presence::Drawn, _)) => false,
            Some((Presence::Row, false)) => true,
            _ => model[tensor].constant.is_some() && !model[tensor].is_input,
        }
    }

    fn add_groups(&mut self, outline: &Outline, folds: &Folds) {
        for group in outline.ids() {
            let parent = outline[group].parent;
            let mut node = parent.and_then(|parent| self.node_of_group[parent.index()]);
            let mut frame = parent.and_then(|parent| self.frame_of_group[parent.index()]);
            if node.is_none() && folds.is_visible[group.index()] {
                if folds.open[group.index()] {
                    let depth = frame.map_or(0, |frame| self.frames[frame as usize].depth + 1);
                    self.frames.push(Frame { group, parent: frame, depth });
                    frame = Some(self.frames.len() as u32 - 1);
                } else {
                    node = Some(self.add_node(Subject::Group(group), frame));
                }
            }
            self.node_of_group.push(node);
            self.frame_of_group.push(frame);
        }
    }

    fn add_ops(&mut self, outline: &Outline, view: &View) {
        for &op in outline.graph_ops(view.graph) {
            if self.presence[op.index()] == Presence::Drawn {
                let group = outline.group_of(op);
                let folded = group.and_then(|group| self.node_of_group[group.index()]);
                let frame = group.and_then(|group| self.frame_of_group[group.index()]);
                self.node_of_op[op.index()] = Some(folded.unwrap_or_else(|| self.add_node(Subject::Op(op), frame)));
            }
        }
    }

    fn find_originals(&mut self, model: &Model, outline: &Outline, view: &View) {
        for &op in outline.graph_ops(view.graph).iter().filter(|op| self.presence[op.index()] == Presence::Branch) {
            let Some(original) = model[op].input(0).map(|input| self.original(input)) else { continue };
            self.originals.extend(model[op].output_tensors().map(|copy| (copy, original)));
        }
    }

    fn original(&self, tensor: TensorId) -> TensorId {
        *self.originals.get(&tensor).unwrap_or(&tensor)
    }

    /// The box that computes a tensor, if that is in the picture.
    fn producer(&self, model: &Model, tensor: TensorId) -> Option<u32> {
        self.node_of_op[model[self.original(tensor)].producer?.index()]
    }

    /// The edge of a tensor. A new one has no source until [`Cast::add_sources`], unless an op computes it.
    fn edge(&mut self, model: &Model, tensor: TensorId) -> &mut Edge {
        let tensor = self.original(tensor);
        let source = self.producer(model, tensor).unwrap_or(u32::MAX);
        let index = *self.edge_of_tensor[tensor.index()].get_or_insert_with(|| {
            self.edges.push(Edge { tensor, count: 1, source, targets: Vec::new() });
            self.edges.len() as u32 - 1
        });
        &mut self.edges[index as usize]
    }

    fn add_edges(&mut self, model: &Model, outline: &Outline, view: &View) {
        let graph = &model[view.graph];
        let focused =
            view.focus.and_then(|focus| if let Item::Tensor(tensor) = focus.item { Some(tensor) } else { None });
        for tensor in graph.inputs.iter().copied().filter(|_| view.focus.is_none()).chain(focused) {
            self.edge(model, tensor);
        }
        for &op in outline.graph_ops(view.graph) {
            let Some(node) = self.node_of_op[op.index()] else { continue };
            let is_folded = self.is_folded_group(node);
            for tensor in outline.wiring.reads(op) {
                if self.is_row(model, tensor) || (is_folded && self.producer(model, tensor) == Some(node)) {
                    continue;
                }
                let targets = &mut self.edge(model, tensor).targets;
                if !is_folded || targets.last() != Some(&node) {
                    targets.push(node);
                }
            }
        }
        self.add_outputs(model, view);
        // An op whose results nothing in the picture reads still shows the shape of the first.
        for node in 0..self.nodes.len() {
            let Subject::Op(op) = self.nodes[node].subject else { continue };
            let has_edge = model[op].output_tensors().any(|tensor| self.edge_of_tensor[tensor.index()].is_some());
            if let (false, Some(first)) = (has_edge, model[op].output_tensors().next()) {
                self.edge(model, first);
            }
        }
        self.add_sources(model);
    }

    /// Gives each tensor a box, or one box to those that share a crowded folded group, and returns the boxes.
    fn add_terminals(
        &mut self,
        tensors: &[(TensorId, Option<u32>)],
        subject: fn(Vec<TensorId>) -> Subject,
    ) -> Vec<u32> {
        let crowds = tensors.iter().filter_map(|&(tensor, group)| Some((group?, tensor))).into_group_map();
        let most_apart = if tensors.len() > MOST_OUTSIDE { 1 } else { MOST_APART };
        let mut shared = FxHashMap::default();
        let mut add = |&(tensor, group): &(TensorId, Option<u32>)| {
            let node = match group.filter(|&group| self.is_folded_group(group) && crowds[&group].len() > most_apart) {
                Some(group) => {
                    *shared.entry(group).or_insert_with(|| self.add_node(subject(crowds[&group].clone()), None))
                }
                None => self.add_node(subject(vec![tensor]), None),
            };
            self.node_of_tensor.insert(tensor, node);
            node
        };
        tensors.iter().map(&mut add).collect()
    }

    fn add_outputs(&mut self, model: &Model, view: &View) {
        let is_cut_off = |tensor: TensorId| {
            let is_beyond = |focus: super::Focus| focus.reach == Reach::Upstream && focus.item != Item::Tensor(tensor);
            view.focus.is_some_and(|focus| self.producer(model, tensor).is_none() || is_beyond(focus))
        };
        let outputs = model[view.graph].outputs.iter().copied().unique().filter(|&tensor| !is_cut_off(tensor));
        let outputs: Vec<_> = outputs.map(|tensor| (tensor, self.producer(model, tensor))).collect();
        for (node, (tensor, _)) in self.add_terminals(&outputs, Subject::Outputs).into_iter().zip(outputs) {
            self.edge(model, tensor).targets.push(node);
        }
    }

    fn add_sources(&mut self, model: &Model) {
        let loose: Vec<usize> = self.edges.iter().positions(|edge| edge.source == u32::MAX).collect();
        let sole_reader =
            |edge: &Edge| edge.targets.iter().copied().exactly_one().ok().filter(|_| !model.is_dangling(edge.tensor));
        let sources: Vec<_> = loose.iter().map(|&at| (self.edges[at].tensor, sole_reader(&self.edges[at]))).collect();
        for (node, at) in self.add_terminals(&sources, Subject::Sources).into_iter().zip(loose) {
            self.edges[at].source = node;
        }
    }

    fn merge_parallel_edges(&mut self, analysis: &Analysis) {
        let ends = |edge: &Edge| {
            let [target] = edge.targets[..] else { return None };
            let is_op = matches!(self.nodes[edge.source as usize].subject, Subject::Op(_));
            (!is_op).then_some((edge.source, target))
        };
        let counts = self.edges.iter().filter_map(ends).counts();
        let is_shared = |node: u32| {
            let subject = &self.nodes[node as usize].subject;
            matches!(subject, Subject::Sources(tensors) | Subject::Outputs(tensors) if tensors.len() > 1)
        };
        let keys: Vec<_> = self
            .edges
            .iter()
            .map(|edge| {
                ends(edge).filter(|ends| counts[ends] > MOST_PARALLEL || is_shared(ends.0) || is_shared(ends.1))
            })
            .collect();
        let mut merged = FxHashMap::default();
        for (mut edge, key) in std::mem::take(&mut self.edges).into_iter().zip(keys) {
            let next = self.edges.len() as u32;
            let index = key.map_or(next, |key| *merged.entry(key).or_insert(next));
            self.edge_of_tensor[edge.tensor.index()] = Some(index);
            if index == next {
                edge.count = key.map_or(1, |key| counts[&key] as u32);
                self.edges.push(edge);
            } else {
                let main = &mut self.edges[index as usize].tensor;
                *main = std::cmp::max_by_key(*main, edge.tensor, |&tensor| prominence(analysis, tensor));
            }
        }
    }

    /// Where many inputs or outputs belong to one frame, as a cache's do, moves them into it, next to their ops.
    /// Left outside, each would add a line down the whole length of the frame. A source that is no input of the graph
    /// always goes next to its readers.
    fn settle_terminals(&mut self, model: &Model) {
        let is_terminal =
            |node: u32| matches!(self.nodes[node as usize].subject, Subject::Sources(_) | Subject::Outputs(_));
        let outward = |node: u32| {
            std::iter::successors(self.nodes[node as usize].frame, |&frame| self.frames[frame as usize].parent)
        };
        let mut homes: Vec<(u32, u32)> = Vec::new();
        for edge in &self.edges {
            if is_terminal(edge.source) {
                let holds_all = |frame: &u32| edge.targets.iter().all(|&target| outward(target).contains(frame));
                let frames = edge
                    .targets
                    .first()
                    .into_iter()
                    .flat_map(|&first| outward(first))
                    .skip_while(|frame| !holds_all(frame));
                homes.extend(frames.map(|frame| (frame, edge.source)));
            } else if let Some(&output) = edge.targets.last().filter(|&&target| is_terminal(target)) {
                homes.extend(outward(edge.source).map(|frame| (frame, output)));
            }
        }
        let members = Lists::new(self.frames.len(), homes.into_iter());
        for frame in 0..members.count() {
            for &node in &members[frame] {
                let node = &mut self.nodes[node as usize];
                let is_stray = matches!(&node.subject, Subject::Sources(tensors) if !model[tensors[0]].is_input);
                if is_stray || members[frame].len() > MOST_OUTSIDE {
                    node.frame = Some(frame);
                }
            }
        }
    }

    fn host_rows(&mut self, model: &Model, outline: &Outline, view: &View) {
        let has_no_box = |op: &&OpId| matches!(self.presence[op.index()], Presence::Row | Presence::Branch);
        for &op in outline.graph_ops(view.graph).iter().rev().filter(has_no_box) {
            let mut tensors = model[op].output_tensors().chain(model[op].input_tensors());
            let terminal = tensors.find_map(|tensor| self.node_of_tensor.get(&tensor).copied());
            let reader = outline.wiring.fed(model, op).find_map(|reader| self.node_of_op[reader.index()]);
            self.node_of_op[op.index()] = terminal.filter(|_| wiring::is_marker(model, op)).or(reader);
        }
    }
}
