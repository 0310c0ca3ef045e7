//! The settings of MARS.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Multivariate adaptive regression splines: a sum of products of hinge functions.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MarsParams {
    /// The most features multiplied in one term; 1 gives a sum of curves of one feature each.
    #[schemars(range(min = 1, max = 10))]
    pub degree: usize,
    /// The most terms before pruning, with the constant; without it, twice the features plus one, from 21 to 201.
    #[schemars(range(min = 3, max = 1000))]
    pub max_terms: Option<usize>,
    /// The least gain in R squared for which more terms are added; 0 goes on to `max_terms`.
    #[schemars(range(min = 0, max = 1))]
    pub threshold: f64,
    /// What a knot costs in pruning, so that more gives fewer terms; without it, 2, or 3 if `degree` is above 1.
    #[schemars(range(min = 0, max = 1000))]
    pub penalty: Option<f64>,
}

impl Default for MarsParams {
    fn default() -> Self {
        Self { degree: 1, max_terms: None, threshold: 0.001, penalty: None }
    }
}

impl MarsParams {
    pub(super) fn term_limit(&self, width: usize) -> usize {
        self.max_terms.unwrap_or((2 * width).clamp(20, 200) + 1)
    }

    /// Generalised cross-validation's estimate of the squared error on new rows, as earth counts it.
    pub(super) fn gcv(&self, error: f64, terms: usize, rows: usize) -> f64 {
        let penalty = self.penalty.unwrap_or(if self.degree > 1 { 3.0 } else { 2.0 });
        let spent = (terms as f64 + penalty * (terms - 1) as f64 / 2.0) / rows as f64;
        if spent < 1.0 { error / (1.0 - spent).powi(2) } else { f64::INFINITY }
    }
}
