//! Rules about the axes that an op reduces or normalises along.

pub mod batch;
pub mod duplicate;
pub mod empty;
pub mod form;
pub mod keepdims;
pub mod range;
pub mod runtime;
pub mod softmax_opset;
pub mod unit;

use super::Context;
use super::context::name_axes;
use crate::model::{DType, OpId, Reduction, Semantics, TensorId, Unary};
use crate::shapes::{AxesFact, AxesKind, Dependence, Role, Shape};

/// What the runtime does about a fault that is no error.
pub(super) const SILENT: &str = "It runs without a message";

/// The ops whose axes are known and valid, and whose input is a float activation.
fn on_activations<'a>(context: &'a Context) -> impl Iterator<Item = (OpId, &'a AxesFact, &'a Shape)> {
    context.axes().filter_map(|(op, fact)| {
        let input = &context.shapes[fact.input?];
        let is_quantised = matches!(input.dtype, Some(DType::Int8 | DType::Uint8));
        let is_activation =
            input.dependence == Dependence::Values && (is_quantised || input.dtype.is_some_and(DType::is_float));
        (is_activation && !fact.resolved.is_empty() && fact.out_of_range().is_none()).then_some((
            op,
            fact,
            fact.shape.as_ref()?,
        ))
    })
}

/// The likeliest axis to have been meant: the channels, or else the last that has several elements.
fn likely_axis(shape: &Shape) -> Option<String> {
    let candidates = shape.iter().enumerate().filter(|(_, axis)| !axis.size.is(1) && axis.role != Some(Role::Batch));
    let (position, _) = candidates.max_by_key(|(position, axis)| (axis.role == Some(Role::Channel), *position))?;
    Some(name_axes(shape, &[position]))
}

/// The tensor that this one is a copy of, in formats that give every reader or layout its own.
fn original(context: &Context, tensor: TensorId) -> TensorId {
    let copies = |&op: &OpId| {
        matches!(context.steps(op), [Semantics::Copies { .. } | Semantics::Map { function: Unary::Identity, .. }])
    };
    let earlier = |&tensor: &TensorId| context.model[context.model[tensor].producer.filter(copies)?].input(0);
    std::iter::successors(Some(tensor), earlier).take(4).last().unwrap_or(tensor)
}

/// Whether the same tensor is also reduced by `function`, along the same axes.
fn has_sibling(context: &Context, fact: &AxesFact, function: Reduction) -> bool {
    let Some(source) = fact.input.map(|input| original(context, input)) else { return false };
    let readers = |tensor: TensorId| context.model.consumers(tensor).iter().copied().take(16);
    let of_copies = readers(source).flat_map(|op| context.model[op].output_tensors().take(16)).flat_map(readers);
    readers(source).chain(of_copies).filter_map(|op| context.shapes[op].axes.as_deref()).any(|other| {
        other.kind == AxesKind::Reduce(function)
            && other.resolved == fact.resolved
            && other.input.is_some_and(|input| original(context, input) == source)
    })
}
