//! The `matmul-mismatch` rule.

use super::Remedy::{self, OrResize, Rewire};
use crate::checks::{Context, Finding, Rule};
use crate::model::{Clash, TensorId};
use crate::shapes::{Dependence, Dim, Side};

pub static RULE: Rule = Rule {
    name: "matmul-mismatch",
    what: "The inner sizes of a matrix product differ.",
    why: "The runtime refuses the op. After a flatten, this is how a model built for one image size fails at another.",
    example: "[2, 9, 32] times a weight stored as [64, 32], where [32, 64] was meant.",
    fix: "Transpose the operand that is stored the other way round, or feed the size that the layer was built for.",
    messages: &[
        "Incompatible dimensions for matrix multiplication",
        "MatMul dimension mismatch",
        "GEMM: Dimension mismatch",
        "First matrix's width must be equal",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.conflicts(&RULE, Clash::MatMul, |_, conflict| {
        let help = match &conflict.sides[..] {
            [left, right] => help(context, left, right),
            _ => OrResize(RULE.fix.into()),
        };
        (format!("cannot multiply: {}", conflict.detail), help)
    })
}

fn help(context: &Context, left: &Side, right: &Side) -> Remedy {
    let fits_transposed = |own: &Side, other: &Side| {
        let tensor = own.tensor?;
        context.shape(tensor)?.sizes().rev().take(2).any(|size| size.is_same(&other.axis.size)).then_some(tensor)
    };
    let fits_flattened = |&tensor: &TensorId| {
        context.shape(tensor).is_some_and(|shape| Dim::product(shape.sizes().skip(1)).is_same(&right.axis.size))
    };
    let is_weight =
        |side: &Side| side.tensor.is_none_or(|tensor| context.shapes[tensor].dependence == Dependence::Nothing);
    let (given, taken) = (&left.axis.size, &right.axis.size);
    if let Some(tensor) = fits_transposed(right, left).or_else(|| fits_transposed(left, right)) {
        Rewire(format!("Swap the last two axes of {}: its other size would fit.", context.quoted(tensor)))
    } else if let Some(tensor) = left.tensor.filter(fits_flattened) {
        Rewire(format!(
            "Flatten {} first: each sample has the {taken} features that are needed.",
            context.quoted(tensor)
        ))
    } else if is_weight(right) {
        OrResize(format!(
            "Give it {taken} features, by pooling to a fixed size if they vary, or use weights that take {given}."
        ))
    } else {
        OrResize("Make the two inner sizes equal.".into())
    }
}
