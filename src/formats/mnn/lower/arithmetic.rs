//! Elementwise ops, reductions and normalisations.

use super::*;
use crate::formats::mnn::runtime_dtype;

pub fn lower(node: &Node) -> Option<Lowering> {
    let options = node.options;
    let map = |function| Semantics::map(X, function).into();
    let quantize = |dtype: DType| Semantics::Map { input: X, function: Unary::Quantize, dtype: dtype.into() }.into();
    Some(match node.op_type {
        "BinaryOp" => binary_op(binary(options.text("opType"))?.1, activation(options).is_some()),
        "Eltwise" | "EltwiseInt8" => Semantics::Elementwise {
            function: combiner(options.text("type")).1,
            operands: node.inputs(),
            broadcast: Broadcast { stretch: Stretch::Never, ..Broadcast::NUMPY },
            dtype: Type::Natural,
        }
        .into(),
        "QuantizedAdd" => Semantics::elementwise(Binary::Add, node.inputs()).into(),
        "Select" => in_layout_of(1, Semantics::elementwise(Binary::Select, node.inputs())),

        "UnaryOp" => map(unary(options.text("opType"))?.1),
        "ReLU" if options.float("slope") == 0.0 => map(Unary::Relu),
        "ReLU6" => map(Unary::Clip),
        "Sigmoid" | "QuantizedLogistic" => map(Unary::Sigmoid),
        "ReLU" | "PReLU" | "ELU" | "Selu" | "TanH" | "Threshold" | "Bnll" | "QuantizedRelu" | "QuantizedRelu6" => {
            map(Unary::Activation)
        }
        "AbsVal" => map(Unary::Abs),
        "Exp" => map(Unary::Exp),
        "Log" | "Power" | "SpatialProduct" | "MatrixBandPart" | "EyeLike" => map(Unary::Other),
        "Dropout" | "Copy" => map(Unary::Identity),
        "Scale" | "BatchNorm" | "InstanceNorm" | "GroupNorm" | "LRN" | "Normalize" | "MVN" => map(Unary::Normalize),

        // A bool is an int32 that is 0 or 1.
        "Cast" if options.text("dstT") == "DT_BOOL" => {
            Plan::from(Semantics::cast(X, DType::Bool)).then(Semantics::cast(Operand::Step(0, 0), DType::Int32)).into()
        }
        "Cast" => Semantics::cast(X, runtime_dtype(options.text("dstT"))).into(),
        "CastLike" => Semantics::cast(X, node.input(1)).into(),
        "FloatToInt8" | "QuantizeLinear" => quantize(DType::Int8),
        "Int8ToFloat" | "Dequantize" | "DequantizeLinear" => quantize(DType::Float32),
        "DynamicQuant" => {
            let number = Output::new(DType::Float32, [1]);
            formula(Category::Quantization, [Output::shaped_like(DType::Int8, X), number.clone(), number]).into()
        }

        "Reduction" => {
            let (function, axes) = (reducer(options.text("operation"))?.1, node.list_or_input("dim", 1));
            let empty = if axes == Operand::Absent { EmptyAxes::All } else { EmptyAxes::Nothing };
            let keep_dims = options.flag("keepDims");
            Semantics::Reduce { input: X, function, axes, keep_dims, empty, dtype: Type::Natural }.into()
        }
        "Moments" => {
            let keep_dims = options.has("dim") && options.flag("keepDims");
            let mean = Semantics::reduce(X, Reduction::Mean, node.list_or_input("dim", usize::MAX), keep_dims);
            Plan::from(mean).with_outputs(vec![Operand::Step(0, 0); 2]).with_layout(Layout::Nc4hw4).into()
        }
        "ArgMax" => arg_extreme(Reduction::ArgMax, options),
        "ArgMin" => arg_extreme(Reduction::ArgMin, options),
        "CosineSimilarity" => {
            Plan::from(Semantics::reduce(X, Reduction::Other, node.input(2), false)).with_layout(Layout::Nchw).into()
        }
        "TopKV2" => {
            let has_axis = node.native.inputs > 2;
            Lowering::late(move |forms| {
                let axis = if has_axis { *forms.get(2)?.ints.as_ref()?.first()? } else { -1 };
                Some(Semantics::TopK { input: X, k: Operand::Input(1), axis, index_type: DType::Int32 }.into())
            })
        }
        "Softmax" => Semantics::along(X, AxisFunction::Softmax, options.int("axis")).into(),
        "QuantizedSoftmax" => Semantics::along(X, AxisFunction::Softmax, -1).into(),
        "CumSum" | "CumProd" => {
            let (function, span) = (AxisFunction::Cumulative, AxisSpan::Listed);
            Semantics::Along { input: X, function, axes: node.input(1), span }.into()
        }
        "LayerNorm" => layer_norm(node),
        _ => return None,
    })
}

