//! Arithmetic, reductions, normalisations, matrix products and quantisation.

use super::*;
use Operand::Input;

pub fn lower(node: &Node) -> Lowered {
    let op_type = node.op_type();
    if let Some(function) = binary(node) {
        return Ok(elementwise(node, function).into());
    }
    if let Some(function) = unary(op_type) {
        return Ok(Semantics::map(X, function).into());
    }
    if let Some(function) = op_type.strip_prefix("Reduce").and_then(reduction) {
        return Ok(reduce(node, function).into());
    }
    let along = |function, axis| Semantics::along(X, function, axis);
    Ok(match op_type {
        "MatMul" => Semantics::matmul(X, Input(1)).into(),
        "MatMulInteger" => matmul(1, DType::Int32).into(),
        "QLinearMatMul" => matmul(3, Input(7)).into(),
        // From opset 29 the input may have any rank.
        "Gemm" if !node.is_before(29) => gemm(node, [1, 2], Type::Natural, Plan::default()).into(),
        "Gemm" => {
            let rank = Semantics::require(Clash::MatMul, (Size::Rank(X), "the input's rank"), (2.into(), "a matrix's"));
            gemm(node, [1, 2], Type::Natural, rank.into()).into()
        }
        "Einsum" => Semantics::Einsum { equation: node.text("equation").into(), operands: node.inputs_from(0) }.into(),
        "GroupedMatMul" => {
            let (inner, outer) = if node.flag("transB") { (2, 1) } else { (1, 2) };
            let output = Output::new(X, [dim(0, 0), dim(2, 1), dim(1, outer)]);
            Plan::from(inner_sizes(dim(0, 1), dim(1, inner)))
                .then(Semantics::formula(Category::Layer, [output]))
                .with_work(Size::Count(X) * dim(2, 1) * dim(1, outer))
                .into()
        }
        "Det" => formula(Category::Arithmetic, [Output::new(X, [before(0, -2)])]),

        "Cast" | "BitCast" => {
            let to = node.op.attribute("to").ok_or(Unlowered::Lacks("to"))?;
            let function = if op_type == "Cast" { Unary::Cast } else { Unary::Other };
            map_to(function, to.text().and_then(DType::from_name)).into()
        }
        "CastLike" => Semantics::cast(X, Input(1)).into(),
        "IsNaN" | "IsInf" | "RegexFullMatch" => map_to(Unary::Other, DType::Bool).into(),
        "Dropout" => dropout(X, if node.is_before(10) { X.into() } else { DType::Bool.into() }, Plan::default()).into(),
        "GeGLU" | "SwiGLU" => {
            let broadcast = Broadcast { stretch: Stretch::Never, ..Broadcast::NUMPY };
            Semantics::Elementwise {
                function: Binary::Other,
                operands: Operand::inputs(2),
                broadcast,
                dtype: Type::Natural,
            }
            .into()
        }

        "ArgMax" | "ArgMin" => {
            let function = if op_type == "ArgMax" { Reduction::ArgMax } else { Reduction::ArgMin };
            Semantics::reduce(X, function, Operand::Int(node.axis(0)), node.flag_or_on("keepdims")).into()
        }
        "Softmax" | "LogSoftmax" => softmax(node, AxisFunction::Softmax, node.is_before(13)).into(),
        "Hardmax" => softmax(node, AxisFunction::Hardmax, node.is_before(13)).into(),
        "CumSum" | "CumProd" => {
            Semantics::Along { input: X, function: AxisFunction::Cumulative, axes: Input(1), span: AxisSpan::Listed }
                .into()
        }
        "LogCumSumExp" => along(AxisFunction::Cumulative, node.axis(0)).into(),
        "TopK" => Semantics::TopK {
            input: X,
            k: node.attribute_or_input("k", 1),
            axis: node.axis(-1),
            index_type: DType::Int64,
        }
        .into(),
        "NegativeLogLikelihoodLoss" | "SoftmaxCrossEntropyLoss" => {
            let loss =
                if node.text("reduction") == "none" { Output::shaped_like(X, Input(1)) } else { Output::scalar(X) };
            formula(Category::Reduction, [loss, Output::like(X)])
        }

        "LayerNormalization" => layer_norm(node, AxisFunction::Normalize),
        "RMSNormalization" | "SimplifiedLayerNormalization" => layer_norm(node, AxisFunction::Scale),
        "LpNormalization" => along(AxisFunction::Scale, node.axis(-1)).into(),
        "MeanVarianceNormalization" => {
            let axes = Operand::Ints(node.required_ints("axes").unwrap_or(&[0, 2, 3]).to_vec());
            Semantics::Along { input: X, function: AxisFunction::Normalize, axes, span: AxisSpan::Listed }.into()
        }
        "GroupNormalization" => {
            let groups =
                divides(1, node.required("num_groups")?.into(), ["the input's channels", "what equal groups cover"]);
            Plan::from(groups).then(Semantics::map(X, Unary::Normalize)).into()
        }
        "BatchNormalization" | "InstanceNormalization" => channel_norm(node).into(),

        "QuantizeLinear" => {
            let dtype = if node.has(2) { Input(2).into() } else { node.dtype_or("output_dtype", DType::Uint8) };
            map_to(Unary::Quantize, dtype).into()
        }
        "DequantizeLinear" => map_to(Unary::Quantize, node.dtype_or("output_dtype", Input(1))).into(),
        "DynamicQuantizeLinear" => {
            let mut plan = Plan::default();
            let quantized = plan.push(map_to(Unary::Quantize, DType::Uint8));
            let scale = plan
                .push(Semantics::formula(Category::Quantization, [DType::Float32, DType::Uint8].map(Output::scalar)));
            plan.with_outputs(vec![quantized, scale.clone(), scale.result(1)]).into()
        }
        "DequantizePacked" => {
            let shape = node.required_ints("shape")?.iter().copied();
            formula(Category::Quantization, [Output::new(node.dtype_or("output_dtype", DType::Float32), shape)])
        }
        "Pack" => formula(Category::Quantization, [pack(node)?]),
        "Unpack" => formula(Category::Quantization, [resized(DType::Uint8, X, node.axis(-1), value(1))]),
        _ => return Err(Unlowered::Unknown),
    })
}

