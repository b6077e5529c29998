//! Reads a node's attributes, and the graphs and tensors among them.

use bytes::Bytes;

use super::proto::{AttributeProto, dtype_from_code, text};
use super::reader::Reader;
use super::types;
use crate::formats::clipped;
use crate::model::*;

/// Longer strings are compiled code or a vocabulary, which nobody reads in a panel.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// Attributes whose integer is the code of an element type.
const DTYPE_ATTRIBUTES: [&str; 8] =
    ["to", "dtype", "output_dtype", "output_datatype", "output_type", "stash_type", "precision", "softmax_precision"];

/// The codes of an attribute's `kind`.
mod kind {
    pub const FLOAT: i64 = 1;
    pub const INT: i64 = 2;
    pub const STRING: i64 = 3;
    pub const FLOATS: i64 = 6;
    pub const STRINGS: i64 = 8;
}

impl Reader<'_> {
    pub fn read_attributes(&mut self, op: &mut Op, attributes: &[AttributeProto]) {
        op.attributes.reserve_exact(attributes.len());
        let is_standard = !op.notes.iter().any(is_custom_domain);
        for attribute in attributes {
            let name = text(&attribute.name);
            let listed =
                !(attribute.graphs.is_empty() && attribute.tensors.is_empty() && attribute.sparse_tensors.is_empty());
            if !listed && attribute.graph.is_none() && attribute.tensor.is_none() && attribute.sparse_tensor.is_none() {
                let value = plain_value(&name, attribute, is_standard);
                op.attributes.push(Attribute::new(name, value));
                continue;
            }
            let name = clipped(&name);
            let label = |position: usize| if listed { format!("{name}[{position}]") } else { name.to_owned() };
            for (position, bytes) in attribute.graph.iter().chain(&attribute.graphs).enumerate() {
                if let Some(graph) = self.read_subgraph(bytes, name) {
                    op.subgraphs.push((label(position).into(), graph));
                    op.attributes.push(Attribute::new(label(position), AttributeValue::Graph(graph)));
                }
            }
            let dense = attribute.tensor.iter().chain(&attribute.tensors).map(|bytes| (bytes, false));
            let sparse = attribute.sparse_tensor.iter().chain(&attribute.sparse_tensors).map(|bytes| (bytes, true));
            for (position, (bytes, sparse)) in dense.chain(sparse).enumerate() {
                let owner = op.output(0).map_or(&op.name, |output| &self.model[output].name);
                let name = format!("{}:{}", clipped(owner), label(position));
                let id = self.model.add_tensor(op.graph, name);
                self.fill(id, bytes, sparse);
                op.attributes.push(Attribute::new(label(position), AttributeValue::Tensor(id)));
            }
        }
    }

    /// A Constant node's result is a weight like any other.
    pub fn read_constant_node(&mut self, op: &mut Op, attributes: &[AttributeProto]) {
        let (Some(id), Some(attribute)) = (op.output(0), attributes.first()) else { return };
        op.lowering = Lowering::Marker;
        let name = text(&attribute.name);
        if let Some(bytes) = attribute.tensor.as_ref().or(attribute.sparse_tensor.as_ref()) {
            self.fill(id, bytes, attribute.tensor.is_none());
            op.attributes = vec![Attribute::new(name, AttributeValue::Tensor(id))];
            return;
        }
        let value = plain_value(&name, attribute, false);
        let (dtype, count, constant) = if let Some(ints) = value.ints() {
            (DType::Int64, ints.len(), Constant::Inline(ints.iter().flat_map(|int| int.to_le_bytes()).collect()))
        } else if let Some(floats) = value.floats() {
            let bytes = floats.iter().flat_map(|&float| (float as f32).to_le_bytes());
            (DType::Float32, floats.len(), Constant::Inline(bytes.collect()))
        } else {
            let texts: Vec<_> = attribute.text.iter().chain(&attribute.texts).map(|bytes| text(bytes)).collect();
            (DType::String, texts.len(), Constant::Strings(texts))
        };
        let scalar = matches!(value, AttributeValue::Int(_) | AttributeValue::Float(_) | AttributeValue::Text(_));
        let tensor = self.model.tensor_mut(id);
        (tensor.dtype, tensor.constant) = (Some(dtype), Some(constant));
        tensor.set_sizes((!scalar).then_some(count as i64));
        op.attributes = vec![Attribute::new(name, value)];
    }
}

/// The integers of other people's ops need not be ONNX's codes.
fn is_custom_domain((name, domain): &(Label, String)) -> bool {
    name == "domain" && !domain.starts_with("ai.onnx") && domain != "com.microsoft"
}

/// Old files state no kind, and some writers leave out a value that is zero or empty, so both are consulted.
fn plain_value(name: &str, attribute: &AttributeProto, standard: bool) -> AttributeValue {
    let is = |kind, present: bool| attribute.kind == kind || attribute.kind == 0 && present;
    if is(kind::INT, attribute.int.is_some()) {
        let int = attribute.int.unwrap_or(0);
        let dtype = dtype_from_code(int).filter(|_| standard && DTYPE_ATTRIBUTES.contains(&name));
        dtype.map_or(AttributeValue::Int(int), |dtype| AttributeValue::Text(dtype.name().into()))
    } else if is(kind::FLOAT, attribute.float.is_some()) {
        AttributeValue::Float(attribute.float.unwrap_or(0.0).into())
    } else if is(kind::STRING, attribute.text.is_some()) {
        AttributeValue::Text(attribute.text.as_ref().map(shortened).unwrap_or_default().into())
    } else if is(kind::FLOATS, !attribute.floats.is_empty()) {
        AttributeValue::Floats(attribute.floats.iter().copied().map(f64::from).collect())
    } else if is(kind::STRINGS, !attribute.texts.is_empty()) {
        AttributeValue::Texts(attribute.texts.iter().map(shortened).collect())
    } else if attribute.value_type.is_some() {
        AttributeValue::Text(types::describe(attribute.value_type.as_ref()).into())
    } else if !attribute.value_types.is_empty() {
        AttributeValue::Texts(attribute.value_types.iter().map(Some).map(types::describe).collect())
    } else {
        AttributeValue::Ints(attribute.ints.clone())
    }
}

fn shortened(bytes: &Bytes) -> String {
    if bytes.len() <= MAX_TEXT_BYTES {
        text(bytes)
    } else {
        format!("{}… ({} bytes)", text(&bytes[..256]), bytes.len())
    }
}
