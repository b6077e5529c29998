//! Files that are cut short, corrupted or built to multiply the work.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn a_cut_graph_gives_its_first_ops_and_the_place() {
    for (whole, place) in [
        (bytes("branches/model.pdmodel"), "byte"),
        (bytes("pir/model.json"), "column"),
        (lite::oldest_encoding(), "byte"),
    ] {
        let mut opened = 0;
        for length in (100..whole.len() * 2 / 3).step_by(53) {
            let message = match try_open(&[("model", &whole[..length])]) {
                Ok(analysis) => {
                    opened += 1;
                    analysis.findings.into_iter().find(|finding| finding.rule.name == "damaged-file").unwrap().message
                }
                Err(message) => message,
            };
            assert!(message.contains(place), "cut at {length}: {message}");
        }
        assert!(opened > 0);
    }
}

#[test]
fn cut_weights_in_a_lite_model_name_a_layer() {
    for whole in [bytes("lite/int8-meta1.nb"), bytes("lite/int8-meta2.nb"), lite::oldest_encoding()] {
        let analysis = try_open(&[("m.nb", &whole[..whole.len() - 40])]).unwrap();
        assert_eq!(faults(&analysis), [("weights-mismatch", Severity::Error)]);
        assert!(analysis.findings[0].op.is_some());
    }
}

#[test]
fn a_block_that_runs_itself_is_reported() {
    let program = patched(bytes("branches/model.pdmodel"), b"sub_block\x10\x08\x60\x03", b"sub_block\x10\x08\x60\x00");
    assert!(faults(&try_open(&[("m.pdmodel", &program)]).unwrap()).contains(&("damaged-file", Severity::Error)));
}

#[test]
fn a_shared_vector_cannot_multiply_the_work() {
    let combine = format!(r##"{{"#":"0.combine","I":[{}],"O":[{{"%":2}}]}}"##, [r#"{"%":1}"#; 2000].join(","));
    let readers = [r##"{"#":"1.stack","I":[{"%":2}]}"##; 2000].join(",");
    let program = format!(r#""program":{{"regions":[{{"blocks":[{{"ops":[{combine},{readers}]}}]}}]}}"#);
    let file = format!(r#"{{"base_code":{{"magic":"pir"}},{program}}}"#);
    assert!(try_open(&[("m.json", file.as_bytes())]).err().unwrap().contains("far more ops"));
}

fn samples() -> Vec<Vec<u8>> {
    let folders = ["ops", "lite", "branches", "pir"].into_iter().flat_map(|folder| fixture(folder).read_dir().unwrap());
    let mut paths: Vec<_> = folders.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| ["pdmodel", "json", "nb"].iter().any(|extension| path.extension().unwrap() == *extension));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).chain([lite::oldest_encoding()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_corrupted_file_opens_or_is_refused_by_name(sample: Index, edits in prop::collection::vec(any::<(Index, u8)>(), 1..12)) {
        let mut bytes = sample.get(&samples()).clone();
        // Text keeps its structure, so that the damage reaches the ops.
        let is_text = bytes[0] == b'{';
        let places: Vec<_> = (0..bytes.len()).filter(|&at| if is_text { bytes[at].is_ascii_digit() } else { !bytes[at].is_ascii_lowercase() }).collect();
        for (place, byte) in edits {
            bytes[*place.get(&places)] = if is_text { b'1' + byte % 9 } else { byte >> (byte % 8) };
        }
        let weights = super::bytes("branches/model.pdiparams");
        match try_open(&[("broken.x", &bytes), ("broken.pdiparams", &weights)]) {
            Ok(analysis) => prop_assert!(!analysis.model.ops.is_empty()),
            Err(message) => prop_assert!(message.contains("broken.x")),
        }
    }
}
