//! The TNN and ncnn readers.

mod ncnn;
mod tnn;

use std::path::{Path, PathBuf};

use opscope::analysis::{Analysis, Options};
use opscope::checks::Finding;
use opscope::model::{Number, Severity, TensorId};
use opscope::weights::Data;
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn words(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

struct Opened {
    analysis: Analysis,
    /// Weights are read from the files on demand.
    _folder: Option<TempDir>,
}

impl Opened {
    /// Writes the files into a folder and opens the first.
    fn files(files: &[(&str, &[u8])]) -> Self {
        let folder = TempDir::new().unwrap();
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
        let analysis = Analysis::open(folder.path().join(files[0].0), Options::default()).unwrap();
        Self { analysis, _folder: Some(folder) }
    }

    fn fixture(name: &str, inputs: &[(&str, &[i64])]) -> Self {
        let mut options = Options::default();
        let entered = inputs.iter().map(|(name, sizes)| (name.to_string(), sizes.iter().copied().map(Some).collect()));
        options.sizes.inputs.extend(entered);
        Self { analysis: Analysis::open(fixture(name), options).unwrap(), _folder: None }
    }

    fn id(&self, name: &str) -> TensorId {
        self.analysis.model.tensor_named(name).unwrap_or_else(|| panic!("no tensor {name}"))
    }

    fn shape(&self, name: &str) -> String {
        self.analysis.shapes[self.id(name)].shape_text().to_string()
    }

    fn dtype(&self, name: &str) -> &str {
        self.analysis.shapes[self.id(name)].dtype.unwrap().name()
    }

    fn attribute(&self, op: &str, name: &str) -> String {
        let model = &self.analysis.model;
        model[model.op_named(op).unwrap()].attribute(name).unwrap().to_string()
    }

    /// A weight's real values.
    fn values(&self, name: &str) -> Vec<f64> {
        let data = Data::open(&self.analysis.model, self.id(name)).unwrap();
        let real = |(stored, position): (Number, u64)| data.dequantized(position, stored).unwrap_or(stored.as_f64());
        data.values(0..data.count).unwrap().into_iter().zip(0..).map(real).collect()
    }

    /// The errors and warnings.
    fn faults(&self) -> Vec<&Finding> {
        self.analysis.findings.iter().filter(|finding| finding.severity != Severity::Note).collect()
    }

    #[track_caller]
    fn assert_quiet(&self) {
        assert_eq!(self.faults().iter().map(|fault| &fault.message).collect::<Vec<_>>(), [""; 0]);
    }

    /// There is one fault, of this rule, at this op, and its text has these words.
    #[track_caller]
    fn assert_fault(&self, rule: &str, op: Option<&str>, words: &str) {
        let faults = self.faults();
        let [fault] = faults[..] else { panic!("{:?}", faults.iter().map(|fault| &fault.message).collect::<Vec<_>>()) };
        assert_eq!((fault.rule.name, fault.op.map(|op| &*self.analysis.model[op].name)), (rule, op));
        assert!(fault.message.contains(words) || fault.help.contains(words), "{} {}", fault.message, fault.help);
    }

    fn dump(&self) -> String {
        let mut json = Vec::new();
        opscope::report::dump(&self.analysis, &mut json).unwrap();
        String::from_utf8(json).unwrap()
    }
}

#[test]
fn a_windows_editor_changes_nothing() {
    for (graph, weights) in [("tnn/decoder.tnnproto", "tnnmodel"), ("ncnn/detector.param", "bin")] {
        let expected = Opened::fixture(graph, &[]).dump();
        let text = std::fs::read_to_string(fixture(graph)).unwrap().replace('\n', " \r\n\r\n");
        let text = format!("\u{feff}{text}");
        let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let data = std::fs::read(fixture(graph).with_extension(weights)).unwrap();
        for saved in [text.as_bytes(), &utf16] {
            let opened = Opened::files(&[("模型.TXT", saved), (&format!("模型.{}", weights.to_uppercase()), &data)]);
            opened.assert_quiet();
            assert_eq!(opened.dump(), expected);
        }
    }
}

#[test]
fn the_weights_file_finds_its_graph() {
    for (weights, graph) in [("tnn/decoder.tnnmodel", "tnn/decoder.tnnproto"), ("ncnn/speech.bin", "ncnn/speech.param")]
    {
        assert_eq!(Opened::fixture(weights, &[]).analysis.model.path, fixture(graph));
    }
}
