//! Each condition's text as a user reads it, and near misses that must stay silent.

use std::sync::Arc;

use opscope::model::*;

use crate::build::*;
use crate::sketch::{Sketch, X, Y};
use crate::{analyse, fires, silent};

#[test]
fn old_paddle_stretches_only_the_end_of_the_second_operand() {
    let mul = |a, b| product("paddle", "elementwise_mul", a, b);
    silent(&mul("1 128 72 128", "1 128 1 1"), "paddle@1.5");
    silent(&mul("batch 128 72 128", "1 128 1 1"), "paddle@1.6");
    fires("broadcast-target__inside", &mul("2 128 72 128", "1 128 1 1"), "paddle@1.6");
    silent(&mul("2 3 4", "2 1 4"), "paddle@1.6");
    assert_eq!(severities(&mul("2 3 4", "2 1 4"), "paddle@1.5"), [Severity::Error]);
    assert_eq!(severities(&mul("1 8 1 1", "1 8 height width"), "paddle@1.6"), [Severity::Warning]);
}

#[test]
fn a_file_too_new_for_a_runtime_gets_no_note_about_it() {
    let written_by = |version| {
        model("paddle", |s| {
            s.builder.writer_version = Some(version);
            let (gate, features) = (s.input("gate", "1 8 1 1"), s.input("features", "1 8 4 4"));
            s.binary("elementwise_mul", Binary::Mul, gate, features)
        })
    };
    assert_eq!(severities(&written_by(Version(1, 8, 5)), ""), [Severity::Note]);
    silent(&written_by(Version(2, 6, 2)), "");
}

#[test]
fn tnn_opencl_stretches_one_input() {
    let mul = |a, b| product("tnn", "Mul", a, b);
    fires("broadcast-target__both", &mul("1 16 12 1", "1 16 1 16"), "tnn-opencl");
    silent(&mul("1 16 12 1", "1 16 1 16"), "tnn-arm");
    silent(&mul("1 16 1 1", "1 16 12 16"), "tnn-opencl");
    silent(&mul("1 2 16 12 1", "1 2 16 1 16"), "tnn-opencl");
    fires("broadcast-target__rank", &mul("1 2 3 4 5 6", "1 2 3 4 1 6"), "tnn-opencl");
    silent(&mul("1 2 3 4 5 6", "1 2 1 1 1 1"), "tnn-opencl");
}

#[test]
fn the_gpu_delegate_takes_some_unequal_ranks() {
    let mul = |a, b| product("tflite", "MUL", a, b);
    for other in ["8 8 16", "1 16", "1 1", "16", "1 1 1 16"] {
        silent(&mul("1 8 8 16", other), "tflite-gpu");
    }
    for (a, b) in [("2 8 8 16", "8 8 16"), ("1 8 8 16", "8 16")] {
        assert_eq!(severities(&mul(a, b), "tflite-gpu"), [Severity::Warning]);
    }
}

#[test]
fn hiai_axes_by_release() {
    let from_constant = model("mnn", |s| {
        let data = Constant::Inline([1i32, 2].map(i32::to_le_bytes).concat().into());
        let axes = s.builder.add_constant(GraphId::MAIN, "axes", DType::Int32, &[2], data);
        let x = s.input("x", "1 7 7 32");
        s.op("Reduction", &[x, axes], Semantics::reduce(X, Reduction::Mean, Y, true))
    });
    fires("reduce-axis-target__unchosen", &from_constant, "");
    fires("reduce-axis-target__input", &from_constant, "mnn-hiai@2.0");
    fires("reduce-axis-target__several", &from_constant, "mnn-hiai@2.8.1");
    silent(&from_constant, "mnn-hiai@2.8.2");
    silent(&from_constant, "mnn");
    silent(&single("mnn", "Reduction", "1 7 7 32", mean(&[3], true)), "mnn-hiai@2.0");
}

#[test]
fn axes_that_a_kernel_lacks() {
    let softmax = |shape, axis| single("tnn", "SoftmaxCaffe", shape, Semantics::along(X, AxisFunction::Softmax, axis));
    fires("reduce-axis-target__softmax", &softmax("1 4 6 6 16", 4), "tnn-opencl");
    fires("reduce-axis-target__negative", &softmax("1 6 16", -1), "tnn-opencl");
    silent(&softmax("1 4 6 16", 3), "tnn-opencl");
    silent(&softmax("1 4 6 16", 7), "tnn-opencl");
    fires("rank-limit__exact", &softmax("1 1000", 1), "tnn-huawei-npu");
    silent(&softmax("1 1000 1 1", 1), "tnn-huawei-npu");
}

#[test]
fn dropped_axes() {
    let pool = |keep_dims| single("paddle", "reduce_mean", "1 16 8 8", mean(&[2, 3], keep_dims));
    fires("reduce-axis-target__dropped", &pool(false), "paddle-lite-opencl@2.13");
    silent(&pool(true), "paddle-lite-opencl@2.13");
    silent(&pool(false), "");
    fires("reduce-axis-target__scalar", &single("tflite", "MEAN", "1 8", mean(&[0, 1], false)), "tflite-nnapi");
    silent(&single("tflite", "MEAN", "1 8", mean(&[0, 1], true)), "tflite-nnapi");
}

