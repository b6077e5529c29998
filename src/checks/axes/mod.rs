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
use crate::model::{DType, OpId};
use crate::shapes::{AxesFact, Dependence, Role, Shape};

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
