//! Inferred shapes against those that Paddle 2.6 and 3.3 gave when they ran the same graphs.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
struct Run {
    file: String,
    inputs: BTreeMap<String, Vec<Option<i64>>>,
    outputs: Vec<String>,
}

#[test]
fn every_output_has_the_type_and_shape_that_paddle_gives() {
    let observed = bytes("ops/observed.jsonl");
    let runs: Vec<Run> = serde_json::Deserializer::from_slice(&observed).into_iter().map(Result::unwrap).collect();
    assert_eq!(runs.len(), 36);
    for run in runs {
        let mut options = Options::default();
        options.sizes.inputs = run.inputs;
        let analysis = Analysis::open(fixture("ops").join(&run.file), options).unwrap();
        assert_eq!(output_types(&analysis), run.outputs, "{}", run.file);
        assert_eq!(analysis.count(Severity::Error), 0, "{}", run.file);
    }
}