fn binary_op(function: Binary, relu: bool) -> Lowering {
    use Binary::*;
    Lowering::late(move |forms| {
        let [left, right] = forms else { return None };
        let gives_flag = matches!(function, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual);
        let dtype = if gives_flag { DType::Int32.into() } else { Type::Like(X) };
        let is_float = left.dtype.is_some_and(DType::is_float);
        let function = if function == Remainder && !is_float { Mod } else { function };
        let mut plan = Plan::default().with_layout(if right.rank() > left.rank() { right.layout } else { left.layout });
        let operands = Operand::inputs(2);
        let result = plan.push(Semantics::Elementwise { function, operands, broadcast: Broadcast::NUMPY, dtype });
        Some(if relu { plan.then(Semantics::map(result, Unary::Relu)) } else { plan })
    })
}

fn arg_extreme(function: Reduction, options: Options) -> Lowering {
    /// How the converter writes a Caffe layer that names no axis.
    const NO_AXIS: i64 = 10_000;
    let (axis, top, per_entry) = (options.int("axis"), options.int("topK"), 1 + i64::from(options.flag("outMaxVal")));
    by_input(move |form| {
        if form.layout != Some(Layout::Nc4hw4) {
            let (axes, empty, dtype) = (Operand::Int(axis), EmptyAxes::All, DType::Int32.into());
            return Some(Semantics::Reduce { input: X, function, axes, keep_dims: false, empty, dtype }.into());
        }
        // Caffe's kind keeps the rank and gives floats.
        let mut sizes: Vec<_> = (0..form.rank()? as i64).map(dim).collect();
        match axis {
            NO_AXIS => sizes = vec![dim(0), per_entry.into(), top.into(), 1.into()],
            0 => {
                let searched = if form.size(3)? > 1 { 3 } else { 1 + usize::from(form.size(2)? > 1) };
                sizes[searched] = (top * per_entry).into();
            }
            _ => *sizes.get_mut(usize::try_from(axis).ok()?)? = (top * per_entry).into(),
        }
        Some(formula(Category::Reduction, [Output::new(DType::Float32, sizes)]))
    })
}

fn layer_norm(node: &Node) -> Lowering {
    if node.outputs > 1 {
        // Fused with the residual sum before it, which is a result too.
        return formula(Category::Normalization, vec![Output::like(X); node.outputs]).into();
    }
    // Only the number of listed axes matters: the runtime takes that many from the end.
    let count = node.options.ints("axis").len() as i64;
    let is_grouped = node.options.int("group") > 1;
    let function = if node.options.flag("useRMSNorm") { AxisFunction::Scale } else { AxisFunction::Normalize };
    by_input(move |form| {
        if is_grouped || count == 0 || form.layout == Some(Layout::Nc4hw4) {
            return Some(Semantics::map(X, Unary::Normalize).into());
        }
        Some(Semantics::Along { input: X, function, axes: Operand::Int(-count), span: AxisSpan::ToEnd }.into())
    })
}

