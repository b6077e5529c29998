//! Limits on an op's operands, settings and types, each beside a near miss.

use std::sync::Arc;

use opscope::model::*;

use crate::build::*;
use crate::sketch::{Sketch, X, Y};
use crate::{analyse, fires, silent};

fn set(sketch: &mut Sketch, name: &'static str, value: AttributeValue) {
    last_op(sketch).attributes.push(Attribute::new(name, value));
}

/// One op that keeps the shape of its first input. Inputs are written `int32: 1 8`; those starting `=` are stored.
fn one_op(
    format: &'static str,
    op_type: &'static str,
    inputs: &[&str],
    settings: &[(&'static str, i64)],
) -> Arc<Model> {
    model(format, |s| {
        let mut add = |(text, name): (&&str, &str)| match (text.strip_prefix('='), text.split_once(':')) {
            (Some(sizes), _) => {
                s.weight(name, &sizes.split_whitespace().map(|size| size.parse().unwrap()).collect::<Vec<_>>())
            }
            (_, Some((dtype, shape))) => s.typed_input(name, DType::from_name(dtype).unwrap(), shape),
            _ => s.input(name, text),
        };
        let inputs: Vec<_> = inputs.iter().zip(["a", "b", "c"]).map(&mut add).collect();
        s.op(op_type, &inputs, Semantics::formula(Category::Other, [Output::like(X)]));
        settings.iter().for_each(|&(name, value)| set(s, name, AttributeValue::Int(value)));
    })
}

fn rules(model: &Arc<Model>, target: &str) -> Vec<&'static str> {
    analyse(model, target).findings.iter().map(|finding| finding.rule.name).collect()
}

#[test]
fn lite_arm_reduces_few_lists_of_axes_before_2_14() {
    let reduce = |op_type, shape, axes: &[i64]| single("paddle", op_type, shape, mean(axes, true));
    let over_the_image = reduce("reduce_mean", "1 8 4 4", &[1, 2, 3]);
    fires("reduce-axis-target__list", &over_the_image, "paddle-lite-arm@2.13");
    assert_eq!(analyse(&over_the_image, "").findings[0].target.unwrap().to_string(), "paddle-lite-arm@2.13");
    silent(&over_the_image, "paddle-lite-arm@2.14");
    silent(&reduce("reduce_mean", "1 8 4 4", &[-2, -1]), "");
    silent(&reduce("reduce_mean", "1 8 4", &[1, 2]), "");
    for (op_type, shape, axes) in [("reduce_mean", "1 8 4 4", [3, 2]), ("reduce_max", "1 8 4", [1, 2])] {
        assert_eq!(severities(&reduce(op_type, shape, &axes), "paddle-lite-arm@2.13"), [Severity::Error]);
    }
    assert_eq!(rules(&reduce("reduce_max", "1 2 8 4 4", &[1]), "paddle-lite-arm@2.13"), ["rank-limit"]);
}

#[test]
fn old_lite_kernels_broadcast_less() {
    let add = |a, b| product("paddle", "elementwise_add", a, b);
    fires("broadcast-target__second_rank", &add("1 8 4 4", "4 4"), "paddle-lite-opencl@2.9");
    silent(&add("1 8 4 4", "4 4"), "paddle-lite-opencl@2.10");
    assert_eq!(rules(&add("1 8 1 1", "1 8 4 4"), "paddle-lite-arm@2.6"), ["broadcast-target"]);
    silent(&add("4", "1 8 4 4"), "paddle-lite-arm@2.6");
    silent(&add("1 8 1 1", "1 8 4 4"), "paddle-lite-arm@2.7");
}

#[test]
fn lite_opencl_leaves_some_forms_to_the_cpu() {
    let mul = |inputs| one_op("paddle", "elementwise_mul", inputs, &[]);
    fires("unsupported-op__stored", &mul(&["= 1", "1 8 4 4"]), "paddle-lite-opencl");
    silent(&mul(&["1 8 4 4", "= 1"]), "paddle-lite-opencl");
    assert_eq!(rules(&one_op("paddle", "split", &["1 8 4 4"], &[]), "paddle-lite-opencl"), ["unsupported-op"]);
}

#[test]
fn tnn_arm_cannot_drop_the_first_axis() {
    let reduce = |shape, axes: &[i64], keeps| single("tnn", "ReduceMean", shape, mean(axes, keeps));
    fires("reduce-axis-target__first", &reduce("4 6", &[0], false), "tnn-arm");
    silent(&reduce("4 6", &[0], true), "tnn-arm");
    silent(&reduce("4 6", &[1], false), "tnn-arm");
    silent(&reduce("4 1 6", &[0], false), "tnn-arm");
}

#[test]
fn tnn_settings_and_ranks() {
    let split = |axis| one_op("tnn", "SplitV", &["1 8 4 4"], &[("axis", axis)]);
    fires("unsupported-op__value", &split(3), "tnn-opencl");
    silent(&split(2), "tnn-opencl");
    let matmul = |inputs| one_op("tnn", "MatMul", inputs, &[]);
    assert_eq!(rules(&matmul(&["4 8", "2 8 3"]), "tnn-huawei-npu"), ["rank-limit"]);
    silent(&matmul(&["4 8", "= 8 3"]), "tnn-huawei-npu");
}

#[test]
fn delegates_need_stored_shapes() {
    let reshape = |shape| one_op("tflite", "RESHAPE", &["1 8", shape], &[]);
    fires("unsupported-op__computed", &reshape("int32: 2"), "tflite-gpu");
    assert_eq!(rules(&reshape("int32: 2"), "tflite-nnapi"), ["unsupported-op"]);
    silent(&reshape("= 2"), "tflite-gpu");
    let tile = |repeats| one_op("mnn", "Tile", &["1 8", repeats], &[]);
    assert_eq!(severities(&tile("int32: 2"), "mnn-hiai"), [Severity::Error]);
    silent(&tile("= 2"), "mnn-hiai");
}

#[test]
fn the_gpu_delegate_slices_images_by_plain_ranges() {
    let slice = |shape, mask| one_op("tflite", "STRIDED_SLICE", &[shape], &[("shrink_axis_mask", mask)]);
    fires("rank-limit__either", &slice("1 8", 0), "tflite-gpu");
    assert_eq!(rules(&slice("1 8 4", 2), "tflite-gpu"), ["unsupported-op"]);
    silent(&slice("1 8 4", 0), "tflite-gpu");
    let run_of_five = model("tflite", |s| {
        let (x, same) = (s.input("x", "1 2 2 2 2"), Semantics::map(X, Unary::Identity));
        let y = s.op("ABS", &[x], same.clone());
        s.op("SLICE", &[y], same)
    });
    assert_eq!(rules(&run_of_five, "tflite-gpu"), ["rank-limit"]);
}

#[test]
fn the_gpu_delegate_fails_on_some_constants() {
    let gpu = |op_type, inputs| severities(&one_op("tflite", op_type, inputs, &[]), "tflite-gpu");
    assert_eq!(gpu("BATCH_MATMUL", &["1 4 8", "= 1 8 8"]), [Severity::Error]);
    assert_eq!(gpu("BATCH_MATMUL", &["1 4 8", "= 8 8"]), []);
    assert_eq!(gpu("ADD", &["4 2 9 9", "= 4 1 9 9"]), [Severity::Error]);
    assert_eq!(gpu("ADD", &["4 2 9 9", "= 1 2 9 9"]), []);
}

#[test]
fn element_types() {
    fires("unsupported-op__activation_type", &one_op("tflite", "ADD", &["int32: 1 8", "= 8"], &[]), "tflite-gpu");
    let gather = |indices| one_op("tflite", "GATHER", &["1 8", indices], &[]);
    assert_eq!(rules(&gather("int64: 1"), "tflite-gpu"), ["unsupported-op"]);
    silent(&gather("int32: 1"), "tflite-gpu");

    let onnx = |op_type, inputs: &[&str]| one_op("onnx", op_type, inputs, &[]);
    fires("unsupported-op__double", &onnx("Conv", &["float64: 1 3 8 8"]), "");
    silent(&onnx("Conv", &["float16: 1 3 8 8"]), "");
    let quantised = |weights| onnx("ConvInteger", &["uint8: 1 3 8 8", weights]);
    fires("unsupported-op__type_added_later", &quantised("int8: 4 3 1 1"), "onnxruntime@1.23");
    silent(&quantised("int8: 4 3 1 1"), "onnxruntime@1.24");
    silent(&quantised("uint8: 4 3 1 1"), "onnxruntime@1.23");
}

#[test]
fn tflite_takes_higher_ranks_in_later_releases() {
    let less = |b| product("tflite", "LESS", "1 2 3 4 5", b);
    fires("broadcast-target__release", &less("1 2 1 4 1"), "tflite@2.13");
    silent(&less("1 2 1 4 1"), "");
    silent(&less("1 2 3 4 5"), "tflite@2.13");
    let transpose = one_op("tflite", "TRANSPOSE", &["1 2 3 4 5 6"], &[]);
    assert_eq!(severities(&transpose, "tflite@2.9"), [Severity::Error]);
    silent(&transpose, "tflite@2.13");
}

#[test]
fn nnapi_does_not_broadcast_a_matrix_product() {
    let matmul = |b| {
        model("tflite", |s| {
            let inputs = [s.input("a", "2 4 8"), s.input("b", b)];
            s.op("BATCH_MATMUL", &inputs, Semantics::matmul(X, Y))
        })
    };
    fires("broadcast-target__batch", &matmul("1 8 3"), "tflite-nnapi");
    silent(&matmul("2 8 3"), "tflite-nnapi");
}

#[test]
fn old_ncnn_stretches_along_few_axes() {
    let add = |a, b| product("ncnn", "BinaryOp", a, b);
    fires("broadcast-target__axes", &add("2 3", "1 3"), "ncnn@20221128");
    silent(&add("2 3", "1 3"), "ncnn@20230223");
    silent(&add("8 4 4", "8 1 1"), "ncnn@20221128");
    silent(&add("8 1 4", "1 1 4"), "ncnn@20221128");
    assert_eq!(rules(&add("1 4 1", "8 4 6"), "ncnn@20230517"), ["broadcast-target"]);
    silent(&add("1 4 1", "8 4 6"), "ncnn@20230816");
}

#[test]
fn an_ncnn_reshape_without_a_shape_had_too_many_axes() {
    let reshape = |settings| one_op("ncnn", "Reshape", &["256 2 2"], settings);
    fires("rank-limit__no_shape", &reshape(&[]), "");
    silent(&reshape(&[("w", -1)]), "");
}

#[test]
fn an_ncnn_layer_may_be_kept_in_float32() {
    let mask = |features| {
        model("ncnn", |s| {
            let (mask, constant) = (s.input("mask", "10"), scalar(s, -1e9));
            s.binary("BinaryOp", Binary::Mul, mask, constant);
            set(s, "featmask", AttributeValue::Int(features));
        })
    };
    assert_eq!(rules(&mask(1), "ncnn-arm"), ["precision-risk"]);
    silent(&mask(3), "ncnn-arm");
}
