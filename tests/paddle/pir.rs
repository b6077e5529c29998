//! PIR: regions, vectors, and the file as editors save it.

use opscope::model::Number;

use super::*;

#[test]
fn regions_become_graphs_and_inputs_keep_their_names() {
    let analysis = open(fixture("pir/model.json"));
    let model = &analysis.model;
    assert_eq!((model.format, model.graphs.len()), ("pir", 4));
    assert_eq!(model[model.main().inputs[0]].name, "x");
    assert_eq!(type_of(&analysis, tensor(model, "%33")), "float32 [batch, 24]");
    assert_eq!(output_types(&analysis), ["float32 [batch, 5]"]);
}

#[test]
fn weights_are_matched_in_the_order_of_their_names() {
    let model = open(fixture("pir/model.json")).model;
    let last = model[model.op_named("linear_4.w_0").unwrap()].output(0).unwrap();
    assert!(bytes("pir/model.pdiparams").ends_with(&data(&model, last)));
}

#[test]
fn lists_go_straight_from_producer_to_consumer() {
    let model = open(fixture("ops/split.json")).model;
    let roles: Vec<_> = op(&model, "concat").inputs.iter().map(|port| &*port.role).collect();
    assert_eq!(roles, ["x", "x", "axis"]);
    assert_eq!(op(&model, "unbind").outputs.len(), 8);
    assert!(model.ops.iter().all(|op| !op.op_type.starts_with("0.")));
}

#[test]
fn infinity_is_read() {
    let model = open(fixture("ops/inf.json")).model;
    let value = op(&model, "full_like").input(1).unwrap();
    assert_eq!(model[value].small_values().unwrap(), [Number::Float(f64::NEG_INFINITY)]);
}

#[test]
fn a_file_saved_by_a_windows_editor_reads_the_same() {
    let original = bytes("pir/model.json");
    let value: serde_json::Value = serde_json::from_slice(&original).unwrap();
    let text = format!("\u{feff}\r\n{}\r\n", serde_json::to_string_pretty(&value).unwrap().replace('\n', "\r\n"));
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let describe = |bytes: &[u8]| {
        let model = try_open(&[("MODEL.JSON", bytes)]).unwrap().model;
        format!("{:?} {:?}", model.ops, model.tensors)
    };
    assert_eq!(describe(text.as_bytes()), describe(&original));
    assert_eq!(describe(&utf16), describe(&original));
}

#[test]
fn other_json_is_not_taken_for_a_model() {
    let message = try_open(&[("config.json", br#"{"format": "pir", "program": {}}"#)]).err().unwrap();
    assert!(message.contains("is not a model"), "{message}");
}
