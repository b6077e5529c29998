//! Tensors and ops as they are mentioned on any page: a line or two, with links.

use egui::{RichText, TextStyle, Ui};

use super::Page;
use crate::model::{OpId, TensorId};
use crate::scene::Item;
use crate::shapes::Basis;
use crate::ui::action::Action;
use crate::ui::theme::Tokens;
use crate::ui::widgets;

/// Which neighbours of a tensor to link to.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Producer,
    Consumers,
}

/// More consumers than this are counted, and listed on the tensor's own page.
const CONSUMERS_LINKED: usize = 2;

impl Page<'_> {
    pub fn link_to(&mut self, ui: &mut Ui, text: impl Into<String>, item: Item) -> egui::Response {
        let response = widgets::link(ui, text);
        if response.clicked() {
            self.actions.push(Action::Reveal(item));
        }
        response
    }

    pub fn op_link(&mut self, ui: &mut Ui, op: OpId) {
        let model = self.model;
        self.link_to(ui, model[op].title(), Item::Op(op)).on_hover_text(model.op_label(op));
    }

    /// A full-width row that leads to an op.
    pub fn op_row(&mut self, ui: &mut Ui, op: OpId) {
        if widgets::list_row(ui, self.model[op].title(), &self.model.op_label(op)).clicked() {
            self.actions.push(Action::Reveal(Item::Op(op)));
        }
    }

    pub fn tensors(&mut self, ui: &mut Ui, title: &str, tensors: &[TensorId], links: Links) {
        if !tensors.is_empty() {
            widgets::section(ui, title);
            widgets::capped(ui, title, tensors.iter(), |ui, &tensor| self.operand(ui, None, tensor, links));
        }
    }

    /// A card with a tensor's role, type, small values, name and neighbours.
    pub fn operand(&mut self, ui: &mut Ui, role: Option<&str>, tensor: TensorId, links: Links) {
        let tokens = Tokens::of(ui);
        let info = &self.analysis.shapes[tensor];
        widgets::card(ui, None, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            ui.spacing_mut().interact_size.y = 16.0;
            if role.is_none() {
                self.name_line(ui, tensor, links, TextStyle::Body);
            }
            ui.horizontal_wrapped(|ui| {
                if let Some(role) = role {
                    ui.label(role);
                }
                if let Some(dtype) = info.dtype {
                    ui.label(RichText::new(dtype.name()).monospace().color(tokens.weak));
                }
                match (&info.shape, &info.sequence) {
                    (None, None) => widgets::unbroken(ui, RichText::new("shape unknown").color(tokens.weak)),
                    _ => widgets::unbroken(ui, RichText::new(info.shape_text()).monospace()),
                };
                if let Some(layout) = info.layout.filter(|_| info.rank() >= Some(3)) {
                    widgets::unbroken(ui, RichText::new(layout.name()).small().color(tokens.weak));
                }
                if info.basis == Basis::Declared {
                    ui.label(RichText::new("declared").small().color(tokens.warning))
                        .on_hover_text("Inference could not tell, so this is the shape that the file declares.");
                }
            });
            if let Some(values) = info.values_text() {
                widgets::value(ui, format_args!("= {values}"));
            }
            if role.is_some() {
                self.name_line(ui, tensor, links, TextStyle::Small);
            }
            if links == Links::Consumers {
                self.doubts(ui, tensor);
            }
        });
    }

    fn name_line(&mut self, ui: &mut Ui, tensor: TensorId, links: Links, style: TextStyle) {
        let text = RichText::new(&self.model[tensor].name).text_style(style);
        let name = |ui: &mut Ui| ui.add(egui::Link::new(text)).clicked();
        let sides = egui::Sides::new().height(16.0).shrink_left().truncate();
        if sides.show(ui, name, |ui| self.neighbours(ui, tensor, links)).0 {
            self.actions.push(Action::Reveal(Item::Tensor(tensor)));
        }
    }

    /// Laid out from right to left.
    fn neighbours(&mut self, ui: &mut Ui, tensor: TensorId, links: Links) {
        let (model, tokens) = (self.model, Tokens::of(ui));
        ui.style_mut().override_text_style = Some(TextStyle::Small);
        let consumers = model.consumers(tensor);
        let (word, color) = match (links, model[tensor].producer) {
            (Links::Producer, _) if model[tensor].constant.is_some() => ("constant".to_owned(), tokens.weak),
            (Links::Producer, Some(producer)) => {
                self.op_link(ui, producer);
                ("from".to_owned(), tokens.weak)
            }
            (Links::Producer, None) if model[tensor].is_input => ("input".to_owned(), tokens.weak),
            (Links::Producer, None) => ("no source".to_owned(), tokens.error),
            _ if consumers.len() > CONSUMERS_LINKED => (format!("to {} ops", consumers.len()), tokens.weak),
            _ if !consumers.is_empty() => {
                consumers.iter().rev().for_each(|&consumer| self.op_link(ui, consumer));
                ("to".to_owned(), tokens.weak)
            }
            _ if model[model[tensor].graph].outputs.contains(&tensor) => ("output".to_owned(), tokens.weak),
            _ => ("unused".to_owned(), tokens.weak),
        };
        ui.colored_label(color, word);
    }

    /// Why a shape is unknown, and whether the file contradicts it.
    pub fn doubts(&mut self, ui: &mut Ui, tensor: TensorId) {
        let (model, shapes) = (self.model, &self.analysis.shapes);
        if let Some(unknown) = shapes[tensor].why_unknown() {
            widgets::weak(ui, unknown.explain(model));
            let item = Item::from(unknown.place);
            if Some(item) != self.selected {
                self.link_to(ui, "Go to where the shape was lost", item);
            }
        }
        if let (true, Some(declared)) = (shapes.contradicts_declared(model, tensor), &model[tensor].shape) {
            let text = format!("The file declares {}, which contradicts this.", super::tensor::declared_text(declared));
            ui.colored_label(Tokens::of(ui).warning, text);
        }
    }
}
