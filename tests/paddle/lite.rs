//! Paddle Lite: the three meta versions, kernels and quantised weights.

use opscope::model::{DType, Version};

use super::*;

#[test]
fn both_flatbuffer_layouts_give_kernels_and_quantised_weights() {
    let filters = ["lite/int8-meta1.nb", "lite/int8-meta2.nb"].map(|name| {
        let analysis = open(fixture(name));
        let model = &analysis.model;
        assert_eq!((model.format, model.writer_version), ("paddle-lite", Some(Version(2, 13, 0))));
        assert_eq!(output_types(&analysis), ["float32 [batch, 5]"]);
        assert_eq!(faults(&analysis), []);

        let conv = op(model, "conv2d");
        assert_eq!(["kernel", "target", "precision"].map(|name| conv.note(name).unwrap()), ["fp32_out", "arm", "int8"]);
        assert_eq!(analysis.shapes[conv.input(0).unwrap()].dtype, Some(DType::Int8));
        let scales = |title| {
            let quantization = model[op(model, title).input(1).unwrap()].quantization.as_ref().unwrap();
            (quantization.scales.len(), quantization.axis)
        };
        assert_eq!([scales("conv2d"), scales("fc")], [(8, Some(0)), (5, Some(1))]);
        data(model, conv.input(1).unwrap())
    });
    assert_eq!(filters[0].len(), 8 * 3 * 3 * 3);
    assert_eq!(filters[0], filters[1]);
}

#[test]
fn a_reused_name_is_several_tensors() {
    let analysis = open(fixture("lite/int8-meta2.nb"));
    let model = &analysis.model;
    let [first, last] = ["calib", "pool2d"].map(|title| op(model, title).output(0).unwrap());
    let again = tensor(model, &format!("{}#2", model[first].name));
    assert_ne!(type_of(&analysis, first), type_of(&analysis, again));
    assert_eq!(type_of(&analysis, last), "float32 [batch, 4, 2, 2]");
}

#[test]
fn a_size_that_grows_in_a_loop_is_left_open() {
    let analysis = open(fixture("lite/loop.nb"));
    let shape = analysis.shapes[analysis.model.main().outputs[0]].shape.clone().unwrap();
    assert!(shape[0].size.why_unknown().is_some());
    assert_eq!(shape[1].size.int(), Some(16));
}

#[test]
fn a_data_format_that_the_runtime_ignores_is_reported() {
    let analysis = open(fixture("lite/channels-last.nb"));
    assert_eq!(faults(&analysis), [("unsupported-op", Severity::Warning)]);
    assert!(output_types(&analysis)[0].ends_with(", 4]"));

    let transposed = open(fixture("lite/channels-last-transposed.nb"));
    assert_eq!(faults(&transposed), [("unsupported-op", Severity::Warning)]);
    assert_eq!(output_types(&transposed), ["float32 [1, 4, 10, 6]"]);
}

#[test]
fn a_release_is_known_by_its_commit() {
    let model = try_open(&[("m.nb", &patched(bytes("lite/loop.nb"), b"v2.13-rc", b"cd09a8e01\0"))]).unwrap().model;
    assert_eq!((&*model.description, model.writer_version), ("Paddle Lite cd09a8e01", Some(Version(2, 13, 0))));
}

#[test]
fn a_later_meta_version_is_refused_by_number() {
    let message = try_open(&[("m.nb", &patched(bytes("lite/loop.nb"), &[2, 0], &[3, 0]))]).err().unwrap();
    assert!(message.contains("meta version 3"), "{message}");
}

/// `y = x * w` in meta version 0.
pub fn oldest_encoding() -> Vec<u8> {
    let int = |value: i32| value.to_le_bytes().to_vec();
    let list = |items: &[Vec<u8>]| [(items.len() as u64).to_le_bytes().to_vec(), items.concat()].concat();
    let text = |text: &str| list(&text.bytes().map(|byte| vec![byte]).collect::<Vec<_>>());
    let tensor =
        |dims: &[i64]| [int(5), list(&dims.iter().map(|dim| dim.to_le_bytes().to_vec()).collect::<Vec<_>>())].concat();
    let var = |name, dims: &[i64], persistable: u8| {
        let types = [tensor(&[]), tensor(dims), int(0), tensor(&[]), int(0), list(&[]), list(&[])].concat();
        [text(name), int(10), types, vec![persistable]].concat()
    };
    let slots = |slots: &[(&str, &str)]| {
        list(&slots.iter().map(|(role, name)| [text(role), list(&[text(name)])].concat()).collect::<Vec<_>>())
    };
    let op = |op_type, inputs: &[_], output| {
        let unused = [vec![0; 3 * 8 + 1 + 8], int(0), vec![0; 3 * 8]].concat();
        let kernel = [text("__@kernel_type_attr@__"), int(2), int(0), int(0), text("op/def/2/1/1"), unused].concat();
        [text(op_type), slots(inputs), slots(&[("Out", output)]), list(&[kernel]), vec![0]].concat()
    };
    let vars = list(&[var("w", &[], 1), var("x", &[-1, 2], 0), var("y", &[], 0)]);
    let ops = [
        op("feed", &[("X", "feed")], "x"),
        op("mul", &[("X", "x"), ("Y", "w")], "y"),
        op("fetch", &[("X", "y")], "fetch"),
    ];
    let program = [list(&[[int(0), int(-1), vars, list(&ops), int(-1)].concat()]), vec![0; 8]].concat();
    let weight = [text("w"), vec![0; 4 + 8 + 8 + 4], tensor(&[2, 3]), text(&"*".repeat(24))].concat();
    [&[0, 0], &b"v2.6.3\0junkjunkj"[..], &(program.len() as u64).to_le_bytes(), &program, &list(&[weight])].concat()
}

#[test]
fn the_oldest_encoding_is_read() {
    let analysis = try_open(&[("m.nb", &oldest_encoding())]).unwrap();
    assert_eq!(analysis.model.writer_version, Some(Version(2, 6, 3)));
    assert_eq!(op(&analysis.model, "mul").note("target"), Some("x86"));
    assert_eq!(output_types(&analysis), ["float32 [batch, 3]"]);
    assert_eq!(data(&analysis.model, tensor(&analysis.model, "w")), [b'*'; 24]);
}
