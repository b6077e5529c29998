//! A constant's values, read a page at a time. A scroll bar alone cannot address a billion rows.

use std::sync::Arc;

use egui::{Align, RichText, TextEdit, Ui};
use egui_extras::Column;

use super::constant::rounded;
use super::{ROW_HEIGHT, cell, right_aligned, table};
use crate::model::Number;
use crate::ui::derived::Derived;
use crate::ui::icons::Icon;
use crate::ui::theme::Tokens;
use crate::ui::widgets;
use crate::weights::{Data, FP16_MAX};

const PAGE: u64 = 10_000;
const VISIBLE_ROWS: u64 = 10;

#[derive(Default)]
pub struct ValueTable {
    page: u64,
    values: Derived<u64, Vec<Number>>,
    typed: String,
    /// The position that the user asked for.
    sought: Option<u64>,
    scroll_to: Option<u64>,
}

impl ValueTable {
    pub fn is_busy(&self) -> bool {
        self.values.is_busy()
    }

    /// Turns to a row-major position, and marks it.
    pub fn seek(&mut self, position: u64) {
        (self.sought, self.scroll_to, self.page) = (Some(position), Some(position), position / PAGE);
    }

    pub fn show(&mut self, ui: &mut Ui, data: &Arc<Data>) {
        if data.count > VISIBLE_ROWS {
            ui.horizontal(|ui| self.controls(ui, data));
        }
        let (first, read) = (self.page * PAGE, data.clone());
        if self
            .values
            .update(ui.ctx(), self.page, move |_| read.values(first..first + PAGE).map_err(|error| error.to_string()))
        {
            self.scroll_to.get_or_insert(first);
        }
        let height = ROW_HEIGHT * (data.count.min(VISIBLE_ROWS) + 1) as f32;
        ui.allocate_ui(egui::vec2(ui.available_width(), height), |ui| {
            ui.set_min_height(height);
            ui.spacing_mut().item_spacing.y = 0.0;
            let Some(values) = self.values.show(ui, "Reading…") else { return };
            let scroll_to = self.scroll_to.take().map(|position| (position % PAGE) as usize);
            rows(ui, data, first, values, self.sought, scroll_to);
        });
    }

    fn controls(&mut self, ui: &mut Ui, data: &Data) {
        let is_valid = self.typed.is_empty() || self.sought.is_some();
        let color = (!is_valid).then_some(Tokens::of(ui).error);
        let edit =
            TextEdit::singleline(&mut self.typed).hint_text("Go to index").desired_width(110.0).text_color_opt(color);
        let hint = "One number for each axis, or a position in the flattened tensor";
        if ui.add(edit).accessible_name("Go to index").on_hover_text(hint).changed() {
            match position(data, &self.typed) {
                Some(position) => self.seek(position),
                None => self.sought = None,
            }
        }
        let pages = data.count.div_ceil(PAGE);
        if pages > 1 {
            right_aligned(ui, |ui| {
                if widgets::icon_button(ui, Icon::Right, "Next page").clicked() {
                    self.page = (self.page + 1) % pages;
                }
                ui.label(RichText::new(format!("{} of {pages}", self.page + 1)).small().color(Tokens::of(ui).weak));
                if widgets::icon_button(ui, Icon::Left, "Previous page").clicked() {
                    self.page = (self.page + pages - 1) % pages;
                }
            });
        }
    }
}

/// One number is a flat position. Of several, any that are left out are 0.
fn position(data: &Data, typed: &str) -> Option<u64> {
    let numbers = typed.split([',', ' ', '[', ']']).filter(|part| !part.is_empty()).map(|part| part.parse().ok());
    match &numbers.collect::<Option<Vec<u64>>>()?[..] {
        [] => None,
        &[flat] => (flat < data.count).then_some(flat),
        index if index.len() > data.sizes.len() => None,
        index => data.sizes.iter().enumerate().try_fold(0, |flat, (axis, &size)| {
            let at = index.get(axis).copied().unwrap_or(0);
            (at < size).then(|| flat * size + at)
        }),
    }
}

fn rows(ui: &mut Ui, data: &Data, first: u64, values: &[Number], sought: Option<u64>, scroll_to: Option<usize>) {
    let tokens = Tokens::of(ui);
    let is_quantized = values.first().is_some_and(|&value| data.dequantized(first, value).is_some());
    let titles: &[&str] = if is_quantized { &["stored", "real"] } else { &["value"] };
    let width = ui.available_width() * if is_quantized { 0.27 } else { 0.5 };
    let mut table = table(ui, "values").column(Column::remainder().clip(true));
    table = table.columns(Column::exact(width), titles.len()).animate_scrolling(false);
    if let Some(row) = scroll_to {
        table = table.scroll_to_row(row, Some(Align::Center));
    }
    let weak = |text: &str| RichText::new(text).color(tokens.weak);
    let table = table.header(ROW_HEIGHT, |mut header| {
        header.col(|ui| cell(ui, weak("index").small()));
        for title in titles {
            header.col(|ui| right_aligned(ui, |ui| cell(ui, weak(title).small())));
        }
    });
    table.body(|body| {
        body.rows(ROW_HEIGHT, values.len(), |mut row| {
            let (position, value) = (first + row.index() as u64, values[row.index()]);
            let color = match value {
                Number::Float(value) if value.is_nan() => tokens.error,
                Number::Float(value) if value.abs() > FP16_MAX => tokens.warning,
                _ => tokens.text,
            };
            row.set_selected(sought == Some(position));
            row.col(|ui| cell(ui, weak(&format!("{:?}", data.coordinates(position))).monospace()));
            for text in [value.to_string()].into_iter().chain(data.dequantized(position, value).map(rounded)) {
                let label = egui::Label::new(RichText::new(text).monospace().color(color)).truncate();
                row.col(|ui| drop(right_aligned(ui, |ui| ui.add(label))));
            }
        });
    });
}
