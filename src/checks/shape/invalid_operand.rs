//! The `invalid-operand` rule.

use super::Remedy;
use crate::checks::{Context, Finding, Rule};
use crate::model::Clash;

pub static RULE: Rule = Rule {
    name: "invalid-operand",
    what: "An op is given an axis, an index, a list or a window that does not suit its input, or a size that comes out negative.",
    why: "The runtime refuses the op, or indexes out of bounds. The cause is usually an earlier op that dropped or added an axis, or an input that is too small.",
    example: "Transpose with perm [0, 2, 1, 3] on a tensor of rank 3.",
    fix: "Correct the attribute, or restore the axis that was lost.",
    messages: &[
        "Invalid attribute perm",
        "does not align with rank of input data",
        "indices element out of data bounds",
        "Invalid input shape",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.conflicts(&RULE, Clash::Operand, |_, conflict| {
        let help = if conflict.sides.is_empty() {
            RULE.fix
        } else {
            "Feed a larger input, or change the op to suit this one."
        };
        (format!("cannot run: {}", conflict.detail), Remedy::OrResize(help.into()))
    })
}
