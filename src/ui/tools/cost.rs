//! The cost table, and the choice of what colours the graph.

use std::sync::Arc;

use egui::{Button, ComboBox, Rect, RichText, Sense, Ui, vec2};
use egui_extras::{Column, TableRow};

use super::{ROW_HEIGHT, cell, right_aligned, table};
use crate::analysis::Analysis;
use crate::cost::{Breakdown, Cost, Costs, Measure, Row};
use crate::scene::{Item, Scene};
use crate::ui::action::Action;
use crate::ui::derived::{Derived, Identity};
use crate::ui::theme::Tokens;
use crate::ui::widgets;

#[derive(Clone, Copy, PartialEq)]
enum SortBy {
    Name,
    Kind,
    Measure(Measure),
}

/// Text starts in ascending order, and amounts in descending.
#[derive(Clone, Copy, PartialEq)]
struct Order {
    by: SortBy,
    is_reversed: bool,
}

impl Order {
    fn sort(self, rows: &mut [Row]) {
        rows.sort_by(|a, b| {
            let ordering = match self.by {
                SortBy::Name => a.name.cmp(&b.name),
                SortBy::Kind => a.kind.cmp(&b.kind),
                SortBy::Measure(measure) => b.cost[measure].cmp(&a.cost[measure]),
            };
            if self.is_reversed { ordering.reverse() } else { ordering }
        });
    }
}

pub struct CostPanel {
    costs: Derived<Identity<Analysis>, Arc<Costs>>,
    rows: Derived<(Breakdown, Order), Vec<Row>>,
    breakdown: Breakdown,
    order: Order,
    colour_by: Option<Measure>,
    heat: Arc<[u64]>,
}

impl Default for CostPanel {
    fn default() -> Self {
        let (costs, rows, breakdown, colour_by, heat) = Default::default();
        let order = Order { by: SortBy::Measure(Measure::MultiplyAccumulates), is_reversed: false };
        Self { costs, rows, breakdown, order, colour_by, heat }
    }
}

impl CostPanel {
    /// Call it every frame, shown or not, before [`Self::costs`] and [`Self::heat`].
    pub fn update(&mut self, ctx: &egui::Context, analysis: &Arc<Analysis>) {
        let shared = analysis.clone();
        let has_arrived = self.costs.update(ctx, Identity::of(analysis), move |_| Ok(Arc::new(Costs::of(&shared))));
        if has_arrived || self.costs.is_busy() {
            self.colour_by(self.colour_by);
            self.rows = Derived::default();
        }
    }

    pub fn is_busy(&self) -> bool {
        self.costs.is_busy() || self.rows.is_busy()
    }

    pub fn costs(&self) -> Option<&Costs> {
        self.costs.get().map(|costs| &**costs)
    }

    /// By op; empty while the graph is not coloured by cost.
    pub fn heat(&self) -> Arc<[u64]> {
        self.heat.clone()
    }

    pub fn colour_by(&mut self, measure: Option<Measure>) {
        self.colour_by = measure;
        self.heat = self.costs().zip(measure).map(|(costs, measure)| costs.heat(measure).collect()).unwrap_or_default();
    }

    pub fn show(&mut self, ui: &mut Ui, scene: &Scene, selected: Option<Item>, actions: &mut Vec<Action>) {
        self.update(ui.ctx(), scene.analysis());
        let caveats = self.costs().map(|costs| costs.caveats.join(" ")).unwrap_or_default();
        ui.horizontal(|ui| self.controls(ui, caveats));
        let Some(costs) = self.costs.show(ui, "Counting…").cloned() else { return };
        let (model, outline, shared) = (scene.analysis().model.clone(), scene.outline().clone(), costs.clone());
        let (breakdown, order) = (self.breakdown, self.order);
        self.rows.revise(ui.ctx(), (breakdown, order), move |_| {
            let mut rows = shared.rows(&model, breakdown, || outline);
            order.sort(&mut rows);
            Ok(rows)
        });
        let Some(rows) = self.rows.show(ui, "Counting…") else { return };
        if rows.is_empty() && breakdown == Breakdown::Group {
            widgets::weak(ui, "This model has no groups.");
        } else if let Some(by) = self.table(ui, rows, &costs.total, selected, actions) {
            self.order = Order { by, is_reversed: self.order.by == by && !self.order.is_reversed };
            ui.ctx().request_repaint();
        }
    }

