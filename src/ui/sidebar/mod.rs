//! The left panel: what the model is checked with, and what was found.

mod findings;
mod inputs;
mod outline;
mod target;

use egui::{Frame, Margin, ScrollArea, Sides, Ui};

use super::action::Action;
use super::pane::Pane;
use super::widgets;

/// The share of the panel's height past which the inputs scroll.
const INPUTS_SHARE: f32 = 0.34;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tab {
    #[default]
    Findings,
    Outline,
}

#[derive(Default)]
pub struct Sidebar {
    pub tab: Tab,
    /// Asks for the keyboard on the first line of the list.
    pub wants_focus: bool,
    pub inputs: inputs::InputsPanel,
    pub findings: findings::FindingsList,
    outline: outline::OutlineTree,
}

impl Sidebar {
    pub fn show(&mut self, ui: &mut Ui, pane: &Pane, current_finding: Option<usize>, actions: &mut Vec<Action>) {
        let inputs_height = ui.available_height() * INPUTS_SHARE;
        Frame::new().inner_margin(Margin::symmetric(12, 6)).show(ui, |ui| {
            if heading(ui, "Input sizes", !pane.options.sizes.is_empty()) {
                actions.push(Action::SetSizes(Default::default()));
            }
            let list = ScrollArea::vertical().id_salt("inputs").max_height(inputs_height).auto_shrink([false, true]);
            list.min_scrolled_height(40.0)
                .show(ui, |ui| self.inputs.show(ui, pane.analysis(), &pane.options.sizes, actions));
            if heading(ui, "Target", pane.options.target.is_some()) {
                actions.push(Action::SetTarget(None));
            }
            target::picker(ui, pane.analysis(), actions);
        });
        ui.separator();
        Frame::new().inner_margin(Margin::symmetric(6, 0)).show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.spacing_mut().item_spacing.x = 0.0;
                for (tab, title) in [(Tab::Findings, "Findings"), (Tab::Outline, "Outline")] {
                    if widgets::tab(ui, self.tab == tab, title).clicked() {
                        self.tab = tab;
                    }
                }
            });
            ui.add_space(3.0);
            let wants_focus = std::mem::take(&mut self.wants_focus);
            match self.tab {
                Tab::Findings => self.findings.show(ui, pane, current_finding, wants_focus, actions),
                Tab::Outline => self.outline.show(ui, pane.scene(), pane.selected, wants_focus, actions),
            }
        });
    }
}

/// Returns whether the user asked to go back to what the file says.
fn heading(ui: &mut Ui, title: &str, is_changed: bool) -> bool {
    let name = format!("Reset {}", title.to_lowercase());
    let reset = |ui: &mut Ui| is_changed && widgets::link(ui, "Reset").accessible_name(name).clicked();
    Sides::new().show(ui, |ui| ui.label(widgets::section_title(ui, title)), reset).1
}
