//! Principal component analysis.

mod centred;
mod spectrum;
#[cfg(test)]
mod tests;

use faer::MatRef;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::centred::{Centred, Precision};
use self::spectrum::{Spectrum, Wanted};
use super::require_two_rows;
use crate::learn::stats::Scale;
use crate::learn::{LearnError, Matrix};

/// From this many values on, the time that f32 products save is worth their rounding.
const LARGE: usize = 10_000_000;
/// Products in f32 move an eigenvalue by some 1e-8 of the largest, so one of this share keeps four digits.
const SINGLE_RANGE: f64 = 1e-4;

/// A projection on the directions in which the molecules differ most.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PcaParams {
    /// The number of components to keep; 2 unless `variance` is given.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub dimensions: Option<usize>,
    /// Keeps the fewest components that explain this share of the variance, such as 0.99.
    #[schemars(extend("exclusiveMinimum" = 0), range(max = 1))]
    pub variance: Option<f64>,
}

/// Fitted components, largest first. The largest loading of each is positive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pca {
    /// The columns that varied in the fitted rows.
    columns: Vec<usize>,
    means: Vec<f64>,
    /// A loading for each of `columns`, one component after another.
    axes: Vec<f64>,
    explained: Vec<f64>,
    precision: Precision,
}

impl Pca {
    /// Keeps no more components than there are varying columns, and fewer than there are rows.
    pub fn fit(params: &PcaParams, features: &Matrix) -> Result<Self, LearnError> {
        Self::fit_with(params, features, LARGE)
    }

    /// Tries f32 products first if at least `large` values are in varying columns.
    fn fit_with(params: &PcaParams, features: &Matrix, large: usize) -> Result<Self, LearnError> {
        require_two_rows("PCA", features)?;
        let columns = features.varying_columns();
        if columns.is_empty() {
            return Err(LearnError::NoVaryingFeature);
        }
        let features = features.select(columns.iter().copied());
        let scales: Vec<Scale> =
            features.columns().par_iter().map(|column| Scale::of(column)).collect();
        let means: Vec<f64> = scales.iter().map(|scale| scale.mean).collect();
        let trace = features.rows() as f64
            * scales.iter().map(|scale| scale.deviation.powi(2)).sum::<f64>();
        if !(1e-280..1e300).contains(&trace) {
            return Err(LearnError::Numerical {
                cause: "the features are missing, or too large or small for their squares to be numbers".into(),
                remedy: "drop such features with a `prune` stage, or give them in another unit",
            });
        }
        let most = columns.len().min(features.rows() - 1);
        let wanted = match (params.dimensions, params.variance) {
            (None, Some(share)) => Wanted::Share { share, most },
            (count, _) => Wanted::Count(count.unwrap_or(2).clamp(1, most)),
        };
        let single = features.rows() * features.width() >= large && (1e-10..1e30).contains(&trace);
        let precision = if single { Precision::Single } else { Precision::Double };
        let mut data = Centred { features, means: &means, precision };
        let mut spectrum = Spectrum::leading(&data, trace, wanted)?;
        if single && spectrum.shares.iter().any(|&share| share < SINGLE_RANGE * spectrum.shares[0])
        {
            data.precision = Precision::Double;
            spectrum = Spectrum::leading(&data, trace, wanted)?;
        }
        let Spectrum { shares, vectors } = spectrum;
        let loadings = data.loadings(vectors);
        let axes = (0..shares.len()).flat_map(|axis| signed(loadings.col_as_slice(axis))).collect();
        Ok(Self { precision: data.precision, columns, means, axes, explained: shares })
    }

    /// The coordinates of each row. `features` has the columns that were fitted, in the same order.
    pub fn transform(&self, features: &Matrix) -> Vec<Vec<f64>> {
        let features = features.select(self.columns.iter().copied());
        let axes =
            MatRef::from_column_major_slice(&self.axes, self.columns.len(), self.explained.len());
        Centred { features, means: &self.means, precision: self.precision }.project(axes)
    }

    /// Each component's share of the variance.
    pub fn explained(&self) -> &[f64] {
        &self.explained
    }
}

/// Turns an axis so that its largest loading is positive: the first of them, if rounding alone parts several.
fn signed(axis: &[f64]) -> impl Iterator<Item = f64> {
    let largest = axis.iter().fold(0.0, |largest, loading| loading.abs().max(largest));
    let leading = axis.iter().find(|loading| loading.abs() >= largest * (1.0 - 1e-6));
    let sign = leading.map_or(1.0, |loading| loading.signum());
    axis.iter().map(move |loading| sign * loading)
}
