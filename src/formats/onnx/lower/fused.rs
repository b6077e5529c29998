//! The fused and quantised ops that onnxruntime's optimiser and quantiser write.

use super::math::{add_onto, gemm, map_to, matmul, per_channel};
use super::*;
use Operand::{Input, Int};

pub fn lower(node: &Node) -> Lowered {
    let quantized = |function, operands: &[usize], dtype: usize| {
        let operands = operands.iter().copied().map(Input).collect();
        Lowering::from(Semantics::Elementwise {
            function,
            operands,
            broadcast: Broadcast::NUMPY,
            dtype: Input(dtype).into(),
        })
    };
    Ok(match node.op_type() {
        "Gelu" | "QuickGelu" | "ScaledSiLU" | "QOrderedGelu" | "QLinearLeakyRelu" => {
            Semantics::map(X, Unary::Activation).into()
        }
        "QLinearSigmoid" => Semantics::map(X, Unary::Sigmoid).into(),
        "BiasGelu" | "FastGelu" => per_channel(node, 1, -1).then(Semantics::map(X, Unary::Activation)).into(),
        "BiasSplitGelu" => per_channel(node, 1, -1)
            .then(Semantics::formula(Category::Activation, [resized(X, X, -1, dim(0, -1) / 2)]))
            .into(),
        "SwiGLU" if node.has(1) => math::lower(node)?,
        "BiasAdd" => per_channel(node, 1, -1).then(add_onto(X, 2, false)).into(),
        "BiasDropout" => math::dropout(X, DType::Bool.into(), per_channel(node, 1, -1)).into(),
        "GatedAdd" => Semantics::elementwise(Binary::Add, [X, Input(1)]).into(),
        "BiasSoftmax" => Semantics::map(X, Unary::Activation).into(),
        "QLinearSoftmax" => {
            let span =
                if node.int("opset").is_some_and(|opset| opset < 13) { AxisSpan::ToEnd } else { AxisSpan::Listed };
            Semantics::Along { input: X, function: AxisFunction::Softmax, axes: Int(node.axis(-1)), span }.into()
        }

        "SkipLayerNormalization" => skip_norm(node, AxisFunction::Normalize).into(),
        "SkipSimplifiedLayerNormalization" => skip_norm(node, AxisFunction::Scale).into(),
        "EmbedLayerNormalization" => embed_norm(node, Input(2).into()),
        "QEmbedLayerNormalization" => embed_norm(node, DType::Float32.into()),
        "QOrderedLayerNormalization" => Semantics::Along {
            input: X,
            function: AxisFunction::Normalize,
            axes: Int(node.axis(-1)),
            span: AxisSpan::ToEnd,
        }
        .into(),
        "GroupNorm" | "GatedRMSNorm" | "BranchwiseRMSNorm" => Semantics::map(X, Unary::Normalize).into(),
        "SkipGroupNorm" => formula(Category::Normalization, [Output::like(X), Output::like(X)]),

        "FusedGemm" => gemm(node, [1, 2], Type::Natural, Plan::default()).into(),
        "GemmFloat8" => gemm(node, [1, 2], node.dtype_or("dtype", DType::Float32), Plan::default()).into(),
        "QGemm" => {
            gemm(node, [3, 6], if node.has(8) { Input(8).into() } else { DType::Float32.into() }, Plan::default())
                .into()
        }
        "GemmFastGelu" => matmul(1, Type::Natural).into(),
        "FusedMatMul" | "FusedMatMulActivation" | "TransposeMatMul" => fused_matmul(node),
        "MatMulInteger16" => matmul(1, DType::Int32).into(),
        "DynamicQuantizeMatMul" => matmul(1, X).into(),
        "MatMulIntegerToFloat" => matmul(1, Input(2)).into(),
        "QOrderedMatMul" => matmul(2, X).into(),
        "MatMulFpQ4" => product(Size::Value(Input(2), 1)).into(),
        "MatMulBlockQuantizedFp4Weight" | "MatMulBlockQuantizedFp8Weight" => product(dim(1, 0)).into(),
        "MatMulNBitsQLoRA" => {
            let (inputs, outputs) = (node.required("K")?, node.required("N")?);
            let adapter = Size::Count(X) / inputs * dim(3, 0) * (Size::from(inputs) + outputs);
            Plan::from(Semantics::Dense { input: X, axis: -1, inputs: Some(inputs), outputs }).with_work(adapter).into()
        }
        "MatMulNBitsQkv" => {
            projections(node, &[node.required("Nq")?, node.required("Nkv")?, node.required("Nkv")?], 3)?.into()
        }
        "MatMulNBitsMlp" => projections(node, &[node.required("N")?; 2], 1)?.into(),
        "MatMulNBits" | "MatMulBnb4" | "MatMulPacked" => {
            let (inputs, outputs) = (node.required("K")?, node.required("N")?);
            let (inputs, outputs) = if node.flag_or_on("transB") { (inputs, outputs) } else { (outputs, inputs) };
            Semantics::Dense { input: X, axis: -1, inputs: Some(inputs), outputs }.into()
        }
        "CDist" => formula(Category::Arithmetic, [Output::new(X, [dim(0, 0), dim(1, 0)])]),
        "Inverse" => formula(Category::Arithmetic, [Output::like(X)]),

        "QuantizeLinear" | "DequantizeLinear" => math::lower(node)?,
        "QuantizeWithOrder" => map_to(Unary::Quantize, DType::Int8).into(),
        "DequantizeWithOrder" => map_to(Unary::Quantize, node.dtype("to")).into(),
        "QLinearAdd" => quantized(Binary::Add, &[0, 3], 0),
        "QLinearMul" => quantized(Binary::Mul, &[0, 3], 0),
        "QLinearWhere" => quantized(Binary::Select, &[0, 1, 4], 1),
        "QLinearConcat" => {
            Semantics::concat(node.inputs_from(2).into_iter().step_by(3).collect(), node.required("axis")?).into()
        }
        "QLinearReduceMean" => Semantics::reduce(
            X,
            Reduction::Mean,
            Operand::Ints(node.ints("axes").to_vec()),
            node.flag_or_on("keepdims"),
        )
        .into(),
        "GatherBlockQuantized" => gather_quantized(node),

        "GatherPacked" => formula(
            Category::Data,
            [Output::new(node.dtype_or("output_dtype", DType::Bfloat16), [whole(1), node.required("K")?.into()])],
        ),
        // The rows and columns of the cheapest path, whose length depends on the costs.
        "DynamicTimeWarping" => formula(Category::Reduction, [Output::new(DType::Int32, [2.into(), Size::Fresh(0)])]),

        "Range" | "Trilu" | "GatherND" | "Pad" => data::lower(node)?,
        "ExpandDims" => Semantics::unsqueeze(X, Input(1)).into(),
        "TorchEmbedding" => Semantics::Gather { input: X, indices: Input(1), axis: Int(0), batch_dims: 0 }.into(),
        "MurmurHash3" => {
            map_to(Unary::Other, if node.flag_or_on("positive") { DType::Uint32 } else { DType::Int32 }).into()
        }
        "Tokenizer" => formula(Category::Data, [Output::new(X, [whole(0), Size::Fresh(0).into()])]),
        "Unique" => {
            let found = |dtype: Type| Output::new(dtype, [Size::Fresh(0)]);
            formula(Category::Data, [found(X.into()), Output::shaped_like(DType::Int64, X), found(DType::Int64.into())])
        }
        "UnfoldTensor" => {
            let (axis, size) = (node.int("dim").unwrap_or(-1), node.required("size")?);
            let windows = (dim(0, axis) - size) / node.int("step").unwrap_or(1) + 1;
            formula(Category::Data, [Output::new(X, [before(0, axis), windows.into(), after(X, axis), size.into()])])
        }
        _ => return Err(Unlowered::Unknown),
    })
}

