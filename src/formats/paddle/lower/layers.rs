//! Matrix products, normalisation, embeddings, recurrent layers and the fused ops made of them.

use super::node::{Node, Rule, X, dim, with_size};
use crate::model::{
    AxisFunction, AxisSpan, Binary, Category, Channels, Clash, DType, Operand, Output, Part, Semantics, Size, Type,
    Unary,
};

const Y: Operand = Operand::Input(1);

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "matmul" | "matmul_v2" | "bmm" | "mv" => |n| {
            let transpose = [n.flag("trans_x|transpose_X|transpose_x"), n.flag("trans_y|transpose_Y|transpose_y")];
            let product = n.push(Semantics::MatMul { left: X, right: Y, transpose, dtype: layer_type(n) });
            let is_unit_vector = !n.dialect.scalar_reductions && n.rank(&Y) == Some(1) && n.rank(&X) == Some(1);
            Some(n.unit_vector_if(is_unit_vector, product))
        },
        "mul" => mul,
        "fc" => fully_connected,
        "linear_v2" | "fused_gemm_epilogue" => |n| {
            let transpose = [n.flag("trans_x"), n.flag("transpose_weight|trans_y")];
            n.give(Semantics::MatMul { left: X, right: n.input("Y").unwrap_or(Y), transpose, dtype: Type::Natural })
        },
        "swiglu" => |n| match n.input("y") {
            Some(gate) => n.give(Semantics::elementwise(Binary::Other, [X, gate])),
            None => n.give_shaped(Category::Activation, Output::new(X, with_size(-1, dim(-1) / 2))),
        },
        "addmm" | "baddbmm" => |n| n.give(Semantics::matmul(n.input("X")?, n.input("Y")?)),
        "dot" => |n| {
            let unit = (!n.dialect.scalar_reductions).then(|| 1.into());
            n.give_layer(Output::new(X, [Part::Span(X, 0, Some(-1))].into_iter().chain(unit)), Size::Count(X))
        },
        "cos_sim" => |n| {
            n.also_shaped("XNorm", Output::new(X, [dim(0), 1.into()]));
            n.also_shaped("YNorm", Output::new(X, [Size::Dim(Y, 0), 1.into()]));
            n.give_shaped(Category::Layer, Output::new(X, [dim(0), 1.into()]))
        },
        "bilinear_tensor_product" => {
            |n| n.give_shaped(Category::Layer, Output::new(X, [dim(0), Size::Dim(n.input("Weight")?, 0)]))
        }
        "einsum" => |n| {
            let operands = Operand::inputs(n.op.inputs.len());
            n.give(Semantics::Einsum { equation: n.text("equation").into(), operands })
        },
        "lookup_table" | "lookup_table_v2" => embedding,
        // Each row has its least and greatest value, and then four bytes in each float.
        "lookup_table_dequant" => |n| {
            let (indices, table) = (n.input("Ids")?, n.input("W")?);
            let width = (Size::Dim(table, 1) - 2) * 4;
            n.give_shaped(Category::Data, Output::new(DType::Float32, [Part::Span(indices, 0, Some(-1)), width.into()]))
        },
        "batch_norm" | "sync_batch_norm" | "instance_norm" | "group_norm" | "affine_channel" => channel_norm,
        "layer_norm" => |n| layer_norm(n, X),
        "skip_layernorm" => |n| {
            let sum = n.push(Semantics::elementwise(Binary::Add, [X, Y]));
            layer_norm(n, sum)
        },

        "lrn" | "data_norm" => |n| {
            n.also_shaped("MidOut", Output::like(X));
            n.give(Semantics::map(X, Unary::Normalize))
        },
        "spectral_norm" => |n| n.give(Semantics::map(n.input("Weight")?, Unary::Normalize)),
        "fused_embedding_eltwise_layernorm" => |n| {
            let table = n.input("Embs")?;
            n.give_shaped(Category::Normalization, Output::new(table.clone(), [dim(0), dim(1), Size::Dim(table, 1)]))
        },
        "row_conv" => |n| n.give_layer(Output::like(X), Size::Count(X) * Size::Dim(n.input("Filter")?, 0)),
        "rnn" => rnn,
        "lstm" | "gru" | "fusion_lstm" | "fusion_gru" => sequence_rnn,
        "gru_unit" => |n| {
            let hidden = n.input("HiddenPrev")?;
            n.also_shaped("Gate", Output::like(X));
            n.also_shaped("ResetHiddenPrev", Output::like(hidden.clone()));
            n.give_layer(Output::like(hidden), Size::products(dim(0), n.input("Weight")))
        },
        "viterbi_decode" => |n| {
            let potentials = n.input("Input|potentials")?;
            n.also_shaped("Scores", Output::new(potentials.clone(), [dim(0)]));
            n.also_shaped("Path", Output::new(DType::Int64, [dim(0), Size::Fresh(0)]));
            Some(Operand::Absent)
        },
        "crf_decoding" => |n| {
            let emission = n.input("Emission")?;
            let last = if n.input("Length").is_some() { Size::Dim(emission.clone(), 1) } else { 1.into() };
            n.give_shaped(Category::Layer, Output::new(DType::Int64, [Size::Dim(emission, 0), last]))
        },
        _ => return None,
    })
}

/// The result type of a layer with weights, which when quantised or converted on loading have a type of their own.
pub fn layer_type(n: &Node) -> Type {
    match n.op.note("kernel") {
        Some(alias) if alias.contains("int8_out") || alias.contains("int8out") => DType::Int8.into(),
        Some(_) if n.op.note("precision") == Some("int8") => DType::Float32.into(),
        Some(_) => Type::Like(X),
        None if n.attribute("quantization_type|quantize_weight_bits|enable_int8").is_some() => Type::Like(X),
        None => Type::Natural,
    }
}

