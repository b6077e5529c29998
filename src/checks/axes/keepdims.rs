//! The `reduce-keepdims` rule.

use std::cmp::Reverse;

use crate::checks::context::name_axes;
use crate::checks::shape::uneven;
use crate::checks::{Context, Finding, Rule, cause, flow};
use crate::model::{OpId, Severity};
use crate::shapes::{AxesFact, Axis, BroadcastFact, BroadcastKind, Role, Shape};

pub static RULE: Rule = Rule {
    name: "reduce-keepdims",
    what: "A reduction drops its axis, and the result is then broadcast back along the wrong axes of its source, or of another tensor with the same batch.",
    why: "If the sizes happen to be equal, the op runs and gives wrong numbers; otherwise it fails. Axes are followed by identity, \
          not by size. Where only a batch of 1 moves, the numbers are right and this is a note. A result that is \
          applied to both the rows and the columns of a square matrix is spared.",
    example: "x [4, 4] minus its row means [4] subtracts them from the columns.",
    fix: "Keep the reduced axis (keepdims = 1).",
    messages: &[],
    check,
};

/// A reduction whose result meets its source with a surviving axis out of place.
pub struct Shift<'a> {
    reduction: OpId,
    fact: &'a AxesFact,
    /// The other operand's shape.
    onto: &'a Shape,
    /// Where the axis is in the source, and where it lands.
    columns: (usize, usize),
    axis: &'a Axis,
}

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.broadcasts().filter_map(|(op, broadcast)| {
        let Shift { reduction, fact, onto, columns: (from, to), axis } = shifted(context, broadcast)?;
        let source = fact.shape.as_ref()?;
        let (severity, effect) = match (axis.size.is(1), broadcast.clash) {
            (true, _) => (Severity::Note, "That is harmless only while the batch is 1"),
            (_, Some(_)) => (Severity::Warning, "The sizes there differ, so that op fails"),
            _ => (Severity::Warning, "Wherever the sizes there are equal it runs, and gives wrong numbers"),
        };
        let (dropped, reader) = (name_axes(source, &fact.resolved), context.named(op));
        let (from, to) = (name_axes(source, &[from]), name_axes(onto, &[to]));
        let predicate = format!(
            "drops {dropped} of {source}, so in {reader} what was {from} lines up with {to} of {onto}. {effect}"
        );
        let help = format!(
            "Keep the reduced axis: turn on the op's keepdims, or unsqueeze its result at {:?}.",
            fact.resolved
        );
        let finding = context.finding(&RULE, severity, reduction, &predicate, help);
        Some(Finding { path: broadcast.operands.iter().filter_map(|operand| operand.tensor).collect(), ..finding })
    });
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| (finding.op, finding.severity));
    findings.dedup_by_key(|finding| finding.op);
    findings
}

pub fn shifted<'a>(context: &'a Context, broadcast: &'a BroadcastFact) -> Option<Shift<'a>> {
    let (low, high) = uneven(context, broadcast).filter(|_| broadcast.kind != BroadcastKind::MatMulBatch)?;
    let mut reduced = low.tensor.filter(|_| !low.is_constant)?;
    let mut offset = low.offset;
    if low.shape.len() == high.shape.len() {
        reduced = context.model[flow::makers(context, reduced).last()?].input(0)?;
        offset = high.shape.len().checked_sub(context.shape(reduced)?.len())?;
    }
    let (reduction, fact) = flow::makers(context, reduced)
        .find_map(|op| Some((op, context.shapes[op].axes.as_deref().filter(|fact| !fact.keeps_rank)?)))?;
    let (source, onto) = (fact.shape.as_ref()?, &high.shape);
    // A layer in between may have made the dropped axis anew, but not from one of the others.
    let is_remade = |at: usize| fact.resolved.contains(&at) && source.iter().all(|own| own.origin != onto[at].origin);
    let is_source = source.has_same_sizes(onto)
        && (0..source.len()).all(|at| source[at].size.is(1) || source[at].origin == onto[at].origin || is_remade(at));
    let is_batch = |axis: &Axis| axis.role == Some(Role::Batch);
    let has_moved = |&(from, to): &(usize, usize)| {
        let axis = &source[from];
        if is_source {
            return from != to && (!axis.size.is(1) || is_batch(axis));
        }
        // One number per sample, such as a count of tokens, meets another tensor's features.
        let is_feature = |axis: &Axis| !is_batch(axis) && !axis.size.is(1);
        let is_same_batch = |other: &Axis| is_batch(other) && other.size.equals(&axis.size) != Some(false);
        is_batch(axis) && !axis.size.is(1) && is_feature(&onto[to]) && onto.iter().any(is_same_batch)
    };
    let survivors = (0..source.len()).filter(|at| !fact.resolved.contains(at)).zip(offset..onto.len());
    let columns = survivors.filter(has_moved).min_by_key(|&(from, _)| (source[from].size.is(1), Reverse(from)))?;
    let is_symmetric = is_source
        && source[columns.0].size.equals(&source[columns.1].size) != Some(false)
        && is_restored(context, reduction, fact);
    (!is_symmetric).then_some(Shift { reduction, fact, onto, columns, axis: &source[columns.0] })
}

/// Whether the result also gets its axis back. It is then applied to rows and to columns, as a graph's degrees are.
fn is_restored(context: &Context, reduction: OpId, fact: &AxesFact) -> bool {
    let Some(source) = &fact.shape else { return false };
    let is_reduced = |tensor| context.shape(tensor).is_some_and(|shape| shape.len() < source.len());
    let readers = flow::readers(context, reduction, is_reduced);
    readers.into_iter().filter_map(|op| context.shape(context.model[op].output(0)?)).any(|shape| {
        shape.len() == source.len() && fact.resolved.iter().all(|&at| cause::is_inserted(context, &shape[at]))
    })
}
