//! Files that change, are cut short, cannot be opened, or are built to multiply the work.

#[cfg(unix)]
mod changing;
mod cut;
mod multiplying;
mod rewritten;
mod unreadable;
#[path = "../mnn_tflite/writer.rs"]
#[expect(dead_code, reason = "these tests need only some kinds of value")]
mod writer;

use std::fs;
use std::path::{Path, PathBuf};

use opscope::analysis::{Analysis, Options};
use opscope::model::Severity;
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn open(path: impl AsRef<Path>) -> Result<Analysis, String> {
    Analysis::open(path, Options::default()).map_err(|error| error.to_string())
}

/// Writes a file into the folder, and gives its path.
fn put(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    path
}

/// The rule of each error and warning.
fn faults(analysis: &Analysis) -> Vec<&'static str> {
    let faults = analysis.findings.iter().filter(|finding| finding.severity != Severity::Note);
    faults.map(|finding| finding.rule.name).collect()
}

/// A protobuf field that holds bytes, text or a message.
fn field(tag: u32, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::bytes::encode(tag, &content.as_ref().to_vec(), &mut bytes);
    bytes
}

fn number(tag: u32, value: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::int64::encode(tag, &value, &mut bytes);
    bytes
}

/// Writes the parts of an ONNX file.
mod onnx {
    use super::{field, number};

    pub fn model(graph: &[Vec<u8>]) -> Vec<u8> {
        [number(1, 8), field(8, number(2, 17)), field(7, graph.concat())].concat()
    }

    /// As a field of a graph. `more` is further fields of the node.
    pub fn node(op_type: &str, inputs: &[&str], output: &str, more: &[u8]) -> Vec<u8> {
        let inputs: Vec<_> = inputs.iter().flat_map(|name| field(1, name)).collect();
        field(1, [&inputs, &field(2, output), &field(4, op_type), more].concat())
    }

    /// A float32 vector, as a field of a graph. `data` is further fields of the tensor.
    pub fn weight(name: &str, size: i64, data: &[u8]) -> Vec<u8> {
        field(5, [&number(1, size), &number(2, 1), &field(8, name), data].concat())
    }

    pub fn external(file: &str) -> Vec<u8> {
        [field(13, [field(1, "location"), field(2, file)].concat()), number(14, 1)].concat()
    }

    pub fn output(name: &str) -> Vec<u8> {
        field(12, field(1, name))
    }
}
