//! The window's state, and the order of a frame: take results, read keys, draw, apply what was asked.

mod commands;
mod files;

use std::path::PathBuf;

use egui::{CentralPanel, Context, Event, Frame, Margin, Panel, RichText, Sides, Ui, ViewportCommand};
use itertools::Itertools;

use super::action::Action;
use super::command::{Command, Focus};
use super::cut::CutDialog;
use super::document::Document;
use super::load::{Load, Request};
use super::path_prompt::PathPrompt;
use super::samples::Shelf;
use super::settings::{Panels, Settings, Store};
use super::start::StartScreen;
use super::status::{self, Status};
use super::task::Task;
use super::{Launch, help, menu, theme, widgets};
use crate::scene::View;
use files::Purpose;

const SEARCH_WIDTH: f32 = 346.0;

/// What the window may use of the user's desktop. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Desktop {
    pub settings_file: Option<PathBuf>,
    /// Without the system's file dialogs, paths are typed.
    pub file_dialogs: bool,
}

impl Desktop {
    pub fn of_user() -> Self {
        Self { settings_file: Store::default_path(), file_dialogs: true }
    }
}

/// Which panels are open, and how large.
pub struct Arrangement {
    pub sidebar: bool,
    pub inspector: bool,
    pub sizes: Panels,
    is_narrow: bool,
}

impl Arrangement {
    /// The sidebar gives way when the window becomes too narrow for it and the graphs, and returns when it widens.
    fn adapt_to(&mut self, width: f32, graphs: usize) {
        let is_narrow = width < if graphs > 1 { 1700.0 } else { 860.0 };
        if std::mem::replace(&mut self.is_narrow, is_narrow) != is_narrow {
            self.sidebar = !is_narrow;
        }
    }
}

enum Dialog {
    Path(PathPrompt, Purpose),
    Cut(Box<CutDialog>),
    Shortcuts,
    Rules,
}

/// The whole window. [`run`](super::run) shows it; tests drive it without a display.
pub struct App {
    ctx: Context,
    store: Store,
    file_dialogs: bool,
    /// How every model starts: folded, or not.
    first_view: View,
    arrangement: Arrangement,
    document: Option<Document>,
    /// The model, and the one to compare it with.
    opening: [Option<Load>; 2],
    saves: Vec<Task<Result<String, String>>>,
    dialog: Option<Dialog>,
    status: Status,
    start: StartScreen,
    shelf: Shelf,
    /// As of the last frame, since egui drops the focus on Esc before a frame begins.
    focus: Focus,
    title: String,
}

impl App {
    /// Starts reading the model at once. It needs no window yet.
    pub fn new(ctx: &Context, launch: Launch, desktop: Desktop) -> Self {
        let store = Store::open(desktop.settings_file);
        let Launch { model, options, select, unfold, dark, compare, .. } = launch;
        let first_view = if unfold { View::unfolded() } else { View::default() };
        let (recent, view) = (store.get().recent.clone(), first_view.clone());
        let opening = model.map(|path| Request { path, options, recent, view, select, previous: None }.start(ctx));
        let second = compare.map(|path| Request { path, view: first_view.clone(), ..Request::default() }.start(ctx));
        theme::install(ctx);
        let app = Self {
            ctx: ctx.clone(),
            arrangement: Arrangement { sidebar: true, inspector: true, sizes: store.get().panels, is_narrow: false },
            store,
            file_dialogs: desktop.file_dialogs,
            first_view,
            document: None,
            opening: [opening, second],
            saves: Vec::new(),
            dialog: None,
            status: Status::default(),
            start: StartScreen::default(),
            shelf: Shelf::default(),
            focus: Focus::default(),
            title: String::new(),
        };
        app.apply_appearance();
        if dark {
            ctx.set_theme(egui::Theme::Dark);
        }
        app
    }

    /// Whether a model is being read, analysed, laid out or saved.
    pub fn is_working(&self) -> bool {
        self.work().is_some()
    }

    /// As [`Self::is_working`], or a tool is still searching, counting or comparing.
    pub fn is_busy(&self) -> bool {
        let is_cutting = matches!(&self.dialog, Some(Dialog::Cut(dialog)) if dialog.is_busy());
        self.is_working() || is_cutting || self.document.as_ref().is_some_and(Document::is_busy)
    }

    fn apply_appearance(&self) {
        let settings = self.store.get();
        self.ctx.set_theme(settings.theme);
        self.ctx.set_zoom_factor(settings.scale.clamp(*commands::SCALES.start(), *commands::SCALES.end()));
    }

    fn change_settings(&mut self, change: impl FnOnce(&mut Settings)) {
        if let Err(error) = self.store.update(change) {
            self.status.notify(format!("Settings are not being kept: {error}"));
        }
    }

