//! The two pictures of shapes: operands aligned for a broadcast, and the axes that an op works along.

use egui::{Align2, Label, Rect, RichText, ScrollArea, Sense, Stroke, StrokeKind, TextStyle, Ui, pos2, vec2};
use itertools::Itertools;

use crate::model::{AxisFunction, Op, TensorId};
use crate::shapes::{Aligned, AxesFact, AxesKind, AxesSource, Axis, BroadcastFact, BroadcastKind};
use crate::ui::theme::Tokens;
use crate::ui::widgets;

const CELL_HEIGHT: f32 = 24.0;
const HEADER_HEIGHT: f32 = 16.0;
const GAP: f32 = 3.0;
/// A Sum or Max may have any number of operands.
const MOST_OPERANDS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    None,
    /// The operand has no such axis.
    Absent,
    Stretched,
    Clashing,
    Reduced,
}

struct Cell {
    text: String,
    mark: Mark,
}

impl Cell {
    fn new(text: impl ToString, mark: Mark) -> Self {
        Self { text: text.to_string(), mark }
    }
}

/// Named rows of cells under a heading for each column.
struct Table {
    headings: Vec<String>,
    rows: Vec<(String, Vec<Cell>)>,
}

pub fn broadcast(ui: &mut Ui, op: &Op, fact: &BroadcastFact) {
    widgets::section(
        ui,
        if fact.kind == BroadcastKind::MatMulBatch { "Broadcast of the batch axes" } else { "Broadcast" },
    );
    let operands = &fact.operands[..fact.operands.len().min(MOST_OPERANDS)];
    let name = |operand: &Aligned| role_of(op, operand.tensor).unwrap_or("shape").to_owned();
    let cell = |operand: &Aligned, column: usize| match operand.axis_at(column) {
        Some(axis) if fact.clash == Some(column) && !axis.size.is(1) => Cell::new(&axis.size, Mark::Clashing),
        Some(axis) if operand.stretched.contains(&column) => Cell::new(format!("‹{}›", axis.size), Mark::Stretched),
        Some(axis) => Cell::new(&axis.size, Mark::None),
        None if operand.stretched.contains(&column) => Cell::new("‹ ›", Mark::Stretched),
        None => Cell::new("", Mark::Absent),
    };
    let result = |column: usize| match fact.result.as_ref().and_then(|shape| shape.get(column)) {
        Some(axis) => Cell::new(&axis.size, Mark::None),
        None if fact.clash == Some(column) => Cell::new("≠", Mark::Clashing),
        None => Cell::new("", Mark::Absent),
    };
    let columns = 0..fact.rank;
    let row = |operand: &Aligned| (name(operand), columns.clone().map(|column| cell(operand, column)).collect());
    let rows = operands.iter().map(row).chain([("result".to_owned(), columns.clone().map(result).collect())]).collect();
    let axes_at = |column: usize| operands.iter().filter_map(move |operand| operand.axis_at(column));
    let headings = columns.map(|column| heading(column, axes_at(column).find(|axis| axis.role.is_some()))).collect();
    Table { headings, rows }.show(ui, "broadcast");

    let caption = match fact.clash {
        Some(column) => format!("The sizes on axis {column} cannot meet."),
        None => operands
            .iter()
            .filter(|operand| !operand.stretched.is_empty())
            .map(|operand| format!("{} is repeated along {}.", name(operand), list_axes(&operand.stretched)))
            .join(" "),
    };
    widgets::weak(ui, caption);
}

pub fn axes(ui: &mut Ui, op: &Op, fact: &AxesFact) {
    let (title, verb) = match fact.kind {
        AxesKind::Reduce(_) => ("Reduce axes", "Reduces"),
        AxesKind::TopK => ("Axis", "Picks along"),
        AxesKind::Along(AxisFunction::Cumulative, _) => ("Axis", "Runs along"),
        AxesKind::Along(..) => ("Normalised axes", "Normalises along"),
    };
    widgets::section(ui, title);
    let is_reduction = matches!(fact.kind, AxesKind::Reduce(_));
    if let Some(shape) = &fact.shape {
        let axes = || shape.iter().enumerate().map(|(index, axis)| (fact.resolved.contains(&index), axis));
        let before = |(chosen, axis): (bool, &Axis)| match chosen {
            true => Cell::new(format!("[{}]", axis.size), Mark::Reduced),
            false => Cell::new(&axis.size, Mark::None),
        };
        let after = |(chosen, axis): (bool, &Axis)| match (chosen, fact.keeps_rank) {
            (true, true) => Cell::new(1, Mark::Reduced),
            (true, false) => Cell::new("", Mark::Absent),
            (false, _) => Cell::new(&axis.size, Mark::None),
        };
        let mut table = Table {
            headings: shape.iter().enumerate().map(|(index, axis)| heading(index, Some(axis))).collect(),
            rows: vec![(role_of(op, fact.input).unwrap_or("input").to_owned(), axes().map(before).collect())],
        };
        if let Some(axis) = fact.out_of_range() {
            table.headings.insert(if axis < 0 { 0 } else { shape.len() }, axis.to_string());
            table.rows[0].1.insert(if axis < 0 { 0 } else { shape.len() }, Cell::new("none", Mark::Clashing));
        } else if is_reduction && fact.written.is_some() {
            table.rows.push(("result".to_owned(), axes().map(after).collect()));
        }
        table.show(ui, "axes");
    }
    widgets::weak(ui, axes_caption(fact, verb, is_reduction));
}

