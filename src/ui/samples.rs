//! The small models that are built into the program.

use std::io;
use std::path::{Path, PathBuf};

pub struct Sample {
    pub title: &'static str,
    pub description: &'static str,
    file_name: &'static str,
    bytes: &'static [u8],
}

macro_rules! sample {
    ($file:literal, $title:literal, $description:literal) => {
        Sample {
            title: $title,
            description: $description,
            file_name: $file,
            bytes: include_bytes!(concat!("../../assets/samples/", $file)),
        }
    };
}

pub const SAMPLES: &[Sample] = &[
    sample!("healthy.onnx", "A healthy model", "Every shape inferred, and nothing to report"),
    sample!("broadcast-fault.onnx", "A broadcast fault", "It fails at an image height of 100"),
    sample!("reduce-axis-fault.onnx", "A bad reduce axis", "It runs, but averages over the batch"),
];

/// A temporary folder that samples are copied to, so that they open like any other file.
#[derive(Default)]
pub struct Shelf(Option<tempfile::TempDir>);

impl Shelf {
    pub fn unpack(&mut self, sample: &Sample) -> io::Result<PathBuf> {
        let folder = match &mut self.0 {
            Some(folder) => folder,
            empty => empty.insert(tempfile::TempDir::with_prefix("opscope-samples-")?),
        };
        let path = folder.path().join(sample.file_name);
        if !path.exists() {
            std::fs::write(&path, sample.bytes)?;
        }
        Ok(path)
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.0.as_ref().is_some_and(|folder| path.starts_with(folder.path()))
    }
}
