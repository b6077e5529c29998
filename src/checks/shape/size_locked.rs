//! The `size-locked` rule.

use crate::checks::valid_sizes::Constraints;
use crate::checks::{Context, Finding, Rule};
use crate::model::{OpId, Operand, Semantics, Severity};
use crate::shapes::{Axis, Role, SymbolSource};

pub static RULE: Rule = Rule {
    name: "size-locked",
    what: "An input is declared dynamic, but only some of its sizes work.",
    why: "The model passes a test at the size it was traced with, and fails or mixes samples at another. It is a warning where \
          one size alone works, or a reshape folds the batch into another axis, and a note where a series of sizes works. \
          Enter a size to see the op that fails at it.",
    example: "A U-Net with five strides of 2 needs a height that is a multiple of 32.",
    fix: "Feed the sizes that work, or export again with the size computed from the input.",
    messages: &["Got invalid dimensions for input"],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let mut findings: Vec<_> = context.model.op_ids().filter_map(|op| swallowed_batch(context, op)).collect();
    if !context.sizes.is_empty() {
        return findings;
    }
    for valid in Constraints::new(context.model, context.shapes, context.shapes).restricted() {
        let SymbolSource::Input { tensor, .. } = valid.symbol.source else { continue };
        let (name, input) = (&valid.symbol.name, context.quoted(tensor));
        let (severity, help) = match valid.only() {
            Some(only) if context.model.sizes_unstated => (Severity::Note, format!("Enter {only} for {name}.")),
            Some(only) => (
                Severity::Warning,
                format!("Export again with {name} computed from the input, or declare it as {only}."),
            ),
            None => {
                (Severity::Note, "Pad or resize the input to such a size. Enter a size to see whether it works.".into())
            }
        };
        let message = format!(
            "{}. Input {input} fails at other sizes, first at this {}.",
            valid.requirement(),
            context.model[valid.op].title()
        );
        findings.push(Finding::new(&RULE, severity, valid.op, message, help));
    }
    findings
}

/// A reshape to `[1, -1, ...]` that puts every sample in one row, where no output gets its batch back.
fn swallowed_batch(context: &Context, op: OpId) -> Option<Finding> {
    let is_real_batch = |axis: &Axis| axis.role == Some(Role::Batch) && !axis.size.is(1);
    let [Semantics::Reshape { input: Operand::Input(slot), shape, .. }] = context.steps(op) else { return None };
    let before =
        context.shape(context.model[op].input(*slot)?).filter(|shape| shape.first().is_some_and(is_real_batch))?;
    let asked = match shape {
        Operand::Ints(sizes) => sizes.clone(),
        Operand::Input(slot) => context.shapes[context.model[op].input(*slot)?].ints()?,
        _ => return None,
    };
    let after = context.shape(context.model[op].output(0)?)?;
    if asked.first() != Some(&1) || !asked.contains(&-1) || after.iter().any(is_real_batch) {
        return None;
    }
    let mut outputs = context.model.main().outputs.iter().map(|&output| context.shape(output));
    outputs.all(|shape| shape.is_some_and(|shape| shape.first().is_none_or(|axis| axis.size.is(1)))).then(|| {
        let predicate =
            format!("turns {before} into {after}: the -1 in {asked:?} takes the batch, so all samples land in one row");
        context.finding(
            &RULE,
            Severity::Warning,
            op,
            &predicate,
            "Take the first size from the input's batch instead of the literal 1, and export again.",
        )
    })
}
