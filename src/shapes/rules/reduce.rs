//! Ops that work along axes.

use std::sync::Arc;

use itertools::Itertools;

use super::pick::with_values;
use crate::model::{AxisFunction, AxisSpan, Binary, Clash, EmptyAxes, Operand, Reduction};
use crate::shapes::step::{Rule, Step, Stop, unknown_sizes};
use crate::shapes::*;

/// Records which axes the op works along. `widen` turns the written positions into all that it spans.
fn record(
    step: &mut Step,
    kind: AxesKind,
    [input, axes]: [&Operand; 2],
    keeps_rank: bool,
    widen: impl FnOnce(Vec<usize>, usize) -> Vec<usize>,
) -> Rule<(Shape, Option<Vec<usize>>)> {
    let shape = step.info(input)?.shape;
    let written = step.ints(axes);
    let source = match step.tensor(axes).zip(step.get(axes)) {
        None => AxesSource::Attribute,
        Some((tensor, _)) if step.engine.model[tensor].constant.is_some() => AxesSource::Constant(tensor),
        Some((tensor, info)) if info.dependence == Dependence::Values && written.is_none() => {
            AxesSource::Runtime(tensor)
        }
        Some((tensor, _)) => AxesSource::Computed(tensor),
    };
    let resolved = shape.as_ref().zip(written.as_ref()).map(|(shape, written)| {
        let positions = written.iter().filter_map(|&axis| shape.position(axis)).sorted().dedup().collect_vec();
        if positions.is_empty() && !written.is_empty() { positions } else { widen(positions, shape.len()) }
    });
    let input = step.tensor(input);
    let fact = AxesFact {
        kind,
        input,
        shape: shape.clone(),
        source,
        written,
        resolved: resolved.clone().unwrap_or_default(),
        keeps_rank,
    };
    let is_out_of_range = fact.out_of_range().is_some();
    if is_out_of_range || step.facts.axes.is_none() {
        step.facts.axes = Some(Box::new(fact));
    }
    if is_out_of_range {
        return Err(Stop::Because(Reason::Failed));
    }
    Ok((shape.ok_or(Stop::Upstream)?, resolved))
}

pub fn reduce(
    step: &mut Step,
    input: &Operand,
    function: Reduction,
    axes: &Operand,
    keep_dims: bool,
    empty: EmptyAxes,
) -> Rule {
    let widen = |listed: Vec<usize>, rank| {
        if listed.is_empty() && empty == EmptyAxes::All { (0..rank).collect() } else { listed }
    };
    let (shape, resolved) = record(step, AxesKind::Reduce(function), [input, axes], keep_dims, widen)?;
    let Some(resolved) = resolved else {
        return match step.shape(axes)?.element_count().int() {
            _ if keep_dims => Ok(shape
                .iter()
                .map(|axis| if axis.size.is(1) { axis.clone() } else { axis.resized(Dim::UNKNOWN) })
                .collect::<Shape>()
                .into()),
            // Several unknown axes might repeat, so only one tells the rank.
            Some(1) => unknown_sizes(shape.len().saturating_sub(1)),
            _ => Err(Stop::Because(Reason::DependsOnValues)),
        };
    };
    let kept = |(position, axis): (usize, &Axis)| match resolved.contains(&position) {
        true => keep_dims.then(|| {
            axis.resized(Dim::ONE).with_role(axis.role.filter(|&role| role != Role::Batch || axis.size.is(1)))
        }),
        false => Some(axis.clone()),
    };
    let result: Shape = shape.iter().enumerate().filter_map(kept).collect();
    let values = step.info(input)?.values.and_then(|values| total(function, &values));
    Ok(with_values(result, values))
}

/// The reduction of all the values to one.
fn total(function: Reduction, values: &[Value]) -> Option<Arc<[Value]>> {
    let (function, of_none) = match function {
        Reduction::Sum => (Binary::Add, Some(0)),
        Reduction::Prod | Reduction::All => (Binary::Mul, Some(1)),
        Reduction::Max | Reduction::Any => (Binary::Max, None),
        Reduction::Min => (Binary::Min, None),
        _ => return None,
    };
    Some(
        [values.iter().cloned().reduce(|total, value| total.binary(function, &value)).or(of_none.map(Value::from))?]
            .into(),
    )
}

pub fn along(step: &mut Step, input: &Operand, function: AxisFunction, axes: &Operand, span: AxisSpan) -> Rule {
    let widen = |listed: Vec<usize>, rank| match (span, listed.first()) {
        (AxisSpan::ToEnd, Some(&first)) => (first..rank).collect(),
        _ => listed,
    };
    Ok(record(step, AxesKind::Along(function, span), [input, axes], true, widen)?.0.into())
}

pub fn top_k(step: &mut Step, input: &Operand, k: &Operand, axis: i64) -> Rule {
    let (shape, resolved) = record(step, AxesKind::TopK, [input, &Operand::Int(axis)], true, |listed, _| listed)?;
    let mut axes = shape.to_vec();
    for position in resolved.unwrap_or_default() {
        // Named here, so that the values and the indices share it.
        let size = Some(step.scalar(k).size).filter(|size| !size.is_unknown()).unwrap_or_else(|| step.fresh(0));
        if size.int().zip(shape[position].size.int()).is_some_and(|(k, length)| k > length) {
            let detail = format!("it is asked for the top {size} along axis {position} of {shape}");
            return Err(step.fail_between(Clash::Operand, detail, vec![step.side(input, &shape[position])]));
        }
        axes[position] = axes[position].resized(size);
    }
    Ok(axes.into())
}
