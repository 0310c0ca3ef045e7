//! Epochs, batches and the choice of the best epoch.

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use super::adam::Step;
use super::descent::Descent;
use super::grid::Grid;
use super::network::{Network, SavedLayer};
use super::product::Row;
use super::{Epoch, MlpParams};
use crate::learn::{LearnError, Progress, Seed};

/// Predicting the mean has a loss of at most 1, so no run that is learning comes near this.
const DIVERGED_LOSS: f64 = 1e6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trained {
    pub layers: Vec<SavedLayer>,
    pub history: Vec<Epoch>,
    pub best_epoch: usize,
}

/// A training run on scaled rows and targets.
pub struct Training<'a> {
    pub params: &'a MlpParams,
    pub rows: &'a Grid,
    pub target: &'a [f32],
    pub seed: Seed,
    pub progress: &'a dyn Progress,
}

impl WithSimd for Training<'_> {
    type Output = Result<Trained, LearnError>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let params = self.params;
        let mut rng = self.seed.child(0).rng();
        let mut examples: Vec<Example> =
            self.rows.rows().map(Row::trimmed).zip(self.target.iter().copied()).collect();
        rng.shuffle(&mut examples);
        let set_aside =
            ((params.validation * examples.len() as f64) as usize).min(examples.len() - 1);
        let (validation, training) = examples.split_at_mut(set_aside);
        let validation = fullest_first(validation);

        let batch_size = params.batch_size.clamp(1, training.len());
        let all_steps = params.epochs as f64 * training.len().div_ceil(batch_size) as f64;
        let mut descent =
            Descent::new(Network::load(simd, &self.initial_layers()), params.loss, batch_size);
        let mut trained = Trained::default();
        let mut best_loss = f64::INFINITY;
        let mut steps = 0;
        for epoch in 0..params.epochs {
            rng.shuffle(training);
            let mut total = 0.0;
            for batch in training.chunks(batch_size) {
                let (rows, target) = fullest_first(batch);
                let rate = params.learning_rate * params.schedule.factor(steps as f64 / all_steps);
                steps += 1;
                total += descent.step(&rows, &target, Step::new(steps, rate, params.weight_decay));
            }
            let training_loss = total / training.len() as f64;
            let validation_loss =
                (set_aside > 0).then(|| self.loss(descent.network(), &validation));
            if [training_loss, validation_loss.unwrap_or(0.0)]
                .iter()
                .any(|loss| !(..DIVERGED_LOSS).contains(loss))
            {
                let cause = format!("the network diverged in epoch {}", epoch + 1);
                return Err(LearnError::Numerical { cause, remedy: "lower `learning_rate`" });
            }
            trained.history.push(Epoch { training_loss, validation_loss });
            if validation_loss.map_or(epoch + 1 == params.epochs, |loss| loss < best_loss) {
                best_loss = validation_loss.unwrap_or(training_loss);
                trained.best_epoch = epoch;
                trained.layers = descent.network().save();
            }
            self.progress.advance(1);
        }
        Ok(trained)
    }
}

impl Training<'_> {
    fn initial_layers(&self) -> Vec<SavedLayer> {
        let mut rng = self.seed.child(1).rng();
        let hidden = self.params.hidden.iter().map(|&units| units.max(1));
        let sizes: Vec<usize> =
            [self.rows.width() - 1].into_iter().chain(hidden).chain([1]).collect();
        sizes.windows(2).map(|pair| SavedLayer::random(pair[0], pair[1], &mut rng)).collect()
    }

    fn loss<S: Simd>(&self, network: &Network<S>, (rows, target): &(Vec<Row>, Vec<f32>)) -> f64 {
        let residuals =
            network.predict(rows).into_iter().zip(target).map(|(output, target)| output - target);
        residuals.map(|residual| self.params.loss.value(residual)).sum::<f64>() / rows.len() as f64
    }
}

/// A scaled row and its target.
type Example<'a> = (Row<'a>, f32);

/// Puts examples in the order in which products skip the most zeros.
fn fullest_first<'a>(examples: &[Example<'a>]) -> (Vec<Row<'a>>, Vec<f32>) {
    // Keys that all differ leave the sort no choice, and as plain integers they sort fastest.
    let mut keys: Vec<u64> =
        (0..).zip(examples).map(|(index, (row, _))| !(row.filled as u64) << 32 | index).collect();
    keys.sort_unstable();
    keys.iter().map(|&key| examples[key as u32 as usize]).unzip()
}