fn axes_caption(fact: &AxesFact, verb: &str, is_reduction: bool) -> String {
    let Some(written) = &fact.written else {
        return match fact.source {
            AxesSource::Runtime(_) => "The axes arrive with the inputs, so they are not known until the model runs.",
            _ => "The axes are not known.",
        }
        .to_owned();
    };
    let as_written =
        if written.is_empty() { "The file lists no axes.".to_owned() } else { format!("Written as {written:?}.") };
    let effect = match (fact.out_of_range(), &fact.shape) {
        (Some(axis), _) => format!("The input has no axis {axis}."),
        (_, None) => "The input's shape is not known.".to_owned(),
        _ if fact.resolved.is_empty() => "No axis is affected.".to_owned(),
        _ if is_reduction && !fact.keeps_rank => format!("{verb} and drops {}.", list_axes(&fact.resolved)),
        _ => format!("{verb} {}.", list_axes(&fact.resolved)),
    };
    format!("{effect} {as_written}")
}

fn role_of(op: &Op, tensor: Option<TensorId>) -> Option<&str> {
    op.inputs.iter().find(|port| tensor.is_some() && port.tensor == tensor).map(|port| port.role.as_ref())
}

pub fn heading(index: usize, axis: Option<&Axis>) -> String {
    axis.and_then(|axis| axis.role).map_or_else(|| index.to_string(), |role| format!("{index} {}", role.name()))
}

fn list_axes(axes: &[usize]) -> String {
    match axes {
        [rest @ .., last] if !rest.is_empty() => format!("axes {} and {last}", rest.iter().join(", ")),
        _ => format!("axis {}", axes.iter().join("")),
    }
}

impl Table {
    fn show(&self, ui: &mut Ui, id: &str) {
        let tokens = Tokens::of(ui);
        let (mono, small) = (TextStyle::Monospace.resolve(ui.style()), egui::FontId::proportional(11.0));
        let body = TextStyle::Body.resolve(ui.style());
        let measure = |text: &str, font: &egui::FontId| {
            ui.painter().layout_no_wrap(text.to_owned(), font.clone(), tokens.text).size().x.ceil()
        };
        let names_width = self.rows.iter().map(|(name, _)| measure(name, &body)).fold(0.0, f32::max).min(90.0) + 10.0;
        let column_width = |(column, heading): (usize, &String)| {
            let cells = self.rows.iter().map(|(_, cells)| measure(&cells[column].text, &mono) + 12.0);
            cells.fold(measure(heading, &small) + 4.0, f32::max).max(34.0)
        };
        let widths: Vec<f32> = self.headings.iter().enumerate().map(column_width).collect();
        let width = names_width + widths.iter().map(|width| width + GAP).sum::<f32>();
        let size = vec2(width, HEADER_HEIGHT + self.rows.len() as f32 * (CELL_HEIGHT + GAP));

        ScrollArea::horizontal().id_salt(id).show(ui, |ui| {
            let (area, _) = ui.allocate_exact_size(size, Sense::hover());
            let row_top = |row: usize| area.top() + HEADER_HEIGHT + row as f32 * (CELL_HEIGHT + GAP);
            for (row, (name, _)) in self.rows.iter().enumerate() {
                let rect = Rect::from_min_size(pos2(area.left(), row_top(row)), vec2(names_width, CELL_HEIGHT));
                let layout = egui::Layout::left_to_right(egui::Align::Center);
                let mut place = ui.new_child(egui::UiBuilder::new().max_rect(rect).layout(layout));
                place.add(Label::new(RichText::new(name).color(tokens.weak)).truncate());
            }
            let mut left = area.left() + names_width;
            for (column, (heading, &width)) in self.headings.iter().zip(&widths).enumerate() {
                ui.painter().text(
                    pos2(left + width / 2.0, area.top()),
                    Align2::CENTER_TOP,
                    heading,
                    small.clone(),
                    tokens.weak,
                );
                for (row, (_, cells)) in self.rows.iter().enumerate() {
                    cells[column].show(ui, Rect::from_min_size(pos2(left, row_top(row)), vec2(width, CELL_HEIGHT)));
                }
                left += width + GAP;
            }
        });
    }
}

impl Cell {
    fn show(&self, ui: &mut Ui, rect: Rect) {
        let tokens = Tokens::of(ui);
        let (fill, outline, ink) = match self.mark {
            Mark::None => (tokens.card, tokens.line, tokens.text),
            Mark::Absent => (tokens.panel, tokens.hover, tokens.weak),
            Mark::Stretched => (tokens.tint(tokens.broadcast), tokens.broadcast, tokens.broadcast),
            Mark::Reduced => (tokens.tint(tokens.reduce), tokens.reduce, tokens.reduce),
            Mark::Clashing => (tokens.error, tokens.error, tokens.card),
        };
        ui.painter().rect(rect, 4, fill, Stroke::new(1.0, outline), StrokeKind::Inside);
        if !self.text.is_empty() {
            ui.place(rect, Label::new(RichText::new(&self.text).monospace().color(ink)).extend());
        }
    }
}
