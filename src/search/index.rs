//! The searchable text of every op and tensor, in lower case and end to end.

use std::fmt::{Display, Write};
use std::ops::Range;

use itertools::Itertools;

use super::query::{Word, strip_punctuation};
use super::{Found, Hit, Results, Why, trace};
use crate::analysis::Analysis;
use crate::model::{AttributeValue, OpId, TensorId};

/// Longer attributes are tables of data, which nobody searches.
const LONGEST_LIST: usize = 32;
const LONGEST_TEXT: usize = 200;

/// Which text of an entry. The numbers are an output's slot, or a position in [`attributes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Name,
    Type,
    Number,
    Scope,
    Output(u16),
    Shape(u16),
    Dtype(u16),
    Attribute(u16),
}

/// Made once for an analysis, and then searched on every keystroke.
#[derive(Default)]
pub struct Index {
    text: String,
    fields: Vec<(Field, Range<usize>)>,
    /// An op with its results, or a tensor that no op writes; and its part of `fields`.
    entries: Vec<(Found, Range<usize>)>,
}

impl Index {
    pub fn new(analysis: &Analysis) -> Self {
        let model = &analysis.model;
        let mut index = Self::default();
        for id in model.op_ids() {
            let op = &model[id];
            index.add(Field::Name, &op.name);
            for name in op.variant.iter().chain([&op.op_type]) {
                index.add(Field::Type, name);
            }
            index.add(Field::Number, op.index);
            if let Some(scope) = &op.scope {
                index.add(Field::Scope, scope);
            }
            for (slot, port) in (0..u16::MAX).zip(&op.outputs) {
                if let Some(tensor) = port.tensor {
                    index.add_tensor(analysis, tensor, Field::Output(slot), slot);
                }
            }
            for (position, attribute) in (0..u16::MAX).zip(attributes(analysis, id)) {
                index.add(Field::Attribute(position), strip_punctuation(&attribute));
            }
            index.close(Found::Op(id));
        }
        for tensor in model.tensor_ids().filter(|&tensor| model[tensor].producer.is_none()) {
            index.add_tensor(analysis, tensor, Field::Name, 0);
            index.close(Found::Tensor(tensor));
        }
        index
    }

    fn add_tensor(&mut self, analysis: &Analysis, tensor: TensorId, name: Field, slot: u16) {
        let info = &analysis.shapes[tensor];
        self.add(name, &analysis.model[tensor].name);
        if let Some(shape) = &info.shape {
            self.add(Field::Shape(slot), strip_punctuation(&shape.to_string()));
        }
        if let Some(dtype) = info.dtype {
            self.add(Field::Dtype(slot), dtype);
        }
    }

    fn add(&mut self, field: Field, text: impl Display) {
        let start = self.text.len();
        write!(self.text, "{text}").expect("a string takes any text");
        if self.text[start..].is_ascii() {
            self.text[start..].make_ascii_lowercase();
        } else {
            let lowered = self.text.split_off(start).to_lowercase();
            self.text += &lowered;
        }
        self.fields.push((field, start..self.text.len()));
    }

    fn close(&mut self, found: Found) {
        let start = self.entries.last().map_or(0, |(_, fields)| fields.end);
        self.entries.push((found, start..self.fields.len()));
    }

    /// What matches every word of `text` or, where nothing does, what `text` points to as a runtime's message.
    ///
    /// `analysis` is the one that the index was made from.
    pub fn search(&self, analysis: &Analysis, text: &str) -> Results {
        let words = Word::split(text);
        if words.is_empty() {
            return Results::default();
        }
        let mut ranked: Vec<_> = self.entries.iter().filter_map(|entry| self.rank(analysis, entry, &words)).collect();
        if ranked.is_empty() {
            return trace::follow(analysis, text);
        }
        ranked.sort_by_key(|&(rank, ..)| rank);
        let hit = |(_, found, field)| Hit { found, finding: None, why: Why::Field(field) };
        Results { hits: ranked.into_iter().map(hit).collect(), ..Results::default() }
    }

    /// The sum of the words' ranks, the hit, and the field that says most about why it matched.
    fn rank(&self, analysis: &Analysis, entry: &(Found, Range<usize>), words: &[Word]) -> Option<(u32, Found, Field)> {
        let fields = &self.fields[entry.1.clone()];
        let whole = &self.text[fields.first()?.1.start..fields.last()?.1.end];
        if !words.iter().all(|word| word.may_match(whole)) {
            return None;
        }
        let (mut total, mut telling) = (0, Field::Name);
        for word in words {
            let rank =
                |(field, span): &(Field, Range<usize>)| Some((word.rank(*field, &self.text[span.clone()])?, *field));
            let (rank, field) = fields.iter().filter_map(rank).min_by_key(|&(rank, _)| rank)?;
            total += rank as u32;
            if !matches!(field, Field::Name | Field::Type | Field::Number) {
                telling = field;
            }
        }
        let found = match (entry.0, telling) {
            (Found::Op(op), Field::Output(slot)) if !analysis.model[op].name.is_empty() || slot > 0 => {
                Found::Tensor(analysis.model[op].output(slot.into())?)
            }
            (found, _) => found,
        };
        Some((total, found, telling))
    }
}

/// The op's attributes, notes and small constant operands, each as `name = value`.
pub(super) fn attributes(analysis: &Analysis, op: OpId) -> impl Iterator<Item = String> + '_ {
    let op = &analysis.model[op];
    let written = op.attributes.iter().map(|attribute| {
        let is_short = match &attribute.value {
            AttributeValue::Text(text) => text.len() <= LONGEST_TEXT,
            AttributeValue::Ints(values) => values.len() <= LONGEST_LIST,
            AttributeValue::Floats(values) => values.len() <= LONGEST_LIST,
            AttributeValue::Texts(texts) => texts.len() <= LONGEST_LIST,
            _ => true,
        };
        if is_short { format!("{} = {}", attribute.name, attribute.value) } else { attribute.name.to_string() }
    });
    let notes = op.notes.iter().map(|(name, text)| [name, &text[..]].iter().join(" = "));
    let operands = op.inputs.iter().filter_map(|port| {
        let info = &analysis.shapes[port.tensor?];
        info.values.as_ref().filter(|values| values.len() <= 8)?;
        Some(format!("{} = {}", port.role, info.values_text()?))
    });
    written.chain(notes).chain(operands)
}
