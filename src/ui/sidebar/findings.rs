//! The list of findings. Notes about other targets fold under one line for each target.

use std::collections::BTreeMap;
use std::sync::Arc;

use egui::{Frame, Panel, Rect, ScrollArea, Ui, vec2};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::model::Severity;
use crate::report::{MOST_GAPS, counted, gap_text, plain};

use crate::targets::Target;
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::derived::Identity;
use crate::ui::icons::Icon;
use crate::ui::pane::Pane;
use crate::ui::widgets::{self, Row, TALL_ROW_HEIGHT};

/// A target with no more notes than this starts unfolded.
const FEW_NOTES: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Finding(usize),
    Target(Target, usize),
}

#[derive(Default)]
pub struct FindingsList {
    analysis: Identity<Analysis>,
    /// Every line, folded or not.
    lines: Vec<Line>,
    visible: Vec<Line>,
    /// The user's choices, by target.
    unfolded: FxHashMap<String, bool>,
    followed: Option<usize>,
}

impl FindingsList {
    /// The finding after or before `current` in the list, wrapping round.
    pub fn step(&mut self, analysis: &Arc<Analysis>, current: Option<usize>, forward: bool) -> Option<usize> {
        self.refresh(analysis);
        let position = |line: &Line| if let Line::Finding(position) = *line { Some(position) } else { None };
        let mut order = self.lines.iter().filter_map(position).collect_vec();
        if !forward {
            order.reverse();
        }
        order.iter().skip_while(|&&position| Some(position) != current).nth(1).or(order.first()).copied()
    }

    fn refresh(&mut self, analysis: &Arc<Analysis>) {
        if !self.analysis.follow(analysis) {
            return;
        }
        let mut by_target = BTreeMap::<String, (Target, Vec<Line>)>::new();
        let (mut faults, mut notes) = (Vec::new(), Vec::new());
        for (position, finding) in analysis.findings.iter().enumerate() {
            let list = match finding.target {
                Some(target) => &mut by_target.entry(target.to_string()).or_insert((target, Vec::new())).1,
                None if finding.severity == Severity::Note => &mut notes,
                None => &mut faults,
            };
            list.push(Line::Finding(position));
        }
        let grouped = by_target
            .into_values()
            .flat_map(|(target, lines)| [Line::Target(target, lines.len())].into_iter().chain(lines));
        self.lines = faults.into_iter().chain(grouped).chain(notes).collect();
        self.fold(analysis);
    }

    fn is_unfolded(&self, target: Target, notes: usize) -> bool {
        self.unfolded.get(&target.to_string()).copied().unwrap_or(notes <= FEW_NOTES)
    }

    fn fold(&mut self, analysis: &Analysis) {
        let mut open = true;
        let mut is_visible = |line: &Line| match *line {
            Line::Target(target, notes) => {
                open = self.is_unfolded(target, notes);
                true
            }
            Line::Finding(position) => open || analysis.findings[position].target.is_none(),
        };
        self.visible = self.lines.iter().copied().filter(|line| is_visible(line)).collect();
    }

