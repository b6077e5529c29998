//! The model's inputs, with a field for every dimension.

use egui::text::{CCursor, CCursorRange};
use egui::{Align2, Id, Key, Label, Modifiers, Response, RichText, Sides, TextEdit, TextStyle, Ui};
use itertools::Itertools;

use crate::analysis::Analysis;
use crate::model::{Container, DeclaredDim, MAX_RANK, Model, TensorId};
use crate::scene::Item;
use crate::shapes::{Axis, InputSizes};
use crate::ui::action::Action;
use crate::ui::theme::Tokens;
use crate::ui::widgets;

#[derive(Default)]
pub struct InputsPanel {
    /// The field being typed in and its text, which runs ahead of the analysis and may not be a size yet.
    draft: Option<(Id, String)>,
    wants_focus: bool,
}

/// What a field shows while nobody types in it.
struct Field {
    id: Id,
    name: String,
    text: String,
    hint: String,
    is_edited: bool,
    width: f32,
}

impl InputsPanel {
    pub fn focus(&mut self) {
        self.wants_focus = true;
    }

    /// `sizes` are the latest entered, which `analysis` may not have caught up with.
    pub fn show(&mut self, ui: &mut Ui, analysis: &Analysis, sizes: &InputSizes, actions: &mut Vec<Action>) {
        let model = &analysis.model;
        let inputs = model.inputs().collect_vec();
        if inputs.is_empty() {
            widgets::weak(ui, "The model has no inputs.");
        }
        widgets::capped(ui, "inputs", inputs.into_iter(), |ui, input| {
            let name = |ui: &mut Ui| {
                let label = Label::new(&model[input].name).truncate().selectable(false).sense(egui::Sense::CLICK);
                if ui.add(label).on_hover_cursor(egui::CursorIcon::PointingHand).clicked() {
                    actions.push(Action::Reveal(Item::Tensor(input)));
                }
            };
            let dtype = model[input].dtype.map_or("", |dtype| dtype.name());
            Sides::new().height(16.0).shrink_left().show(ui, name, |ui| ui.label(RichText::new(dtype).small().weak()));
            let edited = match &analysis.shapes[input].shape {
                _ if model[input].container != Container::Tensor => None,
                _ if model[input].shape.is_none() => self.whole_shape(ui, model, input, sizes),
                Some(shape) => ui.horizontal_wrapped(|ui| self.dimensions(ui, model, input, shape, sizes)).inner,
                None => None,
            };
            actions.extend(edited.map(Action::SetSizes));
            ui.add_space(3.0);
        });
        self.wants_focus = false;
    }

    fn dimensions(
        &mut self,
        ui: &mut Ui,
        model: &Model,
        input: TensorId,
        shape: &[Axis],
        sizes: &InputSizes,
    ) -> Option<InputSizes> {
        let tensor = &model[input];
        ui.spacing_mut().item_spacing = egui::vec2(3.0, 3.0);
        if shape.is_empty() {
            widgets::weak(ui, "scalar");
        }
        let declared = tensor.shape.as_deref().filter(|declared| declared.len() == shape.len());
        let mut edited = None;
        for (index, axis) in shape.iter().enumerate() {
            let declared = declared.map_or(&DeclaredDim::Open, |declared| &declared[index]);
            let shown = axis.size.to_string();
            let width = 7.25 * shown.len().clamp(3, 22) as f32;
            let (text, hint) = if axis.size.int().is_some() { (shown, String::new()) } else { (String::new(), shown) };
            let name = format!("{} axis {index}", tensor.name);
            let is_edited = axis.size.int() != declared.fixed();
            let field = Field { id: Id::unique(("size", input, index)), name, text, hint, is_edited, width };
            let (response, typed) = self.field(ui, field, |text| parse_size(text).is_some());
            if let Some(size) = typed.as_deref().and_then(parse_size) {
                edited = Some(with_size(sizes, model, input, index, size));
            }
            if response.hovered() && !response.has_focus() {
                response.on_hover_text(describe(index, axis, declared));
            }
        }
        edited
    }

    fn whole_shape(&mut self, ui: &mut Ui, model: &Model, input: TensorId, sizes: &InputSizes) -> Option<InputSizes> {
        let name = &model[input].name;
        let entered = sizes.inputs.get(name);
        let spell = |size: &Option<i64>| size.map_or("?".to_owned(), |size| size.to_string());
        let field = Field {
            id: Id::unique(("shape", input)),
            name: format!("{name} shape"),
            text: entered.map(|shape| shape.iter().map(spell).join("x")).unwrap_or_default(),
            hint: format!("such as {}", model.example_shape()),
            is_edited: entered.is_some(),
            width: f32::INFINITY,
        };
        let (_, typed) = self.field(ui, field, |text| parse_shape(text).is_some());
        if entered.is_none() {
            let request = RichText::new("The file gives no shape. Enter one to check the model.").small();
            ui.colored_label(Tokens::of(ui).warning, request);
        }
        let (typed, mut sizes) = (typed?, sizes.clone());
        if typed.trim().is_empty() {
            sizes.inputs.remove(name);
        } else {
            sizes.inputs.insert(name.clone(), parse_shape(&typed)?);
        }
        Some(sizes)
    }

