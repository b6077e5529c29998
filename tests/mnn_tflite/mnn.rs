//! MNN's layouts, its own op rules, control flow and weights.

use opscope::model::Severity::{Error, Note, Warning};
use opscope::model::{DType, Layout};

use crate::support::{fixture, open, try_open};
use crate::writer::Value::{self, *};
use crate::writer::{ints, table, text, texts, write};

const NCHW: i8 = 0;
const NHWC: i8 = 1;
const NC4HW4: i8 = 2;

/// An op type's number, and the tag of its parameter.
type Kind = (i32, i8);
const BINARY: Kind = (7, 6);
const CONCAT: Kind = (10, 4);
const CONST: Kind = (11, 7);
const CONVOLUTION: Kind = (12, 9);
const DECONVOLUTION: Kind = (17, 9);
const ELTWISE: Kind = (22, 14);
const INPUT: Kind = (34, 21);
const INTERP: Kind = (35, 22);
const PACK: Kind = (44, 28);
const POOLING: Kind = (47, 31);
const REDUCTION: Kind = (68, 50);
const RELU: Kind = (69, 51);
const SHAPE: Kind = (80, 0);
const SLICE: Kind = (83, 61);
const CONVERT: Kind = (129, 66);
const WHILE: Kind = (600, 85);
const IF: Kind = (601, 86);

#[derive(Default)]
struct Net {
    names: Vec<&'static str>,
    ops: Vec<Value>,
}

impl Net {
    fn slots(&mut self, names: &'static str) -> Value {
        let slot = |name| {
            let known = self.names.iter().position(|&known| known == name);
            known.unwrap_or_else(|| {
                self.names.push(name);
                self.names.len() - 1
            }) as i32
        };
        Ints(names.split_whitespace().map(slot).collect())
    }

    /// `flow` is the inputs, `>` and the outputs.
    fn op(mut self, (number, tag): Kind, flow: &'static str, parameter: &[(u16, Value)]) -> Self {
        let (inputs, outputs) = flow.split_once('>').unwrap();
        let (inputs, outputs) = (self.slots(inputs), self.slots(outputs));
        self.ops.push(table([
            (0, inputs),
            (1, Byte(tag)),
            (2, table(parameter.to_vec())),
            (4, outputs),
            (5, Int(number)),
        ]));
        self
    }

    fn input(self, flow: &'static str, sizes: &[i32], layout: i8) -> Self {
        self.op(INPUT, flow, &[(0, ints(sizes)), (2, Byte(layout))])
    }

    fn constant(self, flow: &'static str, values: &[i32]) -> Self {
        self.op(CONST, flow, &[(0, ints(&[values.len() as i32])), (2, Int(3)), (5, ints(values))])
    }

    fn subgraph(mut self, name: &str, inputs: &'static str, outputs: &'static str) -> Value {
        let (inputs, outputs) = (self.slots(inputs), self.slots(outputs));
        table([(0, text(name)), (1, inputs), (2, outputs), (3, texts(&self.names)), (4, List(self.ops))])
    }

    fn write_with(self, version: &str, subgraphs: Vec<Value>) -> Vec<u8> {
        let info = table([(2, text(version))]);
        write(&table([(2, info), (3, List(self.ops)), (7, texts(&self.names)), (10, List(subgraphs))]), None)
    }

    fn write(self) -> Vec<u8> {
        self.write_with("3.0.0", Vec::new())
    }
}

fn image() -> Net {
    Net::default().input("> x", &[1, 3, 8, 6], NC4HW4)
}

fn name_lists(lists: &[&[&str]]) -> Value {
    List(lists.iter().map(|names| table([(0, texts(names))])).collect())
}

#[test]
fn each_tensor_is_read_in_its_own_layout() {
    let halve = [(3, Int(2)), (4, Int(2)), (5, Int(2)), (6, Int(2))];
    let net = image()
        .op(CONVERT, "x > last", &[(1, Byte(NHWC))])
        .op(POOLING, "last > pooled", &halve)
        .op(CONVERT, "pooled > first", &[(0, Byte(NCHW)), (1, Byte(NCHW))])
        .op(SHAPE, "x > shape", &[]);
    let model = open(&net.write());
    assert_eq!((model.sizes("last"), model.info("last").layout), (vec![1, 8, 6, 3], Some(Layout::Nhwc)));
    assert_eq!(model.sizes("pooled"), [1, 4, 3, 3]);
    assert_eq!((model.sizes("first"), model.info("first").layout), (vec![1, 3, 4, 3], Some(Layout::Nchw)));
    assert_eq!(model.info("shape").ints(), Some(vec![1, 8, 6, 3]));
}

#[test]
fn binary_op_broadcasts_and_eltwise_does_not() {
    let gated = |kind| open(&image().input("> gate", &[1, 3, 1, 1], NC4HW4).op(kind, "x gate > y", &[]).write());
    assert_eq!(gated(BINARY).faults(), []);
    assert_eq!(gated(ELTWISE).faults(), [("broadcast-mismatch", Error)]);
}

