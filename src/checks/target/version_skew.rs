//! The `version-skew` rule.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ceilings::{self, Ceilings};
use super::{Breach, each_op, enforce, lacks_output};
use crate::checks::{Context, Finding, Rule, and_list};
use crate::model::{AttributeValue, OpId, ProblemKind};
use crate::targets::{Names, Release, Target, VersionLimit};

pub static RULE: Rule = Rule {
    name: "version-skew",
    what: "The file was written for another release of the runtime.",
    why: "A newer file has op versions that an older runtime lacks, or leaves out what that runtime reads. An older file has \
          forms whose meaning has changed. The runtime refuses it, or warns and crashes later. A build whose release is \
          unknown is spared.",
    example: "A .nb file from opt 2.13 meets the 2.10 runtime in an app, which warns and then crashes.",
    fix: "Convert again with the tools of the runtime's own release, or ship the runtime that matches the file.",
    messages: &[
        "the version of opt that transformed this model is not consistent",
        "Check failed: it != outputs_.end()",
        "No attributes called",
        "param is too old, please regenerate!",
        "Didn't find op for builtin opcode",
        "is under development and support for this is limited",
        "Unsupported model IR version",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let from_reader = context.problems(&RULE, ProblemKind::VersionSkew);
    enforce(context, &RULE, from_reader, &context.target.family.version_skew, |limit, target| {
        let of_file =
            |breach: Option<Breach>| breach.filter(|_| limit.covers_file(context.model)).into_iter().collect();
        match &limit.when {
            VersionLimit::PropertyAbove { name, entry, called, highest } => {
                of_file(numeric_property(context, name, entry).and_then(|own| above(called, own, highest, target)))
            }
            VersionLimit::WriterDiffers => of_file(writer_differs(context, target)),
            VersionLimit::OpVersionAbove(additions) => {
                let highest = ceilings::by_op_type(additions);
                each_op(context, limit, |op| op_version_above(context, op, &highest, target))
            }
            VersionLimit::LacksOutput(role) => each_op(context, limit, |op| lacks_output(context, op, role)),
            VersionLimit::MakesScalar => each_op(context, limit, |op| makes_scalar(context, op)),
            VersionLimit::LacksAttribute(required) => {
                each_op(context, limit, |op| lacks_attribute(context, op, required))
            }
            VersionLimit::LacksFlag { flag, needed_by } => {
                each_op(context, limit, |op| lacks_flag(context, op, flag, needed_by))
            }
        }
    })
}

fn numeric_property(context: &Context, name: &str, entry: &str) -> Option<i64> {
    let (_, text) = context.model.properties.iter().find(|(own, _)| own == name)?;
    text.split(", ").find_map(|item| item.strip_prefix(entry)?.parse().ok())
}

/// Where `own` is too high: the clause that says so, and the release that would do.
fn excess(own: i64, ceilings: &Ceilings, target: &Target) -> Option<(String, Option<String>)> {
    let reached = ceilings::reached(ceilings, target);
    let runtime = target.release.map_or("the newest known release".to_owned(), |release| format!("release {release}"));
    let clause = match reached {
        Some(highest) if own <= highest => return None,
        Some(highest) => format!("but {runtime} reads up to {highest}"),
        None => format!("but {runtime} does not have the op"),
    };
    let needed = ceilings.iter().find(|(_, highest)| own <= **highest);
    Some((clause, needed.map(|(release, _)| format!("It needs release {release} or later."))))
}

fn above(called: &str, own: i64, ceilings: &Ceilings, target: &Target) -> Option<Breach> {
    let (clause, advice) = excess(own, ceilings, target)?;
    Some(Breach { advice, ..Breach::of_file(format!("The model has {called} {own}, {clause}")) })
}

fn op_version_above(
    context: &Context,
    op: OpId,
    highest: &FxHashMap<&str, Ceilings>,
    target: &Target,
) -> Option<Breach> {
    let own = context.model[op].note("version")?.parse().ok()?;
    let (clause, advice) = excess(own, highest.get(&*context.model[op].op_type)?, target)?;
    Some(Breach { advice, ..Breach::at(context, op, &format!("asks for version {own}, {clause}")) })
}

fn writer_differs(context: &Context, target: &Target) -> Option<Breach> {
    let (written, running) = (Release(context.model.writer_version?), target.effective_release()?);
    (!written.is_same_series(running))
        .then(|| Breach::of_file(format!("Release {written} wrote the file, but the runtime is {running}")))
}

fn makes_scalar(context: &Context, op: OpId) -> Option<Breach> {
    let shape = context.shape(context.model[op].output(0)?)?;
    shape.is_empty().then(|| Breach::at(context, op, "makes a scalar, of shape []"))
}

fn lacks_attribute(context: &Context, id: OpId, required: &BTreeMap<String, Names>) -> Option<Breach> {
    let op = &context.model[id];
    // An attribute may name a tensor, which then shows as an operand.
    let is_given = |name: &str| op.attribute(name).is_some() || op.inputs.iter().any(|port| port.role == name);
    let names = required.get(&*op.op_type)?.sorted();
    let absent = names.into_iter().filter(|name| !is_given(name)).map(|name| format!("`{name}`")).collect_vec();
    (!absent.is_empty()).then(|| Breach::at(context, id, &format!("lacks {}", and_list(absent))))
}

fn lacks_flag(context: &Context, id: OpId, flag: &str, needed_by: &str) -> Option<Breach> {
    let set = |name: &str| {
        context.model[id].attribute(name).filter(|value| match value {
            AttributeValue::Ints(values) => !values.is_empty(),
            other => other.int() != Some(0),
        })
    };
    let value = set(needed_by).filter(|_| set(flag).is_none())?;
    Some(Breach::at(context, id, &format!("has {needed_by} = {value} without the flag {flag}")))
}
