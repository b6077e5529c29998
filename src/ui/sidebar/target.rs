//! The picker for the runtime that the model is checked against, and its version.

use egui::{ComboBox, Ui};

use crate::analysis::Analysis;
use crate::targets::Target;
use crate::ui::action::Action;

const VERSION_WIDTH: f32 = 84.0;

pub fn picker(ui: &mut Ui, analysis: &Analysis, actions: &mut Vec<Action>) {
    let (current, default) = (analysis.target, Target::default_for(&analysis.model));
    let has_versions = current.releases().next().is_some();
    let mut choose = |target: Target| actions.push(Action::SetTarget(target.chosen.then(|| target.to_string())));
    let name = |target: Target| match target.chosen {
        true => target.runtime.name.clone(),
        false => format!("Default ({}, with notes on the others)", target.runtime.name),
    };
    ui.horizontal(|ui| {
        let width = ui.available_width() - if has_versions { VERSION_WIDTH + ui.spacing().item_spacing.x } else { 0.0 };
        let runtimes =
            ComboBox::from_id_salt("target").selected_text(&current.runtime.name).width(width).height(400.0).truncate();
        let list = |ui: &mut Ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            for target in [default].into_iter().chain(Target::choices(analysis.model.format)) {
                let is_current = (target.chosen, &target.runtime.id) == (current.chosen, &current.runtime.id);
                if ui.selectable_label(is_current, name(target)).clicked() {
                    choose(target);
                }
            }
        };
        let shown = ui.allocate_ui(egui::vec2(width, 22.0), |ui| runtimes.show_ui(ui, list)).inner;
        shown
            .response
            .accessible_name("Target runtime")
            .on_hover_text("Adds what this runtime cannot do to the findings");

        if has_versions {
            let version = |target: Target| target.release.map_or("Newest".to_owned(), |release| release.to_string());
            let versions = ComboBox::from_id_salt("version").selected_text(version(current)).width(VERSION_WIDTH);
            let shown = versions.height(400.0).show_ui(ui, |ui| {
                let newest = Target { release: None, chosen: true, ..current };
                for target in [newest].into_iter().chain(newest.releases().rev()) {
                    if ui.selectable_label(target.release == current.release, version(target)).clicked() {
                        choose(target);
                    }
                }
            });
            shown.response.accessible_name("Target version");
        }
    });
}
