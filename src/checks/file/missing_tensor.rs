//! The `missing-tensor` rule.

use rustc_hash::FxHashSet;

use crate::checks::{Context, Finding, Rule};
use crate::model::{ProblemKind, Severity};

pub static RULE: Rule = Rule {
    name: "missing-tensor",
    what: "An op reads a tensor that no op writes, and that is neither an input nor a weight.",
    why: "An op was removed, or a name changed, without rewiring its readers. Some runtimes say so; others crash or report \
          something unrelated. Omitted optional inputs and names from an enclosing graph are spared.",
    example: "A Relu is deleted by a script, and the next Conv still reads its output.",
    fix: "Reconnect the op, or convert the model again.",
    messages: &[
        "is not a graph input, initializer, or output of a previous node",
        "lacks data",
        "Found unknown blob",
        "too many blobs",
        "find_blob_index_by_name",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let model = context.model;
    let errors = model.problems.iter().filter(|problem| problem.severity == Severity::Error);
    let mut findings = context.problems(&RULE, ProblemKind::MissingTensor);
    // In a file that is cut short, much is missing for that one reason.
    if context.is_damaged() {
        return findings;
    }
    let explained: FxHashSet<_> = errors.filter_map(|problem| problem.op).collect();
    let outputs: FxHashSet<_> = model.graphs.iter().flat_map(|graph| &graph.outputs).collect();
    for tensor in model.tensor_ids().filter(|&tensor| model.is_dangling(tensor)) {
        let name = || context.quoted(tensor);
        let Some(&reader) = model.consumers(tensor).first() else {
            let message = || format!("Nothing provides the output {}.", name());
            findings.extend(
                outputs.contains(&tensor).then(|| Finding::new(&RULE, Severity::Error, None, message(), RULE.fix)),
            );
            continue;
        };
        if explained.contains(&reader) {
            continue;
        }
        // What a deleted op used to read is left just before the reader, with no reader of its own.
        let earlier = model[model[reader].graph].ops.iter().take(model[reader].index as usize).rev().take(8);
        let orphan = earlier
            .filter_map(|&op| model[op].output(0))
            .find(|output| model.consumers(*output).is_empty() && !outputs.contains(output));
        let help = orphan.map_or(RULE.fix.into(), |orphan| {
            format!("Nothing reads {}, so an op between the two is probably missing. Restore it, or convert the model again.", context.quoted(orphan))
        });
        findings.push(context.finding(
            &RULE,
            Severity::Error,
            reader,
            &format!("reads {}, which nothing in the file provides", name()),
            help,
        ));
    }
    findings
}
