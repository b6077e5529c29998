//! ncnn: shapes against those the runtime gave, weights in each encoding, and hand edits that go wrong.

use std::fs;

use opscope::model::Severity;
use opscope::shapes::Basis;

use crate::{Opened, fixture, floats, words};

/// The number of bytes that ncnn read for `layers.param`, when every array was float32.
const LAYERS_BIN_LENGTH: usize = 12_800;

fn param(layers: &[&str]) -> Vec<u8> {
    format!("7767517\n{} 9\n{}\n", layers.len(), layers.join("\n")).into_bytes()
}

fn graph(layers: &[&str]) -> Opened {
    Opened::files(&[("m.param", &param(layers))])
}

fn dense(options: &str, weights: &[u8]) -> Opened {
    let layer = format!("InnerProduct f 1 1 x y 0=2 2=6 {options}");
    Opened::files(&[("m.param", &param(&["Input x 0 1 x 0=3", &layer])), ("m.bin", weights)])
}

#[test]
fn layers_have_the_shapes_and_weights_that_the_runtime_gave_them() {
    let text = fs::read(fixture("ncnn/layers.param")).unwrap();
    let Opened { analysis, .. } = Opened::files(&[("m.param", &text), ("m.bin", &vec![0; LAYERS_BIN_LENGTH])]);
    let is_wrong = |finding: &&opscope::checks::Finding| {
        finding.severity == Severity::Error || finding.rule.name == "weights-mismatch"
    };
    assert_eq!(analysis.findings.iter().find(is_wrong).map(|finding| &finding.message), None);
    let outputs = &analysis.model.main().outputs;
    assert!(outputs.len() > 150);
    for &output in outputs {
        let (tensor, info) = (&analysis.model[output], &analysis.shapes[output]);
        assert!(tensor.constant.is_some() || info.basis != Basis::Declared, "{} is not inferred", tensor.name);
        assert_eq!(
            info.shape.as_ref().and_then(|shape| shape.fixed()),
            Some(tensor.sizes().unwrap()),
            "{}",
            tensor.name
        );
    }
}

#[test]
fn a_converted_model_implies_the_rank_and_channels_of_its_input() {
    let open = Opened::fixture("ncnn/detector.param", &[]);
    open.assert_quiet();
    assert_eq!(open.shape("in0"), "[3, height, width]");
    let sized = Opened::fixture("ncnn/speech.param", &[("in0", &[10, 28])]);
    sized.assert_quiet();
    assert_eq!(sized.shape("out0"), "[7, 5]");
}

#[test]
fn early_files_state_the_channels_first() {
    let model = graph(&["Input x 0 1 x 0=3 1=8 2=10", "Convolution c 1 1 x y 0=4 1=3 6=108 9=1"]);
    assert_eq!(model.shape("y"), "[4, 6, 8]");
    assert_eq!(model.attribute("c", "activation_type"), "relu");
}

#[test]
fn the_binary_form_reads_like_the_text() {
    let text = Opened::fixture("ncnn/detector.param", &[("in0", &[3, 32, 48])]);
    let binary = Opened::fixture("ncnn/detector.param.bin", &[("0", &[3, 32, 48])]);
    let describe = |Opened { analysis, .. }: &Opened| -> Vec<_> {
        let shapes = |op: &opscope::model::Op| {
            op.output_tensors().map(|id| analysis.shapes[id].shape_text().to_string()).collect::<Vec<_>>()
        };
        analysis.model.ops.iter().map(|op| (op.title().to_owned(), op.attributes.len(), shapes(op))).collect()
    };
    assert_eq!(describe(&binary), describe(&text));
    assert_eq!(binary.analysis.model.files[0].path, fixture("ncnn/detector.bin"));
}

#[test]
fn weights_are_decoded_by_their_tag() {
    let expected = [1.0, 2.0, 3.0, -1.0, 0.5, 0.0];
    let halves = expected.iter().flat_map(|&value| half::f16::from_f32(value).to_le_bytes()).collect();
    let table: Vec<_> = (0..=255u8).map(|index| f32::from(index) / 2.0 - 1.0).collect();
    for (options, bytes) in [
        ("", [words(&[0]), floats(&expected)].concat()),
        ("", [words(&[0x0130_6B47]), halves].concat()),
        ("", [words(&[1]), floats(&table), vec![4, 6, 8, 0, 3, 2, 0, 0]].concat()),
        ("8=2", [words(&[0x000D_4B38]), vec![2, 4, 6, 0xfc, 2, 0, 0, 0], floats(&[2.0, 4.0, 1.0])].concat()),
    ] {
        let model = dense(options, &bytes);
        model.assert_quiet();
        assert_eq!(model.values("f.weight"), expected.map(f64::from));
    }
}

#[test]
fn a_bin_of_another_length_is_reported() {
    dense("1=1", &[0; 30]).assert_fault("weights-mismatch", Some("f"), "bias [2] of \"f\" starts at byte 28");
    dense("", &[0; 36]).assert_fault("weights-mismatch", None, "8 bytes more");
}

#[test]
fn a_custom_layer_may_have_weights_of_its_own() {
    let text = param(&["Input x 0 1 x 0=3", "Mine m 1 1 x a 0=7", "InnerProduct f 1 1 a y 0=2 2=6"]);
    let model = Opened::files(&[("m.param", &text), ("m.bin", &[0; 56])]);
    model.assert_fault("unsupported-op", Some("m"), "register_custom_layer");
    assert_eq!(model.attribute("m", "0"), "7");
}

#[test]
fn hand_edits_that_forget_the_header_are_explained() {
    for counts in ["1 2", "3 2", "2 1"] {
        let text = format!("7767517\n{counts}\nInput x 0 1 x 0=3\nReLU r 1 1 x y\n");
        Opened::files(&[("m.param", text.as_bytes())]).assert_fault("damaged-file", None, "\"2 2\"");
    }
    graph(&["Input x 0 1 x 0=3", "ReLU r 1 1 x y 0:1"]).assert_fault("damaged-file", None, "line 4");
}

#[test]
fn axes_and_broadcasts_follow_ncnn() {
    let with = |layer| graph(&["Input x 0 1 x 0=5 1=4 2=3", "Input m 0 1 m 0=5 1=4", layer]);
    with("BinaryOp l 2 1 x m y 0=2").assert_fault("broadcast-mismatch", Some("l"), "[4, 5]");
    with("Reduction l 1 1 x y -23303=1,1 5=1").assert_fault("reduce-axis-empty", Some("l"), "1=0");
    with("Reduction l 1 1 x y 1=0 -23303=2,2,3 5=1").assert_fault("reduce-axis-range", Some("l"), "3");
    let old = with("Reduction l 1 1 x y 1=0 -23303=2,2,3");
    old.assert_fault("version-skew", Some("l"), "param is too old");
    assert_eq!(old.shape("y"), "[3]");
}
