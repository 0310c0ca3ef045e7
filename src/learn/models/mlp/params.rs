//! The settings of a network and of its training.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A neural network with ReLU hidden layers, trained with Adam.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MlpParams {
    /// The number of units in each hidden layer.
    #[schemars(length(max = 8), inner(range(min = 1, max = 4096)))]
    pub hidden: Vec<usize>,
    /// The number of passes over the training molecules.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub epochs: usize,
    /// The number of molecules behind each update of the weights.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub batch_size: usize,
    /// The size of Adam's steps at the start of training.
    #[schemars(extend("exclusiveMinimum" = 0), range(max = 1))]
    pub learning_rate: f64,
    /// The error that training makes small.
    pub loss: Loss,
    /// The share of training molecules set aside to choose the best epoch; 0 keeps the last epoch.
    #[schemars(range(min = 0, max = 0.9))]
    pub validation: f64,
    /// Decoupled (AdamW) decay: each step shrinks weights by this times the learning rate; the paper has 0.
    #[schemars(range(min = 0, max = 100))]
    pub weight_decay: f64,
    /// How the learning rate changes during training; the QM7 paper keeps it constant.
    pub schedule: Schedule,
    /// Whether a ridge regression is fitted first, and the network learns only what it leaves. It helps where the target is nearly a sum over atoms and bonds.
    pub linear: bool,
}

impl Default for MlpParams {
    fn default() -> Self {
        Self {
            hidden: vec![20, 15],
            epochs: 200,
            batch_size: 32,
            learning_rate: 0.001,
            loss: Loss::Mae,
            validation: 0.1,
            weight_decay: 0.1,
            schedule: Schedule::Cosine,
            linear: false,
        }
    }
}

/// The error that training makes small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// Mean absolute error.
    Mae,
    /// Mean squared error.
    Mse,
}

impl Loss {
    pub(super) fn value(self, residual: f32) -> f64 {
        match self {
            Self::Mae => f64::from(residual).abs(),
            Self::Mse => f64::from(residual).powi(2),
        }
    }

    pub(super) fn slope(self, residual: f32) -> f32 {
        match self {
            Self::Mae if residual == 0.0 => 0.0,
            Self::Mae => residual.signum(),
            Self::Mse => 2.0 * residual,
        }
    }
}

/// How the learning rate changes during training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// The same rate throughout.
    Constant,
    /// The rate falls to zero along half a cosine wave.
    Cosine,
}

impl Schedule {
    /// The share of the learning rate that is left when `done` (0 to 1) of the steps are made.
    pub(super) fn factor(self, done: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Cosine => 0.5 + 0.5 * (std::f64::consts::PI * done).cos(),
        }
    }
}
