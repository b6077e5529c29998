//! Attention, and the other fused ops of transformers and large language models.

use super::node::{Node, Rule, X, dim, with_size};
use crate::formats::layer_list::replace_axis;
use crate::model::{
    AxisFunction, AxisSpan, Binary, Category, Clash, DType, Operand, Output, Semantics, Size, Type, Unary,
};

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "rms_norm" | "fused_rms_norm_quant" => |n| residual_norm(n, AxisFunction::Scale),
        "fused_bias_residual_layernorm" | "fused_bias_dropout_residual_layer_norm" => {
            |n| residual_norm(n, AxisFunction::Normalize)
        }
        "fused_dropout_add" => |n| n.give(Semantics::elementwise(Binary::Add, [X, n.input("y")?])),
        "fused_softmax_mask" | "fused_softmax_mask_upper_triangle" => |n| {
            let scores = n.input("Mask").map_or(X, |mask| n.push(Semantics::elementwise(Binary::Add, [X, mask])));
            n.give(Semantics::along(scores, AxisFunction::Softmax, -1))
        },
        "fused_bias_act" => |n| {
            let width = if n.text("act_method").ends_with("glu") { dim(-1) / 2 } else { dim(-1) };
            n.give_shaped(Category::Activation, Output::new(result_type(n, X), with_size(-1, width)))
        },
        "fused_rotary_position_embedding" => |n| {
            let parts = [("q", "out_q"), ("k", "out_k"), ("v", "out_v")];
            for (input, output) in parts {
                if let Some(input) = n.input(input) {
                    let rotated = n.give_shaped(Category::Arithmetic, Output::like(input))?;
                    n.also(output, vec![rotated]);
                }
            }
            Some(Operand::Absent)
        },
        "weight_only_linear" | "llm_int8_linear" => |n| {
            // The weight may be packed, but there is a scale for each output.
            let (weight, outputs) = (n.input("weight")?, Size::Dim(n.input("weight_scale")?, -1));
            let inputs = (Size::Dim(weight, 1), "the features that the weight takes");
            n.push(Semantics::require(Clash::MatMul, (dim(-1), "the input's features"), inputs));
            n.give_layer(Output::new(X, with_size(-1, outputs.clone())), Size::Count(X) * outputs)
        },
        "fused_feedforward" => |n| {
            n.give_layer(
                Output::like(X),
                Size::products(Size::Count(X) / dim(-1), n.inputs("Linear1Weight|Linear2Weight")),
            )
        },
        "fused_moe" => |n| n.give_shaped(Category::Layer, Output::like(X)),
        "multihead_matmul" => |n| {
            let work = self_attention(n.inputs("W"), dim(-1));
            n.give_layer(Output::like(X), work)
        },
        "fused_attention" => fused_attention,
        "fused_multi_transformer" => |n| {
            let caches = n.inputs("CacheKV|cache_kvs").into_iter().map(Output::like).collect::<Vec<_>>();
            let count = caches.len();
            let first = n.push(Semantics::formula(Category::Data, caches));
            n.also("CacheKVOut|cache_kv_outs", (0..count).map(|position| first.result(position)).collect());
            let hidden = n.give_shaped(Category::Layer, Output::like(X))?;
            n.also("Out", vec![hidden.clone()]);
            Some(hidden)
        },
        "flash_attn" | "memory_efficient_attention" => |n| attention(n, Some(1)),
        "variable_length_memory_efficient_attention" => |n| attention(n, Some(2)),
        "flash_attn_unpadded" => |n| attention(n, None),
        "masked_multihead_attention" => |n| cached_attention(n, "x", "cache_kv", 2),
        "block_multihead_attention" => |n| cached_attention(n, "qkv", "key_cache", 1),
        "top_p_sampling" => |n| {
            let (chosen, best) = ([dim(0), 1.into()], [dim(0), n.int("k").unwrap_or(0).into()]);
            n.also_shaped("ids", Output::new(DType::Int64, chosen.clone()));
            if n.int("k") > Some(0) {
                n.also_shaped("topk_scores", Output::new(X, best.clone()));
                n.also_shaped("topk_ids", Output::new(DType::Int64, best));
            }
            n.give_shaped(Category::Reduction, Output::new(X, chosen))
        },
        _ => return None,
    })
}

