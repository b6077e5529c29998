//! A second model beside the first, with the two selections linked.

use egui::Context;

use super::Document;
use crate::analysis::Analysis;
use crate::diff::{self, A, B};
use crate::scene::Marks;
use crate::ui::action::Action;
use crate::ui::derived::Identity;
use crate::ui::pane::Pane;
use crate::ui::tools::ComparePanel;

pub struct Comparison {
    pub pane: Pane,
    pub differences: ComparePanel,
    /// The user last clicked in this model, so the inspector shows its selection.
    pub is_inspected: bool,
    /// The first model's analysis whose input sizes this one has taken.
    sized_for: Identity<Analysis>,
    /// The first selection was made before the differences were known.
    awaits_link: bool,
}

impl Comparison {
    pub fn new(pane: Pane) -> Self {
        let (differences, sized_for) = Default::default();
        Self { pane, differences, is_inspected: false, sized_for, awaits_link: true }
    }
}

impl Document {
    pub(super) fn update_comparison(&mut self, ctx: &Context) {
        let Some(other) = &mut self.other else { return };
        let first = self.pane.analysis();
        if other.sized_for.follow(first) {
            other.pane.options.sizes = diff::sizes_for(other.pane.model(), &first.options.sizes);
        }
        other.differences.update(ctx, [first, other.pane.analysis()]);
        if !other.differences.is_busy() && std::mem::take(&mut other.awaits_link) && self.pane.selected.is_some() {
            self.link_from_first();
        }
    }

    /// Selects in the second model what matches the first's selection.
    pub(super) fn link_from_first(&mut self) {
        let Some(other) = &mut self.other else { return };
        let models = [&**self.pane.analysis(), other.pane.analysis()];
        let partner = self.pane.selected.and_then(|item| other.differences.partner(models, A, item));
        other.pane.reveal_or_deselect(partner);
        other.is_inspected = false;
    }

    /// Applies an action to the second model, and makes the first's selection follow. Returns one that is not its own.
    pub(super) fn apply_to_other(&mut self, action: Action) -> Option<Action> {
        let other = self.other.as_mut()?;
        let moves = matches!(action, Action::Select(_) | Action::Reveal(_));
        let rest = other.pane.apply(action);
        if moves {
            let models = [&**self.pane.analysis(), other.pane.analysis()];
            let partner = other.pane.selected.and_then(|item| other.differences.partner(models, B, item));
            self.pane.reveal_or_deselect(partner);
            other.is_inspected = other.pane.selected.is_some();
        }
        rest
    }

    pub(super) fn marks_of_other(&self) -> Marks {
        let Some(other) = &self.other else { return Marks::default() };
        let Marks { broadcasts, reductions, .. } = self.highlights;
        let changes = other.differences.changes(B);
        Marks { selected: other.pane.selected, changes, broadcasts, reductions, ..Marks::default() }
    }
}
