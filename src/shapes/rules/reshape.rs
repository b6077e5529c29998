//! Ops that keep the elements in order and regroup the axes.

use itertools::Itertools;

use super::pick::with_values;
use crate::model::{Clash, Operand};
use crate::shapes::step::{Rule, Step, Stop, unknown_sizes};
use crate::shapes::{Axis, Dim, Reason, Shape};

/// One axis with all their elements.
pub fn merged(axes: &[Axis]) -> Axis {
    let size = Dim::product(axes.iter().map(|axis| &axis.size));
    match axes.iter().filter(|axis| !axis.size.is(1)).collect_vec()[..] {
        [] => axes.first().cloned().unwrap_or(1.into()),
        [only] => only.clone(),
        // The size is likeliest to have been decided by an axis that varies with the input.
        [.., last] => axes.iter().rfind(|axis| axis.size.int().is_none()).unwrap_or(last).resized(size).with_role(None),
    }
}

pub fn reshape(step: &mut Step, input: &Operand, target: &Operand, zero_copies: bool) -> Rule {
    let info = step.info(input)?;
    let asked: Shape = step.sizes(target)?.into();
    let (mut axes, mut rest) = (asked.to_vec(), None);
    for (position, axis) in axes.iter_mut().enumerate() {
        match axis.size.int() {
            Some(0) if zero_copies => match info.shape.as_ref().map(|shape| shape.get(position)) {
                Some(None) => {
                    return Err(step.fail(
                        Clash::Reshape,
                        format!("the 0 in {asked} copies an axis that the input does not have"),
                    ));
                }
                copied => *axis = copied.flatten().cloned().unwrap_or(Dim::UNKNOWN.into()),
            },
            Some(-1) if rest.is_none() => rest = Some(position),
            Some(..0) => {
                return Err(step.fail(
                    Clash::Reshape,
                    format!("{asked} is not a shape: at most one size may be negative, and it must be -1"),
                ));
            }
            _ => {}
        }
    }
    let Some(shape) = info.shape else {
        rest.into_iter().for_each(|position| axes[position] = Dim::UNKNOWN.into());
        return Ok(axes.into());
    };

    // Sizes on both sides cancel first, which keeps formulas short and works for sizes of 0.
    let mut had = shape.to_vec();
    let mut wanted = Vec::new();
    for (_, axis) in axes.iter().enumerate().filter(|(position, _)| Some(*position) != rest) {
        match had.iter().position(|own| own.size.is_same(&axis.size)) {
            Some(same) => drop(had.remove(same)),
            None => wanted.push(axis.clone()),
        }
    }
    let (unmatched, had, wanted) = (had.clone(), merged(&had), merged(&wanted));
    let mut fitted = wanted.size.clone();
    if let Some(position) = rest {
        let quotient = had.size.floor_div(&wanted.size);
        fitted = &quotient * &wanted.size;
        let axis = had.resized(quotient);
        axes[position] = if axis.derived { axis.with_role(None) } else { axis };
    }
    match had.size.equals(&fitted) {
        Some(false) if !shape.element_count().is(0) || rest.is_none() && !axes.iter().any(|axis| axis.size.is(0)) => {
            let others =
                Dim::product(axes.iter().enumerate().filter(|(at, _)| Some(*at) != rest).map(|(_, axis)| &axis.size));
            let needs = if rest.is_some() { "a multiple of " } else { "" };
            let detail = format!("{shape} has {} elements, but {asked} needs {needs}{others}", shape.element_count());
            let blamed = unmatched.iter().filter(|axis| !axis.size.is(1)).take(3).map(|axis| step.side(input, axis));
            let sides = blamed.chain([step.side(target, &wanted.size.into())]).collect();
            return Err(step.fail_between(Clash::Reshape, detail, sides));
        }
        None => step.need(Clash::Reshape, &had.size, &fitted),
        _ => {}
    }
    carry_identity(shape.iter(), axes.iter_mut());
    carry_identity(shape.iter().rev().take_while(|axis| !axis.size.is(1)), axes.iter_mut().rev());
    Ok(with_values(axes, info.values))
}

