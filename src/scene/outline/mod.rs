//! The tree of groups that the ops' name scopes make.
//!
//! Each group is a stretch of one order of execution. So no path leaves a group and comes back, and folding any set
//! of groups leaves a graph without cycles. A scope that runs twice, with other work between, becomes two groups.

mod repeats;
mod schedule;

use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use super::wiring::{self, Wiring};
use crate::model::{GraphId, Model, OpId};
use schedule::Scheduler;

/// Scopes nested deeper than this stay in the group above, which bounds the borders that an edge can cross.
const DEEPEST_SCOPE: usize = 12;

/// A position in an [`Outline`]. A group comes before those inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupId(pub u32);

impl GroupId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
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
    pub(super) span: Range<usize>,
}

#[derive(Debug)]
pub struct Outline {
    groups: Vec<Group>,
    roots: Vec<Vec<GroupId>>,
    /// Every op: graph by graph, each in an order of execution.
    order: Vec<OpId>,
    spans: Vec<Range<usize>>,
    group_of: Vec<Option<GroupId>>,
    pub(super) wiring: Wiring,
}

impl Index<GroupId> for Outline {
    type Output = Group;

    fn index(&self, id: GroupId) -> &Group {
        &self.groups[id.index()]
    }
}

/// A group before it has its id.
#[derive(Default)]
struct Draft {
    name: String,
    path: String,
    span: Range<usize>,
    children: Vec<Draft>,
    /// A run's count of blocks, and whether they are all the same.
    run: Option<(usize, bool)>,
}

impl Outline {
    pub fn new(model: &Model) -> Self {
        let wiring = Wiring::new(model);
        let mut scheduler = Scheduler::new(model, &wiring);
        let (mut order, mut spans, mut drafts) = (Vec::with_capacity(model.ops.len()), Vec::new(), Vec::new());
        for graph in &model.graphs {
            let start = order.len();
            order.extend(scheduler.execution_order(&graph.ops));
            spans.push(start..order.len());
            drafts.push(draft_groups(&mut scheduler, &mut order, start.., "", 0));
        }
        let prints = repeats::Fingerprints::new(model, &wiring, &order);
        let group_of = vec![None; model.ops.len()];
        let mut outline = Self { groups: Vec::new(), roots: Vec::new(), order, spans, group_of, wiring };
        for (graph, mut drafts) in model.graph_ids().zip(drafts) {
            // A frame round everything says nothing.
            let work = |span: &Range<usize>| count_work(model, &outline.order[span.clone()]);
            let total = work(&outline.spans[graph.index()]);
            while matches!(&drafts[..], [only] if work(&only.span) == total && !only.children.is_empty()) {
                drafts = drafts.remove(0).children;
            }
            let roots = outline.adopt(repeats::gather(drafts, &prints), graph, None, &mut FxHashMap::default());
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
        for Draft { mut name, mut path, span, children, run } in drafts {
            let part = *uses.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
            if part > 1 {
                (name, path) = (format!("{name} ({part})"), format!("{path} ({part})"));
            }
            let id = GroupId(self.groups.len() as u32);
            self.order[span.clone()].iter().for_each(|op| self.group_of[op.index()] = Some(id));
            let (repeats, uniform) = (run.map(|run| run.0), run.is_some_and(|run| run.1));
            self.groups.push(Group { name, path, graph, parent, children: Vec::new(), repeats, uniform, span });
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

fn count_work(model: &Model, ops: &[OpId]) -> usize {
    ops.iter().filter(|&&op| !wiring::is_marker(model, op)).count()
}

/// Reorders the end of `order`, from `from` on, so that each scope's ops are together, and drafts a group for each.
fn draft_groups(
    scheduler: &mut Scheduler,
    order: &mut [OpId],
    from: std::ops::RangeFrom<usize>,
    parent_path: &str,
    depth: usize,
) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for (name, span) in scheduler.arrange(&mut order[from.clone()]) {
        let span = from.start + span.start..from.start + span.end;
        let work = count_work(scheduler.model, &order[span.clone()]);
        if work < 2 {
            continue;
        }
        let path = if parent_path.is_empty() { name.to_owned() } else { format!("{parent_path}/{name}") };
        let mut draft = Draft { name: name.to_owned(), path, span, ..Draft::default() };
        if depth < DEEPEST_SCOPE {
            let inside = &mut order[..draft.span.end];
            draft.children = draft_groups(scheduler, inside, draft.span.start.., &draft.path, depth + 1);
        }
        if matches!(&draft.children[..], [only] if count_work(scheduler.model, &order[only.span.clone()]) == work) {
            let only = draft.children.remove(0);
            // PyTorch repeats a container's name in its members' names.
            let name = if only.name.starts_with(name) { only.name } else { format!("{name}/{}", only.name) };
            draft = Draft { name, span: draft.span, ..only };
        }
        drafts.push(draft);
    }
    drafts
}
