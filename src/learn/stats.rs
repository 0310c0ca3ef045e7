//! Moments and error measures.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::matrix::is_constant;

/// Sums `term` over `values` in eight interleaved totals, which the compiler turns into vector adds.
fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let mut totals = [0.0; 8];
    for block in blocks {
        for (total, &value) in totals.iter_mut().zip(block) {
            *total += term(value);
        }
    }
    totals.iter().sum::<f64>() + rest.iter().map(|&value| term(value)).sum::<f64>()
}

/// The lowest and the highest value, found in eight interleaved runs that become vector lanes.
/// NaN is passed over.
pub(crate) fn extremes(values: &[f64]) -> [f64; 2] {
    let (blocks, rest) = values.as_chunks::<8>();
    let (mut lows, mut highs) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
    for block in blocks {
        for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(block) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
        }
    }
    let lowest = lows.iter().chain(rest).copied().fold(f64::INFINITY, f64::min);
    [lowest, highs.iter().chain(rest).copied().fold(f64::NEG_INFINITY, f64::max)]
}

/// A power of two in which values with these extremes have squares that neither overflow nor
/// underflow. It is 1 for ordinary values.
pub(crate) fn safe_unit([lowest, highest]: [f64; 2]) -> f64 {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    let magnitude = highest.max(-lowest);
    if (1e-100..1e100).contains(&magnitude) || !magnitude.is_finite() {
        return 1.0;
    }
    f64::from_bits(magnitude.to_bits() & EXPONENT_BITS).max(f64::MIN_POSITIVE)
}

/// `values` over `unit`, without a copy if that is 1.
pub(crate) fn in_unit(values: &[f64], unit: f64) -> Cow<'_, [f64]> {
    if unit == 1.0 { values.into() } else { values.iter().map(|value| value / unit).collect() }
}

/// The values in their [`safe_unit`], and that unit.
fn in_safe_unit(values: &[f64]) -> (Cow<'_, [f64]>, f64) {
    let unit = safe_unit(extremes(values));
    (in_unit(values, unit), unit)
}

/// The arithmetic mean; NaN if there are no values.
pub fn mean(values: &[f64]) -> f64 {
    // Summing offsets from one value keeps the digits of data that lies far from zero.
    let origin = values.first().copied().unwrap_or(0.0);
    origin + sum_by(values, |value| value - origin) / values.len() as f64
}

/// The middle value, or the mean of the middle two.
///
/// # Panics
/// If there are no values.
pub fn median(values: &[f64]) -> f64 {
    let (lower, upper) = ((values.len() - 1) / 2, values.len() / 2);
    let (below, mut near) = near_the_middle(values)
        .filter(|(below, near)| *below <= lower && upper < below + near.len())
        .unwrap_or_else(|| (0, values.to_vec()));
    let (smaller, &mut middle, _) = near.select_nth_unstable_by(upper - below, f64::total_cmp);
    let before = smaller.iter().copied().reduce(f64::max).filter(|_| lower < upper);
    before.map_or(middle, |before| before.midpoint(middle))
}

/// The values that a sample puts near the middle, and how many lie below them. Selecting among
/// these takes a fraction of the time (Floyd and Rivest 1975), though the sample may mislead.
fn near_the_middle(values: &[f64]) -> Option<(usize, Vec<f64>)> {
    const SAMPLE: usize = 1024;
    /// Three standard deviations of the median's rank in the sample.
    const MARGIN: usize = 48;
    if values.len() < 8 * SAMPLE {
        return None;
    }
    let mut sample: Vec<f64> = (0..SAMPLE).map(|i| values[i * values.len() / SAMPLE]).collect();
    sample.sort_unstable_by(f64::total_cmp);
    let (low, high) = (sample[SAMPLE / 2 - MARGIN], sample[SAMPLE / 2 + MARGIN]);
    let (mut near, mut kept, mut below) = (vec![0.0; values.len()], 0, 0);
    for &value in values {
        near[kept] = value;
        kept += usize::from((value >= low) & (value <= high));
        below += usize::from(value < low);
    }
    near.truncate(kept);
    Some((below, near))
}

fn squared_deviations(values: &[f64], mean: f64) -> f64 {
    sum_by(values, |value| (value - mean) * (value - mean))
}

/// The variance with n - 1.
pub fn sample_variance(values: &[f64]) -> f64 {
    squared_deviations(values, mean(values)) / (values.len() as f64 - 1.0)
}

/// The standard deviation with n - 1, even where the variance is too large or too small to hold.
pub(crate) fn sample_deviation(values: &[f64]) -> f64 {
    let (values, unit) = in_safe_unit(values);
    sample_variance(&values).sqrt() * unit
}

/// The mean and population standard deviation that turn values into z-scores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    /// The value whose z-score is zero.
    pub mean: f64,
    /// Exactly zero for constant values.
    pub deviation: f64,
}

