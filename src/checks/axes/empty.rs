//! The `reduce-axis-empty` rule.

use super::on_activations;
use crate::checks::{Context, Finding, Rule, flow, name_axes};
use crate::model::{Category, DType, OpId, ProblemKind, Semantics, Severity, TensorId, Unary};
use crate::shapes::{AxesKind, Role};

pub static RULE: Rule = Rule {
    name: "reduce-axis-empty",
    what: "A reduction without axes collapses a whole tensor to one number, which is then used in further computation.",
    why: "Most formats read missing axes as \"all\", so a lost attribute still runs. Some converters write such a list out as \
          every axis, and ncnn ignores listed axes unless `reduce_all` is 0. Vectors, losses, conditions and the ranges of \
          dynamic quantisation are spared.",
    example: "ReduceMean of [2, 16, 40, 56] with no axes, subtracted to centre each channel.",
    fix: "List the axes.",
    messages: &[],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let mut findings = context.problems(&RULE, ProblemKind::ReduceAxisEmpty);
    let reported: rustc_hash::FxHashSet<_> = findings.iter().filter_map(|finding| finding.op).collect();
    findings.extend(on_activations(context).filter_map(|(op, fact, shape)| {
        let collapses_all = matches!(fact.kind, AxesKind::Reduce(_)) && fact.resolved.len() == shape.len();
        if !collapses_all || shape.sizes().filter(|size| !size.is(1)).count() < 2 || reported.contains(&op) {
            return None;
        }
        let user = spreads_back(context, op)?;
        let axes = if fact.written.as_ref()?.is_empty() {
            "has no axes, so it reduces"
        } else {
            "lists every axis, so it reduces"
        };
        let predicate = format!("{axes} all of {shape} to one number, which {} then uses", context.named(user));
        let spatial: Vec<_> =
            (0..shape.len()).filter(|&at| matches!(shape[at].role, Some(Role::Height | Role::Width))).collect();
        let example = if spatial.is_empty() { vec![shape.len() - 1] } else { spatial };
        let help = format!("List only the axes that were meant, such as {}.", name_axes(shape, &example));
        Some(context.finding(&RULE, Severity::Warning, op, &predicate, help))
    }));
    findings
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
        let spreads = |output| is_float(output) && context.shape(output).is_some() && !is_single(output);
        context.shapes[op].conflict.is_some()
            || context.steps(op).iter().any(is_layer)
            || context.model[op].output_tensors().any(spreads)
    };
    let user = readers.iter().copied().find(uses_as_features)?;
    let next = context.model[user].output_tensors().flat_map(|output| context.model.consumers(output));
    (!readers.iter().chain(next).any(quantises)).then_some(user)
}
