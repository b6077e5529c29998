//! Lists of tensors. Short lists are followed item by item; of others, only what all items share is kept.

use std::sync::Arc;

use super::pick::with_values;
use super::{control, rearrange};
use crate::model::{DType, GraphId, Operand, SequenceOp};
use crate::shapes::step::{Rule, Step, Stop};
use crate::shapes::value::MAX_VALUES;
use crate::shapes::*;

pub fn apply(step: &mut Step, op: &SequenceOp) -> Rule<Vec<Info>> {
    let only = match op {
        SequenceOp::Construct { items, dtype } => {
            let dtype = step.dtype(dtype, items.first().unwrap_or(&Operand::Absent));
            Info { dtype, ..listing(step, items.iter().filter_map(|item| step.get(item)).collect()) }
        }
        SequenceOp::Insert { sequence, item, position } => put(step, sequence, item, position, false)?,
        SequenceOp::Write { sequence, item, position } => put(step, sequence, item, position, true)?,
        SequenceOp::Erase { sequence, position } => {
            let list = list(step, sequence)?;
            match list.items.clone().zip(item_position(step, &list, position)) {
                Some((mut items, at)) => {
                    items.remove(at);
                    listing(step, items)
                }
                None => summary(&list.length - 1, list.item.clone()),
            }
        }
        SequenceOp::At { sequence, position } => {
            let list = list(step, sequence)?;
            list.items
                .as_ref()
                .zip(item_position(step, &list, position))
                .map_or(&list.item, |(items, at)| &items[at])
                .clone()
        }
        SequenceOp::Length { sequence } => {
            let length = list(step, sequence).map_or(Dim::UNKNOWN, |list| list.length.clone());
            Info { dtype: Some(DType::Int64), ..with_values(Shape::default(), Some([length.into()].into())) }
        }
        SequenceOp::Concat { sequence, axis, new_axis } => concat(step, sequence, *axis, *new_axis)?,
        SequenceOp::Split { input, axis, sizes, keep_dims } => split(step, input, *axis, sizes, *keep_dims)?,
        SequenceOp::Map { inputs, body } => return map(step, inputs, *body),
    };
    Ok(vec![only])
}

fn list(step: &Step, operand: &Operand) -> Rule<Arc<Sequence>> {
    step.info(operand)?.sequence.ok_or(Stop::Upstream)
}

fn item_position(step: &Step, list: &Sequence, operand: &Operand) -> Option<usize> {
    let index = if step.is_given(operand) { step.scalar(operand).size.int()? } else { -1 };
    position(index, list.items.as_ref()?.len())
}

fn summary(length: Dim, item: Info) -> Info {
    Info { dtype: item.dtype, sequence: Some(Arc::new(Sequence { length, item, items: None })), ..Info::default() }
}

fn listing(step: &Step, items: Vec<Info>) -> Info {
    let item =
        items.iter().cloned().reduce(|a, b| a.join(&b, step.unknown(Reason::DependsOnValues))).unwrap_or_default();
    let (length, dtype) = ((items.len() as i64).into(), item.dtype);
    let items = Some(items).filter(|items| items.len() <= MAX_VALUES);
    Info { dtype, sequence: Some(Arc::new(Sequence { length, item, items })), ..Info::default() }
}

fn put(step: &Step, sequence: &Operand, item: &Operand, position: &Operand, replaces: bool) -> Rule {
    let (list, item) = (list(step, sequence)?, step.info(item)?);
    let index = if step.is_given(position) { step.scalar(position).size } else { list.length.clone() };
    let appends = index.is_same(&list.length);
    let at = if appends { list.items.as_ref().map(Vec::len) } else { item_position(step, &list, position) };
    if let Some((mut items, at)) = list.items.clone().zip(at) {
        items.splice(at..at + usize::from(replaces && !appends), [item]);
        return Ok(listing(step, items));
    }
    let length = if replaces && !appends { list.length.greater(&(index + 1)) } else { &list.length + 1 };
    Ok(summary(
        length,
        if list.length.is(0) { item } else { list.item.join(&item, step.unknown(Reason::DependsOnValues)) },
    ))
}

fn concat(step: &mut Step, sequence: &Operand, axis: i64, new_axis: bool) -> Rule {
    let list = list(step, sequence)?;
    let joined = if let Some(items) = &list.items {
        let parts: Vec<_> = items.iter().map(|item| (step.tensor(sequence), item.clone())).collect();
        rearrange::join_along(step, &parts, Some(axis), new_axis)?
    } else {
        let mut axes = list.item.shape.as_ref().ok_or(Stop::Upstream)?.to_vec();
        let at = step.axis(axis, axes.len() + usize::from(new_axis))?;
        // A size that depends on values may differ from item to item under one symbol.
        match new_axis {
            true => axes.insert(at, list.length.clone().into()),
            false if axes[at].size.why_unknown().is_some() => axes[at] = Dim::UNKNOWN.into(),
            false => axes[at] = axes[at].resized(&axes[at].size * &list.length),
        }
        axes.into()
    };
    Ok(Info { dtype: list.item.dtype, ..joined })
}

fn split(step: &mut Step, input: &Operand, axis: i64, sizes: &Operand, keep_dims: bool) -> Rule {
    let (shape, dtype) = (step.shape(input)?, step.info(input)?.dtype);
    let at = step.axis(axis, shape.len())?;
    let whole = &shape[at];
    let part = |length: Option<Dim>| {
        let mut axes = shape.to_vec();
        axes.splice(at..=at, length.map(|length| whole.resized(length)));
        Info { dtype, ..axes.into() }
    };
    if !step.is_given(sizes) {
        return Ok(summary(whole.size.clone(), part(keep_dims.then_some(Dim::ONE))));
    }
    if !step.shape(sizes)?.is_empty() {
        return Ok(listing(step, step.sizes(sizes)?.into_iter().map(|length| part(Some(length.size))).collect()));
    }
    let each = step.scalar(sizes).size;
    let count = whole.size.ceil_div(&each);
    Ok(match count.int().filter(|&count| count <= MAX_VALUES as i64) {
        Some(count) => {
            listing(step, (0..count).map(|index| part(Some((&whole.size - &(&each * index)).lesser(&each)))).collect())
        }
        None if (&count * &each).is_same(&whole.size) => summary(count, part(Some(each))),
        None => summary(count, part(Some(Dim::UNKNOWN))),
    })
}

fn map(step: &mut Step, inputs: &[Operand], body: GraphId) -> Rule<Vec<Info>> {
    let length = list(step, inputs.first().unwrap_or(&Operand::Absent))?.length.clone();
    let item = |info: Info| info.sequence.as_ref().map(|list| list.item.clone()).unwrap_or(info);
    let arguments = inputs.iter().map(|input| step.info(input).map(item)).collect::<Rule<_>>()?;
    let outputs = control::run(step, body, arguments, Reach::Always, Reason::ChangesInLoop)?;
    Ok(outputs.into_iter().map(|item| summary(length.clone(), item)).collect())
}
