//! The tree of groups that the ops' name scopes make or, where there are none, their wiring.
//!
//! Each group is a stretch of one order of execution. So no path leaves a group and comes back, and folding any set
//! of groups leaves a graph without cycles. A scope that runs twice, with other work between, becomes two groups.

mod draft;
mod repeats;
mod schedule;
mod structure;

use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use super::wiring::Wiring;
use crate::analysis::Analysis;
use crate::model::{GraphId, OpId};
use draft::{Draft, Drafter};
use structure::Surveyor;

/// A position in an [`Outline`]. A group comes before those inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupId(pub u32);

impl GroupId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What makes some ops a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// The file gives them one name scope.
    #[default]
    Scope,
    /// They are weightless and lie between scopes.
    Stretch,
    /// They have no scopes, and are wired as a block or a stage.
    Structure,
}

#[derive(Clone, Debug)]
pub struct Group {
    /// Without the parent's part: `self_attn`, or `layers.1 to 31` for a run of blocks.
    pub name: String,
    /// Unique in its graph, and the same when the file is read again.
    pub path: String,
    pub graph: GraphId,
    pub parent: Option<GroupId>,
    pub children: Vec<GroupId>,
    /// For a run of like blocks, how many it holds.
    pub repeats: Option<usize>,
    /// For a run: whether its blocks have the same ops as each other and as the block before the run.
    pub uniform: bool,
    pub origin: Origin,
    span: Range<usize>,
}

#[derive(Debug)]
pub struct Outline {
    groups: Vec<Group>,
    roots: Vec<Vec<GroupId>>,
    /// Every op: graph by graph, each in an order of execution.
    order: Vec<OpId>,
    spans: Vec<Range<usize>>,
    group_of: Vec<Option<GroupId>>,
    is_module: Vec<bool>,
    pub(super) wiring: Wiring,
}

impl Index<GroupId> for Outline {
    type Output = Group;

    fn index(&self, id: GroupId) -> &Group {
        &self.groups[id.index()]
    }
}

impl Outline {
    pub fn new(analysis: &Analysis) -> Self {
        let model = &*analysis.model;
        let wiring = Wiring::new(model);
        let mut drafter = Drafter::new(model, &wiring);
        let (spans, drafts): (Vec<_>, Vec<_>) =
            model.graphs.iter().map(|graph| drafter.draft_graph(&graph.ops)).unzip();
        let Drafter { order, is_module, .. } = drafter;
        let prints = repeats::Fingerprints::new(model, &wiring, &order);
        let group_of = vec![None; model.ops.len()];
        let mut outline = Self { groups: Vec::new(), roots: Vec::new(), order, spans, group_of, is_module, wiring };
        for (graph, drafts) in model.graph_ids().zip(drafts) {
            let drafts = repeats::gather(drafts, &prints);
            let (span, order, wiring) = (&outline.spans[graph.index()], &outline.order, &outline.wiring);
            let drafts = draft::add_stretches(model, order, span.clone(), drafts);
            let mut surveyor = Surveyor { analysis, wiring, order, prints: &prints, counts: FxHashMap::default() };
            let drafts = surveyor.fill(span.clone(), drafts);
            let roots = outline.adopt(drafts, graph, None, &mut FxHashMap::default());
            outline.roots.push(roots);
        }
        outline
    }

    fn adopt(
        &mut self,
        drafts: Vec<Draft>,
        graph: GraphId,
        parent: Option<GroupId>,
        uses: &mut FxHashMap<String, u32>,
    ) -> Vec<GroupId> {
        let mut ids = Vec::with_capacity(drafts.len());
        for Draft { mut name, mut path, span, children, run, origin } in drafts {
            let part = *uses.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
            if part > 1 {
                (name, path) = (format!("{name} ({part})"), format!("{path} ({part})"));
            }
            let id = GroupId(self.groups.len() as u32);
            self.order[span.clone()].iter().for_each(|op| self.group_of[op.index()] = Some(id));
            let (repeats, uniform) = (run.map(|run| run.0), run.is_some_and(|run| run.1));
            self.groups.push(Group { name, path, graph, parent, children: Vec::new(), repeats, uniform, origin, span });
            self.groups[id.index()].children = self.adopt(children, graph, Some(id), uses);
            ids.push(id);
        }
        ids
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = GroupId> + ExactSizeIterator + use<> {
        (0..self.groups.len() as u32).map(GroupId)
    }

    pub fn roots(&self, graph: GraphId) -> &[GroupId] {
        self.roots.get(graph.index()).map_or(&[], Vec::as_slice)
    }

    /// The ops of a group and of the groups inside it, in an order of execution.
    pub fn ops(&self, group: GroupId) -> &[OpId] {
        &self.order[self[group].span.clone()]
    }

    /// All the ops of a graph, in the same order.
    pub fn graph_ops(&self, graph: GraphId) -> &[OpId] {
        &self.order[self.spans[graph.index()].clone()]
    }

    /// The innermost group that holds an op.
    pub fn group_of(&self, op: OpId) -> Option<GroupId> {
        *self.group_of.get(op.index())?
    }

    /// Whether an op is all there is to a named scope, such as `q_proj`.
    pub(super) fn is_module(&self, op: OpId) -> bool {
        self.is_module[op.index()]
    }

    /// A group and those round it, innermost first.
    pub fn ancestry(&self, group: Option<GroupId>) -> impl Iterator<Item = GroupId> + '_ {
        std::iter::successors(group, |&group| self[group].parent)
    }

    /// A group and those inside it, outermost first.
    pub fn descendants(&self, group: GroupId) -> impl Iterator<Item = GroupId> + '_ {
        let end = self[group].span.end;
        self.ids().skip(group.index()).take_while(move |&inner| self[inner].span.start < end)
    }

    pub fn named(&self, path: &str) -> Option<GroupId> {
        self.ids().find(|&group| self[group].path == path)
    }
}