/// A product with packed weights, of which only the number of outputs is known.
fn product(outputs: Size) -> Plan {
    Plan::from(Semantics::formula(Category::Layer, [resized(X, X, -1, outputs.clone())]))
        .with_work(Size::Count(X) * outputs)
}

/// Several projections of one normalised input. Results: the first `count` of them, then the sum with the skip input.
fn projections(node: &Node, widths: &[i64], count: usize) -> Result<Plan, Unlowered> {
    let (mut plan, inputs) = (Plan::default(), Some(node.required("K")?));
    let sum = if node.has(1) { plan.push(add_onto(X, 1, false)) } else { X };
    let project = |&outputs| plan.push(Semantics::Dense { input: sum.clone(), axis: -1, inputs, outputs });
    let mut outputs: Vec<_> = widths.iter().map(project).collect();
    outputs.splice(count.., [sum]);
    Ok(plan.with_outputs(outputs))
}

/// Results: the output, two statistics, and the sum before it is normalised.
fn skip_norm(node: &Node, function: AxisFunction) -> Plan {
    let mut plan = per_channel(node, 2, -1);
    let sum = plan.push(add_onto(X, 1, false));
    let output = plan.push(Semantics::along(sum.clone(), function, -1));
    let statistic = plan.push(Semantics::formula(Category::Normalization, [resized(DType::Float32, X, -1, 1)]));
    plan.with_outputs(vec![output, statistic.clone(), statistic, sum])
}

