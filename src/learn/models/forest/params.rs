//! The settings of a forest.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A random forest of regression trees.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ForestParams {
    /// The number of trees whose predictions are averaged.
    #[schemars(range(min = 1, max = 100_000))]
    pub trees: usize,
    /// The features tried at each split: a count, a fraction, or "log2", "sqrt", "third" or "all".
    pub max_features: MaxFeatures,
    /// The fewest different training molecules in a leaf.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub min_leaf: usize,
    /// The most splits between the root and a leaf; without it, trees grow in full.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub max_depth: Option<usize>,
}

impl Default for ForestParams {
    fn default() -> Self {
        Self {
            trees: 10,
            max_features: MaxFeatures::Rule(FeatureRule::Log2),
            min_leaf: 1,
            max_depth: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a count, a fraction, or one of \"log2\", \"sqrt\", \"third\" and \"all\""
)]
/// How many features are tried at each split.
pub enum MaxFeatures {
    /// This many features, or all if there are fewer.
    Count(#[schemars(range(min = 1, max = 1_000_000_000))] usize),
    /// This share of the features, rounded down.
    Fraction(#[schemars(extend("exclusiveMinimum" = 0), range(max = 1))] f64),
    /// A number that follows from the number of features.
    Rule(FeatureRule),
}

/// A rule for how many features are tried at each split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FeatureRule {
    /// One more than the base-2 logarithm of the number of features, rounded down, as in Weka.
    Log2,
    /// The square root of the number of features, rounded down.
    Sqrt,
    /// A third of the features, rounded down.
    Third,
    /// Every feature, which gives bagged trees.
    All,
}

impl MaxFeatures {
    /// How many of `width` features to try: at least one.
    pub(super) fn of(self, width: usize) -> usize {
        let count = match self {
            Self::Count(count) => count,
            Self::Fraction(share) => (share * width as f64) as usize,
            Self::Rule(FeatureRule::Log2) => width.max(1).ilog2() as usize + 1,
            Self::Rule(FeatureRule::Sqrt) => width.isqrt(),
            Self::Rule(FeatureRule::Third) => width / 3,
            Self::Rule(FeatureRule::All) => width,
        };
        count.min(width).max(1)
    }
}
