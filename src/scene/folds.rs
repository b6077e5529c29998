//! Decides which groups are open.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::presence::Presence;
use super::{Folding, GroupId, Item, Outline, View, wiring};
use crate::analysis::Analysis;
use crate::model::Severity;

/// A graph with no more boxes than this starts fully open.
const SMALL_GRAPH: usize = 90;
/// The overview of a larger graph has about this many boxes.
const OVERVIEW: usize = 26;
/// Opening a group with no more boxes than this opens all inside it.
const SMALL_GROUP: usize = 30;
/// Groups are opened down to this many findings; the rest are marked on their folded groups.
const MOST_OPENED_FINDINGS: usize = 12;

pub(super) struct Folds {
    /// By group: how many of its ops have boxes.
    pub boxes: Vec<usize>,
    /// By group: its own state, whatever the state of those round it.
    pub open: Vec<bool>,
}

impl Folds {
    pub fn new(analysis: &Analysis, outline: &Outline, view: &View, presence: &[Presence]) -> Self {
        let mut boxes = vec![0; outline.ids().len()];
        let mut total = 0;
        for &op in outline.graph_ops(view.graph).iter().filter(|op| presence[op.index()] == Presence::Drawn) {
            total += 1;
            if let Some(group) = outline.group_of(op) {
                boxes[group.index()] += 1;
            }
        }
        for group in outline.ids().rev() {
            if let Some(parent) = outline[group].parent {
                boxes[parent.index()] += boxes[group.index()];
            }
        }

        let is_auto = view.folding == Folding::Auto;
        let all_open = view.folding == Folding::Open || (is_auto && total <= SMALL_GRAPH);
        let mut folds = Self { open: vec![all_open; boxes.len()], boxes };
        if is_auto && !all_open {
            folds.open_overview(outline, outline.roots(view.graph), total);
            folds.open_to_findings(analysis, outline, view);
        }
        let mut opens_contents = vec![false; folds.boxes.len()];
        for group in outline.ids() {
            let choice = view.choice(&outline[group]);
            let inherits = outline[group].parent.is_some_and(|parent| opens_contents[parent.index()]);
            let size = folds.boxes[group.index()];
            let is_chosen = choice == Some(true) && !folds.open[group.index()];
            opens_contents[group.index()] = inherits || (is_auto && is_chosen && size <= SMALL_GROUP);
            folds.open[group.index()] = choice.unwrap_or(inherits || folds.open[group.index()]) || size == 1;
        }
        folds
    }

    /// How many boxes stand for `total` ops when these groups among them are folded.
    fn folded_size(&self, groups: &[GroupId], total: usize) -> usize {
        total - groups.iter().map(|group| self.boxes[group.index()].saturating_sub(1)).sum::<usize>()
    }

    /// Opens the largest groups first, while the picture stays small. Runs stay folded: their example says it all.
    fn open_overview(&mut self, outline: &Outline, roots: &[GroupId], total: usize) {
        let mut shown = self.folded_size(roots, total);
        let mut queue = BinaryHeap::new();
        let mut inside = roots;
        loop {
            let ranked = inside.iter().map(|&group| (self.boxes[group.index()], std::cmp::Reverse(group)));
            queue.extend(ranked.filter(|&(size, group)| size > 1 && outline[group.0].repeats.is_none()));
            let Some((size, std::cmp::Reverse(group))) = queue.pop() else { return };
            let more = self.folded_size(&outline[group].children, size) - 1;
            let is_most_of_model = size * 2 > total && !outline[group].children.is_empty();
            inside = &[];
            if shown + more <= OVERVIEW || is_most_of_model {
                self.open[group.index()] = true;
                shown += more;
                inside = &outline[group].children;
            }
        }
    }

    fn open_to_findings(&mut self, analysis: &Analysis, outline: &Outline, view: &View) {
        let model = &*analysis.model;
        let mut seen = FxHashSet::default();
        let serious = analysis.findings.iter().filter(|finding| finding.severity != Severity::Note);
        let faulty = serious.filter_map(|finding| finding.op).filter(|&op| seen.insert(op)).take(MOST_OPENED_FINDINGS);
        let focused = view.focus.and_then(|focus| if let Item::Op(op) = focus.item { Some(op) } else { None });
        for op in faulty.chain(focused).flat_map(|op| wiring::owners(model, model[op].graph).chain([op])) {
            outline.ancestry(outline.group_of(op)).for_each(|group| self.open[group.index()] = true);
        }
    }
}
