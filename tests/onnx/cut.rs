//! Cutting a part out of a model.

use std::fs;
use std::process::Command;

use opscope::extract::{self, Selection};
use tempfile::TempDir;

use super::*;

fn between(model: &Model, from: &[&str], to: &[&str]) -> Selection {
    let [from, to] = [from, to].map(|names| names.iter().map(|name| tensor(model, name)).collect());
    Selection::Between { from, to }
}

/// The part, saved and opened again. Its files last as long as the folder.
fn cut(whole: &Analysis, selection: &Selection, strip: bool) -> (Analysis, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let cut = extract::choose(&whole.model, &whole.shapes, selection, strip).unwrap();
    let files = extract::save(&whole.model, &cut, &folder.path().join("part.onnx")).unwrap();
    (open(&files[0]), folder)
}

fn edges(model: &Model) -> [Vec<&str>; 2] {
    [&model.main().inputs, &model.main().outputs].map(|tensors| tensors.iter().map(|&id| &*model[id].name).collect())
}

#[test]
fn a_part_has_the_ops_between_its_tensors_with_their_weights_and_shapes() {
    let whole = open(sample("broadcast-fault.onnx"));
    let selection = between(&whole.model, &["backbone/stage1/Relu_out"], &["backbone/stage2/Relu_out"]);
    let (part, _folder) = cut(&whole, &selection, false);
    assert_eq!(part.model.ops.iter().map(|op| &*op.op_type).collect::<Vec<_>>(), ["Conv", "Relu"]);
    assert_eq!(shape(&part, "backbone/stage1/Relu_out"), "[1, 8, 50, 80]");
    assert_eq!(part.model[part.model.main().outputs[0]].sizes().unwrap(), [1, 16, 25, 40]);
    assert_eq!(values(&part.model, "backbone.stage2.weight"), values(&whole.model, "backbone.stage2.weight"));
    assert_eq!(part.model.tensor_named("backbone.stage1.weight"), None);
}

#[test]
fn a_skip_past_the_start_becomes_an_input_and_the_fault_survives() {
    let whole = open(sample("broadcast-fault.onnx"));
    let (part, _folder) = cut(&whole, &between(&whole.model, &["neck/top/Conv_out"], &[]), false);
    assert_eq!(edges(&part.model), [vec!["neck/top/Conv_out", "backbone/stage2/Relu_out"], vec!["text_map"]]);
    assert_eq!(faults(&part), ["broadcast-mismatch"]);
}

#[test]
fn an_output_after_a_fault_still_declares_its_rank() {
    let whole = open(sample("broadcast-fault.onnx"));
    let (part, _folder) = cut(&whole, &between(&whole.model, &[], &["head/smooth/Relu_out"]), false);
    assert_eq!(part.model[part.model.main().outputs[0]].shape, Some(vec![opscope::model::DeclaredDim::Open; 4]));
}

#[test]
fn selected_ops_give_what_other_ops_read() {
    let whole = open(sample("healthy.onnx"));
    let ops = ["stem/Relu", "block1/expand/Conv"].map(|name| whole.model.op_named(name).unwrap());
    let (part, _folder) = cut(&whole, &Selection::Ops(ops.to_vec()), false);
    assert_eq!(edges(&part.model), [vec!["stem/Conv_out"], vec!["stem/Relu_out", "block1/expand/Conv_out"]]);
}

#[test]
fn a_branch_brings_what_it_reads_and_a_call_only_its_functions() {
    let whole = open(fixture("nested.onnx"));
    let (part, _folder) = cut(&whole, &between(&whole.model, &[], &["y"]), false);
    assert_eq!(shape(&part, "y"), "[n, 3]");
    assert_eq!(faults(&part), [""; 0]);
    assert_eq!(memchr::memmem::find(&fs::read(&part.model.path).unwrap(), b"Outer"), None);
}

#[test]
fn external_weights_move_to_a_file_of_the_part() {
    let whole = open(fixture("external.onnx"));
    let (part, folder) = cut(&whole, &between(&whole.model, &["a"], &[]), false);
    assert_eq!(fs::metadata(folder.path().join("part.onnx.data")).unwrap().len(), 1024);
    assert_eq!(values(&part.model, "w2"), [2.5; 256]);
    assert_eq!(shape(&part, "y"), "[n, 4, 4]");
}

#[test]
fn stripping_zeroes_weights_and_keeps_shape_constants() {
    for (path, weight, constant) in
        [(fixture("external.onnx"), "w1", "shape"), (sample("healthy.onnx"), "stem.weight", "block1.se.axes")]
    {
        let whole = open(path);
        let (part, _folder) = cut(&whole, &between(&whole.model, &[], &[]), true);
        assert_eq!(values(&part.model, weight), vec![0.0; values(&whole.model, weight).len()]);
        assert_eq!(values(&part.model, constant), values(&whole.model, constant));
    }
}

#[test]
fn tensors_in_the_wrong_order_are_refused() {
    let whole = open(fixture("external.onnx"));
    let refusal =
        extract::choose(&whole.model, &whole.shapes, &between(&whole.model, &["b"], &["a"]), false).unwrap_err();
    assert_eq!(refusal, "\"a\" is computed before the start of the cut");
}

#[test]
fn the_command_writes_a_part_and_never_the_model_or_its_weights() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(fixture("external.onnx"), folder.path().join("model.onnx")).unwrap();
    fs::copy(fixture("external.onnx.data"), folder.path().join("external.onnx.data")).unwrap();
    let extract = |output: &str| {
        let arguments = ["extract", "model.onnx", "--from", "a", "--to", "b", "--dim", "n=3", "-o", output];
        Command::new(env!("CARGO_BIN_EXE_opscope")).args(arguments).current_dir(&folder).output().unwrap()
    };
    // The last would put its own weights in external.onnx.data.
    for output in ["./model.onnx", "external.onnx.data", "external.onnx"] {
        assert_eq!(extract(output).status.code(), Some(2), "{output}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    assert_eq!(values(&open(folder.path().join("model.onnx")).model, "w1"), [1.5; 256]);

    assert!(String::from_utf8(extract("part.onnx").stdout).unwrap().starts_with("Wrote 1 of 3 ops to part.onnx"));
    assert_eq!(shape(&open(folder.path().join("part.onnx")), "b"), "[3, 16]");
}
