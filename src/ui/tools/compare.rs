//! The list of differences between two models, and what links their canvases.

use std::sync::Arc;

use egui::{RichText, Sense, Ui};
use egui_extras::Column;
use itertools::Itertools;

use super::derived::{Derived, Identity};
use super::{ROW_HEIGHT, cell, table};
use crate::analysis::Analysis;
use crate::diff::{A, B, Diff};
use crate::model::OpId;
use crate::scene::{Change, Item, Palette};
use crate::shapes::Place;
use crate::ui::action::Action;
use crate::ui::theme::Tokens;
use crate::ui::widgets;

#[derive(Clone, Copy)]
enum Line {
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
        let (inherited, own): (Vec<_>, Vec<_>) = (0..diff.changed.len())
            .partition(|&position| diff.changed[position].is_inherited() && diff.parting != Some(position));
        let only = [(&diff.removed, Change::Removed), (&diff.added, Change::Added)];
        let marks = [A, B].map(|which| {
            let changed = own.iter().filter_map(|&position| match diff.changed[position].places[which]? {
                Place::Op(op) => Some((op, Change::Changed)),
                Place::Tensor(_) => None,
            });
            only[which].0.iter().map(|&op| (op, only[which].1)).chain(changed).collect()
        });
        let mut lines = own.into_iter().map(Line::Changed).collect_vec();
        lines.extend([A, B].into_iter().flat_map(|which| only[which].0.iter().map(move |&op| Line::Only(which, op))));
        let own_lines = lines.len();
        lines.extend(inherited.into_iter().map(Line::Changed));
        for which in [A, B] {
            lines.extend((0..diff.rewritten[which].len()).map(|position| Line::Rewritten(which, position)));
        }
        Self { diff, lines, own_lines, marks }
    }

    fn reveal(&self, line: Line, actions: &mut Vec<Action>) {
        let mut items = [None; 2];
        match line {
            Line::Changed(position) => items = self.diff.changed[position].places.map(|place| place.map(item)),
            Line::Only(which, op) => items[which] = Some(Item::Op(op)),
            Line::Rewritten(which, position) => items[which] = Some(Item::Op(self.diff.rewritten[which][position].0)),
        }
        actions.extend(items[B].map(Action::RevealOther).into_iter().chain(items[A].map(Action::Reveal)));
    }

    /// The kind of difference, the op, and the details.
    fn describe(&self, line: Line, models: [&Analysis; 2]) -> (Option<Change>, String, String) {
        let title = |which: usize, op: OpId| {
            format!("{} {}", models[which].model[op].title(), models[which].model.op_label(op))
        };
        let side = |which: usize| if which == A { "left" } else { "right" };
        match line {
            Line::Changed(position) => {
                let changed = &self.diff.changed[position];
                (
                    Some(Change::Changed),
                    changed.title(models),
                    changed.changes.iter().map(|change| &change.text).join("; "),
                )
            }
            Line::Only(which, op) => {
                let change = if which == A { Change::Removed } else { Change::Added };
                (Some(change), title(which, op), format!("only on the {}", side(which)))
            }
            Line::Rewritten(which, position) => {
                let (op, how) = self.diff.rewritten[which][position];
                (None, title(which, op), format!("{how}, on the {}", side(which)))
            }
        }
    }
}

fn item(place: Place) -> Item {
    match place {
        Place::Op(op) => Item::Op(op),
        Place::Tensor(tensor) => Item::Tensor(tensor),
    }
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
        let mut chosen = None;
        ui.horizontal(|ui| {
            match diff.parting {
                Some(parting) if ui.add(widgets::primary_button(ui, "Go to where shapes part")).clicked() => {
                    chosen = lines.iter().position(|line| matches!(line, Line::Changed(at) if *at == parting));
                }
                Some(_) => {}
                None => {
                    crate::ui::icons::Icon::Ok.show(ui);
                    ui.label("The shapes of matched ops agree");
                }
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
                let (change, title, details) = comparison.describe(lines[position], models.map(|model| &**model));
                let (word, color) = match change {
                    Some(Change::Changed) if position >= *own_lines => ("inherited", tokens.weak),
                    Some(Change::Changed) => ("changed", palette.changed.into()),
                    Some(Change::Added) => ("added", palette.added.into()),
                    Some(Change::Removed) => ("removed", palette.removed.into()),
                    None => ("converted", tokens.weak),
                };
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
            comparison.reveal(lines[position], actions);
        }
    }
}
