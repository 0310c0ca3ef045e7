//! Which features are of no use to a model: the incomplete, the constant and the redundant.

#[cfg(test)]
mod tests;

use faer::{Mat, MatRef};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Subset;
use super::linalg::add_gram;
use super::matrix::is_finite;
use super::stats::{extremes, median};

/// Values whose range is at most this share of their size differ by rounding alone.
const ROUNDING: f64 = 16.0 * f64::EPSILON;
/// A correlation above this is 1, but for rounding.
const PERFECT: f64 = 1.0 - 1e-12;
/// The rows that are scaled and multiplied at a time.
const CHUNK: usize = 2048;

/// The limits beyond which a feature is dropped.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PruneParams {
    /// The largest share of rows in which a kept feature may be missing or infinite. Those values become its median.
    #[schemars(range(min = 0, max = 1))]
    pub max_missing: f64,
    /// Drops a feature whose absolute correlation with an earlier kept one is above this; 1 drops exact linear copies. By default none is dropped for this.
    #[schemars(extend("exclusiveMinimum" = 0), range(max = 1))]
    pub max_correlation: Option<f64>,
}

/// What becomes of a feature. Infinite values count as missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// It is of use.
    Kept {
        /// The median of the values that are present, which stands in for the others.
        median: f64,
        /// The lowest and the highest value.
        range: [f64; 2],
        /// The number of rows without a value.
        missing: usize,
    },
    /// It lacks too many values.
    Missing {
        /// The number of rows without a value.
        rows: usize,
    },
    /// Its values differ by rounding at most.
    Constant {
        /// The first of them.
        value: f64,
    },
    /// It follows an earlier kept feature too closely.
    Correlated {
        /// The column of that feature.
        with: usize,
        /// Pearson's correlation between the two.
        r: f64,
    },
}

/// A verdict for each column.
pub fn prune(params: &PruneParams, features: &Subset) -> Vec<Verdict> {
    let mut verdicts = features.map_columns(|values| judge(values, params.max_missing));
    if let Some(limit) = params.max_correlation {
        drop_correlated(features, limit.min(PERFECT), &mut verdicts);
    }
    verdicts
}

pub(crate) fn count_missing(values: &[f64]) -> usize {
    if is_finite(values) { 0 } else { values.iter().filter(|value| !value.is_finite()).count() }
}

fn judge(values: &[f64], max_missing: f64) -> Verdict {
    let missing = count_missing(values);
    if missing == values.len() || missing as f64 / values.len() as f64 > max_missing {
        return Verdict::Missing { rows: missing };
    }
    let present: Option<Vec<f64>> =
        (missing > 0).then(|| values.iter().copied().filter(|value| value.is_finite()).collect());
    let present = present.as_deref().unwrap_or(values);
    let range @ [least, most] = extremes(present);
    if most - least <= ROUNDING * least.abs().max(most.abs()) {
        return Verdict::Constant { value: present[0] };
    }
    Verdict::Kept { median: median(present), range, missing }
}

/// Goes through the kept features in order, comparing each with those that are still kept.
fn drop_correlated(features: &Subset, limit: f64, verdicts: &mut [Verdict]) {
    let candidate = |(column, verdict): (usize, &Verdict)| match *verdict {
        Verdict::Kept { median, range, .. } => Some(Candidate { column, median, range }),
        _ => None,
    };
    let candidates: Vec<Candidate> = verdicts.iter().enumerate().filter_map(candidate).collect();
    let (sums, ones) = (products(features, &candidates), candidates.len());
    let scatter =
        |i: usize, j: usize| sums[(i, j)] - sums[(ones, i)] * sums[(ones, j)] / sums[(ones, ones)];
    let spreads: Vec<f64> = (0..ones).map(|i| scatter(i, i).sqrt()).collect();
    let mut kept: Vec<usize> = Vec::new();
    for (i, candidate) in candidates.iter().enumerate() {
        let mut correlations = kept.iter().map(|&j| (j, scatter(i, j) / (spreads[i] * spreads[j])));
        match correlations.find(|(_, r)| r.abs() > limit) {
            Some((j, r)) => {
                verdicts[candidate.column] = Verdict::Correlated { with: candidates[j].column, r }
            }
            None => kept.push(i),
        }
    }
}

struct Candidate {
    column: usize,
    median: f64,
    range: [f64; 2],
}

/// The lower triangle of `XᵀX`, where `X` is the candidates and then a column of ones.
///
/// Each is taken less its median and over its range. A missing value is then 0, no unit makes a
/// square overflow, and the mean is within a deviation of 0, so that taking it out later loses no digits.
fn products(features: &Subset, candidates: &[Candidate]) -> Mat<f64> {
    let width = candidates.len() + 1;
    let (mut sums, mut block) = (Mat::zeros(width, width), Vec::new());
    for start in (0..features.rows()).step_by(CHUNK) {
        let rows = CHUNK.min(features.rows() - start);
        block.resize(rows * width, 0.0);
        block[rows * candidates.len()..].fill(1.0);
        block.par_chunks_mut(rows).zip(candidates).for_each_init(
            Vec::new,
            |buffer, (cells, &Candidate { column, median, range: [least, most] })| {
                // In halves, since the difference of two finite numbers can overflow.
                let range = 0.5 * most - 0.5 * least;
                for (cell, value) in
                    cells.iter_mut().zip(features.read(column, start..start + rows, buffer))
                {
                    *cell =
                        if value.is_finite() { (0.5 * value - 0.5 * median) / range } else { 0.0 };
                }
            },
        );
        add_gram(
            sums.as_mut(),
            1.0,
            MatRef::from_column_major_slice(&block, rows, width).transpose(),
        );
    }
    sums
}