fn unary(op_type: &str) -> Option<Unary> {
    Some(match op_type {
        "Identity" | "MemcpyFromHost" | "MemcpyToHost" => Unary::Identity,
        "Neg" => Unary::Neg,
        "Abs" => Unary::Abs,
        "Sign" => Unary::Sign,
        "Floor" => Unary::Floor,
        "Ceil" => Unary::Ceil,
        "Round" => Unary::Round,
        "Sqrt" => Unary::Sqrt,
        "Reciprocal" => Unary::Reciprocal,
        "Not" => Unary::Not,
        "Exp" => Unary::Exp,
        "Relu" => Unary::Relu,
        "Sigmoid" => Unary::Sigmoid,
        "Clip" => Unary::Clip,
        "Celu" | "Elu" | "Gelu" | "HardSigmoid" | "HardSwish" | "LeakyRelu" | "Mish" | "Selu" | "Shrink"
        | "Softplus" | "Softsign" | "Swish" | "Tanh" | "ThresholdedRelu" | "ScaledTanh" | "ParametricSoftplus"
        | "PRelu" => Unary::Activation,
        "LRN" | "ImageScaler" => Unary::Normalize,
        "Acos" | "Acosh" | "Asin" | "Asinh" | "Atan" | "Atanh" | "Cos" | "Cosh" | "Sin" | "Sinh" | "Tan" | "Erf"
        | "Log" | "Log1p" | "Expm1" | "BitwiseNot" | "Affine" | "Scale" => Unary::Other,
        _ => return None,
    })
}

