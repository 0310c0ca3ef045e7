//! Sammon's mapping (Sammon 1969), minimised by L-BFGS from the principal components.
//!
//! The stress is `Σ (δ - d)² / δ` over `Σ δ`, for distances `δ` between rows and `d` on the map. Equal
//! rows share a point, and their own pairs are left out of the sums.

mod lbfgs;
mod stress;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::stress::{RESOLUTION, Stress};
use super::{Start, require_two_rows};
use crate::learn::neighbors::Neighborhoods;
use crate::learn::{LearnError, Matrix, Progress, Seed, simd};

/// The most rows of a map. Their distances take 200 MB, and every step reads them all.
pub const MAX_ROWS: usize = 10_000;

/// A map that keeps the distances between molecules, the short ones above all.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SammonParams {
    /// The number of coordinates.
    #[schemars(range(min = 2, max = 3))]
    pub dimensions: usize,
    /// The most steps of the optimiser, which stops earlier once the stress has settled.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub iterations: usize,
}

impl Default for SammonParams {
    fn default() -> Self {
        Self { dimensions: 2, iterations: 500 }
    }
}

/// The place of each row, and how well the places keep the distances.
#[derive(Clone, Debug, PartialEq)]
pub struct SammonMap {
    /// A column for each dimension, in the unit of the features.
    pub coordinates: Vec<Vec<f64>>,
    /// Sammon's stress, which is 0 if every distance is kept.
    pub stress: f64,
}

/// Maps from 2 to [`MAX_ROWS`] rows. The same rows always give the same map.
pub fn sammon(
    params: &SammonParams,
    features: &Matrix,
    progress: &dyn Progress,
) -> Result<SammonMap, LearnError> {
    let purpose = "Sammon's mapping";
    require_two_rows(purpose, features)?;
    if features.rows() > MAX_ROWS {
        return Err(LearnError::TooManyRows {
            purpose: purpose.into(),
            limit: MAX_ROWS,
            rows: features.rows(),
            remedy: "add a `cluster` stage with method = \"leader\" and map its `leaders` table, or use method = \"tsne\"",
        });
    }
    let features = features.select(features.varying_columns());
    let dimensions = params.dimensions.clamp(2, 3);
    let (start, equal_rows) = rayon::join(
        || Start::new(&features, dimensions, RESOLUTION, Seed::new(0)),
        || Neighborhoods::search(&features, 0),
    );
    let (start, equal_rows) = (start?, equal_rows?);
    let groups: Vec<&[usize]> = equal_rows.groups().collect();
    let stress = Stress::new(&features, &groups, start.unit);

    let mut points: Vec<f64> =
        start.coordinates.iter().flat_map(|axis| groups.iter().map(|rows| axis[rows[0]])).collect();
    let objective = |points: &[f64]| match dimensions {
        2 => stress.with_gradient::<2>(simd::level(), points),
        _ => stress.with_gradient::<3>(simd::level(), points),
    };
    let curvatures = stress.curvatures().repeat(dimensions);
    lbfgs::minimise(objective, &mut points, &curvatures, params.iterations, progress);
    stress.join_twins(&mut points);

    let mut coordinates = start.coordinates;
    for (column, axis) in coordinates.iter_mut().zip(points.chunks(groups.len())) {
        for (rows, value) in groups.iter().zip(axis) {
            rows.iter().for_each(|&row| column[row] = value * start.unit);
        }
    }
    Ok(SammonMap { coordinates, stress: stress.exact(&points) })
}
