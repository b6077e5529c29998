//! Opening, reloading and saving, and taking the results of work done off the UI thread.

use std::path::{Path, PathBuf};
use std::time::Duration;

use egui::{Align2, FontId, Id, LayerId, Order, Stroke, StrokeKind, Ui};

use super::{App, Dialog};
use crate::diff::{A, B};
use crate::save::refuse_model_files;
use crate::ui::action::Write;
use crate::ui::document::Document;
use crate::ui::load::{Load, Loaded, Request};
use crate::ui::pane::Pane;
use crate::ui::path_prompt::{Answer, PathPrompt};
use crate::ui::status::Work;
use crate::ui::task::{self, Task};
use crate::ui::theme::Tokens;
use crate::ui::widgets::{file_name, sentence};

/// What a path is being asked for.
pub enum Purpose {
    /// As model [`A`], or as [`B`] to compare with.
    Open(usize),
    Save(Write),
}

impl App {
    pub(super) fn open(&mut self, which: usize, path: PathBuf) {
        (self.status.failure, self.dialog) = (None, None);
        let mut request = Request { path, view: self.first_view.clone(), ..Request::default() };
        match &self.document {
            Some(document) if which == B => request.view.direction = document.pane.view.direction,
            _ if which == A => request.recent = self.store.get().recent.clone(),
            _ => {}
        }
        self.opening[which] = Some(request.start(&self.ctx));
    }

    pub(super) fn reload(&mut self) {
        for (slot, pane) in self.opening.iter_mut().zip(self.document.iter().flat_map(Document::panes)) {
            *slot = Some(pane.reload_request(false).start(&self.ctx));
        }
    }

    /// The open model's folder, or else the last one's, or else the current one.
    fn usual_folder(&self) -> PathBuf {
        let open = self.document.as_ref().map(|document| &document.pane.model().path);
        let model =
            open.filter(|path| !self.shelf.holds(path)).or(self.store.get().recent.first().map(|file| &file.path));
        let folder = model.and_then(|path| path.parent()).filter(|folder| folder.is_dir());
        folder.map_or_else(|| std::env::current_dir().unwrap_or_default(), Path::to_owned)
    }

    pub(super) fn ask_for_path(&mut self, title: &str, file_name: Option<&str>, purpose: Purpose) {
        let prompt = PathPrompt::new(&self.ctx, title, &self.usual_folder(), file_name, self.file_dialogs);
        self.dialog = Some(Dialog::Path(prompt, purpose));
    }

    pub(super) fn ask_for_typed_path(&mut self) {
        let prompt = PathPrompt::new(&self.ctx, "Open a model", &self.usual_folder(), None, false);
        self.dialog = Some(Dialog::Path(prompt, Purpose::Open(A)));
    }

    pub(super) fn show_path_prompt(&mut self) {
        let Some(Dialog::Path(mut prompt, purpose)) = self.dialog.take() else { return };
        match (prompt.show(&self.ctx), purpose) {
            (Answer::Waiting, purpose) => return self.dialog = Some(Dialog::Path(prompt, purpose)),
            (Answer::Cancelled, _) => {}
            (Answer::Chosen(path), Purpose::Open(which)) => self.open(which, path),
            (Answer::Chosen(path), Purpose::Save(write)) => self.save(path, write),
        }
        self.ctx.request_repaint();
    }

    /// Fails for a path that is a file of an open model.
    pub(in crate::ui) fn destination_check(&self) -> impl Fn(&Path) -> Result<(), String> + use<> {
        let models: Vec<_> =
            self.document.iter().flat_map(Document::panes).map(|pane| pane.analysis().model.clone()).collect();
        move |path: &Path| {
            models.iter().try_for_each(|model| refuse_model_files(model, path)).map_err(|error| error.to_string())
        }
    }

    fn save(&mut self, path: PathBuf, write: Write) {
        let check = self.destination_check();
        self.saves.push(Task::staged(&self.ctx, move |_| {
            check(&path)?;
            write(&path).map(|()| format!("Saved {}", path.display()))
        }));
    }

    pub(super) fn work(&self) -> Option<Work> {
        let cancellable = |text: String| Work { text, way_out: Some("Cancel") };
        if let Some(Load { path, task, .. }) = self.opening.iter().flatten().next() {
            return Some(cancellable(format!("{}: {}…", file_name(path), task.stage().to_lowercase())));
        }
        if let Some(stage) = self.document.iter().flat_map(Document::panes).find_map(Pane::stage) {
            return Some(cancellable(format!("{stage}…")));
        }
        match &self.dialog {
            Some(Dialog::Path(prompt, _)) if prompt.is_in_system_dialog() => {
                Some(Work { text: "Waiting for the file dialog…".to_owned(), way_out: Some("Type a path instead") })
            }
            _ => (!self.saves.is_empty()).then(|| Work { text: "Saving…".to_owned(), way_out: None }),
        }
    }