/// An axis that a reshape leaves alone stays the same axis, even where its size is written as a literal.
fn carry_identity<'a>(before: impl Iterator<Item = &'a Axis>, after: impl Iterator<Item = &'a mut Axis>) {
    let mut before = before.peekable();
    for axis in after {
        if !axis.size.is(1) {
            while before.next_if(|own| own.size.is(1)).is_some() {}
        }
        match before.next_if(|own| own.size.is_same(&axis.size)) {
            Some(own) => *axis = own.clone(),
            None if axis.size.is(1) => {}
            None => return,
        }
    }
}

pub fn flatten(step: &mut Step, input: &Operand, first: i64, last: i64) -> Rule {
    let (shape, values) = step.data(input)?;
    if shape.is_empty() {
        return Ok(with_values(vec![1.into()], values));
    }
    let (first, last) = (step.axis(first, shape.len())?, step.axis(last, shape.len())?);
    if first > last {
        return Err(step.fail(Clash::Operand, format!("the first axis to merge, {first}, is after the last, {last}")));
    }
    Ok(with_values([&shape[..first], &[merged(&shape[first..=last])], &shape[last + 1..]].concat(), values))
}

pub fn matrix(step: &mut Step, input: &Operand, axis: i64) -> Rule {
    let Ok((shape, values)) = step.data(input) else { return unknown_sizes(2) };
    let axis = if axis == shape.len() as i64 { shape.len() } else { step.axis(axis, shape.len())? };
    Ok(with_values(vec![merged(&shape[..axis]), merged(&shape[axis..])], values))
}

pub fn squeeze(step: &mut Step, input: &Operand, axes: &Operand, lenient: bool) -> Rule {
    let (shape, values) = step.data(input)?;
    let Some(written) = step.ints(axes) else {
        let rank = shape.len().checked_sub(step.elements(axes)?.len()).filter(|_| !lenient);
        return unknown_sizes(rank.ok_or(Stop::Because(Reason::DependsOnValues))?);
    };
    let listed = if shape.is_empty() && lenient { Vec::new() } else { step.axes(&written, shape.len())? };
    let mut kept = Vec::new();
    for (position, axis) in shape.iter().enumerate() {
        let (is_listed, must_go) = (written.is_empty() || listed.contains(&position), !written.is_empty() && !lenient);
        match axis.size.equals(&Dim::ONE) {
            _ if !is_listed => kept.push(axis.clone()),
            Some(true) => {}
            Some(false) if must_go => {
                let detail =
                    format!("axis {position} of {shape} has size {}, not 1, so it cannot be squeezed", axis.size);
                return Err(step.fail_between(Clash::Reshape, detail, vec![step.side(input, axis)]));
            }
            Some(false) => kept.push(axis.clone()),
            None if must_go => step.need(Clash::Reshape, &axis.size, &Dim::ONE),
            // Naming an axis says that it is expected to be 1, but only the sizes can tell.
            None if lenient => return Err(Stop::Because(Reason::RankOpen)),
            None => {
                return Err(Stop::Because(if axis.size.why_unknown().is_some() {
                    Reason::DependsOnValues
                } else {
                    Reason::TooComplex
                }));
            }
        }
    }
    Ok(with_values(kept, values))
}

pub fn unsqueeze(step: &mut Step, input: &Operand, axes: &Operand, one_by_one: bool) -> Rule {
    let (shape, values) = step.data(input)?;
    let Some(written) = step.ints(axes) else { return unknown_sizes(shape.len() + step.elements(axes)?.len()) };
    let mut result = shape.to_vec();
    let positions = match one_by_one {
        true => written
            .iter()
            .zip(shape.len() + 1..)
            .map(|(&axis, rank)| step.axis(axis, rank))
            .collect::<Rule<Vec<_>>>()?,
        false => step.axes(&written, shape.len() + written.len())?.into_iter().sorted().collect(),
    };
    if !one_by_one && !positions.iter().all_unique() {
        return Err(step.fail(Clash::Operand, format!("the axes {written:?} repeat")));
    }
    for position in positions {
        result.insert(position, 1.into());
    }
    Ok(with_values(result, values))
}
