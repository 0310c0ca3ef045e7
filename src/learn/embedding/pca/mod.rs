//! Principal component analysis.

mod centred;
mod spectrum;
#[cfg(test)]
mod tests;

use faer::{Mat, MatRef};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::centred::Centred;
use self::spectrum::{Spectrum, Wanted};
use super::require_two_rows;
use crate::learn::stats::mean;
use crate::learn::{LearnError, Matrix};

/// The rows that one task of [`Pca::transform`] projects.
const STRIP: usize = 384;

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
}

impl Pca {
    /// Keeps no more components than there are varying columns, and fewer than there are rows.
    pub fn fit(params: &PcaParams, features: &Matrix) -> Result<Self, LearnError> {
        require_two_rows("PCA", features)?;
        let columns = features.varying_columns();
        if columns.is_empty() {
            return Err(LearnError::NoVaryingFeature);
        }
        let features = features.select(columns.iter().copied());
        let means: Vec<f64> = features.columns().par_iter().map(|column| mean(column)).collect();
        let most = columns.len().min(features.rows() - 1);
        let wanted = match (params.dimensions, params.variance) {
            (None, Some(share)) => Wanted::Share { share, most },
            (count, _) => Wanted::Count(count.unwrap_or(2).clamp(1, most)),
        };
        let data = Centred { features, means: &means };
        let Spectrum { shares, vectors } = Spectrum::leading(&data, wanted)?;
        let loadings = data.loadings(vectors);
        let axes = (0..shares.len()).flat_map(|axis| signed(loadings.col_as_slice(axis))).collect();
        Ok(Self { columns, means, axes, explained: shares })
    }

    /// The coordinates of each row. `features` has the columns that were fitted, in the same order.
    pub fn transform(&self, features: &Matrix) -> Vec<Vec<f64>> {
        let (rows, count) = (features.rows(), self.explained.len());
        let data =
            Centred { features: features.select(self.columns.iter().copied()), means: &self.means };
        let axes = MatRef::from_column_major_slice(&self.axes, self.columns.len(), count);

        let mut coordinates: Vec<Vec<f64>> =
            (0..count).into_par_iter().map(|_| vec![0.0; rows]).collect();
        let mut strips: Vec<Vec<&mut [f64]>> =
            (0..rows.div_ceil(STRIP)).map(|_| Vec::new()).collect();
        for column in &mut coordinates {
            strips
                .iter_mut()
                .zip(column.chunks_mut(STRIP))
                .for_each(|(strip, part)| strip.push(part));
        }
        strips.into_par_iter().enumerate().for_each(|(strip, parts)| {
            let scores: Mat<f64> = data.project(strip * STRIP..rows.min((strip + 1) * STRIP), axes);
            for (axis, part) in parts.into_iter().enumerate() {
                part.copy_from_slice(scores.col_as_slice(axis));
            }
        });
        coordinates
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
