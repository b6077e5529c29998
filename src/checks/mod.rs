//! The rules. Each is one file with its check and its explanation, and one line in [`RULES`].
//!
//! Rules read the model's neutral semantics and the facts that inference recorded. They never infer, and never ask
//! for the format.

mod axes;
mod cause;
mod context;
mod file;
mod finding;
mod flow;
mod shape;
mod target;
mod valid_sizes;

use std::collections::BTreeSet;

pub use context::{Context, and_list, name_axes};
pub use finding::Finding;

use crate::model::Severity;
use crate::shapes::{Basis, Reach};

/// Every rule, in the order of the manual.
#[rustfmt::skip]
pub static RULES: &[&Rule] = &[
    &shape::broadcast_mismatch::RULE,
    &shape::broadcast_outer::RULE,
    &target::broadcast_target::RULE,
    &axes::range::RULE,
    &axes::duplicate::RULE,
    &axes::runtime::RULE,
    &axes::batch::RULE,
    &axes::unit::RULE,
    &axes::empty::RULE,
    &axes::form::RULE,
    &target::reduce_axis_target::RULE,
    &axes::keepdims::RULE,
    &axes::softmax_opset::RULE,
    &shape::resize_size::RULE,
    &shape::matmul_mismatch::RULE,
    &shape::reshape_mismatch::RULE,
    &shape::concat_mismatch::RULE,
    &shape::conv_mismatch::RULE,
    &shape::dtype_mismatch::RULE,
    &shape::invalid_operand::RULE,
    &shape::size_locked::RULE,
    &file::missing_tensor::RULE,
    &file::weights_mismatch::RULE,
    &file::damaged_file::RULE,
    &target::version_skew::RULE,
    &target::unsupported_op::RULE,
    &target::rank_limit::RULE,
    &target::precision_risk::RULE,
    &target::converter_crash::RULE,
];

/// A check with its explanation, which serves the inspector, `opscope explain` and `docs/rules.md` alike.
#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// What it detects, in one sentence.
    pub what: &'static str,
    /// Why that hurts, and what it spares.
    pub why: &'static str,
    pub example: &'static str,
    pub fix: &'static str,
    /// Parts of the runtimes' messages that it accounts for.
    pub messages: &'static [&'static str],
    pub check: fn(&Context) -> Vec<Finding>,
}

pub fn rule(name: &str) -> Option<&'static Rule> {
    RULES.iter().copied().find(|rule| rule.name == name)
}

/// The findings of every rule not in `allowed`: errors first, and each severity in the order of the graph.
pub fn run(context: &Context, allowed: &BTreeSet<String>) -> Vec<Finding> {
    let enabled = RULES.iter().filter(|rule| !allowed.contains(rule.name));
    let mut findings: Vec<_> =
        enabled.flat_map(|rule| (rule.check)(context)).filter_map(|finding| temper(context, finding)).collect();
    // Among notes about other targets, those about a newest release matter to the most people.
    findings
        .sort_by_key(|finding| (finding.severity, finding.target.map(|target| target.release.is_some()), finding.op));
    findings
}

/// An error is a certain failure. One that rests on a branch being taken, or on a declared shape, is not.
fn temper(context: &Context, mut finding: Finding) -> Option<Finding> {
    let Some(op) = finding.op else { return Some(finding) };
    // What such an op has lost would pass for a fault.
    if context.model[op].is_damaged() {
        return None;
    }
    let (facts, shapes) = (&context.shapes[op], context.shapes);
    let is_about_shapes =
        facts.conflict.is_some() || facts.axes.as_ref().is_some_and(|axes| axes.out_of_range().is_some());
    let doubt = match facts.reach {
        Reach::Never if is_about_shapes || finding.severity != Severity::Error => return None,
        _ if !is_about_shapes || finding.severity != Severity::Error => return Some(finding),
        Reach::Sometimes => " This happens only if its branch is taken, which depends on values.",
        _ if context.model[op].input_tensors().any(|input| shapes[input].basis != Basis::Inferred) => {
            " This rests on a shape that the file declares and inference could not confirm."
        }
        _ => return Some(finding),
    };
    finding.severity = Severity::Warning;
    finding.message.push_str(doubt);
    Some(finding)
}
