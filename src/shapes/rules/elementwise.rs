//! Functions of single elements, and broadcasting.

use std::sync::Arc;

use itertools::Itertools;

use super::pick::{Picks, with_values};
use crate::model::{Align, Binary, Broadcast, Clash, DType, Operand, Stretch, Type, Unary};
use crate::shapes::step::{Rule, Step, Stop};
use crate::shapes::*;

pub fn map(step: &mut Step, input: &Operand, function: Unary, dtype: &Type) -> Rule {
    let info = step.info(input)?;
    let dtype = step.dtype(dtype, input);
    let values = match function {
        Unary::Identity if dtype == info.dtype => info.values.clone(),
        _ => info.values.as_ref().map(|values| values.iter().map(|value| value.unary(function).cast(dtype)).collect()),
    };
    Ok(Info { values: known(values), ..info })
}

fn known(values: Option<Arc<[Value]>>) -> Option<Arc<[Value]>> {
    values.filter(|values| values.is_empty() || !values.iter().all(Value::is_unknown))
}

/// The operands that share an element type.
fn alike(function: Binary, operands: &[Operand]) -> &[Operand] {
    match function {
        Binary::Select => operands.get(1..).unwrap_or_default(),
        Binary::Pow => operands.get(..1).unwrap_or_default(),
        _ => operands,
    }
}

pub fn result_dtype(step: &Step, function: Binary, operands: &[Operand], dtype: &Type) -> Option<DType> {
    use Binary::*;
    match (dtype, function) {
        (Type::Natural, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual) => Some(DType::Bool),
        (Type::Natural, _) => {
            let alike = alike(function, operands);
            let mut tensors =
                alike.iter().filter(|operand| matches!(operand, Operand::Input(_) | Operand::Step(..))).peekable();
            if tensors.peek().is_some() {
                tensors.find_map(|operand| step.dtype(dtype, operand))
            } else {
                step.dtype(dtype, alike.first()?)
            }
        }
        _ => step.dtype(dtype, &Operand::Absent),
    }
}

pub fn combine(step: &mut Step, function: Binary, operands: &[Operand], rule: Broadcast, dtype: Option<DType>) -> Rule {
    if !rule.mixed_types {
        step.same_dtype(alike(function, operands))?;
    }
    let given = operands.iter().filter_map(|operand| Some((operand, step.get(operand)?))).collect_vec();
    let placed = given
        .iter()
        .map(|(operand, info)| Some(operand_of(step, operand, info.shape.clone()?)))
        .collect::<Option<Vec<_>>>();
    let Some(mut placed) = placed else {
        let first = given.first().and_then(|(_, info)| info.shape.clone());
        return first.filter(|_| rule.stretch != Stretch::Any).map(Info::from).ok_or(Stop::Upstream);
    };
    let shape = broadcast(step, BroadcastKind::Elementwise(function), rule, &mut placed)?;
    let spread = |((_, info), operand): (&(&Operand, Info), &Aligned)| {
        Picks::repeating(&operand.shape, operand.offset, &shape)?.from(info.values.as_ref()?)
    };
    let columns = given.iter().zip(&placed).map(spread).collect::<Option<Vec<_>>>();
    let values = columns.and_then(|columns| {
        let element = |at: usize| match (function, &columns[..]) {
            (Binary::Select, [condition, yes, no]) => Some(condition.get(at)?.select(yes.get(at)?, no.get(at)?)),
            _ => columns[1..]
                .iter()
                .try_fold(columns[0][at].clone(), |total, column| Some(total.binary(function, column.get(at)?))),
        };
        (0..columns.first()?.len()).map(|at| Some(element(at)?.cast(dtype))).collect()
    });
    Ok(with_values(shape, known(values)))
}

pub fn expand(step: &mut Step, input: &Operand, target: &Operand) -> Rule {
    let (shape, values) = step.data(input)?;
    let asked: Shape =
        step.sizes(target)?.into_iter().map(|axis| if axis.size.is(-1) { 1.into() } else { axis }).collect();
    step.refuse_negative(Clash::Operand, target, &asked)?;
    let mut placed = [operand_of(step, input, shape), operand_of(step, target, asked)];
    let result = broadcast(step, BroadcastKind::Expand, Broadcast::NUMPY, &mut placed)?;
    let values = values.and_then(|values| Picks::repeating(&placed[0].shape, placed[0].offset, &result)?.from(&values));
    Ok(with_values(result, values))
}

/// An operand that has yet to be placed.
pub fn operand_of(step: &Step, operand: &Operand, shape: Shape) -> Aligned {
    let is_constant = step.get(operand).is_some_and(|info| info.dependence == Dependence::Nothing);
    Aligned { tensor: step.tensor(operand), shape, offset: 0, stretched: Vec::new(), is_constant }
}

