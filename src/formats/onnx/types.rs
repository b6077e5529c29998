//! The types that a file declares for its values.

use itertools::Itertools;

use super::proto::{Dimension, TypeProto, ValueInfoProto, dtype_from_code, text};
use crate::formats::LONGEST_NAME;
use crate::model::{Container, DType, DeclaredDim, Tensor};

pub fn declare(tensor: &mut Tensor, info: &ValueInfoProto) {
    let mut next = info.value_type.as_ref();
    let mut container = Container::Tensor;
    while let Some(value_type) = next.take() {
        if let Some(element) = value_type.tensor.as_ref().or(value_type.sparse_tensor.as_ref()) {
            tensor.dtype = dtype_from_code(element.data_type).or(tensor.dtype);
            if let Some(shape) = &element.shape {
                tensor.shape = Some(shape.dims.iter().map(declared_dim).collect());
            }
        } else if let Some(optional) = &value_type.optional {
            next = optional.element.as_deref();
        } else if let Some(sequence) = value_type.sequence.as_ref().filter(|_| container == Container::Tensor) {
            container = Container::Sequence;
            next = sequence.element.as_deref();
        } else if value_type.sequence.is_some() || value_type.map.is_some() || value_type.opaque.is_some() {
            container = Container::Other;
        }
        tensor.container = container;
    }
}

fn declared_dim(dim: &Dimension) -> DeclaredDim {
    match (dim.size, dim.name.as_deref()) {
        (Some(size), _) => size.into(),
        // Exporters write these for "any size", and do not mean that two such sizes are equal.
        (None, None | Some(b"" | b"?" | b"-1" | b"*" | b"None" | b"unk" | b"unknown")) => DeclaredDim::Open,
        // Every shape that it reaches would repeat it.
        (None, Some(name)) if name.len() > LONGEST_NAME => DeclaredDim::Open,
        (None, Some(name)) => DeclaredDim::Named(text(name)),
    }
}

/// A type as text: `sequence of float32[2, n]`.
pub fn describe(value_type: Option<&TypeProto>) -> String {
    let name = |code| dtype_from_code(code).map_or("?", DType::name);
    let Some(value_type) = value_type else { return "?".into() };
    if let Some(tensor) = value_type.tensor.as_ref().or(value_type.sparse_tensor.as_ref()) {
        let dim = |dim| match declared_dim(dim) {
            DeclaredDim::Fixed(size) => size.to_string(),
            DeclaredDim::Named(name) => name,
            DeclaredDim::Open => "?".into(),
        };
        let shape = tensor.shape.as_ref().map(|shape| format!("[{}]", shape.dims.iter().map(dim).format(", ")));
        format!("{}{}", name(tensor.data_type), shape.unwrap_or_default())
    } else if let Some(sequence) = &value_type.sequence {
        format!("sequence of {}", describe(sequence.element.as_deref()))
    } else if let Some(optional) = &value_type.optional {
        format!("optional {}", describe(optional.element.as_deref()))
    } else if let Some(map) = &value_type.map {
        format!("map from {} to {}", name(map.key_type), describe(map.value.as_deref()))
    } else {
        "opaque".into()
    }
}
