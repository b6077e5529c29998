//! Branches, loops and calls.

use itertools::Itertools;

use crate::model::{Call, DType, GraphId, Operand, Type};
use crate::shapes::step::{Rule, Step, Stop};
use crate::shapes::*;

/// How often a loop's body is inferred before its carried shapes are given up on.
const MAX_WIDENINGS: usize = 6;

fn arguments(step: &Step, operands: &[Operand]) -> Vec<Info> {
    operands.iter().map(|operand| step.get(operand).unwrap_or_default()).collect()
}

pub fn run(step: &mut Step, graph: GraphId, arguments: Vec<Info>, reach: Reach, reason: Reason) -> Rule<Vec<Info>> {
    let unknown = step.unknown(reason);
    step.engine.call(graph, arguments, reach, unknown).ok_or(Stop::Because(Reason::TooComplex))
}

pub fn call(step: &mut Step, call: &Call) -> Rule<Vec<Info>> {
    run(step, call.graph, arguments(step, &call.arguments), Reach::Always, Reason::DependsOnValues)
}

fn truth(info: &Info) -> Option<bool> {
    info.values.as_ref()?.first()?.truth()
}

pub fn branch(step: &mut Step, condition: &Operand, then: &Call, otherwise: Option<&Call>) -> Rule<Vec<Info>> {
    let taken = step.get(condition).as_ref().and_then(truth);
    let mut infer = |call: &Call, when: bool| {
        let reach = taken.map_or(Reach::Sometimes, |taken| if taken == when { Reach::Always } else { Reach::Never });
        run(step, call.graph, arguments(step, &call.arguments), reach, Reason::DependsOnValues)
    };
    let if_true = infer(then, true)?;
    let Some(if_false) = otherwise.map(|call| infer(call, false)).transpose()? else { return Ok(if_true) };
    Ok(match taken {
        Some(true) => if_true,
        Some(false) => if_false,
        None => if_true.iter().zip(&if_false).map(|(a, b)| one_of(step, a, b)).collect(),
    })
}

/// Where one of two ways fails, a model that runs at all went the other.
fn one_of(step: &Step, a: &Info, b: &Info) -> Info {
    let failed = |info: &Info| info.unknown.is_some_and(|unknown| unknown.reason == Reason::Failed);
    match (failed(a), failed(b)) {
        (true, false) => b.clone(),
        (false, true) => a.clone(),
        _ => a.join(b, step.unknown(Reason::BranchesDiffer)),
    }
}

pub fn either(step: &mut Step, selector: &Operand, choices: &[Operand]) -> Rule {
    let picked = step.scalar(selector).size.int().and_then(|index| choices.get(usize::try_from(index).ok()?));
    let possible = picked.map_or(choices, std::slice::from_ref).iter().filter_map(|choice| step.get(choice));
    possible.reduce(|a, b| one_of(step, &a, &b)).ok_or(Stop::Because(Reason::NoRule))
}

/// What a loop's body gives once the carried values are described loosely enough to hold on every iteration.
struct Settled {
    carried: Vec<Info>,
    outputs: Vec<Info>,
    /// The symbols made for sizes that change.
    changing: Vec<Dim>,
}

/// `pass` infers the body once. In its outputs, the carried values start at `first`.
fn settle(
    step: &mut Step,
    mut carried: Vec<Info>,
    first: usize,
    mut pass: impl FnMut(&mut Step, &[Info]) -> Rule<Vec<Info>>,
) -> Rule<Settled> {
    let unknown = step.unknown(Reason::ChangesInLoop);
    let mut changing: Vec<Dim> = Vec::new();
    for _ in 0..MAX_WIDENINGS {
        let outputs = pass(step, &carried)?;
        let next = outputs.get(first..first + carried.len()).ok_or(Stop::Because(Reason::NoRule))?;
        if let Some(failure) =
            next.iter().find_map(|info| info.unknown.filter(|unknown| unknown.reason == Reason::Failed))
        {
            let failed = |info: &Info| Info { dtype: info.dtype, unknown: Some(failure), ..Info::default() };
            return Ok(Settled { carried: carried.iter().map(failed).collect(), outputs, changing });
        }
        let is_loose = |size: &Dim| size.is_unknown() || changing.contains(size);
        if carried.iter().zip(next).all(|(now, next)| now.covers(next, &is_loose)) {
            let updated = |(now, next): (Info, &Info)| Info {
                dependence: now.dependence.max(next.dependence),
                dtype: now.dtype.or(next.dtype),
                ..now
            };
            return Ok(Settled { carried: carried.into_iter().zip(next).map(updated).collect(), outputs, changing });
        }
        let unsettled = carried.iter_mut().zip(next).filter(|(now, next)| !now.covers(next, &is_loose)).collect_vec();
        for (now, next) in unsettled {
            // A counter gets a symbol too, for as long as it is shown to stay at or above 0.
            let is_counter = matches!(now.values.as_deref(), Some([Value::Int(value)]) if value.size.int().is_some_and(|value| value >= 0));
            let is_counter = is_counter && now.dtype.is_some_and(DType::is_integer);
            let mut joined = now.join(next, unknown);
            let mut name = |axis: &Axis| match axis.size.is_unknown() {
                true => axis.resized(changing.push_mut(step.engine.symbols.fresh(unknown)).clone()),
                false => axis.clone(),
            };
            joined.shape = joined.shape.map(|shape| shape.iter().map(&mut name).collect());
            if let (true, Some([Value::Int(value)])) = (is_counter, joined.values.as_deref()) {
                joined.values = Some([Value::Int(name(value))].into());
            }
            *now = joined;
        }
    }
    Err(Stop::Because(Reason::ChangesInLoop))
}

