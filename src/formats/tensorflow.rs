//! The meaning of the TensorFlow ops that other formats inherit.

use crate::model::{DType, MAX_RANK, Operand, Output, Part, Plan, Semantics, Size, SliceMasks, Type};

/// The axis counts in the result, which has one more than the indices.
pub fn one_hot(dtype: impl Into<Type>, indices: Operand, depth: Size, axis: i64) -> Output {
    let split = if axis < 0 { Some(axis + 1).filter(|&split| split != 0) } else { Some(axis) };
    let after = split.map(|split| Part::Span(indices.clone(), split, None));
    Output::new(dtype, [Part::Span(indices, 0, split), depth.into()].into_iter().chain(after))
}

/// Moves blocks of `count` spatial axes, from `first` on, into the batch if `folds`, and otherwise back out of it.
pub fn space_batch(
    input: Operand,
    first: i64,
    count: i64,
    [block, margins]: [&Operand; 2],
    folds: bool,
) -> Option<Output> {
    let axes = (count <= MAX_RANK as i64).then_some(0..count)?;
    let block = |at| Size::Value(block.clone(), at);
    let blocks = axes.clone().map(block).reduce(|product, size| product * size)?;
    let batch = Size::Dim(input.clone(), 0);
    let spatial = axes.map(|at| {
        let size = Size::Dim(input.clone(), first + at);
        let margin = Size::Value(margins.clone(), 2 * at) + Size::Value(margins.clone(), 2 * at + 1);
        Part::One(if folds { (size + margin) / block(at) } else { size * block(at) - margin })
    });
    let leading =
        [Part::One(if folds { batch * blocks } else { batch / blocks }), Part::Span(input.clone(), 1, Some(first))];
    let shape = leading.into_iter().chain(spatial).chain([Part::Span(input.clone(), first + count, None)]);
    Some(Output::new(input.clone(), shape))
}

/// The boxes, classes, scores and count that SSD post-processing gives.
pub fn detections(batch: Size, boxes: Size) -> Vec<Output> {
    let list = Output::new(DType::Float32, [batch.clone(), boxes.clone()]);
    vec![Output::new(DType::Float32, [batch, boxes, 4.into()]), list.clone(), list, Output::new(DType::Float32, [1])]
}

pub fn zeros_like(input: Operand) -> Plan {
    let mut plan = Plan::default();
    let shape = plan.push(Semantics::ShapeOf { input: input.clone(), start: 0, end: None, dtype: DType::Int64 });
    plan.then(Semantics::Fill { shape, value: Operand::Int(0), dtype: input.into() })
}

pub fn slice_masks([begin, end, ellipsis, new_axis, shrink]: [i64; 5]) -> SliceMasks {
    SliceMasks { begin, end, ellipsis, new_axis, shrink }
}
