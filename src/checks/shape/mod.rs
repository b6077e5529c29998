//! Rules about shapes and types that do not fit.

pub mod broadcast_mismatch;
pub mod broadcast_outer;
pub mod concat_mismatch;
pub mod conv_mismatch;
pub mod dtype_mismatch;
pub mod invalid_operand;
pub mod matmul_mismatch;
pub mod reshape_mismatch;
pub mod resize_size;
pub mod size_locked;

use itertools::Itertools;

use super::{Context, cause, flow};
use crate::model::{Align, Category, Clash, OpId, Operand, Semantics};
use crate::shapes::{Aligned, BroadcastFact, Conflict};

/// What to change about a clash.
pub(super) enum Remedy {
    /// The graph is miswired, so an input size at which it would run is a coincidence.
    Rewire(String),
    /// Other input sizes may do as well, and are added.
    OrResize(String),
}

/// What to change where an op's own condition fails.
pub(super) fn peculiar_help(context: &Context, conflict: &Conflict) -> String {
    let operand = conflict.sides.first().and_then(|side| side.tensor);
    match operand.map(|tensor| (context.quoted(tensor), context.shapes[tensor].shape_text())) {
        Some((name, _)) if conflict.clash == Clash::Dtype => format!("Cast {name} to that type first."),
        Some((name, shape)) => {
            format!("Change the op's weights or settings to suit {name} {shape}, or correct what gives it that shape.")
        }
        None => "Make the op's weights and settings agree with each other and with its input.".into(),
    }
}

/// An operand by name, for a sentence.
pub(super) fn operand_name(context: &Context, operand: &Aligned) -> String {
    operand.tensor.map_or("the constant".to_owned(), |tensor| context.quoted(tensor))
}

/// Whether the two sizes came from one, and were rounded or padded differently on the way.
fn have_diverged(context: &Context, conflict: &Conflict) -> bool {
    let [a, b] = &conflict.sides[..] else { return false };
    context.shapes.history(&a.axis).last().is_some_and(|root| context.shapes.history(&b.axis).last() == Some(root))
}

/// The operands of lowest and highest rank, where they differ.
///
/// For a runtime that aligns first axes, converters spell out NumPy's rule by reshaping to axes of size 1 in front. Those
/// do not count.
pub fn uneven<'a>(context: &Context, fact: &'a BroadcastFact) -> Option<(&'a Aligned, &'a Aligned)> {
    let rank = |operand: &Aligned| {
        let units = operand.shape.iter().take_while(|axis| axis.size.is(1) && fact.rule.align == Align::First);
        let maker = operand.tensor.and_then(|tensor| context.model[tensor].producer);
        let is_reshaped = || maker.is_some_and(|op| matches!(context.steps(op), [.., Semantics::Reshape { .. }]));
        operand.shape.len() - units.filter(|axis| is_reshaped() && cause::is_inserted(context, axis)).count()
    };
    let operands = fact.operands.iter().filter(|operand| !operand.shape.is_empty());
    operands.minmax_by_key(|operand| rank(operand)).into_option().filter(|(low, high)| rank(low) < rank(high))
}

/// The shape that a reshape is given, where it is all numbers.
fn literal_shape(context: &Context, op: OpId) -> Option<Vec<i64>> {
    context.steps(op).iter().find_map(|step| match step {
        Semantics::Reshape { input: Operand::Input(0), shape: Operand::Ints(sizes), .. } => Some(sizes.clone()),
        Semantics::Reshape { input: Operand::Input(0), shape: Operand::Input(slot), .. } => {
            context.shapes[context.model[op].input(*slot)?].ints()
        }
        _ => None,
    })
}

/// The layer that reads an op's result, once it has only been rearranged.
fn next_layer(context: &Context, op: OpId) -> Option<OpId> {
    let is = |op: OpId, category| context.shapes.category(context.model, op) == category;
    let readers =
        flow::readers(context, op, |tensor| context.model[tensor].producer.is_some_and(|op| is(op, Category::Shape)));
    readers.into_iter().find(|&reader| is(reader, Category::Layer))
}
