//! The tree of groups and ops. It mirrors the folds of the graph, and folding either folds both.

use std::sync::Arc;

use egui::{Key, Rect, ScrollArea, Ui, vec2};
use rustc_hash::FxHashMap;

use crate::model::{OpId, Severity};
use crate::scene::{GroupId, Item, Scene};
use crate::ui::action::Action;
use crate::ui::derived::Identity;
use crate::ui::icons::Icon;
use crate::ui::widgets::{self, ROW_HEIGHT, Row};

const INDENT: f32 = 12.0;

struct Line {
    item: Item,
    depth: usize,
}

#[derive(Default)]
pub struct OutlineTree {
    scene: Identity<Scene>,
    lines: Vec<Line>,
    worst: FxHashMap<Item, Severity>,
    followed: Option<Item>,
}

impl OutlineTree {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        scene: &Arc<Scene>,
        selected: Option<Item>,
        wants_focus: bool,
        actions: &mut Vec<Action>,
    ) {
        if self.scene.follow(scene) {
            (self.lines, self.worst) = (lines(scene), worst(scene));
        }
        if self.lines.is_empty() {
            widgets::weak(ui, "This graph has no ops.");
        }
        let mut follow = None;
        if self.followed != selected {
            follow = self.lines.iter().position(|line| Some(line.item) == selected);
            self.followed = selected.filter(|_| follow.is_some());
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        let list = ScrollArea::vertical().id_salt("outline").auto_shrink(false);
        list.show_rows(ui, ROW_HEIGHT, self.lines.len(), |ui, range| {
            widgets::scroll_to_row(ui, follow, range.start, ROW_HEIGHT);
            if wants_focus && !range.is_empty() {
                widgets::focus_next(ui);
            }
            for line in &self.lines[range] {
                ui.push_id(line.item, |ui| self.line(ui, scene, line, selected, actions));
            }
        });
    }

    fn line(&self, ui: &mut Ui, scene: &Scene, line: &Line, selected: Option<Item>, actions: &mut Vec<Action>) {
        let (model, outline) = (scene.model(), scene.outline());
        let indent = line.depth as f32 * INDENT;
        let worst = self.worst.get(&line.item).map(|&severity| Icon::Severity(severity));
        let row = Row { indent, selected: selected == Some(line.item), badge: worst, ..Row::default() };
        let group = match line.item {
            Item::Group(group) => group,
            Item::Op(op) => {
                let label = model.op_label(op);
                let aside = label.rsplit('/').next().filter(|&name| name != model[op].title()).unwrap_or_default();
                if (Row { title: model[op].title(), aside, indent: indent + 20.0, ..row }).show(ui).clicked() {
                    actions.push(Action::Reveal(line.item));
                }
                return;
            }
            Item::Tensor(_) => return,
        };
        let open = scene.is_open(group);
        let icon = Some(if open { Icon::Down } else { Icon::Right });
        let count = outline.ops(group).len().to_string();
        let response = Row { icon, title: &outline[group].name, aside: &count, ..row }.show(ui);
        let chevron = Rect::from_min_size(response.rect.min, vec2(indent + 24.0, ROW_HEIGHT));
        let on_chevron = response.interact_pointer_pos().is_some_and(|pointer| chevron.contains(pointer));
        let key = if open { Key::ArrowLeft } else { Key::ArrowRight };
        if response.has_focus() {
            let sideways = egui::EventFilter { horizontal_arrows: true, ..Default::default() };
            ui.memory_mut(|memory| memory.set_focus_lock_filter(response.id, sideways));
        }
        let by_key = response.has_focus() && ui.input(|input| input.key_pressed(key));
        if by_key || response.double_clicked() || (response.clicked() && on_chevron) {
            actions.push(Action::SetOpen(group, !open));
        } else if response.clicked() {
            actions.push(Action::Reveal(line.item));
        }
    }
}

/// The visible lines. A group's ops are contiguous in the outline's order, so one pass finds them.
fn lines(scene: &Scene) -> Vec<Line> {
    let (model, outline) = (scene.model(), scene.outline());
    let holds_a_constant = |op: OpId| model[op].output_tensors().any(|tensor| model[tensor].constant.is_some());
    let mut lines = Vec::new();
    let mut previous: Vec<GroupId> = Vec::new();
    for &op in outline.graph_ops(scene.view().graph) {
        let mut path: Vec<GroupId> = outline.ancestry(outline.group_of(op)).collect();
        path.reverse();
        let folded = path.iter().position(|&group| !scene.is_open(group));
        path.truncate(folded.map_or(path.len(), |depth| depth + 1));
        let shared = path.iter().zip(&previous).take_while(|(a, b)| a == b).count();
        lines.extend(
            path.iter().enumerate().skip(shared).map(|(depth, &group)| Line { item: Item::Group(group), depth }),
        );
        if folded.is_none() && !holds_a_constant(op) {
            lines.push(Line { item: Item::Op(op), depth: path.len() });
        }
        previous = path;
    }
    lines
}

/// The gravest error or warning on each op, and inside each group.
fn worst(scene: &Scene) -> FxHashMap<Item, Severity> {
    let outline = scene.outline();
    let mut worst = FxHashMap::<Item, Severity>::default();
    for finding in scene.analysis().findings.iter().filter(|finding| finding.severity != Severity::Note) {
        let Some(op) = finding.op else { continue };
        for item in outline.ancestry(outline.group_of(op)).map(Item::Group).chain([Item::Op(op)]) {
            worst.entry(item).and_modify(|known| *known = finding.severity.min(*known)).or_insert(finding.severity);
        }
    }
    worst
}
