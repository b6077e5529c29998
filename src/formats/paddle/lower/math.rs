//! Ops that work on each element, or on elements at the same position.

use super::node::{Node, Rule, X, dim, whole};
use crate::model::{Align, Binary, Broadcast, Category, DType, Operand, Output, Semantics, Stretch, Type, Unary};

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        _ if binary_function(name).is_some() => binary,
        _ if unary_function(name).is_some() => unary,
        "scale" => scale,
        "increment" => |n| affine(n, Operand::Float(1.0), n.float("step|value").unwrap_or(1.0), true),
        "pow" => power,
        "cast" | "transfer_dtype" => |n| n.give(Semantics::cast(X, n.dtype("out_dtype|dtype"))),
        "calib" | "calib_once" | "calib_inplace" => calibrate,
        "abs" | "real" | "imag" | "angle" => real_part,
        "logical_not" => |n| n.give(Semantics::Map { input: X, function: Unary::Not, dtype: DType::Bool.into() }),
        "isnan_v2" | "isinf_v2" | "isfinite_v2" | "isclose" => {
            |n| n.give(Semantics::Map { input: X, function: Unary::Other, dtype: DType::Bool.into() })
        }
        "dropout" | "dropout_nd" | "rrelu" => |n| {
            n.also_shaped("Mask", Output::shaped_like(DType::Uint8, X));
            n.give(Semantics::map(X, Unary::Other))
        },
        "prelu" => |n| n.give(Semantics::map(X, Unary::Activation)),
        "sum" => |n| match n.inputs("X|inputs") {
            operands if operands.len() == 1 => n.give(Semantics::map(X, Unary::Identity)),
            operands => n.give(Semantics::elementwise(Binary::Add, operands)),
        },
        "where" => |n| {
            let broadcast = Broadcast { mixed_types: n.dialect.mixes_floats, ..Broadcast::NUMPY };
            let (function, operands) = (Binary::Select, Operand::inputs(3));
            n.give(Semantics::Elementwise { function, operands, broadcast, dtype: Type::Natural })
        },
        "lerp" => |n| n.give(Semantics::elementwise(Binary::Other, Operand::inputs(3))),
        "complex" => |n| {
            let (operands, dtype) = (Operand::inputs(2), complex_type(n).into());
            n.give(Semantics::Elementwise { function: Binary::Other, operands, broadcast: Broadcast::NUMPY, dtype })
        },
        "broadcast_tensors" => |n| {
            let input = n.push(Semantics::elementwise(Binary::Other, Operand::inputs(n.op.inputs.len())));
            n.also("Out", vec![input.clone(); n.op.outputs.len()]);
            Some(input)
        },
        "dequantize_linear" | "dequantize_abs_max" | "dequantize_log" => dequantize,
        _ if name.starts_with("fake_") && name.contains("_dequantize_max_abs") => dequantize,
        "quantize_linear" | "moving_average_abs_max_scale" => quantize,
        _ if name.starts_with("fake_") && name.contains("_quantize_") => quantize,
        _ => return None,
    })
}

fn binary_function(name: &str) -> Option<Binary> {
    let name = name.strip_prefix("fusion_").or(name.strip_prefix("fused_")).unwrap_or(name);
    Some(match name.strip_suffix("_activation").unwrap_or(name) {
        "elementwise_add" | "grad_add" => Binary::Add,
        "elementwise_sub" | "minus" => Binary::Sub,
        "elementwise_mul" => Binary::Mul,
        "elementwise_div" => Binary::Div,
        "elementwise_floordiv" => Binary::FloorDiv,
        "elementwise_mod" => Binary::Mod,
        "elementwise_pow" => Binary::Pow,
        "elementwise_min" | "elementwise_fmin" => Binary::Min,
        "elementwise_max" | "elementwise_fmax" => Binary::Max,
        "equal" => Binary::Equal,
        "not_equal" => Binary::NotEqual,
        "less_than" => Binary::Less,
        "less_equal" => Binary::LessOrEqual,
        "greater_than" => Binary::Greater,
        "greater_equal" => Binary::GreaterOrEqual,
        "logical_and" => Binary::And,
        "logical_or" => Binary::Or,
        "logical_xor" => Binary::Xor,
        "elementwise_heaviside"
        | "atan2"
        | "nextafter"
        | "copysign"
        | "bitwise_and"
        | "bitwise_or"
        | "bitwise_xor"
        | "bitwise_left_shift"
        | "bitwise_right_shift" => Binary::Other,
        _ => return None,
    })
}

