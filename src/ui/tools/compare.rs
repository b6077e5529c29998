//! The list of differences between two models, and what links their canvases.

use std::fmt::Display;
use std::sync::Arc;

use egui::{RichText, Sense, Ui};
use egui_extras::Column;
use itertools::Itertools;

use super::{ROW_HEIGHT, cell, table};
use crate::analysis::Analysis;
use crate::diff::{A, B, Changed, Diff};
use crate::model::OpId;
use crate::scene::{Change, Item, Palette};
use crate::shapes::Place;
use crate::ui::action::Action;
use crate::ui::derived::{Derived, Identity};
use crate::ui::icons::Icon;
use crate::ui::theme::Tokens;
use crate::ui::widgets;

#[derive(Clone, Copy)]
enum Line {
    Parting,
    /// A position in [`Diff::changed`].
    Changed(usize),
    /// An op that only this model has.
    Only(usize, OpId),
    /// A model, and a position in its [`Diff::rewritten`].
    Rewritten(usize, usize),
}

struct Comparison {
    diff: Diff,
    /// The differences themselves, then what follows from them and what the converter did.
    lines: Vec<Line>,
    own_lines: usize,
    marks: [Arc<[(OpId, Change)]>; 2],
}

#[derive(Default)]
pub struct ComparePanel {
    comparison: Derived<[Identity<Analysis>; 2], Comparison>,
    shows_all: bool,
    current: Option<usize>,
}

impl Comparison {
    fn new(diff: Diff) -> Self {
        let (inherited, own): (Vec<_>, Vec<_>) =
            (0..diff.changed.len()).partition(|&at| diff.changed[at].is_inherited());
        let only = [(&diff.removed, Change::Removed), (&diff.added, Change::Added)];
        let marks = [A, B].map(|which| {
            let changed = own.iter().map(|&position| &diff.changed[position]).chain(&diff.parting);
            let changed = changed.filter_map(|changed| match changed.places[which]? {
                Place::Op(op) => Some((op, Change::Changed)),
                Place::Tensor(_) => None,
            });
            changed.chain(only[which].0.iter().map(|&op| (op, only[which].1))).collect()
        });
        let mut lines =
            diff.parting.iter().map(|_| Line::Parting).chain(own.into_iter().map(Line::Changed)).collect_vec();
        lines.extend([A, B].into_iter().flat_map(|which| only[which].0.iter().map(move |&op| Line::Only(which, op))));
        let own_lines = lines.len();
        lines.extend(inherited.into_iter().map(Line::Changed));
        for which in [A, B] {
            lines.extend((0..diff.rewritten[which].len()).map(|position| Line::Rewritten(which, position)));
        }
        Self { diff, lines, own_lines, marks }
    }

    fn entry(&self, line: Line, models: [&Analysis; 2]) -> Entry {
        let of_pair = |word, change, changed: &Changed| {
            let details = changed.changes.iter().map(|change| &change.text).join("; ");
            Entry {
                word,
                change,
                title: changed.title(models),
                details,
                items: changed.places.map(|place| place.map(Item::from)),
            }
        };
        let of_op = |word, change, which: usize, op: OpId, how: &dyn Display| {
            let model = &models[which].model;
            let details = format!("{how} on the {}", if which == A { "left" } else { "right" });
            let items = [A, B].map(|side| (side == which).then_some(Item::Op(op)));
            Entry { word, change, title: format!("{} {}", model[op].title(), model.op_label(op)), details, items }
        };
        match line {
            Line::Parting => of_pair(
                "shapes part",
                Some(Change::Changed),
                self.diff.parting.as_ref().expect("listed only if there is one"),
            ),
            Line::Changed(position) => match &self.diff.changed[position] {
                changed if changed.is_inherited() => of_pair("inherited", None, changed),
                changed => of_pair("changed", Some(Change::Changed), changed),
            },
            Line::Only(A, op) => of_op("removed", Some(Change::Removed), A, op, &"only"),
            Line::Only(which, op) => of_op("added", Some(Change::Added), which, op, &"only"),
            Line::Rewritten(which, position) => {
                let (op, how) = self.diff.rewritten[which][position];
                of_op("converted", None, which, op, &format_args!("{how},"))
            }
        }
    }
}

