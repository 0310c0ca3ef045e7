//! Moments and error measures.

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

pub fn mean(values: &[f64]) -> f64 {
    // Summing offsets from one value keeps the digits of data that lies far from zero.
    let origin = values.first().copied().unwrap_or(0.0);
    origin + sum_by(values, |value| value - origin) / values.len() as f64
}

fn squared_deviations(values: &[f64], mean: f64) -> f64 {
    sum_by(values, |value| (value - mean) * (value - mean))
}

/// The variance with n - 1.
pub fn sample_variance(values: &[f64]) -> f64 {
    squared_deviations(values, mean(values)) / (values.len() as f64 - 1.0)
}

/// The mean and population standard deviation that turn values into z-scores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub mean: f64,
    /// Exactly zero for constant values.
    pub deviation: f64,
}

impl Scale {
    pub fn of(values: &[f64]) -> Self {
        let mean = mean(values);
        let deviation = if is_constant(values) {
            0.0
        } else {
            (squared_deviations(values, mean) / values.len() as f64).sqrt()
        };
        Self { mean, deviation }
    }

    /// The z-score, which is zero where the fitted values were constant.
    #[inline]
    pub fn standardise(self, value: f64) -> f64 {
        if self.deviation == 0.0 { 0.0 } else { (value - self.mean) / self.deviation }
    }

    #[inline]
    pub fn restore(self, score: f64) -> f64 {
        self.mean + score * self.deviation
    }
}

/// How well predictions match observations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    pub mae: f64,
    pub rmse: f64,
    /// Pearson's correlation; NaN when either side is constant.
    pub r: f64,
}

impl Scores {
    pub fn of(observed: &[f64], predicted: &[f64]) -> Self {
        let average = |term: &dyn Fn(f64, f64) -> f64| {
            let terms = observed.iter().zip(predicted).map(|(&o, &p)| term(o, p));
            terms.sum::<f64>() / observed.len() as f64
        };
        let (left, right) = (Scale::of(observed), Scale::of(predicted));
        let covariance = average(&|o, p| (o - left.mean) * (p - right.mean));
        let spread = left.deviation * right.deviation;
        Self {
            mae: average(&|o, p| (o - p).abs()),
            rmse: average(&|o, p| (o - p) * (o - p)).sqrt(),
            r: if spread > 0.0 { (covariance / spread).clamp(-1.0, 1.0) } else { f64::NAN },
        }
    }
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
