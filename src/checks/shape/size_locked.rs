//! The `size-locked` rule.

use super::{literal_shape, next_layer};
use crate::checks::valid_sizes::Constraints;
use crate::checks::{Context, Finding, Rule, and_list, cause, flow};
use crate::model::{Category, OpId, Severity};
use crate::shapes::{AxesKind, Axis, Dim, Role, Shape, Symbol, SymbolSource};

pub static RULE: Rule = Rule {
    name: "size-locked",
    what: "An input is declared dynamic, but only some of its sizes work.",
    why: "The model passes a test at the size it was traced with, and fails or mixes samples at another. It is a warning where \
          one size alone works, or a reshape mixes the batch with another axis, and a note where a series of sizes works. \
          Enter a size to see the op that fails at it.",
    example: "A U-Net with five strides of 2 needs a height that is a multiple of 32.",
    fix: "Feed the sizes that work, or export again with the size computed from the input.",
    messages: &["Got invalid dimensions for input"],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let mut findings: Vec<_> = context.model.op_ids().filter_map(|op| mixed_batch(context, op)).collect();
    if !context.sizes.is_empty() {
        return findings;
    }
    let constraints = Constraints::new(context.model, context.shapes, context.shapes);
    // Where the format has no place for sizes, nothing was declared dynamic.
    let is_unstated = context.model.sizes_unstated;
    let locked = if is_unstated { Severity::Note } else { Severity::Warning };
    let mut finding = |severity, op: OpId, symbol: &Symbol, requirement: String, help: String| {
        let SymbolSource::Input { tensor, .. } = symbol.source else { return };
        let (input, op_type) = (context.quoted(tensor), context.model[op].title());
        let message = format!("{requirement}. Input {input} fails at other sizes, first at this {op_type}.");
        findings.push(Finding::new(&RULE, severity, op, message, help));
    };
    let mut single = Vec::new();
    for valid in constraints.restricted() {
        let name = &valid.symbol.name;
        let (severity, help) = match valid.only() {
            Some(only) if is_unstated => (locked, format!("Enter {only} for {name}.")),
            Some(only) => {
                (locked, format!("Export again with {name} computed from the input, or declare it as {only}."))
            }
            None => {
                (Severity::Note, "Pad or resize the input to such a size. Enter a size to see whether it works.".into())
            }
        };
        single.extend(valid.only().map(|_| valid.symbol.clone()));
        finding(severity, valid.op, &valid.symbol, valid.requirement(), help);
    }
    for (op, formula, literal) in constraints.fixed_products() {
        let symbols = formula.symbols();
        let Some(first) = symbols.first().filter(|_| !symbols.iter().any(|symbol| single.contains(symbol))) else {
            continue;
        };
        let names = and_list(symbols.iter().map(|symbol| symbol.name.clone()).collect());
        let help = match is_unstated {
            true => format!("Enter the {names} that the model was converted at."),
            false => format!(
                "Export again so that no constant depends on {names}, or declare them as the sizes that it was traced with."
            ),
        };
        finding(locked, op, first, format!("{formula} must be {literal}"), help);
    }
    findings
}

fn is_real_batch(axis: &Axis) -> bool {
    axis.role == Some(Role::Batch) && !axis.size.is(1)
}

/// A reshape whose -1 moves elements between samples, where no output gets its batch back.
fn mixed_batch(context: &Context, op: OpId) -> Option<Finding> {
    let asked = literal_shape(context, op).filter(|asked| asked.contains(&-1))?;
    let before = context.shape(context.model[op].input(0)?).filter(|shape| shape.first().is_some_and(is_real_batch))?;
    let after = context.shape(context.model[op].output(0)?).filter(|after| !after.iter().any(is_real_batch))?;
    let all_outputs = |holds: fn(&Axis) -> bool| {
        let mut outputs = context.model.main().outputs.iter().map(|&output| context.shape(output));
        outputs.all(|shape| shape.is_some_and(|shape| shape.first().is_none_or(holds)))
    };
    let (effect, help) = match asked[..] {
        [1, ..] if !is_searched(context, op) && all_outputs(|axis| axis.size.is(1)) => (
            "takes the batch, so all samples land in one row",
            "Take the first size from the input's batch instead of the literal 1, and export again.",
        ),
        [-1, row] | [-1, row, 1, 1]
            if cuts_images(context, before, after, row)
                && (context.shapes.category(context.model, op) == Category::Layer
                    || next_layer(context, op).is_some())
                && all_outputs(|axis| !is_real_batch(axis)) =>
        {
            (
                "takes up any change in the image's size, so its rows are no longer the samples",
                "Feed the size that the model was built for, or pool to a fixed size before this op.",
            )
        }
        _ => return None,
    };
    let predicate = format!("turns {before} into {after}: the -1 in {asked:?} {effect}");
    Some(context.finding(&RULE, Severity::Warning, op, &predicate, help))
}

/// Beam search flattens its hypotheses to pick the best among them all.
fn is_searched(context: &Context, op: OpId) -> bool {
    let mut facts =
        flow::readers(context, op, |_| false).into_iter().filter_map(|op| context.shapes[op].axes.as_deref());
    facts.any(|fact| fact.kind == AxesKind::TopK && fact.shape.as_ref().is_some_and(|shape| shape.len() == 2))
}

/// Whether rows of a literal length reach into an image's varying height or width, and are not whole samples.
fn cuts_images(context: &Context, before: &Shape, after: &Shape, row: i64) -> bool {
    let varies = |axis: &Axis| {
        // Flattening loses the role, which the input's axis may still have.
        let at_input =
            || cause::input_axis(context, axis).and_then(|root| context.shape(root.tensor)?.get(root.axis)?.role);
        matches!(axis.role.or_else(at_input), Some(Role::Height | Role::Width)) && cause::varies(context, axis)
    };
    let Some(last) = before.iter().rposition(varies) else { return false };
    let tail = |from: usize| Dim::product(before.sizes().skip(from));
    tail(last + 1).int().is_some_and(|pixel| row > pixel)
        && !after[0].size.is_same(&before[0].size)
        && !(1..=last).any(|from| tail(from).is(row))
}
