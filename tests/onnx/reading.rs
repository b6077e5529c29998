//! Weights, names, sub-graphs and functions.

use std::fs;

use opscope::model::{AttributeValue, Constant, Severity};

use super::*;

#[test]
fn an_op_has_its_roles_attributes_and_scope() {
    let model = open(sample("healthy.onnx")).model;
    let id = model.op_named("block1/depthwise/Conv").unwrap();
    let roles: Vec<_> = model[id].inputs.iter().map(|port| &*port.role).collect();
    assert_eq!(roles, ["X", "W", "B"]);
    assert_eq!(model[id].attribute("group"), Some(&AttributeValue::Int(32)));
    assert_eq!(model.scope(id), "block1/depthwise");
    assert_eq!(model.description, "ONNX opset 18");
}

#[test]
fn every_element_type_reads_the_same_raw_or_listed() {
    let model = open(fixture("storage.onnx")).model;
    let weights: Vec<_> =
        model.tensors.iter().filter_map(|tensor| Some((tensor, tensor.name.split_once(' ')?))).collect();
    let typed: Vec<_> = weights.iter().filter(|(_, (form, _))| *form != "long").collect();
    assert_eq!(typed.len(), 50);
    for (tensor, (_, dtype)) in typed {
        assert_eq!(tensor.dtype.unwrap().name(), *dtype);
        assert_eq!(values(&model, &tensor.name), [1.0; 5], "{}", tensor.name);
    }
    assert!(model.problems.is_empty());
}

#[test]
fn large_lists_stay_in_the_file() {
    let model = open(fixture("storage.onnx")).model;
    assert!(matches!(model[tensor(&model, "long floats")].constant, Some(Constant::Stored(_))));
    assert!(matches!(model[tensor(&model, "long varints")].constant, Some(Constant::Encoded(..))));
    let expected: Vec<_> = (0..200).map(f64::from).collect();
    assert_eq!(values(&model, "long floats"), expected);
    assert_eq!(values(&model, "long varints"), expected);
}

#[test]
fn a_sparse_weight_is_made_dense() {
    let analysis = open(fixture("storage.onnx"));
    assert_eq!(values(&analysis.model, "sparse"), [0.0, 0.0, 5.0, 7.0, 0.0, 0.0]);
    assert_eq!(shape(&analysis, "y"), "[2, 3]");
}

#[test]
fn external_data_gives_weights_and_shape_constants() {
    let analysis = open(fixture("external.onnx.data"));
    assert_eq!(analysis.model.path, fixture("external.onnx"));
    assert_eq!(values(&analysis.model, "w2"), [2.5; 256]);
    assert_eq!(shape(&analysis, "y"), "[n, 4, 4]");
}

#[test]
fn absent_external_data_is_a_note_and_short_data_an_error_at_its_op() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("模型.ONNX");
    fs::copy(fixture("external.onnx"), &path).unwrap();
    let absent = open(&path);
    assert_eq!(
        absent.findings.iter().map(|f| (f.rule.name, f.severity)).collect::<Vec<_>>(),
        [("weights-mismatch", Severity::Note)]
    );
    assert_eq!(shape(&absent, "b"), "[n, 16]");

    fs::write(folder.path().join("external.onnx.data"), &fs::read(fixture("external.onnx.data")).unwrap()[..2000])
        .unwrap();
    let short = open(&path);
    assert_eq!(faults(&short), ["weights-mismatch"]);
    assert_eq!(short.findings[0].op, short.model[tensor(&short.model, "b")].producer);
    assert!(short.findings[0].message.contains("has 2000 bytes, but the model needs 2072"));
}

#[test]
fn external_data_outside_the_folder_is_not_read() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    fs::copy(fixture("external.onnx.data"), folder.path().join("ernal.onnx.data")).unwrap();
    let path = folder.path().join("inner/model.onnx");
    fs::write(&path, replaced(fs::read(fixture("external.onnx")).unwrap(), b"external.", b"../ernal.")).unwrap();
    let analysis = open(path);
    assert_eq!(analysis.model.files.len(), 1);
    assert!(analysis.findings[0].message.contains("outside the model's folder"));
}

#[test]
fn names_that_are_not_utf8_stay_distinct() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    let bytes = replaced(fs::read(sample("healthy.onnx")).unwrap(), b"block1", b"block\xfe");
    fs::write(&path, replaced(bytes, b"block2", b"block\xff")).unwrap();
    let analysis = open(path);
    assert_eq!(faults(&analysis), [""; 0]);
    assert_eq!(shape(&analysis, "block\u{fffd}/se/ReduceMean_out#2"), "[batch, 32, 1, 1]");
}

#[test]
fn each_call_of_a_function_has_its_own_attributes() {
    let analysis = open(fixture("nested.onnx"));
    assert_eq!(shape(&analysis, "by_default"), "[n, 3]");
    assert_eq!(shape(&analysis, "z"), "[n, 4]");
    assert_eq!(faults(&analysis), [""; 0]);
}

#[test]
fn a_branch_reads_a_tensor_that_a_later_node_writes() {
    let analysis = open(fixture("nested.onnx"));
    assert_eq!(analysis.model.consumers(tensor(&analysis.model, "by_default")).len(), 2);
    assert_eq!(shape(&analysis, "y"), "[n, 3]");
}

#[test]
fn calls_that_multiply_stop_at_the_budget() {
    let model = opscope::formats::load(&fixture("doubling-calls.onnx")).unwrap();
    assert!(model.ops.len() < 200_000);
    assert!(matches!(&model.problems[..], [problem] if problem.message.contains("more ops than the limit")));
}
