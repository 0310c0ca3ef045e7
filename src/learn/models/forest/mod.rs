//! A random forest (Breiman 2001), grown as scikit-learn's `RandomForestRegressor` grows it.

mod growth;
mod levels;
mod params;
mod split;
#[cfg(test)]
mod tests;
mod tree;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Regressor, bootstrap, ranks, require_rows};
use crate::learn::matrix::is_constant;
use crate::learn::sharing::{Sharing, Unshared};
use crate::learn::{LearnError, Matrix, Progress, Seed, stats};
use growth::TrainingSet;
pub use params::{FeatureRule, ForestParams, MaxFeatures};
use tree::Tree;

/// Regression trees, each grown on a bootstrap sample, whose predictions are averaged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forest {
    trees: Vec<Tree>,
    importance: Vec<f64>,
}

impl Forest {
    /// Each input column's share of the variance that a tree's splits remove, averaged over the trees.
    ///
    /// The shares sum to 1, or are all 0 if no tree has a split that removes any.
    pub fn importance(&self) -> &[f64] {
        &self.importance
    }

    /// Fits on some `rows`, whose labels are `target`. Folds on the same features share one ranking of
    /// each column. Splits follow from the order of the training rows alone, so other rows change nothing.
    pub(crate) fn fit_rows(
        params: &ForestParams,
        features: &Matrix,
        rows: &[u32],
        target: &[f64],
        seed: Seed,
        progress: &dyn Progress,
        sharing: &dyn Sharing,
    ) -> Result<Self, LearnError> {
        require_rows("a random forest", rows.len(), target)?;
        let count = params.trees.max(1) as u64;
        progress.begin(count, "trees");
        let mut importance = vec![0.0; features.width()];
        let ranks = sharing.get(&"ranks", || {
            (ranks::of_columns(features), size_of::<u32>() * features.rows() * features.width())
        });
        let set = (!is_constant(target)).then(|| TrainingSet::new(features, &ranks, rows, target));
        let Some(set) = set.filter(|set| set.columns().len() > 0) else {
            progress.advance(count);
            return Ok(Self { trees: vec![Tree::leaf(stats::mean(target))], importance });
        };
        let grow = |index| {
            let mut rng = seed.child(index).rng();
            let grown = set.grow(params, &bootstrap(target.len(), &mut rng), rng);
            progress.advance(1);
            grown
        };
        let (trees, gains): (Vec<_>, Vec<_>) = (0..count).into_par_iter().map(grow).unzip();
        for mut gains in gains {
            normalise(&mut gains);
            set.columns().zip(gains).for_each(|(column, gain)| importance[column] += gain);
        }
        normalise(&mut importance);
        Ok(Self { trees, importance })
    }
}

impl Regressor for Forest {
    type Params = ForestParams;

    fn fit(
        params: &ForestParams,
        features: &Matrix,
        target: &[f64],
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Self, LearnError> {
        let rows: Vec<u32> = (0..features.rows() as u32).collect();
        Self::fit_rows(params, features, &rows, target, seed, progress, &Unshared)
    }

    fn predict(&self, features: &Matrix) -> Vec<f64> {
        /// Rows that go down one tree before the next, while its nodes are in the cache.
        const BLOCK: usize = 1024;
        let mut means = vec![0.0; features.rows()];
        means.par_chunks_mut(BLOCK).enumerate().for_each(|(block, means)| {
            for (seen, tree) in self.trees.iter().enumerate() {
                let share = 1.0 / (seen + 1) as f64;
                let first = block * BLOCK;
                tree.descend(features, first..first + means.len(), |row, value| {
                    means[row - first] = blend(means[row - first], value, share);
                });
            }
        });
        means
    }
}

/// Takes `value` into a running mean, without overflow and exactly if the two are equal.
fn blend(mean: f64, value: f64, share: f64) -> f64 {
    mean + (share * value - share * mean)
}

fn normalise(shares: &mut [f64]) {
    let total: f64 = shares.iter().sum();
    if total > 0.0 {
        shares.iter_mut().for_each(|share| *share /= total);
    }
}
