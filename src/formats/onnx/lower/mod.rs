//! Lowers ONNX ops to the neutral semantics.
//!
//! Where later opsets moved an attribute to an input, whichever of the two the node has is used, so one rule serves
//! every opset.

mod attention;
mod control;
mod data;
mod fused;
mod math;
mod ml;
mod node;
mod signal;
mod types;
mod window;

pub use node::Node;

use crate::formats::layer_list::replace_axis;
use crate::model::*;

/// Why a family of rules gives no lowering.
enum Unlowered {
    /// The op is not one of the family.
    Unknown,
    /// The op lacks this attribute, which it requires.
    Lacks(&'static str),
}

type Lowered = Result<Lowering, Unlowered>;
type Family = fn(&Node) -> Lowered;

/// Attributes that became inputs, with the opset from which runtimes refuse them.
const MOVED_TO_INPUTS: [(&str, &str, i64); 11] = [
    ("Squeeze", "axes", 13),
    ("Unsqueeze", "axes", 13),
    ("Split", "split", 13),
    ("Slice", "starts", 10),
    ("Pad", "pads", 11),
    ("Clip", "min", 11),
    ("Clip", "max", 11),
    ("TopK", "k", 10),
    ("Upsample", "scales", 9),
    ("Dropout", "ratio", 12),
    ("Reshape", "shape", 5),
];

/// `since` is the opset that brought the op in. An error is a fault for which runtimes refuse to load the op.
pub fn lower(domain: &str, since: Option<i64>, node: &Node) -> Result<Lowering, Problem> {
    let families: &[Family] = match domain {
        "ai.onnx" => {
            check_opset(since, node)?;
            check_blanks(node)?;
            &[math::lower, data::lower, window::lower, control::lower, attention::lower, signal::lower]
        }
        "ai.onnx.ml" => &[ml::lower],
        "ai.onnx.preview" => &[attention::lower],
        "ai.onnx.preview.training" => &[ml::lower_training],
        "com.microsoft" => &[fused::lower, attention::lower_microsoft, window::lower_microsoft],
        "com.microsoft.nchwc" => &[window::lower_blocked],
        _ => &[],
    };
    for family in families {
        match family(node) {
            Ok(lowering) if domain == "ai.onnx" => return Ok(types::constrain(node, lowering)),
            Ok(lowering) => return Ok(lowering),
            Err(Unlowered::Unknown) => {}
            Err(Unlowered::Lacks(name)) => {
                let message = format!("{} has no usable \"{name}\" attribute, which it requires.", node.op_type());
                return Err(skew(message, format!("Export the model again, or set \"{name}\" on this op.")));
            }
        }
    }
    Ok(Lowering::Opaque)
}

fn check_opset(since: Option<i64>, node: &Node) -> Result<(), Problem> {
    let (Some(opset), op_type) = (node.opset, node.op_type()) else { return Ok(()) };
    if let Some(since) = since.filter(|&since| since > opset) {
        let message =
            format!("{op_type} exists from opset {since}, but the model imports opset {opset}. Runtimes refuse it.");
        return Err(skew(message, format!("Export the model at opset {since} or later.")));
    }
    let moved =
        |&&(op, name, from): &&(&str, &str, i64)| opset >= from && op == op_type && node.op.attribute(name).is_some();
    let Some((_, name, from)) = MOVED_TO_INPUTS.iter().find(moved) else { return Ok(()) };
    Err(skew(
        format!("{op_type} takes \"{name}\" as an input from opset {from}, but has it as an attribute at opset {opset}. Runtimes refuse it."),
        "Changing the opset number does not convert the ops. Export at the opset you need, or use onnx.version_converter.".into(),
    ))
}

/// A blank name stands for an optional input that is left out. Editing a graph by hand leaves others blank too.
fn check_blanks(node: &Node) -> Result<(), Problem> {
    let is_pair = node.op.inputs.first().is_some_and(|first| first.role == "A");
    let is_required = |role: &str| matches!(role, "A" | "X" | "W" | "data" | "indices") || (role == "B" && is_pair);
    let Some(blank) = node.op.inputs.iter().find(|port| port.tensor.is_none() && is_required(&port.role)) else {
        return Ok(());
    };
    let message = format!(
        "{} requires its input {}, whose name is blank. Runtimes refuse the model.",
        node.op_type(),
        blank.role
    );
    Err(Problem::new(ProblemKind::MissingTensor, Severity::Error, message, "Connect a tensor to that input."))
}

fn skew(message: String, help: String) -> Problem {
    Problem::new(ProblemKind::VersionSkew, Severity::Error, message, help)
}

const X: Operand = Operand::Input(0);

fn dim(slot: usize, axis: i64) -> Size {
    Size::Dim(Operand::Input(slot), axis)
}

/// The first element of an input.
fn value(slot: usize) -> Size {
    Size::Value(Operand::Input(slot), 0)
}

/// An input's axes before `end`.
fn before(slot: usize, end: i64) -> Part {
    Part::Span(Operand::Input(slot), 0, Some(end))
}

fn whole(slot: usize) -> Part {
    Part::Span(Operand::Input(slot), 0, None)
}

/// The axes of an operand that follow `axis`.
fn after(operand: Operand, axis: i64) -> Part {
    if axis == -1 { Part::Span(operand, 0, Some(0)) } else { Part::Span(operand, axis.saturating_add(1), None) }
}

/// The shape of an operand, with another size along one axis.
fn resized(dtype: impl Into<Type>, operand: Operand, axis: i64, size: impl Into<Size>) -> Output {
    Output::new(dtype, replace_axis(&operand, axis, [size.into()]))
}

fn formula(category: Category, outputs: impl Into<Vec<Output>>) -> Lowering {
    Semantics::formula(category, outputs).into()
}

/// Requires a size to be the first input's batch, which lies along `axis`.
fn same_batch(axis: i64, other: (Size, &'static str)) -> Semantics {
    Semantics::require(Clash::Broadcast, (dim(0, axis), "the input's batch"), other)
}

/// Requires an axis of the first input to be a multiple of `factor`.
fn divides(axis: i64, factor: Size, [size, covered]: [&'static str; 2]) -> Semantics {
    Semantics::require(Clash::Reshape, (dim(0, axis), size), (dim(0, axis) / factor.clone() * factor, covered))
}

/// A lowering that needs the rank of the first input.
fn by_rank(choose: impl Fn(i64) -> Semantics + Send + Sync + 'static) -> Lowering {
    Lowering::late(move |forms| Some(choose(forms.first()?.rank()? as i64).into()))
}
