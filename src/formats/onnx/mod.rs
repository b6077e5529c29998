//! ONNX: one protobuf file, whose weights may lie in other files beside it.

mod attributes;
mod constants;
mod copier;
mod external;
mod functions;
mod graph;
mod lower;
mod node;
mod numbers;
mod proto;
mod reader;
mod roles;
mod salvage;
mod types;
mod write;

use std::path::{Path, PathBuf};

use prost::encoding::WireType;

use super::{Format, protobuf};

pub const FORMAT: Format = Format {
    id: "onnx",
    name: "ONNX",
    extensions: &["onnx", "onnx_data"],
    recognise,
    read: reader::read,
    graph_candidates,
    extract: Some(write::extract),
};

/// There is no signature, so the fields up to the graph must be those of a model.
fn recognise(bytes: &[u8]) -> bool {
    let mut versioned = false;
    let mut length = 0;
    for field in protobuf::fields(bytes).take(4096) {
        match (field.tag, field.wire_type) {
            (1, WireType::Varint) if !versioned && matches!(field.payload, [1..=63]) => versioned = true,
            (5, WireType::Varint) | (2..=4 | 6 | 8 | 14 | 20 | 25 | 26, WireType::LengthDelimited) => {}
            (7, WireType::LengthDelimited) => {
                return versioned || field.missing == 0 && field.payload.starts_with(b"\n");
            }
            _ => return false,
        }
        length += field.whole.len();
    }
    // What is left is at most the start of a field's key and length.
    versioned && bytes.len() - length < 8
}

/// Exporters name the weights of `m.onnx` `m.onnx.data`, `m.onnx_data`, `m.onnx_data_1` or `m.data`.
fn graph_candidates(path: &Path) -> Vec<PathBuf> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if !(extension.starts_with("onnx_data") || extension == "data" || extension == "weights") {
        return Vec::new();
    }
    std::iter::once(path.with_extension("")).chain(super::Source::companion(path, "onnx")).collect()
}
