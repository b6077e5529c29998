//! What the window has to say: the status bar, work in progress, and failures.

use std::time::Duration;

use egui::{Align2, Area, Button, Context, Frame, Id, Label, Order, RichText, Sides, Ui, vec2};

use super::action::Action;
use super::command::Command;
use super::document::Document;
use super::icons::Icon;
use super::theme::Tokens;
use super::widgets;
use crate::cost::Measure;
use crate::model::Severity;
use crate::report::counted;

const NOTICE_SECONDS: f64 = 6.0;
/// Work that ends sooner than this is never mentioned, so that nothing flickers.
const PATIENCE_SECONDS: f64 = 0.2;
/// Drawing faster would only take the processor from the work.
const PROGRESS_FRAME: Duration = Duration::from_millis(100);

/// Something that the user is waiting for.
pub struct Work {
    pub text: String,
    /// The label of the button that gives up on it.
    pub way_out: Option<&'static str>,
}

#[derive(Default)]
pub struct Status {
    pub failure: Option<String>,
    /// With the time at which it was first shown.
    notice: Option<(String, Option<f64>)>,
    working_since: Option<f64>,
}

impl Status {
    pub fn notify(&mut self, text: String) {
        self.notice = Some((text, None));
    }

    /// Passes on `work` once it has lasted long enough to mention.
    pub fn lasting(&mut self, ctx: &Context, work: Option<Work>) -> Option<Work> {
        self.working_since = work.as_ref().map(|_| self.working_since.unwrap_or(ctx.time()));
        let waited = ctx.time() - self.working_since?;
        ctx.request_repaint_after(PROGRESS_FRAME);
        work.filter(|_| waited > PATIENCE_SECONDS)
    }

    /// Returns whether the user gave up on the work.
    pub fn bar(
        &mut self,
        ui: &mut Ui,
        document: Option<&Document>,
        work: Option<&Work>,
        actions: &mut Vec<Action>,
    ) -> bool {
        ui.style_mut().override_text_style = Some(egui::TextStyle::Small);
        let right = |ui: &mut Ui| match work {
            Some(work) => {
                let gave_up = work.way_out.is_some_and(|label| ui.add(Button::new(label).small()).clicked());
                ui.add(Label::new(&work.text).truncate());
                ticker(ui);
                gave_up
            }
            None => {
                self.show_notice(ui);
                false
            }
        };
        let left = |ui: &mut Ui| document.into_iter().for_each(|document| counts(ui, document, actions));
        Sides::new().height(20.0).shrink_right().show(ui, left, right).1
    }

    fn show_notice(&mut self, ui: &mut Ui) {
        let Some((text, since)) = &mut self.notice else { return };
        let left = *since.get_or_insert(ui.time()) + NOTICE_SECONDS - ui.time();
        if left > 0.0 {
            let label = ui.add(Label::new(RichText::new(&*text).color(Tokens::of(ui).accent)).truncate());
            ui.accesskit_node_builder(label.id, |node| node.set_live(egui::accesskit::Live::Polite));
            ui.request_repaint_after_secs(left as f32);
        } else {
            self.notice = None;
        }
    }

    pub fn banner(&mut self, ctx: &Context) {
        let Some(failure) = &self.failure else { return };
        let area =
            Area::new(Id::unique("failure")).anchor(Align2::CENTER_BOTTOM, vec2(0.0, -44.0)).order(Order::Foreground);
        let dismissed = area.show(ctx, |ui| {
            let frame = Frame::popup(ui.style()).stroke((1.0, Tokens::of(ui).error)).inner_margin(12);
            let contents = |ui: &mut Ui| {
                let width = (ctx.content_rect().width() - 140.0).min(560.0);
                widgets::severity_icon(ui, Severity::Error);
                let text = ui.painter().layout(
                    widgets::sentence(failure),
                    egui::TextStyle::Body.resolve(ui.style()),
                    Tokens::of(ui).text,
                    width,
                );
                let label = ui.label(text);
                ui.accesskit_node_builder(label.id, |node| node.set_live(egui::accesskit::Live::Assertive));
                widgets::icon_button(ui, Icon::Close, "Dismiss").clicked()
            };
            frame.show(ui, |ui| ui.horizontal(contents).inner).inner
        });
        if dismissed.inner {
            self.failure = None;
        }
    }
}

/// Fills the window while the first model loads. Returns whether the user gave up.
pub fn waiting_screen(ui: &mut Ui, work: &Work) -> bool {
    let contents = |ui: &mut Ui| {
        ui.add_space(ui.available_height() * 0.4);
        ticker(ui);
        ui.label(&work.text);
        ui.add_space(6.0);
        work.way_out.is_some_and(|label| ui.button(label).clicked())
    };
    ui.vertical_centered(contents).inner
}

/// Three dots, lit in turn. egui's spinner would ask for every frame that the display can show.
fn ticker(ui: &mut Ui) {
    let (rect, _) = ui.allocate_exact_size(vec2(26.0, 16.0), egui::Sense::hover());
    let (tokens, lit) = (Tokens::of(ui), (ui.time() * 4.0) as i32 % 3 - 1);
    for dot in -1..=1 {
        let color = if dot == lit { tokens.accent } else { tokens.line };
        ui.painter().circle_filled(rect.center() + vec2(8.0 * dot as f32, 0.0), 2.5, color);
    }
}

fn counts(ui: &mut Ui, Document { pane, cost, .. }: &Document, actions: &mut Vec<Action>) {
    let (summary, weak) = (&pane.shown.summary, Tokens::of(ui).weak);
    for severity in [Severity::Error, Severity::Warning] {
        let count = pane.analysis().count(severity);
        if count > 0 {
            widgets::severity_icon(ui, severity);
            let text = RichText::new(counted(count, severity.name())).color(Tokens::of(ui).severity(severity));
            if ui.link(text).on_hover_text(Command::NextFinding.hint(ui.ctx())).clicked() {
                actions.push(Action::Command(Command::NextFinding));
            }
            ui.add_space(8.0);
        }
    }
    ui.spacing_mut().item_spacing.x = 18.0;
    let parameters = cost
        .costs()
        .filter(|costs| costs.total.parameters.known > 0)
        .map(|costs| format!("{} parameters", costs.total.text(Measure::Parameters)));
    for text in [pane.model().description.clone(), counted(summary.ops, "op"), summary.to_string()]
        .into_iter()
        .chain(parameters)
    {
        ui.colored_label(weak, text);
    }
}