/// The data with its axes from `first` on merged into one, times a matrix.
fn flat_product(n: &mut Node, first: i64, matrix: Operand) -> Operand {
    let left = if first == -1 { X } else { n.push(Semantics::Flatten { input: X, first, last: -1 }) };
    n.push(Semantics::MatMul { left, right: matrix, transpose: [false; 2], dtype: layer_type(n) })
}

fn mul(n: &mut Node) -> Option<Operand> {
    let (x_rows, y_rows) = (n.int("x_num_col_dims").unwrap_or(1), n.int("y_num_col_dims").unwrap_or(1));
    if y_rows == 1 && n.rank(&Y) == Some(2) {
        return Some(flat_product(n, x_rows, Y));
    }
    let matrix = n.push(Semantics::Matrix { input: Y, axis: y_rows });
    let product = flat_product(n, x_rows, matrix);
    let shape = [Part::Span(X, 0, Some(x_rows)), Part::Span(Y, y_rows, None)];
    n.give_shaped(Category::Shape, Output::new(product, shape))
}

fn fully_connected(n: &mut Node) -> Option<Operand> {
    let weight = n.input("W")?;
    // Paddle Lite ignores the attribute on a layer that it fused from a matmul.
    let axis = if n.text("op_type").starts_with("matmul") { -1 } else { n.int("in_num_col_dims").unwrap_or(1) };
    if !n.flag("padding_weights") {
        return Some(flat_product(n, axis, weight));
    }
    let unpadded = |axis| n.form(&weight)?.size(axis)?.checked_sub(4);
    n.give(Semantics::Dense { input: X, axis, inputs: unpadded(0), outputs: unpadded(1)? })
}

fn embedding(n: &mut Node) -> Option<Operand> {
    let (mut indices, table) = (n.input("Ids|x")?, n.input("W|weight")?);
    if n.name == "lookup_table" {
        indices = n.push(Semantics::squeeze(indices, Operand::Ints(vec![-1])));
    }
    let rows = n.push(Semantics::Gather { input: table, indices, axis: Operand::Int(0), batch_dims: 0 });
    let is_quantised = n.attribute("quantize_weight_bits").is_some();
    if is_quantised { n.give(Semantics::cast(rows, DType::Float32)) } else { Some(rows) }
}

fn channel_norm(n: &mut Node) -> Option<Operand> {
    let channels = dim(if n.channels() == Channels::Last { -1 } else { 1 });
    if let Some(scale) = n.input("Scale") {
        let (channels, scales) =
            ((channels.clone(), "the input's channels"), (Size::Count(scale), "the number of scales"));
        n.push(Semantics::require(Clash::Broadcast, channels, scales));
    }
    let (names, shape) = match n.name {
        "group_norm" => ("Mean|Variance", vec![dim(0), n.int("groups")?.into()]),
        "instance_norm" => ("SavedMean|SavedVariance", vec![dim(0) * channels]),
        _ => ("MeanOut|VarianceOut|SavedMean|SavedVariance", vec![channels]),
    };
    n.also_shaped(names, Output::new(DType::Float32, shape));
    n.give(Semantics::map(X, Unary::Normalize))
}

fn layer_norm(n: &mut Node, input: Operand) -> Option<Operand> {
    let axis = n.int("begin_norm_axis").unwrap_or(1);
    let (function, axes) = (AxisFunction::Normalize, Operand::Int(axis));
    let result = n.push(Semantics::Along { input: input.clone(), function, axes, span: AxisSpan::ToEnd });
    let matrix = n.push(Semantics::Matrix { input: input.clone(), axis });
    if let Some(scale) = n.input("Scale") {
        let row = (Size::Dim(matrix.clone(), 1), "the number of elements normalised together");
        n.push(Semantics::require(Clash::Broadcast, row, (Size::Count(scale), "the number of scales")));
    }
    let keeps_axes = n.dialect.scalar_reductions && !n.dialect.is_lite;
    let rows = if keeps_axes { Part::Span(input, 0, Some(axis)) } else { Size::Dim(matrix, 0).into() };
    n.also_shaped("Mean|Variance", Output::new(DType::Float32, [rows]));
    Some(result)
}

fn rnn(n: &mut Node) -> Option<Operand> {
    let features = (dim(-1), "the input's features");
    n.push(Semantics::require(Clash::MatMul, features, (n.int("input_size")?.into(), "the layer's input_size")));
    let states = n.inputs("PreState").into_iter().map(Output::like).collect::<Vec<_>>();
    let count = states.len();
    let first = n.push(Semantics::formula(Category::Layer, states));
    n.also("State", (0..count).map(|position| first.result(position)).collect());
    let width = Size::from(n.int("hidden_size")?) * if n.flag("is_bidirec") { 2 } else { 1 };
    // The list has every matrix, and then as many biases.
    let weights = n.inputs("WeightList");
    let work = Size::products(dim(0) * dim(1), weights[..weights.len() / 2].iter().cloned());
    n.give_layer(Output::new(X, [dim(0), dim(1), width]), work)
}

/// Paddle 1.x's layers take all the steps of all the sequences as the rows of one matrix.
fn sequence_rnn(n: &mut Node) -> Option<Operand> {
    let hidden = Output::new(X, [dim(0), Size::Dim(n.input("WeightH|Weight")?, 0)]);
    n.also_shaped("Cell|BatchCellPreAct|BatchHidden|BatchResetHiddenPrev", hidden.clone());
    n.also_shaped("BatchGate", Output::like(X));
    n.give_layer(hidden, Size::products(dim(0), n.inputs("WeightX|WeightH|Weight")))
}
