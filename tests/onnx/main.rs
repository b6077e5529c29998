//! The ONNX reader, its lowering and cutting. `scripts/make_onnx_fixtures.py` writes the fixtures.

mod cut;
mod damage;
mod lowering;
mod reading;

use std::path::{Path, PathBuf};

use opscope::analysis::{Analysis, Options};
use opscope::model::{Constant, Model, Number, Severity, TensorId};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/onnx").join(name)
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/samples").join(name)
}

fn open(path: impl AsRef<Path>) -> Analysis {
    Analysis::open(path, Options::default()).unwrap()
}

fn tensor(model: &Model, name: &str) -> TensorId {
    model.tensor_named(name).unwrap_or_else(|| panic!("no tensor {name}"))
}

fn shape(analysis: &Analysis, name: &str) -> String {
    analysis.shapes[tensor(&analysis.model, name)].shape_text()
}

/// The rule of each error and warning.
fn faults(analysis: &Analysis) -> Vec<&'static str> {
    analysis
        .findings
        .iter()
        .filter(|finding| finding.severity != Severity::Note)
        .map(|finding| finding.rule.name)
        .collect()
}

/// A constant's elements, wherever they lie.
fn values(model: &Model, name: &str) -> Vec<f64> {
    let tensor = &model[tensor(model, name)];
    let stored = |extent: &opscope::model::Extent| {
        std::fs::read(&model[extent.file].path).unwrap()[extent.offset as usize..][..extent.length as usize].to_vec()
    };
    let bytes = match tensor.constant.as_ref().unwrap() {
        Constant::Inline(bytes) => bytes.to_vec(),
        Constant::Stored(extent) => stored(extent),
        Constant::Encoded(extent, decode) => decode(&stored(extent)).unwrap(),
        other => panic!("{name} is {other:?}"),
    };
    let count = tensor.element_count().unwrap() as usize;
    tensor.dtype.unwrap().decode(&bytes).unwrap().take(count).map(Number::as_f64).collect()
}

/// The bytes with every `old` replaced by `new`, which is as long.
fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    for start in memchr::memmem::find_iter(&bytes, old).collect::<Vec<_>>() {
        bytes[start..start + old.len()].copy_from_slice(new);
    }
    bytes
}
