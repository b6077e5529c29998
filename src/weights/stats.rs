//! The range, moments and histogram of a constant.

use super::{Data, Error, FP16_MAX, Proceed};

const MOST_BINS: usize = 64;

/// Of the stored values, before any dequantisation. The range and the moments cover the finite values only.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stats {
    pub finite: u64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    spread: f64,
    pub zeros: u64,
    pub nans: u64,
    pub infinities: u64,
    /// Finite floats too large for float16.
    pub beyond_fp16: u64,
    /// The position of the first NaN, infinity or float beyond float16.
    pub first_outlier: Option<u64>,
}

impl Stats {
    pub(super) const EMPTY: Self = Self {
        finite: 0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        mean: 0.0,
        spread: 0.0,
        zeros: 0,
        nans: 0,
        infinities: 0,
        beyond_fp16: 0,
        first_outlier: None,
    };

    pub fn of(data: &Data, proceed: Proceed) -> Result<Self, Error> {
        let (mut stats, mut values) = (Self::EMPTY, Vec::new());
        data.stream(proceed, |bytes, count| {
            data.widen(bytes, count, &mut values);
            if data.dtype.is_float() && stats.first_outlier.is_none() {
                let found = values.iter().position(|value| value.is_nan() || value.abs() > FP16_MAX);
                stats.first_outlier = found.map(|position| stats.finite + position as u64);
            }
            stats.add(&mut values, data.dtype.is_float());
        })?;
        Ok(stats)
    }

    /// Takes in a chunk, from which it removes what is not finite.
    pub(super) fn add(&mut self, values: &mut Vec<f64>, is_float: bool) {
        let count = |values: &[f64], test: fn(f64) -> bool| values.iter().filter(|&&value| test(value)).count() as u64;
        let mut sum = fold(values, 0.0, |sum, value| sum + value).iter().sum::<f64>();
        if !sum.is_finite() {
            self.nans += count(values, f64::is_nan);
            self.infinities += count(values, f64::is_infinite);
            values.retain(|value| value.is_finite());
            sum = values.iter().sum();
        }
        if values.is_empty() {
            return;
        }
        let min = fold(values, self.min, |min, value| if value < min { value } else { min });
        let max = fold(values, self.max, |max, value| if value > max { value } else { max });
        (self.min, self.max) = (min.into_iter().fold(self.min, f64::min), max.into_iter().fold(self.max, f64::max));
        self.zeros += values.iter().filter(|&&value| value == 0.0).count() as u64;
        if is_float && self.magnitude() > FP16_MAX {
            self.beyond_fp16 += count(values, |value| value.abs() > FP16_MAX);
        }
        // Chunks are merged by their own means, since a plain sum of squares loses a small deviation.
        let (before, added) = (self.finite as f64, values.len() as f64);
        let mean = sum / added;
        let spread = fold(values, 0.0, |spread, value| spread + (value - mean) * (value - mean)).iter().sum::<f64>();
        let (shift, share) = (mean - self.mean, added / (before + added));
        self.spread += spread + shift * (shift * before * share);
        self.mean += shift * share;
        self.finite += values.len() as u64;
    }

    /// The population's standard deviation, as NumPy's `std`.
    pub fn deviation(&self) -> f64 {
        (self.spread / self.finite.max(1) as f64).sqrt()
    }

    /// The largest finite absolute value.
    pub fn magnitude(&self) -> f64 {
        self.max.max(-self.min).max(0.0)
    }
}

/// Folds in independent lanes, which the compiler can vectorise.
fn fold(values: &[f64], start: f64, step: impl Fn(f64, f64) -> f64) -> [f64; 8] {
    let mut lanes = [start; 8];
    let (rows, rest) = values.as_chunks::<8>();
    for row in rows {
        lanes.iter_mut().zip(row).for_each(|(lane, &value)| *lane = step(*lane, value));
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane = step(*lane, value));
    lanes
}

/// Counts of the finite values in bins of equal width. Each bin of integers holds equally many of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    pub start: f64,
    pub bin_width: f64,
    pub counts: Vec<u64>,
}

impl Histogram {
    pub fn of(data: &Data, stats: &Stats, proceed: Proceed) -> Result<Self, Error> {
        let span = stats.max - stats.min;
        if stats.finite == 0 || !span.is_finite() {
            return Ok(Self::default());
        }
        let (start, bin_width, bins) = if data.dtype.is_float() && span > 0.0 {
            (stats.min, span / MOST_BINS as f64, MOST_BINS)
        } else {
            let width = ((span + 1.0) / MOST_BINS as f64).ceil();
            (stats.min - 0.5, width, ((span + 1.0) / width).ceil() as usize)
        };
        let (mut counts, mut values) = (vec![0; bins], Vec::new());
        data.stream(proceed, |bytes, count| {
            data.widen(bytes, count, &mut values);
            for value in values.iter().filter(|value| value.is_finite()) {
                counts[(((value - start) / bin_width) as usize).min(bins - 1)] += 1;
            }
        })?;
        Ok(Self { start, bin_width, counts })
    }
}
