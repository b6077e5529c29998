//! The `reduce-axis-duplicate` rule.

use itertools::Itertools;

use crate::checks::context::name_axes;
use crate::checks::{Context, Finding, Rule};
use crate::model::Severity;

pub static RULE: Rule = Rule {
    name: "reduce-axis-duplicate",
    what: "A reduction lists the same axis twice.",
    why: "Most runtimes reduce it once, so the axis that was meant is not reduced at all. Paddle refuses the op.",
    example: "Axes [2, -2] at rank 4 are both the height; [2, -1] was meant.",
    fix: "List each axis once.",
    messages: &[],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.axes().filter_map(|(op, fact)| {
        let (shape, written) = (fact.shape.as_ref()?, fact.written.as_ref().filter(|written| written.len() > 1)?);
        let repeated = written.iter().filter_map(|&axis| shape.position(axis)).duplicates().next()?;
        let predicate = format!("lists {} of {shape} twice in its axes {written:?}", name_axes(shape, &[repeated]));
        let help = format!("If a second axis was meant, name it. Otherwise write {:?}.", fact.resolved);
        Some(context.finding(&RULE, Severity::Warning, op, &predicate, help))
    });
    findings.collect()
}