    /// Returns the field's text if it was just changed. Up and Down step a number.
    fn field(&mut self, ui: &mut Ui, field: Field, is_valid: impl Fn(&str) -> bool) -> (Response, Option<String>) {
        let tokens = Tokens::of(ui);
        let draft = self.draft.take_if(|(id, _)| *id == field.id);
        let is_new = draft.is_none();
        let before = draft.map_or(field.text, |(_, text)| text);
        let mut text = before.clone();
        if ui.memory(|memory| memory.has_focus(field.id)) {
            let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as i64;
            let step = presses(Key::ArrowUp) - presses(Key::ArrowDown);
            if let Some(size) = parse_size(&text).filter(|_| step != 0) {
                text = size.unwrap_or(0).saturating_add(step).max(1).to_string();
            }
        }
        let usual = if field.is_edited { tokens.accent } else { tokens.text };
        let color = if is_valid(&text) { usual } else { tokens.error };
        let width = field.width.max(7.25 * text.len() as f32) + 10.0;
        let mut output = TextEdit::singleline(&mut text)
            .id(field.id)
            .font(TextStyle::Monospace)
            .hint_text(RichText::new(field.hint).monospace())
            .text_color(color)
            .background_color(if field.is_edited { tokens.tint(tokens.accent) } else { tokens.card })
            .align(if width.is_finite() { Align2::CENTER_CENTER } else { Align2::LEFT_CENTER })
            .margin(egui::vec2(4.0, 4.0))
            .desired_width(width)
            .show(ui);
        let response = output.response.response.accessible_name(field.name);
        if std::mem::take(&mut self.wants_focus) {
            response.request_focus();
        }
        let changed = (text != before).then(|| text.clone());
        if response.has_focus() {
            if is_new && changed.is_none() {
                // Typing replaces the size, which is nearly always what is wanted.
                let everything = CCursorRange::two(CCursor::new(0), CCursor::new(text.chars().count()));
                output.state.cursor.set_char_range(Some(everything));
                output.state.store(ui.ctx(), field.id);
                response.scroll_to_me(None);
            }
            self.draft = Some((field.id, text));
        }
        (response, changed)
    }
}

/// A size, or `Some(None)` for an axis left open.
fn parse_size(text: &str) -> Option<Option<i64>> {
    match text.trim() {
        "" | "?" => Some(None),
        number => InputSizes::parse_size(number).ok().map(Some),
    }
}

fn parse_shape(text: &str) -> Option<Vec<Option<i64>>> {
    InputSizes::parse_shape(text).ok().filter(|shape| shape.len() <= MAX_RANK)
}

/// `sizes` with one axis changed. A named dimension changes in every input that shares the name.
fn with_size(sizes: &InputSizes, model: &Model, input: TensorId, axis: usize, size: Option<i64>) -> InputSizes {
    let (mut sizes, name) = (sizes.clone(), &model[input].name);
    let declared = model[input].shape.as_deref().unwrap_or_default();
    let unedited = declared.iter().map(DeclaredDim::fixed).collect_vec();
    let mut shape = sizes.inputs.remove(name).unwrap_or_else(|| unedited.clone());
    match (declared.get(axis).filter(|_| declared.len() == shape.len()), shape.get_mut(axis), size) {
        (Some(DeclaredDim::Named(symbol)), Some(None), Some(size)) => drop(sizes.dims.insert(symbol.clone(), size)),
        (Some(DeclaredDim::Named(symbol)), Some(None), None) => drop(sizes.dims.remove(symbol)),
        (_, Some(entered), _) => *entered = size,
        (_, None, _) => {}
    }
    if shape != unedited {
        sizes.inputs.insert(name.clone(), shape);
    }
    sizes
}

fn describe(index: usize, axis: &Axis, declared: &DeclaredDim) -> String {
    let role = axis.role.map(|role| format!(", {}", role.name())).unwrap_or_default();
    let in_file = match declared {
        DeclaredDim::Fixed(size) => format!("The file fixes it at {size}."),
        DeclaredDim::Named(name) => format!("The file calls it {name}; every input with that name follows."),
        DeclaredDim::Open => "The file leaves it open.".to_owned(),
    };
    format!("Axis {index}{role}. {in_file}\nType a size, or clear the field to leave it open. Up and Down step it.")
}