/// These ops may quantise their result, and may take the int32 sums of a quantised product.
fn result_type(n: &Node, data: Operand) -> Type {
    match n.text("compute_dtype") {
        _ if n.float("quant_scale|out_scale") > Some(0.0) => {
            (n.float("quant_max_bound") == Some(127.0)).then_some(DType::Int8).into()
        }
        "bf16" => DType::Bfloat16.into(),
        "fp16" => DType::Float16.into(),
        "fp32" => DType::Float32.into(),
        _ => Type::Like(data),
    }
}

/// Adds a residual, if there is one, and normalises the sum.
fn residual_norm(n: &mut Node, function: AxisFunction) -> Option<Operand> {
    let axis = n.int("begin_norm_axis");
    // Paddle 3.0's `rms_norm` has a residual where later ones have nothing, and gives the sum as its second result.
    if axis.is_some() {
        n.also_shaped("residual_out|invvar", Output::like(X));
    }
    let input = n.input("residual").map_or(X, |residual| n.push(Semantics::elementwise(Binary::Add, [residual, X])));
    let axes = Operand::Int(axis.unwrap_or(-(n.ints("normalized_shape").len().max(1) as i64)));
    let normalised = n.push(Semantics::Along { input, function, axes, span: AxisSpan::ToEnd });
    n.give(Semantics::Map { input: normalised, function: Unary::Normalize, dtype: result_type(n, X) })
}

/// The multiply-accumulates of the projections of a batch of tokens, and of each token attending to all of them.
fn self_attention(projections: Vec<Operand>, width: Size) -> Size {
    Size::products(dim(0) * dim(1), projections) + dim(0) * dim(1) * dim(1) * width * 2
}

/// Paddle's op is a whole attention block. Paddle Lite's, of the same name, stops before the heads are joined.
fn fused_attention(n: &mut Node) -> Option<Operand> {
    if let Some(weight) = n.input("W") {
        let (&[_, _, heads, size], width) = (n.ints("reshape_shape"), Size::Dim(weight.clone(), 1) / 3) else {
            return None;
        };
        let (heads, size) = match (heads, size) {
            (-1, size) => (width.clone() / size, size.into()),
            (heads, _) => (heads.into(), width.clone() / heads),
        };
        let output = Output::new(DType::Float32, [dim(0), heads, dim(1), size]);
        return n.give_layer(output, self_attention(vec![weight], width));
    }
    match n.input("CacheKV") {
        Some(cache) => {
            let length = Size::Dim(cache.clone(), 3) + dim(1);
            n.also_shaped("CacheKVOut", Output::new(X, replace_axis(&cache, 3, [length])));
            n.give_shaped(Category::Layer, Output::like(X))
        }
        None if n.dialect.is_pir => None,
        None => n.give_layer(Output::like(X), self_attention(n.inputs("QKVW|OutLinearW"), dim(-1))),
    }
}

/// Query, key and value are given. Without an axis of `tokens`, the sequences are packed end to end.
fn attention(n: &mut Node, tokens: Option<i64>) -> Option<Operand> {
    let (query, value) = (n.input("q|query")?, n.input("v|value")?);
    let [key_size, value_size] = [&query, &value].map(|operand| Size::Dim(operand.clone(), -1));
    let output = Output::new(query.clone(), replace_axis(&query, -1, [value_size.clone()]));
    let Some(tokens) = tokens else { return n.give_shaped(Category::Layer, output) };
    let scores = Size::Count(query) / key_size.clone() * Size::Dim(value, tokens);
    n.give_layer(output, scores * (key_size + value_size))
}

/// A row of the input holds the heads of the query, the key and the value. The caches are written in place.
fn cached_attention(n: &mut Node, input: &str, cache: &str, heads_axis: i64) -> Option<Operand> {
    let (input, cache) = (n.input(input)?, n.input(cache)?);
    n.also_shaped("cache_kv_out|key_cache_out|value_cache_out", Output::like(cache.clone()));
    n.also_shaped("qkv_out", Output::like(input.clone()));
    let width = Size::Dim(input.clone(), -1) - Size::Dim(cache.clone(), heads_axis) * Size::Dim(cache, -1) * 2;
    let output = Output::new(result_type(n, input.clone()), [Size::Dim(input, 0), width]);
    n.give_shaped(Category::Layer, output)
}
