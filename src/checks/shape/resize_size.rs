//! The `resize-size` rule.

use super::Remedy;
use crate::checks::{Context, Finding, Rule};
use crate::model::{Clash, ProblemKind, Semantics};

pub static RULE: Rule = Rule {
    name: "resize-size",
    what: "A resize is given a list of sizes or scales of the wrong length.",
    why: "ONNX wants one entry per axis. MNN takes one per axis, or exactly two, which it reads as height and width even if \
          they are scales. Paddle and TFLite want only the spatial sizes. MNN's offline quantiser carries on after the \
          failure and crashes in the next convolution.",
    example: "Resize of [1, 16, 36, 64] with sizes [72, 128], in ONNX.",
    fix: "Give the number of entries that the runtime expects.",
    messages: &[
        "interp's shape should be length two",
        "must be same as rank of input",
        "input tensor's dimension does not match the scales",
        "OutSize's dim[0] must be 2",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let mut findings = context.conflicts(&RULE, Clash::Resize, |op, conflict| {
        let listed = context.steps(op).iter().find_map(|step| match step {
            Semantics::Resize(resize) => Some(resize.axes.as_ref()),
            _ => None,
        });
        let help = match listed {
            Some(Some(axes)) => format!("Give exactly one entry for each of the axes {axes:?}."),
            _ => "Give one entry for every axis. The batch and the channels count too: give them a scale of 1, or their own sizes.".into(),
        };
        (format!("cannot run: {}", conflict.detail), Remedy::Rewire(help))
    });
    findings.extend(context.problems(&RULE, ProblemKind::ResizeSize));
    findings
}
