//! The bar above the graph, and the chips over it that say which part of the model it shows.

use egui::{Button, Frame, Label, Margin, Rect, RichText, Sides, Stroke, Ui, UiBuilder};

use super::action::Action;
use super::command::{Command, State};
use super::document::Document;
use super::icons::Icon;
use super::pane::Pane;
use super::theme::{RADIUS, Tokens};
use super::widgets;
use crate::model::{GraphId, Model};
use crate::report::counted;
use crate::scene::{Item, Reach};

/// Below this width the bar has room only for the toggles.
const ROOMY: f32 = 470.0;

pub fn show(ui: &mut Ui, document: &Document, actions: &mut Vec<Action>) {
    let (counts, is_roomy) = (document.pane.scene().counts(), ui.available_width() > ROOMY);
    let tokens = Tokens::of(ui);
    let mut asked = None;
    let left = |ui: &mut Ui| {
        let mut asked = None;
        ui.spacing_mut().item_spacing.x = 4.0;
        for (command, icon) in
            [(Command::Sidebar, Icon::Sidebar), (Command::Back, Icon::Left), (Command::Forward, Icon::Right)]
                .into_iter()
                .take(if is_roomy { 3 } else { 1 })
        {
            let hint = command.hint(ui.ctx());
            let enabled = document.state_of(command) != State::Disabled;
            let button = ui.add_enabled_ui(enabled, |ui| widgets::icon_button(ui, icon, &hint)).inner;
            asked = asked.or(button.clicked().then_some(command));
        }
        for (command, name, count, color) in [
            (Command::PickBroadcasts, "Broadcasts", counts.broadcasts, tokens.broadcast),
            (Command::PickReductions, "Reduce axes", counts.reductions, tokens.reduce),
        ] {
            let on = document.state_of(command) == State::Checked(true);
            let toggle = ui.add_enabled_ui(on || count > 0, |ui| widgets::toggle(ui, on, name, count, color)).inner;
            asked = asked.or(toggle.on_hover_text(command.hint(ui.ctx())).clicked().then_some(command));
        }
        asked
    };
    let right = |ui: &mut Ui| {
        let zoom = document.pane.canvas.zoom() * 100.0;
        let zoom = if zoom < 1.0 { "<1%".to_owned() } else { format!("{zoom:.0}%") };
        for (command, text) in
            [(Command::Fit, "Fit".to_owned()), (Command::ActualSize, zoom)].into_iter().filter(|_| is_roomy)
        {
            let button = ui.add(Button::new(RichText::new(text).color(tokens.weak)).frame_when_inactive(false));
            asked = asked.or(button.on_hover_text(command.hint(ui.ctx())).clicked().then_some(command));
        }
    };
    let (from_left, ()) = Sides::new().height(24.0).show(ui, left, right);
    actions.extend(from_left.or(asked).map(Action::Command));
}

/// Drawn over the canvas, so that their coming and going does not move the graph.
pub fn chips(ui: &mut Ui, canvas: Rect, document: &Document, actions: &mut Vec<Action>) {
    let ui = &mut over(ui, canvas);
    let (model, view) = (document.pane.model(), document.pane.scene().view());
    if document.other.is_some() {
        chip(ui, |ui| _ = ui.add(Label::new(widgets::short_path(&model.path)).truncate()));
    }
    if view.graph != GraphId::MAIN {
        chip(ui, |ui| breadcrumb(ui, model, view.graph, actions));
    }
    if let Some(focus) = view.focus {
        let name = document.name_of(focus.item);
        let text = match focus.reach {
            Reach::Upstream => format!("Only what feeds {name}"),
            Reach::Downstream => format!("Only what {name} feeds"),
            Reach::Neighbours => format!("Only the neighbours of {name}"),
        };
        actions
            .extend(closable(ui, &text, Command::ClearFocus.label()).then_some(Action::Command(Command::ClearFocus)));
    }
    if !document.cost.heat().is_empty() {
        actions.extend(closable(ui, "Coloured by cost", "Stop colouring").then_some(Action::ClearHeat));
    }
    if !document.highlights.picked.is_empty() {
        chip(ui, |ui| {
            if widgets::icon_button(ui, Icon::Close, "Unmark all").clicked() {
                actions.push(Action::ClearMarks);
            }
            ui.label(format!("{} marked", counted(document.highlights.picked.len(), "op")));
            if widgets::link(ui, "Cut out…").clicked() {
                actions.push(Action::Command(Command::Cut));
            }
        });
    }
}

pub fn chips_of_other(ui: &mut Ui, canvas: Rect, pane: &Pane) -> Option<Action> {
    let (ui, graph) = (&mut over(ui, canvas), pane.scene().view().graph);
    let mut actions = Vec::new();
    if closable(ui, &widgets::short_path(&pane.model().path), Command::StopComparing.label()) {
        actions.push(Action::Command(Command::StopComparing));
    }
    if graph != GraphId::MAIN {
        chip(ui, |ui| breadcrumb(ui, pane.model(), graph, &mut actions));
    }
    actions.pop()
}

fn over(ui: &mut Ui, canvas: Rect) -> Ui {
    ui.new_child(UiBuilder::new().id_salt("chips").max_rect(canvas.shrink(8.0)))
}

/// Returns whether its button was pressed.
fn closable(ui: &mut Ui, text: &str, button: &str) -> bool {
    let mut closed = false;
    chip(ui, |ui| {
        closed = widgets::icon_button(ui, Icon::Close, button).clicked();
        ui.add(Label::new(text).truncate());
    });
    closed
}

fn chip(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    let tokens = Tokens::of(ui);
    let frame = Frame::new().fill(tokens.card).stroke(Stroke::new(1.0, tokens.line)).corner_radius(RADIUS + 1);
    frame.inner_margin(Margin::symmetric(8, 3)).show(ui, |ui| ui.horizontal(contents));
}

fn breadcrumb(ui: &mut Ui, model: &Model, graph: GraphId, actions: &mut Vec<Action>) {
    const MOST_LEVELS: usize = 4;
    let owner = |graph: GraphId| model[graph].owner;
    let owners: Vec<_> = std::iter::successors(owner(graph), |&op| owner(model[op].graph)).take(MOST_LEVELS).collect();
    if owners.last().is_none_or(|&op| model[op].graph != GraphId::MAIN) {
        if widgets::link(ui, graph_name(model, GraphId::MAIN)).clicked() {
            actions.push(Action::Enter(GraphId::MAIN));
        }
        Icon::Right.show(ui);
    }
    for &op in owners.iter().rev() {
        if widgets::link(ui, graph_name(model, model[op].graph)).clicked() {
            actions.push(Action::Reveal(Item::Op(op)));
        }
        Icon::Right.show(ui);
    }
    ui.add(Label::new(graph_name(model, graph)).truncate());
}

/// `Main graph`, `If: then_branch`, or an entry point's own name.
pub fn graph_name(model: &Model, graph: GraphId) -> String {
    let role = |op: &crate::model::Op| {
        let (role, _) = op.subgraphs.iter().find(|(_, other)| *other == graph)?;
        Some(format!("{}: {role}", op.title()))
    };
    match model[graph].owner.and_then(|op| role(&model[op])) {
        Some(role) => role,
        None if graph == GraphId::MAIN => "Main graph".to_owned(),
        None if model[graph].name.is_empty() => format!("Graph {}", graph.0),
        None => model[graph].name.clone(),
    }
}
