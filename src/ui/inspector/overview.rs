//! The pages for many ops at once: a group, a sub-graph, or the whole model.

use egui::Ui;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Page;
use super::operand::Links;
use crate::model::{GraphId, OpId, Severity, TensorId};
use crate::report::counted;
use crate::scene::{GroupId, Item, Origin, Scene};
use crate::ui::action::Action;
use crate::ui::widgets::{self, property};

/// What an overview page needs that takes a pass over the ops, so is worked out once.
#[derive(Default)]
pub struct Census {
    /// The commonest first.
    op_types: Vec<(String, usize)>,
    inputs: Vec<TensorId>,
    outputs: Vec<TensorId>,
    /// Graphs that no op runs, other than this one.
    entry_points: Vec<GraphId>,
}

impl Census {
    pub fn take(scene: &Scene, group: Option<GroupId>) -> Self {
        let (model, graph) = (scene.model(), scene.view().graph);
        let mut counts = FxHashMap::<&str, usize>::default();
        let mut count = |op: OpId| *counts.entry(model[op].title()).or_default() += 1;
        match group {
            Some(group) => scene.outline().ops(group).iter().copied().for_each(&mut count),
            None if graph == GraphId::MAIN => model.op_ids().for_each(&mut count),
            None => model[graph].ops.iter().copied().for_each(&mut count),
        }
        let op_types = counts.into_iter().sorted_by_key(|&(name, count)| (std::cmp::Reverse(count), name));
        let (inputs, outputs) = match group {
            Some(group) => scene.group_ports(group),
            None => (model[graph].inputs.clone(), model[graph].outputs.clone()),
        };
        let entry_points = model.graph_ids().filter(|&other| other != graph && model[other].owner.is_none()).collect();
        Self {
            op_types: op_types.map(|(name, count)| (name.to_owned(), count)).collect(),
            inputs,
            outputs,
            entry_points,
        }
    }
}

impl Page<'_> {
    pub fn group(&mut self, ui: &mut Ui, id: GroupId, census: &Census) {
        let outline = self.scene.outline();
        let group = &outline[id];
        let path = if group.path == group.name { "" } else { &group.path };
        self.heading(ui, &group.name, &counted(outline.ops(id).len(), "op"), path);
        if let Some(repeats) = group.repeats {
            widgets::weak(
                ui,
                format!("{repeats} blocks of {} structure.", if group.uniform { "the same" } else { "like" }),
            );
        }
        if group.origin != Origin::Scope {
            widgets::weak(
                ui,
                "The file names no group here. opscope formed this one from the way the ops are connected.",
            );
        }
        ui.horizontal_wrapped(|ui| {
            let open = self.scene.is_open(id);
            if ui.button(if open { "Fold" } else { "Unfold" }).clicked() {
                self.actions.push(Action::SetOpen(id, !open));
            }
            if let Some(parent) = group.parent {
                widgets::weak(ui, "in");
                self.link_to(ui, &outline[parent].name, Item::Group(parent));
            }
        });
        let is_inside = |op: OpId| outline.ancestry(outline.group_of(op)).contains(&id);
        let faults = self.analysis.findings.iter().take_while(|finding| finding.severity != Severity::Note);
        self.findings(ui, faults.filter(|finding| finding.op.is_some_and(is_inside)));
        self.cost(ui, Some(outline.ops(id)));
        self.contents(ui, census);
    }

    pub fn graph(&mut self, ui: &mut Ui, census: &Census) {
        let (model, id) = (self.model, self.scene.view().graph);
        if id == GraphId::MAIN {
            self.heading(ui, &widgets::file_name(&model.path), "", "");
            widgets::weak(ui, &model.description);
            let findings = &self.analysis.findings;
            // With nothing worse to open on, a crash on some other target may be the reason for the visit.
            let is_quiet = findings.first().is_none_or(|finding| finding.severity == Severity::Note);
            let elsewhere = findings.iter().filter(|finding| is_quiet && finding.target.is_some());
            let elsewhere = elsewhere
                .unique_by(|finding| finding.target.map(|target| (&target.runtime.id, target.release)))
                .take(2);
            self.findings(ui, findings.iter().filter(|finding| finding.op.is_none()).chain(elsewhere));
            widgets::section(ui, "Model");
            widgets::capped(ui, "properties", model.properties.iter(), |ui, (name, text)| {
                property(ui, name, |ui| widgets::value(ui, text));
            });
            self.cost(ui, None);
        } else {
            self.heading(ui, "Sub-graph", &counted(model[id].ops.len(), "op"), &model[id].name);
            if let Some(owner) = model[id].owner {
                widgets::section(ui, "Run by");
                self.op_row(ui, owner);
            }
        }
        if !census.entry_points.is_empty() {
            widgets::section(ui, "Other graphs");
            widgets::capped(ui, "graphs", census.entry_points.iter(), |ui, &graph| {
                self.graph_row(ui, &crate::ui::toolbar::graph_name(model, graph), graph);
            });
        }
        self.contents(ui, census);
    }

    fn contents(&mut self, ui: &mut Ui, census: &Census) {
        self.tensors(ui, "Inputs", &census.inputs, Links::Consumers);
        self.tensors(ui, "Outputs", &census.outputs, Links::Producer);
        widgets::section(ui, "Ops");
        ui.spacing_mut().item_spacing.y = 0.0;
        widgets::capped(ui, "op types", census.op_types.iter(), |ui, (name, count)| {
            if widgets::list_row(ui, name, &count.to_string()).on_hover_text("Search for these").clicked() {
                self.actions.push(Action::Search(name.clone()));
            }
        });
    }
}
