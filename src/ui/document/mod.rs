//! An open model, with everything that the window keeps about it.

mod commands;
mod panels;

use std::sync::Arc;

use egui::Context;

use super::action::Action;
use super::canvas::Event;
use super::history::{History, Place};
use super::inspector::Inspector;
use super::load::{Loaded, Previous, Request};
use super::pane::Pane;
use super::settings::RecentFile;
use super::sidebar::Sidebar;
use super::watch::Watch;
use crate::model::{GraphId, OpId};
use crate::scene::{Item, Marks};

pub struct Document {
    pub pane: Pane,
    pub watch: Watch,
    pub history: History,
    /// The two toggles and the ops marked for a cut. [`Document::marks`] adds the rest.
    pub highlights: Marks,
    /// The finding last gone to, which tells apart several at one op.
    finding: Option<usize>,
    sidebar: Sidebar,
    inspector: Inspector,
}

impl Document {
    pub fn new(ctx: &Context, loaded: Loaded) -> Self {
        let pane = Pane::new(loaded.shown, loaded.selected);
        Self {
            pane,
            watch: Watch::start(ctx, loaded.files),
            history: History::default(),
            highlights: Marks::default(),
            finding: None,
            sidebar: Sidebar::default(),
            inspector: Inspector::default(),
        }
    }

    pub fn reload_request(&self, refuse_damage: bool) -> Request {
        let Pane { options, view, selected, .. } = &self.pane;
        let previous = Some(Previous { scene: self.pane.scene().clone(), selected: *selected, refuse_damage });
        let path = self.pane.model().path.clone();
        Request { path, options: options.clone(), view: view.clone(), previous, ..Request::default() }
    }

    /// Takes the file read again. Whatever holds ids of the old model is dropped.
    pub fn replace(&mut self, ctx: &Context, loaded: Loaded) {
        self.pane.replace(loaded.shown, loaded.selected);
        self.watch = Watch::start(ctx, loaded.files);
        self.history = History::default();
        self.highlights.picked = Arc::default();
        self.finding = None;
    }

    pub fn as_recent(&self) -> RecentFile {
        let options = &self.pane.analysis().options;
        RecentFile {
            path: self.pane.model().path.clone(),
            sizes: options.sizes.clone(),
            target: options.target.clone(),
        }
    }

    fn place(&self) -> Place {
        Place { graph: self.pane.view.graph, selected: self.pane.selected }
    }

    /// Makes a move that Back can undo.
    fn travel(&mut self, change: impl FnOnce(&mut Pane)) {
        let from = self.place();
        change(&mut self.pane);
        self.finding = None;
        self.history.record(from, self.place());
    }

    fn return_to(&mut self, place: Place) {
        match place.selected {
            Some(item) => self.pane.reveal(item),
            None => enter(&mut self.pane, place.graph),
        }
    }

    /// The position of the finding that the selection stands for.
    fn current_finding(&self) -> Option<usize> {
        let analysis = self.pane.analysis();
        let op = match self.pane.selected {
            Some(Item::Op(op)) => Some(op),
            Some(_) => return None,
            None => None,
        };
        let chosen = self.finding.filter(|&at| analysis.findings.get(at).is_some_and(|finding| finding.op == op));
        chosen.or_else(|| analysis.findings.element_offset(analysis.findings_at(op?).next()?))
    }

    fn show_finding(&mut self, position: usize) {
        let Some(op) = self.pane.analysis().findings.get(position).map(|finding| finding.op) else { return };
        self.travel(|pane| match op {
            Some(op) => pane.reveal(Item::Op(op)),
            None => enter(pane, GraphId::MAIN),
        });
        self.finding = Some(position);
    }

    pub fn marks(&self) -> Marks {
        let (model, findings) = (self.pane.model(), &self.pane.analysis().findings);
        let finding = self.current_finding().map(|at| &findings[at]).filter(|finding| !finding.path.is_empty());
        let path = finding
            .iter()
            .flat_map(|finding| finding.path.iter().filter_map(|&tensor| model[tensor].producer).chain(finding.op));
        Marks { selected: self.pane.selected, path: path.collect(), ..self.highlights.clone() }
    }

    /// The ops that an item stands for.
    pub fn ops_of(&self, item: Item) -> Vec<OpId> {
        match item {
            Item::Op(op) => vec![op],
            Item::Group(group) => self.pane.scene().outline().ops(group).to_vec(),
            Item::Tensor(_) => Vec::new(),
        }
    }

    /// Marks an item's ops for a cut or, if all are marked, unmarks them.
    fn toggle_mark(&mut self, item: Item) {
        let mut marked: std::collections::BTreeSet<OpId> = self.highlights.picked.iter().copied().collect();
        let ops = self.ops_of(item);
        if ops.iter().all(|op| marked.contains(op)) {
            ops.iter().for_each(|op| _ = marked.remove(op));
        } else {
            marked.extend(ops);
        }
        self.highlights.picked = marked.into_iter().collect();
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Select(item) | Event::Context(item) => self.travel(|pane| pane.selected = item),
            Event::Pick(item) => {
                if let Some(first) =
                    self.pane.selected.filter(|&first| first != item && self.highlights.picked.is_empty())
                {
                    self.toggle_mark(first);
                }
                self.toggle_mark(item);
                self.pane.selected = None;
            }
            Event::View(view) if view.graph != self.pane.view.graph => self.travel(|pane| enter(pane, view.graph)),
            Event::View(view) => self.pane.view = view,
        }
    }

    /// Applies an action that concerns only this model.
    pub fn apply(&mut self, action: Action) {
        match action {
            Action::Select(item) => self.travel(|pane| pane.selected = Some(item)),
            Action::Reveal(item) => self.travel(|pane| pane.reveal(item)),
            Action::ShowFinding(position) => self.show_finding(position),
            Action::Enter(graph) => self.travel(|pane| enter(pane, graph)),
            Action::SetOpen(group, open) => self.pane.view.set_open(&self.pane.shown.scene, group, open, false),
            Action::SetSizes(sizes) => self.pane.options.sizes = sizes,
            Action::SetTarget(target) => self.pane.options.target = target,
            Action::SwitchRule { name, on: true } => _ = self.pane.options.allowed.remove(name),
            Action::SwitchRule { name, on: false } => _ = self.pane.options.allowed.insert(name.to_owned()),
            Action::ClearMarks => self.highlights.picked = Arc::default(),
            _ => {}
        }
    }
}

fn enter(pane: &mut Pane, graph: GraphId) {
    if pane.view.graph != graph {
        (pane.view.graph, pane.view.focus) = (graph, None);
    }
    pane.selected = None;
}
