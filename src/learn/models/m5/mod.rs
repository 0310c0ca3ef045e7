//! M5' model trees (Quinlan 1992; Wang and Witten 1997), with the constants of Weka's M5P.
//!
//! Five things differ from Weka:
//!
//! - Every leaf has `min_leaf` rows. Weka only stops splitting below that, so its leaves can have two.
//! - Splits reduce the standard deviation, as in the papers, not the fifth root of the variance.
//! - A node's model may use the columns tested above it as well as those tested below, since a
//!   column that mattered enough to split on usually still has a slope on either side.
//! - A model drops first the column that it needs least, not the smallest standardised coefficient.
//! - Each rule limits its predictions to near the targets that it was fitted on, as in Cubist. A
//!   linear model of a few rows can give any value for a molecule that is unlike them.

mod growth;
mod linear;
mod params;
mod split;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Regressor, bootstrap};
use crate::learn::models::white_box::columns::Data;
use crate::learn::models::white_box::formula::quoted;
use crate::learn::{LearnError, Matrix, Progress, Seed, stats};
pub use params::M5Params;
use tree::Tree;

/// One model tree, or several whose predictions are averaged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct M5 {
    trees: Vec<Tree>,
}

impl M5 {
    /// One rule for each leaf, with its linear model. `names` has one name for each input column.
    pub fn describe(&self, names: &[&str], target: &str) -> String {
        if let [tree] = &self.trees[..] {
            return tree.text(names, target);
        }
        let count = self.trees.len();
        let mut text =
            format!("{} is the mean of the predictions of {count} trees\n", quoted(target));
        for (number, tree) in (1..).zip(&self.trees) {
            text += &format!("\ntree {number} of {count}\n\n{}", tree.text(names, target));
        }
        text
    }

    /// The input columns that a condition or a linear model uses, ascending.
    pub fn variables(&self) -> Vec<usize> {
        let mut columns = BTreeSet::new();
        for (conditions, leaf) in self.trees.iter().flat_map(Tree::rules) {
            columns.extend(conditions.iter().map(|condition| condition.column));
            columns.extend(leaf.formula.columns());
        }
        columns.into_iter().collect()
    }

    /// The number of rules in all trees together.
    pub fn rules(&self) -> usize {
        self.trees.iter().map(|tree| tree.rules().len()).sum()
    }
}

impl Regressor for M5 {
    type Params = M5Params;

    fn fit(
        params: &M5Params,
        features: &Matrix,
        target: &[f64],
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Self, LearnError> {
        let (count, rows) = (params.bags.max(1) as u64, target.len());
        progress.begin(count, "trees");
        let Some(data) = Data::new("an M5 tree", features, target)? else {
            progress.advance(count);
            return Ok(Self { trees: vec![Tree::constant(stats::mean(target), rows)] });
        };
        let grow = |index| {
            let draws = match count {
                1 => vec![1; rows],
                _ => bootstrap(rows, &mut seed.child(index).rng()),
            };
            let tree = growth::grow(params, &data, &draws);
            progress.advance(1);
            tree
        };
        Ok(Self { trees: (0..count).into_par_iter().map(grow).collect::<Result<_, _>>()? })
    }

    fn predict(&self, features: &Matrix) -> Vec<f64> {
        let share = 1.0 / self.trees.len() as f64;
        let mean = |row| self.trees.iter().map(|tree| share * tree.at(features, row)).sum();
        (0..features.rows()).into_par_iter().with_min_len(256).map(mean).collect()
    }
}
