//! Attention, recurrent layers and text generation.

use super::math::inner_sizes;
use super::*;
use Operand::Input;

fn layer(outputs: impl Into<Vec<Output>>) -> Semantics {
    Semantics::formula(Category::Layer, outputs)
}

/// The multiply-accumulates of attention: each query of each head meets every key, and each score a value.
fn attending(heads: impl Into<Size>, queries: Size, keys: Size, key_size: Size, value_size: Size) -> Size {
    dim(0, 0) * heads * queries * keys * (key_size + value_size)
}

pub fn lower(node: &Node) -> Lowered {
    Ok(match node.op_type() {
        "RNN" | "GRU" | "LSTM" => recurrent(node, dim(1, 2), dim(2, 2)).into(),
        "Attention" => attention(node),
        "FlexAttention" => Plan::from(layer([resized(X, X, -1, dim(2, -1))]))
            .with_work(attending(dim(0, 1), dim(0, 2), dim(1, 2), dim(0, 3), dim(2, 3)))
            .into(),
        "RotaryEmbedding" => {
            // The positions, or else the angles, are given for every token of every item; they do not broadcast.
            let slot = if node.has(3) { 3 } else { 1 };
            let tokens = Semantics::require(
                Clash::Broadcast,
                (dim(0, -2), "the input's tokens"),
                (dim(slot, 1), "the positions' tokens"),
            );
            let plan = Plan::from(same_batch(0, (dim(slot, 0), "the positions' batch"))).then(tokens);
            plan.then(Semantics::formula(Category::Arithmetic, [Output::like(X)])).into()
        }
        "LinearAttention" => linear_attention(node)?.into(),
        "CausalConvWithState" => {
            let history = (dim(1, -1) - 1) * node.int("dilation").unwrap_or(1);
            let state = if node.has(3) { Output::like(Input(3)) } else { resized(X, X, -1, history) };
            Plan::from(layer([Output::like(X), state]))
                .with_work(Size::Count(X) * (Size::Count(Input(1)) / dim(1, 0)))
                .into()
        }
        _ => return Err(Unlowered::Unknown),
    })
}

pub fn lower_microsoft(node: &Node) -> Lowered {
    // Options of onnxruntime's own versions of these ops that change their shapes.
    let varies = ["state_window", "state_length", "channels_last", "state_channels_last", "input_channels"];
    Ok(match node.op_type() {
        "DynamicQuantizeLSTM" => recurrent(node, dim(1, 1), dim(2, 1)).into(),
        "Attention" | "DecoderMaskedSelfAttention" => projected_attention(node, 4, X)?.into(),
        "QAttention" => projected_attention(node, 8, Input(2))?.into(),
        "PackedAttention" => layer([resized(X, X, -1, value_width(node))]).into(),
        "MultiHeadAttention" => multi_head(node, 6)?,
        "DecoderMaskedMultiHeadAttention" => multi_head(node, 5)?,
        "PackedMultiHeadAttention" => {
            layer([Output::new(X, [dim(0, 0), if node.has(2) { dim(2, 1) } else { dim(0, 1) * dim(0, 3) }])]).into()
        }
        "GroupQueryAttention" | "SparseAttention" | "PagedAttention" => group_query(node)?.into(),
        "QOrderedAttention" => {
            let work = Size::products(dim(0, 0) * dim(0, 1), [5, 6, 7].map(Input))
                + attending(1, dim(0, 1), dim(0, 1), dim(5, 1), dim(7, 1));
            Plan::from(layer([resized(X, X, -1, dim(7, 1))])).with_work(work).into()
        }
        "GatedDeltaNet" => gated_delta(node),
        "LinearAttentionGate" => formula(Category::Activation, [Output::like(X), Output::like(X)]),
        "VarlenCausalConvWithState" if !node.has(6) => {
            let state = [dim(2, 0) - 1, dim(0, 1), (dim(1, -1) - 1) * node.int("dilation").unwrap_or(1)];
            Plan::from(layer([Output::like(X), Output::new(X, state)]))
                .with_work(Size::products(dim(0, 0), [Input(1)]))
                .into()
        }
        "DecoderAttention" | "LongformerAttention" | "QOrderedLongformerAttention" | "MoE" | "QMoE" | "MoEPacked" => {
            layer([Output::like(X)]).into()
        }
        "LinearAttention" | "CausalConvWithState" if !varies.iter().any(|name| node.flag(name)) => lower(node)?,
        "RotaryEmbedding" | "MRotaryEmbedding" => formula(Category::Arithmetic, [Output::like(X)]),
        "GemmaRotaryEmbedding" => formula(Category::Arithmetic, [Output::like(Input(1)), Output::like(Input(3))]),
        "RelativePositionBias" => formula(Category::Data, [Output::new(X, [1.into(), dim(0, 1), value(1), value(2)])]),
        "GatedRelativePositionBias" => {
            let tokens = if node.has(6) { 6 } else { 0 };
            layer([Output::new(
                X,
                [dim(tokens, 0), node.required("num_heads")?.into(), dim(tokens, 1), dim(tokens, 1)],
            )])
            .into()
        }
        "RemovePadding" => {
            let ints = |shape: Vec<Part>| Output::new(DType::Int32, shape);
            let tokens = Output::new(X, [Size::Fresh(0), dim(0, 2)]);
            formula(
                Category::Data,
                [tokens, ints(vec![before(0, 2)]), ints(vec![(dim(0, 0) + 1).into()]), ints(vec![1.into()])],
            )
        }
        "RestorePadding" => formula(Category::Data, [Output::new(X, [whole(1), dim(0, 1).into()])]),
        "NGramRepeatBlock" => formula(Category::Data, [Output::like(Input(1))]),
        "GreedySearch" | "Sampling" => formula(Category::Control, [Output::new(DType::Int32, [dim(0, 0), value(1)])]),
        "BeamSearch" | "WhisperBeamSearch" => {
            let sequences = Output::new(DType::Int32, [dim(0, 0), value(4), value(1)]);
            let dtype = if node.has(5) { Input(5).into() } else { Type::Unknown };
            formula(Category::Control, [sequences, Output::new(dtype, [dim(0, 0), value(4)])])
        }
        _ => return Err(Unlowered::Unknown),
    })
}

