//! The inspector's part for a constant: statistics, a histogram, quantisation and the values.

use std::sync::Arc;

use egui::{RichText, Ui};
use egui_plot::{Bar, BarChart, Plot};
use itertools::Itertools;

use super::values::ValueTable;
use crate::model::{Constant, Model, Quantization, TensorId};
use crate::report::counted;
use crate::ui::action::Action;
use crate::ui::derived::{Derived, Identity};
use crate::ui::theme::Tokens;
use crate::ui::widgets::{self, property};
use crate::weights::{self, Data, Histogram, Stats};

/// The inspector shows this many values whole, and figures about so few say nothing more.
const FEW_VALUES: u64 = 8;

type Key = (Identity<Model>, TensorId);

#[derive(Default)]
pub struct ConstantPanel {
    data: Derived<Key, Arc<Data>>,
    figures: Derived<Key, (Stats, Histogram)>,
    table: ValueTable,
}

impl ConstantPanel {
    pub fn is_busy(&self) -> bool {
        self.data.is_busy() || self.figures.is_busy() || self.table.is_busy()
    }

    /// Shows nothing for a tensor that is not a constant.
    pub fn show(&mut self, ui: &mut Ui, model: &Arc<Model>, id: TensorId, actions: &mut Vec<Action>) {
        let (tensor, key) = (&model[id], || (Identity::of(model), id));
        let Some(constant) = &tensor.constant else { return };
        if !self.data.is_for(&key()) {
            *self = Self::default();
        }
        if let Constant::Strings(texts) = constant {
            values_heading(ui, model, id, actions);
            return widgets::capped(ui, "texts", texts.iter(), widgets::value);
        }
        let shared = model.clone();
        self.data
            .update(ui.ctx(), key(), move |_| Data::open(&shared, id).map(Arc::new).map_err(|error| error.to_string()));
        if self.data.get().is_none() {
            widgets::section(ui, "Values");
        }
        let data = self.data.show(ui, "Reading…").cloned();
        if let Some(data) = data.clone().filter(|data| data.count > FEW_VALUES) {
            widgets::section(ui, "Statistics");
            let read = data.clone();
            self.figures.update(ui.ctx(), key(), move |proceed| {
                let both =
                    Stats::of(&read, proceed).and_then(|stats| Ok((stats, Histogram::of(&read, &stats, proceed)?)));
                both.map_err(|error| error.to_string())
            });
            if let Some((stats, bins)) = self.figures.show(ui, "Reading…") {
                statistics(ui, &data, stats);
                if let Some(first) = stats.first_outlier
                    && property(ui, "first of these", |ui| widgets::link(ui, format!("{:?}", data.coordinates(first))))
                        .clicked()
                {
                    self.table.seek(first);
                }
                histogram(ui, bins, stats, data.dtype.is_float());
            }
        }
        if let Some(given) = &tensor.quantization {
            quantization(ui, given);
        }
        if let Some(data) = data {
            values_heading(ui, model, id, actions);
            self.table.show(ui, &data);
        }
    }
}

fn values_heading(ui: &mut Ui, model: &Arc<Model>, id: TensorId, actions: &mut Vec<Action>) {
    ui.add_space(10.0);
    let title = widgets::section_title(ui, "Values");
    if egui::Sides::new().show(ui, |ui| ui.label(title), |ui| widgets::link(ui, "Save as .npy")).1.clicked() {
        let name = model[id].name.replace(|c: char| !c.is_alphanumeric() && !".-".contains(c), "_");
        let name: String = name.trim_matches(['_', '.']).chars().take(60).collect();
        let model = model.clone();
        actions.push(Action::Save {
            title: "Save the constant".into(),
            file_name: format!("{}.npy", if name.is_empty() { "constant" } else { &name }),
            write: Box::new(move |path| weights::save_npy(&model, id, path).map_err(|error| error.to_string())),
        });
    }
}

