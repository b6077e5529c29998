//! Ops that make a tensor from sizes.

use super::pick::{small_sizes, with_values};
use crate::model::{Binary, Clash, Operand, Type, Unary};
use crate::shapes::step::{Rule, Step, unknown_sizes};
use crate::shapes::value::MAX_VALUES;
use crate::shapes::{Axis, Dependence, Dim, Info, Shape, Value};

/// The axes from `start` up to `end`, as a Python slice has them.
pub fn span(shape: &Shape, start: i64, end: Option<i64>) -> &[Axis] {
    let rank = shape.len() as i64;
    let clamped = |index: i64| (if index < 0 { index + rank } else { index }).clamp(0, rank) as usize;
    shape.get(clamped(start)..clamped(end.unwrap_or(rank))).unwrap_or_default()
}

pub fn shape_of(step: &mut Step, input: &Operand, start: i64, end: Option<i64>) -> Rule {
    let info = match step.shape(input) {
        Ok(shape) => vector(span(&shape, start, end).to_vec()),
        Err(_) => unknown_sizes(1)?,
    };
    Ok(Info { dependence: step.info(input)?.dependence.min(Dependence::Sizes), ..info })
}

pub fn vector(sizes: Vec<Axis>) -> Info {
    with_values(vec![(sizes.len() as i64).into()], Some(sizes.into_iter().map(Value::Int).collect()))
}

pub fn fill(step: &mut Step, shape: &Operand, value: &Operand, dtype: &Type) -> Rule {
    let known = |axis: Axis| if axis.size.int().is_some_and(|size| size < 0) { Dim::UNKNOWN.into() } else { axis };
    let sizes = step.sizes(shape)?;
    step.refuse_negative(Clash::Operand, shape, &sizes)?;
    let shape: Shape = sizes.into_iter().map(known).collect();
    let element = step.get(value).and_then(|info| Some(info.values?.first()?.cast(step.dtype(dtype, value))));
    let values = element.zip(small_sizes(&shape)).map(|(element, sizes)| vec![element; sizes.iter().product()].into());
    let dependence = if step.is_given(value) { Dependence::Nothing } else { Dependence::Values };
    Ok(Info { dependence, ..with_values(shape, values) })
}

pub fn range(step: &mut Step, operands: [&Operand; 3]) -> Rule {
    let [start, end, stride] = operands
        .map(|operand| step.get(operand).and_then(|info| info.values?.first().cloned()).unwrap_or(Value::unknown()));
    let distance = end.binary(Binary::Sub, &start);
    let length = match (&distance, &stride) {
        (Value::Int(distance), Value::Int(stride)) => distance.resized(distance.size.ceil_div(&stride.size)),
        _ => distance.binary(Binary::Div, &stride).unary(Unary::Ceil).to_axis(),
    };
    let length = if length.is_non_negative() { length } else { length.resized(length.size.greater(&0.into())) };
    let count = length.size.int().filter(|&count| count <= MAX_VALUES as i64);
    let values = count
        .map(|count| (0..count).map(|at| stride.binary(Binary::Mul, &at.into()).binary(Binary::Add, &start)).collect());
    Ok(with_values(vec![length], values))
}