/// Places the operands, works out the result's shape and records how it came about.
pub fn broadcast(step: &mut Step, kind: BroadcastKind, rule: Broadcast, operands: &mut [Aligned]) -> Rule<Shape> {
    let first = operands.first().ok_or(Stop::Because(Reason::NoRule))?.shape.clone();
    if operands[1..].iter().all(|operand| operand.shape.has_same_sizes(&first)) {
        let lead = operands.iter().find(|operand| !operand.is_constant).map_or(first, |operand| operand.shape.clone());
        return Ok(lead);
    }
    let rank = place(step, rule.align, operands)?;
    let columns: Result<Vec<_>, _> =
        (0..rank).map(|column| meet(step, rule.stretch, operands, column).ok_or(column)).collect();
    let columns = match columns {
        // The runtime reads the others as flat arrays, so only their length matters.
        _ if rule.stretch == Stretch::Never && !counts_differ(operands) => return Ok(first),
        columns => columns.map(Shape::from),
    };
    if let Ok(result) = &columns {
        for operand in operands.iter_mut() {
            let is_stretched = |&column: &usize| {
                !result[column].size.is(1) && operand.axis_at(column).is_none_or(|axis| axis.size.is(1))
            };
            operand.stretched = (0..rank).filter(is_stretched).collect();
        }
        if kind == BroadcastKind::Expand {
            operands[1].stretched.clear();
        }
    }
    let fact = BroadcastFact {
        kind,
        rule,
        operands: operands.to_vec(),
        rank,
        result: columns.clone().ok(),
        clash: columns.as_ref().err().copied(),
    };
    let is_attribute = |operand: &Aligned| operand.tensor.is_none() && operand.shape.is_empty();
    let with_attribute_only = operands.iter().filter(|operand| !is_attribute(operand)).count() < 2;
    if !with_attribute_only
        && step
            .facts
            .broadcast
            .as_ref()
            .is_none_or(|earlier| earlier.clash.is_none() && (fact.clash.is_some() || !earlier.stretches()))
    {
        step.facts.broadcast = Some(Box::new(fact));
    }
    columns.map_err(|column| {
        let in_column = operands
            .iter()
            .filter_map(|operand| Some(Side { tensor: operand.tensor, axis: operand.axis_at(column)?.clone() }));
        let may_stretch =
            |position: usize| rule.stretch == Stretch::Any || (position > 0 && rule.stretch == Stretch::OntoFirst);
        let sides = in_column.enumerate().filter(|(position, side)| !side.axis.size.is(1) || !may_stretch(*position));
        let sides = sides.map(|(_, side)| side).dedup_by(|a, b| a.axis.size == b.axis.size).take(2).collect_vec();
        let detail = match &sides[..] {
            [a, b] => format!("{} meets {} on axis {column}", a.axis.size, b.axis.size),
            _ => format!("only one operand has axis {column}"),
        };
        step.fail_between(Clash::Broadcast, detail, sides)
    })
}

fn counts_differ(operands: &[Aligned]) -> bool {
    let count = operands[0].shape.element_count();
    operands[1..].iter().any(|operand| operand.shape.element_count().equals(&count) == Some(false))
}

/// Sets each operand's offset and gives the result's rank.
fn place(step: &mut Step, align: Align, operands: &mut [Aligned]) -> Rule<usize> {
    let widest = operands
        .iter()
        .rev()
        .map(|operand| &operand.shape)
        .max_by_key(|shape| shape.len())
        .cloned()
        .unwrap_or_default();
    let rank = widest.len();
    for operand in operands.iter_mut().filter(|operand| operand.shape.len() < rank) {
        let last = rank - operand.shape.len();
        operand.offset = match (align, &operand.shape[..]) {
            (Align::Last | Align::At(..0), _) => last,
            (Align::At(axis), own) => {
                let needed = own.iter().rposition(|axis| !axis.size.is(1)).map_or(0, |position| position + 1);
                if needed > 0 && (axis as usize).saturating_add(needed) > rank {
                    return Err(step.fail(
                        Clash::Broadcast,
                        format!("{} placed at axis {axis} runs past the end of {widest}", operand.shape),
                    ));
                }
                (axis as usize).min(rank)
            }
            (Align::First, [only]) if !only.size.is(1) => match only.size.equals(&widest[0].size) {
                Some(true) => 0,
                Some(false) => last,
                // Undecided, so go by the end that it is known to fit.
                None if only.size.is_same(&widest[rank - 1].size) => last,
                None => 0,
            },
            (Align::First, _) => 0,
        };
    }
    Ok(rank)
}

/// The result's axis in one column; None where the sizes clash.
fn meet(step: &mut Step, stretch: Stretch, operands: &[Aligned], column: usize) -> Option<Axis> {
    let one = Axis::from(1);
    let at = |operand| Aligned::axis_at(operand, column).unwrap_or(&one);
    let mut result = at(&operands[0]).clone();
    let mut leads_with_constant = operands[0].is_constant;
    for operand in &operands[1..] {
        let axis = at(operand);
        let (a, b) = (&result.size, &axis.size);
        if a.is_same(b) {
            if (leads_with_constant && !operand.is_constant && axis.origin.is_some()) || result.origin.is_none() {
                (result, leads_with_constant) =
                    (axis.clone().with_role(axis.role.or(result.role)), operand.is_constant);
            }
            continue;
        }
        if b.is(1) && stretch != Stretch::Never {
            continue;
        }
        if a.is(1) && stretch == Stretch::Any {
            (result, leads_with_constant) = (axis.clone(), operand.is_constant);
            continue;
        }
        let may_be_one = |size: &Dim| size.equals(&Dim::ONE) != Some(false);
        let (a_may_stretch, b_may_stretch) =
            (stretch == Stretch::Any && may_be_one(a), stretch != Stretch::Never && may_be_one(b));
        if a.equals(b) == Some(false) && !a_may_stretch && !b_may_stretch {
            return None;
        }
        step.need(Clash::Broadcast, a, b);
        let is_loose = |size: &Dim| size.is_unknown() || size.why_unknown().is_some();
        result = match (a_may_stretch, b_may_stretch) {
            (false, false) if stretch == Stretch::Any && b.weight() < a.weight() => axis.clone(),
            (false, _) => result,
            (true, false) => axis.clone(),
            // A size that depends on values may be 0, and 0 with 1 gives 0.
            (true, true) if is_loose(a) || is_loose(b) => result.resized(Dim::UNKNOWN),
            (true, true) => match a.greater(b) {
                larger if larger.is_same(b) => axis.clone(),
                larger => Axis { size: larger, ..result },
            },
        };
    }
    Some(result)
}
