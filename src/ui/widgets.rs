//! The few building blocks that every panel shares.

use std::sync::Arc;

use egui::text::{LayoutJob, TextWrapping};
use egui::{
    Align, Button, Color32, FontId, Frame, Galley, Label, Layout, Margin, Rect, Response, RichText, Role, Sense,
    Stroke, StrokeKind, TextStyle, Ui, Vec2, WidgetInfo, pos2, vec2,
};

use super::icons::{self, Icon};
use super::theme::{RADIUS, Tokens};
use crate::model::Severity;

/// The height of a one-line [`Row`].
pub const ROW_HEIGHT: f32 = 22.0;
/// The height of a [`Row`] with a second line.
pub const TALL_ROW_HEIGHT: f32 = 42.0;

/// The heading of a part of a panel.
pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(12.0);
    ui.label(section_title(ui, title));
}

pub fn section_title(ui: &Ui, title: &str) -> RichText {
    RichText::new(title.to_uppercase()).size(11.0).extra_letter_spacing(0.7).color(Tokens::of(ui).weak)
}

/// Secondary text, wrapped.
pub fn weak(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Label::new(RichText::new(text).color(Tokens::of(ui).weak)).wrap())
}

/// A name, shape or value, wrapped.
pub fn mono(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Label::new(RichText::new(text).monospace()).wrap())
}

/// Text that leads somewhere when clicked.
pub fn link(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.link(text.into())
}

pub fn severity_icon(ui: &mut Ui, severity: Severity) -> Response {
    Icon::Severity(severity).show(ui)
}

/// A button that shows only an icon; `name` is its tooltip and what a screen reader says.
pub fn icon_button(ui: &mut Ui, icon: Icon, name: &str) -> Response {
    let response = ui.add(Button::new("").frame_when_inactive(false).min_size(Vec2::splat(22.0)));
    icon.paint(ui.painter(), response.rect.center(), Tokens::of(ui));
    response.accessible_name(name).on_hover_text(name)
}

/// The button that Enter would press in a dialog.
pub fn primary_button(ui: &Ui, text: &str) -> Button<'static> {
    let tokens = Tokens::of(ui);
    Button::new(RichText::new(text).color(tokens.card)).fill(tokens.accent).min_size(vec2(72.0, 0.0))
}

/// The usual outline of a focused button is lost on a primary one's fill.
pub fn ring_if_focused(response: Response) -> Response {
    if response.has_focus() {
        let stroke = response.ctx.global_style().visuals.selection.stroke;
        let painter = response.ctx.layer_painter(response.layer_id);
        painter.rect_stroke(response.rect.expand(2.0), RADIUS + 2, stroke, StrokeKind::Outside);
    }
    response
}

/// One of a row of tabs, underlined when chosen.
pub fn tab(ui: &mut Ui, selected: bool, text: &str) -> Response {
    let tokens = Tokens::of(ui);
    let label = RichText::new(text).color(if selected { tokens.text } else { tokens.weak });
    let response = ui.add(Button::new(label).frame_when_inactive(false));
    if selected {
        let rect = response.rect.shrink2(vec2(4.0, 0.0));
        ui.painter().hline(rect.x_range(), rect.bottom() + 1.0, Stroke::new(2.0, tokens.accent));
    }
    response.widget_info(|| WidgetInfo::selected(Role::Tab, true, selected, text));
    response
}

/// A switch with a count, in the colour of what it picks out.
pub fn toggle(ui: &mut Ui, on: bool, name: &str, count: usize, color: Color32) -> Response {
    let tokens = Tokens::of(ui);
    let dot = egui::Atom::paint(Vec2::splat(10.0), move |ui, place| {
        let fill = if on { color } else { Color32::TRANSPARENT };
        ui.painter().circle(place.rect.center(), 4.0, fill, Stroke::new(1.5, color));
    });
    let button = Button::new((dot, name, RichText::new(count.to_string()).color(if on { color } else { tokens.weak })));
    let response = ui.add(if on { button.fill(tokens.tint(color)).stroke((1.0, color)) } else { button });
    response.widget_info(|| WidgetInfo::selected(Role::CheckBox, ui.is_enabled(), on, format!("{name} {count}")));
    response
}

