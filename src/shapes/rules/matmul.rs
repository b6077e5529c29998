//! Matrix products.

use super::elementwise::{broadcast, operand_of};
use super::reshape::merged;
use crate::model::{Broadcast, Clash, Operand, Type};
use crate::shapes::step::{Rule, Step};
use crate::shapes::{Axis, BroadcastKind, Shape, Side};

pub fn matmul(step: &mut Step, operands: [&Operand; 2], transpose: [bool; 2], dtype: &Type) -> Rule {
    if *dtype == Type::Natural {
        step.same_dtype(operands)?;
    }
    let shapes = [step.shape(operands[0])?, step.shape(operands[1])?];
    let [mut left, mut right] = shapes.each_ref().map(|shape| shape.to_vec());
    for (axes, transposed) in [&mut left, &mut right].into_iter().zip(transpose) {
        if let ([.., rows, columns], true) = (&mut axes[..], transposed) {
            std::mem::swap(rows, columns);
        }
    }
    let columns = if right.len() > 1 { right.pop() } else { None };
    let (Some(left_inner), Some(right_inner)) = (left.pop(), right.pop()) else {
        return Err(step.fail(Clash::MatMul, "an operand is a scalar".into()));
    };
    let rows = left.pop();
    let sides = [step.side(operands[0], &left_inner), step.side(operands[1], &right_inner)];
    let inner = step.agree(Clash::MatMul, sides, |a, b| {
        let [left, right] =
            [0, 1].map(|at| format!("{}{}", shapes[at], if transpose[at] { " transposed" } else { "" }));
        format!("{left} has rows of {a}, but {right} has columns of {b}")
    })?;
    let mut axes = match (left.is_empty(), right.is_empty()) {
        // One matrix applied to a batch is a layer, not a broadcast.
        (_, true) => left,
        (true, _) => right,
        _ => {
            let mut batches = [operand_of(step, operands[0], left.into()), operand_of(step, operands[1], right.into())];
            broadcast(step, BroadcastKind::MatMulBatch, Broadcast::NUMPY, &mut batches)?.to_vec()
        }
    };
    axes.extend(rows.into_iter().chain(columns));
    step.facts.work.push(axes.iter().chain([&inner]).map(|axis| axis.size.clone()).collect());
    Ok(axes.into())
}

pub fn dense(step: &mut Step, input: &Operand, axis: i64, inputs: Option<i64>, outputs: i64) -> Rule {
    let shape = step.shape(input)?;
    let axis = if axis == shape.len() as i64 { shape.len() } else { step.axis(axis, shape.len())? };
    let features = merged(&shape[axis..]);
    if let Some(inputs) = inputs {
        let sides = [step.side(input, &features), Side { tensor: None, axis: inputs.into() }];
        step.agree(Clash::MatMul, sides, |a, b| {
            format!("the input {shape} has {a} features, but the weights take {b}")
        })?;
    }
    let result: Shape = shape[..axis].iter().cloned().chain([Axis::from(outputs)]).collect();
    step.facts.work.push(result.sizes().cloned().chain([features.size]).collect());
    Ok(result.into())
}
