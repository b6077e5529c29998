//! The `conv-mismatch` rule.

use super::Remedy::{self, OrResize, Rewire};
use crate::checks::{Context, Finding, Rule};
use crate::model::Clash;
use crate::shapes::{Role, Side};

pub static RULE: Rule = Rule {
    name: "conv-mismatch",
    what: "A convolution's input has other channels or another rank than its filter takes, or is smaller than its window.",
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
        let help = match &conflict.sides[..] {
            [input, filter] => help(context, input, filter),
            _ => OrResize(RULE.fix.into()),
        };
        (format!("cannot run: {}", conflict.detail), help)
    })
}

fn help(context: &Context, input: &Side, filter: &Side) -> Remedy {
    let (given, taken) = (&input.axis.size, &filter.axis.size);
    let fitting = input.tensor.and_then(|tensor| context.shape(tensor)?.sizes().rposition(|size| size.is_same(taken)));
    match fitting {
        Some(axis @ 1..) if input.axis.role != Some(Role::Channel) && !taken.is(1) => Rewire(format!(
            "Axis {axis} of the input has the size that the filter takes, so the layout is probably wrong. Transpose the input."
        )),
        _ if taken.is(1) => OrResize(format!(
            "For a depthwise convolution, set the group count to {given}. Otherwise feed one channel."
        )),
        _ => OrResize(format!(
            "Give it an input with {taken} channels, or make the filter and the group count take {given}."
        )),
    }
}