#[test]
fn enums_have_names_and_comparisons_give_int32() {
    let model = open(&image().op(BINARY, "x x > y", &[(0, Int(12))]).write());
    let op = model.producer("y");
    assert_eq!((op.title(), op.attribute("opType").unwrap().text()), ("Less", Some("LESS")));
    assert_eq!(model.info("y").dtype, Some(DType::Int32));
}

#[test]
fn interp_takes_two_sizes_or_one_per_axis() {
    let resized =
        |sizes, version| open(&image().constant("> s", sizes).op(INTERP, "x s > y", &[]).write_with(version, vec![]));
    assert_eq!(resized(&[16, 12], "3.0.0").sizes("y"), [1, 3, 16, 12]);
    assert_eq!(resized(&[2, 5, 16, 12], "3.0.0").sizes("y"), [2, 5, 16, 12]);
    assert_eq!(resized(&[2, 5, 16, 12], "2.8.1").sizes("y"), [1, 3, 16, 12]);
    let three = resized(&[3, 16, 12], "3.0.0");
    assert_eq!(three.faults(), [("resize-size", Error)]);
    assert!(three.analysis.findings[0].message.contains("length 3"));
}

#[test]
fn interp_reads_two_scales_as_a_size() {
    let net = image().op(CONST, "> s", &[(0, ints(&[2])), (7, Floats(vec![2.0; 2]))]).op(INTERP, "x s > y", &[]);
    let model = open(&net.write());
    assert_eq!((model.sizes("y"), model.faults()), (vec![1, 3, 2, 2], vec![("resize-size", Warning)]));
}

#[test]
fn reduction_takes_its_attribute_before_its_input() {
    let net = image().constant("> axes", &[2, 3]).op(REDUCTION, "x axes > by_input", &[]).op(
        REDUCTION,
        "x axes > by_attribute",
        &[(1, ints(&[1]))],
    );
    let model = open(&net.write());
    assert_eq!((model.sizes("by_input"), model.sizes("by_attribute")), (vec![1, 3], vec![1, 8, 6]));
}

#[test]
fn slice_points_mean_what_the_source_framework_meant() {
    for (source, points, heights) in
        [(0, &[3][..], [3, 5]), (1, &[2], [4, 4]), (3, &[6, -1], [6, 2]), (4, &[3], [3, 3])]
    {
        let model = open(&image().op(SLICE, "x > a b", &[(0, Int(2)), (1, ints(points)), (2, Byte(source))]).write());
        assert_eq!(["a", "b"].map(|name| model.sizes(name)[2]), heights);
    }
}

#[test]
fn pack_stacks_a_scalar_with_a_one_element_vector() {
    let net = image().op(CONST, "> a", &[(2, Int(3)), (5, ints(&[7]))]).constant("> b", &[9]);
    assert_eq!(open(&net.op(PACK, "a b > y", &[]).write()).info("y").ints(), Some(vec![7, 9]));
}

#[test]
fn a_failed_conversion_is_named() {
    let bytes = write(&table([(2, table([(2, text("3.6.1"))])), (9, Byte(2))]), None);
    assert!(try_open(&[("m", &bytes)]).err().unwrap().contains("--saveStaticModel"));
}

#[test]
fn a_deconvolution_takes_its_output_shape_unless_that_is_zero() {
    let doubling = [(0, table([(4, Int(2)), (5, Int(2)), (8, Byte(2)), (10, Int(5)), (16, Byte(1))]))];
    let sizes =
        |shape| open(&image().constant("> s", shape).op(DECONVOLUTION, "x s > y", &doubling).write()).sizes("y");
    assert_eq!([sizes(&[1, 15, 11, 5]), sizes(&[1, 0, 0, 5])], [[1, 5, 15, 11], [1, 5, 16, 12]]);
}

#[test]
fn a_reused_op_number_is_named_by_the_converter_version() {
    let name =
        |version| open(&image().op((40, 0), "x > y", &[]).write_with(version, vec![])).producer("y").op_type.clone();
    assert_eq!([name("2.8.1"), name("3.6.1")], ["MVN", "MoE"]);
}

#[test]
fn a_slot_written_in_place_becomes_a_new_tensor() {
    let model = open(&image().op(RELU, "x > x", &[]).op(RELU, "x > y", &[]).write());
    assert_eq!(model.analysis.model[model.producer("y").input(0).unwrap()].name, "x#2");
    assert_eq!(model.sizes("y"), [1, 3, 8, 6]);
}

pub fn branching() -> Vec<u8> {
    let branch = |name, outputs| {
        let net = Net::default().input("> a", &[1], NCHW).op(CONCAT, "a a > twice", &[(0, Int(1))]);
        net.op(RELU, "a > once", &[]).subgraph(name, "a", outputs)
    };
    let (inputs, outputs) = (name_lists(&[&[], &["a"]]), name_lists(&[&["once", "once"], &["twice", "twice"]]));
    let parameter = [(0, text("yes")), (1, text("no")), (2, inputs), (3, outputs)];
    let net = image().input("> flag", &[1], NCHW).op(IF, "flag x > p q", &parameter);
    net.write_with("3.0.0", vec![branch("yes", "once twice"), branch("no", "twice once")])
}

