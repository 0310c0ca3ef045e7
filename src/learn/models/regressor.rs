//! What every regression model promises.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::learn::{LearnError, Matrix, Progress, Seed};

/// A fitted model, which can be saved and reloaded.
///
/// Features and targets are finite. A model standardises the target itself where that matters, and
/// predicts in the target's unit. The same seed gives the same model on any number of threads.
pub trait Regressor: Serialize + DeserializeOwned + Send + Sync {
    /// The settings of a fit.
    type Params;

    /// Learns `target`, which must have a value for each row of `features`. No rows are an error.
    fn fit(
        params: &Self::Params,
        features: &Matrix,
        target: &[f64],
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Self, LearnError>;

    /// One prediction a row, each depending on its own row alone, bit for bit. `features` has the columns
    /// that were fitted, in the same order.
    fn predict(&self, features: &Matrix) -> Vec<f64>;
}
