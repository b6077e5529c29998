//! Opens a model from bytes, and answers the questions that the tests ask of it.

use std::path::Path;

use opscope::analysis::{Analysis, Options};
use opscope::model::{Number, Op, Severity, Tensor, TensorId};
use opscope::shapes::Info;
use opscope::weights::Data;
use tempfile::TempDir;

pub struct Opened {
    pub analysis: Analysis,
    /// Weights are read from the file on demand.
    _folder: TempDir,
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/mnn").join(name)).unwrap()
}

/// Writes the files into a folder and opens the first.
pub fn try_open(files: &[(&str, &[u8])]) -> Result<Opened, String> {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let analysis = Analysis::open(folder.path().join(files[0].0), Options::default());
    Ok(Opened { analysis: analysis.map_err(|error| error.to_string())?, _folder: folder })
}

/// The name has no extension, as formats are told by content.
pub fn open(bytes: &[u8]) -> Opened {
    try_open(&[("model", bytes)]).unwrap()
}

impl Opened {
    fn id(&self, name: &str) -> TensorId {
        self.analysis.model.tensor_named(name).unwrap_or_else(|| panic!("no tensor {name}"))
    }

    pub fn tensor(&self, name: &str) -> &Tensor {
        &self.analysis.model[self.id(name)]
    }

    pub fn producer(&self, name: &str) -> &Op {
        &self.analysis.model[self.tensor(name).producer.unwrap()]
    }

    pub fn info(&self, name: &str) -> &Info {
        &self.analysis.shapes[self.id(name)]
    }

    pub fn sizes(&self, name: &str) -> Vec<i64> {
        let info = self.info(name);
        let sizes = info.shape.as_ref().and_then(|shape| shape.fixed());
        sizes.unwrap_or_else(|| panic!("{name} is {}", info.shape_text()))
    }

    pub fn findings(&self) -> Vec<(&str, Severity)> {
        self.analysis.findings.iter().map(|finding| (finding.rule.name, finding.severity)).collect()
    }

    pub fn faults(&self) -> Vec<(&str, Severity)> {
        self.findings().into_iter().filter(|&(_, severity)| severity != Severity::Note).collect()
    }

    pub fn values(&self, name: &str) -> Vec<f64> {
        let data = Data::open(&self.analysis.model, self.id(name)).unwrap();
        data.values(0..data.count).unwrap().into_iter().map(Number::as_f64).collect()
    }
}
