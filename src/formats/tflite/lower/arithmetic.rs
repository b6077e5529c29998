//! Elementwise ops and reductions.

use super::*;

pub fn lower(node: &Node) -> Option<Lowering> {
    // StableHLO's elementwise ops mean the same as the built-in ones.
    let name = node.op_type.trim_start_matches("STABLEHLO_");
    let dtype = Type::from(node.dtype(0));
    if let Some(function) = unary(name) {
        return Some(Semantics::Map { input: X, function, dtype }.into());
    }
    if let Some(function) = binary(name) {
        let stretch = if name == "ADD_N" { Stretch::Never } else { Stretch::Any };
        let broadcast = Broadcast { stretch, ..Broadcast::NUMPY };
        // These kernels overwrite the type that the file gives their result.
        let dtype = if matches!(name, "ADD" | "SUB" | "DIV") { Type::Natural } else { dtype };
        return Some(node.activated(Semantics::Elementwise { function, operands: node.inputs(), broadcast, dtype }));
    }
    if let Some(function) = reduction(name) {
        let (axes, keep_dims, empty) = (Input(1), node.options.flag("keep_dims"), EmptyAxes::Nothing);
        return Some(Semantics::Reduce { input: X, function, axes, keep_dims, empty, dtype }.into());
    }
    Some(match name {
        "SOFTMAX" | "LOG_SOFTMAX" => retyped(node, Semantics::along(X, AxisFunction::Softmax, -1)),
        "L2_NORMALIZATION" => Semantics::along(X, AxisFunction::Scale, -1).into(),
        "CUMSUM" => {
            Semantics::Along { input: X, function: AxisFunction::Cumulative, axes: Input(1), span: AxisSpan::Listed }
                .into()
        }
        "TOPK_V2" => Semantics::TopK { input: X, k: Input(1), axis: -1, index_type: node.dtype(1)? }.into(),
        // The first version of the op: a vector condition picks whole rows.
        "SELECT" => Lowering::late(|forms| {
            let picks_rows = forms.first()?.rank()? == 1 && forms.get(1)?.rank()? > 1;
            let broadcast =
                Broadcast { align: if picks_rows { Align::At(0) } else { Align::Last }, ..Broadcast::NUMPY };
            let (function, operands) = (Binary::Select, Operand::inputs(3));
            Some(Semantics::Elementwise { function, operands, broadcast, dtype: Type::Natural }.into())
        }),
        "REDUCE" if node.op.outputs.len() == 1 => {
            Semantics::reduce(X, Reduction::Other, node.list("dimensions"), false).into()
        }
        _ => return None,
    })
}

/// A quantised op may give a wider type than it takes.
fn retyped(node: &Node, step: Semantics) -> Lowering {
    let mut plan = Plan::default();
    let input = plan.push(step);
    if node.op.input(0).is_some_and(|id| node.model[id].dtype != node.dtype(0)) {
        plan.push(Semantics::Map { input, function: Unary::Quantize, dtype: node.dtype(0).into() });
    }
    plan.into()
}

fn unary(name: &str) -> Option<Unary> {
    Some(match name {
        "ABS" => Unary::Abs,
        "NEG" | "NEGATE" => Unary::Neg,
        "SIGN" => Unary::Sign,
        "FLOOR" => Unary::Floor,
        "CEIL" => Unary::Ceil,
        "ROUND" => Unary::Round,
        "SQRT" => Unary::Sqrt,
        "SQUARE" => Unary::Square,
        "EXP" | "EXPONENTIAL" => Unary::Exp,
        "LOGICAL_NOT" => Unary::Not,
        "CAST" | "CONVERT" => Unary::Cast,
        "DENSIFY" => Unary::Identity,
        "RELU" => Unary::Relu,
        "LOGISTIC" => Unary::Sigmoid,
        "RELU6" | "RELU_N1_TO_1" | "RELU_0_TO_1" => Unary::Clip,
        "TANH" | "ELU" | "GELU" | "LEAKY_RELU" | "HARD_SWISH" => Unary::Activation,
        "LOCAL_RESPONSE_NORMALIZATION" => Unary::Normalize,
        "QUANTIZE" | "DEQUANTIZE" | "FAKE_QUANT" => Unary::Quantize,
        "LOG" | "RSQRT" | "SIN" | "COS" | "COSINE" | "CBRT" | "REAL" | "IMAG" | "COMPLEX_ABS" | "BUCKETIZE" => {
            Unary::Other
        }
        _ => return None,
    })
}

fn binary(name: &str) -> Option<Binary> {
    Some(match name {
        "ADD" | "ADD_N" => Binary::Add,
        "SUB" | "SUBTRACT" => Binary::Sub,
        "MUL" | "MULTIPLY" => Binary::Mul,
        "DIV" | "DIVIDE" => Binary::Div,
        "FLOOR_DIV" => Binary::FloorDiv,
        "FLOOR_MOD" => Binary::Mod,
        "REMAINDER" => Binary::Remainder,
        "POW" | "POWER" => Binary::Pow,
        "MINIMUM" => Binary::Min,
        "MAXIMUM" => Binary::Max,
        "SQUARED_DIFFERENCE" => Binary::SquaredDifference,
        "EQUAL" => Binary::Equal,
        "NOT_EQUAL" => Binary::NotEqual,
        "LESS" => Binary::Less,
        "LESS_EQUAL" => Binary::LessOrEqual,
        "GREATER" => Binary::Greater,
        "GREATER_EQUAL" => Binary::GreaterOrEqual,
        "LOGICAL_AND" => Binary::And,
        "LOGICAL_OR" => Binary::Or,
        "SELECT_V2" => Binary::Select,
        "PRELU" => Binary::Prelu,
        "ATAN2" | "BITWISE_XOR" | "RIGHT_SHIFT" | "SHIFT_LEFT" | "AND" | "OR" | "COMPARE" | "CLAMP" => Binary::Other,
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<Reduction> {
    Some(match name {
        "MEAN" => Reduction::Mean,
        "SUM" => Reduction::Sum,
        "REDUCE_PROD" => Reduction::Prod,
        "REDUCE_MAX" => Reduction::Max,
        "REDUCE_MIN" => Reduction::Min,
        "REDUCE_ANY" => Reduction::Any,
        "REDUCE_ALL" => Reduction::All,
        "ARG_MAX" => Reduction::ArgMax,
        "ARG_MIN" => Reduction::ArgMin,
        _ => return None,
    })
}