fn recurrent(node: &Node, features: Size, hidden: Size) -> Plan {
    let hidden = node.int("hidden_size").map_or(hidden, Size::from);
    let directions = Size::from(if node.text("direction") == "bidirectional" { 2 } else { 1 });
    let (steps, state) = if node.flag("layout") {
        ([dim(0, 0), dim(0, 1), directions.clone(), hidden.clone()], [dim(0, 0), directions, hidden])
    } else {
        ([dim(0, 0), directions.clone(), dim(0, 1), hidden.clone()], [directions, dim(0, 1), hidden])
    };
    let state = Output::new(X, state);
    let mut plan = Plan::from(inner_sizes(dim(0, 2), features));
    let batch = i64::from(!node.flag("layout"));
    for initial in [5, 6].into_iter().filter(|&slot| node.has(slot)) {
        plan.push(same_batch(batch, (dim(initial, batch), "the initial state's batch")));
    }
    plan.then(layer([Output::new(X, steps), state.clone(), state]))
        .with_work(Size::products(dim(0, 0) * dim(0, 1), [Input(1), Input(2)]))
}

/// Operands are batch, heads, tokens and head size, or have the heads folded into the last of three axes.
fn attention(node: &Node) -> Lowering {
    let (query_heads, shared_heads, has_past) = (node.int("q_num_heads"), node.int("kv_num_heads"), node.has(4));
    Lowering::late(move |forms| {
        let split = |slot: usize, heads: Option<i64>| match forms.get(slot)?.rank()? {
            3 => Some([heads?.into(), dim(slot, 1), dim(slot, 2) / heads?]),
            _ => Some([1, 2, 3].map(|axis| dim(slot, axis))),
        };
        let [heads, queries, query_size] = split(0, query_heads)?;
        let [key_heads, keys, key_size] = split(1, shared_heads)?;
        let [value_heads, _, value_size] = split(2, shared_heads)?;
        let total = if has_past { dim(4, 2) + keys } else { keys };
        let width = if forms[0].rank()? == 3 { heads.clone() * value_size.clone() } else { value_size.clone() };
        let sizes = Semantics::require(
            Clash::MatMul,
            (query_size, "the query's head size"),
            (key_size.clone(), "the key's head size"),
        );
        let work = attending(heads.clone(), queries.clone(), total.clone(), key_size.clone(), value_size.clone());
        Some(Plan::from(sizes).with_work(work).then(layer([
            resized(X, X, -1, width),
            Output::new(Input(1), [dim(0, 0), key_heads, total.clone(), key_size]),
            Output::new(Input(2), [dim(0, 0), value_heads, total.clone(), value_size]),
            Output::new(X, [dim(0, 0), heads, queries, total]),
        ])))
    })
}

fn linear_attention(node: &Node) -> Result<Plan, Unlowered> {
    let (query_heads, key_heads) = (node.required("q_num_heads")?, node.required("kv_num_heads")?);
    let own_heads = node.int("v_num_heads").filter(|&heads| heads > 0);
    let value_heads = own_heads.unwrap_or(key_heads);
    let value_size = dim(2, 2) / value_heads;
    let state = [value_heads.into(), dim(0, 2) / query_heads, value_size.clone()].map(Part::One);
    let state = |leading| {
        Output::new(Input(if node.has(3) { 3 } else { 0 }), [before(0, leading)].into_iter().chain(state.clone()))
    };
    // Each token writes every state and reads one for each head of the result. The delta rules read them once more.
    let (heads, passes) =
        (own_heads.unwrap_or(query_heads), if matches!(node.text("update_rule"), "linear" | "gated") { 1 } else { 2 });
    let work = Size::Count(X) / query_heads * value_size.clone() * (Size::from(value_heads) * passes + heads);
    Ok(Plan::from(layer([resized(X, X, -1, value_size * heads), state(1), state(2)])).with_work(work))
}

