//! The page for a tensor: an edge, an input, an output or a constant.

use egui::Ui;
use itertools::Itertools;

use super::Page;
use crate::model::{DeclaredDim, TensorId};
use crate::scene::Item;
use crate::shapes::Basis;
use crate::ui::tools::ConstantPanel;
use crate::ui::widgets::{self, property};

impl Page<'_> {
    pub fn tensor(&mut self, ui: &mut Ui, id: TensorId, constant: &mut ConstantPanel) {
        let (model, tensor, info) = (self.model, &self.model[id], &self.analysis.shapes[id]);
        let kinds = [
            (tensor.is_input, "Input"),
            (tensor.constant.is_some(), "Constant"),
            (model[tensor.graph].outputs.contains(&id), "Output"),
        ];
        let title = kinds.into_iter().find_map(|(applies, title)| applies.then_some(title)).unwrap_or("Tensor");
        self.heading(ui, title, "", &tensor.name);
        ui.add_space(6.0);
        property(ui, "type", |ui| widgets::mono(ui, info.dtype.map_or("?", |dtype| dtype.name())));
        property(ui, "shape", |ui| widgets::mono(ui, info.shape_text()));
        if let Some(declared) = tensor.shape.as_deref().map(declared_text).filter(|text| *text != info.shape_text()) {
            property(ui, "in the file", |ui| widgets::mono(ui, declared));
        }
        if let Some(layout) = info.layout {
            property(ui, "layout", |ui| widgets::mono(ui, layout.name()));
        }
        if let Some(values) = info.values_text() {
            property(ui, "value", |ui| widgets::value(ui, values));
        }
        if let Some(quantization) = tensor.quantization.as_ref().filter(|_| tensor.constant.is_none()) {
            property(ui, "scale", |ui| widgets::value(ui, quantization.scales.iter().join(", ")));
            property(ui, "zero point", |ui| widgets::value(ui, quantization.zero_points.iter().join(", ")));
        }
        match info.basis {
            Basis::Inferred => {}
            Basis::Declared => drop(widgets::weak(ui, "This shape is declared by the file, not inferred.")),
            Basis::FromDeclared => drop(widgets::weak(ui, "This shape rests on one that the file declares.")),
        }
        self.doubts(ui, id);
        if tensor.constant.is_none() {
            self.origins(ui, id);
        }
        if let Some(producer) = tensor.producer {
            widgets::section(ui, "Written by");
            self.op_row(ui, producer);
        }
        if !model.consumers(id).is_empty() {
            widgets::section(ui, "Read by");
            widgets::capped(ui, "readers", model.consumers(id).iter(), |ui, &op| self.op_row(ui, op));
        }
        constant.show(ui, &self.analysis.model, id, self.actions);
    }

    /// Each axis, and where its size was decided.
    fn origins(&mut self, ui: &mut Ui, tensor: TensorId) {
        let (model, shapes) = (self.model, &self.analysis.shapes);
        let Some(shape) = shapes[tensor].shape.as_ref().filter(|shape| !shape.is_empty()) else { return };
        widgets::section(ui, "Axes");
        for (index, axis) in shape.iter().enumerate() {
            property(ui, &super::diagram::heading(index, Some(axis)), |ui| {
                ui.spacing_mut().interact_size.y = 16.0;
                ui.horizontal_wrapped(|ui| {
                    widgets::mono(ui, axis.size.to_string());
                    let origin = axis.origin.map(|origin| shapes.origin(origin).tensor);
                    let Some(origin) = origin.filter(|&origin| origin != tensor) else { return };
                    widgets::weak(ui, "from");
                    match model[origin].producer {
                        Some(op) => self.op_link(ui, op),
                        None => drop(self.link_to(ui, &model[origin].name, Item::Tensor(origin))),
                    }
                });
            });
        }
    }
}

pub fn declared_text(shape: &[DeclaredDim]) -> String {
    let spell = |dim: &DeclaredDim| match dim {
        DeclaredDim::Fixed(size) => size.to_string(),
        DeclaredDim::Named(name) => name.clone(),
        DeclaredDim::Open => "?".to_owned(),
    };
    format!("[{}]", shape.iter().map(spell).join(", "))
}
