//! The `reduce-axis-batch` rule.

use super::{likely_axis, on_activations};
use crate::checks::context::name_axes;
use crate::checks::{Context, Finding, Rule};
use crate::model::{AxisFunction, Severity};
use crate::shapes::{AxesKind, Role};

pub static RULE: Rule = Rule {
    name: "reduce-axis-batch",
    what: "An op reduces or normalises across the batch.",
    why: "Each sample's result then depends on the others, so a test with one sample passes and a real batch is wrong. A batch \
          fixed at 1, time-major tensors and losses are spared.",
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
            AxesKind::Reduce(_) => leaves_one_element,
            AxesKind::TopK | AxesKind::Along(AxisFunction::Cumulative, _) => true,
            AxesKind::Along(..) => false,
        };
        // With the batch on two axes, the samples were paired earlier: on purpose, or by a fault reported there.
        if is_spared || shape.iter().filter(|axis| axis.role == Some(Role::Batch)).count() > 1 {
            return None;
        }
        let others: Vec<_> = fact.resolved.iter().copied().filter(|&at| at != batch).collect();
        let help = match (&others[..], likely_axis(shape)) {
            ([], Some(axis)) => format!("Use {axis} instead."),
            ([], None) => RULE.fix.into(),
            _ => format!("Leave the batch out: use {}.", name_axes(shape, &others)),
        };
        let predicate =
            format!("works across the batch, axis {batch} of {shape}, so each sample's result depends on the others");
        let mut finding = context.finding(&RULE, Severity::Warning, op, &predicate, help);
        context.trace(&mut finding, &[(fact.input, &shape[batch])]);
        Some(finding)
    });
    findings.collect()
}
