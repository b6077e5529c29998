//! The `broadcast-outer` rule.

use super::operand_name;
use crate::checks::axes::keepdims;
use crate::checks::{Context, Finding, Rule};
use crate::model::{Binary, OpId, Semantics, Severity, TensorId};
use crate::shapes::{Aligned, Axis, BroadcastFact, BroadcastKind, Dependence, Role};

pub static RULE: Rule = Rule {
    name: "broadcast-outer",
    what: "Operands of different ranks both stretch, so the result is larger than either.",
    why: "The op runs, and pairs every element with every other. It is a warning where the same size lands on two axes, or \
          a per-channel constant misses the channel axis, and otherwise a note. Masks, position grids, pairwise \
          differences and operands of equal rank are spared.",
    example: "A prediction [8, 1] minus a target [8] gives [8, 8].",
    fix: "Squeeze or unsqueeze one side, so that both have the same rank.",
    messages: &[],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.broadcasts().filter_map(|(op, fact)| judge(context, op, fact)).collect()
}

fn judge(context: &Context, op: OpId, fact: &BroadcastFact) -> Option<Finding> {
    let (BroadcastKind::Elementwise(function), [a, b], Some(result)) = (fact.kind, &fact.operands[..], &fact.result)
    else {
        return None;
    };
    let (low, high) = if a.shape.len() < b.shape.len() { (a, b) } else { (b, a) };
    if low.shape.len() == high.shape.len() {
        return None;
    }
    let (low_name, high_name) = (operand_name(context, low), operand_name(context, high));
    let gives = format!("broadcasts {} and {} to {result}", a.shape, b.shape);
    let warn = |reason: String, help: String| {
        Some(context.finding(&RULE, Severity::Warning, op, &format!("{gives}: {reason}"), help))
    };

    if let Some(channel) = missed_channel(low, high) {
        let wanted =
            (0..high.shape.len()).map(|at| if at == channel { low.shape[0].size.to_string() } else { "1".into() });
        let help = format!("Reshape {low_name} to [{}].", wanted.collect::<Vec<_>>().join(", "));
        return warn(
            format!("the per-channel constant lands on axis {}, not on the channel axis {channel}", low.offset),
            help,
        );
    }
    let is_activation = |operand: &Aligned| {
        operand.tensor.is_some_and(|tensor| context.shapes[tensor].dependence == Dependence::Values)
    };
    let is_batch = |operand: &Aligned| operand.stretched.iter().any(|&column| result[column].role == Some(Role::Batch));
    let is_suspect = match function {
        Binary::Add | Binary::Sub | Binary::SquaredDifference => {
            (is_activation(low) || low.is_constant) && is_activation(high)
        }
        // Times a constant, this is how scales and rotary tables are applied.
        Binary::Mul | Binary::Div | Binary::Pow => is_activation(low) && is_activation(high),
        // Comparisons, minima and maxima make masks and overlaps, unless they pair up samples.
        _ => is_batch(low) && is_batch(high),
    };
    if !fact.outgrows_operands() || !is_suspect || keepdims::shifted(context, fact).is_some() {
        return None;
    }
    if before_reshaping(context, low.tensor?) == before_reshaping(context, high.tensor?) {
        return None;
    }
    let alike = |x: &Axis, y: &Axis| x.size.is_same(&y.size) || (x.role == Some(Role::Batch) && y.role == x.role);
    let twice = low
        .stretched
        .iter()
        .flat_map(|&i| high.stretched.iter().map(move |&j| (i, j)))
        .find(|&(i, j)| alike(&result[i], &result[j]));
    let help = format!("Unsqueeze {low_name} or squeeze {high_name}, so that both have the same rank.");
    match twice {
        Some((i, j)) => warn(
            format!(
                "the size {} lands on axes {} and {}, so every element is paired with every other",
                result[i].size,
                i.min(j),
                i.max(j)
            ),
            help,
        ),
        None => Some(context.finding(
            &RULE,
            Severity::Note,
            op,
            &format!("{gives}, which is larger than either"),
            format!("If that is not meant: {help}"),
        )),
    }
}

/// The channel axis, where a constant vector as long as it lands on a spatial axis instead.
fn missed_channel(vector: &Aligned, image: &Aligned) -> Option<usize> {
    let [only] = &vector.shape[..] else { return None };
    let channel =
        image.shape.iter().position(|axis| axis.role == Some(Role::Channel) && axis.size.is_same(&only.size))?;
    let lands_on_space = matches!(image.axis_at(vector.offset)?.role, Some(Role::Height | Role::Width));
    (vector.is_constant && !only.size.is(1) && lands_on_space).then_some(channel)
}

/// `x[:, None] - x` is pairwise on purpose, and both operands lead back to `x`.
fn before_reshaping(context: &Context, tensor: TensorId) -> TensorId {
    let producer = context.model[tensor].producer;
    let reshaped =
        producer.filter(|&op| matches!(context.steps(op), [Semantics::Unsqueeze { .. } | Semantics::Reshape { .. }]));
    reshaped.and_then(|op| context.model[op].input(0)).unwrap_or(tensor)
}