fn embed_norm(node: &Node, dtype: Type) -> Lowering {
    let mut plan = Plan::default();
    // Unless positions are given, each token takes the next row of the position table.
    if !node.has(8) {
        let covered = (dim(0, 1).min(dim(3, 0)), "the positions that have an embedding");
        plan.push(Semantics::require(Clash::Broadcast, (dim(0, 1), "the number of tokens"), covered));
    }
    let embedded = Output::new(dtype, [whole(0), dim(2, 1).into()]);
    plan.then(Semantics::formula(
        Category::Normalization,
        [embedded.clone(), Output::new(DType::Int32, [dim(0, 0)]), embedded],
    ))
    .into()
}

fn fused_matmul(node: &Node) -> Lowering {
    let transposes = [node.flag("transA"), node.flag("transB")];
    let moves_batch = [node.flag("transBatchA"), node.flag("transBatchB")];
    Lowering::late(move |forms| {
        let mut plan = Plan::default();
        let mut operand = |slot: usize| {
            if !moves_batch[slot] {
                return Some(Input(slot));
            }
            // The first axis moves to just before the last.
            let last = forms.get(slot)?.rank()? as i64 - 1;
            Some(plan.push(Semantics::Transpose {
                input: Input(slot),
                order: Operand::Ints((1..last).chain([0, last]).collect()),
            }))
        };
        let (left, right) = (operand(0)?, operand(1)?);
        let transpose = [0, 1].map(|slot| transposes[slot] && forms.get(slot).and_then(Form::rank) != Some(1));
        Some(plan.then(Semantics::MatMul { left, right, transpose, dtype: Type::Natural }))
    })
}

/// Data of type uint8 holds several narrower values in each byte of its last axis.
fn gather_quantized(node: &Node) -> Lowering {
    let (axis, bits) = (node.int("gather_axis").unwrap_or(0), node.int("bits").unwrap_or(4));
    Lowering::late(move |forms| {
        let per_byte = if forms.first()?.dtype? == DType::Uint8 { 8i64.checked_div(bits)? } else { 1 };
        let mut plan = Plan::default();
        let rows = plan.push(Semantics::Gather { input: X, indices: Input(1), axis: Int(axis), batch_dims: 0 });
        let output = resized(Input(2), rows.clone(), -1, Size::Dim(rows, -1) * per_byte);
        Some(plan.then(Semantics::formula(Category::Data, [output])))
    })
}