    fn read_input(&mut self, actions: &mut Vec<Action>) {
        let ctx = self.ctx.clone();
        ctx.input(|input| {
            let dropped = input.raw.dropped_files.iter().map(|file| file.path().to_owned());
            actions.extend(dropped.zip([Action::Open, Action::CompareWith]).map(|(path, action)| action(path)));
        });
        let is_modal = match &self.dialog {
            Some(Dialog::Path(prompt, _)) => !prompt.is_in_system_dialog(),
            other => other.is_some(),
        };
        if is_modal || egui::Popup::is_any_open(&ctx) {
            return;
        }
        for (button, command) in
            [(egui::PointerButton::Extra1, Command::Back), (egui::PointerButton::Extra2, Command::Forward)]
        {
            actions.extend(ctx.input(|input| input.pointer.button_clicked(button)).then_some(Action::Command(command)));
        }
        if self.focus != Focus::Text {
            let pasted =
                |event: &Event| if let Event::Paste(text) = event { Some(Action::Search(text.clone())) } else { None };
            actions.extend(ctx.input(|input| input.events.iter().find_map(pasted)));
        }
        // Letters typed in the same frame as Ctrl+F are not commands.
        let pressed = std::iter::from_fn(|| Command::pressed(&ctx, self.focus));
        actions.extend(pressed.take_while_inclusive(|command| !command.opens_a_field()).map(Action::Command));
    }

    fn top_bar(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        egui::MenuBar::new().ui(ui, |ui| {
            ui.spacing_mut().button_padding = egui::vec2(7.0, 3.0);
            ui.spacing_mut().item_spacing.x = 0.0;
            menu::bar(ui, |command| self.state_of(command), &self.store.get().recent, actions);
            let Some(document) = &mut self.document else { return };
            ui.reset_style();
            ui.add_space(18.0);
            let path = document.pane.model().path.clone();
            let name = |ui: &mut Ui| {
                let name = egui::Label::new(RichText::new(widgets::short_path(&path)).weak()).truncate();
                ui.add(name.show_tooltip_when_elided(false)).on_hover_text(path.display().to_string());
            };
            let width = (ui.available_width() * 0.5).min(SEARCH_WIDTH);
            let search = |ui: &mut Ui| document.search.show(ui, document.pane.analysis(), width, actions);
            Sides::new().height(24.0).shrink_left().show(ui, name, search);
        });
    }

    fn draw(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let work = self.status.lasting(&self.ctx, self.work());
        let graphs = self.document.iter().flat_map(Document::panes).count();
        self.arrangement.adapt_to(ui.available_width(), graphs);
        let is_first_load = self.document.is_none() && self.opening[0].is_some();
        let bar = Frame::new().fill(ui.visuals().panel_fill);
        let top = Panel::top("menu").frame(bar.inner_margin(Margin::symmetric(6, 6))).exact_size(36.0);
        top.show(ui, |ui| self.top_bar(ui, actions));
        let bottom = Panel::bottom("status").frame(bar.inner_margin(Margin::symmetric(12, 2))).exact_size(26.0);
        let bottom = bottom.show_separator_line(self.document.is_some());
        let document = self.document.as_ref();
        let mut gave_up = bottom
            .show(ui, |ui| self.status.bar(ui, document, work.as_ref().filter(|_| !is_first_load), actions))
            .inner;

        let graph_has_focus = self.document.as_mut().map(|document| document.show(ui, &mut self.arrangement, actions));
        if self.document.is_none() {
            CentralPanel::default().frame(bar).show(ui, |ui| match &work {
                _ if !is_first_load => self.start.show(ui, &self.store.get().recent, actions),
                Some(work) => gave_up = status::waiting_screen(ui, work),
                None => {}
            });
        }
        if gave_up {
            self.give_up();
        }
        self.show_dialog(actions);
        self.status.banner(&self.ctx);
        files::show_drop_hint(ui);
        self.focus = match ui.memory(|memory| memory.focused()) {
            _ if ui.text_edit_focused() => Focus::Text,
            Some(_) if graph_has_focus != Some(true) => Focus::Control,
            _ => Focus::Graph,
        };
    }

    fn show_dialog(&mut self, actions: &mut Vec<Action>) {
        let switched_off = self.document.as_ref().map(|document| &document.pane.options.allowed);
        let stays_open = match &mut self.dialog {
            None => return,
            Some(Dialog::Path(..)) => return self.show_path_prompt(),
            Some(Dialog::Cut(dialog)) => dialog.show(&self.ctx, actions),
            Some(Dialog::Shortcuts) => help::shortcuts(&self.ctx),
            Some(Dialog::Rules) => help::rules(&self.ctx, switched_off, actions),
        };
        if !stays_open {
            self.dialog = None;
            self.ctx.request_repaint();
        }
    }

    /// Brings the title, the settings and the scene into line with what the frame changed.
    fn settle(&mut self) {
        let name = |document: &Document| format!("{} – opscope", widgets::file_name(&document.pane.model().path));
        let title = self.document.as_ref().map_or("opscope".to_owned(), name);
        if title != self.title {
            self.ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
        self.document.iter_mut().flat_map(Document::panes_mut).for_each(|pane| pane.catch_up(&self.ctx));
    }
}

impl eframe::App for App {
    fn logic(&mut self, _: &Context, _: &mut eframe::Frame) {
        self.take_results();
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let mut actions = Vec::new();
        self.read_input(&mut actions);
        actions.drain(..).for_each(|action| self.apply(action));
        self.draw(ui, &mut actions);
        actions.into_iter().for_each(|action| self.apply(action));
        let sizes = self.arrangement.sizes;
        if !ui.input(|input| input.pointer.any_down()) && sizes != self.store.get().panels {
            self.change_settings(|settings| settings.panels = sizes);
        }
        self.settle();
    }

    fn clear_color(&self, visuals: &egui::Visuals) -> [f32; 4] {
        visuals.panel_fill.to_normalized_gamma_f32()
    }
}
