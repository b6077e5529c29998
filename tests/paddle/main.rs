//! Paddle's ProgramDesc, PIR and Paddle Lite formats. The fixtures are tiny untrained networks, saved by Paddle's tools.

mod cut;
mod damage;
mod lite;
mod ops;
mod pir;
mod program;

use std::fs;
use std::path::{Path, PathBuf};

use opscope::analysis::{Analysis, Options};
use opscope::model::{Constant, Model, Op, Severity, TensorId};
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/paddle").join(name)
}

fn bytes(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

fn open(path: impl AsRef<Path>) -> Analysis {
    Analysis::open(path, Options::default()).unwrap()
}

/// Writes the files into a folder and opens the first. Large weights cannot be read afterwards.
fn try_open(files: &[(&str, &[u8])]) -> Result<Analysis, String> {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    Analysis::open(folder.path().join(files[0].0), Options::default()).map_err(|error| error.to_string())
}

fn tensor(model: &Model, name: &str) -> TensorId {
    let is_named = |&id: &TensorId| model[id].name == name;
    model.tensor_ids().filter(is_named).min_by_key(|&id| model[id].graph).unwrap_or_else(|| panic!("no tensor {name}"))
}

fn op<'a>(model: &'a Model, title: &str) -> &'a Op {
    model.ops.iter().find(|op| op.title() == title).unwrap_or_else(|| panic!("no {title} op"))
}

fn type_of(analysis: &Analysis, tensor: TensorId) -> String {
    let info = &analysis.shapes[tensor];
    format!("{} {}", info.dtype.map_or("?", |dtype| dtype.name()), info.shape_text())
}

fn output_types(analysis: &Analysis) -> Vec<String> {
    analysis.model.main().outputs.iter().map(|&output| type_of(analysis, output)).collect()
}

fn faults(analysis: &Analysis) -> Vec<(&str, Severity)> {
    let faults = analysis.findings.iter().filter(|finding| finding.severity != Severity::Note);
    faults.map(|finding| (finding.rule.name, finding.severity)).collect()
}

fn data(model: &Model, tensor: TensorId) -> Vec<u8> {
    match model[tensor].constant.as_ref().unwrap() {
        Constant::Inline(bytes) => bytes.to_vec(),
        Constant::Stored(at) => {
            fs::read(&model[at.file].path).unwrap()[at.offset as usize..][..at.length as usize].to_vec()
        }
        other => panic!("{} is {other:?}", model[tensor].name),
    }
}

/// The bytes with the first `from` overwritten by `to`.
fn patched(mut bytes: Vec<u8>, from: &[u8], to: &[u8]) -> Vec<u8> {
    let at = memchr::memmem::find(&bytes, from).unwrap();
    bytes[at..at + to.len()].copy_from_slice(to);
    bytes
}
