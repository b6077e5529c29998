//! The menus, made from the command list.

use egui::{Atom, Button, Ui, Vec2};

use super::action::Action;
use super::command::{Command, Entry, MENUS, State};
use super::icons::{self, Icon};
use super::settings::RecentFile;
use super::theme::Tokens;
use super::widgets;

const RECENT_SHOWN: usize = 12;

pub fn bar(ui: &mut Ui, state_of: impl Fn(Command) -> State, recent: &[RecentFile], actions: &mut Vec<Action>) {
    for (title, entries) in MENUS {
        ui.menu_button(*title, |ui| {
            let list = egui::ScrollArea::vertical().max_height(ui.content_rect().height() - 60.0);
            list.show(ui, |ui| {
                for entry in &entries[..entries.len() - 1] {
                    match *entry {
                        Entry::Command(command) => item(ui, command, state_of(command), actions),
                        Entry::Separator => drop(ui.separator()),
                        Entry::RecentFiles => recent_files(ui, recent, actions),
                    }
                }
                widgets::follow_focus(ui);
            });
        });
    }
}

/// Only the commands that can run now.
pub fn context(ui: &mut Ui, groups: &[&[Command]], state_of: impl Fn(Command) -> State, actions: &mut Vec<Action>) {
    let usable = |command: &Command| state_of(*command) != State::Disabled;
    for (position, group) in groups.iter().filter(|group| group.iter().any(usable)).enumerate() {
        if position > 0 {
            ui.separator();
        }
        group.iter().copied().filter(usable).for_each(|command| item(ui, command, state_of(command), actions));
    }
}

/// The margin of a menu line, with a tick if `checked`.
pub fn tick(checked: bool) -> Atom<'static> {
    Atom::paint(Vec2::splat(icons::SIZE), move |ui, place| {
        if checked {
            Icon::Check.paint(ui.painter(), place.rect.center(), Tokens::of(ui));
        }
    })
}

fn item(ui: &mut Ui, command: Command, state: State, actions: &mut Vec<Action>) {
    let keys = command.shortcut_text(ui.ctx()).map(|keys| format!("    {keys}")).unwrap_or_default();
    let button = Button::new((tick(state == State::Checked(true)), command.label())).shortcut_text(keys);
    let response = ui.add_enabled(state != State::Disabled, button.wrap_mode(egui::TextWrapMode::Extend));
    if let State::Checked(on) = state {
        response.widget_info(|| egui::WidgetInfo::selected(egui::Role::CheckBox, true, on, command.label()));
    }
    if response.accessible_name(command.label()).clicked() {
        actions.push(Action::Command(command));
        ui.close();
    }
}

fn recent_files(ui: &mut Ui, recent: &[RecentFile], actions: &mut Vec<Action>) {
    ui.add_enabled_ui(!recent.is_empty(), |ui| {
        ui.menu_button((tick(false), "Open recent"), |ui| {
            ui.set_width(380.0);
            for file in recent.iter().take(RECENT_SHOWN) {
                let folder = file.path.parent().map(widgets::file_name).unwrap_or_default();
                let row = widgets::list_row(ui, &widgets::file_name(&file.path), &folder);
                if row.on_hover_text(file.path.display().to_string()).clicked() {
                    actions.push(Action::Open(file.path.clone()));
                    ui.close();
                }
            }
        });
    });
}