fn binary(node: &Node) -> Option<Binary> {
    Some(match node.op_type() {
        "Add" | "Sum" => Binary::Add,
        "Sub" => Binary::Sub,
        "Mul" => Binary::Mul,
        "Div" => Binary::Div,
        "Mod" if node.flag("fmod") => Binary::Remainder,
        "Mod" => Binary::Mod,
        "Pow" => Binary::Pow,
        "Min" => Binary::Min,
        "Max" => Binary::Max,
        "Equal" => Binary::Equal,
        "Less" => Binary::Less,
        "LessOrEqual" => Binary::LessOrEqual,
        "Greater" => Binary::Greater,
        "GreaterOrEqual" => Binary::GreaterOrEqual,
        "And" => Binary::And,
        "Or" => Binary::Or,
        "Xor" => Binary::Xor,
        "Where" => Binary::Select,
        // Before opset 7 the slope is per channel, and is not broadcast.
        "PRelu" if !node.is_before(7) => Binary::Prelu,
        "Mean" | "BitShift" | "BitwiseAnd" | "BitwiseOr" | "BitwiseXor" | "StringConcat" => Binary::Other,
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<Reduction> {
    Some(match name {
        "Sum" => Reduction::Sum,
        "Mean" => Reduction::Mean,
        "Max" => Reduction::Max,
        "Min" => Reduction::Min,
        "Prod" => Reduction::Prod,
        "L1" => Reduction::L1,
        "L2" => Reduction::L2,
        "SumSquare" => Reduction::SumSquare,
        "LogSum" => Reduction::LogSum,
        "LogSumExp" => Reduction::LogSumExp,
        _ => return None,
    })
}

fn elementwise(node: &Node, function: Binary) -> Semantics {
    // Only opsets before 7 have an axis.
    let align = node.int("axis").map_or(Align::Last, Align::At);
    let broadcast = Broadcast { align, ..Broadcast::NUMPY };
    Semantics::Elementwise { function, operands: node.inputs_from(0), broadcast, dtype: Type::Natural }
}

pub fn map_to(function: Unary, dtype: impl Into<Type>) -> Semantics {
    Semantics::Map { input: X, function, dtype: dtype.into() }
}

/// The first input times the one in another slot.
pub fn matmul(right: usize, dtype: impl Into<Type>) -> Semantics {
    Semantics::MatMul { left: X, right: Input(right), transpose: [false; 2], dtype: dtype.into() }
}

pub fn inner_sizes(features: Size, expected: Size) -> Semantics {
    Semantics::require(Clash::MatMul, (features, "the input's features"), (expected, "the weights' inputs"))
}

/// Adds an operand that may stretch onto `target`, but not enlarge it.
pub fn add_onto(target: Operand, slot: usize, mixed_types: bool) -> Semantics {
    let broadcast = Broadcast { align: Align::Last, stretch: Stretch::OntoFirst, mixed_types };
    Semantics::Elementwise {
        function: Binary::Add,
        operands: vec![target, Input(slot)],
        broadcast,
        dtype: Type::Natural,
    }
}

pub fn gemm(node: &Node, [right, bias]: [usize; 2], dtype: Type, mut plan: Plan) -> Plan {
    let mixed_types = dtype != Type::Natural;
    let transpose = [node.flag("transA"), node.flag("transB")];
    let product = plan.push(Semantics::MatMul { left: X, right: Input(right), transpose, dtype });
    if node.has(bias) { plan.then(add_onto(product, bias, mixed_types)) } else { plan }
}

pub fn dropout(input: Operand, mask_type: Type, mut plan: Plan) -> Plan {
    let output = plan.push(Semantics::map(input.clone(), Unary::Identity));
    let mask = plan.push(Semantics::formula(Category::Activation, [Output::shaped_like(mask_type, input)]));
    plan.with_outputs(vec![output, mask])
}

fn reduce(node: &Node, function: Reduction) -> Plan {
    let empty = if node.flag("noop_with_empty_axes") { EmptyAxes::Nothing } else { EmptyAxes::All };
    let axes = node.attribute_or_input("axes", 1);
    let keep_dims = node.flag_or_on("keepdims");
    let mut plan = Plan::from(Semantics::Reduce { input: X, function, axes, keep_dims, empty, dtype: Type::Natural });
    let Some(opset) = node.opset else { return plan };
    let moved = if function == Reduction::Sum { 13 } else { 18 };
    let (wanted, given) = match opset >= moved {
        true if node.op.attribute("axes").is_some() => ("an input", "an attribute"),
        false if node.has(1) => ("an attribute", "an input"),
        _ => return plan,
    };
    let op_type = node.op_type();
    plan.problems.push(Problem::new(
        ProblemKind::ReduceAxisForm,
        Severity::Error,
        format!("At opset {opset} {op_type} takes its axes as {wanted}, but has them as {given}. Runtimes refuse it."),
        format!("Give the axes as {wanted}. They are an attribute before opset {moved}, and an input from then on."),
    ));
    plan
}

/// Before opset 13 the axis and all after it are normalised together.
pub fn softmax(node: &Node, function: AxisFunction, flattens: bool) -> Semantics {
    let (default, span) = if flattens { (1, AxisSpan::ToEnd) } else { (-1, AxisSpan::Listed) };
    Semantics::Along { input: X, function, axes: Operand::Int(node.axis(default)), span }
}

/// Requires a constant vector of parameters to be as long as an axis of the first input.
pub fn per_channel(node: &Node, slot: usize, axis: i64) -> Plan {
    let length = node.vector_length(slot).filter(|&length| length > 1);
    let require = |length: i64| {
        let clash = if axis == 1 { Clash::Conv } else { Clash::Broadcast };
        Semantics::require(clash, (dim(0, axis), "the input's channels"), (length.into(), "the parameters' length"))
            .into()
    };
    length.map(require).unwrap_or_default()
}

fn channel_norm(node: &Node) -> Plan {
    let mut plan = if node.flag_or_on("spatial") { per_channel(node, 1, 1) } else { Plan::default() };
    let output = plan.push(Semantics::map(X, Unary::Normalize));
    if !node.has_extra_results() {
        return plan;
    }
    let statistic = plan.push(Semantics::formula(Category::Normalization, [Output::like(Input(3))]));
    plan.with_outputs(std::iter::once(output).chain(std::iter::repeat_n(statistic, 4)).collect())
}

fn layer_norm(node: &Node, function: AxisFunction) -> Lowering {
    let axis = node.axis(-1);
    let mut plan = if axis == -1 { per_channel(node, 1, -1) } else { Plan::default() };
    let mut output =
        plan.push(Semantics::Along { input: X, function, axes: Operand::Int(axis), span: AxisSpan::ToEnd });
    let scale_type = node.op.input(1).and_then(|scale| node.model[scale].dtype);
    // The ops of onnxruntime and RMSNormalization give the scale's type, which is rarely not the input's.
    if function == AxisFunction::Scale && scale_type.is_some() {
        output = plan.push(Semantics::cast(output, scale_type));
    }
    if !node.has_extra_results() {
        return plan.into();
    }
    let dtype = node.dtype_or("stash_type", DType::Float32);
    Lowering::late(move |forms| {
        let rank = forms.first()?.rank()? as i64;
        let ones = if axis < 0 { axis.saturating_neg() } else { rank - axis };
        let shape = std::iter::once(before(0, axis)).chain((0..ones.min(rank)).map(|_| 1.into()));
        let mut plan = plan.clone();
        let statistic = plan.push(Semantics::formula(Category::Normalization, [Output::new(dtype.clone(), shape)]));
        Some(plan.with_outputs(vec![output.clone(), statistic.clone(), statistic]))
    })
}

fn pack(node: &Node) -> Result<Output, Unlowered> {
    let (group, bits) = match node.int("bits") {
        Some(bits) => (1, bits),
        None => {
            let (radix, group) = (node.required("radix")?, node.required("group_size")?);
            let codes = u32::try_from(group).ok().and_then(|group| radix.checked_pow(group)).filter(|&codes| codes > 1);
            (group, i64::from((codes.ok_or(Unlowered::Lacks("group_size"))? - 1).ilog2() + 1))
        }
    };
    let (dtype, axis) = (node.dtype("output_type").unwrap_or(DType::Uint8), node.axis(-1));
    Ok(resized(dtype, X, axis, (dim(0, axis).ceil_div(group) * bits).ceil_div(i64::from(dtype.bits()))))
}
