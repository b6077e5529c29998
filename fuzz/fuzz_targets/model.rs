//! Opens the input as a model. Formats are recognised by content, so the seeds choose the format.
#![no_main]

#[path = "../../tests/damaged/exercise.rs"]
mod exercise;

use std::fs;

/// What follows this in an input is the weights file.
const WEIGHTS_MARK: &[u8] = b"--weights--";
const WEIGHTS_NAMES: [&str; 4] = ["model.bin", "model.pdiparams", "model.tnnmodel", "model.graph.weight"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let mark = memchr::memmem::find(input, WEIGHTS_MARK);
    let graph = folder.path().join("model.graph");
    fs::write(&graph, &input[..mark.unwrap_or(input.len())]).unwrap();
    if let Some(mark) = mark {
        for name in WEIGHTS_NAMES {
            fs::write(folder.path().join(name), &input[mark + WEIGHTS_MARK.len()..]).unwrap();
        }
    }
    exercise::exercise(&graph);
});
