//! The `reduce-axis-unit` rule.

use super::{SILENT, has_sibling, likely_axis, on_activations, original};
use crate::checks::context::name_axes;
use crate::checks::{Context, Finding, Rule, cause, flow};
use crate::model::{AxisFunction, Binary, Category, OpId, PoolExtent, Reduction, Semantics, Severity, TensorId, Unary};
use crate::shapes::{AxesFact, AxesKind, Axis, Dependence, Role};

pub static RULE: Rule = Rule {
    name: "reduce-axis-unit",
    what: "A softmax, an argmax or a normalisation works over exactly one element.",
    why: "Its result is then the same whatever the input. Sums and means that only drop an axis are spared, and so are attention \
          over a single token, the best class of a one-class detector, and sizes that are 1 only for a small input.",
    example: "Softmax along the last axis of [batch, seq, 1] is 1 everywhere.",
    fix: "Work along the axis that has several elements. For a single class, use a sigmoid.",
    messages: &[],
    check,
};

const LOST: &str = "the input's values are lost";
const SIGN_ONLY: &str = "only the input's sign is kept";

fn check(context: &Context) -> Vec<Finding> {
    let findings = on_activations(context).filter_map(|(op, fact, shape)| {
        let mut axes = fact.resolved.iter().map(|&at| &shape[at]);
        if !axes.all(|axis| axis.size.is(1) && !is_one_by_chance(context, axis)) {
            return None;
        }
        let result = match fact.kind {
            AxesKind::Along(AxisFunction::Softmax | AxisFunction::Hardmax, _) => "every result is the same constant",
            AxesKind::Reduce(Reduction::ArgMax) if has_sibling(context, fact, Reduction::Max) => return None,
            AxesKind::Reduce(Reduction::ArgMax | Reduction::ArgMin) => "every result is 0",
            AxesKind::Along(AxisFunction::Normalize, _) => LOST,
            AxesKind::Along(AxisFunction::Scale, _) => SIGN_ONLY,
            AxesKind::Reduce(function) => normalises_by_hand(context, op, fact, function)?,
            _ => return None,
        };
        // Pairs, scores of beams and the like, in a file whose converter wrote 1 for an input's open first size.
        let is_leading = |&at: &usize| {
            cause::is_inserted(context, &shape[at])
                || cause::input_axis(context, &shape[at]).is_some_and(|root| root.axis == 0)
        };
        let is_placeholder = shape.element_count().is(1) && fact.resolved.iter().all(is_leading);
        if is_placeholder || is_single_token_attention(context, op, fact.input?) {
            return None;
        }
        let classifies = result != LOST && result != SIGN_ONLY;
        let for_one_class = match fact.kind {
            AxesKind::Reduce(_) => "compare its score with a threshold",
            _ => "use a sigmoid",
        };
        let is_one_class = classifies && shape[fact.resolved[0]].role == Some(Role::Channel);
        let help = match (likely_axis(shape).filter(|_| !is_one_class), classifies) {
            (Some(axis), true) => format!("Use {axis} instead. If there really is one class, {for_one_class}."),
            (Some(axis), false) => format!("Normalise along {axis} instead."),
            (None, true) => format!("For a single class, {for_one_class}."),
            (None, false) => "Remove the normalisation, or move it before the op that leaves one element.".into(),
        };
        let axes = name_axes(shape, &fact.resolved);
        let predicate = format!("works along {axes} of {shape}, which has one element, so {result}. {SILENT}");
        Some(context.finding(&RULE, Severity::Warning, op, &predicate, help))
    });
    findings.collect()
}

