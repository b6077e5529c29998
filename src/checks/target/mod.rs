//! Rules about what one runtime cannot do. Each tests the conditions that target data sets, and this file turns the
//! ops that meet them into findings: in full for the current target, and as notes for others while none is chosen.

pub mod broadcast_target;
mod ceilings;
pub mod converter_crash;
mod huge_constants;
pub mod precision_risk;
pub mod rank_limit;
pub mod reduce_axis_target;
pub mod unsupported_op;
pub mod version_skew;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Context, Finding, Rule};
use crate::model::{Lowering, OpId, Operand, Severity, TensorId};
use crate::shapes::Dependence;
use crate::targets::{Limit, Target, Unchosen};

/// How an op, or the file, meets a limit's condition.
struct Breach {
    op: Option<OpId>,
    /// What is so, with the actual shapes: a sentence without its full stop.
    fact: String,
    /// What to change, where the op shows more than the limit's own advice can say.
    advice: Option<String>,
    /// The gravest that the finding may be.
    ceiling: Severity,
    path: Vec<TensorId>,
    /// Later ops that it speaks for, which get no finding of their own under the rule.
    followers: Vec<OpId>,
}

impl Breach {
    fn of_file(fact: String) -> Self {
        Self { op: None, fact, advice: None, ceiling: Severity::Error, path: Vec::new(), followers: Vec::new() }
    }

    /// `predicate` follows the op's type.
    fn at(context: &Context, op: OpId, predicate: &str) -> Self {
        Self { op: Some(op), ..Self::of_file(format!("{} {predicate}", context.model[op].title())) }
    }

    fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// Counts ops that have the same cause and get no finding of their own.
    fn standing_for(mut self, others: usize) -> Self {
        match others {
            0 => {}
            1 => self.fact += "; 1 more op is alike",
            _ => self.fact += &format!("; {others} more ops are alike"),
        }
        self
    }
}

/// Adds to `findings` those for `limits`. An op gets one finding of a rule: the first that it earns.
fn enforce<When>(
    context: &Context,
    rule: &'static Rule,
    mut findings: Vec<Finding>,
    limits: &[Limit<When>],
    breaches: impl Fn(&Limit<When>, &Target) -> Vec<Breach>,
) -> Vec<Finding> {
    let mut reported: FxHashSet<_> = findings.iter().map(|finding| finding.op).collect();
    let applicable = limits.iter().filter_map(|limit| Some((limit, standing(context, limit)?)));
    for (limit, other) in applicable.sorted_by_key(|(_, other)| other.is_some()) {
        let mut found = breaches(limit, &other.unwrap_or(context.target));
        found.retain(|breach| reported.insert(breach.op));
        reported.extend(found.iter().flat_map(|breach| &breach.followers).copied().map(Some));
        let others = if limit.once && !found.is_empty() { found.drain(1..).len() } else { 0 };
        findings.extend(found.into_iter().map(|breach| finding(rule, limit, other, breach.standing_for(others))));
    }
    findings
}

/// None where the limit is not to be tested. Otherwise the target to name in a note, unless it binds the current one.
fn standing<When>(context: &Context, limit: &Limit<When>) -> Option<Option<Target>> {
    let Context { model, target, .. } = context;
    if limit.format.as_ref().is_some_and(|format| format != model.format) {
        return None;
    }
    match (limit.binds(target), limit.unchosen()) {
        (binds, _) if target.chosen => binds.then_some(None),
        (true, Unchosen::Silent | Unchosen::Note) => Some(None),
        (false, Unchosen::Silent) => None,
        _ => limit.example(model).map(Some),
    }
}

fn finding<When>(rule: &'static Rule, limit: &Limit<When>, other: Option<Target>, breach: Breach) -> Finding {
    let (severity, opening) = match other {
        Some(target) => (Severity::Note, format!("On {target}: ")),
        None => (limit.effect.severity().max(breach.ceiling), String::new()),
    };
    let message = format!("{opening}{}. {}", breach.fact, limit.consequence());
    let help = breach.advice.iter().chain(&limit.fix).join(" ");
    Finding { path: breach.path, target: other, ..Finding::new(rule, severity, breach.op, message, help) }
}

/// The breaches among the ops that a limit concerns. Those that only mark an input or a constant count if it names them.
fn each_op<When>(context: &Context, limit: &Limit<When>, test: impl Fn(OpId) -> Option<Breach>) -> Vec<Breach> {
    let is_concerned = |&id: &OpId| {
        let op = &context.model[id];
        let is_folded = || op.input_tensors().chain(op.output_tensors()).all(|tensor| !is_activation(context, tensor));
        let reads_only_sizes = || op.output(0).is_some_and(|out| context.shapes[out].dependence == Dependence::Sizes);
        limit.covers_attributes(op)
            && (limit.ops.is_some() || !matches!(op.lowering, Lowering::Marker))
            && !(limit.spares_folded && (reads_only_sizes() || is_folded()))
    };
    context.ops_by_type(|op| limit.covers_type(op)).into_iter().filter(is_concerned).filter_map(test).collect()
}

fn is_activation(context: &Context, tensor: TensorId) -> bool {
    context.shapes[tensor].dependence == Dependence::Values
}

/// A tensor by name and shape: `"x" [1, 3, 224, 224]`.
fn with_shape(context: &Context, tensor: TensorId) -> String {
    format!("{} {}", context.quoted(tensor), context.shapes[tensor].shape_text())
}

fn lacks_output(context: &Context, op: OpId, role: &str) -> Option<Breach> {
    let has_it = context.model[op].outputs.iter().any(|port| port.role == role);
    (!has_it).then(|| Breach::at(context, op, &format!("has no {role} output")))
}

/// The elements of an operand that is a literal or a small known tensor.
fn numbers(context: &Context, op: OpId, operand: &Operand) -> Option<Vec<f64>> {
    match operand {
        Operand::Int(value) => Some(vec![*value as f64]),
        Operand::Ints(values) => Some(values.iter().map(|&value| value as f64).collect()),
        Operand::Float(value) => Some(vec![*value]),
        Operand::Floats(values) => Some(values.clone()),
        Operand::Input(slot) => {
            let values = context.shapes[context.model[op].input(*slot)?].values.as_ref()?;
            values.iter().map(|value| value.number()).collect()
        }
        Operand::Absent | Operand::Step(..) => None,
    }
}