impl Settled {
    /// The carried values after the loop. A size that changes is not the one it had in the body.
    fn results(&self) -> Vec<Info> {
        self.carried.iter().map(|info| self.after_loop(info)).collect()
    }

    fn after_loop(&self, info: &Info) -> Info {
        let changes =
            |size: &Dim| size.symbols().into_iter().any(|symbol| self.changing.contains(&Dim::symbol(symbol)));
        let forget = |axis: &Axis| if changes(&axis.size) { axis.resized(Dim::UNKNOWN) } else { axis.clone() };
        let stays = |value: &Value| {
            matches!(value, Value::Float(_)) || value.int().is_some() || !changes(&value.to_axis().size)
        };
        let values = info.values.clone().filter(|values| values.iter().all(stays));
        Info { shape: info.shape.as_ref().map(|shape| shape.iter().map(forget).collect()), values, ..info.clone() }
    }

    fn stacked(&self, step: &mut Step, each: &Info, steps: &Axis, axis: i64) -> Rule {
        let mut result = Info { values: None, ..self.after_loop(each) };
        if let Some(shape) = &result.shape {
            let mut axes = shape.to_vec();
            axes.insert(step.axis(axis, shape.len() + 1)?, steps.clone());
            result.shape = Some(axes.into());
        }
        Ok(result)
    }
}

fn scalar(dtype: DType) -> Info {
    Info { dtype: Some(dtype), dependence: Dependence::Values, ..Shape::default().into() }
}

pub fn counted_loop(
    step: &mut Step,
    trip_count: &Operand,
    condition: &Operand,
    carried: &[Operand],
    body: GraphId,
) -> Rule<Vec<Info>> {
    let trips = step.scalar(trip_count);
    let keep_going = step.get(condition);
    let reach = if trips.size.is(0) { Reach::Never } else { Reach::Always };
    // The body only ever sees a true condition.
    let flag = Info {
        values: Some([1.into()].into()),
        dependence: Dependence::Values,
        ..keep_going.clone().unwrap_or(scalar(DType::Bool))
    };
    let counter = scalar(step.dtype(&Type::Natural, trip_count).unwrap_or(DType::Int64));
    let settled = settle(step, arguments(step, carried), 1, |step, carried| {
        run(step, body, [&[counter.clone(), flag.clone()], carried].concat(), reach, Reason::ChangesInLoop)
    })?;
    let runs_to_the_end =
        keep_going.is_none_or(|start| truth(&start) == Some(true) && truth(&settled.outputs[0]) == Some(true));
    let steps = match runs_to_the_end && !trips.size.is_unknown() {
        true if trips.is_non_negative() => trips,
        true => trips.resized(trips.size.greater(&0.into())),
        false => step.fresh(0).into(),
    };
    let mut results = settled.results();
    for each in &settled.outputs[1 + carried.len()..] {
        results.push(settled.stacked(step, each, &steps, 0)?);
    }
    Ok(results)
}

pub fn while_loop(step: &mut Step, carried: &[Operand], body: GraphId, test: Option<GraphId>) -> Rule<Vec<Info>> {
    let settled = settle(step, arguments(step, carried), 0, |step, carried| {
        run(step, body, carried.to_vec(), Reach::Sometimes, Reason::ChangesInLoop)
    })?;
    if let Some(test) = test {
        run(step, test, settled.carried.clone(), Reach::Always, Reason::ChangesInLoop)?;
    }
    Ok(settled.results())
}

pub fn scan(
    step: &mut Step,
    state: &[Operand],
    scanned: &[(Operand, i64)],
    output_axes: &[i64],
    body: GraphId,
) -> Rule<Vec<Info>> {
    let mut steps = None;
    let mut slices = Vec::new();
    for (operand, axis) in scanned {
        let mut slice = Info { values: None, ..step.info(operand)? };
        if let Some(mut axes) = slice.shape.as_ref().map(|shape| shape.to_vec()) {
            let along = axes.remove(step.axis(*axis, axes.len())?);
            steps.get_or_insert(along);
            slice.shape = Some(axes.into());
        }
        slices.push(slice);
    }
    let steps = steps.unwrap_or(Dim::UNKNOWN.into());
    let settled = settle(step, arguments(step, state), 0, |step, state| {
        run(step, body, [state, &slices].concat(), Reach::Always, Reason::ChangesInLoop)
    })?;
    let axes = output_axes.iter().copied().chain(std::iter::repeat(0));
    let stacked: Vec<_> = settled.outputs[state.len()..]
        .iter()
        .zip(axes)
        .map(|(each, axis)| settled.stacked(step, each, &steps, axis))
        .try_collect()?;
    Ok([settled.results(), stacked].concat())
}
