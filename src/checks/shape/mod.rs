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

use super::Context;
use crate::shapes::{Aligned, Conflict};

/// An operand by name, for a sentence.
pub(super) fn operand_name(context: &Context, operand: &Aligned) -> String {
    operand.tensor.map_or("the constant".to_owned(), |tensor| context.quoted(tensor))
}

/// Whether the two sizes came from one, and were rounded or padded differently on the way.
fn have_diverged(context: &Context, conflict: &Conflict) -> bool {
    let [a, b] = &conflict.sides[..] else { return false };
    context.shapes.history(&a.axis).last().is_some_and(|root| context.shapes.history(&b.axis).last() == Some(root))
}