/// The heads are the last axis but one. With no value, the query holds all three, and the state gives the sizes.
fn gated_delta(node: &Node) -> Lowering {
    let output = if node.has(2) {
        Output::new(X, [before(0, -2), dim(0, -2).max(dim(2, -2)).into(), dim(2, -1).into()])
    } else {
        let query_heads = (dim(0, -1) - dim(6, 1) * dim(6, 2)) / (dim(6, 3) * 2);
        Output::new(X, [before(0, -1), query_heads.max(dim(6, 1)).into(), dim(6, 2).into()])
    };
    layer(std::iter::once(output).chain(node.has(6).then(|| Output::like(Input(6)))).collect::<Vec<_>>()).into()
}

/// The last third of weights that project to query, key and value at once.
fn value_width(node: &Node) -> Size {
    node.ints("qkv_hidden_sizes").get(2).map_or(dim(1, 1) / 3, |&width| width.into())
}

fn projected_attention(node: &Node, past: usize, dtype: Operand) -> Result<Plan, Unlowered> {
    let heads = node.required("num_heads")?;
    let present = match node.has(past) {
        true if node.flag("past_present_share_buffer") => Output::like(Input(past)),
        true => resized(Input(past), Input(past), 3, dim(past, 3) + dim(0, 1)),
        false => Output::new(dtype.clone(), [2.into(), dim(0, 0), heads.into(), dim(0, 1), value_width(node) / heads]),
    };
    let plan =
        Plan::from(inner_sizes(dim(0, -1), dim(1, 0))).then(layer([resized(dtype, X, -1, value_width(node)), present]));
    let past_length = match node.has(past) {
        true if node.flag("past_present_share_buffer") => value(6),
        true => dim(past, 3),
        false => 0.into(),
    };
    let key_width = (dim(1, 1) - value_width(node)) / 2;
    let attention = attending(1, dim(0, 1), past_length + dim(0, 1), key_width, value_width(node));
    Ok(plan.with_work(Size::products(dim(0, 0) * dim(0, 1), [Input(1)]) + attention))
}

/// The past values, and then the length that is used of a shared buffer, follow the past keys at slot `past`.
fn multi_head(node: &Node, past: usize) -> Lowered {
    let heads = node.required("num_heads")?;
    let (has_key, has_value, has_past) = (node.has(1), node.has(2), node.has(past));
    let shares_buffer = has_past && (node.has(past + 2) || node.flag("past_present_share_buffer"));
    let packs_three = node.op_type().starts_with("Decoder") && !has_key;
    Ok(Lowering::late(move |forms| {
        let rank = |slot: usize| forms.get(slot)?.rank();
        let key_size = if rank(0)? == 5 {
            dim(0, 4)
        } else {
            dim(0, 2) / if packs_three { heads.saturating_mul(3) } else { heads }
        };
        let (keys, value_size) = match has_value {
            true if rank(2)? == 4 => (dim(2, 2), dim(2, 3)),
            true => (dim(2, 1), dim(2, 2) / heads),
            false => (dim(usize::from(has_key), 1), key_size.clone()),
        };
        let used = if shares_buffer {
            value(past + 2) + keys
        } else if has_past {
            dim(past, 2) + keys
        } else {
            keys
        };
        let work = attending(heads, dim(0, 1), used.clone(), key_size.clone(), value_size.clone());
        let total = if shares_buffer { dim(past, 2) } else { used };
        let cache = |size| Output::new(X, [dim(0, 0), heads.into(), total.clone(), size]);
        let scores = Output::new(
            X,
            [dim(0, 0), heads.into(), dim(0, 1), if shares_buffer { Size::Fresh(0) } else { total.clone() }],
        );
        let output = Output::new(X, [dim(0, 0), dim(0, 1), value_size.clone() * heads]);
        Some(Plan::from(layer([output, cache(key_size), cache(value_size), scores])).with_work(work))
    }))
}

fn group_query(node: &Node) -> Result<Plan, Unlowered> {
    let (heads, shared_heads) = (node.required("num_heads")?, node.required("kv_num_heads")?);
    // With no key, the query holds all three.
    let head_size = dim(0, -1) / if node.has(1) { Size::from(heads) } else { Size::from(shared_heads) * 2 + heads };
    let value_size = node.int("v_head_size").filter(|&size| size > 0).map_or(head_size.clone(), Size::from);
    let output = resized(X, X, -1, value_size.clone() * heads);
    if node.op_type() != "GroupQueryAttention" || node.flag("sliding_window_cache") {
        return Ok(layer([output, Output::like(Input(3)), Output::like(Input(4))]).into());
    }
    // A past that is already long enough is a buffer, and is written in place.
    let cache = |past| match node.has(past) {
        true => resized(Input(past), Input(past), 2, dim(past, 2).max(value(6))),
        false => Output::new(X, [dim(0, 0), shared_heads.into(), value(6), head_size.clone()]),
    };
    let scores = Output::new(X, [dim(0, 0), heads.into(), dim(0, 1), value(6)]);
    let plan = Plan::from(layer([output, cache(3), cache(4), scores]));
    Ok(plan.with_work(attending(heads, dim(0, 1), value(6), head_size, value_size)))
}
