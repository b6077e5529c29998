//! Compares the values of constants.

use itertools::Itertools;

use super::kind::hash;
use super::reading::Reading;
use super::{A, B};
use crate::cost::{MOST_PREPARATIONS, is_parameter};
use crate::model::{Category, Constant, DType, Model, OpId, TensorId};
use crate::weights::{Data, Error, Proceed, Stats};

const MOST_LISTED: u64 = 8;
/// Twice the rounding error of float16.
const TOLERANCE: f64 = 1e-3;

/// The weights and float constants that an op reads, directly or through casts and transposes, with their roles.
pub(super) fn weights<'a>(reading: &'a Reading, op: OpId) -> impl Iterator<Item = (&'a str, TensorId)> {
    let (analysis, model) = (reading.analysis, &reading.analysis.model);
    let earlier = move |&(_, tensor): &(OpId, TensorId)| {
        let writer = model[tensor].producer.filter(|_| model[tensor].constant.is_none())?;
        let keeps_values = matches!(reading.category(writer), Category::Shape | Category::Quantization)
            && analysis.shapes[tensor].dtype.is_none_or(|dtype| !matches!(dtype, DType::Int64 | DType::Int32));
        Some((writer, model[writer].input(0).filter(|_| keeps_values)?))
    };
    model[op].inputs.iter().filter_map(move |port| {
        let operand = port.tensor.filter(|&tensor| !reading.is_activation(tensor))?;
        let (reader, tensor) = std::iter::successors(Some((op, operand)), earlier).take(MOST_PREPARATIONS).last()?;
        model[tensor].constant.as_ref()?;
        let is_factor =
            model[tensor].dtype.is_some_and(DType::is_float) && reading.category(op) == Category::Arithmetic;
        (is_factor || is_parameter(analysis, reader, tensor)).then_some((&*port.role, tensor))
    })
}

/// The first and last elements stay in place under any transposition, so they identify a weight in any layout.
pub(super) fn print(model: &Model, tensor: TensorId) -> Option<u64> {
    if matches!(model[tensor].constant, Some(Constant::Encoded(..))) {
        return None;
    }
    let data = Data::open(model, tensor).ok()?;
    let bits = |position: u64| Some((data.values(position..position + 1).ok()?.first()?.as_f64() as f32).to_bits());
    let ends = [bits(0)?, bits(data.count.checked_sub(1)?)?];
    // Zeros stay zeros under any factor, and tell no weight from another.
    (ends != [0; 2]).then(|| hash((data.count, ends)))
}

/// How two constants of one shape differ, element by element.
pub(super) fn exact_difference(
    models: [&Model; 2],
    ids: [TensorId; 2],
    proceed: Proceed,
) -> Result<Option<String>, Error> {
    let is_same_file = |a, b| models[A][a] == models[B][b];
    match [A, B].map(|which| &models[which][ids[which]].constant) {
        _ if models[A][ids[A]].dtype != models[B][ids[B]].dtype => {}
        [Some(Constant::Inline(a)), Some(Constant::Inline(b))] if a == b => return Ok(None),
        [Some(Constant::Stored(a)), Some(Constant::Stored(b))]
            if a.offset == b.offset && is_same_file(a.file, b.file) =>
        {
            return Ok(None);
        }
        [Some(Constant::Strings(a)), Some(Constant::Strings(b))] => return Ok((a != b).then(|| "texts differ".into())),
        _ => {}
    }
    let data = [Data::open(models[A], ids[A])?, Data::open(models[B], ids[B])?];
    let ([mut first, mut second], mut values) = (<[Vec<u8>; 2]>::default(), <[Vec<f64>; 2]>::default());
    let (mut differing, mut largest) = (0, 0f64);
    for chunk in data[A].chunks() {
        let bytes = [data[A].bytes(chunk.clone(), &mut first)?, data[B].bytes(chunk.clone(), &mut second)?];
        if !proceed(bytes[A].len() as u64) {
            return Err(Error::Cancelled);
        }
        if data[A].dtype == data[B].dtype && bytes[A] == bytes[B] {
            continue;
        }
        for which in [A, B] {
            data[which].widen(bytes[which], (chunk.end - chunk.start) as usize, &mut values[which]);
        }
        for (a, b) in values[A].iter().zip(&values[B]).filter(|(a, b)| a != b && !(a.is_nan() && b.is_nan())) {
            differing += 1;
            largest = std::cmp::max_by(largest, (a - b).abs(), f64::total_cmp);
        }
    }
    Ok(match (differing, data[A].count) {
        (0, _) => None,
        (_, ..=MOST_LISTED) => Some(format!("{} -> {}", listed(&data[A])?, listed(&data[B])?)),
        (_, count) if largest.is_nan() => Some(format!("{differing} of {count} values differ, and NaN is among them")),
        (_, count) => Some(format!("{differing} of {count} values differ, by up to {largest:.3e}")),
    })
}

fn listed(data: &Data) -> Result<String, Error> {
    let values = data.values(0..data.count)?.iter().join(", ");
    Ok(if data.sizes.is_empty() { values } else { format!("[{values}]") })
}

/// How two constants differ in ways that no rearrangement and no rounding to float16 explains.
pub(super) fn rough_difference(
    models: [&Model; 2],
    ids: [TensorId; 2],
    proceed: Proceed,
) -> Result<Option<String>, Error> {
    let stats = |which: usize| Stats::of(&Data::open(models[which], ids[which])?, proceed);
    let (a, b) = (stats(A)?, stats(B)?);
    if a.finite != b.finite {
        return Ok(Some(format!("NaN and infinities {} -> {}", a.nans + a.infinities, b.nans + b.infinities)));
    }
    let typical = a.deviation() + a.mean.abs();
    let figures = [
        (if a.finite == 1 { "value" } else { "mean" }, a.mean, b.mean, typical),
        ("deviation", a.deviation(), b.deviation(), typical),
        ("minimum", a.min, b.min, a.magnitude()),
        ("maximum", a.max, b.max, a.magnitude()),
    ];
    // Below the smallest step of float16, rounding is no longer relative.
    let differing = figures.into_iter().find(|(_, a, b, scale)| (a - b).abs() > (scale * TOLERANCE).max(6e-8));
    Ok(differing.map(|(name, a, b, _)| format!("{name} {a:.3e} -> {b:.3e}")))
}
