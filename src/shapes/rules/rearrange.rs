//! Ops that reorder, join, divide and extend tensors.

use std::sync::Arc;

use itertools::Itertools;

use super::pick::{Picks, small_sizes, with_values};
use crate::model::{Clash, Operand, PadOrder, TensorId};
use crate::shapes::step::{Rule, Step, Stop, unknown_sizes};
use crate::shapes::{Axis, Dim, Info, Reason, Role, Shape, Side, Value};

/// The most parts that a split is followed into.
pub const MAX_PARTS: usize = 1 << 16;

pub fn transpose(step: &mut Step, input: &Operand, order: &Operand) -> Rule {
    let (shape, values) = step.data(input)?;
    let Some(written) = step.ints(order) else { return unknown_sizes(shape.len()) };
    let order = if written.is_empty() {
        (0..shape.len()).rev().collect()
    } else {
        written.iter().filter_map(|&axis| shape.position(axis)).collect_vec()
    };
    if order.len() != shape.len() || written.len() > shape.len() || !order.iter().all_unique() {
        return Err(
            step.fail(Clash::Operand, format!("{written:?} is not an order of the {} axes of {shape}", shape.len()))
        );
    }
    let values = values
        .zip(Picks::all(&shape))
        .and_then(|(values, all)| Picks(order.iter().map(|&axis| all.0[axis].clone()).collect()).from(&values));
    Ok(with_values(order.iter().map(|&axis| shape[axis].clone()).collect_vec(), values))
}

pub fn concat(step: &mut Step, inputs: &[Operand], axis: &Operand, new_axis: bool) -> Rule {
    step.same_dtype(inputs)?;
    let parts = inputs.iter().filter_map(|input| Some((step.tensor(input), step.get(input)?))).collect_vec();
    let axis = step.scalar(axis).size.int();
    join_along(step, &parts, axis, new_axis)
}

/// Concatenates or stacks tensors, each given with the operand to blame.
pub fn join_along(step: &mut Step, parts: &[(Option<TensorId>, Info)], axis: Option<i64>, new_axis: bool) -> Rule {
    let shaped = parts.iter().filter_map(|(tensor, info)| Some((*tensor, info.shape.as_ref()?))).collect_vec();
    // An empty tensor takes no part, whatever its other sizes.
    let is_empty = |shape: &Shape| !new_axis && shape.sizes().any(|size| size.is(0));
    let &(first_tensor, first) =
        shaped.iter().find(|(_, shape)| !is_empty(shape)).or(shaped.first()).ok_or(Stop::Upstream)?;
    let rank = first.len() + usize::from(new_axis);
    let Some(axis) = axis else { return unknown_sizes(rank) };
    let axis = step.axis(axis, rank)?;
    let mut result = first.to_vec();
    let mut length = if shaped.len() == parts.len() { Dim::from(0) } else { Dim::UNKNOWN };
    for &(tensor, shape) in &shaped {
        let fits = shape.len() == first.len();
        if is_empty(shape) && !is_empty(first) && (!fits || shape[axis].size.is(0)) {
            continue;
        } else if is_empty(shape) && !is_empty(first) {
            // Some runtimes skip it and others refuse it.
            return unknown_sizes(rank);
        } else if !fits {
            return Err(step.fail(Clash::Concat, format!("{first} and {shape} have different ranks")));
        }
        for position in (0..first.len()).filter(|&position| new_axis || position != axis) {
            if !result[position].size.is_same(&shape[position].size) {
                let sides = [
                    Side { tensor: first_tensor, axis: result[position].clone() },
                    Side { tensor, axis: shape[position].clone() },
                ];
                let describe = |a: &Dim, b: &Dim| {
                    format!("{first} and {shape} are joined on axis {axis}, but have {a} and {b} on axis {position}")
                };
                result[position] = step.agree(Clash::Concat, sides, describe)?;
            }
        }
        if !new_axis {
            length = length + &shape[axis].size;
        }
    }
    if new_axis {
        result.insert(axis, (parts.len() as i64).into());
    } else {
        let varying = shaped.iter().filter_map(|(_, shape)| shape.get(axis)).find(|axis| axis.size.int().is_none());
        let joined = varying.unwrap_or(&first[axis]).resized(length);
        // What is stacked on the batch, such as flipped copies of an image, is meant to be compared or averaged.
        let role = joined.role.filter(|&role| role != Role::Batch || !joined.derived);
        result[axis] = joined.with_role(role);
    }
    let result = Shape::from(result);
    let values = small_sizes(&result).and_then(|sizes| interleave(parts, sizes[..axis].iter().product()));
    Ok(with_values(result, values))
}