    fn set_unfolded(&mut self, analysis: &Analysis, target: Target, unfolded: bool) {
        self.unfolded.insert(target.to_string(), unfolded);
        self.fold(analysis);
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        pane: &Pane,
        current: Option<usize>,
        wants_focus: bool,
        actions: &mut Vec<Action>,
    ) {
        let analysis = pane.analysis();
        self.refresh(analysis);
        let mut follow = None;
        if let Some(position) = current.filter(|_| current != self.followed) {
            analysis.findings[position].target.into_iter().for_each(|target| self.set_unfolded(analysis, target, true));
            follow = self.visible.iter().position(|&line| line == Line::Finding(position));
        }
        self.followed = current;

        let foot = Panel::bottom("findings foot").frame(Frame::new().inner_margin(6)).show_separator_line(false);
        foot.exact_size(32.0).show(ui, |ui| footer(ui, analysis, actions));
        if analysis.findings.first().is_none_or(|finding| finding.severity == Severity::Note) {
            all_clear(ui, pane, actions);
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut toggled = None;
        let list = ScrollArea::vertical().id_salt("findings").auto_shrink(false).min_scrolled_height(0.0);
        list.show_rows(ui, TALL_ROW_HEIGHT, self.visible.len(), |ui, range| {
            widgets::scroll_to_row(ui, follow, range.start, TALL_ROW_HEIGHT);
            if wants_focus && !range.is_empty() {
                widgets::focus_next(ui);
            }
            for index in range {
                ui.push_id(index, |ui| match self.visible[index] {
                    Line::Finding(position) => finding_row(ui, analysis, position, current == Some(position), actions),
                    Line::Target(target, notes) => {
                        let open = self.is_unfolded(target, notes);
                        let (folds, selects) = target_row(ui, target, notes, open);
                        toggled = toggled.or(folds.then_some((target, !open)));
                        if selects {
                            let first = analysis.findings.iter().position(|finding| finding.target == Some(target));
                            actions.extend(first.map(Action::ShowFinding));
                            actions.push(Action::SetTarget(Some(target.to_string())));
                        }
                    }
                });
            }
        });
        toggled.into_iter().for_each(|(target, open)| self.set_unfolded(analysis, target, open));
    }
}

fn finding_row(ui: &mut Ui, analysis: &Analysis, position: usize, selected: bool, actions: &mut Vec<Action>) {
    let (model, finding) = (&analysis.model, &analysis.findings[position]);
    let place = finding.op.map(|op| model.op_label(op)).unwrap_or_default();
    let row = Row {
        icon: Some(Icon::Severity(finding.severity)),
        title: finding.rule.name,
        aside: &place,
        detail: Some(finding.headline()),
        indent: if finding.target.is_some() { 14.0 } else { 0.0 },
        selected,
        ..Row::default()
    };
    if row.show(ui).on_hover_text(format!("{place}\n{}.", finding.headline()).trim_start()).clicked() {
        actions.push(Action::ShowFinding(position));
    }
}

/// Returns whether the row was clicked, and whether its button was.
fn target_row(ui: &mut Ui, target: Target, notes: usize, open: bool) -> (bool, bool) {
    let detail = format!("{} for this target", counted(notes, "note"));
    let icon = Some(if open { Icon::Down } else { Icon::Right });
    let row = Row { icon, title: &target.title(), detail: Some(&detail), ..Row::default() }.show(ui);
    let corner = Rect::from_min_size(row.rect.right_bottom() - vec2(58.0, 21.0), vec2(52.0, 18.0));
    let select = ui.place(corner, egui::Button::new(egui::RichText::new("Select").small()).small());
    let name = format!("Select {}", target.title());
    (row.clicked(), select.accessible_name(name).on_hover_text("Check the model against this target").clicked())
}

fn all_clear(ui: &mut Ui, pane: &Pane, actions: &mut Vec<Action>) {
    Frame::new().inner_margin(6).show(ui, |ui| {
        let unchecked = pane.shown.summary.unchecked_ops;
        ui.horizontal(|ui| {
            if unchecked == 0 { Icon::Ok } else { Icon::Severity(Severity::Note) }.show(ui);
            ui.label("No errors or warnings");
        });
        for gap in pane.shown.summary.gaps.iter().take(MOST_GAPS) {
            widgets::weak(ui, plain(&gap_text(pane.model(), gap)));
            actions.extend(widgets::link(ui, "Go there").clicked().then_some(Action::Reveal(gap.cause.place.into())));
        }
    });
}

fn footer(ui: &mut Ui, analysis: &Analysis, actions: &mut Vec<Action>) {
    let rules = match analysis.options.allowed.len() {
        0 => "Rules".to_owned(),
        off => format!("{} off", counted(off, "rule")),
    };
    let link = |ui: &mut Ui, text: &str, command: Command| {
        widgets::link(ui, text).on_hover_text(command.hint(ui.ctx())).clicked().then_some(Action::Command(command))
    };
    let copy = |ui: &mut Ui| link(ui, "Copy report", Command::CopyReport);
    let (copy, rules) = egui::Sides::new().show(ui, copy, |ui| link(ui, &rules, Command::Rules));
    actions.extend(copy.or(rules));
}
