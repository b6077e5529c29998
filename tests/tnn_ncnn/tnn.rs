//! TNN: converted fixtures, and files written here in forms that today's converter does not emit.

use std::fs;

use opscope::model::Severity;

use crate::{Opened, fixture, floats, words};

const OLD: i32 = 0xFABC_0002_u32.cast_signed();
const NEW: i32 = 0xFABC_0004_u32.cast_signed();

/// The last layer must write `y`.
fn proto(magic: i32, inputs: &str, layers: &[&str]) -> Vec<u8> {
    let header = format!("1 0 1 {}", magic.cast_unsigned());
    let records = [&header, inputs, "", "y", "0"].into_iter().chain(layers.iter().copied());
    records.map(|record| format!("\"{record} ,\"\n")).collect::<String>().into_bytes()
}

fn string(text: &str) -> Vec<u8> {
    [words(&[text.len() as i32]), text.into()].concat()
}

fn buffer(dtype: i32, bytes: &[u8]) -> Vec<u8> {
    [words(&[OLD, dtype, bytes.len() as i32]), bytes.into()].concat()
}

fn tnnmodel(entries: &[(&str, &str, Vec<u8>)]) -> Vec<u8> {
    let entry = |(layer, name, payload): &(&str, &str, Vec<u8>)| {
        [words(&[0]), string(layer), string(name), payload.clone()].concat()
    };
    [words(&[OLD, entries.len() as i32]), entries.iter().flat_map(entry).collect()].concat()
}

fn open(proto: &[u8], weights: &[u8]) -> Opened {
    Opened::files(&[("m.tnnproto", proto), ("m.tnnmodel", weights)])
}

fn attention() -> (String, Vec<u8>) {
    (
        fs::read_to_string(fixture("tnn/attention.tnnproto")).unwrap(),
        fs::read(fixture("tnn/attention.tnnmodel")).unwrap(),
    )
}

#[test]
fn shape_inputs_beat_the_parameters_at_another_size() {
    let model = Opened::fixture("tnn/decoder.tnnproto", &[("input", &[2, 3, 37, 50])]);
    model.assert_quiet();
    assert_eq!(model.shape("/net/Resize_7_output_0"), "[2, 8, 37, 50]");
    assert_eq!(model.shape("output"), "[2, 1850, 6]");
    assert_eq!(model.attribute("/net/Resize_7", "mode"), "bilinear");
    assert_eq!(model.shape("/net/Conv_2.filter"), "[16, 8, 3, 3]");
}

#[test]
fn a_missing_matmul_weight_explains_map_at() {
    let (text, weights) = attention();
    open(text.as_bytes(), &weights).assert_quiet();
    let alone = Opened::files(&[("m.tnnproto", text.as_bytes())]);
    alone.assert_fault("weights-mismatch", Some("/net/MatMul_0"), "map::at: key not found");
    let stale = open(text.replace("MatMul /net/MatMul_6", "MatMul renamed").as_bytes(), &weights);
    stale.assert_fault("weights-mismatch", Some("renamed"), "map::at: key not found");
    stale.assert_fault("weights-mismatch", Some("renamed"), "such as \"/net/MatMul_6\"");
    let no_add = Opened::files(&[("m.tnnproto", &proto(NEW, "x 2 4 8 0", &["MatMul m 1 1 x y 1"]))]);
    no_add.assert_fault("weights-mismatch", Some("m"), "can't infer resource shape");
}

#[test]
fn a_cut_weights_file_names_the_layer_and_the_byte() {
    let (text, weights) = attention();
    open(text.as_bytes(), &weights[..2000]).assert_fault("weights-mismatch", Some("/net/MatMul_0"), "at byte");
}

#[test]
fn a_benchmark_graph_is_quiet_and_fully_shaped() {
    let layers = [
        "QuantizedConvolution c 1 1 x a 1 3 8 3 3 2 2 1 1 1 -1 1 1 1",
        "Add shift 1 1 a b 1",
        "InnerProduct f 1 1 b y 10 1 0 1",
    ];
    let model = Opened::files(&[("m.tnnproto", &proto(OLD, "x 1 3 9 12", &layers))]);
    model.assert_quiet();
    assert_eq!(
        (model.analysis.findings[0].rule.name, model.analysis.findings[0].severity),
        ("weights-mismatch", Severity::Note)
    );
    assert_eq!(["a", "b"].map(|blob| model.dtype(blob)), ["int8", "float32"]);
    assert_eq!(["b", "y"].map(|blob| model.shape(blob)), ["[1, 8, 5, 6]", "[1, 10]"]);
}

#[test]
fn an_operand_without_dimensions_is_placed_by_its_count() {
    let with = |count| {
        let weights = tnnmodel(&[("Mul", "m", buffer(0, &floats(&vec![1.0; count])))]);
        open(&proto(OLD, "x 2 3 4 5", &["Mul m 1 1 x y"]), &weights)
    };
    for (count, stretched) in [(1, "[0,1,2,3]"), (3, "[0,2,3]"), (60, "[0]"), (5, "[0,1,2]"), (20, "[0,1]")] {
        with(count).assert_quiet();
        assert!(with(count).dump().contains(&format!("\"stretched\":[[],{stretched}]")), "{count}");
    }
    with(7).assert_fault("broadcast-mismatch", Some("m"), "7");
}

