//! The dialog that saves part of a model as a model of its own.

use std::sync::Arc;

use egui::{Context, TextEdit, TextStyle, Ui};
use itertools::Itertools;

use super::action::Action;
use super::derived::Derived;
use super::dialog::{self, Choice};
use super::document::Document;
use super::theme::Tokens;
use super::widgets;
use crate::analysis::Analysis;
use crate::extract::{self, Selection};
use crate::formats::{Boundary, Cut};
use crate::model::{OpId, TensorId};
use crate::report::counted;
use crate::scene::Item;

const BOUNDARIES_SHOWN: usize = 4;

#[derive(Clone, PartialEq)]
struct Form {
    by_tensors: bool,
    /// One name a line, since names may hold commas and spaces.
    from: String,
    to: String,
    strip_weights: bool,
}

pub struct CutDialog {
    analysis: Arc<Analysis>,
    ops: Arc<[OpId]>,
    form: Form,
    preview: Derived<Form, Result<Cut, String>>,
    /// The user asked to save, perhaps before the preview was ready.
    is_accepted: bool,
}

impl CutDialog {
    pub fn new(document: &Document) -> Result<Self, String> {
        let (analysis, selected) = (document.pane.analysis().clone(), document.pane.selected);
        let model = &analysis.model;
        if !extract::is_supported(model) {
            return Err(format!(
                "Parts can be cut from ONNX and Paddle .pdmodel files; this is {}.",
                model.description
            ));
        }
        let ops = match &*document.highlights.picked {
            [] => selected.map(|item| document.ops_of(item)).unwrap_or_default(),
            marked => marked.to_vec(),
        };
        let to = match selected {
            Some(Item::Op(op)) => model[op].output_tensors().map(|tensor| &model[tensor].name).join("\n"),
            Some(Item::Tensor(tensor)) if model[tensor].producer.is_some() => model[tensor].name.clone(),
            _ => String::new(),
        };
        let form = Form { by_tensors: ops.is_empty(), from: String::new(), to, strip_weights: false };
        Ok(Self { preview: Derived::default(), analysis, ops: ops.into(), form, is_accepted: false })
    }

    pub fn is_busy(&self) -> bool {
        !self.preview.is_for(&self.form) || self.preview.is_busy()
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ctx: &Context, actions: &mut Vec<Action>) -> bool {
        let choice = dialog::show(ctx, "Cut out a part", 520.0, |ui| {
            let entered =
                ui.memory(|memory| memory.focused().is_none()) && ui.input(|input| input.key_pressed(egui::Key::Enter));
            let height = ctx.content_rect().height() - 190.0;
            egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
                self.form.show(ui, self.ops.len());
                let (form, analysis, ops) = (self.form.clone(), self.analysis.clone(), self.ops.clone());
                self.preview.revise(ctx, form.clone(), move |_| Ok(form.choose(&analysis, &ops)));
                ui.add_space(6.0);
                widgets::card(ui, None, |ui| self.show_preview(ui));
            });
            let ready = !matches!(self.preview.get(), Some(Err(_))) || self.is_busy();
            dialog::buttons(ui, "Save as…", ready).or((entered && ready).then_some(Choice::Accept))
        });
        self.is_accepted |= choice == Some(Choice::Accept);
        if !self.is_busy()
            && std::mem::take(&mut self.is_accepted)
            && let Some(Ok(cut)) = self.preview.get()
        {
            let (model, cut) = (self.analysis.model.clone(), cut.clone());
            let stem = model.path.file_stem().unwrap_or_default().to_string_lossy();
            let extension = model.path.extension().map(|extension| format!(".{}", extension.display()));
            actions.push(Action::Save {
                title: "Save the part".to_owned(),
                file_name: format!("{stem}-part{}", extension.unwrap_or_default()),
                write: Box::new(move |path| extract::save(&model, &cut, path).map(drop)),
            });
            return false;
        }
        choice != Some(Choice::Cancel)
    }

    fn show_preview(&self, ui: &mut Ui) {
        let cut = match self.preview.show(ui, "Finding the part…") {
            None => return,
            Some(Ok(cut)) => cut,
            Some(Err(reason)) => return drop(ui.colored_label(Tokens::of(ui).error, widgets::sentence(reason))),
        };
        ui.label(format!("The part has {}.", counted(cut.ops.len(), "op")));
        let describe = |&Boundary { tensor, .. }: &Boundary| {
            format!("{} {}", self.analysis.model[tensor].name, self.analysis.shapes[tensor].shape_text())
        };
        for (noun, boundaries) in [("input", &cut.inputs), ("output", &cut.outputs)] {
            let more = (boundaries.len() > BOUNDARIES_SHOWN).then(|| "…".to_owned());
            let lines = boundaries.iter().take(BOUNDARIES_SHOWN).map(describe).chain(more).join("\n");
            widgets::property(ui, &counted(boundaries.len(), noun), |ui| widgets::mono(ui, lines));
        }
    }
}

impl Form {
    fn show(&mut self, ui: &mut Ui, selected_ops: usize) {
        ui.add_enabled_ui(selected_ops > 0, |ui| {
            ui.radio_value(&mut self.by_tensors, false, format!("The selection: {}", counted(selected_ops, "op")))
                .on_disabled_hover_text("Select an op or a group first, or mark several with Ctrl+click");
        });
        ui.radio_value(&mut self.by_tensors, true, "Everything between these tensors, one name a line");
        ui.add_enabled_ui(self.by_tensors, |ui| {
            for (name, text, hint) in
                [("From", &mut self.from, "the model's inputs"), ("To", &mut self.to, "the model's outputs")]
            {
                let field = TextEdit::multiline(text).font(TextStyle::Monospace).desired_rows(2).hint_text(hint);
                widgets::property(ui, name, |ui| ui.add(field.desired_width(f32::INFINITY)).accessible_name(name));
            }
        });
        ui.add_space(4.0);
        ui.checkbox(&mut self.strip_weights, "Zero the large weights, so that the part can be shared");
    }

    fn choose(&self, analysis: &Analysis, ops: &[OpId]) -> Result<Cut, String> {
        let tensors = |names: &str| -> Result<Vec<TensorId>, String> {
            let names = names.lines().map(str::trim).filter(|name| !name.is_empty());
            names
                .map(|name| analysis.model.tensor_named(name).ok_or(format!("there is no tensor \"{name}\"")))
                .collect()
        };
        let selection = match self.by_tensors {
            true => Selection::Between { from: tensors(&self.from)?, to: tensors(&self.to)? },
            false => Selection::Ops(ops.to_vec()),
        };
        extract::choose(&analysis.model, &analysis.shapes, &selection, self.strip_weights)
    }
}
