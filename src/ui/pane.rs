//! One model's picture: what is wanted, what is shown, and the job that closes the gap.

use std::sync::Arc;

use egui::Context;

use super::canvas::Canvas;
use super::load::{ANALYSING, LAYING_OUT, Shown};
use super::task::Task;
use crate::analysis::{Analysis, Options};
use crate::model::Model;
use crate::scene::{Item, Scene, View};

pub struct Pane {
    pub shown: Shown,
    pub canvas: Canvas,
    pub selected: Option<Item>,
    /// Change these two freely; [`Pane::catch_up`] makes the scene follow.
    pub options: Options,
    pub view: View,
    job: Option<Job>,
}

struct Job {
    options: Options,
    view: View,
    task: Task<Result<Shown, String>>,
}

impl Pane {
    pub fn new(shown: Shown, selected: Option<Item>) -> Self {
        let mut canvas = Canvas::default();
        selected.into_iter().for_each(|item| canvas.reveal(item));
        let (options, view) = (shown.scene.analysis().options.clone(), shown.scene.view().clone());
        Self { shown, canvas, selected, options, view, job: None }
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

    /// Takes the same file read again. The canvas keeps its place.
    pub fn replace(&mut self, shown: Shown, selected: Option<Item>) {
        self.shown = shown;
        self.selected = selected;
        self.cancel();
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
            let result = result.map(|shown| self.shown = shown);
            self.cancel();
            return result;
        }
        Ok(())
    }

    /// Starts a job if the scene is out of date. One runs at a time, so holding a key down piles up no threads.
    pub fn catch_up(&mut self, ctx: &Context) {
        if self.job.is_some() || (self.options == self.analysis().options && self.view == *self.scene().view()) {
            return;
        }
        let (options, view, previous) = (self.options.clone(), self.view.clone(), self.shown.clone());
        let task = Task::staged(ctx, move |progress| {
            let (mut analysis, mut summary) = (previous.scene.analysis().clone(), previous.summary);
            if options != analysis.options {
                progress.reach(ANALYSING)?;
                analysis = Arc::new(Analysis::new(analysis.model.clone(), options).map_err(|error| error.to_string())?);
                summary = analysis.summary();
            }
            progress.reach(LAYING_OUT)?;
            Ok(Shown { scene: Arc::new(Scene::build(&analysis, &view, Some(&previous.scene))), summary })
        });
        self.job = Some(Job { options: self.options.clone(), view: self.view.clone(), task });
    }
}
