//! t-SNE (van der Maaten and Hinton 2008) on exact nearest neighbours.
//!
//! The divergence is defined as in scikit-learn: affinities reach three times the perplexity in
//! neighbours, and the map's Student kernel has one degree of freedom less than it has dimensions.
//!
//! 1. `affinities` turns neighbours into joint probabilities.
//! 2. `tree` sums up distant parts of the map.
//! 3. `forces` adds attraction and repulsion in f32 vectors.
//! 4. `descent` moves the points.

mod affinities;
mod descent;
mod forces;
#[cfg(test)]
mod tests;
mod tree;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::affinities::Affinities;
use self::descent::descend;
use super::{Start, require_two_rows};
use crate::learn::{LearnError, Matrix, Progress, Seed};

/// A map that keeps each molecule among its neighbours; the gaps between groups mean little.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TsneParams {
    /// The number of coordinates.
    #[schemars(range(min = 2, max = 3))]
    pub dimensions: usize,
    /// About how many neighbours each molecule keeps close; at most a third of the others.
    #[schemars(range(min = 1, max = 1000))]
    pub perplexity: f64,
    /// The number of steps, of which the first sixth, up to 250, draw the groups together.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub iterations: usize,
}

impl Default for TsneParams {
    fn default() -> Self {
        Self { dimensions: 2, perplexity: 30.0, iterations: 750 }
    }
}

/// The place of each row, and how well the places keep the neighbours.
#[derive(Clone, Debug, PartialEq)]
pub struct TsneMap {
    /// A column for each dimension.
    pub coordinates: Vec<Vec<f64>>,
    /// The Kullback-Leibler divergence, in nats.
    pub kl: f64,
}

/// Maps two or more rows, starting from their principal components and a little noise from `seed`.
pub fn tsne(
    params: &TsneParams,
    features: &Matrix,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<TsneMap, LearnError> {
    require_two_rows("t-SNE", features)?;
    progress.begin(params.iterations as u64, "steps");
    let dimensions = params.dimensions.clamp(2, 3);
    let perplexity = params.perplexity.min((features.rows() - 1) as f64 / 3.0).max(1.0);
    let (start, affinities) = rayon::join(
        || Start::new(features, dimensions, 0.01, seed),
        || Affinities::new(features, perplexity),
    );
    let (start, affinities) = (start?.coordinates, affinities?);
    Ok(match dimensions {
        2 => descend::<2>(affinities, &start, params.iterations, progress),
        _ => descend::<3>(affinities, &start, params.iterations, progress),
    })
}