#[test]
fn if_binds_inputs_and_outputs_by_name() {
    let model = open(&branching());
    assert_eq!((model.sizes("p"), model.sizes("q")), (vec![1, 3, 8, 6], vec![1, 6, 8, 6]));
}

#[test]
fn a_tensorflow_loop_keeps_only_the_sizes_that_its_body_keeps() {
    let test = Net::default().input("> v", &[], NCHW).op(REDUCTION, "v > go", &[]).subgraph("test", "v", "go");
    let body =
        Net::default().input("> v", &[], NCHW).op(CONCAT, "v v > next", &[(0, Int(1))]).subgraph("body", "v", "next");
    let (inputs, updates) = (name_lists(&[&["v"]]), name_lists(&[&["next", "v"]]));
    let parameter = [(0, text("test")), (1, text("body")), (2, inputs), (3, texts(&["v"])), (4, updates)];
    let model = open(&image().op(WHILE, "x > y", &parameter).write_with("3.0.0", vec![test, body]));
    let sizes: Vec<_> = model.info("y").shape.as_ref().unwrap().sizes().map(|size| size.int()).collect();
    assert_eq!(sizes, [Some(1), None, Some(8), Some(6)]);
}

#[test]
fn a_static_model_states_the_layout_after_each_kernel() {
    let model = open(&fixture("conv-static.mnn"));
    assert_eq!((model.info("x___tr4y").layout, model.sizes("y")), (Some(Layout::Nc4hw4), vec![1, 8, 4, 4]));
}

#[test]
fn every_storage_decodes_to_the_original_weights() {
    let tolerances = [
        ("half", 0.001),
        ("int8-symmetric", 0.005),
        ("int4-blocks", 0.07),
        ("half-scales", 0.07),
        ("int3", 0.15),
        ("sparse", 1e-6),
        ("external", 1e-6),
        ("int8-external", 0.005),
    ];
    for (storage, tolerance) in tolerances {
        let weights = storage.ends_with("external").then(|| fixture(&format!("conv-{storage}.mnn.weight")));
        let graph = fixture(&format!("conv-{storage}.mnn"));
        let model = try_open(&[("m.mnn", &graph), ("m.mnn.weight", &weights.unwrap_or_default())]).unwrap();
        assert_eq!((model.sizes("y.weight"), model.findings()), (vec![8, 64, 1, 1], vec![]), "{storage}");
        let values = model.values("y.weight");
        assert_eq!((values.len(), model.values("y.bias")[7]), (512, 7.0));
        for (index, value) in values.into_iter().enumerate() {
            let original = if storage == "sparse" && index % 16 != 0 { 0.0 } else { (index as f64).sin() };
            assert!((value - original).abs() < tolerance, "{storage}: weight {index} is {value}, not {original}");
        }
    }
}

#[test]
fn a_sparse_codebook_is_expanded() {
    // Shape [4], two values at gaps of 1 and 2 in two bits each, a book of two levels, then a bit for each value.
    let data = vec![1, 4, 0, 2, 0, 0, 0, 2, 0b0110_0000, 2, -4i8 as u8, 6, 0b1000_0000];
    let packed = table([(0, Bytes(data)), (1, Floats(vec![0.5])), (2, Int(2)), (10, Byte(1))]);
    let parameter = [(0, table([(10, Int(1)), (11, Int(4))])), (3, packed)];
    let model = open(&Net::default().input("> x", &[1, 4, 2, 2], NC4HW4).op(CONVOLUTION, "x > y", &parameter).write());
    assert_eq!(model.values("y.weight"), [0.0, 3.0, 0.0, -2.0]);
}

#[test]
fn the_weights_file_is_checked_against_the_graph() {
    let (graph, weights) = (fixture("conv-int8-external.mnn"), fixture("conv-int8-external.mnn.weight"));
    let foreign = fixture("conv-external.mnn.weight");
    let longer = [&weights[..], &[0; 64]].concat();
    for (weights, severity) in [(&weights[..100], Error), (&foreign[..weights.len()], Error), (&longer, Warning)] {
        let model = try_open(&[("m.mnn", &graph), ("m.mnn.weight", weights)]).unwrap();
        assert_eq!(model.findings(), [("weights-mismatch", severity)]);
        assert_eq!(model.analysis.findings[0].op.is_some(), severity == Error);
    }
    let alone = open(&graph);
    assert_eq!((alone.findings(), alone.sizes("y.weight")), (vec![("weights-mismatch", Note)], vec![8, 64, 1, 1]));
}

#[test]
fn the_weights_file_leads_to_its_graph() {
    let (graph, weights) = (fixture("conv-external.mnn"), fixture("conv-external.mnn.weight"));
    let model = try_open(&[("模型.MNN.WEIGHT", &weights), ("模型.MNN", &graph)]).unwrap();
    assert_eq!((model.sizes("y"), model.findings()), (vec![1, 8, 4, 4], vec![]));
}
