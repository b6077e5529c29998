//! The page for an op.

use egui::Ui;

use super::operand::Links;
use super::{Page, diagram};
use crate::model::{AttributeValue, GraphId, OpId, Port};
use crate::report::counted;
use crate::scene::Item;
use crate::shapes::Reach;
use crate::ui::action::Action;
use crate::ui::widgets;

impl Page<'_> {
    pub fn op(&mut self, ui: &mut Ui, id: OpId) {
        let (op, facts) = (&self.model[id], &self.analysis.shapes[id]);
        let kind =
            if op.variant.is_some() { format!("{}  #{}", op.op_type, op.index) } else { format!("#{}", op.index) };
        self.heading(ui, op.title(), &kind, &op.name);
        if facts.reach == Reach::Never {
            widgets::weak(ui, "This op is in a branch that does not run at these input sizes.");
        }
        self.findings(ui, self.analysis.findings_at(id));
        if let Some(fact) = facts.stretching() {
            diagram::broadcast(ui, op, fact);
        }
        if let Some(fact) = &facts.axes {
            diagram::axes(ui, op, fact);
        }
        self.causes(ui, id);
        if !op.subgraphs.is_empty() {
            widgets::section(ui, "Sub-graphs");
            widgets::capped(ui, "graphs", op.subgraphs.iter(), |ui, (role, graph)| self.graph_row(ui, role, *graph));
        }
        self.ports(ui, "Inputs", &op.inputs, Links::Producer);
        self.ports(ui, "Outputs", &op.outputs, Links::Consumers);
        self.attributes(ui, id);
        self.details(ui, id);
        self.cost(ui, Some(&[id]));
    }

    pub fn graph_row(&mut self, ui: &mut Ui, name: &str, graph: GraphId) {
        let size = counted(self.model[graph].ops.len(), "op");
        if widgets::list_row(ui, &format!("Enter {name}"), &size).clicked() {
            self.actions.push(Action::Enter(graph));
        }
    }

    fn ports(&mut self, ui: &mut Ui, title: &str, ports: &[Port], links: Links) {
        if !ports.is_empty() {
            widgets::section(ui, title);
        }
        widgets::capped(ui, title, ports.iter(), |ui, port| match port.tensor {
            Some(tensor) => self.operand(ui, Some(&port.role), tensor, links),
            None => drop(widgets::weak(ui, format!("{} is omitted", port.role))),
        });
    }

    fn attributes(&mut self, ui: &mut Ui, op: OpId) {
        let attributes = &self.model[op].attributes;
        let listed = attributes.iter().filter(|attribute| !matches!(attribute.value, AttributeValue::Graph(_)));
        let listed: Vec<_> = listed.collect();
        if !listed.is_empty() {
            widgets::section(ui, "Attributes");
        }
        widgets::capped(ui, "attributes", listed.into_iter(), |ui, attribute| match attribute.value {
            AttributeValue::Tensor(tensor) => self.operand(ui, Some(&attribute.name), tensor, Links::Producer),
            ref value => widgets::property(ui, &attribute.name, |ui| widgets::value(ui, value)),
        });
    }

    fn details(&mut self, ui: &mut Ui, op: OpId) {
        let (notes, outline) = (&self.model[op].notes, self.scene.outline());
        let group = outline.group_of(op);
        if group.is_some() || !notes.is_empty() {
            widgets::section(ui, "Details");
        }
        if let Some(group) = group {
            widgets::property(ui, "group", |ui| self.link_to(ui, &outline[group].path, Item::Group(group)));
        }
        for (name, text) in notes {
            widgets::property(ui, name, |ui| widgets::value(ui, text));
        }
    }
}