#[test]
fn quantised_weights_and_blobs_have_their_scales() {
    let filter = [string("c"), words(&[0]), buffer(2, &[2, 4, 6, 0xf8]), buffer(0, &floats(&[0.5, 0.25]))].concat();
    let blob = [buffer(2, &[3]), buffer(0, &floats(&[0.125])), buffer(3, &words(&[0]))].concat();
    let weights = tnnmodel(&[("QuantizedConvolution", "c", filter), ("BlobScale", "y_scale_data_", blob)]);
    let graph =
        |outputs| proto(OLD, "x 1 2 4 4", &[&format!("QuantizedConvolution c 1 1 x y 1 2 {outputs} 1 1 1 1 0 0 0 -1")]);
    let model = open(&graph(2), &weights);
    assert_eq!(model.analysis.findings.iter().filter(|finding| finding.target.is_none()).count(), 0);
    assert_eq!(model.values("c.filter"), [1.0, 2.0, 1.5, -2.0]);
    let blob = model.analysis.model[model.id("y")].quantization.clone().unwrap();
    assert_eq!((blob.scales, blob.zero_points), ([0.125].into(), [3].into()));
    open(&graph(3), &weights).assert_fault("weights-mismatch", Some("c"), "4 weights, which do not divide among 3");
}

#[test]
fn a_blob_outside_the_constant_map_is_missing() {
    let graph = proto(NEW, "x 3 1 4 8 0", &["Concat c 2 1 token x y 1"]);
    let token = [words(&[NEW, 0, 32, 3, 1, 1, 8]), vec![0; 32]].concat();
    let model = open(&graph, &[tnnmodel(&[]), words(&[NEW, 1]), string("token"), token].concat());
    assert_eq!(model.shape("y"), "[1, 5, 8]");
    open(&graph, &tnnmodel(&[])).assert_fault("missing-tensor", Some("c"), "token");
}

/// The expected shapes are worked out from each layer's `InferOutputShape`.
#[test]
fn layers_follow_their_shape_rules() {
    for (layer, expected) in [
        ("Convolution 1 8 4 3 3 2 2 0 0 0 0", "[1, 4, 4, 5]"),
        ("Convolution 1 8 4 3 3 1 1 0 0 0 1 2 2", "[1, 4, 3, 6]"),
        ("Deconvolution 1 8 4 3 3 2 2 1 1 0 -1", "[1, 4, 13, 19]"),
        ("Deconvolution 1 8 4 1 3 2 2 0 0 0 1", "[1, 4, 14, 21]"),
        ("Deconvolution 1 8 4 3 3 2 2 0 0 0 2", "[1, 4, 11, 17]"),
        ("Deconvolution 1 8 4 3 3 2 2 0 0 0 3", "[1, 4, 14, 20]"),
        ("Pooling 0 2 3 2 2 0 0 -1 -1 -1 1", "[1, 8, 4, 5]"),
        ("Pooling 1 0 2 1 2 0 0 -1 -1 -1 0", "[1, 8, 1, 5]"),
        ("Pooling 1 0 0 1 1 0 0 -1 -1 -1 0 1 3 4", "[1, 8, 3, 4]"),
        ("Upsample 1 1.5 0.25 0", "[1, 8, 11, 3]"),
        ("Reshape 1 2 2 4 -1 0", "[1, 4, 140]"),
        ("Permute 2 0 2", "[1, 7, 8, 10]"),
        ("Flatten 2", "[8, 70]"),
        ("Pad 0 0 1 2 3 4 0 1 0", "[1, 9, 10, 17]"),
        ("PadV2 4 0 0 1 2 0 0 3 4 0 0", "[1, 8, 11, 16]"),
        ("StridedSlice 4 0 2 0 -4 4 0 0 -1 0 4 1 2 1 1", "[1, 3, 6, 4]"),
        ("StridedSliceV2 1 1 1 2147483647 1 -1 1 2", "[1, 8, 7, 5]"),
        ("PixelShuffle 2", "[1, 2, 14, 20]"),
        ("Tile 2 1", "[1, 8, 14, 10]"),
        ("Expand 4 3 1 1 1", "[3, 8, 7, 10]"),
        ("Unsqueeze 2 0 -1", "[1, 1, 8, 7, 10, 1]"),
        ("GLU -1", "[1, 8, 7, 5]"),
        ("OneHot -1 6", "[1, 8, 7, 10, 6]"),
        ("ReduceMax 0 1 -1", "[1, 7]"),
        ("PriorBox 1 30 1 60 0 1 4 0.1 0.1 0.2 0.2 3 1 2 0.5 0 0 0 0 0.5", "[1, 2, 1120, 1]"),
    ] {
        let (layer_type, parameters) = layer.split_once(' ').unwrap();
        let graph = proto(NEW, "x 4 1 8 7 10 0", &[&format!("{layer_type} l 1 1 x y {parameters}")]);
        assert_eq!(Opened::files(&[("m.tnnproto", &graph)]).shape("y"), expected, "{layer}");
    }
}

#[test]
fn a_bad_record_is_reported_and_the_rest_is_shown() {
    let model = Opened::files(&[("m.tnnproto", &proto(NEW, "x 1 4 0", &["ReLU a 1 1 x y", "Permute b 1 1 y z 3 0"]))]);
    model.assert_fault("damaged-file", None, "line 7");
    assert_eq!(model.shape("y"), "[4]");
}
