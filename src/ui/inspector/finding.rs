//! A finding's card: what is wrong, where it comes from, and what to change.

use egui::{CollapsingHeader, Label, RichText, Ui};
use itertools::Itertools;

use super::Page;
use crate::checks::{Finding, Rule};
use crate::model::OpId;
use crate::report::counted;
use crate::scene::Item;
use crate::ui::action::Action;
use crate::ui::theme::Tokens;
use crate::ui::widgets;

/// The findings list has the rest.
const MOST_CARDS: usize = 4;

impl Page<'_> {
    pub fn findings<'f>(&mut self, ui: &mut Ui, mut findings: impl Iterator<Item = &'f Finding>) {
        for (position, finding) in findings.by_ref().take(MOST_CARDS).enumerate() {
            ui.add_space(4.0);
            let color = Tokens::of(ui).severity(finding.severity);
            ui.push_id(position, |ui| widgets::card(ui, Some(color), |ui| self.finding(ui, finding)));
        }
        match findings.count() {
            0 => {}
            more => drop(widgets::weak(ui, format!("{} more in the list.", counted(more, "finding")))),
        }
    }

    /// Where the sizes came from. It can run long, so it follows the diagram instead of pushing it out of sight.
    pub fn causes(&mut self, ui: &mut Ui, op: OpId) {
        let causes = self.analysis.findings_at(op).flat_map(|finding| &finding.causes).unique().collect_vec();
        if !causes.is_empty() {
            widgets::section(ui, "Cause");
        }
        for cause in causes {
            ui.label(cause);
        }
    }

    fn finding(&mut self, ui: &mut Ui, finding: &Finding) {
        let color = Tokens::of(ui).severity(finding.severity);
        ui.horizontal(|ui| {
            widgets::severity_icon(ui, finding.severity);
            let title = format!("{}: {}", finding.severity.name(), finding.rule.name);
            ui.add(Label::new(RichText::new(title).color(color)).truncate());
        });
        ui.label(format!("{}.", finding.headline()));
        if !finding.details().is_empty() {
            widgets::weak(ui, finding.details());
        }
        paragraph(ui, "Fix", &finding.help);
        if let Some(op) = finding.op.filter(|&op| self.selected != Some(Item::Op(op))) {
            self.link_to(ui, format!("Go to {}", self.model.op_label(op)), Item::Op(op));
        }
        if let Some(target) = finding.target
            && ui.add(egui::Button::new(format!("Check against {}", target.title())).wrap()).clicked()
        {
            self.actions.extend(finding.op.map(|op| Action::Reveal(Item::Op(op))));
            self.actions.push(Action::SetTarget(Some(target.to_string())));
        }
        ui.visuals_mut().indent_has_left_vline = false;
        CollapsingHeader::new(RichText::new("About this rule").small().weak()).show_unindented(ui, |ui| {
            explanation(ui, finding.rule);
            if widgets::link(ui, "Switch this rule off").clicked() {
                self.actions.push(Action::SwitchRule { name: finding.rule.name, on: false });
            }
        });
    }
}

fn paragraph(ui: &mut Ui, title: &str, text: &str) {
    ui.add_space(3.0);
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        ui.label(widgets::section_title(ui, title));
        ui.label(text);
    });
}

pub fn explanation(ui: &mut Ui, rule: &Rule) {
    ui.label(format!("{} {}", rule.what, rule.why));
    paragraph(ui, "Example", rule.example);
    paragraph(ui, "Usual fix", rule.fix);
    if !rule.messages.is_empty() {
        paragraph(ui, "Runtime messages", &rule.messages.join("\n"));
    }
}