fn through_five_axes(format: &'static str, [reshape, transpose]: [&'static str; 2], order: [i64; 5]) -> Arc<Model> {
    model(format, |s| {
        let reshaped = |s: &mut Sketch, x, shape: &[i64]| {
            let result = s.op(reshape, &[x], Semantics::reshape(X, Operand::Ints(shape.to_vec())));
            last_op(s).outputs.push(Port::new("XShape", None));
            result
        };
        let x = s.input("x", "1 24 8 8");
        let split = reshaped(s, x, &[1, 2, 12, 8, 8]);
        let swapped = s.op(transpose, &[split], Semantics::Transpose { input: X, order: Operand::Ints(order.into()) });
        reshaped(s, swapped, &[1, 24, 8, 8])
    })
}

#[test]
fn a_run_of_high_ranks_is_one_finding() {
    let shuffle = [0, 2, 1, 3, 4];
    fires("rank-limit__run", &through_five_axes("tflite", ["RESHAPE", "TRANSPOSE"], shuffle), "tflite-gpu");
    let paddle = |order| through_five_axes("paddle", ["reshape2", "transpose2"], order);
    silent(&paddle(shuffle), "paddle-lite-opencl");
    assert_eq!(severities(&paddle([0, 1, 2, 4, 3]), "paddle-lite-opencl"), [Severity::Warning]);
}

#[test]
fn opengl_needs_one_batch_size() {
    let reshape =
        |shape: &[i64]| single("tflite", "RESHAPE", "1 8 8 7", Semantics::reshape(X, Operand::Ints(shape.to_vec())));
    fires("rank-limit__batch", &reshape(&[64, 7]), "tflite-gpu");
    silent(&reshape(&[1, 64, 7]), "tflite-gpu");
}

#[test]
fn ops_by_release() {
    let ceil = single("paddle", "ceil", "1 8", Semantics::map(X, Unary::Ceil));
    fires("unsupported-op__added_later", &ceil, "paddle-lite-arm@2.12");
    silent(&ceil, "paddle-lite-arm@2.13");
    silent(&ceil, "");
    fires("unsupported-op__training", &single("paddle", "conv2d_grad", "1 8", Lowering::Opaque), "");
}

#[test]
fn functions_of_an_op() {
    let reduction = |operation: &'static str| {
        model("mnn", |s| {
            let x = s.input("x", "1 8");
            s.op("Reduction", &[x], mean(&[1], true));
            last_op(s).attributes.push(Attribute::new("operation", AttributeValue::Text(operation.into())));
        })
    };
    fires("unsupported-op__function", &reduction("PROD"), "mnn-hiai");
    assert!(analyse(&reduction("ANY"), "mnn-hiai").findings[0].message.contains("ReduceAll"));
    silent(&reduction("MEAN"), "mnn-hiai");
}

#[test]
fn folded_ops_need_no_kernel() {
    let sizes = Semantics::ShapeOf { input: X, start: 0, end: None, dtype: DType::Int32 };
    silent(&single("tnn", "Shape", "1 8", sizes), "tnn-arm");
    assert_eq!(severities(&single("tnn", "Erf", "1 8", Semantics::map(X, Unary::Other)), "tnn-arm"), [Severity::Error]);
}

#[test]
fn custom_ops() {
    let in_domain = |domain: &str| {
        model("onnx", |s| {
            let x = s.input("x", "1 8");
            s.op("Deform", &[x], Lowering::Opaque);
            last_op(s).notes.push(("domain".into(), domain.into()));
        })
    };
    fires("unsupported-op__domain", &in_domain("mmdeploy"), "");
    silent(&in_domain("com.microsoft"), "");
    assert_eq!(severities(&single("onnx", "BatchedNMS_TRT", "1 8", Lowering::Opaque), ""), [Severity::Warning]);
    silent(&single("onnx", "Det", "8 8", Lowering::Opaque), "");
}

#[test]
fn constants_beyond_float16() {
    let cast = |value: f32, reader: Binary| {
        model("onnx", |s| {
            let (mask, constant) = (s.typed_input("mask", DType::Float16, "1 10"), scalar(s, value));
            let half = s.op("Cast", &[constant], Semantics::cast(X, DType::Float16));
            s.binary("Reader", reader, mask, half)
        })
    };
    fires("precision-risk__cast", &cast(-1e9, Binary::Mul), "");
    silent(&cast(-1e4, Binary::Mul), "");
    silent(&cast(f32::NEG_INFINITY, Binary::Add), "");
    silent(&cast(-1e9, Binary::Max), "");

    let masked = model("tnn", |s| {
        let (mask, constant) = (s.input("mask", "1 10"), scalar(s, -1e9));
        s.binary("Mul", Binary::Mul, mask, constant)
    });
    fires("precision-risk__target", &masked, "tnn-opencl");
    silent(&masked, "tnn");
}

