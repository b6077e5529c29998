//! Arranges an open model's panels round its graph.

use std::ops::RangeInclusive;

use egui::{CentralPanel, Frame, Id, Margin, Panel, Ui, UiBuilder};

use super::Document;
use crate::ui::action::Action;
use crate::ui::app::Arrangement;
use crate::ui::command::Command;
use crate::ui::{menu, toolbar};

const NARROWEST: f32 = 210.0;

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
        let width = ui.available_width();
        let frame = Frame::new().fill(ui.visuals().panel_fill);
        if arrangement.sidebar {
            let current = self.current_finding();
            let limits = NARROWEST..=(width * 0.33).max(NARROWEST);
            resizable(ui, Panel::left("sidebar"), &mut arrangement.sizes.sidebar, limits, |ui| {
                self.sidebar.show(ui, &self.pane, current, actions);
            });
        }
        if arrangement.inspector {
            let limits = NARROWEST..=(width * 0.45).max(NARROWEST);
            resizable(ui, Panel::right("inspector"), &mut arrangement.sizes.inspector, limits, |ui| {
                self.inspector.show(ui, &self.pane, actions);
            });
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

/// A panel that only the user resizes: its contents cannot widen it, and it recovers from a small window.
fn resizable(ui: &mut Ui, panel: Panel, size: &mut f32, limits: RangeInclusive<f32>, contents: impl FnOnce(&mut Ui)) {
    let fitted = size.clamp(*limits.start(), *limits.end());
    let may_be_dragged = ui.input(|input| input.pointer.any_down() || input.pointer.any_released());
    let panel = panel.resizable(true).frame(Frame::new().fill(ui.visuals().panel_fill)).default_size(fitted);
    let room = ui.available_rect_before_wrap();
    panel.size_range(if may_be_dragged { limits } else { fitted..=fitted }).show(ui, |ui| {
        let area = ui.available_rect_before_wrap();
        contents(&mut ui.new_child(UiBuilder::new().max_rect(area)));
        ui.advance_cursor_after_rect(area);
    });
    let taken = (room.size() - ui.available_rect_before_wrap().size()).max_elem();
    if may_be_dragged && (taken - fitted).abs() > 1.5 {
        *size = taken.round();
    }
}