fn unary_function(name: &str) -> Option<Unary> {
    Some(match name {
        "assign" | "assign_out" | "share_data" | "share_buffer" | "memcpy" | "memcpy_d2h" | "memcpy_h2d" | "print"
        | "io_copy" | "io_copy_once" | "layout" | "layout_once" | "lod_reset" | "depend" | "contiguous" => {
            Unary::Identity
        }
        "negative" => Unary::Neg,
        "clip" | "relu6" | "brelu" | "hardtanh" | "relu_clipped" => Unary::Clip,
        "celu"
        | "elu"
        | "gelu"
        | "hard_shrink"
        | "hardshrink"
        | "hard_sigmoid"
        | "hardsigmoid"
        | "hard_swish"
        | "hardswish"
        | "leaky_relu"
        | "logsigmoid"
        | "mish"
        | "selu"
        | "silu"
        | "soft_relu"
        | "softplus"
        | "softshrink"
        | "softsign"
        | "stanh"
        | "swish"
        | "tanh"
        | "tanh_shrink"
        | "thresholded_relu"
        | "sequence_softmax"
        | "fused_softmax_mask"
        | "fused_softmax_mask_upper_triangle" => Unary::Activation,
        "acos"
        | "acosh"
        | "asin"
        | "asinh"
        | "atan"
        | "atanh"
        | "cos"
        | "cosh"
        | "sin"
        | "sinh"
        | "tan"
        | "erf"
        | "erfinv"
        | "expm1"
        | "log"
        | "log2"
        | "log10"
        | "log1p"
        | "logit"
        | "rsqrt"
        | "trunc"
        | "digamma"
        | "lgamma"
        | "polygamma"
        | "i0"
        | "i0e"
        | "i1"
        | "i1e"
        | "conj"
        | "bitwise_not"
        | "bernoulli"
        | "poisson"
        | "exponential"
        | "clip_by_norm"
        | "renorm"
        | "label_smooth"
        | "add_position_encoding"
        | "inverse"
        | "cholesky"
        | "matrix_power"
        | "sigmoid_cross_entropy_with_logits"
        | "bce_loss"
        | "shard_index" => Unary::Other,
        _ => return Unary::named(name),
    })
}

fn unary(n: &mut Node) -> Option<Operand> {
    let function = unary_function(n.name)?;
    if n.is_array(&X) { n.give(Semantics::Copies { input: X }) } else { n.give(Semantics::map(X, function)) }
}

/// Either operand stretches, as it does from Paddle 1.7 on. The stricter rule of earlier runtimes is a target limit.
fn binary(n: &mut Node) -> Option<Operand> {
    let function = binary_function(n.name)?;
    let is_logical = n.name.starts_with("logical_");
    let broadcast = Broadcast {
        align: n.int("axis").filter(|&axis| axis >= 0).map_or(Align::Last, Align::At),
        stretch: Stretch::Any,
        mixed_types: n.dialect.mixes_floats || is_logical,
    };
    let dtype = if is_logical { DType::Bool.into() } else { Type::Natural };
    n.give(Semantics::Elementwise { function, operands: Operand::inputs(2), broadcast, dtype })
}

fn scale(n: &mut Node) -> Option<Operand> {
    let factor = n.argument("ScaleTensor|scale").unwrap_or(Operand::Float(1.0));
    affine(n, factor, n.float("bias").unwrap_or(0.0), n.int("bias_after_scale") != Some(0))
}

