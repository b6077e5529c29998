//! An op's native attributes, kept for display.

use std::fmt;

use itertools::Itertools;

use super::{GraphId, Label, TensorId};

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub name: Label,
    pub value: AttributeValue,
}

impl Attribute {
    pub fn new(name: impl Into<Label>, value: AttributeValue) -> Self {
        Self { name: name.into(), value }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum AttributeValue {
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A string, or the name of an enum's member.
    Text(Label),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Texts(Vec<String>),
    Tensor(TensorId),
    Graph(GraphId),
}

impl AttributeValue {
    pub fn int(&self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(*value),
            Self::Bool(value) => Some(i64::from(*value)),
            _ => None,
        }
    }

    pub fn float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            _ => self.int().map(|value| value as f64),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn ints(&self) -> Option<&[i64]> {
        match self {
            Self::Ints(values) => Some(values),
            Self::Int(value) => Some(std::slice::from_ref(value)),
            _ => None,
        }
    }

    pub fn floats(&self) -> Option<&[f64]> {
        match self {
            Self::Floats(values) => Some(values),
            Self::Float(value) => Some(std::slice::from_ref(value)),
            _ => None,
        }
    }
}

impl fmt::Display for AttributeValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use super::Number::Float;
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => Float(*value).fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Ints(values) => write!(f, "[{}]", values.iter().format(", ")),
            Self::Floats(values) => write!(f, "[{}]", values.iter().copied().map(Float).format(", ")),
            Self::Texts(texts) => write!(f, "[{}]", texts.iter().format(", ")),
            Self::Tensor(_) => f.write_str("tensor"),
            Self::Graph(_) => f.write_str("graph"),
        }
    }
}
