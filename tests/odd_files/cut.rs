//! FlatBuffers that are cut short, held against the whole file.

use opscope::model::{Op, TensorId};

use super::*;

const FILES: [&str; 6] = [
    "tools/healthy.mnn",
    "window/towers.mnn",
    "mnn/conv-static.mnn",
    "targets/matrix-operand.tflite",
    "paddle/lite/int8-meta2.nb",
    "paddle/lite/loop.nb",
];

/// Opens the file cut at lengths that grow denser towards its end, where the shared parts lie.
fn cuts(name: &str) -> impl Iterator<Item = (usize, Result<Analysis, String>)> {
    let (folder, bytes) = (TempDir::new().unwrap(), fs::read(fixture(name)).unwrap());
    let whole = bytes.len();
    let lengths = (3..).map(|step: usize| 3 * step * step).map_while(move |lost| whole.checked_sub(lost));
    lengths.filter(|&length| length >= 100).map(move |length| (length, open(put(&folder, "model", &bytes[..length]))))
}

/// The names of some tensors, without the numbers that count their writes.
fn names(analysis: &Analysis, tensors: impl Iterator<Item = TensorId>) -> Vec<&str> {
    tensors.filter_map(|tensor| analysis.model[tensor].name.split('#').next()).collect()
}

fn main_ops(analysis: &Analysis) -> impl Iterator<Item = &Op> {
    analysis.model.main().ops.iter().map(|&op| &analysis.model[op])
}

#[test]
fn what_a_cut_file_shows_is_true() {
    for name in FILES {
        let whole = open(fixture(name)).unwrap();
        for (length, part) in cuts(name) {
            let Ok(part) = part else { continue };
            for rule in part.findings.iter().map(|finding| finding.rule.name) {
                let is_real = whole.findings.iter().any(|finding| finding.rule.name == rule);
                assert!(is_real || ["damaged-file", "weights-mismatch"].contains(&rule), "{name} at {length}: {rule}");
            }
            assert!(main_ops(&part).all(|op| op.op_type != "unknown" || op.is_damaged()), "{name} at {length}");
            for op in main_ops(&part).filter(|op| !["unknown", "(unreadable)"].contains(&&*op.op_type)) {
                let real = main_ops(&whole).find(|real| real.index == op.index).unwrap();
                assert_eq!(op.op_type, real.op_type, "{name} at {length}");
                assert!(
                    op.attributes.iter().all(|attribute| real.attributes.contains(attribute)),
                    "{name} at {length}"
                );
                let read = names(&whole, real.input_tensors());
                let is_read = |name: &&str| name.starts_with('%') || read.contains(name);
                assert!(names(&part, op.input_tensors()).iter().all(is_read), "{name} at {length}");
            }
            for tensor in part.model.tensor_ids() {
                let Some(real) = whole.model.tensor_named(&part.model[tensor].name) else { continue };
                let [found, real] =
                    [&part.shapes[tensor], &whole.shapes[real]].map(|info| info.shape.as_ref()?.fixed());
                assert!(found.is_none() || found == real, "{name} at {length}: {}", part.model[tensor].name);
            }
        }
    }
}

#[test]
fn a_cut_file_says_how_long_it_should_at_least_be() {
    for name in FILES {
        let whole = fs::metadata(fixture(name)).unwrap().len() as usize;
        for (length, part) in cuts(name).filter(|&(length, _)| length < whole / 2) {
            let message = part.map_or_else(|message| message, |part| part.model.problems[0].message.clone());
            let start = format!("is cut short: it ends at byte {length}, but should have at least ");
            let (_, rest) = message.split_once(&start).unwrap_or_else(|| panic!("{name}: {message}"));
            let least = rest.split(' ').next().unwrap().parse().unwrap();
            assert!((length + 1..=whole).contains(&least), "{name}: {message}");
        }
    }
}

#[test]
fn the_last_ops_outlive_the_field_lists_that_they_share() {
    for (name, length) in [("tools/healthy.mnn", 15_000), ("paddle/lite/int8-meta2.nb", 5_000)] {
        let folder = TempDir::new().unwrap();
        let part = open(put(&folder, "model", &fs::read(fixture(name)).unwrap()[..length])).unwrap();
        let whole = open(fixture(name)).unwrap();
        let outline = |analysis| -> Vec<_> {
            main_ops(analysis).map(|op| (op.index, &op.op_type, names(analysis, op.output_tensors().take(1)))).collect()
        };
        let found = outline(&part);
        // The op that the cut runs through may have lost its results.
        assert!(found.len() > 3 && outline(&whole).ends_with(&found[1..]), "{name}: {found:?}");
    }
}

#[test]
fn one_wrong_offset_is_not_taken_for_a_cut() {
    let (folder, mut bytes) = (TempDir::new().unwrap(), fs::read(fixture("tools/healthy.mnn")).unwrap());
    let name = open(fixture("tools/healthy.mnn")).unwrap().model.ops[5].name.clone();
    let length =
        memchr::memmem::rfind(&bytes, &[&(name.len() as u32).to_le_bytes(), name.as_bytes()].concat()).unwrap();
    bytes[length + 2] = 1;
    let message = &open(put(&folder, "model", bytes)).unwrap().model.problems[0].message;
    assert!(message.starts_with("The file is damaged") && message.contains(&format!("at byte {length},")), "{message}");
}
