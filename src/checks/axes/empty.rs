//! The `reduce-axis-empty` rule.

use super::{SILENT, has_sibling, on_activations};
use crate::checks::{Context, Finding, Rule, flow, name_axes};
use crate::model::{Binary, Category, DType, OpId, ProblemKind, Reduction, Semantics, Severity, TensorId, Unary};
use crate::shapes::{AxesFact, AxesKind, Axis, Role, Shape};

pub static RULE: Rule = Rule {
    name: "reduce-axis-empty",
    what: "A reduction without axes collapses a whole tensor to one number, which is then used in further computation.",
    why: "Most formats read missing axes as \"all\", so a lost attribute still runs. Some converters write such a list out as \
          every axis, and ncnn ignores listed axes unless `reduce_all` is 0. Vectors, losses, conditions and the ranges of \
          dynamic quantisation are spared. An overall maximum that serves as a bound or an offset is a note.",
    example: "ReduceMean of [2, 16, 40, 56] with no axes, subtracted to centre each channel.",
    fix: "List the axes.",
    messages: &[],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let mut findings = context.problems(&RULE, ProblemKind::ReduceAxisEmpty);
    let reported: rustc_hash::FxHashSet<_> = findings.iter().filter_map(|finding| finding.op).collect();
    findings.extend(on_activations(context).filter_map(|(op, fact, shape)| {
        let AxesKind::Reduce(function) = fact.kind else { return None };
        let is_listed = !fact.written.as_ref()?.is_empty();
        if fact.resolved.len() != shape.len() || reported.contains(&op) {
            return None;
        }
        let shape = if is_listed { shape } else { before_flattening(context, fact.input?).unwrap_or(shape) };
        if shape.sizes().filter(|size| !size.is(1)).count() < 2 {
            return None;
        }
        let user = spreads_back(context, op)?;
        let severity = match function {
            Reduction::Max if is_meant_as_bound(context, fact, Reduction::Min, user) => Severity::Note,
            Reduction::Min if is_meant_as_bound(context, fact, Reduction::Max, user) => Severity::Note,
            _ => Severity::Warning,
        };
        let (axes, user) = (if is_listed { "lists every axis" } else { "has no axes" }, context.named(user));
        let predicate = format!("{axes}, so it reduces all of {shape} to one number, which {user} then uses. {SILENT}");
        let spatial: Vec<_> =
            (0..shape.len()).filter(|&at| matches!(shape[at].role, Some(Role::Height | Role::Width))).collect();
        let example = if spatial.is_empty() { vec![shape.len() - 1] } else { spatial };
        let help = format!("List only the axes that were meant, such as {}.", name_axes(shape, &example));
        Some(context.finding(&RULE, severity, op, &predicate, help))
    }));
    findings
}

/// PyTorch exports a norm without axes as that of the flattened tensor.
fn before_flattening<'a>(context: &Context<'a>, vector: TensorId) -> Option<&'a Shape> {
    let op = context.model[vector].producer.filter(|_| context.shapes[vector].rank() == Some(1))?;
    let [Semantics::Reshape { .. }] = context.steps(op) else { return None };
    context.shape(context.model[op].input(0)?)
}

/// An overall extreme is usual as one end of a range, as a limit to clamp to, and as an offset for another tensor.
fn is_meant_as_bound(context: &Context, fact: &AxesFact, opposite: Reduction, user: OpId) -> bool {
    let is_like_source =
        |tensor| context.shape(tensor).zip(fact.shape.as_ref()).is_some_and(|(own, source)| own.has_same_sizes(source));
    match context.steps(user) {
        _ if context.shapes[user].conflict.is_some() => false,
        [Semantics::Elementwise { function: Binary::Min | Binary::Max, .. }, ..] => true,
        [Semantics::Map { function: Unary::Clip, .. }] => true,
        [Semantics::Elementwise { .. }, ..] => {
            has_sibling(context, fact, opposite) || !context.model[user].input_tensors().any(is_like_source)
        }
        _ => false,
    }
}

/// The op that treats the single number as a tensor of features, unless that is part of quantising one.
fn spreads_back(context: &Context, reduction: OpId) -> Option<OpId> {
    let is_float = |tensor: TensorId| context.shapes[tensor].dtype.is_some_and(DType::is_float);
    let is_single = |tensor: TensorId| context.shape(tensor).is_some_and(|shape| shape.sizes().all(|size| size.is(1)));
    let readers = flow::readers(context, reduction, |tensor| is_float(tensor) && is_single(tensor));
    let quantises = |op: &OpId| {
        context
            .steps(*op)
            .iter()
            .any(|step| matches!(step, Semantics::Map { function: Unary::Round | Unary::Quantize, .. }))
    };
    let uses_as_features = |&op: &OpId| {
        let is_layer = |step: &Semantics| {
            step.category() == Category::Layer || matches!(step, Semantics::Map { function: Unary::Sigmoid, .. })
        };
        // A loss may be weighted for each sample.
        let is_weighted = |shape: &Shape| {
            matches!(context.steps(op), [Semantics::Elementwise { function: Binary::Mul, .. }])
                && matches!(shape[..], [Axis { role: Some(Role::Batch), .. }])
        };
        let spreads = |output| {
            is_float(output) && context.shape(output).is_some_and(|shape| !is_weighted(shape)) && !is_single(output)
        };
        context.shapes[op].conflict.is_some()
            || context.steps(op).iter().any(is_layer)
            || context.model[op].output_tensors().any(spreads)
    };
    let user = readers.iter().copied().find(uses_as_features)?;
    let next = context.model[user].output_tensors().flat_map(|output| context.model.consumers(output));
    (!readers.iter().chain(next).any(quantises)).then_some(user)
}
