//! The job that turns a path into a picture: read, analyse, lay out, and choose where to land.

use std::path::PathBuf;
use std::sync::Arc;

use super::settings::RecentFile;
use super::task::{Progress, Task};
use super::watch::Snapshot;
use crate::analysis::{Analysis, Options, Summary};
use crate::formats;
use crate::model::{Model, Problem, ProblemKind, Severity};
use crate::scene::{Focus, Item, Scene, View};
use crate::targets::Target;

pub const ANALYSING: &str = "Inferring shapes";
pub const LAYING_OUT: &str = "Laying out";

/// A scene, with the counts that the status bar shows.
#[derive(Clone)]
pub struct Shown {
    pub scene: Arc<Scene>,
    pub summary: Summary,
}

#[derive(Default)]
pub struct Request {
    pub path: PathBuf,
    pub options: Options,
    /// Their sizes and target apply where `options` gives none.
    pub recent: Vec<RecentFile>,
    pub view: View,
    pub select: Option<String>,
    pub previous: Option<Previous>,
}

/// What a reload replaces.
pub struct Previous {
    pub scene: Arc<Scene>,
    pub selected: Option<Item>,
    /// Set when the user did not ask for the reload: a file that is being written must not replace a whole one.
    pub refuse_damage: bool,
}

pub struct Loaded {
    pub shown: Shown,
    pub selected: Option<Item>,
    pub files: Snapshot,
    /// What was asked for and could not be done, though the model opened.
    pub complaint: Option<String>,
    /// Sizes or a target from an earlier run were applied.
    pub recalled: bool,
}

/// A request under way.
pub struct Load {
    pub path: PathBuf,
    pub is_reload: bool,
    pub task: Task<Result<Loaded, String>>,
}

impl Request {
    pub fn start(self, ctx: &egui::Context) -> Load {
        let (path, is_reload) = (self.path.clone(), self.previous.is_some());
        Load { path, is_reload, task: Task::staged(ctx, move |progress| self.run(progress)) }
    }

    fn run(mut self, progress: &Progress) -> Result<Loaded, String> {
        progress.reach("Reading")?;
        // Links stay as they are: in a Hugging Face cache the weights lie beside the link, not beside its target.
        let path = std::path::absolute(&self.path).unwrap_or(self.path);
        let mut files = Snapshot::of(vec![path.clone()]);
        let model = Arc::new(formats::load(&path).map_err(|error| error.to_string())?);
        files.extend(watched_files(&model));
        if let Some(previous) = self.previous.as_ref().filter(|previous| previous.refuse_damage)
            && let (None, Some(problem)) = (damage(previous.scene.model()), damage(&model))
        {
            let first_sentence = problem.message.split(". ").next().unwrap_or_default().trim_end_matches('.');
            return Err(format!("{first_sentence}. Reload (F5) shows what can be read."));
        }

        progress.reach(ANALYSING)?;
        let recalled = recall(&mut self.options, &self.recent, &model);
        let mut complaint = drop_unusable(&mut self.options, &model);
        let analysis = Arc::new(Analysis::new(model, self.options).map_err(|error| error.to_string())?);

        progress.reach(LAYING_OUT)?;
        let focus = self.view.focus.take();
        let mut scene = Scene::build(&analysis, &self.view, None);
        let mut view = scene.view().clone();
        let selected = if let Some(previous) = &self.previous {
            let again = |item: Item| previous.scene.counterpart(item, &scene);
            view.focus = focus.and_then(|focus| Some(Focus { item: again(focus.item)?, ..focus }));
            previous.selected.and_then(again)
        } else {
            let named = self.select.as_deref().and_then(|name| scene.item_named(name));
            if let (Some(name), None) = (&self.select, named) {
                complaint = Some(format!("there is no op, tensor or group named \"{name}\""));
            }
            named.or_else(|| first_fault(&analysis)).inspect(|&item| _ = view.reveal(&scene, item))
        };
        if view != *scene.view() {
            progress.reach(LAYING_OUT)?;
            scene = Scene::build(&analysis, &view, Some(&scene));
        }
        let shown = Shown { scene: Arc::new(scene), summary: analysis.summary().clone() };
        Ok(Loaded { shown, selected, files, complaint, recalled })
    }
}

/// The model's files, and those beside it that would be its weights if they appeared.
fn watched_files(model: &Model) -> impl Iterator<Item = PathBuf> {
    let extensions = formats::by_id(model.format).map_or(&[][..], |format| format.extensions);
    let companions = extensions.iter().map(|extension| model.path.with_extension(extension));
    model.files.iter().map(|file| file.path.clone()).chain([model.path.clone()]).chain(companions)
}

fn damage(model: &Model) -> Option<&Problem> {
    model
        .problems
        .iter()
        .find(|problem| problem.kind == ProblemKind::DamagedFile && problem.severity == Severity::Error)
}

/// Fills in the sizes and target that this file last had, if they still fit it. Returns whether it did.
fn recall(options: &mut Options, recent: &[RecentFile], model: &Model) -> bool {
    let Some(file) = recent.iter().find(|file| file.path == model.path) else { return false };
    let mut earlier = Options { sizes: file.sizes.clone(), target: file.target.clone(), ..Options::default() };
    drop_unusable(&mut earlier, model);
    let before = options.clone();
    if options.sizes.is_empty() {
        options.sizes = earlier.sizes;
    }
    options.target = options.target.take().or(earlier.target);
    *options != before
}

/// Removes sizes and a target that do not fit the model, so that it still opens, and says why.
fn drop_unusable(options: &mut Options, model: &Model) -> Option<String> {
    let sizes = options.sizes.check(model).err().inspect(|_| options.sizes = Default::default());
    let target = Target::resolve(options.target.as_deref(), model).err().inspect(|_| options.target = None);
    sizes.map(|error| error.to_string()).or(target.map(|error| error.to_string()))
}

fn first_fault(analysis: &Analysis) -> Option<Item> {
    analysis.findings.first().filter(|finding| finding.severity != Severity::Note)?.op.map(Item::Op)
}
