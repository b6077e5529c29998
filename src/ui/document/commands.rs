//! The commands that act on an open model.

use egui::Context;

use super::{Document, Drawer};
use crate::layout::Direction;
use crate::model::GraphId;
use crate::scene::{Focus, Folding, GroupId, Item, Reach};
use crate::ui::action::Action;
use crate::ui::command::{Command, State};
use crate::ui::sidebar::Tab;
use crate::ui::task;
use crate::{export, report};

const ZOOM_STEP: f64 = 1.25;

impl Document {
    pub fn state_of(&self, command: Command) -> State {
        let (view, selected) = (&self.pane.view, self.pane.selected);
        let enabled = |enabled: bool| if enabled { State::Ready } else { State::Disabled };
        match command {
            Command::NextFinding | Command::PreviousFinding => enabled(!self.pane.analysis().findings.is_empty()),
            Command::Back => enabled(self.history.can_go_back()),
            Command::Forward => enabled(self.history.can_go_forward()),
            Command::EnterGraph => enabled(self.selected_subgraph().is_some()),
            Command::LeaveGraph => enabled(view.graph != GraphId::MAIN),
            Command::CopyName | Command::FocusUpstream | Command::FocusDownstream | Command::FocusNeighbours => {
                enabled(selected.is_some())
            }
            Command::MarkForCut => enabled(matches!(selected, Some(Item::Op(_) | Item::Group(_)))),
            Command::ClearFocus => enabled(view.focus.is_some()),
            Command::ToggleFold => enabled(self.selected_group().is_some()),
            Command::StopComparing | Command::Differences if self.other.is_none() => State::Disabled,
            Command::Differences => State::Checked(self.drawer == Some(Drawer::Differences)),
            Command::Cost => State::Checked(self.drawer == Some(Drawer::Cost)),
            Command::ScanWeights => State::Checked(self.drawer == Some(Drawer::Weights)),
            Command::PickBroadcasts => State::Checked(self.highlights.broadcasts),
            Command::PickReductions => State::Checked(self.highlights.reductions),
            Command::ShowArithmetic => State::Checked(view.show_arithmetic),
            Command::Horizontal => State::Checked(view.direction == Direction::LeftToRight),
            _ => State::Ready,
        }
    }

