//! The `reduce-axis-range` rule.

use crate::checks::{Context, Finding, Rule, flow};
use crate::model::{OpId, Severity};
use crate::shapes::AxesFact;

pub static RULE: Rule = Rule {
    name: "reduce-axis-range",
    what: "An op is told to work along an axis that its input does not have.",
    why: "ONNX Runtime, Paddle and TFLite refuse it. MNN and ncnn skip the axis without a word, and TNN's Softmax wraps it round. \
          ncnn's axes do not count the batch.",
    example: "ReduceMean over axes [3, 4] of [1, 16, 72, 128]: the axes were counted from 1.",
    fix: "Count axes from 0, or from -1 at the end; or restore the axis that an earlier op dropped.",
    messages: &[
        "axis must be in [-rank, rank-1]",
        "is not in valid range",
        "'axis' must be in",
        "The reduce dim index",
        "Invalid axis",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.axes().filter_map(|(op, fact)| judge(context, op, fact)).collect()
}

fn judge(context: &Context, op: OpId, fact: &AxesFact) -> Option<Finding> {
    let (axis, shape) = (fact.out_of_range()?, fact.shape.as_ref()?);
    let rank = shape.len().max(1) as i64;
    let written = fact.written.as_deref().unwrap_or_default();
    let mut help = format!("Use an axis from 0 to {}, or from -{rank} to -1.", rank - 1);
    if axis == rank && written.iter().all(|&axis| (1..=rank).contains(&axis)) {
        let why =
            if context.model.batchless { "this runtime's axes do not count the batch" } else { "axes count from 0" };
        help += &format!(" {:?} is probably meant: {why}.", written.iter().map(|axis| axis - 1).collect::<Vec<_>>());
    }
    let predicate = format!("works along axis {axis}, but its input {shape} has only {} axes", shape.len());
    let mut finding = context.finding(&RULE, Severity::Error, op, &predicate, help);
    let maker = fact.input.and_then(|input| flow::makers(context, input).last());
    let wider = maker.and_then(|maker| {
        Some((maker, context.shape(context.model[maker].input(0)?).filter(|wider| wider.len() > shape.len())?))
    });
    finding.causes.extend(wider.map(|(maker, wider)| {
        format!("The rank fell from {} to {} at {}.", wider.len(), shape.len(), context.named(maker))
    }));
    Some(finding)
}
