//! The right panel: everything known about what is selected.

mod diagram;
mod finding;
mod op;
mod operand;
mod overview;
mod tensor;

use std::sync::Arc;

use egui::{Label, Margin, RichText, ScrollArea, Sides, Ui};

use super::action::Action;
use super::derived::Identity;
use super::pane::Pane;
use super::theme::Tokens;
use super::tools::ConstantPanel;
use super::widgets;
use crate::analysis::Analysis;
use crate::cost::{Amount, Costs, Measure};
use crate::model::{Model, OpId};
use crate::scene::{GroupId, Item, Scene};
pub use finding::explanation;
use overview::Census;

#[derive(Default)]
pub struct Inspector {
    pub wants_focus: bool,
    census: Census,
    census_of: (Identity<Scene>, Option<GroupId>),
    /// Kept only while a constant is selected, since it holds the data.
    constant: Option<ConstantPanel>,
}

/// What every page draws from.
struct Page<'a> {
    scene: &'a Scene,
    analysis: &'a Analysis,
    model: &'a Model,
    costs: Option<&'a Costs>,
    selected: Option<Item>,
    actions: &'a mut Vec<Action>,
}

impl Inspector {
    pub fn show(&mut self, ui: &mut Ui, pane: &Pane, costs: Option<&Costs>, actions: &mut Vec<Action>) {
        let (scene, selected) = (pane.scene(), pane.selected);
        let mut page = Page { scene, analysis: pane.analysis(), model: pane.model(), costs, selected, actions };
        self.constant
            .take_if(|_| !matches!(selected, Some(Item::Tensor(tensor)) if page.model[tensor].constant.is_some()));
        let area =
            ScrollArea::vertical().id_salt(selected).auto_shrink(false).content_margin(Margin::symmetric(14, 10));
        area.show(ui, |ui| {
            if std::mem::take(&mut self.wants_focus) {
                widgets::focus_next(ui);
            }
            ui.push_id(selected, |ui| match selected {
                Some(Item::Op(op)) => page.op(ui, op),
                Some(Item::Tensor(tensor)) => page.tensor(ui, tensor, self.constant.get_or_insert_default()),
                Some(Item::Group(group)) => page.group(ui, group, self.census(scene, Some(group))),
                None => page.graph(ui, self.census(scene, None)),
            });
            widgets::follow_focus(ui);
        });
    }

    pub fn is_busy(&self) -> bool {
        self.constant.as_ref().is_some_and(ConstantPanel::is_busy)
    }

    fn census(&mut self, scene: &Arc<Scene>, group: Option<GroupId>) -> &Census {
        let key = (Identity::of(scene), group);
        if self.census_of != key {
            (self.census, self.census_of) = (Census::take(scene, group), key);
        }
        &self.census
    }
}

impl Page<'_> {
    /// What some ops cost or, given none, the whole model.
    fn cost(&self, ui: &mut Ui, ops: Option<&[OpId]>) {
        let Some(costs) = self.costs else { return };
        let cost = ops.map_or(costs.total, |ops| costs.sum(ops.iter().copied()));
        for (position, measure) in
            Measure::ALL.into_iter().filter(|&measure| cost[measure] != Amount::default()).enumerate()
        {
            if position == 0 {
                widgets::section(ui, if costs.is_per_sample { "Cost at batch 1" } else { "Cost" });
            }
            // What is known at open sizes is a sliver of the whole, and would pass for an estimate.
            let awaits_sizes = costs.has_open_sizes && cost[measure].missing > 0;
            widgets::property(ui, measure.title(), |ui| match cost[measure].known {
                _ if awaits_sizes => widgets::weak(ui, "needs input sizes"),
                0 => widgets::weak(ui, "unknown"),
                _ => widgets::mono(ui, cost.text(measure)),
            });
        }
    }

    fn heading(&self, ui: &mut Ui, title: &str, aside: &str, name: &str) {
        let weak = Tokens::of(ui).weak;
        let title = |ui: &mut Ui| {
            let label = ui.add(Label::new(RichText::new(title).heading()).truncate());
            // A screen reader then announces each new selection, wherever the keyboard is.
            ui.accesskit_node_builder(label.id, |node| node.set_live(egui::accesskit::Live::Polite));
        };
        Sides::new().height(26.0).shrink_left().show(ui, title, |ui| ui.colored_label(weak, aside));
        if !name.is_empty() {
            widgets::value(ui, name);
        }
    }
}
