//! The models that `cv-train` offers, and what each reports about a fit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::models::Regressor;
use crate::learn::models::forest::{Forest, ForestParams};
use crate::learn::models::kernel_ridge::{self, KernelRidge, KernelRidgeParams, Setting};
use crate::learn::models::m5::{M5, M5Params};
use crate::learn::models::mars::{Mars, MarsParams};
use crate::learn::models::mlp::{Mlp, MlpParams};
use crate::learn::models::ridge::{Ridge, RidgeParams};
use crate::learn::{Matrix, Progress, Seed};
use crate::stages::contract::{Fold, FoldResult, Input, Prediction, Report, StageError};
use crate::table::{batch, counts, floats, texts};

/// What one fit learns from.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    pub input: &'a Input<'a>,
    pub rows: &'a [u32],
    /// The label of each of `rows`.
    pub target: &'a [f64],
    pub seed: Seed,
    pub progress: &'a dyn Progress,
}

impl Examples<'_> {
    fn fit<M: Regressor>(self, params: &M::Params) -> Result<M, StageError> {
        let features = self.input.copy(&self.input.subset_of(self.rows));
        Ok(M::fit(params, &features.matrix(), self.target, self.seed, self.progress)?)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Method {
    /// A multilayer perceptron with ReLU units, trained by Adam.
    Mlp(MlpParams),
    /// A random forest of regression trees.
    RandomForest(ForestParams),
    /// An M5' model tree: rules, each with a linear model. `moldag show` prints them.
    M5(M5Params),
    /// Multivariate adaptive regression splines: a sum of products of hinges. `moldag show` prints the formula.
    Mars(MarsParams),
    /// Linear regression with a penalty on the squared coefficients.
    Ridge(RidgeParams),
    /// Kernel ridge regression. Its memory grows with the square of the rows.
    KernelRidge(KernelRidgeParams),
}

impl Method {
    pub fn draws_random_numbers(&self) -> bool {
        match self {
            Self::Mlp(_) | Self::RandomForest(_) => true,
            Self::M5(params) => params.bags > 1,
            Self::Mars(_) | Self::Ridge(_) | Self::KernelRidge(_) => false,
        }
    }

    pub fn tables(&self) -> &'static [&'static str] {
        match self {
            Self::Mlp(_) => &["folds", "history"],
            Self::RandomForest(_) => &["folds", "importance"],
            _ => &["folds"],
        }
    }

    pub fn fit(&self, examples: Examples) -> Result<Trained, StageError> {
        let Examples { input, rows, target, seed, progress } = examples;
        Ok(match self {
            Self::Mlp(params) => Trained::Mlp(
                Mlp::fit_each(params, &input.subset_of(rows), target, &[seed], progress)?.remove(0),
            ),
            Self::RandomForest(params) => {
                let (features, sharing) = (input.features().matrix(), input.host.of_features());
                Trained::Forest(Forest::fit_rows(
                    params, &features, rows, target, seed, progress, sharing,
                )?)
            }
            Self::M5(params) => Trained::M5(examples.fit(params)?),
            Self::Mars(params) => Trained::Mars(examples.fit(params)?),
            Self::Ridge(params) => Trained::Ridge(examples.fit(params)?),
            Self::KernelRidge(params) => Trained::KernelRidge(examples.fit(params)?),
        })
    }
}

/// Shares the distances, and most of the factorisation, with the other folds.
pub fn kernel_ridge_fold(
    params: &KernelRidgeParams,
    input: &Input,
    fold: &Fold,
) -> Result<FoldResult, StageError> {
    let (features, sharing) = (input.features().matrix(), input.host.of_features());
    let (setting, values) = kernel_ridge::predict_fold(
        params,
        &features,
        (fold.assignment, fold.number),
        &fold.target,
        sharing,
    )?;
    Ok(FoldResult {
        prediction: Prediction { values, spread: None },
        report: kernel_report(setting),
    })
}

fn kernel_report(setting: Setting) -> Report {
    Report::default().metric("width", setting.width).metric("penalty", setting.penalty)
}

/// Saved models hold this, so variants keep their order.
#[derive(Serialize, Deserialize)]
pub enum Trained {
    Mlp(Mlp),
    Forest(Forest),
    M5(M5),
    Mars(Mars),
    Ridge(Ridge),
    KernelRidge(KernelRidge),
}

impl Trained {
    pub fn predict(&self, features: &Matrix) -> Vec<f64> {
        match self {
            Self::Mlp(model) => model.predict(features),
            Self::Forest(model) => model.predict(features),
            Self::M5(model) => model.predict(features),
            Self::Mars(model) => model.predict(features),
            Self::Ridge(model) => model.predict(features),
            Self::KernelRidge(model) => model.predict(features),
        }
    }

    /// Metrics become columns of the table `folds`; tables are joined over the folds.
    pub fn report(&self, input: &Input) -> Report {
        let report = Report::default();
        match self {
            Self::Mlp(model) => {
                let history = model.history();
                let columns = [
                    ("epoch", counts(1..=history.len())),
                    ("training_loss", floats(history.iter().map(|epoch| epoch.training_loss))),
                    (
                        "validation_loss",
                        floats(
                            history.iter().map(|epoch| epoch.validation_loss.unwrap_or(f64::NAN)),
                        ),
                    ),
                ];
                report
                    .metric("best_epoch", model.best_epoch() + 1)
                    .table("history", batch(history.len(), columns))
            }
            Self::Forest(model) => {
                let shares = model.importance();
                let columns = [
                    ("feature", texts(input.feature_names())),
                    ("importance", floats(shares.iter().copied())),
                ];
                report.table("importance", batch(shares.len(), columns))
            }
            Self::M5(model) => {
                report.metric("rules", model.rules()).metric("variables", model.variables().len())
            }
            Self::Mars(model) => {
                report.metric("terms", model.terms()).metric("variables", model.variables().len())
            }
            Self::Ridge(model) => report.metric("penalty", model.penalty()),
            Self::KernelRidge(model) => kernel_report(model.setting()),
        }
    }

    /// The rules or formula, and the variables in them.
    pub fn explain(&self, input: &Input) -> String {
        let names: Vec<&str> = input.feature_names().collect();
        let (text, variables) = match self {
            Self::M5(model) => (model.describe(&names, input.target_name()), model.variables()),
            Self::Mars(model) => (model.describe(&names, input.target_name()), model.variables()),
            _ => unreachable!("only M5 and MARS are explainable"),
        };
        let used: Vec<&str> = variables.iter().map(|&column| names[column]).collect();
        format!(
            "{}\n\nvariables used ({} of {}): {}",
            text.trim_end(),
            used.len(),
            names.len(),
            used.join(", ")
        )
    }
}