/// A line as it is shown.
struct Entry {
    word: &'static str,
    /// None for what is no difference in itself.
    change: Option<Change>,
    title: String,
    details: String,
    items: [Option<Item>; 2],
}

impl ComparePanel {
    /// Call it every frame, shown or not, before [`Self::changes`] and [`Self::partner`].
    pub fn update(&mut self, ctx: &egui::Context, models: [&Arc<Analysis>; 2]) {
        let [a, b] = models.map(Arc::clone);
        if self.comparison.update(ctx, models.map(Identity::of), move |proceed| {
            Diff::new([&a, &b], proceed).map(Comparison::new).map_err(|error| error.to_string())
        }) {
            self.current = None;
        }
    }

    pub fn is_busy(&self) -> bool {
        self.comparison.is_busy()
    }

    /// The ops to mark on the canvas of model `which`, [`A`] or [`B`].
    pub fn changes(&self, which: usize) -> Arc<[(OpId, Change)]> {
        self.comparison.get().map(|comparison| comparison.marks[which].clone()).unwrap_or_default()
    }

    /// What to select in the other model when `selected` is chosen in model `which`.
    pub fn partner(&self, models: [&Analysis; 2], which: usize, selected: Item) -> Option<Item> {
        let diff = &self.comparison.get()?.diff;
        match selected {
            Item::Op(op) => diff.partner(which, op).map(Item::Op),
            Item::Tensor(tensor) => diff.tensor_partner(models, which, tensor).map(Item::Tensor),
            Item::Group(_) => None,
        }
    }

    pub fn show(&mut self, ui: &mut Ui, models: [&Arc<Analysis>; 2], actions: &mut Vec<Action>) {
        self.update(ui.ctx(), models);
        let Some(comparison) = self.comparison.show(ui, "Comparing…") else { return };
        let Comparison { diff, lines, own_lines, .. } = comparison;
        let entry = |position: usize| comparison.entry(lines[position], models.map(|model| &**model));
        let mut chosen = None;
        ui.horizontal(|ui| {
            if diff.parting.is_none() {
                Icon::Ok.show(ui);
                ui.label("The shapes of matched ops agree");
            } else if ui.add(widgets::primary_button(ui, "Go to where shapes part")).clicked() {
                chosen = Some(0);
            }
            if lines.len() > *own_lines {
                let text = format!("List {} more", lines.len() - own_lines);
                let hint = "Ops that only inherit a difference, and those that the converter fused, added or replaced";
                super::right_aligned(ui, |ui| ui.checkbox(&mut self.shows_all, text).on_hover_text(hint));
            }
        });
        widgets::weak(ui, diff.summary());

        let (tokens, palette) = (Tokens::of(ui), Palette::new(ui.visuals().dark_mode));
        let width = ui.available_width() * 0.4;
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut table = table(ui, "differences").sense(Sense::click()).column(Column::exact(84.0));
        table = table.column(Column::exact(width).clip(true)).column(Column::remainder().clip(true));
        if let Some(row) = chosen {
            table = table.scroll_to_row(row, None);
        }
        table.body(|body| {
            body.rows(ROW_HEIGHT, if self.shows_all { lines.len() } else { *own_lines }, |mut row| {
                let position = row.index();
                let Entry { word, change, title, details, .. } = entry(position);
                let color = change.map_or(tokens.weak, |change| palette.change(change).into());
                row.set_selected(self.current == Some(position));
                row.col(|ui| cell(ui, RichText::new(word).color(color)));
                row.col(|ui| cell(ui, &title));
                row.col(|ui| cell(ui, RichText::new(details).monospace().color(tokens.weak)));
                let response = row.response();
                response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, format!("{word} {title}")));
                chosen = chosen.or(response.clicked().then_some(position));
            });
        });
        if let Some(position) = chosen {
            self.current = chosen;
            let [a, b] = entry(position).items;
            actions.extend(b.map(Action::RevealOther).into_iter().chain(a.map(Action::Reveal)));
        }
    }
}
