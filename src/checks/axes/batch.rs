//! The `reduce-axis-batch` rule.

use super::{SILENT, likely_axis, on_activations};
use crate::checks::context::name_axes;
use crate::checks::{Context, Finding, Rule, cause, flow};
use crate::model::{AxisFunction, Category, DeclaredDim, OpId, Severity, TensorId};
use crate::shapes::{AxesKind, Axis, Origin, Role, Shape};

pub static RULE: Rule = Rule {
    name: "reduce-axis-batch",
    what: "An op reduces or normalises across the batch.",
    why: "Each sample's result then depends on the others, so a test with one sample passes and a real batch is wrong. A batch \
          fixed at 1, time-major tensors, tables of pairs and losses are spared. An input's first axis is taken to be \
          its batch unless a name or the shape says otherwise.",
    example: "Softmax along axis 0 of [batch, 20].",
    fix: "Work along the feature or spatial axes.",
    messages: &[],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = on_activations(context).filter_map(|(op, fact, shape)| {
        let &batch = fact.resolved.iter().find(|&&at| shape[at].role == Some(Role::Batch) && !shape[at].size.is(1))?;
        let leaves_one_element = (0..shape.len()).all(|at| fact.resolved.contains(&at) || shape[at].size.is(1));
        let is_spared = match fact.kind {
            // A loss, or a case for `reduce-axis-empty`.
            AxesKind::Reduce(_) => leaves_one_element || ends_in_loss(context, op),
            AxesKind::TopK | AxesKind::Along(AxisFunction::Cumulative, _) => true,
            AxesKind::Along(..) => false,
        };
        if is_spared || pairs_samples(context, shape) {
            return None;
        }
        let others: Vec<_> = fact.resolved.iter().copied().filter(|&at| at != batch).collect();
        let mut help = match (&others[..], likely_axis(shape)) {
            ([], Some(axis)) => format!("Use {axis} instead."),
            ([], None) => RULE.fix.into(),
            _ => format!("Leave the batch out: use {}.", name_axes(shape, &others)),
        };
        if let Some(root) = cause::input_axis(context, &shape[batch]).filter(|root| !is_named(context, root)) {
            let input = context.quoted(root.tensor);
            help += &format!(" If axis {} of {input} is no batch but, say, time, all is well.", root.axis);
        }
        let predicate = format!(
            "works across the batch, axis {batch} of {shape}, so each sample's result depends on the others. {SILENT}"
        );
        let mut finding = context.finding(&RULE, Severity::Warning, op, &predicate, help);
        context.trace(&mut finding, &[(fact.input, &shape[batch])]);
        Some(finding)
    });
    findings.collect()
}

fn is_named(context: &Context, root: &Origin) -> bool {
    matches!(
        context.model[root.tensor].shape.as_ref().and_then(|shape| shape.get(root.axis)),
        Some(DeclaredDim::Named(_))
    )
}

/// Whether the statistic is only summed up further, as the use of each expert is in a balancing loss.
fn ends_in_loss(context: &Context, reduction: OpId) -> bool {
    let readers = flow::readers(context, reduction, |_| true);
    let results = || readers.iter().flat_map(|&op| context.model[op].output_tensors());
    let is_left = |&tensor: &TensorId| context.model.consumers(tensor).is_empty();
    let is_number = |tensor| context.shape(tensor).is_some_and(|shape| shape.element_count().is(1));
    results().any(is_number)
        && results().filter(is_left).all(|tensor| is_number(tensor) || !context.shapes[tensor].is_followed())
        && readers.iter().all(|&op| context.shapes.category(context.model, op) != Category::Layer)
}

/// Whether two axes each list an input's samples. They were then paired earlier: on purpose, or by a fault reported there.
fn pairs_samples(context: &Context, shape: &Shape) -> bool {
    let lists_samples = |axis: &&Axis| {
        let is_leading = |root: &Origin| root.axis == 0 && root.size.is_same(&axis.size) && !axis.size.is(1);
        axis.role.map_or_else(|| cause::input_axis(context, axis).is_some_and(is_leading), |role| role == Role::Batch)
    };
    shape.iter().filter(lists_samples).count() > 1
}