/// A full-width box, washed with `color` if one is given.
pub fn card<R>(ui: &mut Ui, color: Option<Color32>, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let tokens = Tokens::of(ui);
    let wash = |base: Color32, share: f32| color.map_or(base, |color| base.lerp_to_gamma(color, share));
    Frame::new()
        .fill(wash(tokens.card, 0.05))
        .stroke(Stroke::new(1.0, wash(tokens.line, 0.4)))
        .corner_radius(RADIUS + 1)
        .inner_margin(Margin::symmetric(10, 8))
        .show(ui, |ui| {
            ui.take_available_width();
            contents(ui)
        })
        .inner
}

/// A label in a column of fixed width, with `value` beside it.
pub fn property<R>(ui: &mut Ui, name: &str, value: impl FnOnce(&mut Ui) -> R) -> R {
    let name_width = (ui.available_width() * 0.4).min(150.0);
    ui.horizontal_top(|ui| {
        ui.allocate_ui_with_layout(vec2(name_width, 0.0), Layout::top_down(Align::Min), |ui| {
            ui.set_width(name_width);
            ui.add(Label::new(RichText::new(name).color(Tokens::of(ui).weak)).wrap());
        });
        ui.vertical(value).inner
    })
    .inner
}

/// A full-width line of a list that can be clicked or reached with the keyboard.
pub fn list_row(ui: &mut Ui, title: &str, aside: &str) -> Response {
    Row { title, aside, ..Row::default() }.show(ui)
}

/// A line of a list. Its height is fixed, so lists of them can be virtual.
#[derive(Default)]
pub struct Row<'a> {
    pub icon: Option<Icon>,
    pub title: &'a str,
    /// Weak text at the right.
    pub aside: &'a str,
    /// An icon at the far right.
    pub badge: Option<Icon>,
    /// A second line, which makes the row [`TALL_ROW_HEIGHT`] tall.
    pub detail: Option<&'a str>,
    pub indent: f32,
    pub selected: bool,
}

impl Row<'_> {
    pub fn show(&self, ui: &mut Ui) -> Response {
        let height = if self.detail.is_some() { TALL_ROW_HEIGHT } else { ROW_HEIGHT };
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::click());
        response.widget_info(|| {
            let parts = [self.title, self.aside, self.detail.unwrap_or_default()];
            let name = itertools::join(parts.iter().filter(|part| !part.is_empty()), ", ");
            WidgetInfo::selected(Role::Button, true, self.selected, name)
        });
        if response.gained_focus() {
            response.scroll_to_me(None);
        }
        if ui.is_rect_visible(rect) {
            self.paint(ui, rect, &response);
        }
        response
    }

    fn paint(&self, ui: &Ui, rect: Rect, response: &Response) {
        let tokens = Tokens::of(ui);
        if self.selected || response.hovered() {
            let fill = if self.selected { ui.visuals().selection.bg_fill } else { tokens.hover };
            ui.painter().rect_filled(rect, RADIUS, fill);
        }
        if response.has_focus() {
            ui.painter().rect_stroke(rect, RADIUS, Stroke::new(1.0, tokens.accent), StrokeKind::Inside);
        }
        let middle = if self.detail.is_some() { rect.top() + 13.0 } else { rect.center().y };
        let mut left = rect.left() + 6.0 + self.indent;
        let mut right = rect.right() - 6.0;
        if let Some(badge) = self.badge {
            badge.paint(ui.painter(), pos2(right - icons::SIZE / 2.0, middle), tokens);
            right -= icons::SIZE + 6.0;
        }
        if let Some(icon) = self.icon {
            icon.paint(ui.painter(), pos2(left + icons::SIZE / 2.0, middle), tokens);
            left += icons::SIZE + 6.0;
        }
        let (body, small) = (TextStyle::Body.resolve(ui.style()), TextStyle::Small.resolve(ui.style()));
        let width = right - left;
        let aside = line(ui, self.aside, &small, width).size().x.min(width * 0.2);
        let title = line(ui, self.title, &body, width - aside - 8.0);
        let aside = line(ui, self.aside, &small, width - title.size().x - 7.0);
        let paint = |text: Arc<Galley>, x: f32, y: f32, color: Color32| {
            ui.painter().galley(pos2(x, y - text.size().y / 2.0), text, color);
        };
        paint(title, left, middle, tokens.text);
        paint(aside.clone(), right - aside.size().x, middle, tokens.weak);
        if let Some(detail) = self.detail {
            paint(line(ui, detail, &small, width), left, middle + 17.0, tokens.weak);
        }
    }
}

