//! An open model, with everything that the window keeps about it.

mod commands;
mod compare;
mod drawer;
mod panels;

use std::sync::Arc;

use egui::Context;

use super::action::Action;
use super::canvas::Event;
use super::history::{History, Place};
use super::inspector::Inspector;
use super::load::Loaded;
use super::pane::Pane;
use super::settings::RecentFile;
use super::sidebar::Sidebar;
use super::task;
use super::tools::{CostPanel, ScanPanel, SearchBox};
use crate::diff;
use crate::model::{GraphId, OpId, Severity, TensorId};
use crate::scene::{Item, Marks};
use compare::Comparison;
use drawer::Drawer;

pub struct Document {
    pub pane: Pane,
    pub other: Option<Comparison>,
    /// The two toggles and the ops marked for a cut. [`Document::marks`] adds the rest.
    pub highlights: Marks,
    pub search: SearchBox,
    pub cost: CostPanel,
    scan: ScanPanel,
    history: History,
    /// The finding last gone to, which tells apart several at one op.
    finding: Option<usize>,
    /// A target was picked with nothing selected, so its first finding is to be shown.
    awaits_findings: bool,
    drawer: Option<Drawer>,
    sidebar: Sidebar,
    inspector: Inspector,
}

impl Document {
    pub fn new(ctx: &Context, loaded: Loaded) -> Self {
        let (other, highlights, search, cost, scan, history, finding, awaits_findings, drawer, sidebar, inspector) =
            Default::default();
        let pane = Pane::new(ctx, loaded);
        Self {
            pane,
            other,
            highlights,
            search,
            cost,
            scan,
            history,
            finding,
            awaits_findings,
            drawer,
            sidebar,
            inspector,
        }
    }

    /// The model, then the one that it is compared with.
    pub fn panes(&self) -> impl Iterator<Item = &Pane> {
        [&self.pane].into_iter().chain(self.other.as_ref().map(|other| &other.pane))
    }

    pub fn panes_mut(&mut self) -> impl Iterator<Item = &mut Pane> {
        [&mut self.pane].into_iter().chain(self.other.as_mut().map(|other| &mut other.pane))
    }

    /// Takes the file read again. Whatever holds ids of the old model is dropped.
    pub fn replace(&mut self, ctx: &Context, loaded: Loaded) {
        self.pane.replace(ctx, loaded);
        self.history = History::default();
        self.highlights.picked = Arc::default();
        self.finding = None;
        self.update_comparison(ctx);
    }

    pub fn compare_with(&mut self, ctx: &Context, loaded: Loaded, is_reload: bool) {
        match &mut self.other {
            Some(other) if is_reload => other.pane.replace(ctx, loaded),
            None if is_reload => {}
            _ => {
                self.other.replace(Comparison::new(Pane::new(ctx, loaded))).into_iter().for_each(task::discard);
                self.drawer = Some(Drawer::Differences);
            }
        }
        self.update_comparison(ctx);
    }

    /// Takes finished work, and starts what follows from it.
    pub fn poll(&mut self, ctx: &Context) -> Result<(), String> {
        let outcome = self.panes_mut().try_for_each(Pane::poll);
        let analysis = self.pane.analysis();
        self.cost.update(ctx, analysis);
        if self.pane.options == analysis.options
            && std::mem::take(&mut self.awaits_findings)
            && analysis.findings.first().is_some_and(|finding| finding.severity != Severity::Note)
        {
            self.show_finding(0);
        }
        self.update_comparison(ctx);
        outcome
    }

    /// Whether the costs or the differences are being worked out. Polling alone finishes those.
    pub fn is_deriving(&self) -> bool {
        self.cost.is_busy() || self.other.as_ref().is_some_and(|other| other.differences.is_busy())
    }

    /// Whether any tool in sight is still working.
    pub fn is_busy(&self) -> bool {
        let is_scanning = self.drawer == Some(Drawer::Weights) && self.scan.is_busy();
        self.is_deriving() || self.search.is_busy() || self.inspector.is_busy() || is_scanning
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
        self.link_from_first();
    }

    fn return_to(&mut self, place: Place) {
        match place.selected {
            Some(item) => self.pane.reveal(item),
            None => self.pane.enter(place.graph),
        }
        self.link_from_first();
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
            None => pane.enter(GraphId::MAIN),
        });
        self.finding = Some(position);
    }

    pub fn marks(&self) -> Marks {
        let (model, findings) = (self.pane.model(), &self.pane.analysis().findings);
        let source = |&tensor: &TensorId| {
            model[tensor].producer.filter(|_| !model[tensor].is_input).map_or(Item::Tensor(tensor), Item::Op)
        };
        let finding = self.current_finding().map(|at| &findings[at]).filter(|finding| !finding.path.is_empty());
        let path = finding.iter().flat_map(|finding| finding.path.iter().map(source).chain(finding.op.map(Item::Op)));
        Marks {
            selected: self.pane.selected,
            path: path.collect(),
            matches: self.search.matches(),
            heat: self.cost.heat(),
            changes: self.other.as_ref().map(|other| other.differences.changes(diff::A)).unwrap_or_default(),
            ..self.highlights.clone()
        }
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
            Event::View(view) if view.graph != self.pane.view.graph => self.travel(|pane| pane.enter(view.graph)),
            Event::View(view) => self.pane.view = view,
        }
    }

    /// Applies an action that concerns the open models.
    pub fn apply(&mut self, action: Action) {
        match action {
            Action::Select(_) | Action::Reveal(_) | Action::Enter(_) => self.travel(|pane| _ = pane.apply(action)),
            Action::RevealOther(item) => _ = self.apply_to_other(Action::Reveal(item)),
            Action::ShowFinding(position) => self.show_finding(position),
            Action::Search(query) => self.search.set_query(query),
            Action::ClearMarks => self.highlights.picked = Arc::default(),
            Action::ClearHeat => self.cost.colour_by(None),
            _ => {
                self.awaits_findings = matches!(action, Action::SetTarget(_)) && self.pane.selected.is_none();
                self.pane.apply(action);
            }
        }
    }
}