/// To five figures.
pub(super) fn rounded(value: f64) -> String {
    let rounded: f64 = format!("{value:.4e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

fn statistics(ui: &mut Ui, data: &Data, stats: &Stats) {
    let tokens = Tokens::of(ui);
    let bound = |value: f64| if data.dtype.is_float() { rounded(value) } else { value.to_string() };
    let share = |count: u64| match count as f64 / data.count as f64 * 100.0 {
        ..0.01 => count.to_string(),
        percent => format!("{count} ({percent:.2}%)"),
    };
    let mut lines = vec![("count", data.count.to_string(), None)];
    if stats.finite > 0 {
        lines.push(("range", format!("{} to {}", bound(stats.min), bound(stats.max)), None));
        lines.extend([("mean", rounded(stats.mean), None), ("deviation", rounded(stats.deviation()), None)]);
    }
    lines.push(("zeros", share(stats.zeros), None));
    if data.dtype.is_float() {
        let outliers = [
            ("NaN", stats.nans, tokens.error),
            ("infinite", stats.infinities, tokens.warning),
            ("beyond float16", stats.beyond_fp16, tokens.warning),
        ];
        lines.extend(outliers.map(|(name, count, color)| (name, share(count), (count > 0).then_some(color))));
    }
    for (name, text, color) in lines {
        property(ui, name, |ui| ui.label(RichText::new(text).monospace().color(color.unwrap_or(tokens.text))));
    }
}

fn histogram(ui: &mut Ui, Histogram { start, bin_width, counts }: &Histogram, stats: &Stats, is_float: bool) {
    if counts.len() < 2 {
        return;
    }
    let (tokens, width) = (Tokens::of(ui), *bin_width);
    let tallest = counts.iter().copied().max().unwrap_or(0) as f64;
    // Bins are placed by number, since the plot cannot span the whole range of floats. A lone outlier stays visible.
    let bar = |(bin, &count): (usize, &u64)| {
        let inset = if is_float { 0.0 } else { 0.5 };
        let low = start + width * bin as f64;
        let span = [low + inset, low + width - inset].into_iter().map(rounded).dedup().join(" to ");
        let height = if count == 0 { 0.0 } else { (count as f64).max(tallest / 50.0) };
        let name = format!("{span}\n{}", counted(count as usize, "value"));
        Bar::new(bin as f64, height).width(0.9).fill(tokens.accent).stroke(egui::Stroke::NONE).name(name)
    };
    let chart = BarChart::new("", counts.iter().enumerate().map(bar).collect());
    let plot = Plot::new("histogram").height(96.0).width(ui.available_width()).show_axes(false).show_grid(false);
    let plot =
        plot.allow_zoom(false).allow_scroll(false).allow_drag(false).allow_boxed_zoom(false).show_crosshair(false);
    ui.add_space(4.0);
    let chart = chart.element_formatter(Box::new(|bar, _| bar.name.clone()));
    let plot = plot.set_margin_fraction(egui::vec2(0.01, 0.04)).label_formatter(|_| None);
    plot.show(ui, |plot| plot.bar_chart(chart)).response.accessible_name("Histogram");
    let end = |value: f64| move |ui: &mut Ui| ui.label(RichText::new(rounded(value)).small().color(tokens.weak));
    egui::Sides::new().height(12.0).show(ui, end(stats.min), end(stats.max));
}

fn quantization(ui: &mut Ui, Quantization { scales, zero_points, axis }: &Quantization) {
    widgets::section(ui, "Quantisation");
    if scales.len() > 1 {
        let along = axis.map_or(String::new(), |axis| format!(" along axis {axis}"));
        property(ui, "scales", |ui| widgets::mono(ui, format!("{}{along}", scales.len())));
    }
    let spread = |values: Vec<f64>| match values.into_iter().minmax().into_option() {
        Some((least, most)) if least != most => format!("{} to {}", rounded(least), rounded(most)),
        only => rounded(only.unwrap_or_default().0),
    };
    property(ui, "scale", |ui| widgets::mono(ui, spread(scales.iter().map(|&scale| scale.into()).collect())));
    property(ui, "zero point", |ui| widgets::mono(ui, spread(zero_points.iter().map(|&zero| zero as f64).collect())));
    if scales.len() > 1 && widgets::link(ui, "Copy scales and zero points").clicked() {
        ui.copy_text(format!("scales = {scales:?}\nzero_points = {zero_points:?}\n"));
    }
}
