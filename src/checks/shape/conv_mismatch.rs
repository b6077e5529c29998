//! The `conv-mismatch` rule.

use crate::checks::{Context, Finding, Rule};
use crate::model::Clash;
use crate::shapes::Role;

pub static RULE: Rule = Rule {
    name: "conv-mismatch",
    what: "A convolution's input has other channels than its filter takes.",
    why: "Some runtimes load the model and fail at the first run. TNN and ncnn do not check, and read out of bounds.",
    example: "A layer is pruned to 12 channels, and the next filter is still [32, 16, 3, 3].",
    fix: "Feed the layout that the op expects, or change the filter and the group count to match.",
    messages: &[
        "Input channels C is not equal to kernel channels * group",
        "The number of input's channels should be equal to filter's channels",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.conflicts(&RULE, Clash::Conv, |_, conflict| {
        let fits_elsewhere = match &conflict.sides[..] {
            [input, filter] => input.tensor.and_then(|tensor| context.shape(tensor)?.sizes().rposition(|size| size.is_same(&filter.axis.size))),
            _ => None,
        };
        let help = match (&conflict.sides[..], fits_elsewhere) {
            ([input, _], Some(axis)) if input.axis.role != Some(Role::Channel) => {
                format!("Axis {axis} of the input has the size that the filter takes, so the layout is probably wrong. Transpose the input.")
            }
            ([input, _], _) => format!("Make the filter and the group count take {} channels, or correct the layer before.", input.axis.size),
            _ => RULE.fix.into(),
        };
        (format!("cannot run: {}", conflict.detail), help)
    })
}
