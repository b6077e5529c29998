//! Carries out actions and the commands that concern the whole window.

use std::ops::RangeInclusive;

use egui::ViewportCommand;

use super::files::Purpose;
use super::{App, Dialog};
use crate::diff::{A, B};
use crate::ui::action::Action;
use crate::ui::command::{Command, State};
use crate::ui::cut::CutDialog;
use crate::ui::settings::{Settings, Theme};
use crate::ui::task;

pub const SCALES: RangeInclusive<f32> = 0.75..=2.0;
const SCALE_STEP: f32 = 0.125;

impl App {
    pub(super) fn state_of(&self, command: Command) -> State {
        let theme = self.store.get().theme;
        match (command, &self.document) {
            (Command::SystemTheme, _) => State::Checked(theme == Theme::System),
            (Command::LightTheme, _) => State::Checked(theme == Theme::Light),
            (Command::DarkTheme, _) => State::Checked(theme == Theme::Dark),
            (Command::Open | Command::OpenPath | Command::Quit | Command::Shortcuts | Command::Rules, _)
            | (Command::LargerInterface | Command::SmallerInterface | Command::Deselect, _) => State::Ready,
            (_, None) => State::Disabled,
            (Command::Sidebar, _) => State::Checked(self.arrangement.sidebar),
            (Command::Inspector, _) => State::Checked(self.arrangement.inspector),
            (_, Some(document)) => document.state_of(command),
        }
    }

    pub(super) fn apply(&mut self, action: Action) {
        self.ctx.request_repaint();
        match action {
            Action::Command(command) if self.state_of(command) == State::Disabled => {}
            Action::Command(command) => self.run(command),
            Action::Open(path) => self.open(A, path),
            Action::CompareWith(path) => self.open(B, path),
            Action::OpenSample(sample) => match self.shelf.unpack(sample) {
                Ok(path) => self.open(A, path),
                Err(error) => self.status.failure = Some(format!("the sample needs a temporary folder: {error}")),
            },
            Action::Save { title, file_name, write } => {
                self.ask_for_path(&title, Some(&file_name), Purpose::Save(write))
            }
            Action::Notify(text) => self.status.notify(text),
            other => {
                if let Some(document) = &mut self.document {
                    document.apply(other);
                }
            }
        }
    }

    fn run(&mut self, command: Command) {
        self.arrangement.sidebar |=
            matches!(command, Command::EditSizes | Command::ShowFindings | Command::ShowOutline);
        self.arrangement.inspector |= command == Command::GoToInspector;
        match command {
            Command::Open => self.ask_for_path("Open a model", None, Purpose::Open(A)),
            Command::Compare => self.ask_for_path("Compare with", None, Purpose::Open(B)),
            Command::OpenPath => self.ask_for_typed_path(),
            Command::Reload => self.reload(),
            Command::Close => task::discard((self.document.take(), std::mem::take(&mut self.opening))),
            Command::Quit => self.ctx.send_viewport_cmd(ViewportCommand::Close),
            Command::Deselect if self.status.failure.is_some() => self.status.failure = None,
            Command::Deselect if self.opening.iter().any(Option::is_some) => self.give_up(),
            Command::Sidebar => self.arrangement.sidebar ^= true,
            Command::Inspector => self.arrangement.inspector ^= true,
            Command::SystemTheme => self.change_appearance(|settings| settings.theme = Theme::System),
            Command::LightTheme => self.change_appearance(|settings| settings.theme = Theme::Light),
            Command::DarkTheme => self.change_appearance(|settings| settings.theme = Theme::Dark),
            Command::LargerInterface => self.rescale(SCALE_STEP),
            Command::SmallerInterface => self.rescale(-SCALE_STEP),
            Command::Shortcuts => self.dialog = Some(Dialog::Shortcuts),
            Command::Rules => self.dialog = Some(Dialog::Rules),
            Command::Cut => match self.document.as_ref().map(CutDialog::new) {
                Some(Ok(dialog)) => self.dialog = Some(Dialog::Cut(Box::new(dialog))),
                refusal => self.status.failure = refusal.and_then(Result::err),
            },
            _ => {
                if let Some(action) = self.document.as_mut().and_then(|document| document.run(&self.ctx, command)) {
                    self.apply(action);
                }
            }
        }
    }

    fn rescale(&mut self, step: f32) {
        let scale = (self.ctx.zoom_factor() + step).clamp(*SCALES.start(), *SCALES.end());
        self.change_appearance(|settings| settings.scale = scale);
    }

    fn change_appearance(&mut self, change: impl FnOnce(&mut Settings)) {
        self.change_settings(change);
        self.apply_appearance();
    }
}
