//! Decides which groups are open.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::presence::Presence;
use super::wording::{self, LAYER_WEIGHT};
use super::{Folding, GroupId, Item, Origin, Outline, View, wiring};
use crate::analysis::Analysis;
use crate::model::Severity;

/// A graph with no more boxes than this starts fully open.
pub(super) const SMALL_GRAPH: usize = 90;
/// The overview of a larger graph has about this many boxes.
const OVERVIEW: usize = 24;
/// A group with fewer layers is a detail, which its folded box tells well enough.
const FEWEST_LAYERS: usize = 4;
/// Opening a group with no more boxes than this opens all inside it.
const SMALL_GROUP: usize = 30;
/// Groups are opened down to this many findings; the rest are marked on their folded groups.
const MOST_OPENED_FINDINGS: usize = 12;
/// Fewer boxes than this start open: in a scope, and outside any.
const SMALLEST_FOLD: usize = 3;
const SMALLEST_STRETCH: usize = 5;

/// Each list is by group.
pub(super) struct Folds {
    /// A group's own state, whatever the state of those round it.
    pub open: Vec<bool>,
    /// Whether it gets a box or a frame. Otherwise its contents simply lie in its parent.
    pub is_visible: Vec<bool>,
    /// How many of its ops have boxes. Arithmetic does not count, so that drawing it folds nothing.
    boxes: Vec<usize>,
    /// How many of those are layers.
    layers: Vec<usize>,
}

impl Folds {
    pub fn new(analysis: &Analysis, outline: &Outline, view: &View, presence: &[Presence], foldable: &[bool]) -> Self {
        let count = outline.ids().len();
        let (mut drawn, mut boxes, mut layers, mut total) = (vec![0; count], vec![0; count], vec![0; count], 0);
        for &op in outline.graph_ops(view.graph).iter().filter(|op| presence[op.index()] == Presence::Drawn) {
            let counts = usize::from(!foldable[op.index()]);
            total += counts;
            if let Some(group) = outline.group_of(op) {
                drawn[group.index()] += 1;
                boxes[group.index()] += counts;
                layers[group.index()] += usize::from(wording::weight(analysis, op) == LAYER_WEIGHT);
            }
        }
        for group in outline.ids().rev() {
            if let Some(parent) = outline[group].parent {
                drawn[parent.index()] += drawn[group.index()];
                boxes[parent.index()] += boxes[group.index()];
                layers[parent.index()] += layers[group.index()];
            }
        }

        let is_auto = view.folding == Folding::Auto;
        let is_small = is_auto && total <= SMALL_GRAPH;
        let open = vec![is_small || view.folding == Folding::Open; count];
        let mut folds = Self { open, is_visible: Vec::with_capacity(count), boxes, layers };
        if is_auto && !is_small {
            folds.open_overview(outline, outline.roots(view.graph), total);
            folds.open_to_findings(analysis, outline, view);
        }
        let mut opens_contents = vec![false; count];
        for id in outline.ids() {
            let (at, group) = (id.index(), &outline[id]);
            let (choice, size) = (view.choice(group), folds.boxes[at]);
            let inherits = group.parent.is_some_and(|parent| opens_contents[parent.index()]);
            opens_contents[at] =
                inherits || (is_auto && choice == Some(true) && !folds.open[at] && size <= SMALL_GROUP);
            let is_slight = is_auto && folds.is_slight(outline, id);
            folds.open[at] = choice.unwrap_or(inherits || is_slight || folds.open[at]) || drawn[at] == 1;
            // A group that the model does not name needs a frame only where the user may want to fold it again.
            let is_needless = folds.open[at]
                && choice.is_none()
                && match group.origin {
                    Origin::Scope => group.repeats.is_some() && is_small,
                    Origin::Stretch => true,
                    Origin::Structure => is_small || !is_auto || is_slight,
                };
            folds.is_visible.push(drawn[at] > 1 && !is_needless);
        }
        folds
    }

    /// Whether folding a group would cost a click and save next to nothing.
    fn is_slight(&self, outline: &Outline, group: GroupId) -> bool {
        self.boxes[group.index()]
            < if outline[group].origin == Origin::Scope { SMALLEST_FOLD } else { SMALLEST_STRETCH }
    }

    /// How many boxes stand for `total` ops when these groups among them are folded.
    fn folded_size(&self, outline: &Outline, groups: &[GroupId], total: usize) -> usize {
        let folded = groups.iter().filter(|&&group| !self.is_slight(outline, group));
        total - folded.map(|group| self.boxes[group.index()] - 1).sum::<usize>()
    }

    /// Opens the groups with the most layers first, while the picture stays small. A run stays folded, and counts for
    /// the example before it, which says it all.
    fn open_overview(&mut self, outline: &Outline, roots: &[GroupId], total: usize) {
        let mut shown = self.folded_size(outline, roots, total);
        let mut queue = BinaryHeap::new();
        let mut inside = roots;
        loop {
            for (at, &group) in inside.iter().enumerate().filter(|(_, group)| outline[**group].repeats.is_none()) {
                let run = inside.get(at + 1).filter(|&&next| outline[next].repeats.is_some());
                let layers: usize = [group].iter().chain(run).map(|group| self.layers[group.index()]).sum();
                queue.push((layers, Reverse(group)));
            }
            let Some((layers, Reverse(group))) = queue.pop() else { return };
            let size = self.boxes[group.index()];
            let more = self.folded_size(outline, &outline[group].children, size).saturating_sub(1);
            let hides_everything = size * 2 > total && shown < OVERVIEW / 2 && !outline[group].children.is_empty();
            inside = &[];
            if (layers >= FEWEST_LAYERS && shown + more <= OVERVIEW) || hides_everything {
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
