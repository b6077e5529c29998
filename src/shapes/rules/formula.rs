//! Evaluates the formulas that describe rare ops.

use super::generate::{span, vector};
use super::pick::with_values;
use super::reshape::merged;
use crate::model::{Binary, Clash, Operand, Output, Part, Size, SizeOp};
use crate::shapes::step::{Rule, Step};
use crate::shapes::{Axis, Dependence, Dim, Info, Shape, Side, Value, position};

pub fn size(step: &mut Step, formula: &Size) -> Axis {
    let known = match formula {
        Size::Fixed(size) => Some((*size).into()),
        Size::Dim(operand, axis) => {
            step.shape(operand).ok().and_then(|shape| Some(shape[shape.position(*axis)?].clone()))
        }
        Size::Value(operand, index) => {
            step.elements(operand).ok().and_then(|all| Some(all[position(*index, all.len())?].to_axis()))
        }
        Size::Count(operand) => step.shape(operand).ok().map(|shape| merged(&shape)),
        Size::Rank(operand) => step.shape(operand).ok().map(|shape| (shape.len() as i64).into()),
        Size::Fresh(key) => Some(step.fresh(*key).into()),
        Size::Binary(operator, pair) => {
            let (a, b) = (size(step, &pair.0), size(step, &pair.1));
            let function = match operator {
                SizeOp::Add => Binary::Add,
                SizeOp::Sub => Binary::Sub,
                SizeOp::Mul => Binary::Mul,
                SizeOp::FloorDiv => Binary::FloorDiv,
                SizeOp::Min => Binary::Min,
                SizeOp::Max => Binary::Max,
                SizeOp::CeilDiv => return a.resized(a.size.ceil_div(&b.size)),
            };
            Some(Value::Int(a).binary(function, &Value::Int(b)).to_axis())
        }
    };
    known.unwrap_or(Dim::UNKNOWN.into())
}

pub fn sizes(step: &mut Step, formulas: &[Size], scalar: bool) -> Rule {
    let info = vector(formulas.iter().map(|formula| size(step, formula)).collect());
    let info = if scalar { with_values(Shape::default(), info.values) } else { info };
    let is_known = info.values.iter().flat_map(|values| values.iter()).all(|value| !value.is_unknown());
    Ok(Info { dependence: if is_known { Dependence::Sizes } else { Dependence::Values }, ..info })
}

pub fn outputs(step: &mut Step, outputs: &[Output]) -> Vec<Info> {
    // A formula names only the operands that decide shapes, but the values come from all of them.
    let inputs = step.engine.model[step.op].input_tensors();
    let dependence = inputs.map(|input| step.engine.result[input].dependence).max().unwrap_or_default();
    let output = |output: &Output| {
        let shape = output.shape.as_ref().and_then(|parts| shape(step, parts).ok());
        Info { dtype: step.dtype(&output.dtype, &Operand::Input(0)), shape, dependence, ..Info::default() }
    };
    outputs.iter().map(output).collect()
}

fn shape(step: &mut Step, parts: &[Part]) -> Rule<Shape> {
    let mut axes = Vec::new();
    for part in parts {
        match part {
            Part::One(formula) => axes.push(size(step, formula)),
            Part::Span(operand, start, end) => axes.extend_from_slice(span(&step.shape(operand)?, *start, *end)),
            Part::Values(operand) => axes.extend(step.sizes(operand)?),
        }
    }
    Ok(axes
        .into_iter()
        .map(|axis| if axis.size.int().is_some_and(|size| size < 0) { Dim::UNKNOWN.into() } else { axis })
        .collect())
}

pub fn require(step: &mut Step, clash: Clash, [left, right]: &[(Size, &'static str); 2]) -> Rule<()> {
    let sides = [&left.0, &right.0].map(|formula| {
        let tensor = match formula {
            Size::Dim(operand, _) | Size::Count(operand) | Size::Value(operand, _) => step.tensor(operand),
            _ => None,
        };
        Side { tensor, axis: size(step, formula) }
    });
    step.agree_peculiarly(clash, sides, |a, b| format!("{} ({a}) must equal {} ({b})", left.1, right.1))
}
