//! The `unsupported-op` rule.

use itertools::Itertools;

use super::{Breach, each_op, enforce, with_shape};
use crate::checks::{Context, Finding, Rule};
use crate::model::{Lowering, OpId, ProblemKind};
use crate::targets::{Additions, Limit, Names, OpLimit, Target};

pub static RULE: Rule = Rule {
    name: "unsupported-op",
    what: "The target has no kernel for an op, or for its function or element type.",
    why: "The runtime refuses the model, or hands the op to the CPU and loses most of the accelerator's gain. It is a warning \
          where the op falls back, or where the application may register a kernel. Ops that the runtime folds away are \
          spared.",
    example: "A model is exported together with its sorting step. pnnx leaves that as a `pnnx.Expression` layer, which ncnn \
              does not have.",
    fix: "Replace the op, cut post-processing off and do it in the application, or export for inference.",
    messages: &[
        "not exists or registered",
        "layer acc is nil",
        "layer type is not supported",
        "huawei_npu does not support, may switch to arm",
        "[NPU] Don't support type",
        "npu reducton not support type",
        "This model is not supported, because",
        "Encountered unresolved custom op",
        "Select TensorFlow op(s), included in the given model",
        "Following operations are not supported by GPU delegate",
        "No Op registered for",
        "is not a registered function/op",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    // A file that is cut short may have lost the functions that its ops call.
    if context.is_damaged() {
        return Vec::new();
    }
    let from_reader = context.problems(&RULE, ProblemKind::UnsupportedOp);
    enforce(context, &RULE, from_reader, &context.target.family.unsupported_op, |limit, target| {
        each_op(context, limit, |op| breach(context, op, limit, target))
    })
}

fn breach(context: &Context, id: OpId, limit: &Limit<OpLimit>, target: &Target) -> Option<Breach> {
    let op = &context.model[id];
    let on_input = || {
        op.input(0)
            .filter(|&input| context.shape(input).is_some())
            .map(|input| format!("on {} ", with_shape(context, input)))
    };
    let unsupported = || {
        let settings = limit.with.iter().map(|(name, value)| format!("with {name} = {value} ")).join("");
        Breach::at(context, id, &format!("{settings}{}is not supported", on_input().unwrap_or_default()))
    };
    let missing = |additions: &Additions, is_listed: &dyn Fn(&Names) -> bool| match additions
        .iter()
        .find(|(_, names)| is_listed(names))
    {
        Some((&release, _)) if target.has_reached(release) => None,
        Some((release, _)) => Some(unsupported().advising(format!("Upgrade to {release}, which added it. Otherwise:"))),
        None => Some(unsupported()),
    };
    let is_unknown = matches!(op.lowering, Lowering::Opaque);
    match &limit.when {
        OpLimit::Always => Some(unsupported()),
        OpLimit::Training => Some(Breach::at(context, id, "belongs to training")),
        OpLimit::MissingFrom(additions) => missing(additions, &|names| names.has_op(op)),
        OpLimit::VariantMissing { attribute, since } => {
            let variant = op.attribute(attribute)?.text()?;
            missing(since, &|names| names.contains(variant))
        }
        OpLimit::InputTypeOutside(dtypes) => {
            let input = op.input(0)?;
            let dtype = context.shapes[input].dtype?.name();
            (!dtypes.contains(dtype))
                .then(|| Breach::at(context, id, &format!("reads {}, which is {dtype}", with_shape(context, input))))
        }
        OpLimit::UnknownOutside(types) => {
            (is_unknown && op.note("domain").is_none() && !types.has_op(op)).then(unsupported)
        }
        OpLimit::UnknownInDomainOutside(domains) => {
            let domain = op.note("domain").filter(|domain| is_unknown && !domains.contains(domain))?;
            Some(Breach::at(context, id, &format!("is a custom op of the domain \"{domain}\"")))
        }
    }
}
