//! Distances to similarities.

use faer::Mat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pairwise::Pairwise;
use crate::learn::simd;
use crate::learn::stats::mean;

/// How similarity falls with distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kernel {
    /// exp(-d² / (2 width²)) of the Euclidean distance.
    #[default]
    Gaussian,
    /// exp(-d / width) of the Manhattan distance.
    Laplacian,
}

/// A kernel with its width and penalty decided.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// The form of the kernel.
    pub kernel: Kernel,
    /// Its width, in the features' unit.
    pub width: f64,
    /// What is added to its diagonal.
    pub penalty: f64,
}

impl Setting {
    /// The Gaussian kernel takes squared distances.
    pub(super) fn to_similarities(self, distances: &mut [f64]) {
        let rate = match self.kernel {
            Kernel::Gaussian => 0.5 / (self.width * self.width),
            Kernel::Laplacian => 1.0 / self.width,
        };
        let rate = rate.min(f64::MAX);
        simd::level().dispatch(
            #[inline(always)]
            || distances.iter_mut().for_each(|value| *value = decay(rate * *value)),
        );
    }

    /// The lower triangle of the kernel among `rows`, penalty included, above `extra` rows of zeros.
    pub(super) fn matrix(self, distances: &Pairwise, rows: &[u32], extra: usize) -> Mat<f64> {
        distances.lower_triangle(rows, extra, |column| {
            self.to_similarities(column);
            column[0] += self.penalty;
        })
    }

    /// The equations for the weights of `rows`: their kernel, above their `target` less its mean.
    pub(super) fn system(self, distances: &Pairwise, rows: &[u32], target: &[f64]) -> Mat<f64> {
        let (mut system, centre) = (self.matrix(distances, rows, 1), mean(target));
        for (cell, label) in system.row_mut(rows.len()).iter_mut().zip(target) {
            *cell = label - centre;
        }
        system
    }
}

/// `exp(-x)` to the last digit or two, without branches so that a loop of them is vectorised.
///
/// It stops falling at 1e-100, so that no product of similarities is subnormal, and slow.
#[inline(always)]
fn decay(x: f64) -> f64 {
    /// Adding this leaves the nearest integer in the low bits.
    const SHIFT: f64 = (3u64 << 51) as f64;
    /// ln 2 in two parts, the first with few enough digits that its multiples are exact.
    const LN_2: [f64; 2] = [0.693_145_751_953_125, 1.428_606_820_309_417_3e-6];
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut power) = ([1.0; 14], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };
    let exponent = if x < 230.0 { -x } else { -230.0 };
    let shifted = exponent * std::f64::consts::LOG2_E + SHIFT;
    let twos = shifted - SHIFT;
    let rest = exponent - twos * LN_2[0] - twos * LN_2[1];
    let series = TAYLOR.iter().rev().fold(0.0, |sum, term| sum * rest + term);
    f64::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 52))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decay_is_the_exponential() {
        assert_eq!(decay(0.0), 1.0);
        for x in (0..20_000).map(|step| f64::from(step).powi(2) * 5e-7) {
            assert!((decay(x) / (-x).exp() - 1.0).abs() < 3.0 * f64::EPSILON, "{x}");
        }
        assert!((0.0..2e-100).contains(&decay(f64::INFINITY)));
    }
}
