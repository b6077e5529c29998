//! Arranges an open model's panels round its graph.

use egui::{CentralPanel, Frame, Id, Margin, Panel, Ui};

use super::Document;
use crate::ui::action::Action;
use crate::ui::app::Arrangement;
use crate::ui::command::Command;
use crate::ui::{menu, toolbar};

/// The most of the window's width that a side panel may take.
const WIDEST_SHARE: f32 = 0.36;
const NARROWEST: f32 = 190.0;

/// The commands of the graph's context menu, in groups.
const CONTEXT_MENU: &[&[Command]] = &[
    &[Command::ToggleFold, Command::EnterGraph, Command::LeaveGraph],
    &[Command::FocusUpstream, Command::FocusDownstream, Command::FocusNeighbours, Command::ClearFocus],
    &[Command::CopyName, Command::MarkForCut, Command::Cut],
    &[Command::Fit, Command::GoToInputs],
];

impl Document {
    /// Returns the id of the canvas.
    pub fn show(&mut self, ui: &mut Ui, arrangement: &mut Arrangement, actions: &mut Vec<Action>) -> Id {
        let widest = (ui.available_width() * WIDEST_SHARE).max(NARROWEST);
        let frame = Frame::new().fill(ui.visuals().panel_fill);
        let side = |panel: Panel, size: f32| panel.frame(frame).default_size(size).size_range(NARROWEST..=widest);
        let sizes = &mut arrangement.sizes;
        if arrangement.sidebar {
            let current = self.current_finding();
            let panel = side(Panel::left("sidebar"), sizes.sidebar);
            let width = panel.show(ui, |ui| self.sidebar.show(ui, &self.pane, current, actions)).response.rect.width();
            remember_size(ui, &mut sizes.sidebar, width, widest);
        }
        if arrangement.inspector {
            let panel = side(Panel::right("inspector"), sizes.inspector);
            let width = panel.show(ui, |ui| self.inspector.show(ui, &self.pane, actions)).response.rect.width();
            remember_size(ui, &mut sizes.inspector, width, widest);
        }
        let bar = Panel::top("toolbar").frame(frame.inner_margin(Margin::symmetric(6, 4)));
        bar.exact_size(32.0).show(ui, |ui| toolbar::show(ui, self, actions));
        CentralPanel::no_frame().show(ui, |ui| self.graph(ui, actions)).inner
    }

    fn graph(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) -> Id {
        let marks = self.marks();
        let output = self.pane.canvas.show(ui, &self.pane.shown.scene, &marks);
        if let Some(event) = output.event {
            self.handle(event);
            ui.request_repaint();
        }
        output.response.context_menu(|ui| menu::context(ui, CONTEXT_MENU, |command| self.state_of(command), actions));
        toolbar::chips(ui, output.response.rect, self, actions);
        output.response.id
    }
}

/// Keeps a size that the user dragged to, but not one that a small window forced.
fn remember_size(ui: &Ui, remembered: &mut f32, size: f32, limit: f32) {
    if ui.input(|input| input.pointer.any_released()) && size < limit - 1.0 {
        *remembered = size.round();
    }
}