/// Inside a virtual list that is showing rows from `first`, scrolls to a row that may not be among them.
pub fn scroll_to_row(ui: &Ui, row: Option<usize>, first: usize, height: f32) {
    if let Some(row) = row {
        let top = ui.max_rect().top() + (row as f32 - first as f32) * height;
        let rect = Rect::from_x_y_ranges(ui.max_rect().x_range(), top..=top + height);
        ui.scroll_to_rect_animation(rect, None, egui::style::ScrollAnimation::none());
    }
}

/// One line of text, cut to `width`.
fn line(ui: &Ui, text: &str, font: &FontId, width: f32) -> Arc<Galley> {
    let mut job = LayoutJob::simple_singleline(text.to_owned(), font.clone(), Color32::PLACEHOLDER);
    job.wrap = TextWrapping::truncate_at_width(width.max(1.0));
    ui.painter().layout_job(job)
}

/// Call it last in a scroll area, to bring into sight a control that the keyboard has just reached there.
pub fn follow_focus(ui: &Ui) {
    let Some(control) = ui.memory(|memory| memory.focused()).and_then(|id| ui.read_response(id)) else { return };
    let is_clipped = !control.interact_rect.contains_rect(control.rect.shrink(1.0));
    if control.gained_focus() && is_clipped && ui.min_rect().contains(control.rect.center()) {
        ui.scroll_to_rect(control.rect.expand(24.0), None);
    }
}

/// Gives the keyboard to the next control that is added.
pub fn focus_next(ui: &Ui) {
    ui.memory_mut(|memory| {
        memory.stop_text_input();
        memory.move_focus(egui::FocusDirection::Next);
    });
}

/// Shows the first of many items, and more on request, so that a huge list costs nothing.
pub fn capped<T>(ui: &mut Ui, id: &str, items: impl ExactSizeIterator<Item = T>, mut show: impl FnMut(&mut Ui, T)) {
    const FIRST: usize = 24;
    const MORE: usize = 200;
    let id = ui.make_persistent_id(id);
    let limit = ui.data(|data| data.get_temp(id)).unwrap_or(FIRST);
    let hidden = items.len().saturating_sub(limit);
    items.take(limit).for_each(|item| show(ui, item));
    if hidden > 0 && link(ui, format!("Show more ({hidden} left)")).clicked() {
        ui.data_mut(|data| data.insert_temp(id, limit + MORE));
    }
}

/// A value from the file, which may be megabytes long. Its start is shown, and a link copies the whole.
pub fn value(ui: &mut Ui, value: impl std::fmt::Display) {
    /// Stops the formatting once it has enough.
    struct Start(String);

    impl std::fmt::Write for Start {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            const MOST_BYTES: usize = 400;
            let end = text.floor_char_boundary(MOST_BYTES - self.0.len());
            self.0.push_str(&text[..end]);
            if end == text.len() { Ok(()) } else { Err(std::fmt::Error) }
        }
    }

    let mut start = Start(String::new());
    if std::fmt::write(&mut start, format_args!("{value}")).is_ok() {
        mono(ui, start.0);
    } else {
        mono(ui, start.0 + "…");
        if link(ui, "Copy all").clicked() {
            ui.copy_text(value.to_string());
        }
    }
}

pub fn file_name(path: &std::path::Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()
}

/// The file with its folder, since so many are called `model.onnx`.
pub fn short_path(path: &std::path::Path) -> String {
    match path.parent().and_then(|folder| folder.file_name()) {
        Some(folder) => format!("{} / {}", folder.display(), file_name(path)),
        None => file_name(path).into_owned(),
    }
}

/// In a wrapping row, moves text that does not fit to the next line rather than splitting it.
pub fn unbroken(ui: &mut Ui, text: RichText) -> Response {
    let width = ui.max_rect().width();
    let galley = egui::WidgetText::from(text).into_galley(ui, Some(egui::TextWrapMode::Wrap), width, TextStyle::Body);
    ui.label(galley)
}

/// The library's errors are lower-case phrases; the window shows sentences.
pub fn sentence(phrase: &str) -> String {
    let mut letters = phrase.chars();
    let starts_with_path = phrase.split(' ').next().is_some_and(|word| word.contains(['/', '\\', '.']));
    let first = letters.next().map(|first| if starts_with_path { first } else { first.to_ascii_uppercase() });
    first.into_iter().chain(letters).chain((!phrase.ends_with('.')).then_some('.')).collect()
}
