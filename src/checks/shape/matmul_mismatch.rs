//! The `matmul-mismatch` rule.

use crate::checks::{Context, Finding, Rule};
use crate::model::Clash;
use crate::shapes::Side;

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
        let fits_transposed = |own: &Side, other: &Side| {
            let tensor = own.tensor?;
            context.shape(tensor)?.sizes().rev().take(2).any(|size| size.is_same(&other.axis.size)).then_some(tensor)
        };
        let transposed = match &conflict.sides[..] {
            [left, right] => fits_transposed(right, left).or_else(|| fits_transposed(left, right)),
            _ => None,
        };
        let help = match transposed {
            Some(tensor) => format!("Swap the last two axes of {}: its other size would fit.", context.quoted(tensor)),
            None => "Change the weights to the size that arrives, or pool to a fixed size before this layer.".into(),
        };
        (format!("cannot multiply: {}", conflict.detail), help)
    })
}
