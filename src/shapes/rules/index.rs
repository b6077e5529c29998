//! Ops that take elements by index.

use super::pick::{Picks, with_values};
use crate::model::{Clash, Operand};
use crate::shapes::step::{Rule, Step, Stop, unknown_sizes};
use crate::shapes::{Reason, position};

pub fn gather(step: &mut Step, input: &Operand, indices: &Operand, axis: &Operand, batch_dims: i64) -> Rule {
    let ((shape, values), index_shape) = (step.data(input)?, step.shape(indices)?);
    let shared = usize::try_from(if batch_dims < 0 { batch_dims + index_shape.len() as i64 } else { batch_dims });
    let own = shared.ok().and_then(|shared| index_shape.get(shared..)).ok_or(Stop::Because(Reason::NoRule))?;
    let Some(axis) = step.scalar(axis).size.int() else {
        return unknown_sizes((shape.len() + own.len()).saturating_sub(1));
    };
    let axis = step.axis(axis, shape.len())?;
    let size = shape[axis].size.int().and_then(|size| usize::try_from(size).ok());
    let outside = size
        .zip(step.ints(indices))
        .and_then(|(size, all)| all.into_iter().find(|&index| position(index, size).is_none()));
    if let Some(index) = outside {
        let detail = format!("index {index} is outside axis {axis} of {shape}");
        return Err(step.fail_between(Clash::Operand, detail, vec![step.side(input, &shape[axis])]));
    }
    let values = values.filter(|_| batch_dims == 0).and_then(|values| {
        let size = size?;
        let positions =
            step.ints(indices)?.into_iter().map(|index| position(index, size)).collect::<Option<Vec<_>>>()?;
        Picks::all(&shape)?.keep(axis, positions)?.from(&values)
    });
    Ok(with_values([&shape[..axis], own, &shape[axis + 1..]].concat(), values))
}

pub fn gather_nd(step: &mut Step, input: &Operand, indices: &Operand, batch_dims: i64) -> Rule {
    let (shape, index_shape) = (step.shape(input)?, step.shape(indices)?);
    let Some((depth, outer)) = index_shape.split_last() else {
        return Err(step.fail(Clash::Operand, "the indices are a scalar".into()));
    };
    let addressed = (&depth.size + batch_dims).int().ok_or(Stop::Because(Reason::DependsOnValues))?;
    match usize::try_from(addressed).ok().and_then(|addressed| shape.get(addressed..)) {
        Some(inner) => Ok([outer, inner].concat().into()),
        None => {
            Err(step
                .fail(Clash::Operand, format!("the indices address {addressed} axes, but {shape} has {}", shape.len())))
        }
    }
}
