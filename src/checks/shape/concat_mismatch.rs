//! The `concat-mismatch` rule.

use super::have_diverged;
use crate::checks::{Context, Finding, Rule};
use crate::model::Clash;

pub static RULE: Rule = Rule {
    name: "concat-mismatch",
    what: "Tensors that are joined differ on an axis other than the one they are joined on, or the parts of a split do not add up.",
    why: "Most runtimes refuse the op. ncnn does not check, and corrupts its heap.",
    example: "A decoder joins an upsampled [1, 64, 26, 32] to a skip connection [1, 64, 25, 32].",
    fix: "Use an input size that every stride divides, match the branches' padding, or resize one branch to the other's size.",
    messages: &[
        "Non concat axis dimensions must match",
        "Can't merge shape info",
        "Error for concat size of op",
        "dimension of input[0] and input",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.conflicts(&RULE, Clash::Concat, |_, conflict| {
        let help = match have_diverged(context, conflict) {
            true => "Match the two branches' padding and strides, or resize one to the other's size.",
            false => "Check the axis, and give every part the same size on all other axes.",
        };
        (format!("cannot run: {}", conflict.detail), help.into())
    })
}
