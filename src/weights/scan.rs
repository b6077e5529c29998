//! Looks through every float constant for NaN, infinity and values that float16 cannot hold.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Data, Error, FP16_MAX, Proceed, Stats};
use crate::model::{Constant, DType, Model, TensorId};
use crate::report::counted;

#[derive(Debug, Default)]
pub struct Scan {
    /// Those with NaN first, then those with infinities, and then by their largest value.
    pub suspects: Vec<Suspect>,
    /// The constants that were read, and the values in them.
    pub tensors: usize,
    pub values: u64,
    pub unread: Vec<(TensorId, Error)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suspect {
    pub tensor: TensorId,
    pub nans: u64,
    pub infinities: u64,
    pub beyond_fp16: u64,
    /// The largest finite magnitude, where one is beyond float16.
    pub largest: Option<f64>,
}

fn float_constants(model: &Model) -> impl Iterator<Item = TensorId> + '_ {
    model.tensor_ids().filter(|&id| model[id].constant.is_some() && model[id].dtype.is_some_and(DType::is_float))
}

/// What [`scan`] will read, for a progress bar.
pub fn scan_bytes(model: &Model) -> u64 {
    let present = float_constants(model).filter(|&id| !matches!(model[id].constant, Some(Constant::Absent)));
    present.filter_map(|id| model[id].dtype?.byte_length(model[id].element_count()?)).fold(0, u64::saturating_add)
}

/// Fails only when cancelled. A constant that cannot be read is listed in [`Scan::unread`].
pub fn scan(model: &Model, proceed: Proceed) -> Result<Scan, Error> {
    let mut scan = Scan::default();
    // Any number of constants may share their data, which is read once.
    let mut known = FxHashMap::default();
    for tensor in float_constants(model) {
        let key = match model[tensor].constant {
            Some(Constant::Stored(extent)) => Some((extent, model[tensor].dtype, model[tensor].element_count())),
            _ => None,
        };
        let read = || Data::open(model, tensor).and_then(|data| Ok((data.count, outliers(&data, proceed)?)));
        match key.and_then(|key| known.get(&key).copied()).map_or_else(read, Ok) {
            Ok((count, stats @ Stats { nans, infinities, beyond_fp16, .. })) => {
                known.extend(key.map(|key| (key, (count, stats))));
                scan.tensors += 1;
                scan.values += count;
                if nans + infinities + beyond_fp16 > 0 {
                    let largest = (beyond_fp16 > 0).then(|| stats.magnitude());
                    scan.suspects.push(Suspect { tensor, nans, infinities, beyond_fp16, largest });
                }
            }
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(error) => scan.unread.push((tensor, error)),
        }
    }
    scan.suspects.sort_by_key(|suspect| Reverse((suspect.nans, suspect.infinities, suspect.largest.map(f64::to_bits))));
    Ok(scan)
}

/// The statistics of those chunks that may hold an outlier.
fn outliers(data: &Data, proceed: Proceed) -> Result<Stats, Error> {
    let (mut stats, mut values) = (Stats::EMPTY, Vec::new());
    data.stream(proceed, |bytes, count| {
        if may_hold_outlier(data.dtype, bytes) {
            data.widen(bytes, count, &mut values);
            stats.add(&mut values, true);
        }
    })?;
    Ok(stats)
}

/// Without the sign, a float's bits are ordered as its magnitude is, with infinity and NaN above all.
fn may_hold_outlier(dtype: DType, bytes: &[u8]) -> bool {
    let limit = (FP16_MAX as f32).to_bits().cast_signed();
    let any_half_above = |limit: i16| {
        bytes.as_chunks().0.iter().fold(false, |any, &word| any | (i16::from_le_bytes(word) & i16::MAX > limit))
    };
    match dtype {
        DType::Float32 => {
            bytes.as_chunks().0.iter().fold(false, |any, &word| any | (i32::from_le_bytes(word) & i32::MAX > limit))
        }
        DType::Bfloat16 => any_half_above((limit >> 16) as i16),
        DType::Float16 => any_half_above(half::f16::MAX.to_bits().cast_signed()),
        _ => true,
    }
}

impl Suspect {
    /// `2 NaN, 1 beyond float16 (up to 3.4e38)`.
    pub fn describe(&self) -> String {
        let beyond = format!("beyond float16 (up to {:.3e})", self.largest.unwrap_or_default());
        let counts = [(self.nans, "NaN"), (self.infinities, "infinite"), (self.beyond_fp16, &beyond[..])];
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).join(", ")
    }
}

impl Scan {
    /// The outcome, in a sentence or two.
    pub fn summary(&self) -> String {
        let read = counted(self.tensors, "float constant");
        let outcome = match self.suspects.len() {
            0 if self.tensors == 0 => "No float constants were read.".to_owned(),
            0 => format!("No NaN, infinity or value beyond float16 in {read}."),
            found => format!("NaN, infinity or values beyond float16 in {found} of {read}."),
        };
        match self.unread.first() {
            Some((_, error)) => {
                format!("{outcome} {} could not be read: {error}.", counted(self.unread.len(), "constant"))
            }
            None => outcome,
        }
    }
}
