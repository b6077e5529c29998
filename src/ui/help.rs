//! The two reference dialogs: keys and mouse, and the rules.

use std::collections::BTreeSet;

use egui::{Context, RichText, ScrollArea, Sides, Ui};

use super::action::Action;
use super::command::{Entry, MENUS};
use super::{dialog, inspector, widgets};
use crate::checks::RULES;

/// What the canvas does by itself.
const ON_THE_GRAPH: &[(&str, &str)] = &[
    ("Pan", "Drag, wheel, Shift+arrows"),
    ("Zoom", "Ctrl+wheel, pinch"),
    ("Walk from op to op", "Arrows"),
    ("Unfold or enter", "Double-click, Enter"),
    ("Unfold all inside", "Alt+double-click"),
    ("Mark for a cut", "Ctrl+click"),
];

fn tall_list(ctx: &Context) -> ScrollArea {
    let height = (ctx.content_rect().height() - 170.0).clamp(120.0, 640.0);
    ScrollArea::vertical().max_height(height).min_scrolled_height(height)
}

/// Returns whether it stays open.
pub fn shortcuts(ctx: &Context) -> bool {
    let line = |ui: &mut Ui, label: &str, keys: &str| {
        let label = |ui: &mut Ui| ui.label(label.trim_end_matches('…'));
        Sides::new().height(16.0).shrink_left().truncate().show(ui, label, |ui| ui.label(RichText::new(keys).weak()));
    };
    let menu = |ui: &mut Ui, &(title, entries): &(&str, &[Entry])| {
        widgets::section(ui, title);
        for entry in entries {
            if let Entry::Command(command) = entry
                && let Some(keys) = command.shortcut_text(ctx)
            {
                line(ui, command.label(), &keys);
            }
        }
    };
    let closed = dialog::show(ctx, "Keys and mouse", 920.0, |ui| {
        tall_list(ctx).show(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 28.0;
            let count = ((ui.available_width() / 270.0) as usize).clamp(1, 3);
            ui.columns(count, |columns| {
                widgets::section(&mut columns[0], "On the graph");
                let modifier = ctx.format_modifiers(egui::Modifiers::COMMAND);
                ON_THE_GRAPH
                    .iter()
                    .for_each(|(label, keys)| line(&mut columns[0], label, &keys.replace("Ctrl", &modifier)));
                for (entry, column) in MENUS.iter().zip([0, 1, 2, 1, 2, 0]) {
                    menu(&mut columns[column % count], entry);
                }
            });
        });
        ui.add_space(8.0);
        widgets::weak(
            ui,
            concat!("opscope ", env!("CARGO_PKG_VERSION"), ", under the licence ", env!("CARGO_PKG_LICENSE")),
        );
        None
    });
    closed.is_none()
}

/// Returns whether it stays open. `switched_off` is None while no model is open.
pub fn rules(ctx: &Context, switched_off: Option<&BTreeSet<String>>, actions: &mut Vec<Action>) -> bool {
    let closed = dialog::show(ctx, "Rules", 680.0, |ui| {
        tall_list(ctx).show(ui, |ui| {
            ui.take_available_width();
            for rule in RULES {
                let mut on = switched_off.is_none_or(|names| !names.contains(rule.name));
                let switch = ui.add_enabled(switched_off.is_some(), egui::Checkbox::new(&mut on, rule.name));
                if switch.changed() {
                    actions.push(Action::SwitchRule { name: rule.name, on });
                }
                let summary = egui::CollapsingHeader::new(RichText::new(rule.what).weak()).id_salt(rule.name);
                summary.wrap_mode(egui::TextWrapMode::Truncate).show(ui, |ui| inspector::explanation(ui, rule));
                ui.add_space(4.0);
            }
            widgets::follow_focus(ui);
        });
        None
    });
    closed.is_none()
}
