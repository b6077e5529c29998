//! Asks for a path: through the system's dialog, or typed where there is none.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::{Context, Key, TextEdit, TextStyle};

use super::dialog::{self, Choice};
use super::task::Task;
use super::theme::Tokens;
use super::widgets;

/// A missing system dialog answers exactly as Cancel does, only sooner than a person can.
const QUICKEST_CANCEL: Duration = Duration::from_millis(600);

pub enum Answer {
    Waiting,
    Cancelled,
    Chosen(PathBuf),
}

pub struct PathPrompt {
    title: String,
    saving: bool,
    typed: String,
    system_dialog: Option<Task<(Option<PathBuf>, Duration)>>,
}

impl PathPrompt {
    /// Asks for a file in `folder` to open or, given a `file_name`, to save.
    pub fn new(ctx: &Context, title: &str, folder: &Path, file_name: Option<&str>, system_dialog: bool) -> Self {
        let saving = file_name.is_some();
        let system_dialog = system_dialog.then(|| {
            let dialog = rfd::FileDialog::new().set_title(title).set_directory(folder);
            let file_name = file_name.map(str::to_owned);
            Task::spawn(ctx, move || {
                let start = Instant::now();
                let path = match file_name {
                    Some(name) => dialog.set_file_name(name).save_file(),
                    None => dialog.pick_file(),
                };
                (path, start.elapsed())
            })
        });
        let typed = file_name.map(|name| folder.join(name).display().to_string()).unwrap_or_default();
        Self { title: title.to_owned(), saving, typed, system_dialog }
    }

    pub fn is_in_system_dialog(&self) -> bool {
        self.system_dialog.is_some()
    }

    /// Gives up on a system dialog that never appeared.
    pub fn type_instead(&mut self) {
        self.system_dialog = None;
    }

    pub fn show(&mut self, ctx: &Context) -> Answer {
        match self.system_dialog.as_ref().map(Task::poll) {
            Some(None) => return Answer::Waiting,
            Some(Some((Some(path), _))) => return Answer::Chosen(path),
            Some(Some((None, took))) if took > QUICKEST_CANCEL => return Answer::Cancelled,
            _ => self.system_dialog = None,
        }
        let choice = dialog::show(ctx, &self.title, 560.0, |ui| {
            let hint = if self.saving { "Path to save to" } else { "Path to a model file or its folder" };
            let field = TextEdit::singleline(&mut self.typed).font(TextStyle::Monospace).hint_text(hint);
            let field = ui.add(field.margin(6.0).desired_width(f32::INFINITY)).accessible_name("Path");
            let entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
            if ui.memory(|memory| memory.focused().is_none()) {
                field.request_focus();
            }
            let path = parse_typed(&self.typed);
            let replaces = self.saving && path.is_file();
            if replaces {
                ui.colored_label(Tokens::of(ui).warning, "A file of this name exists.");
            } else if !self.saving {
                widgets::weak(ui, "You can also drop a file on the window.");
            }
            let verb = match (self.saving, replaces) {
                (false, _) => "Open",
                (true, false) => "Save",
                (true, true) => "Replace",
            };
            let ready = !self.typed.trim().is_empty();
            // Enter alone never overwrites: the name may have been typed blind.
            dialog::buttons(ui, verb, ready).or((entered && ready && !replaces).then_some(Choice::Accept))
        });
        match choice {
            None => Answer::Waiting,
            Some(Choice::Cancel) => Answer::Cancelled,
            Some(Choice::Accept) => Answer::Chosen(parse_typed(&self.typed)),
        }
    }
}

/// Reads a path as people paste it: perhaps quoted, perhaps starting with `~`.
fn parse_typed(text: &str) -> PathBuf {
    let path = Path::new(text.trim().trim_matches(['"', '\'']));
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
