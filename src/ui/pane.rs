//! One model's picture: what is wanted, what is shown, and the job that closes the gap.

use std::sync::Arc;

use egui::Context;

use super::action::Action;
use super::canvas::Canvas;
use super::load::{ANALYSING, LAYING_OUT, Loaded, Previous, Request, Shown};
use super::task::{self, Task};
use super::watch::Watch;
use crate::analysis::{Analysis, Options};
use crate::model::{GraphId, Model};
use crate::parallel::Cores;
use crate::scene::{Item, Scene, View};

pub struct Pane {
    pub shown: Shown,
    pub canvas: Canvas,
    pub selected: Option<Item>,
    /// Change these two freely; [`Pane::catch_up`] makes the scene follow.
    pub options: Options,
    pub view: View,
    pub watch: Watch,
    job: Option<Job>,
    /// The scene before this one, held until the canvas has let go of it and it can be freed elsewhere.
    retired: Option<Arc<Scene>>,
}

struct Job {
    options: Options,
    view: View,
    task: Task<Result<Shown, String>>,
}

impl Pane {
    pub fn new(ctx: &Context, Loaded { shown, selected, files, .. }: Loaded) -> Self {
        let mut canvas = Canvas::default();
        selected.into_iter().for_each(|item| canvas.reveal(item));
        let (options, view) = (shown.scene.analysis().options.clone(), shown.scene.view().clone());
        Self { shown, canvas, selected, options, view, watch: Watch::start(ctx, files), job: None, retired: None }
    }

    pub fn scene(&self) -> &Arc<Scene> {
        &self.shown.scene
    }

    pub fn analysis(&self) -> &Arc<Analysis> {
        self.scene().analysis()
    }

    pub fn model(&self) -> &Model {
        self.scene().model()
    }

    pub fn reload_request(&self, refuse_damage: bool) -> Request {
        let previous = Some(Previous { scene: self.scene().clone(), selected: self.selected, refuse_damage });
        let (path, options, view) = (self.model().path.clone(), self.options.clone(), self.view.clone());
        Request { path, options, view, previous, ..Request::default() }
    }

    /// Takes the same file read again. The canvas keeps its place.
    pub fn replace(&mut self, ctx: &Context, loaded: Loaded) {
        let (canvas, retired) = (std::mem::take(&mut self.canvas), Some(self.scene().clone()));
        *self = Self { canvas, retired, ..Self::new(ctx, loaded) };
    }

    /// Applies an action if it concerns only this picture, and otherwise returns it.
    pub fn apply(&mut self, action: Action) -> Option<Action> {
        match action {
            Action::Select(item) => self.selected = item,
            Action::Reveal(item) => self.reveal(item),
            Action::Enter(graph) => self.enter(graph),
            Action::SetOpen(group, open) => self.view.set_open(&self.shown.scene, group, open, false),
            Action::SetSizes(sizes) => self.options.sizes = sizes,
            Action::SetTarget(target) => self.options.target = target,
            Action::SwitchRule { name, on: true } => _ = self.options.allowed.remove(name),
            Action::SwitchRule { name, on: false } => _ = self.options.allowed.insert(name.to_owned()),
            other => return Some(other),
        }
        None
    }

    pub fn enter(&mut self, graph: GraphId) {
        if self.view.graph != graph {
            (self.view.graph, self.view.focus) = (graph, None);
        }
        self.selected = None;
    }

    pub fn reveal_or_deselect(&mut self, item: Option<Item>) {
        self.selected = None;
        item.into_iter().for_each(|item| self.reveal(item));
    }

    pub fn reveal(&mut self, item: Item) {
        self.selected = Some(item);
        self.view.reveal(&self.shown.scene, item);
        self.canvas.reveal(item);
    }

    /// The stage of the job under way.
    pub fn stage(&self) -> Option<&'static str> {
        self.job.as_ref().map(|job| job.task.stage())
    }

    /// Goes back to wanting what is shown.
    pub fn cancel(&mut self) {
        self.job = None;
        self.options = self.analysis().options.clone();
        self.view = self.scene().view().clone();
    }

    /// Takes a finished job's result, unless the user has asked for something else since it began.
    pub fn poll(&mut self) -> Result<(), String> {
        let Some(result) = self.job.as_ref().and_then(|job| job.task.poll()) else { return Ok(()) };
        if self.job.take().is_some_and(|job| job.options == self.options && job.view == self.view) {
            let result = result.map(|shown| self.retired = Some(std::mem::replace(&mut self.shown, shown).scene));
            self.cancel();
            return result;
        }
        Ok(())
    }

    /// Starts a job if the scene is out of date. One runs at a time, so holding a key down piles up no threads.
    pub fn catch_up(&mut self, ctx: &Context) {
        self.retired.take().into_iter().for_each(task::discard);
        if self.job.is_some() || (self.options == self.analysis().options && self.view == *self.scene().view()) {
            return;
        }
        let (options, view, previous) = (self.options.clone(), self.view.clone(), self.scene().clone());
        let task = Task::staged(ctx, move |progress| {
            let mut analysis = previous.analysis().clone();
            if options != analysis.options {
                progress.reach(ANALYSING)?;
                analysis = Arc::new(Analysis::new(analysis.model.clone(), options).map_err(|error| error.to_string())?);
            }
            progress.reach(LAYING_OUT)?;
            let cores = Cores::for_graph(analysis.model.ops.len());
            let (scene, summary) =
                cores.join(|| Scene::build(&analysis, &view, Some(&previous)), || analysis.summary().clone());
            Ok(Shown { scene: Arc::new(scene), summary })
        });
        self.job = Some(Job { options: self.options.clone(), view: self.view.clone(), task });
    }
}
