//! The panel under the graph, with a tab for each table.

use egui::{Frame, Margin, Sides, Ui};

use super::Document;
use crate::ui::action::Action;
use crate::ui::icons::Icon;
use crate::ui::widgets;

#[derive(Clone, Copy, PartialEq)]
pub enum Drawer {
    Cost,
    Weights,
    Differences,
}

impl Document {
    pub(super) fn show_drawer(&mut self, ui: &mut Ui, open: Drawer, actions: &mut Vec<Action>) {
        let tabs = [(Drawer::Cost, "Cost"), (Drawer::Weights, "Weights"), (Drawer::Differences, "Differences")];
        let tabs = &tabs[..if self.other.is_some() { 3 } else { 2 }];
        Frame::new().inner_margin(Margin::symmetric(10, 5)).show(ui, |ui| {
            let row = |ui: &mut Ui| {
                ui.spacing_mut().item_spacing.x = 0.0;
                tabs.iter().fold(
                    open,
                    |chosen, &(tab, title)| if widgets::tab(ui, tab == open, title).clicked() { tab } else { chosen },
                )
            };
            let close = |ui: &mut Ui| widgets::icon_button(ui, Icon::Close, "Close the table").clicked();
            let (chosen, closed) = Sides::new().height(22.0).show(ui, row, close);
            self.drawer = Some(chosen).filter(|_| !closed);
            ui.add_space(3.0);
            let (analysis, selected) = (self.pane.analysis(), self.pane.selected);
            ui.push_id(open as u8, |ui| match (open, &mut self.other) {
                (Drawer::Cost, _) => self.cost.show(ui, self.pane.scene(), selected, actions),
                (Drawer::Weights, _) => self.scan.show(ui, &analysis.model, selected, actions),
                (Drawer::Differences, Some(other)) => {
                    other.differences.show(ui, [analysis, other.pane.analysis()], actions)
                }
                (Drawer::Differences, None) => self.drawer = None,
            });
        });
    }
}