    fn controls(&mut self, ui: &mut Ui, caveats: String) {
        for (breakdown, title) in [(Breakdown::Op, "Ops"), (Breakdown::Group, "Groups"), (Breakdown::Type, "Types")] {
            ui.selectable_value(&mut self.breakdown, breakdown, title);
        }
        right_aligned(ui, |ui| {
            let title = |measure: Option<Measure>| measure.map_or("Category", Measure::title);
            let mut chosen = self.colour_by;
            let choices = ComboBox::from_id_salt("heat").selected_text(title(chosen)).width(120.0).show_ui(ui, |ui| {
                for measure in [None].into_iter().chain(Measure::ALL.map(Some)) {
                    ui.selectable_value(&mut chosen, measure, title(measure));
                }
            });
            choices.response.accessible_name("Colour the graph by");
            ui.label(RichText::new("Colour by").color(Tokens::of(ui).weak));
            if chosen != self.colour_by {
                self.colour_by(chosen);
            }
            ui.add_space(12.0);
            ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                ui.add_space(12.0);
                cell(ui, RichText::new(caveats).small().color(Tokens::of(ui).weak));
            });
        });
    }

    /// Returns the column whose heading was clicked.
    fn table(
        &self,
        ui: &mut Ui,
        rows: &[Row],
        total: &Cost,
        selected: Option<Item>,
        actions: &mut Vec<Action>,
    ) -> Option<SortBy> {
        let (tokens, mut clicked) = (Tokens::of(ui), None);
        let width = (ui.available_width() * 0.13).clamp(92.0, 150.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        let table = table(ui, "cost").sense(Sense::click()).column(Column::remainder().clip(true));
        let table = table.columns(Column::exact(width).clip(true), 4).header(2.0 * ROW_HEIGHT - 4.0, |mut header| {
            let kind = if self.breakdown == Breakdown::Op { "Type" } else { "Size" };
            let texts = [(SortBy::Name, "Name", "Whole model".to_owned()), (SortBy::Kind, kind, String::new())];
            let amounts = Measure::ALL.map(|measure| (SortBy::Measure(measure), measure.title(), total.text(measure)));
            for (by, title, total) in texts.into_iter().chain(amounts) {
                header.col(|ui| clicked = clicked.or(self.heading(ui, by, title, total).then_some(by)));
            }
        });
        table.body(|body| {
            body.rows(ROW_HEIGHT, rows.len(), |mut line| {
                let row = &rows[line.index()];
                line.set_selected(row.item.is_some() && row.item == selected);
                line.col(|ui| cell(ui, &row.name));
                line.col(|ui| cell(ui, RichText::new(&*row.kind).color(tokens.weak)));
                Measure::ALL.into_iter().for_each(|measure| amount(&mut line, &row.cost, total, measure));
                let response = line.response();
                response.widget_info(|| {
                    egui::WidgetInfo::labeled(egui::Role::Button, true, format!("Cost of {}", row.name))
                });
                if response.clicked() {
                    actions.push(row.item.map_or_else(|| Action::Search(row.name.clone()), Action::Reveal));
                }
            });
        });
        clicked
    }

    /// A title that sorts, above the total. Returns whether it was clicked.
    fn heading(&self, ui: &mut Ui, by: SortBy, title: &str, total: String) -> bool {
        let (tokens, is_amount) = (Tokens::of(ui), matches!(by, SortBy::Measure(_)));
        let layout = egui::Layout::top_down(if is_amount { egui::Align::Max } else { egui::Align::Min });
        let contents = |ui: &mut Ui| {
            let color = if self.order.by == by { tokens.accent } else { tokens.weak };
            let button = ui.add(Button::new(RichText::new(title).small().color(color)).frame(false));
            if self.order.by == by {
                let tip = if is_amount == self.order.is_reversed { -2.5 } else { 2.5 };
                let centre = if is_amount {
                    button.rect.left_center() - vec2(8.0, 0.0)
                } else {
                    button.rect.right_center() + vec2(8.0, 0.0)
                };
                let corners = [vec2(-3.5, -tip), vec2(3.5, -tip), vec2(0.0, tip)].map(|corner| centre + corner);
                ui.painter().add(egui::Shape::convex_polygon(corners.into(), color, egui::Stroke::NONE));
            }
            ui.add_space(2.0);
            cell(ui, if is_amount { RichText::new(total).monospace() } else { RichText::new(total).small() });
            button.accessible_name(format!("Sort by {}", title.to_lowercase())).clicked()
        };
        ui.with_layout(layout, contents).inner
    }
}

/// The figure, over a bar for its share of the total.
fn amount(line: &mut TableRow, cost: &Cost, total: &Cost, measure: Measure) {
    let amount = cost[measure];
    let share = amount.known as f32 / total[measure].known.max(1) as f32;
    let (_, response) = line.col(|ui| {
        let (tokens, room) = (Tokens::of(ui), ui.max_rect());
        let bar = Rect::from_min_max(room.max - vec2(room.width() * share, 2.0), room.max);
        if bar.width() >= 4.0 {
            ui.painter().rect_filled(bar, 0.0, tokens.accent.gamma_multiply(0.6));
        }
        let color = if amount.known == 0 { tokens.weak } else { tokens.text };
        right_aligned(ui, |ui| cell(ui, RichText::new(cost.text(measure)).monospace().color(color)));
    });
    if amount.known > 0 {
        response.on_hover_text(format!("{}, {:.1}% of the model", amount.known, share * 100.0));
    }
}
