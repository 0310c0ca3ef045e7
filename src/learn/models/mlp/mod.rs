//! A multilayer perceptron: ReLU hidden layers and a linear output, trained in f32 with Adam.
//!
//! Every sum runs in index order within one vector lane, so neither the lane count nor the way in
//! which threads share the work changes a bit of the result. Only the scalar level, which has no
//! fused multiply-add, rounds differently.

mod adam;
mod descent;
mod grid;
mod network;
mod params;
mod product;
mod scaling;
mod sparse;
#[cfg(test)]
mod tests;
mod training;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ridge::{Ridge, RidgeParams};
use super::{Regressor, require_rows};
use crate::learn::matrix::is_constant;
use crate::learn::{LearnError, Matrix, Progress, Seed, Subset, simd};
use network::Network;
pub use params::{Loss, MlpParams, Schedule};
use product::Row;
use scaling::{Inputs, Scaling};
use training::{Trained, Training};

/// The losses after one pass over the training rows, on the z-scores of the target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The mean over the epoch's batches, each measured before its own update.
    pub training_loss: f64,
    /// Absent when no rows were set aside.
    pub validation_loss: Option<f64>,
}

/// A trained network, with the scaling of its inputs and its target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mlp {
    /// If there is one, the network predicts its residuals.
    linear: Option<Ridge>,
    inputs: Inputs,
    target: Scaling,
    /// Has no layers when there was nothing to learn.
    trained: Trained,
}

impl Mlp {
    /// The training curve; empty if the target or every feature was constant.
    pub fn history(&self) -> &[Epoch] {
        &self.trained.history
    }

    /// The index in [`Self::history`] of the epoch whose weights were kept.
    pub fn best_epoch(&self) -> usize {
        self.trained.best_epoch
    }

    /// A network for each of `seeds`, all from one scaled copy of the rows.
    pub(crate) fn fit_each(
        params: &MlpParams,
        features: &Subset,
        target: &[f64],
        seeds: &[Seed],
        progress: &dyn Progress,
    ) -> Result<Vec<Self>, LearnError> {
        require_rows("a neural network", features.rows(), target)?;
        progress.begin((params.epochs * seeds.len()) as u64, "epochs");
        let mut target = target.to_vec();
        let linear = params.linear.then(|| subtract_linear(features, &mut target)).transpose()?;
        let (inputs, scaling) = (Inputs::fit(features), Scaling::of(&target));
        let rows = inputs.encode(features, 0..features.rows());
        let scores: Vec<f32> = target.iter().map(|&value| scaling.snapped_score(value)).collect();
        let train = |&seed: &Seed| {
            let trained = if inputs.width() == 0 || is_constant(&target) {
                progress.advance(params.epochs as u64);
                Trained::default()
            } else {
                simd::level().dispatch(Training {
                    params,
                    rows: &rows,
                    target: &scores,
                    seed,
                    progress,
                })?
            };
            Ok(Self { linear: linear.clone(), inputs: inputs.clone(), target: scaling, trained })
        };
        seeds.iter().map(train).collect()
    }
}

/// Fits a ridge regression, and leaves its residuals in `target`.
fn subtract_linear(features: &Subset, target: &mut [f64]) -> Result<Ridge, LearnError> {
    let columns = features.to_columns();
    let matrix = Matrix::new(features.rows(), columns.iter().map(Vec::as_slice).collect());
    let ridge =
        Ridge::fit(&RidgeParams::default(), &matrix, target, Seed::new(0), &crate::learn::Silent)?;
    target.iter_mut().zip(ridge.predict(&matrix)).for_each(|(label, fitted)| *label -= fitted);
    Ok(ridge)
}

impl Regressor for Mlp {
    type Params = MlpParams;

    fn fit(
        params: &MlpParams,
        features: &Matrix,
        target: &[f64],
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Self, LearnError> {
        Ok(Self::fit_each(params, &features.into(), target, &[seed], progress)?.remove(0))
    }

    fn predict(&self, features: &Matrix) -> Vec<f64> {
        let mut predicted = if self.trained.layers.is_empty() {
            vec![self.target.restore(0.0); features.rows()]
        } else {
            simd::level().dispatch(Prediction { model: self, features: &features.into() })
        };
        if let Some(linear) = &self.linear {
            predicted.iter_mut().zip(linear.predict(features)).for_each(|(sum, term)| *sum += term);
        }
        predicted
    }
}

struct Prediction<'a> {
    model: &'a Mlp,
    features: &'a Subset<'a>,
}

impl WithSimd for Prediction<'_> {
    type Output = Vec<f64>;

    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        /// Rows encoded at a time, so that no copy of the whole matrix is made.
        const BLOCK: usize = 512;
        let Self { model, features } = self;
        let network = Network::load(simd, &model.trained.layers);
        let blocks = (0..features.rows()).into_par_iter().step_by(BLOCK);
        let scores = blocks.flat_map_iter(|start| {
            let block = model.inputs.encode(features, start..features.rows().min(start + BLOCK));
            network.predict(&block.rows().map(Row::trimmed).collect::<Vec<_>>())
        });
        scores.map(|score| model.target.restore(score)).collect()
    }
}
