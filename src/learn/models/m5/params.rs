//! The settings of M5.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// M5 model trees: rules, each with a linear model.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct M5Params {
    /// The fewest training molecules under a rule.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub min_leaf: usize,
    /// The number of trees; more than one are each grown on a bootstrap sample, and averaged.
    #[schemars(range(min = 1, max = 10_000))]
    pub bags: usize,
    /// Whether to merge rules where one linear model is expected to predict as well.
    pub prune: bool,
    /// Whether to blend each rule's model with those of the larger groups that contain it.
    pub smooth: bool,
}

impl Default for M5Params {
    fn default() -> Self {
        Self { min_leaf: 4, bags: 1, prune: true, smooth: true }
    }
}
