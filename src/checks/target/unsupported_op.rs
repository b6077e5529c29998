//! The `unsupported-op` rule.

use itertools::Itertools;

use super::{Breach, each_op, enforce, is_activation, with_shape};
use crate::checks::{Context, Finding, Rule};
use crate::model::{DType, Lowering, OpId, ProblemKind, TensorId};
use crate::targets::{Additions, Limit, Names, OpLimit, Release, Target};

pub static RULE: Rule = Rule {
    name: "unsupported-op",
    what: "The target has no kernel for an op, or for its function, settings or element type.",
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
        "Could not find an implementation for",
        "runtime input tensor(s), but node has",
        "does not support shrink_axis_mask",
        "only supports static-sized tensors",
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

fn breach<'a>(context: &Context, id: OpId, limit: &'a Limit<OpLimit>, target: &Target) -> Option<Breach> {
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
        Some((release, _)) => Some(unsupported().advising(upgrade(*release))),
        None => Some(unsupported()),
    };
    let inputs_at = |slots: &'a [usize]| slots.iter().filter_map(|&slot| op.input(slot));
    let is_unknown = matches!(op.lowering, Lowering::Opaque);
    match &limit.when {
        OpLimit::Always => Some(unsupported()),
        OpLimit::Training => Some(Breach::at(context, id, "belongs to training")),
        OpLimit::MissingFrom(additions) => missing(additions, &|names| names.has_op(op)),
        OpLimit::VariantMissing { attribute, since } => {
            let variant = op.attribute(attribute)?.text()?;
            missing(since, &|names| names.contains(variant))
        }
        OpLimit::SettingOutside(settings) => settings.iter().find_map(|(name, values)| {
            let value = op.attribute(name)?.to_string();
            (!values.contains(&value)).then(|| Breach::at(context, id, &format!("has {name} = {value}")))
        }),
        OpLimit::TypeOutside { slot, types } => typed_outside(context, id, op.input(*slot)?, types),
        OpLimit::ActivationTypeOutside(types) => {
            let mut activations =
                op.input_tensors().chain(op.output_tensors()).filter(|&tensor| is_activation(context, tensor));
            activations.find_map(|tensor| typed_outside(context, id, tensor, types))
        }
        OpLimit::TypeMissing { added, never } => type_missing(context, id, added, never, target),
        OpLimit::Computed(slots) => {
            let input = inputs_at(slots).find(|&input| context.model[input].constant.is_none())?;
            Some(about(context, id, input, "not a constant"))
        }
        OpLimit::AtRunTime(slots) => {
            let input = inputs_at(slots).find(|&input| is_activation(context, input))?;
            Some(about(context, id, input, "known only at run time"))
        }
        OpLimit::Stored(slot) => {
            let input = op.input(*slot).filter(|&input| context.model[input].constant.is_some())?;
            Some(about(context, id, input, &format!("a constant, as input {slot}")))
        }
        OpLimit::OutputsNot(count) => {
            let own = op.output_tensors().count();
            (own != *count).then(|| Breach::at(context, id, &format!("has {own} outputs")))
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

fn upgrade(release: Release) -> String {
    format!("Upgrade to {release}, which added it. Otherwise:")
}

/// Says what one of the op's tensors is.
fn about(context: &Context, op: OpId, tensor: TensorId, what: &str) -> Breach {
    let verb = if context.model[tensor].producer == Some(op) { "gives" } else { "reads" };
    let predicate = format!("{verb} {}, which is {what}", with_shape(context, tensor));
    Breach { path: vec![tensor], ..Breach::at(context, op, &predicate) }
}

fn typed_outside(context: &Context, op: OpId, tensor: TensorId, types: &Names) -> Option<Breach> {
    let dtype = context.shapes[tensor].dtype?.name();
    (!types.contains(dtype)).then(|| about(context, op, tensor, dtype))
}

fn type_missing(context: &Context, id: OpId, added: &Additions, never: &Names, target: &Target) -> Option<Breach> {
    let op = &context.model[id];
    // Every kernel takes float32 and, through casts, float16.
    let is_rare = |input: TensorId| !matches!(context.shapes[input].dtype, Some(DType::Float32 | DType::Float16));
    if !is_rare(op.input(0)?) || op.note("domain").is_some() {
        return None;
    }
    let mut entry = op.op_type.to_string();
    op.input_tensors().zip([':', ',']).find_map(|(input, separator)| {
        let dtype = context.shapes[input].dtype?.name();
        entry.push(separator);
        entry.push_str(dtype);
        let later = added.iter().find(|&(&release, names)| !target.has_reached(release) && names.contains(&entry));
        let advice = later.map(|(&release, _)| upgrade(release));
        (advice.is_some() || never.contains(&entry)).then(|| Breach { advice, ..about(context, id, input, dtype) })
    })
}
