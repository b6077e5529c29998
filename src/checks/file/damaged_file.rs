//! The `damaged-file` rule.

use crate::checks::{Context, Finding, Rule};
use crate::model::{ProblemKind, Severity};

pub static RULE: Rule = Rule {
    name: "damaged-file",
    what: "Part of the file cannot be read, or its ops form a cycle.",
    why: "No runtime will run it, and some crash instead of saying so. The graph shown is the part that could be read.",
    example: "A download that stopped half way.",
    fix: "Copy, download or export the file again.",
    messages: &[
        "Protobuf parsing failed",
        "Invalidate buffer to create interpreter",
        "The model is not a valid Flatbuffer",
        "the graph is not acyclic",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let mut findings = context.problems(&RULE, ProblemKind::DamagedFile);
    let help = "Rewire its input to an earlier tensor, or export again.";
    let cyclic = context.shapes.cyclic_ops().iter();
    findings.extend(cyclic.map(|&op| context.finding(&RULE, Severity::Error, op, "depends on its own result", help)));
    findings
}