#[test]
fn sums_in_float16() {
    let variance = model("tnn", |s| {
        let x = s.input("x", "1 64");
        let squares = s.binary("Mul", Binary::Mul, x, x);
        s.mean(squares, &[1], true)
    });
    fires("precision-risk__squares", &variance, "tnn-opencl");
    silent(&variance, "");
    assert_eq!(
        severities(&single("tnn", "ReduceMean", "1 8 512 512", mean(&[2, 3], true)), "tnn-opencl"),
        [Severity::Note]
    );
    silent(&single("tnn", "ReduceMean", "1 8 56 56", mean(&[2, 3], true)), "tnn-opencl");
}

#[test]
fn probabilities_beside_boxes_in_int8() {
    let head = |scale: f32| {
        model("tflite", |s| {
            let (boxes, logits) =
                (s.typed_input("boxes", DType::Int8, "1 4 100"), s.typed_input("logits", DType::Int8, "1 80 100"));
            let scores = s.op("LOGISTIC", &[logits], Semantics::map(X, Unary::Sigmoid));
            let joined = s.op("CONCATENATION", &[boxes, scores], Semantics::concat(vec![X, Y], 1));
            let quantization = Quantization { scales: [scale].into(), ..Quantization::default() };
            s.builder.tensor_mut(joined).quantization = Some(Box::new(quantization));
        })
    };
    fires("precision-risk__concat", &head(2.5), "");
    silent(&head(0.004), "");
}

#[test]
fn an_unsqueezed_weight_is_folded_from_opt_2_13() {
    let conv = |kernel: i64| {
        model("paddle", |s| {
            let (x, weight) = (s.input("x", "1 8 1 32"), s.weight("weight", &[8, 8, kernel]));
            let filter = s.op("unsqueeze2", &[weight], Semantics::unsqueeze(X, Operand::Ints(vec![2])));
            last_op(s).outputs.push(Port::new("XShape", None));
            s.op("conv2d", &[x, filter], Lowering::Opaque);
            let op = last_op(s);
            op.inputs[1].role = "Filter".into();
            op.attributes.push(Attribute::new("groups", AttributeValue::Int(1)));
            for (name, size) in [("strides", 1), ("paddings", 0)] {
                op.attributes.push(Attribute::new(name, AttributeValue::Ints(vec![size; 2])));
            }
        })
    };
    assert_eq!(severities(&conv(1), "paddle-lite-arm@2.12"), [Severity::Error]);
    silent(&conv(1), "paddle-lite-arm@2.13");
    silent(&conv(1), "paddle-lite-arm@2.9");
    silent(&conv(3), "paddle-lite-arm@2.12");
    fires("version-skew__attribute", &conv(3), "paddle-lite-arm");
}

#[test]
fn a_file_of_another_release() {
    let nb = |version: Option<Version>, layout: &str| {
        model("paddle-lite", |s| {
            s.builder.writer_version = version;
            s.builder.add_property("meta version", layout);
            let x = s.input("x", "1 3 151");
            s.op("unsqueeze2", &[x], Semantics::unsqueeze(X, Operand::Ints(vec![2])))
        })
    };
    let new = nb(Some(Version(2, 13, 0)), "2");
    fires("version-skew__older_runtime", &new, "paddle-lite-arm@2.10");
    fires("version-skew__layout", &new, "paddle-lite-arm@2.7");
    silent(&new, "paddle-lite-arm@2.13");
    silent(&nb(None, "2"), "paddle-lite-arm@2.13");
    assert_eq!(severities(&nb(Some(Version(2, 6, 3)), "0"), "paddle-lite-arm"), [Severity::Error]);
}

#[test]
fn opsets() {
    let at = |opsets: &str| model("onnx", |s| s.builder.add_property("Opsets", opsets));
    fires("version-skew__opset", &at("com.microsoft 1, ai.onnx 21"), "onnxruntime@1.16");
    silent(&at("ai.onnx 21"), "onnxruntime@1.18");
    silent(&at("ai.onnx.ml 99, ai.onnx 21"), "");
    assert_eq!(severities(&at("ai.onnx 99"), ""), [Severity::Note]);
}

#[test]
fn settings_that_a_runtime_ignores() {
    let pool = |layout: &'static str| {
        model("paddle", |s| {
            let x = s.input("x", "1 8 8 8");
            s.op("pool2d", &[x], Lowering::Opaque);
            last_op(s).attributes.push(Attribute::new("data_format", AttributeValue::Text(layout.into())));
        })
    };
    fires("unsupported-op__setting", &pool("NHWC"), "paddle-lite-arm@2.13");
    silent(&pool("NCHW"), "paddle-lite-arm@2.13");
}

#[test]
fn scalars_before_lite_2_14() {
    let filled = model("paddle", |s| {
        let constant = scalar(s, 2.0);
        s.op("fill_constant", &[], Lowering::Marker);
        last_op(s).outputs[0].tensor = Some(constant);
        last_op(s).attributes.push(Attribute::new("shape", AttributeValue::Ints(Vec::new())));
    });
    fires("version-skew__scalar", &filled, "paddle-lite-arm@2.13");
    silent(&filled, "paddle-lite-arm@2.14");
}
