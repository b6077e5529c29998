//! Cutting a part out of a ProgramDesc.

use opscope::extract::{self, Selection};

use super::*;

/// The part, saved and opened again. Its files last as long as the folder.
fn cut(whole: &Analysis, from: &[&str], to: &[&str], strip: bool) -> (Analysis, TempDir) {
    let [from, to] = [from, to].map(|names| names.iter().map(|name| tensor(&whole.model, name)).collect());
    let cut = extract::choose(&whole.model, &whole.shapes, &Selection::Between { from, to }, strip).unwrap();
    let folder = TempDir::new().unwrap();
    extract::save(&whole.model, &cut, &folder.path().join("part.pdmodel")).unwrap();
    (open(folder.path()), folder)
}

fn weight(analysis: &Analysis, name: &str) -> Vec<u8> {
    data(&analysis.model, tensor(&analysis.model, name))
}

#[test]
fn a_part_keeps_the_blocks_and_weights_that_it_uses() {
    let whole = open(fixture("branches/model.pdmodel"));
    let (part, _folder) = cut(&whole, &["_generated_var_4"], &[], false);
    assert_eq!(part.model[part.model.main().inputs[0]].name, "_generated_var_4");
    assert_eq!(output_types(&part), ["float32 [batch, 5]"]);
    assert_eq!((part.model.graphs.len(), part.model.writer_version), (2, whole.model.writer_version));
    assert_eq!(weight(&part, "linear_3.w_0"), weight(&whole, "linear_3.w_0"));
    assert_eq!(part.model.tensor_named("linear_0.w_0"), None);
    assert!(part.model.problems.is_empty());
}

#[test]
fn separate_weights_are_combined_and_the_fault_survives() {
    let whole = open(fixture("fluid/__model__"));
    let (part, _folder) = cut(&whole, &[], &["conv2d_0.tmp_1"], false);
    assert_eq!(weight(&part, "conv2d_0.w_0"), weight(&whole, "conv2d_0.w_0"));
    assert_eq!(faults(&part), [("broadcast-mismatch", Severity::Error)]);
}

#[test]
fn stripping_zeroes_the_large_weights() {
    let whole = open(fixture("branches/model.pdmodel"));
    let (part, _folder) = cut(&whole, &[], &[], true);
    assert_ne!(weight(&whole, "linear_3.w_0"), [0; 24 * 24 * 4]);
    assert_eq!(weight(&part, "linear_3.w_0"), [0; 24 * 24 * 4]);
    assert_eq!(output_types(&part), output_types(&whole));
}
