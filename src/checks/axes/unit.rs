//! The `reduce-axis-unit` rule.

use super::{likely_axis, on_activations};
use crate::checks::context::name_axes;
use crate::checks::{Context, Finding, Rule, flow};
use crate::model::{AxisFunction, Reduction, Semantics, Severity, TensorId};
use crate::shapes::{AxesKind, Axis, Dependence, Role};

pub static RULE: Rule = Rule {
    name: "reduce-axis-unit",
    what: "A softmax, an argmax or a normalisation works over exactly one element.",
    why: "Its result is then the same whatever the input. Sums and means that only drop an axis are spared, and so is attention \
          over a single token.",
    example: "Softmax along the last axis of [batch, seq, 1] is 1 everywhere.",
    fix: "Work along the axis that has several elements. For a single class, use a sigmoid.",
    messages: &[],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = on_activations(context).filter_map(|(op, fact, shape)| {
        let result = match fact.kind {
            AxesKind::Along(AxisFunction::Softmax | AxisFunction::Hardmax, _) => "every result is the same constant",
            AxesKind::Reduce(Reduction::ArgMax | Reduction::ArgMin) => "every result is 0",
            AxesKind::Along(AxisFunction::Normalize, _) => "the input's values are lost",
            AxesKind::Along(AxisFunction::Scale, _) => "only the input's sign is kept",
            _ => return None,
        };
        let mut axes = fact.resolved.iter().map(|&at| &shape[at]);
        if !axes.all(|axis| axis.size.is(1) && !is_one_by_chance(context, axis))
            || is_single_token_attention(context, fact.input?)
        {
            return None;
        }
        let is_one_class = matches!(fact.kind, AxesKind::Along(AxisFunction::Softmax, _))
            && shape[fact.resolved[0]].role == Some(Role::Channel);
        let help = match likely_axis(shape).filter(|_| !is_one_class) {
            Some(axis) => format!("Use {axis} instead. If there really is one class, use a sigmoid."),
            None => "For a single class, use a sigmoid.".into(),
        };
        let predicate =
            format!("works along {} of {shape}, which has one element, so {result}", name_axes(shape, &fact.resolved));
        Some(context.finding(&RULE, Severity::Warning, op, &predicate, help))
    });
    findings.collect()
}

/// The size is 1 only at the input sizes entered.
fn is_one_by_chance(context: &Context, axis: &Axis) -> bool {
    let Some(root) = context.shapes.history(axis).last().map(|id| context.shapes.origin(id)) else { return false };
    let input = &context.model[root.tensor];
    let is_open = input.shape.as_ref().and_then(|shape| shape.get(root.axis)?.fixed()).is_none();
    input.is_input && is_open && axis.role != Some(Role::Batch) && context.shapes.history(axis).count() == 1
}

fn is_single_token_attention(context: &Context, scores: TensorId) -> bool {
    let is_square = context
        .shape(scores)
        .is_some_and(|shape| shape.len() > 2 && shape.sizes().rev().take(2).all(|size| size.is(1)));
    is_square
        && flow::makers(context, scores).any(|op| {
            let activations = context.model[op]
                .input_tensors()
                .filter(|&input| context.shapes[input].dependence == Dependence::Values);
            activations.count() > 1
                && context
                    .steps(op)
                    .iter()
                    .any(|step| matches!(step, Semantics::MatMul { .. } | Semantics::Einsum { .. }))
        })
}