    /// Abandons what [`App::work`] reports.
    pub(super) fn give_up(&mut self) {
        self.ctx.request_repaint();
        if let Some(Dialog::Path(prompt, _)) = &mut self.dialog {
            prompt.type_instead();
        }
        self.opening = Default::default();
        self.document.iter_mut().flat_map(Document::panes_mut).for_each(Pane::cancel);
    }

    /// Blocks until what was asked for at launch is ready to draw.
    pub(in crate::ui) fn finish_loading(&mut self) -> Result<(), String> {
        loop {
            self.take_results();
            self.settle();
            let is_working = self.work().is_some() || self.document.as_ref().is_some_and(Document::is_deriving);
            match self.status.failure.take() {
                Some(failure) => return Err(failure),
                None if is_working => std::thread::sleep(Duration::from_micros(250)),
                None => return Ok(()),
            }
        }
    }

    pub(super) fn take_results(&mut self) {
        // The second model waits for the first, which it is put beside.
        let which = if self.opening[A].is_some() { A } else { B };
        if let Some(result) = self.opening[which].as_ref().and_then(|load| load.task.poll()) {
            self.arrive(which, result);
            self.ctx.request_repaint();
        }
        self.saves.retain(|save| {
            let Some(result) = save.poll() else { return true };
            match result {
                Ok(notice) => self.status.notify(notice),
                Err(failure) => self.status.failure = Some(failure),
            }
            false
        });
        let Some(document) = &mut self.document else { return };
        let before = document.as_recent();
        if let Err(failure) = document.poll(&self.ctx) {
            self.status.failure = Some(failure);
        }
        for (slot, pane) in self.opening.iter_mut().zip(document.panes()) {
            // A change on disk must not displace another file that the user is opening.
            if slot.is_none() && pane.watch.take_change() {
                *slot = Some(pane.reload_request(true).start(&self.ctx));
            }
        }
        if document.as_recent() != before {
            self.remember_document();
        }
    }

    fn arrive(&mut self, which: usize, result: Result<Loaded, String>) {
        let is_reload = self.opening[which].take().is_some_and(|load| load.is_reload);
        let mut loaded = match result {
            Ok(loaded) => loaded,
            Err(cause) if is_reload => {
                let text = format!("The file changed, but the last good version stays open. {}", sentence(&cause));
                return self.status.failure = Some(text);
            }
            Err(cause) => return self.status.failure = Some(cause),
        };
        if is_reload || loaded.complaint.is_some() {
            self.status.failure = loaded.complaint.take();
        }
        if loaded.recalled {
            self.status.notify("Using the input sizes and target that this file had last time".to_owned());
        }
        if is_reload {
            self.status.notify(format!("Reloaded {}", file_name(&loaded.shown.scene.model().path)));
        }
        match &mut self.document {
            Some(document) if which == B => document.compare_with(&self.ctx, loaded, is_reload),
            Some(document) if is_reload => document.replace(&self.ctx, loaded),
            _ => {
                self.opening[B].take_if(|load| load.is_reload);
                self.document.replace(Document::new(&self.ctx, loaded)).into_iter().for_each(task::discard);
            }
        }
        self.remember_document();
    }

    fn remember_document(&mut self) {
        if let Some(file) = self.document.as_ref().map(Document::as_recent).filter(|file| !self.shelf.holds(&file.path))
        {
            self.change_settings(|settings| settings.remember(file));
        }
    }
}

/// While a file is dragged over the window, says what letting go will do.
pub fn show_drop_hint(ui: &Ui) {
    if ui.input(|input| input.raw.hovered_files.is_empty()) {
        return;
    }
    let (tokens, area) = (Tokens::of(ui), ui.content_rect());
    let painter = ui.layer_painter(LayerId::new(Order::Foreground, Id::unique("drop hint")));
    painter.rect(
        area.shrink(8.0),
        12,
        tokens.panel.gamma_multiply(0.92),
        Stroke::new(2.0, tokens.accent),
        StrokeKind::Inside,
    );
    painter.text(area.center(), Align2::CENTER_CENTER, "Drop to open", FontId::proportional(24.0), tokens.text);
}
