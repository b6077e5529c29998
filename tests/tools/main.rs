//! Search, weights, cost and comparison, through the library and the command line.

mod cli;
mod cost;
mod diff;
mod search;
#[allow(dead_code, reason = "these tests use only some of its ops")]
#[path = "../core/sketch.rs"]
mod sketch;
mod weights;

use opscope::analysis::{Analysis, Options};

fn sample_path(name: &str) -> String {
    format!("{}/assets/samples/{name}.onnx", env!("CARGO_MANIFEST_DIR"))
}

fn sample(name: &str) -> Analysis {
    Analysis::open(sample_path(name), Options::default()).unwrap()
}

const CONVERTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tools/healthy.mnn");