pub fn binary(member: &str) -> Option<(&'static str, Binary)> {
    Some(match member {
        "ADD" => ("Add", Binary::Add),
        "SUB" => ("Sub", Binary::Sub),
        "MUL" => ("Mul", Binary::Mul),
        "DIV" | "REALDIV" => ("Div", Binary::Div),
        "FLOORDIV" => ("FloorDiv", Binary::FloorDiv),
        "FLOORMOD" => ("FloorMod", Binary::Mod),
        "MOD" => ("Mod", Binary::Remainder),
        "POW" => ("Pow", Binary::Pow),
        "MINIMUM" | "MIN_TEMP" => ("Min", Binary::Min),
        "MAXIMUM" | "MAX_TEMP" => ("Max", Binary::Max),
        "SquaredDifference" => ("SquaredDifference", Binary::SquaredDifference),
        "EQUAL" => ("Equal", Binary::Equal),
        "NOTEQUAL" => ("NotEqual", Binary::NotEqual),
        "LESS" => ("Less", Binary::Less),
        "LESS_EQUAL" => ("LessEqual", Binary::LessOrEqual),
        "GREATER" => ("Greater", Binary::Greater),
        "GREATER_EQUAL" => ("GreaterEqual", Binary::GreaterOrEqual),
        "LOGICALOR" => ("Or", Binary::Or),
        "LOGICALXOR" => ("Xor", Binary::Xor),
        "ATAN2" => ("Atan2", Binary::Other),
        "BITWISE_AND" => ("BitwiseAnd", Binary::Other),
        "BITWISE_OR" => ("BitwiseOr", Binary::Other),
        "BITWISE_XOR" => ("BitwiseXor", Binary::Other),
        "LEFTSHIFT" => ("LeftShift", Binary::Other),
        "RIGHTSHIFT" => ("RightShift", Binary::Other),
        "MUL_SILU" => ("MulSilu", Binary::Other),
        _ => return None,
    })
}

pub fn combiner(member: &str) -> (&'static str, Binary) {
    let member = match member {
        "PROD" => "MUL",
        "SUM" => "ADD",
        other => other,
    };
    binary(member).unwrap_or(("", Binary::Other))
}

pub fn unary(member: &str) -> Option<(&'static str, Unary)> {
    use Unary::*;
    const NAMES: &[(&[&str], Unary)] = &[
        (&["Abs"], Abs),
        (&["Neg"], Neg),
        (&["Floor"], Floor),
        (&["Ceil"], Ceil),
        (&["Round"], Round),
        (&["Sign"], Sign),
        (&["Square"], Square),
        (&["Sqrt"], Sqrt),
        (&["Exp"], Exp),
        (&["Reciprocal"], Reciprocal),
        (&["Sigmoid"], Sigmoid),
        (&["Tanh", "HardSwish", "Gelu", "Silu", "Bnll"], Activation),
        (&["Rsqrt", "Log", "Log1p", "Expm1", "Erf", "Erfc", "ErfInv", "Sin", "Cos", "Tan", "Sinh", "Cosh"], Other),
        (&["Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh"], Other),
    ];
    let member = member.trim_end_matches("_STANDARD");
    NAMES
        .iter()
        .find_map(|&(names, function)| Some((*names.iter().find(|name| name.eq_ignore_ascii_case(member))?, function)))
}

pub fn reducer(member: &str) -> Option<(&'static str, Reduction)> {
    Some(match member {
        "SUM" => ("ReduceSum", Reduction::Sum),
        "ASUM" => ("ReduceL1", Reduction::L1),
        "SUMSQ" => ("ReduceSumSquare", Reduction::SumSquare),
        "MEAN" => ("ReduceMean", Reduction::Mean),
        "MAXIMUM" => ("ReduceMax", Reduction::Max),
        "MINIMUM" => ("ReduceMin", Reduction::Min),
        "PROD" => ("ReduceProd", Reduction::Prod),
        "ANY" => ("ReduceAny", Reduction::Any),
        "ALL" => ("ReduceAll", Reduction::All),
        _ => return None,
    })
}
