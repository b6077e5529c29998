//! Turns name scopes into a tree of groups, without the levels that would say nothing.

use std::ops::Range;

use super::Origin;
use super::schedule::Scheduler;
use crate::model::{Category, Model, OpId};
use crate::scene::wiring::{self, Wiring};

/// Scopes nested deeper than this stay in the group above, which bounds the borders that an edge can cross.
const DEEPEST_SCOPE: usize = 12;
/// A scope that is only numbered, like a member of a `Sequential`, needs this many ops to be a group.
const SMALLEST_NUMBERED: usize = 4;
/// A scope named `model` with this share of a graph's ops, in percent, is the model itself.
const NEARLY_ALL: usize = 70;
const SHORTEST_STRETCH: usize = 5;

/// A group before it has its id.
#[derive(Default)]
pub(super) struct Draft {
    pub name: String,
    pub path: String,
    /// Of the outline's order.
    pub span: Range<usize>,
    pub children: Vec<Draft>,
    /// A run's count of blocks, and whether they are all the same.
    pub run: Option<(usize, bool)>,
    pub origin: Origin,
}

pub(super) struct Drafter<'a> {
    model: &'a Model,
    scheduler: Scheduler<'a>,
    pub order: Vec<OpId>,
    pub is_module: Vec<bool>,
}

fn count_work(model: &Model, ops: &[OpId]) -> usize {
    ops.iter().filter(|&&op| !wiring::is_marker(model, op)).count()
}

impl<'a> Drafter<'a> {
    pub fn new(model: &'a Model, wiring: &'a Wiring) -> Self {
        let order = Vec::with_capacity(model.ops.len());
        Self { model, scheduler: Scheduler::new(model, wiring), order, is_module: vec![false; model.ops.len()] }
    }

    fn work(&self, span: &Range<usize>) -> usize {
        count_work(self.model, &self.order[span.clone()])
    }

    /// Appends a graph's ops to the order. Returns their stretch of it, and their groups.
    pub fn draft_graph(&mut self, ops: &[OpId]) -> (Range<usize>, Vec<Draft>) {
        let span = self.order.len()..self.order.len() + ops.len();
        self.order.extend(self.scheduler.execution_order(ops));
        let mut drafts = self.draft_level(span.clone(), "", 0);
        let total = self.work(&span);
        let is_whole_model = |draft: &Draft| {
            let work = self.work(&draft.span);
            work == total || (work * 100 >= total * NEARLY_ALL && draft.name.eq_ignore_ascii_case("model"))
        };
        while let Some(at) = drafts.iter().position(is_whole_model) {
            let children = std::mem::take(&mut drafts[at].children);
            drafts.splice(at..=at, children);
        }
        (span, drafts)
    }

    /// Reorders a stretch so that each scope's ops are together, and drafts a group for each.
    fn draft_level(&mut self, span: Range<usize>, parent_path: &str, depth: usize) -> Vec<Draft> {
        let mut drafts = Vec::new();
        let parent = parent_path.rsplit('/').next().unwrap_or_default();
        for (name, part) in self.scheduler.arrange(&mut self.order[span.clone()]) {
            let span = span.start + part.start..span.start + part.end;
            let work = self.work(&span);
            // PyTorch repeats a container's name in its members' names.
            let own_name = name.strip_prefix(parent).unwrap_or(name);
            let is_numbered = !own_name.contains(char::is_alphabetic);
            if work < if is_numbered { SMALLEST_NUMBERED } else { 2 } {
                self.order[span].iter().for_each(|op| self.is_module[op.index()] = !is_numbered);
                continue;
            }
            let path = if parent_path.is_empty() { name.to_owned() } else { format!("{parent_path}/{name}") };
            let children =
                if depth < DEEPEST_SCOPE { self.draft_level(span.clone(), &path, depth + 1) } else { Vec::new() };
            let mut draft = Draft { name: name.to_owned(), path, span, children, ..Draft::default() };
            if matches!(&draft.children[..], [only] if self.work(&only.span) == work) {
                let only = draft.children.remove(0);
                let name = if only.name.starts_with(name) { only.name } else { format!("{name}/{}", only.name) };
                draft = Draft { name, span: draft.span, ..only };
            }
            drafts.push(draft);
        }
        drafts
    }
}

/// In a graph that is mostly scopes, groups the long stretches of weightless ops between them: the making of a mask,
/// the decoding of boxes. Left loose, they would crowd out the overview.
pub(super) fn add_stretches(model: &Model, order: &[OpId], span: Range<usize>, drafts: Vec<Draft>) -> Vec<Draft> {
    let Some(last) = drafts.last() else { return drafts };
    if drafts.iter().map(|draft| draft.span.len()).sum::<usize>() * 2 < span.len() {
        return drafts;
    }
    let is_layer = |op: &OpId| {
        wiring::holds_weights(model, *op)
            || wiring::steps(model, *op).iter().any(|step| step.category() <= Category::Layer)
    };
    let stretches = |gap: Range<usize>, name: String| {
        let mut start = gap.start;
        let pieces = order[gap].split(is_layer).map(|ops| {
            start += ops.len() + 1;
            start - ops.len() - 1..start - 1
        });
        let long = pieces.filter(|span| count_work(model, &order[span.clone()]) >= SHORTEST_STRETCH);
        long.map(|span| Draft {
            name: name.clone(),
            path: name.clone(),
            span,
            origin: Origin::Stretch,
            ..Draft::default()
        })
        .collect::<Vec<_>>()
    };
    let closing = stretches(last.span.end..span.end, format!("ops after {}", last.name));
    let (mut all, mut start) = (Vec::new(), span.start);
    for draft in drafts {
        all.extend(stretches(start..draft.span.start, format!("ops before {}", draft.name)));
        start = draft.span.end;
        all.push(draft);
    }
    all.extend(closing);
    all
}
