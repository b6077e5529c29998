//! The screen shown while no model is open.

use std::path::Path;

use egui::{Context, RichText, ScrollArea, TextureHandle, Ui, UiBuilder, vec2};
use itertools::Itertools;

use super::action::Action;
use super::command::Command;
use super::icons::{self, Icon};
use super::samples::SAMPLES;
use super::settings::RecentFile;
use super::theme::Tokens;
use super::widgets::{self, Row, TALL_ROW_HEIGHT};
use crate::formats::FORMATS;
use crate::model::Severity;

const WIDTH: f32 = 680.0;
const RECENT_SHOWN: usize = 6;

#[derive(Default)]
pub struct StartScreen {
    logo: Option<TextureHandle>,
}

impl StartScreen {
    pub fn show(&mut self, ui: &mut Ui, recent: &[RecentFile], actions: &mut Vec<Action>) {
        let recent = &recent[..recent.len().min(RECENT_SHOWN)];
        let area = ui.max_rect();
        let height = 230.0 + TALL_ROW_HEIGHT * recent.len().max(SAMPLES.len()) as f32;
        let margin = vec2((area.width() - WIDTH) / 2.0, (area.height() - height) * 0.35).max(vec2(16.0, 16.0)).round();
        let column = egui::Rect::from_min_max(area.min + margin, area.max - vec2(margin.x, 0.0));
        ui.scope_builder(UiBuilder::new().max_rect(column), |ui| {
            ScrollArea::vertical().show(ui, |ui| {
                self.masthead(ui);
                ui.add_space(18.0);
                open_buttons(ui, actions);
                ui.add_space(16.0);
                ui.spacing_mut().item_spacing = vec2(24.0, 2.0);
                ui.columns_const(|[left, right]| {
                    samples(left, actions);
                    recent_files(right, recent, actions);
                });
            });
        });
    }

    fn masthead(&mut self, ui: &mut Ui) {
        let logo = self.logo.get_or_insert_with(|| load_logo(ui.ctx()));
        ui.horizontal(|ui| {
            ui.add(egui::Image::new((logo.id(), vec2(64.0, 64.0))).alt_text("opscope's icon"));
            ui.add_space(8.0);
            ui.vertical(|ui| {
                ui.label(RichText::new("opscope").size(30.0));
                ui.label("Finds the op that breaks a model, and says why and how to fix it.");
            });
        });
    }
}

fn load_logo(ctx: &Context) -> TextureHandle {
    ctx.load_texture("logo", egui::ColorImage::from(&icons::application(128)), egui::TextureOptions::LINEAR)
}

fn open_buttons(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        ui.spacing_mut().button_padding = vec2(14.0, 7.0);
        let buttons = [
            (Command::Open, widgets::primary_button(ui, "Open a model…")),
            (Command::OpenPath, egui::Button::new("Type a path…")),
        ];
        for (command, button) in buttons {
            if widgets::ring_if_focused(ui.add(button)).on_hover_text(command.hint(ui.ctx())).clicked() {
                actions.push(Action::Command(command));
            }
        }
        ui.label(RichText::new("or drop a file here").color(Tokens::of(ui).weak));
    });
    ui.add_space(2.0);
    let formats = FORMATS.iter().map(|format| format.name).sorted_by_key(|name| name.to_lowercase()).join("  ·  ");
    ui.label(RichText::new(formats).small().color(Tokens::of(ui).weak));
}

fn samples(ui: &mut Ui, actions: &mut Vec<Action>) {
    widgets::section(ui, "Try a sample");
    ui.add_space(4.0);
    let icons = [Icon::Ok, Icon::Severity(Severity::Error), Icon::Severity(Severity::Warning)];
    for (sample, icon) in SAMPLES.iter().zip(icons) {
        let row = Row { icon: Some(icon), title: sample.title, detail: Some(sample.description), ..Row::default() };
        if row.show(ui).clicked() {
            actions.push(Action::OpenSample(sample));
        }
    }
}

fn recent_files(ui: &mut Ui, recent: &[RecentFile], actions: &mut Vec<Action>) {
    if recent.is_empty() {
        return;
    }
    widgets::section(ui, "Recent");
    ui.add_space(4.0);
    for RecentFile { path, .. } in recent {
        let folder = path.parent().unwrap_or(Path::new("")).to_string_lossy();
        let row = Row { title: &widgets::file_name(path), detail: Some(&folder), ..Row::default() };
        if row.show(ui).on_hover_text(path.display().to_string()).clicked() {
            actions.push(Action::Open(path.clone()));
        }
    }
}