/// Takes one run of each part in turn, `runs` times. A part without values contributes unknowns.
fn interleave(parts: &[(Option<TensorId>, Info)], runs: usize) -> Option<Arc<[Value]>> {
    parts.iter().find(|(_, info)| info.values.is_some())?;
    let blank = |info: &Info| Some(vec![Value::unknown(); small_sizes(info.shape.as_ref()?)?.iter().product()].into());
    let columns: Vec<Arc<[Value]>> =
        parts.iter().map(|(_, info)| info.values.clone().or_else(|| blank(info))).collect::<Option<_>>()?;
    let run = |at: usize| {
        columns.iter().flat_map(move |values| &values[at * values.len() / runs..(at + 1) * values.len() / runs])
    };
    Some((0..runs).flat_map(run).cloned().collect())
}

pub fn split(
    step: &mut Step,
    input: &Operand,
    axis: &Operand,
    sizes: &Operand,
    count: usize,
    drop_axis: bool,
) -> Rule<Vec<Info>> {
    let (shape, values) = step.data(input)?;
    if count > MAX_PARTS {
        return Err(Stop::Because(Reason::TooComplex));
    }
    let Some(axis) = step.scalar(axis).size.int() else {
        return Ok(vec![unknown_sizes(shape.len().saturating_sub(usize::from(drop_axis)))?; count]);
    };
    let axis = step.axis(axis, shape.len())?;
    let whole = &shape[axis];
    let mut lengths = if drop_axis {
        vec![Dim::ONE; count]
    } else if step.has_elements(sizes) {
        step.sizes(sizes).map_or(vec![Dim::UNKNOWN; count], |sizes| sizes.into_iter().map(|axis| axis.size).collect())
    } else {
        let each = whole.size.ceil_div(&(count as i64).into());
        (1..count).map(|_| each.clone()).chain([(-1).into()]).collect()
    };
    let sum = |lengths: &[Dim]| lengths.iter().fold(Dim::from(0), |sum, length| sum + length);
    if let Some(rest) = lengths.iter().position(|length| length.is(-1)) {
        lengths[rest] = &whole.size - &(sum(&lengths) + 1);
    }
    if lengths.len() != count || lengths.iter().any(|length| length.int().is_some_and(|length| length < 0)) {
        return Err(
            step.fail(Clash::Concat, format!("{} cannot be split into {count} parts of sizes {lengths:?}", whole.size))
        );
    }
    let sides = [step.side(input, whole), step.side(sizes, &sum(&lengths).into())];
    step.agree(Clash::Concat, sides, |a, b| {
        format!("axis {axis} of {shape} has size {a}, but the parts add up to {b}")
    })?;
    let mut start = 0usize;
    let part = |length: Dim| {
        let values = values.as_ref().zip(length.int()).and_then(|(values, length)| {
            let from = start;
            start = start.saturating_add(length as usize);
            Picks::all(&shape)?.keep(axis, from..start)?.from(values)
        });
        let mut axes = shape.to_vec();
        if drop_axis {
            axes.remove(axis);
        } else {
            axes[axis] = whole.resized(length);
        }
        with_values(axes, values)
    };
    Ok(lengths.into_iter().map(part).collect())
}

pub fn pad(step: &mut Step, input: &Operand, amounts: &Operand, order: PadOrder, axes: &Operand) -> Rule {
    let mut result = step.shape(input)?.to_vec();
    let Some(written) = step.ints(axes) else { return unknown_sizes(result.len()) };
    let padded = if written.is_empty() { (0..result.len()).collect() } else { step.axes(&written, result.len())? };
    let amounts = step.sizes(amounts).unwrap_or_else(|_| vec![Dim::UNKNOWN.into(); 2 * padded.len()]);
    if amounts.len() != 2 * padded.len() {
        return Err(step.fail(
            Clash::Operand,
            format!("it is given {} amounts, but {} axes need {}", amounts.len(), padded.len(), 2 * padded.len()),
        ));
    }
    for (entry, &axis) in padded.iter().enumerate() {
        let (before, after) = match order {
            PadOrder::BeforesThenAfters => (entry, entry + padded.len()),
            PadOrder::Pairs => (2 * entry, 2 * entry + 1),
        };
        result[axis] = result[axis].resized(&result[axis].size + &amounts[before].size + &amounts[after].size);
    }
    step.refuse_negative(Clash::Operand, input, &result)?;
    Ok(result.into())
}

pub fn tile(step: &mut Step, input: &Operand, repeats: &Operand) -> Rule {
    let (shape, values) = step.data(input)?;
    let repeats = step.sizes(repeats)?;
    let rank = shape.len().max(repeats.len());
    let widened =
        |axes: &[Axis]| std::iter::repeat_n(Axis::from(1), rank - axes.len()).chain(axes.iter().cloned()).collect_vec();
    let tiled = |(axis, times): (Axis, Axis)| match axis.size.is(1) && !times.size.is(1) {
        true => times,
        false => axis
            .resized(&axis.size * &times.size)
            .with_role(axis.role.filter(|&role| role != Role::Batch || times.size.is(1))),
    };
    let result: Shape = widened(&shape).into_iter().zip(widened(&repeats)).map(tiled).collect();
    step.refuse_negative(Clash::Operand, input, &result)?;
    let values = values.and_then(|values| Picks::repeating(&shape, rank - shape.len(), &result)?.from(&values));
    Ok(with_values(result, values))
}
