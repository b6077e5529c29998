//! The `reduce-keepdims` rule.

use crate::checks::context::name_axes;
use crate::checks::{Context, Finding, Rule, flow};
use crate::model::{OpId, Severity};
use crate::shapes::{AxesFact, Axis, BroadcastFact, BroadcastKind, Role};

pub static RULE: Rule = Rule {
    name: "reduce-keepdims",
    what: "A reduction drops its axis, and the result is then broadcast back onto its source along the wrong axes.",
    why: "If the sizes happen to be equal, the op runs and gives wrong numbers; otherwise it fails. Axes are followed by identity, \
          not by size. Where only a batch of 1 moves, the numbers are right and this is a note.",
    example: "x [4, 4] minus its row means [4] subtracts them from the columns.",
    fix: "Keep the reduced axis (keepdims = 1).",
    messages: &[],
    check,
};

/// A reduction whose result meets its source with a surviving axis out of place.
pub struct Shift<'a> {
    reduction: OpId,
    fact: &'a AxesFact,
    /// Where the axis is in the source, and where it lands.
    columns: (usize, usize),
    axis: &'a Axis,
}

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.broadcasts().filter_map(|(op, broadcast)| {
        let Shift { reduction, fact, columns: (from, to), axis } = shifted(context, broadcast)?;
        let source = fact.shape.as_ref()?;
        let (severity, effect) = match (axis.size.is(1), broadcast.clash) {
            (true, _) => (Severity::Note, "That is harmless only while the batch is 1"),
            (_, Some(_)) => (Severity::Warning, "The sizes there differ, so that op fails"),
            _ => (Severity::Warning, "Wherever the sizes there are equal it runs, and gives wrong numbers"),
        };
        let (dropped, reader) = (name_axes(source, &fact.resolved), context.named(op));
        let (from, to) = (name_axes(source, &[from]), name_axes(source, &[to]));
        let predicate =
            format!("drops {dropped} of {source}, so in {reader} what was {from} lines up with {to}. {effect}");
        let finding = context.finding(
            &RULE,
            severity,
            reduction,
            &predicate,
            "Keep the reduced axis: set keepdims to 1, or unsqueeze the result.",
        );
        Some(Finding { path: broadcast.operands.iter().filter_map(|operand| operand.tensor).collect(), ..finding })
    });
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| (finding.op, finding.severity));
    findings.dedup_by_key(|finding| finding.op);
    findings
}

pub fn shifted<'a>(context: &'a Context, broadcast: &'a BroadcastFact) -> Option<Shift<'a>> {
    let (BroadcastKind::Elementwise(_), [a, b]) = (broadcast.kind, &broadcast.operands[..]) else { return None };
    let (low, high) = if a.shape.len() < b.shape.len() { (a, b) } else { (b, a) };
    if low.is_constant || low.shape.len() == high.shape.len() {
        return None;
    }
    let (reduction, fact) = flow::makers(context, low.tensor?)
        .find_map(|op| Some((op, context.shapes[op].axes.as_deref().filter(|fact| !fact.keeps_rank)?)))?;
    let source = fact.shape.as_ref().filter(|source| source.has_same_sizes(&high.shape))?;
    if source.iter().zip(high.shape.iter()).any(|(own, other)| !own.size.is(1) && own.origin != other.origin) {
        return None;
    }
    let survivors = (0..source.len()).filter(|at| !fact.resolved.contains(at)).zip(low.offset..source.len());
    let moved = survivors
        .filter(|&(from, to)| from != to && (!source[from].size.is(1) || source[from].role == Some(Role::Batch)));
    let columns = moved.min_by_key(|&(from, _)| (source[from].size.is(1), std::cmp::Reverse(from)))?;
    Some(Shift { reduction, fact, columns, axis: &source[columns.0] })
}
