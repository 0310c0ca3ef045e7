//! Kernel ridge regression, on the target less its mean.

mod distances;
mod folds;
mod kernel;
mod pairwise;
#[cfg(test)]
mod tests;
mod tuning;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Regressor, require_rows};
use crate::learn::linalg::solve;
use crate::learn::stats::mean;
use crate::learn::{LearnError, Matrix, Progress, Seed};
use distances::{Packed, all_pairs};
pub(crate) use folds::predict_fold;
pub use kernel::{Kernel, Setting};

/// The new rows whose distances to all training rows are held at once.
const PREDICTED_TOGETHER: usize = 1024;

/// Kernel ridge regression. Its memory grows with the square of the rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct KernelRidgeParams {
    /// exp(-d² / (2 width²)) of the Euclidean distance, or exp(-d / width) of the Manhattan distance.
    pub kernel: Kernel,
    /// The kernel's width, in the features' unit; by default chosen on the training rows.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub width: Option<f64>,
    /// What is added to the kernel's diagonal; by default chosen on the training rows.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub penalty: Option<f64>,
}

/// The bytes that a fit on `rows` rows of `width` features needs.
pub(crate) fn memory_needed(rows: usize, width: usize) -> f64 {
    let (rows, width) = (rows as f64, width as f64);
    8.0 * (2.0 * rows * width + rows * rows * 2.25)
}

/// A weighted sum of similarities to the training rows, all of which it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelRidge {
    setting: Setting,
    mean: f64,
    /// The training rows, and the weight of each.
    columns: Vec<Vec<f64>>,
    weights: Vec<f64>,
}

impl KernelRidge {
    /// The kernel, with the width and penalty that were given or chosen.
    pub fn setting(&self) -> Setting {
        self.setting
    }
}

impl Regressor for KernelRidge {
    type Params = KernelRidgeParams;

    fn fit(
        params: &KernelRidgeParams,
        features: &Matrix,
        target: &[f64],
        _: Seed,
        _: &dyn Progress,
    ) -> Result<Self, LearnError> {
        require_rows("kernel ridge regression", features.rows(), target)?;
        let distances = all_pairs(features, params.kernel);
        let rows: Vec<u32> = (0..target.len() as u32).collect();
        let (setting, weights) =
            tuning::with_best_setting(params, &distances, &rows, target, |setting| {
                let mut system = setting.system(&distances, &rows, target);
                Ok(solve(system.as_mut())?.col_as_slice(0).to_vec())
            })?;
        let columns = features.columns().iter().map(|column| column.to_vec()).collect();
        Ok(Self { setting, mean: mean(target), columns, weights })
    }

    fn predict(&self, features: &Matrix) -> Vec<f64> {
        let training =
            Packed::in_order(&Matrix::from_columns(&self.columns), 0..self.weights.len());
        let mut predicted = vec![0.0; features.rows()];
        for (start, predicted) in
            (0..).step_by(PREDICTED_TOGETHER).zip(predicted.chunks_mut(PREDICTED_TOGETHER))
        {
            let distances = training.distances_to(
                &Packed::in_order(features, start..start + predicted.len()),
                self.setting.kernel,
            );
            predicted.par_iter_mut().enumerate().for_each(|(row, predicted)| {
                let mut similarities = distances.col_as_slice(row).to_vec();
                self.setting.to_similarities(&mut similarities);
                *predicted = self.mean
                    + similarities
                        .iter()
                        .zip(&self.weights)
                        .map(|(similarity, weight)| similarity * weight)
                        .sum::<f64>();
            });
        }
        predicted
    }
}
