//! TFLite's op codes, subgraphs, options and weights.

use opscope::model::AttributeValue;
use opscope::model::Severity::{Error, Note};

use crate::support::{open, try_open};
use crate::writer::Value::{self, *};
use crate::writer::{ints, table, text, write};

/// An op's code, and the tag of its options.
type Kind = (i32, i8);
const ADD: Kind = (0, 11);
const CONV_2D: Kind = (3, 1);
const FULLY_CONNECTED: Kind = (9, 8);
const RESHAPE: Kind = (22, 17);
const CUSTOM: Kind = (32, 0);
const WHILE: Kind = (119, 93);
const DENSIFY: Kind = (124, 0);
const GELU: Kind = (150, 116);

type Fields<'a> = &'a [(u16, Value)];

fn tensor(name: &str, sizes: &[i32], more: Fields) -> Value {
    table([&[(0, ints(sizes)), (3, text(name))], more].concat())
}

/// Each op's code is listed at its own number, so the table of codes is the same for every test.
fn op((code, tag): Kind, inputs: &[i32], outputs: &[i32], options: Fields) -> Value {
    table([(0, Int(code)), (1, ints(inputs)), (2, ints(outputs)), (3, Byte(tag)), (4, table(options.to_vec()))])
}

/// The first tensor is the input, and the last the output.
fn graph(tensors: &[Value], ops: &[Value]) -> Value {
    table([(0, List(tensors.into())), (1, ints(&[0])), (2, ints(&[tensors.len() as i32 - 1])), (3, List(ops.into()))])
}

fn file(graphs: &[Value], buffers: &[Value], more: Fields) -> Vec<u8> {
    // Small codes are written only in the one-byte field, as old converters did.
    let code = |code: i32| match code {
        32 => table([(0, Byte(32)), (1, text("TFLite_Detection_PostProcess"))]),
        ..127 => table([(0, Byte(code as i8))]),
        _ => table([(0, Byte(127)), (2, Int(2)), (3, Int(code))]),
    };
    let buffers = List([&[table([])], buffers].concat());
    let fields = [(0, Int(3)), (1, List((0..=GELU.0).map(code).collect())), (2, List(graphs.into())), (4, buffers)];
    write(&table([&fields, more].concat()), Some("TFL3"))
}

fn float_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn data(values: &[f32]) -> Value {
    table([(0, Bytes(float_bytes(values)))])
}

/// Adds a constant of two floats, described by `weight`, to the input.
fn biased(weight: Fields, buffer: Value, more: Fields) -> Vec<u8> {
    let tensors = [tensor("x", &[1, 2], &[]), tensor("w", &[2], weight), tensor("y", &[], &[])];
    file(&[graph(&tensors, &[op(ADD, &[0, 1], &[2], &[])])], &[buffer], more)
}

pub fn convolution() -> Vec<u8> {
    let tensors = [
        tensor("x", &[1, 9, 8, 4], &[(7, ints(&[-1, 9, 8, 4]))]),
        tensor("filter", &[6, 3, 1, 2], &[(2, Int(1))]),
        tensor("stem/conv/Relu;stem/bn/Add", &[], &[]),
        tensor("y", &[], &[]),
    ];
    let options = [(0, Byte(1)), (1, Int(2)), (2, Int(1)), (3, Byte(3))];
    file(
        &[graph(&tensors, &[op(CONV_2D, &[0, 1, -1], &[2], &options), op(GELU, &[2], &[3], &[])])],
        &[data(&[0.0; 36])],
        &[],
    )
}

#[test]
fn a_grouped_convolution_keeps_an_open_batch() {
    let model = open(&convolution());
    let sizes: Vec<_> = model.info("y").shape.as_ref().unwrap().sizes().map(|size| size.int()).collect();
    assert_eq!((sizes, model.faults()), (vec![None, Some(7), Some(4), Some(6)], vec![]));
}

#[test]
fn ops_show_their_code_version_activation_and_scope() {
    let model = open(&convolution());
    let (conv, gelu) = (model.producer("stem/conv/Relu;stem/bn/Add"), model.producer("y"));
    assert_eq!(
        (conv.title(), conv.note("activation"), conv.scope.as_deref()),
        ("CONV_2D", Some("Relu6"), Some("stem/conv"))
    );
    assert_eq!((conv.attribute("padding").unwrap().text(), conv.inputs[1].role.as_ref()), (Some("VALID"), "filter"));
    assert_eq!((gelu.title(), gelu.note("version")), ("GELU", Some("2")));
}

#[test]
fn fully_connected_cuts_its_input_into_rows() {
    let dense = |sizes, keeps_axes| {
        let tensors = [tensor("x", sizes, &[]), tensor("w", &[3, 4], &[(2, Int(1))]), tensor("y", &[], &[])];
        let ops = [op(FULLY_CONNECTED, &[0, 1, -1], &[2], &[(2, Byte(keeps_axes))])];
        open(&file(&[graph(&tensors, &ops)], &[data(&[0.0; 12])], &[]))
    };
    assert_eq!(dense(&[2, 5, 4], 1).sizes("y"), [2, 5, 3]);
    assert_eq!(dense(&[2, 5, 4], 0).sizes("y"), [10, 3]);
    assert_eq!(dense(&[5, 2, 2], 0).sizes("y"), [5, 3]);
    assert_eq!(dense(&[1, 7], 0).faults(), [("matmul-mismatch", Error)]);
}

