//! Maps of the rows in a few dimensions. Coordinates are returned as columns.

pub mod pca;
pub mod sammon;
pub mod tsne;

use self::pca::{Pca, PcaParams};
use super::random::normal;
use super::stats::Scale;
use super::{LearnError, Matrix, Seed};

/// Where an iterative map starts: the leading principal components.
struct Start {
    /// In multiples of `unit`.
    coordinates: Vec<Vec<f64>>,
    /// The standard deviation along the first component.
    unit: f64,
}

impl Start {
    /// Noise of deviation `jitter` parts rows that the projection puts on one spot, and fills the
    /// dimensions that the data lacks.
    fn new(
        features: &Matrix,
        dimensions: usize,
        jitter: f64,
        seed: Seed,
    ) -> Result<Self, LearnError> {
        let params = PcaParams { dimensions: Some(dimensions), variance: None };
        let mut coordinates = Pca::fit(&params, features)?.transform(features);
        coordinates.resize(dimensions, vec![0.0; features.rows()]);
        let (unit, mut rng) = (Scale::of(&coordinates[0]).deviation, seed.rng());
        for value in coordinates.iter_mut().flatten() {
            *value = *value / unit + jitter * normal(&mut rng);
        }
        Ok(Self { coordinates, unit })
    }
}

fn require_two_rows(purpose: &str, features: &Matrix) -> Result<(), LearnError> {
    match features.rows() {
        rows @ ..2 => Err(LearnError::TooFewRows {
            purpose: purpose.into(),
            needed: 2,
            rows,
            remedy: "give it more molecules, or lower the `threshold` if they are a `leaders` table",
        }),
        _ => Ok(()),
    }
}
