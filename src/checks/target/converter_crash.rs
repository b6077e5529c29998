//! The `converter-crash` rule.

use itertools::Itertools;

use super::{Breach, each_op, enforce, lacks_output, with_shape};
use crate::checks::{Context, Finding, Rule};
use crate::model::{Category, OpId, TensorId};
use crate::targets::{ConverterLimit, Names};

pub static RULE: Rule = Rule {
    name: "converter-crash",
    what: "The model is sound, but has a pattern on which the target's converter dies.",
    why: "Such crashes name no op, and often print nothing. They belong to some releases of the converter only, so give the \
          target's version.",
    example: "Paddle exports Conv1D as a conv2d whose filter is unsqueezed at run time. With a kernel size of 1, Paddle Lite's \
              opt scans that filter before it has data, and segfaults.",
    fix: "Avoid the pattern in the source model, or use a release of the converter that does not have the fault.",
    messages: &["Model is successfully loaded", "ComputeSemiSparseZeros", "Check failed: it != outputs_.end()"],
    check,
};

/// A computed filter is traced back through no more ops than this.
const LONGEST_CHAIN: usize = 6;

fn check(context: &Context) -> Vec<Finding> {
    enforce(context, &RULE, Vec::new(), &context.target.family.converter_crash, |limit, _| {
        each_op(context, limit, |op| match &limit.when {
            ConverterLimit::LacksOutput(role) => lacks_output(context, op, role),
            ConverterLimit::ComputedPointwiseFilter { role, folded } => computed_filter(context, op, role, folded),
        })
    })
}

fn computed_filter(context: &Context, op: OpId, role: &str, folded: &Names) -> Option<Breach> {
    let model = context.model;
    let filter = model[op].inputs.iter().find(|port| port.role == role)?.tensor?;
    let [_, _, height, width] = &context.shape(filter)?[..] else { return None };
    if !height.size.is(1) || !width.size.is(1) {
        return None;
    }
    let earlier = |&tensor: &TensorId| model[model[tensor].producer?].input(0);
    let path = std::iter::successors(Some(filter), earlier).take(LONGEST_CHAIN).collect_vec();
    let makers = path.iter().filter_map(|&tensor| model[tensor].producer).map(|maker| &model[maker]).collect_vec();
    // Quantised weights pass through ops that the converter folds before it looks at any filter.
    let is_dequantised =
        model[filter].producer.is_some_and(|maker| context.shapes.category(model, maker) == Category::Quantization);
    let is_stored = path.last().is_some_and(|&start| model[start].constant.is_some());
    if makers.is_empty() || is_dequantised || (is_stored && makers.iter().all(|maker| folded.has_op(maker))) {
        return None;
    }
    let chain = makers.iter().rev().map(|maker| maker.title()).join(" then ");
    let predicate =
        format!("has the 1x1 filter {}, which is not stored but computed by {chain}", with_shape(context, filter));
    Some(Breach { path, ..Breach::at(context, op, &predicate) })
}