pub fn looping() -> Vec<u8> {
    let pair = |input, output| [tensor(input, &[2, 3], &[]), tensor(output, &[], &[])];
    let main = graph(&pair("x", "y"), &[op(WHILE, &[0], &[1], &[(0, Int(1)), (1, Int(2))])]);
    let test = graph(&pair("seen", "flat"), &[op(RESHAPE, &[0], &[1], &[(0, ints(&[-1]))])]);
    let body = graph(&pair("carried", "next"), &[op(ADD, &[0, 0], &[1], &[])]);
    let ends = |name, index| List(vec![table([(0, text(name)), (1, Int(index))])]);
    let signature = table([(0, ends("start", 0)), (1, ends("end", 1)), (2, text("run"))]);
    file(&[main, test, body], &[], &[(7, List(vec![signature]))])
}

#[test]
fn a_loop_runs_its_subgraphs_and_signatures_are_listed() {
    let model = open(&looping());
    assert_eq!((model.sizes("y"), model.sizes("flat")), (vec![2, 3], vec![6]));
    let (name, text) = model.analysis.model.properties.last().unwrap();
    assert_eq!((name.as_ref(), text.as_str()), ("signature run", "graph main; takes start = x; gives end = y"));
}

pub fn detection() -> Vec<u8> {
    // A FlexBuffers map: two keys, the list of keys, then the values 10 and 2 and their tags.
    let mut options = b"max_classes_per_detection\0max_detections\0".to_vec();
    options.extend([2, 42, 17, 2, 1, 2, 2, 10, 4, 4, 4, 36, 1]);
    let custom = table([(0, Int(CUSTOM.0)), (1, ints(&[0])), (2, ints(&[1])), (5, Bytes(options))]);
    file(&[graph(&[tensor("x", &[1, 50, 4], &[]), tensor("boxes", &[], &[])], &[custom])], &[], &[])
}

#[test]
fn a_custom_op_shows_its_name_and_options() {
    let model = open(&detection());
    let op = model.producer("boxes");
    assert_eq!(
        (op.title(), op.attribute("max_detections")),
        ("TFLite_Detection_PostProcess", Some(&AttributeValue::Int(10)))
    );
    assert_eq!(model.sizes("boxes"), [1, 20, 4]);
}

pub fn sparse() -> Vec<u8> {
    // A 2×4 matrix in blocks of 1×2: row 0 holds its second block, and row 1 its first.
    let list = |values| table([(0, ints(values))]);
    let columns = table([(0, Byte(1)), (2, Byte(1)), (3, list(&[0, 1, 2])), (4, Byte(1)), (5, list(&[1, 0]))]);
    let levels = List(vec![table([(1, Int(2))]), columns, table([(1, Int(2))])]);
    let sparsity = table([(0, ints(&[0, 1, 2])), (1, ints(&[1])), (2, levels)]);
    let tensors = [tensor("x", &[1], &[]), tensor("w", &[2, 4], &[(2, Int(1)), (6, sparsity)]), tensor("y", &[], &[])];
    file(&[graph(&tensors, &[op(DENSIFY, &[1], &[2], &[])])], &[data(&[1.0, 2.0, 3.0, 4.0])], &[])
}

#[test]
fn block_sparse_weights_are_expanded() {
    let model = open(&sparse());
    assert_eq!((model.values("w"), model.faults()), (vec![0.0, 0.0, 1.0, 2.0, 3.0, 4.0, 0.0, 0.0], vec![]));
}

#[test]
fn quantisation_is_kept_per_channel() {
    let parameters = table([(2, Floats(vec![0.5, 0.25])), (3, Longs(vec![1, 2]))]);
    let model = open(&biased(&[(2, Int(1)), (4, parameters)], data(&[1.0, 2.0]), &[]));
    let found = model.tensor("w").quantization.as_deref().unwrap();
    assert_eq!((&found.scales[..], &found.zero_points[..], found.axis), (&[0.5, 0.25][..], &[1, 2][..], Some(0)));
}

#[test]
fn data_may_follow_the_flatbuffer() {
    let mut bytes = biased(&[(2, Int(1))], table([(1, Long(8192)), (2, Long(8))]), &[]);
    assert_eq!(open(&bytes).faults(), [("weights-mismatch", Error)]);
    bytes.resize(8192, 0);
    bytes.extend(float_bytes(&[1.5, 2.5]));
    assert_eq!(open(&bytes).values("w"), [1.5, 2.5]);
}

#[test]
fn data_may_lie_in_another_file_of_the_same_folder() {
    let naming = |name| {
        let place = table([(0, Int(7)), (2, Long(4)), (3, Long(8))]);
        biased(&[(10, Int(7))], table([]), &[(8, List(vec![table([(0, text(name))])])), (9, List(vec![place]))])
    };
    let weights = float_bytes(&[0.0, 1.5, 2.5]);
    assert_eq!(try_open(&[("m", &naming("w.bin")), ("w.bin", &weights)]).unwrap().values("w"), [1.5, 2.5]);
    let outside = open(&naming("../w.bin"));
    assert_eq!(outside.findings(), [("weights-mismatch", Note)]);
    assert!(outside.analysis.findings[0].message.contains("outside"));
}

#[test]
fn short_and_missing_data_are_errors_but_a_variable_needs_none() {
    assert_eq!(open(&biased(&[(2, Int(1))], data(&[1.0]), &[])).faults(), [("weights-mismatch", Error)]);
    assert_eq!(open(&biased(&[], table([]), &[])).faults(), [("missing-tensor", Error)]);
    assert_eq!(open(&biased(&[(5, Byte(1))], table([]), &[])).faults(), []);
}
