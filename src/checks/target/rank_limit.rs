//! The `rank-limit` rule.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Breach, ceilings, each_op, enforce, is_activation, numbers, with_shape};
use crate::checks::{Context, Finding, Rule};
use crate::model::{OpId, Semantics, TensorId};
use crate::shapes::{Dim, Shape};
use crate::targets::RankLimit;

pub static RULE: Rule = Rule {
    name: "rank-limit",
    what: "A tensor has a number of axes, or a first axis, that the target cannot take.",
    why: "GPUs and NPUs store tensors as images with four axes. They refuse other ranks or hand the op to the CPU, often with \
          much of the model after it. A run of such ops is reported once, where it starts. Channel shuffles that the \
          converter fuses are spared.",
    example: "A detector decodes boxes on a [1, 8, 8, 3, 7] tensor, which TFLite's GPU delegate declines.",
    fix: "Merge adjacent axes, or cut the model before that step and do it in the application.",
    messages: &[
        "OP is supported, but tensor type/shape isn't compatible",
        "has bad input dims size",
        "Batch size mismatch, expected",
        "rank should be <= 4",
        "not support dim != 4 for HUAWEI_NPU",
        "dims size bigger than 4 is not support in HUAWEI_NPU",
        "Only support input_dim <= 6 for now",
        "only support input with 1 to 4 dimensions now",
        "supports for 3 or 4 dimensional tensors only",
        "op only supports 1D-",
        "Not supported batched mat mul case",
        "just support 2-dimensional for both inputs",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    enforce(context, &RULE, Vec::new(), &context.target.family.rank_limit, |limit, target| match limit.when {
        RankLimit::Above(rank) => starts_of_runs(context, each_op(context, limit, |op| above(context, op, rank))),
        RankLimit::AboveOutsideShuffles(rank) => {
            let test = |op| above(context, op, rank).filter(|_| !is_in_shuffle(context, op));
            starts_of_runs(context, each_op(context, limit, test))
        }
        RankLimit::OutputAbove(rank) => starts_of_runs(
            context,
            each_op(context, limit, |op| too_high(context, op, "gives", context.model[op].output(0)?, rank)),
        ),
        RankLimit::AboveByRelease(ref additions) => {
            let ranks = ceilings::ranks(additions, target);
            each_op(context, limit, |op| above(context, op, *ranks.get(&*context.model[op].op_type)?))
        }
        RankLimit::InputNot(ref ranks) => {
            each_op(context, limit, |op| input_not(context, op, context.model[op].input(0)?, ranks))
        }
        RankLimit::PairNot(rank) => each_op(context, limit, |op| {
            context.model[op].input_tensors().take(2).find_map(|input| input_not(context, op, input, &[rank]))
        }),
        RankLimit::StoredNot(rank) => {
            each_op(context, limit, |op| stored(context, op).find_map(|input| input_not(context, op, input, &[rank])))
        }
        RankLimit::StoredBatch => {
            each_op(context, limit, |op| stored(context, op).find_map(|input| stored_batch(context, op, input)))
        }
        RankLimit::LacksShape(ref names) => each_op(context, limit, |op| {
            let has_shape = context.model[op].attributes.iter().any(|attribute| names.contains(&attribute.name));
            (!has_shape && !context.model[op].is_damaged()).then(|| Breach::at(context, op, "has no target shape"))
        }),
        RankLimit::BatchChanges => each_op(context, limit, |op| batch_changes(context, op)),
    })
}

fn above(context: &Context, id: OpId, rank: usize) -> Option<Breach> {
    let op = &context.model[id];
    // Later outputs that nothing reads only serve training, and converters ignore them.
    let outputs =
        op.output_tensors().enumerate().filter(|&(slot, out)| slot == 0 || !context.model.consumers(out).is_empty());
    let mut tensors = op.input_tensors().map(|input| ("reads", input)).chain(outputs.map(|(_, out)| ("gives", out)));
    tensors.find_map(|(verb, tensor)| too_high(context, id, verb, tensor, rank))
}

fn too_high(context: &Context, op: OpId, verb: &str, tensor: TensorId, rank: usize) -> Option<Breach> {
    let shape = context.shape(tensor).filter(|shape| shape.len() > rank)?;
    let predicate =
        format!("{verb} {}, which has {} axes where {rank} is the limit", with_shape(context, tensor), shape.len());
    let advice = format!("Merge adjacent axes that are treated alike, for example to {}.", with_rank(shape, rank));
    Some(Breach { path: vec![tensor], ..Breach::at(context, op, &predicate).advising(advice) })
}

fn input_not(context: &Context, op: OpId, input: TensorId, ranks: &[usize]) -> Option<Breach> {
    let shape = context.shape(input).filter(|shape| !ranks.contains(&shape.len()))?;
    let (rank, allowed) = (*ranks.iter().min_by_key(|rank| rank.abs_diff(shape.len()))?, ranks.iter().join(" or "));
    let predicate =
        format!("reads {}, which has {} axes where it must have {allowed}", with_shape(context, input), shape.len());
    let advice =
        format!("Reshape it to {rank} axes first, for example to {}, and back afterwards.", with_rank(shape, rank));
    Some(Breach { path: vec![input], ..Breach::at(context, op, &predicate).advising(advice) })
}

fn stored(context: &Context, op: OpId) -> impl Iterator<Item = TensorId> {
    context.model[op].input_tensors().filter(|&input| context.model[input].constant.is_some())
}

fn stored_batch(context: &Context, op: OpId, constant: TensorId) -> Option<Breach> {
    let [first, _, _, _] = &context.shape(constant)?[..] else { return None };
    let predicate = format!("reads the constant {}, whose first size is not 1", with_shape(context, constant));
    first.size.is_at_least(2).then(|| Breach { path: vec![constant], ..Breach::at(context, op, &predicate) })
}

fn batch_changes(context: &Context, op: OpId) -> Option<Breach> {
    let input = context.model[op].input_tensors().find(|&input| is_activation(context, input))?;
    let output = context.model[op].output(0).filter(|&output| is_activation(context, output))?;
    let (before, after) = (context.shape(input)?, context.shape(output)?);
    let batch = &before.first()?.size;
    (batch.equals(&after.first()?.size) == Some(false)).then(|| {
        Breach::at(context, op, &format!("turns {before} into {after} and so changes the size of the first axis"))
            .advising(format!("Keep {batch} as the first size of every tensor, and move the rest into later axes."))
    })
}

/// The same elements with `rank` axes: those after the first are merged, or 1s are appended.
fn with_rank(shape: &Shape, rank: usize) -> Shape {
    let mut sizes = shape.sizes().cloned().collect_vec();
    if let Some(surplus) = sizes.len().checked_sub(rank).filter(|_| rank >= 2) {
        let merged = Dim::product(&sizes[1..=1 + surplus]);
        sizes.splice(1..=1 + surplus, [merged]);
    }
    sizes.resize(rank, Dim::ONE);
    sizes.into_iter().collect()
}

/// Keeps the ops at which the rank first grows too high, each with the tensors of the run that it starts.
fn starts_of_runs(context: &Context, breaches: Vec<Breach>) -> Vec<Breach> {
    let mut runs: Vec<Breach> = Vec::new();
    let mut run_of: FxHashMap<OpId, usize> = FxHashMap::default();
    for breach in breaches {
        let Some(op) = breach.op else { continue };
        let mut makers = context.model[op].input_tensors().filter_map(|input| context.model[input].producer);
        let run = makers.find_map(|maker| run_of.get(&maker).copied()).unwrap_or(runs.len());
        run_of.insert(op, run);
        match runs.get_mut(run) {
            Some(start) => {
                start.path.extend(breach.path);
                start.followers.push(op);
            }
            None => runs.push(breach),
        }
    }
    let finish = |mut start: Breach| {
        if !start.followers.is_empty() {
            start.fact += &format!("; {} ops in a row are affected", start.followers.len() + 1);
        }
        start.path = start.path.into_iter().unique().collect();
        start
    };
    runs.into_iter().map(finish).collect()
}

/// Whether the op is one of the Reshape, Transpose and Reshape that swap groups and channels.
fn is_in_shuffle(context: &Context, op: OpId) -> bool {
    let model = context.model;
    let maker = |op: OpId| model[model[op].input(0)?].producer;
    let reader = |op: OpId| model.consumers(model[op].output(0)?).iter().copied().exactly_one().ok();
    let is_reshape =
        |op: Option<OpId>| op.is_some_and(|op| matches!(context.steps(op), [Semantics::Reshape { .. }, ..]));
    let is_middle = |op: OpId| {
        let [Semantics::Transpose { order, .. }, ..] = context.steps(op) else { return false };
        numbers(context, op, order).is_some_and(|order| order == [0.0, 2.0, 1.0, 3.0, 4.0])
            && is_reshape(maker(op))
            && is_reshape(reader(op))
    };
    [Some(op), maker(op), reader(op)].into_iter().flatten().any(is_middle)
}
