//! The `softmax-opset` rule.

use super::on_activations;
use crate::checks::context::name_axes;
use crate::checks::{Context, Finding, Rule};
use crate::model::{AxisFunction, AxisSpan, Severity};
use crate::shapes::AxesKind;

pub static RULE: Rule = Rule {
    name: "softmax-opset",
    what: "Below ONNX opset 13, a softmax normalises over its axis and all later ones together.",
    why: "Frameworks, later opsets and most converters normalise over the one axis, so the same file gives different numbers in \
          different runtimes. Where only a later axis has several elements this is a note, since a backend may pick the wrong one.",
    example: "Softmax with axis 1 on [1, 5, 32, 48] at opset 11 sums to 1 over the whole image.",
    fix: "Export at opset 13 or later, or transpose the axis to the end first.",
    messages: &[],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = on_activations(context).filter_map(|(op, fact, shape)| {
        let AxesKind::Along(AxisFunction::Softmax | AxisFunction::Hardmax, AxisSpan::ToEnd) = fact.kind else {
            return None;
        };
        let wide: Vec<_> = fact.resolved.iter().copied().filter(|&at| !shape[at].size.is(1)).collect();
        let (named, spanned) = (name_axes(shape, &fact.resolved[..1]), name_axes(shape, &wide));
        let (severity, predicate) = match wide[..] {
            [_, _, ..] => (
                Severity::Warning,
                format!("normalises {shape} over {spanned} together at this opset, not over {named} alone"),
            ),
            [only] if only != fact.resolved[0] => (
                Severity::Note,
                format!(
                    "names {named} of {shape} but, at this opset, works over {spanned}; a backend may misread that"
                ),
            ),
            _ => return None,
        };
        Some(context.finding(&RULE, severity, op, &predicate, RULE.fix))
    });
    findings.collect()
}
