//! The `reduce-axis-target` rule.

use super::{Breach, each_op, enforce};
use crate::checks::{Context, Finding, Rule, name_axes};
use crate::model::OpId;
use crate::shapes::{AxesFact, AxesSource, Shape};
use crate::targets::{AxesLimit, AxisLists};

pub static RULE: Rule = Rule {
    name: "reduce-axis-target",
    what: "A reduction or Softmax has legal axes, in a form or a place that the target cannot take.",
    why: "Accelerators fix the axes when they build their graph, and have kernels for some axes and ranks only. They crash, \
          refuse the model, reduce other axes or hand the op to the CPU.",
    example: "A Mean takes its axes from a second input. Before MNN 2.5.3 the Huawei NPU backend reads that input through a \
              null pointer.",
    fix: "Store the axes in the op, reduce one axis at a time, keep the reduced axes, or use global pooling.",
    messages: &[
        "NPUReduction::onResize",
        "invalid softmax axis",
        "invalid argmax/min axis",
        "ARM Softmax not support axis = 0",
        "not support dims > 4 and axis dims > 1",
        "NNAPI does not support generating a scalar as output",
        "dim's size over than",
        "invalid dim!!",
        "Only support the values of the dim are",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    enforce(context, &RULE, Vec::new(), &context.target.family.reduce_axis_target, |limit, target| {
        each_op(context, limit, |op| {
            // An axis out of range is a fault on every target, and has a rule of its own.
            let fact = context.shapes[op].axes.as_deref().filter(|fact| fact.out_of_range().is_none())?;
            // On the current target, `reduce-axis-runtime` reports such axes with that target's outcome.
            if matches!(fact.source, AxesSource::Runtime(_)) && *target == context.target {
                return None;
            }
            of_source(context, op, fact, &limit.when).or_else(|| of_axes(context, op, fact, &limit.when))
        })
    })
}

fn of_source(context: &Context, op: OpId, fact: &AxesFact, when: &AxesLimit) -> Option<Breach> {
    let (axes, origin) = match (when, fact.source) {
        (AxesLimit::AxesFromInput, AxesSource::Constant(axes)) => (axes, "the constant"),
        (AxesLimit::AxesFromInput | AxesLimit::AxesComputed, AxesSource::Computed(axes)) => (axes, "the computed"),
        (AxesLimit::AxesFromInput | AxesLimit::AxesAtRunTime, AxesSource::Runtime(axes)) => {
            (axes, "the run-time value")
        }
        _ => return None,
    };
    let values = fact.written.as_ref().map_or(String::new(), |written| format!(" = {written:?}"));
    let subject = fact.shape.as_ref().map_or(String::new(), |shape| format!(" for {shape}"));
    let predicate = format!("takes its axes{subject} from a second input, {origin} {}{values}", context.quoted(axes));
    Some(Breach { path: vec![axes], ..Breach::at(context, op, &predicate) })
}

fn of_axes(context: &Context, op: OpId, fact: &AxesFact, when: &AxesLimit) -> Option<Breach> {
    let shape = fact.shape.as_ref().filter(|_| !fact.resolved.is_empty())?;
    let reduces = |ending: &str| {
        Breach::at(context, op, &format!("reduces {} of {shape}{ending}", name_axes(shape, &fact.resolved)))
    };
    match *when {
        AxesLimit::SeveralAxes { above_rank } => {
            (fact.resolved.len() > 1 && shape.len() > above_rank).then(|| reduces(" at once"))
        }
        AxesLimit::ListOutside(ref entries) => {
            let lists = AxisLists::at_rank(entries, shape.len())?;
            let written: Vec<_> = fact.written.as_ref()?.iter().filter_map(|&axis| shape.position(axis)).collect();
            (written.len() > 1 && !lists.contains(&written))
                .then(|| reduces(&format!(" at once, as the list {written:?}")))
        }
        AxesLimit::DropsFirstAxis => {
            let (_, first_kept) = shape.iter().enumerate().find(|(axis, _)| !fact.resolved.contains(axis))?;
            (!fact.keeps_rank && fact.resolved[0] == 0 && !first_kept.size.is(1))
                .then(|| reduces(" and drops the first"))
        }
        AxesLimit::DropsAxes => (!fact.keeps_rank).then(|| reduces(" without keeping dimensions")),
        AxesLimit::ScalarResult => {
            (!fact.keeps_rank && fact.resolved.len() == shape.len()).then(|| reduces(" to a scalar"))
        }
        AxesLimit::AxisOutside { first, last, as_written } => {
            axis_outside(context, op, fact, shape, first..=last, as_written)
        }
        AxesLimit::AxesFromInput | AxesLimit::AxesComputed | AxesLimit::AxesAtRunTime => None,
    }
}

fn axis_outside(
    context: &Context,
    op: OpId,
    fact: &AxesFact,
    shape: &Shape,
    allowed: std::ops::RangeInclusive<i64>,
    as_written: bool,
) -> Option<Breach> {
    let position = *fact.resolved.first()?;
    let written = *fact.written.as_ref()?.first()?;
    let axis = position as i64;
    if !allowed.contains(&axis) {
        let advice = if axis < *allowed.start() {
            "Unsqueeze a new first axis before the op, and squeeze it afterwards.".to_owned()
        } else {
            let (merged, last) = (axis - allowed.end() + 1, allowed.end());
            format!(
                "Merge {merged} of the axes before it with a Reshape, so that it becomes axis {last}, and reshape back afterwards."
            )
        };
        let predicate = format!("works along {} of {shape}", name_axes(shape, &[position]));
        return Some(Breach::at(context, op, &predicate).advising(advice));
    }
    (as_written && written != axis).then(|| {
        Breach::at(context, op, &format!("gives its axis of {shape} as {written}"))
            .advising(format!("Write the axis as {axis}."))
    })
}
