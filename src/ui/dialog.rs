//! The frame and buttons that every modal dialog shares.

use egui::{Align, Color32, Context, Id, Layout, Modal, Ui};

use super::icons::Icon;
use super::widgets;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Accept,
    Cancel,
}

/// Shows a dialog. Esc, the close button and a click outside all cancel it.
pub fn show(
    ctx: &Context,
    title: &str,
    width: f32,
    contents: impl FnOnce(&mut Ui) -> Option<Choice>,
) -> Option<Choice> {
    let frame = egui::Frame::window(&ctx.global_style());
    let modal = Modal::new(Id::unique(title)).frame(frame).backdrop_color(Color32::from_black_alpha(70));
    let response = modal.show(ctx, |ui| {
        ui.set_width(width.min(ctx.content_rect().width() - 80.0));
        let close = |ui: &mut Ui| widgets::icon_button(ui, Icon::Close, "Close dialog").clicked();
        let (_, closed) = egui::Sides::new().show(ui, |ui| ui.heading(title), close);
        ui.add_space(8.0);
        contents(ui).or(closed.then_some(Choice::Cancel))
    });
    response.inner.or_else(|| response.should_close().then_some(Choice::Cancel))
}

/// The closing row: Cancel, and a button named `verb` that works once `ready`.
pub fn buttons(ui: &mut Ui, verb: &str, ready: bool) -> Option<Choice> {
    ui.add_space(10.0);
    let size = egui::vec2(ui.available_width(), 24.0);
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
        let accepted = widgets::ring_if_focused(ui.add_enabled(ready, widgets::primary_button(ui, verb))).clicked();
        let cancelled = ui.button("Cancel").clicked();
        accepted.then_some(Choice::Accept).or(cancelled.then_some(Choice::Cancel))
    })
    .inner
}
