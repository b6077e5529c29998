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

/// These ops have no CPU kernel, so the shapes are worked out from Paddle's and Paddle Lite's shape functions.
#[test]
fn fused_transformer_ops() {
    let analysis = open(fixture("ops/transformer.pdmodel"));
    for (names, expected) in [
        ("normalised", "int8 [2, 5, 64]"),
        ("sum block cached_block fed stack", "float32 [2, 5, 64]"),
        ("rotated_q", "float32 [2, 5, 4, 16]"),
        ("rotated_k", "float32 [2, 5, 2, 16]"),
        ("gated", "float32 [2, 5, 32]"),
        ("projected", "float32 [2, 5, 128]"),
        ("decoded", "float32 [2, 64]"),
        ("next_cache", "float32 [2, 2, 2, 20, 16]"),
        ("paged", "float32 [7, 64]"),
        ("next_blocks", "float32 [8, 2, 64, 16]"),
        ("attended lite_heads", "float32 [2, 4, 5, 16]"),
        ("present", "float32 [2, 2, 4, 8, 16]"),
        ("first_cache second_cache", "float32 [2, 2, 4, 3, 16]"),
        ("chance", "float32 [2, 1]"),
        ("token", "int64 [2, 1]"),
        ("costs", "float32 [1, 81, 12, 10]"),
    ] {
        for name in names.split(' ') {
            assert_eq!(type_of(&analysis, tensor(&analysis.model, name)), expected, "{name}");
        }
    }
    assert_eq!(faults(&analysis), []);
}

#[test]
fn the_number_of_sequences_is_open() {
    let analysis = open(fixture("ops/sequences.pdmodel"));
    let sizes = |&output: &TensorId| {
        analysis.shapes[output].shape.as_ref().unwrap().sizes().map(|size| size.int()).collect::<Vec<_>>()
    };
    let expected = [&[None, Some(6), Some(4)][..], &[None], &[None, Some(4)], &[Some(7), Some(3)]];
    assert_eq!(analysis.model.main().outputs.iter().map(sizes).collect::<Vec<_>>(), expected);
}

/// The file declares `[2, 4]`, which holds only if the size is 1.
#[test]
fn squeezing_an_open_size_leaves_the_rank_open() {
    let at = |size| {
        let mut options = Options::default();
        options.sizes.inputs.insert("x".into(), vec![Some(2), size, Some(4)]);
        output_types(&Analysis::open(fixture("ops/open_squeeze.pdmodel"), options).unwrap()).remove(0)
    };
    assert_eq!([None, Some(1), Some(3)].map(at), ["float32 ?", "float32 [2, 4]", "float32 [2, 3, 4]"]);
}