/// What becomes of a tensor from which its own mean is subtracted, or that is divided by its own norm.
fn normalises_by_hand(context: &Context, op: OpId, fact: &AxesFact, function: Reduction) -> Option<&'static str> {
    let input = original(context, fact.input?);
    let (source, undoing, result): (_, &[_], _) = match (function, squared(context, input)) {
        (Reduction::Sum | Reduction::Mean, Some(base)) => (base, &[Binary::Div, Binary::Mul], SIGN_ONLY),
        (Reduction::L2 | Reduction::SumSquare, _) => (input, &[Binary::Div, Binary::Mul], SIGN_ONLY),
        (Reduction::Mean | Reduction::Max | Reduction::LogSumExp, _) => (input, &[Binary::Sub], LOST),
        _ => return None,
    };
    // The variance of what was centred over one element is a consequence, not a fault of its own.
    let is_centred = |op: OpId| applies(context, op, &[Binary::Sub]);
    if result == SIGN_ONLY && context.model[source].producer.is_some_and(is_centred) {
        return None;
    }
    let is_arithmetic = |tensor: TensorId| {
        context.model[tensor]
            .producer
            .is_some_and(|op| context.shapes.category(context.model, op) > Category::Reduction)
    };
    let undoes = |reader: OpId| {
        applies(context, reader, undoing)
            && context.model[reader].input_tensors().any(|tensor| original(context, tensor) == source)
    };
    flow::readers(context, op, is_arithmetic).into_iter().any(undoes).then_some(result)
}

fn applies(context: &Context, op: OpId, functions: &[Binary]) -> bool {
    let is_one =
        |step: &Semantics| matches!(step, Semantics::Elementwise { function, .. } if functions.contains(function));
    context.steps(op).iter().any(is_one)
}

/// The tensor that this one is the square of.
fn squared(context: &Context, tensor: TensorId) -> Option<TensorId> {
    let op = context.model[tensor].producer?;
    let [base, other] = [0, 1].map(|slot| context.model[op].input(slot).map(|input| original(context, input)));
    let is_square = matches!(context.steps(op), [Semantics::Map { function: Unary::Square, .. }])
        || applies(context, op, &[Binary::Pow])
        || applies(context, op, &[Binary::Mul]) && base == other;
    base.filter(|_| is_square)
}

/// The size is 1 only at the input sizes entered.
fn is_one_by_chance(context: &Context, axis: &Axis) -> bool {
    let shrinks = |step: &Semantics| match step {
        Semantics::Pool(pool) => matches!(pool.extent, PoolExtent::Window(_)),
        _ => matches!(step, Semantics::Conv(_) | Semantics::Concat { .. }) || step.category() == Category::Shape,
    };
    let origins = context.shapes.history(axis).map(|id| context.shapes.origin(id));
    let mut changes =
        origins.filter(|origin| origin.parent.is_some()).map(|origin| context.model[origin.tensor].producer);
    axis.role != Some(Role::Batch)
        && cause::varies(context, axis)
        && changes.all(|op| op.is_some_and(|op| context.steps(op).iter().any(shrinks)))
}

/// Scores that are a product of queries and keys, for one query or else to weigh a single value.
fn is_single_token_attention(context: &Context, softmax: OpId, scores: TensorId) -> bool {
    let Some(shape) = context.shape(scores).filter(|shape| shape.len() > 2) else { return false };
    let multiplies_activations = |op: OpId| {
        let is_activation = |&input: &TensorId| context.shapes[input].dependence == Dependence::Values;
        context.model[op].input_tensors().filter(is_activation).count() > 1
            && context.steps(op).iter().any(|step| matches!(step, Semantics::MatMul { .. } | Semantics::Einsum { .. }))
    };
    let is_weights = |tensor: TensorId| context.shape(tensor).is_some_and(|own| own.has_same_sizes(shape));
    let weighs_values = |op: OpId| {
        let is_transposed = |step: &Semantics| matches!(step, Semantics::MatMul { transpose: [true, _], .. });
        multiplies_activations(op)
            && context.model[op].input(0).is_some_and(is_weights)
            && !context.steps(op).iter().any(is_transposed)
    };
    flow::makers(context, scores).any(multiplies_activations)
        && (shape.sizes().rev().take(2).all(|size| size.is(1))
            || flow::readers(context, softmax, is_weights).into_iter().any(weighs_values))
}
