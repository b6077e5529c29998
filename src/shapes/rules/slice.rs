//! Slicing, in Python's and TensorFlow's forms.

use super::pick::{Picks, with_values};
use crate::model::{Clash, Slice};
use crate::shapes::step::{Rule, Step, Stop, unknown_sizes};
use crate::shapes::{Axis, Dim, Reason};

/// Exporters write "to the end" as a large number. No real axis is as long as the smallest of them.
const ENDLESS: i64 = 1_000_000_000;

pub fn slice(step: &mut Step, slice: &Slice) -> Rule {
    let (shape, values) = step.data(&slice.input)?;
    let masks = slice.masks;
    let has = |mask: i64, entry: usize| entry < 64 && mask >> entry & 1 == 1;
    let keeps_rank = masks.shrink == 0 && masks.new_axis == 0;
    let (Ok(starts), Ok(ends), Some(listed)) =
        (step.sizes(&slice.starts), step.sizes(&slice.ends), step.ints(&slice.axes))
    else {
        return if keeps_rank { unknown_sizes(shape.len()) } else { Err(Stop::Because(Reason::DependsOnValues)) };
    };
    let strides =
        if step.has_elements(&slice.steps) { step.sizes(&slice.steps)? } else { vec![1.into(); starts.len()] };
    if ends.len() != starts.len()
        || strides.len() != starts.len()
        || (!listed.is_empty() && listed.len() != starts.len())
    {
        return Err(step.fail(Clash::Operand, "its starts, ends, axes and steps have different lengths".into()));
    }

    let mut axes: Vec<_> = shape.iter().cloned().map(Some).collect();
    let mut picks = values.as_ref().and_then(|_| Picks::all(&shape));
    let (mut inserted, mut next) = (Vec::new(), 0);
    for (entry, ((start, end), stride)) in starts.iter().zip(&ends).zip(&strides).enumerate() {
        if has(masks.ellipsis, entry) {
            next = shape
                .len()
                .saturating_sub((entry + 1..starts.len()).filter(|&later| !has(masks.new_axis, later)).count());
            continue;
        } else if has(masks.new_axis, entry) {
            inserted.push(next);
            continue;
        }
        let position = step.axis(listed.get(entry).copied().unwrap_or(next as i64), shape.len())?;
        next += 1;
        let whole = &shape[position];
        let (first, length, stride) = match stride.size.int() {
            _ if has(masks.shrink, entry) => {
                (if has(masks.begin, entry) { 0.into() } else { wrapped(start, &whole.size) }, Dim::ONE, 1)
            }
            Some(0) => return Err(step.fail(Clash::Operand, "a step is 0".into())),
            Some(stride) if slice.ends_are_lengths => {
                let first = wrapped(start, &whole.size);
                (first.clone(), if end.size.is(-1) { &whole.size - &first } else { end.size.clone() }, stride)
            }
            Some(stride) => {
                let [start, end] =
                    [(start, masks.begin), (end, masks.end)].map(|(bound, mask)| (!has(mask, entry)).then_some(bound));
                let (first, length) = span(&whole.size, start, end, stride);
                (first, length, stride)
            }
            None => (Dim::UNKNOWN, Dim::UNKNOWN, 1),
        };
        picks = picks.zip(first.int().zip(length.int())).and_then(|(picks, (first, length))| {
            picks.keep(position, (0..length).map(|at| first.saturating_add(at.saturating_mul(stride)) as usize))
        });
        // A slice up to another tensor's size takes that axis's meaning, as position tables do.
        let sliced = if length.is_same(&end.size) && end.role.is_some() && whole.role.is_none() {
            end.clone()
        } else {
            whole.resized(length)
        };
        axes[position] = (!has(masks.shrink, entry)).then_some(sliced);
    }
    for &position in inserted.iter().rev() {
        axes.insert(position.min(axes.len()), Some(1.into()));
    }
    let values = picks.zip(values).and_then(|(picks, values)| picks.from(&values));
    Ok(with_values(axes.into_iter().flatten().collect::<Vec<_>>(), values))
}

/// An index that may count from the end, as one that does not.
fn wrapped(index: &Axis, size: &Dim) -> Dim {
    if index.is_non_negative() { index.size.clone() } else { &index.size + &(size * &index.size.below(&0.into())) }
}

/// The first position and the number of positions of `start:end:stride` along an axis of this size.
fn span(size: &Dim, start: Option<&Axis>, end: Option<&Axis>, stride: i64) -> (Dim, Dim) {
    let (low, high) = if stride > 0 { (Dim::from(0), size.clone()) } else { (Dim::from(-1), size - 1) };
    let clamped = |bound: &Axis| match bound.size.int() {
        Some(ENDLESS..) if size.int().is_none() => high.clone(),
        Some(index) if index <= -ENDLESS && size.int().is_none() => low.clone(),
        Some(0) if stride > 0 => low.clone(),
        _ if bound.is_non_negative() => bound.size.lesser(&high),
        _ if bound.size.is_at_most(&(-1).into()) => (&bound.size + size).greater(&low),
        _ => wrapped(bound, size).greater(&low).lesser(&high),
    };
    let (from, to) = if stride > 0 { (&low, &high) } else { (&high, &low) };
    // Going backwards, runtimes read a huge end as "all the way" too, and start no earlier than the first element.
    let end = end.filter(|end| stride > 0 || end.size.int().is_none_or(|end| end < i32::MAX.into()));
    let (first, last) = (start.map_or(from.clone(), clamped), end.map_or(to.clone(), clamped));
    let first = if stride < 0 && start.is_some_and(|start| !start.size.is(-1)) {
        first.greater(&0.into()).lesser(&high)
    } else {
        first
    };
    let distance = if stride > 0 { &last - &first } else { &first - &last };
    let distance = match start.and_then(|start| start.size.int()) {
        _ if stride > 0 && first.is(0) => distance,
        // In this form `[2:]` and `[:2]` add up to the whole again, as they must when a tensor is rolled.
        Some(skipped @ 1..ENDLESS) if stride > 0 => &last - &last.lesser(&skipped.into()),
        _ => distance.greater(&0.into()),
    };
    (first, distance.ceil_div(&stride.saturating_abs().into()))
}
