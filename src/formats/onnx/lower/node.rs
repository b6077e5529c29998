//! A node as the lowering rules see it.

use super::Unlowered;
use crate::model::*;

pub struct Node<'a> {
    pub op: &'a Op,
    pub model: &'a Model,
    /// Of the default domain, if the file names it.
    pub opset: Option<i64>,
}

impl Node<'_> {
    pub(super) fn op_type(&self) -> &str {
        &self.op.op_type
    }

    pub(super) fn is_before(&self, opset: i64) -> bool {
        self.opset.is_some_and(|own| own < opset)
    }

    pub(super) fn has(&self, slot: usize) -> bool {
        self.op.input(slot).is_some()
    }

    /// Whether any result but the first is used.
    pub(super) fn has_extra_results(&self) -> bool {
        self.op.outputs.iter().skip(1).any(|port| port.tensor.is_some())
    }

    pub(super) fn inputs_from(&self, first: usize) -> Vec<Operand> {
        (first..self.op.inputs.len()).map(Operand::Input).collect()
    }

    pub(super) fn int(&self, name: &str) -> Option<i64> {
        self.op.attribute(name)?.int()
    }

    pub(super) fn required(&self, name: &'static str) -> Result<i64, Unlowered> {
        self.int(name).ok_or(Unlowered::Lacks(name))
    }

    pub(super) fn axis(&self, default: i64) -> i64 {
        self.int("axis").unwrap_or(default)
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.int(name).is_some_and(|flag| flag != 0)
    }

    /// A flag that is on unless the node turns it off.
    pub(super) fn flag_or_on(&self, name: &str) -> bool {
        self.int(name) != Some(0)
    }

    /// Empty where the attribute is absent.
    pub(super) fn ints(&self, name: &str) -> &[i64] {
        self.op.attribute(name).and_then(AttributeValue::ints).unwrap_or_default()
    }

    pub(super) fn required_ints(&self, name: &'static str) -> Result<&[i64], Unlowered> {
        self.op.attribute(name).and_then(AttributeValue::ints).ok_or(Unlowered::Lacks(name))
    }

    /// Empty where the attribute is absent.
    pub(super) fn text(&self, name: &str) -> &str {
        self.op.attribute(name).and_then(AttributeValue::text).unwrap_or_default()
    }

    /// The number of items in a list of any kind.
    pub(super) fn length(&self, name: &str) -> i64 {
        (match self.op.attribute(name) {
            Some(AttributeValue::Ints(items)) => items.len(),
            Some(AttributeValue::Floats(items)) => items.len(),
            Some(AttributeValue::Texts(items)) => items.len(),
            _ => 0,
        }) as i64
    }

    pub(super) fn dtype(&self, name: &str) -> Option<DType> {
        DType::from_name(self.text(name))
    }

    /// The type that an attribute names, or else the default.
    pub(super) fn dtype_or(&self, name: &str, default: impl Into<Type>) -> Type {
        self.dtype(name).map_or_else(|| default.into(), Type::Is)
    }

    pub(super) fn tensor(&self, name: &str) -> Option<&Tensor> {
        match self.op.attribute(name)? {
            AttributeValue::Tensor(id) => Some(&self.model[*id]),
            _ => None,
        }
    }

    pub(super) fn graph(&self, name: &'static str) -> Result<GraphId, Unlowered> {
        match self.op.attribute(name) {
            Some(AttributeValue::Graph(id)) => Ok(*id),
            _ => Err(Unlowered::Lacks(name)),
        }
    }

    /// A value that is an attribute in early opsets and an input in later ones.
    pub(super) fn attribute_or_input(&self, name: &str, slot: usize) -> Operand {
        match self.op.attribute(name) {
            Some(AttributeValue::Int(int)) => Operand::Int(*int),
            Some(AttributeValue::Ints(ints)) => Operand::Ints(ints.clone()),
            Some(AttributeValue::Floats(floats)) => Operand::Floats(floats.clone()),
            _ if self.has(slot) => Operand::Input(slot),
            _ => Operand::Absent,
        }
    }

    /// The length of an input that is a constant vector.
    pub(super) fn vector_length(&self, slot: usize) -> Option<i64> {
        let tensor = &self.model[self.op.input(slot)?];
        match tensor.shape.as_deref() {
            Some([length]) if tensor.constant.is_some() => length.fixed(),
            _ => None,
        }
    }
}