/// Paddle writes `height * 2` and `index + 1` as `scale`, so on a few numbers it is spelt out for them to be followed.
fn affine(n: &mut Node, factor: Operand, bias: f64, bias_last: bool) -> Option<Operand> {
    let factor = n.values(&factor).and_then(|values| values.first().copied());
    let Some(factor) = factor.filter(|_| n.text("activation_type").is_empty()) else {
        return n.give(Semantics::map(X, Unary::Other));
    };
    if factor.as_f64() == 1.0 && bias == 0.0 {
        return n.give(Semantics::map(X, Unary::Identity));
    }
    let is_few =
        |sizes: &[Option<i64>]| sizes.len() <= 2 && sizes.iter().all(|size| size.is_some_and(|size| size <= 8));
    let Some(form) = n.form(&X).filter(|form| form.sizes.as_deref().is_some_and(is_few)) else {
        return n.give(Semantics::map(X, Unary::Other));
    };
    let (factor, bias) = match form.dtype.is_some_and(DType::is_integer) {
        true => (Operand::Int(whole(factor)), Operand::Int(bias as i64)),
        false => (Operand::Float(factor.as_f64()), Operand::Float(bias)),
    };
    let mut steps = [(Binary::Mul, factor), (Binary::Add, bias)];
    if !bias_last {
        steps.reverse();
    }
    Some(steps.into_iter().fold(X, |input, (function, number)| {
        let broadcast = Broadcast { mixed_types: true, ..Broadcast::NUMPY };
        n.push(Semantics::Elementwise { function, operands: vec![input, number], broadcast, dtype: Type::Like(X) })
    }))
}

fn power(n: &mut Node) -> Option<Operand> {
    let is_square = n.op.inputs.len() == 1 && n.float("factor|y") == Some(2.0);
    n.give(Semantics::map(X, if is_square { Unary::Square } else { Unary::Other }))
}

/// The kernel's alias is all that says what it converts to: `fp32_to_int8`.
fn calibrate(n: &mut Node) -> Option<Operand> {
    let target = n.op.note("kernel").and_then(|alias| alias.split_once("_to_")?.1.split('_').next());
    let dtype = target.and_then(|name| DType::from_name(&name.replace("fp", "float")));
    let function = if n.op.note("kernel")?.contains("int8") { Unary::Quantize } else { Unary::Cast };
    n.give(Semantics::Map { input: X, function, dtype: dtype.into() })
}

pub fn real_type(n: &Node) -> Type {
    match n.form(&X).and_then(|form| form.dtype) {
        Some(DType::Complex64) => DType::Float32.into(),
        Some(DType::Complex128) => DType::Float64.into(),
        _ => Type::Like(X),
    }
}

pub fn complex_type(n: &Node) -> Option<DType> {
    let is_double = matches!(n.form(&X)?.dtype?, DType::Float64 | DType::Complex128);
    Some(if is_double { DType::Complex128 } else { DType::Complex64 })
}

fn real_part(n: &mut Node) -> Option<Operand> {
    let function = if n.name == "abs" { Unary::Abs } else { Unary::Other };
    n.give(Semantics::Map { input: X, function, dtype: real_type(n) })
}

fn dequantize(n: &mut Node) -> Option<Operand> {
    let dtype = n.input("Scale|Scales|Dict").map_or(Type::Natural, Type::Like);
    n.give(Semantics::Map { input: X, function: Unary::Quantize, dtype })
}

/// These round to a grid of values and keep the float type.
fn quantize(n: &mut Node) -> Option<Operand> {
    let per_channel = n.name.contains("channel_wise").then(|| dim(n.int("quant_axis").unwrap_or(0)));
    n.also_shaped("OutScale", Output::new(X, [per_channel.unwrap_or(1.into())]));
    n.also_shaped("OutState|OutAccum", Output::new(X, [1]));
    match n.output_count("Out|Y") {
        0 => n.give_shaped(Category::Quantization, Output::new(X, [1])),
        _ => n.give(Semantics::map(X, Unary::Quantize)),
    }
}
