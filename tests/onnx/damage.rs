//! Files that are cut short or have bytes changed.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn open_bytes(bytes: &[u8]) -> Result<Analysis, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    fs::write(&path, bytes).unwrap();
    Analysis::open(path, Options::default()).map_err(|error| error.to_string())
}

#[test]
fn a_file_cut_in_its_weights_shows_every_op_and_one_fault() {
    let bytes = fs::read(sample("healthy.onnx")).unwrap();
    let analysis = open_bytes(&bytes[..10_000]).unwrap();
    assert_eq!(analysis.model.ops.len(), open(sample("healthy.onnx")).model.ops.len());
    assert_eq!(faults(&analysis), ["damaged-file"]);
    assert!(analysis.findings[0].message.contains("cut short: it ends at byte 10000"));
    assert_eq!(analysis.model.main().inputs, [tensor(&analysis.model, "image")]);
}

#[test]
fn a_file_cut_inside_a_branch_shows_the_start_of_the_branch() {
    let bytes = fs::read(fixture("nested.onnx")).unwrap();
    let end = memchr::memmem::find(&bytes, b"Neg").unwrap() + 3;
    let model = open_bytes(&bytes[..end]).unwrap().model;
    assert_eq!(model.ops.iter().map(|op| &*op.op_type).collect::<Vec<_>>(), ["If", "Relu", "Neg"]);
}

#[test]
fn a_cut_at_any_length_gives_an_error_or_one_fault() {
    let bytes = fs::read(fixture("external.onnx")).unwrap();
    // Only imports of other domains follow the first.
    let end = bytes.windows(6).position(|field| field == b"B\x04\n\0\x10\x12").unwrap() + 6;
    for length in 0..end {
        if let Ok(analysis) = open_bytes(&bytes[..length]) {
            // The last op's type may itself be cut, and so unknown.
            let faults: Vec<_> = faults(&analysis).into_iter().filter(|&rule| rule != "unsupported-op").collect();
            assert_eq!(faults, ["damaged-file"], "cut at {length}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn changed_bytes_give_a_linked_graph_or_a_message(
        name in prop::sample::select(&["nested", "storage", "transformer-ops", "quantized-ops", "classical-ops", "external"][..]),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6),
    ) {
        let mut bytes = fs::read(fixture(&format!("{name}.onnx"))).unwrap();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        match open_bytes(&bytes) {
            Ok(Analysis { model, .. }) => {
                for op in model.op_ids() {
                    prop_assert!(model[op].output_tensors().all(|output| model[output].producer == Some(op)));
                }
            }
            Err(message) => prop_assert!(message.contains("model.onnx: ")),
        }
    }
}