    /// Runs a command. What needs the rest of the window is returned as an action.
    pub fn run(&mut self, ctx: &Context, command: Command) -> Option<Action> {
        match command {
            Command::ExportSvg => return Some(self.export(ctx, "svg")),
            Command::ExportPng => return Some(self.export(ctx, "png")),
            Command::CopyReport => {
                ctx.copy_text(report::markdown(self.pane.analysis()));
                return Some(Action::Notify("Copied the report as Markdown".to_owned()));
            }
            Command::CopyName => {
                let name = self.name_of(self.pane.selected?);
                ctx.copy_text(name.clone());
                return Some(Action::Notify(format!("Copied {name}")));
            }
            Command::NextFinding => self.step_findings(true),
            Command::PreviousFinding => self.step_findings(false),
            Command::Back => self.history.back(self.place()).into_iter().for_each(|place| self.return_to(place)),
            Command::Forward => self.history.forward(self.place()).into_iter().for_each(|place| self.return_to(place)),
            Command::GoToInputs => self.panes_mut().for_each(|pane| pane.canvas.home()),
            Command::EnterGraph => return self.selected_subgraph().map(Action::Enter),
            Command::LeaveGraph => {
                let owner = self.pane.model()[self.pane.view.graph].owner;
                return Some(owner.map_or(Action::Enter(GraphId::MAIN), |op| Action::Reveal(Item::Op(op))));
            }
            Command::EditSizes => self.sidebar.inputs.focus(),
            Command::Deselect if self.panes().all(|pane| pane.selected.is_none()) => {
                self.search.set_query("");
                return Some(Action::ClearMarks);
            }
            Command::Search => self.search.focus(),
            Command::Cost => self.toggle_drawer(Drawer::Cost),
            Command::ScanWeights => self.toggle_drawer(Drawer::Weights),
            Command::Differences => self.toggle_drawer(Drawer::Differences),
            Command::StopComparing => {
                task::discard(self.other.take());
                self.drawer.take_if(|drawer| *drawer == Drawer::Differences);
            }
            Command::Deselect => self.travel(|pane| pane.selected = None),
            Command::PickBroadcasts => self.highlights.broadcasts ^= true,
            Command::PickReductions => self.highlights.reductions ^= true,
            Command::ToggleFold => {
                let group = self.selected_group()?;
                self.apply(Action::Select(Some(Item::Group(group))));
                return Some(Action::SetOpen(group, !self.pane.scene().is_open(group)));
            }
            Command::FoldAll => self.panes_mut().for_each(|pane| pane.view.set_folding(Folding::Closed)),
            Command::UnfoldAll => self.panes_mut().for_each(|pane| pane.view.set_folding(Folding::Open)),
            Command::ShowArithmetic => {
                let shown = !self.pane.view.show_arithmetic;
                self.panes_mut().for_each(|pane| pane.view.show_arithmetic = shown);
            }
            Command::Horizontal => {
                let is_upright = self.pane.view.direction == Direction::TopDown;
                let direction = if is_upright { Direction::LeftToRight } else { Direction::TopDown };
                self.panes_mut().for_each(|pane| pane.view.direction = direction);
            }
            Command::FocusUpstream => self.focus(Reach::Upstream),
            Command::FocusDownstream => self.focus(Reach::Downstream),
            Command::FocusNeighbours => self.focus(Reach::Neighbours),
            Command::ClearFocus => self.pane.view.focus = None,
            Command::Fit => self.panes_mut().for_each(|pane| pane.canvas.fit()),
            Command::ZoomIn => self.panes_mut().for_each(|pane| pane.canvas.zoom_by(ZOOM_STEP)),
            Command::ZoomOut => self.panes_mut().for_each(|pane| pane.canvas.zoom_by(1.0 / ZOOM_STEP)),
            Command::ActualSize => self.panes_mut().for_each(|pane| pane.canvas.set_zoom(1.0)),
            Command::ShowFindings => (self.sidebar.tab, self.sidebar.wants_focus) = (Tab::Findings, true),
            Command::GoToInspector => self.inspector.wants_focus = true,
            Command::ShowOutline => (self.sidebar.tab, self.sidebar.wants_focus) = (Tab::Outline, true),
            Command::MarkForCut => self.toggle_mark(self.pane.selected?),
            _ => {}
        }
        None
    }

    pub fn name_of(&self, item: Item) -> String {
        match item {
            Item::Op(op) => self.pane.model().op_label(op).into_owned(),
            Item::Tensor(tensor) => self.pane.model()[tensor].name.clone(),
            Item::Group(group) => self.pane.scene().outline()[group].path.clone(),
        }
    }

    fn toggle_drawer(&mut self, drawer: Drawer) {
        self.drawer = Some(drawer).filter(|_| self.drawer != Some(drawer));
    }

    fn selected_subgraph(&self) -> Option<GraphId> {
        let Item::Op(op) = self.pane.selected? else { return None };
        self.pane.model()[op].subgraphs.first().map(|&(_, graph)| graph)
    }

    /// The selected group, or the one round the selected op.
    fn selected_group(&self) -> Option<GroupId> {
        match self.pane.selected? {
            Item::Group(group) => Some(group),
            Item::Op(op) => self.pane.scene().outline().group_of(op),
            Item::Tensor(_) => None,
        }
    }

    fn focus(&mut self, reach: Reach) {
        if let Some(item) = self.pane.selected {
            self.pane.reveal(item);
            self.pane.view.focus = Some(Focus { item, reach });
        }
    }

    fn step_findings(&mut self, forward: bool) {
        self.sidebar.tab = Tab::Findings;
        if let Some(next) = self.sidebar.findings.step(self.pane.analysis(), self.current_finding(), forward) {
            self.show_finding(next);
        }
    }

    fn export(&self, ctx: &Context, extension: &str) -> Action {
        let (scene, marks, dark) = (self.pane.scene().clone(), self.marks(), ctx.theme() == egui::Theme::Dark);
        let stem = scene.model().path.file_stem().unwrap_or_default().to_string_lossy();
        Action::Save {
            title: format!("Export as {}", extension.to_uppercase()),
            file_name: format!("{stem}.{extension}"),
            write: Box::new(move |path| export::save(&scene, &marks, dark, path).map_err(|error| error.to_string())),
        }
    }
}