impl Scale {
    /// The scale of finite values of any magnitude.
    pub fn of(values: &[f64]) -> Self {
        /// Below this deviation, squares may have lost digits to underflow.
        const SMALLEST: f64 = 1e-140;
        if is_constant(values) {
            return Self { mean: mean(values), deviation: 0.0 };
        }
        // Trying first spares ordinary values a pass for their extremes.
        let scale = Self::from_squares(values);
        if (SMALLEST..f64::INFINITY).contains(&scale.deviation) {
            return scale;
        }
        let (values, unit) = in_safe_unit(values);
        let Self { mean, deviation } = Self::from_squares(&values);
        Self { mean: mean * unit, deviation: deviation * unit }
    }

    fn from_squares(values: &[f64]) -> Self {
        let mean = mean(values);
        Self { mean, deviation: (squared_deviations(values, mean) / values.len() as f64).sqrt() }
    }

    /// The z-score, which is zero where the fitted values were constant.
    #[inline]
    pub fn standardise(self, value: f64) -> f64 {
        if self.deviation == 0.0 { 0.0 } else { (value - self.mean) / self.deviation }
    }

    /// The value that has this z-score.
    #[inline]
    pub fn restore(self, score: f64) -> f64 {
        self.mean + score * self.deviation
    }
}

/// How well predictions match observations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    /// The mean absolute error.
    pub mae: f64,
    /// The root of the mean squared error.
    pub rmse: f64,
    /// Pearson's correlation; NaN when either side is constant.
    pub r: f64,
}

impl Scores {
    /// Compares the two row by row. They may be of any magnitude.
    pub fn of(observed: &[f64], predicted: &[f64]) -> Self {
        let errors: Vec<f64> = observed.iter().zip(predicted).map(|(o, p)| o - p).collect();
        let (errors, unit) = in_safe_unit(&errors);
        let average = |term: fn(f64) -> f64| {
            errors.iter().copied().map(term).sum::<f64>() / observed.len() as f64
        };
        Self {
            mae: average(f64::abs) * unit,
            rmse: average(|error| error * error).sqrt() * unit,
            r: correlation(&in_safe_unit(observed).0, &in_safe_unit(predicted).0),
        }
    }
}

fn correlation(xs: &[f64], ys: &[f64]) -> f64 {
    let (left, right) = (Scale::of(xs), Scale::of(ys));
    let products = xs.iter().zip(ys).map(|(x, y)| (x - left.mean) * (y - right.mean));
    let covariance = products.sum::<f64>() / xs.len() as f64;
    let spread = left.deviation * right.deviation;
    if spread > 0.0 { (covariance / spread).clamp(-1.0, 1.0) } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_survive_a_huge_offset() {
        let values: Vec<f64> = (0..101).map(|i| 1e15 + f64::from(i)).collect();
        assert_eq!(mean(&values), 1e15 + 50.0);
        assert_eq!(sample_variance(&values), 101.0 * 102.0 / 12.0);
    }

    #[test]
    fn a_power_of_two_scales_moments_and_scores_exactly() {
        let (observed, predicted) = ([1.0, -2.5, 3.1, 0.7], [1.2, -3.0, 2.0, 0.7]);
        let (scale, scores) = (Scale::of(&observed), Scores::of(&observed, &predicted));
        for unit in [-900, -530, -400, 400, 530, 1022].map(|power| 2f64.powi(power)) {
            let [left, right] = [observed, predicted].map(|side| side.map(|value| value * unit));
            assert_eq!(
                Scale::of(&left),
                Scale { mean: scale.mean * unit, deviation: scale.deviation * unit }
            );
            assert_eq!(
                Scores::of(&left, &right),
                Scores { mae: scores.mae * unit, rmse: scores.rmse * unit, r: scores.r }
            );
            assert_eq!(sample_deviation(&left), sample_deviation(&observed) * unit);
        }
    }

    #[test]
    fn the_median_equals_that_of_a_sorted_list() {
        let mut rng = crate::learn::Seed::new(1).rng();
        for rows in [1, 2, 3, 10, 8192, 9001, 16_384] {
            for levels in [1, 2, 5, 1 << 30] {
                // With a period of 8 the sample sees only outliers.
                for period in [8, usize::MAX] {
                    let draw =
                        |row| if row % period == 0 { -9.0 } else { f64::from(rng.u32(..levels)) };
                    let mut values: Vec<f64> = (0..rows).map(draw).collect();
                    let found = median(&values);
                    values.sort_by(f64::total_cmp);
                    assert_eq!(found, (values[(rows - 1) / 2] + values[rows / 2]) / 2.0);
                }
            }
        }
    }

    #[test]
    fn constant_values_have_no_deviation_from_rounding() {
        let scale = Scale::of(&[0.1; 37]);
        assert_eq!((scale.deviation, scale.standardise(5.0)), (0.0, 0.0));
    }

    #[test]
    fn scores_match_values_worked_by_hand() {
        let scores = Scores::of(&[1.0, 2.0, 3.0], &[1.0, 3.0, 2.0]);
        assert!((scores.mae - 2.0 / 3.0).abs() < 1e-15);
        assert!((scores.rmse - (2.0f64 / 3.0).sqrt()).abs() < 1e-15);
        assert!((scores.r - 0.5).abs() < 1e-15);
    }
}
