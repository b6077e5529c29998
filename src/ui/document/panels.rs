//! Arranges an open model's panels round its graph.

use std::ops::RangeInclusive;

use egui::{CentralPanel, Frame, Margin, Panel, Ui, UiBuilder};

use super::{Comparison, Document};
use crate::ui::action::Action;
use crate::ui::app::Arrangement;
use crate::ui::canvas::Event;
use crate::ui::command::Command;
use crate::ui::theme::Tokens;
use crate::ui::{menu, toolbar, widgets};

const NARROWEST: f32 = 210.0;

/// The commands of the graph's context menu, in groups.
const CONTEXT_MENU: &[&[Command]] = &[
    &[Command::ToggleFold, Command::EnterGraph, Command::LeaveGraph],
    &[Command::FocusUpstream, Command::FocusDownstream, Command::FocusNeighbours, Command::ClearFocus],
    &[Command::CopyName, Command::MarkForCut, Command::Cut],
    &[Command::Fit, Command::GoToInputs],
];

impl Document {
    /// Returns whether a graph has the keyboard.
    pub fn show(&mut self, ui: &mut Ui, arrangement: &mut Arrangement, actions: &mut Vec<Action>) -> bool {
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
                self.inspect(ui, actions)
            });
        }
        let bar = Panel::top("toolbar").frame(frame.inner_margin(Margin::symmetric(6, 4)));
        bar.exact_size(32.0).show(ui, |ui| confined(ui, |ui| toolbar::show(ui, self, actions)));
        if let Some(open) = self.drawer {
            let limits = 120.0..=(ui.available_height() * 0.7).max(120.0);
            resizable(ui, Panel::bottom("drawer"), &mut arrangement.sizes.tools, limits, |ui| {
                self.show_drawer(ui, open, actions)
            });
        }
        let (mut has_focus, mut divider) = (false, None);
        if self.other.is_some() {
            let half = Panel::right("other").frame(Frame::NONE).resizable(false).exact_size(ui.available_width() / 2.0);
            let half = half.show(ui, |ui| self.other_graph(ui, actions));
            has_focus = half.inner;
            divider = Some(half.response.rect);
        }
        has_focus |= CentralPanel::no_frame().show(ui, |ui| self.graph(ui, actions)).inner;
        if let Some(half) = divider {
            ui.painter().vline(half.left(), half.y_range(), (3.0, Tokens::of(ui).line));
        }
        has_focus
    }

    fn inspect(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let Some(other) = self.other.as_ref().filter(|other| other.is_inspected) else {
            return self.inspector.show(ui, &self.pane, self.cost.costs(), actions);
        };
        let frame = Frame::new().inner_margin(Margin { left: 14, right: 14, top: 8, bottom: 0 });
        frame.show(ui, |ui| widgets::weak(ui, format!("In {}", widgets::short_path(&other.pane.model().path))));
        let mut asked = Vec::new();
        self.inspector.show(ui, &other.pane, None, &mut asked);
        for action in asked {
            actions.extend(self.apply_to_other(action));
            ui.request_repaint();
        }
    }

    fn graph(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) -> bool {
        let marks = self.marks();
        let output = self.pane.canvas.show(ui, &self.pane.shown.scene, &marks);
        if let Some(event) = output.event {
            self.handle(event);
            ui.request_repaint();
        }
        output.response.context_menu(|ui| menu::context(ui, CONTEXT_MENU, |command| self.state_of(command), actions));
        toolbar::chips(ui, output.response.rect, self, actions);
        output.response.has_focus()
    }

    fn other_graph(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) -> bool {
        let marks = self.marks_of_other();
        let Some(Comparison { pane, .. }) = &mut self.other else { return false };
        let output = pane.canvas.show(ui, &pane.shown.scene, &marks);
        let asked = toolbar::chips_of_other(ui, output.response.rect, pane);
        let asked = asked.or(output.event.and_then(|event| match event {
            Event::Select(item) | Event::Context(item) => Some(Action::Select(item)),
            Event::Pick(item) => Some(Action::Select(Some(item))),
            Event::View(view) => {
                pane.view = view;
                None
            }
        }));
        if let Some(action) = asked {
            actions.extend(self.apply_to_other(action));
            ui.request_repaint();
        }
        output.response.has_focus()
    }
}

/// A panel that only the user resizes: its contents cannot widen it, and it recovers from a small window.
fn resizable(ui: &mut Ui, panel: Panel, size: &mut f32, limits: RangeInclusive<f32>, contents: impl FnOnce(&mut Ui)) {
    let fitted = size.clamp(*limits.start(), *limits.end());
    let may_resize = |event: &egui::Event| {
        matches!(
            event,
            egui::Event::PointerButton { .. } | egui::Event::Key { .. } | egui::Event::AccessKitActionRequest(_)
        )
    };
    let may_be_dragged = ui.input(|input| input.pointer.any_down() || input.events.iter().any(may_resize));
    let panel = panel.resizable(true).frame(Frame::new().fill(ui.visuals().panel_fill)).default_size(fitted);
    let room = ui.available_rect_before_wrap();
    panel.size_range(if may_be_dragged { limits } else { fitted..=fitted }).show(ui, |ui| confined(ui, contents));
    let taken = (room.size() - ui.available_rect_before_wrap().size()).max_elem();
    if may_be_dragged && (taken - fitted).abs() > 1.5 {
        *size = taken.round();
    }
}

/// Fills `ui` exactly, however much room the contents would like.
fn confined(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    let area = ui.available_rect_before_wrap();
    contents(&mut ui.new_child(UiBuilder::new().max_rect(area)));
    ui.advance_cursor_after_rect(area);
}
