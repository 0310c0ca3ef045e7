//! k-means: greedy k-means++ seeds, then Lloyd's steps until no row moves.
//!
//! Rows are held in f32, measured from a point amid them, and centres are summed in f64. If the
//! clusters turn out too tight for f32 to resolve, the work is done again in f64.

mod block;
mod lloyd;
mod seeding;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::block::Points;
use self::lloyd::{Partition, refine};
use super::Clustering;
use super::rows::{Real, out_of_range};
use crate::learn::simd::{self, Arch};
use crate::learn::{LearnError, Matrix, Progress, Seed};

/// With an inertia above this share of the rows' squared norms, f32 keeps four digits of the distances.
const RESOLVED: f64 = 1e-6;

/// A given number of compact clusters.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct KmeansParams {
    /// The number of clusters; fewer come out only if there are fewer different molecules.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub clusters: usize,
    /// The most rounds of moving the centres; it stops earlier once no molecule changes cluster.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub iterations: usize,
    /// The number of random starts, of which the one with the tightest clusters is kept.
    #[schemars(range(min = 1, max = 10_000))]
    pub restarts: usize,
}

impl Default for KmeansParams {
    fn default() -> Self {
        Self { clusters: 8, iterations: 300, restarts: 1 }
    }
}

/// Divides the rows into clusters with a small sum of squared distances to their means.
pub fn kmeans(
    params: &KmeansParams,
    features: &Matrix,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Clustering, LearnError> {
    kmeans_at(simd::level(), params, features, seed, progress)
}

fn kmeans_at(
    level: Arch,
    params: &KmeansParams,
    features: &Matrix,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Clustering, LearnError> {
    let clusters = params.clusters.max(1);
    if features.rows() < clusters {
        return Err(LearnError::TooFewRows {
            purpose: format!("k-means with {clusters} clusters"),
            needed: clusters,
            rows: features.rows(),
            remedy: "lower `clusters`",
        });
    }
    let params = &KmeansParams { clusters, ..*params };
    let rounded = Points::<f32>::new(level, features);
    if (1e-15..1e35).contains(&rounded.squared_norms) {
        let best = best_start(&rounded, params, seed, progress);
        if best.inertia >= RESOLVED * rounded.squared_norms {
            return Ok(number(&best));
        }
    }
    drop(rounded);
    let points = Points::<f64>::new(level, features);
    if points.squared_norms < 1e300 {
        Ok(number(&best_start(&points, params, seed, progress)))
    } else {
        Err(out_of_range())
    }
}

fn best_start<T: Real>(
    points: &Points<T>,
    params: &KmeansParams,
    seed: Seed,
    progress: &dyn Progress,
) -> Partition {
    progress.begin((params.restarts * (params.clusters + params.iterations)) as u64, "steps");
    let run = |restart: usize| {
        let start = seeding::seed(points, params.clusters, seed.child(restart as u64), progress);
        refine(points, start, params.iterations, progress)
    };
    (1..params.restarts)
        .map(run)
        .fold(run(0), |best, other| if other.inertia < best.inertia { other } else { best })
}

/// Numbers the clusters in order of first appearance, and finds the first row nearest each centre.
fn number(partition: &Partition) -> Clustering {
    let (mut numbers, mut leaders) = (vec![None; partition.clusters], Vec::new());
    let mut labels = Vec::with_capacity(partition.rows.len());
    for (row, &(cluster, distance)) in (0..).zip(&partition.rows) {
        let label = *numbers[cluster as usize].get_or_insert_with(|| {
            leaders.push(row);
            leaders.len() - 1
        });
        if distance < partition.rows[leaders[label] as usize].1 {
            leaders[label] = row;
        }
        labels.push(label as u32);
    }
    Clustering { labels, leaders, inertia: Some(partition.inertia) }
}
