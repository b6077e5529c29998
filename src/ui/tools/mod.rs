//! The panels for search, weights, cost and comparison. Each keeps its own state, and does its work in the background.

mod compare;
mod constant;
mod cost;
mod scan;
mod search;
mod values;

pub use compare::ComparePanel;
pub use constant::ConstantPanel;
pub use cost::CostPanel;
pub use scan::ScanPanel;
pub use search::SearchBox;

use egui::{Label, RichText, Ui};
use egui_extras::TableBuilder;

const ROW_HEIGHT: f32 = 20.0;

/// A virtual table that fills the room it is given.
fn table<'a>(ui: &'a mut Ui, id: &str) -> TableBuilder<'a> {
    let layout = egui::Layout::left_to_right(egui::Align::Center);
    TableBuilder::new(ui).id_salt(id).striped(true).auto_shrink(false).min_scrolled_height(0.0).cell_layout(layout)
}

/// One line of a table's cell, which leaves clicks to its row.
fn cell(ui: &mut Ui, text: impl Into<RichText>) {
    ui.add(Label::new(text.into()).truncate().selectable(false));
}

fn right_aligned<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), contents).inner
}
