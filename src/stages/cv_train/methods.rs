//! The models that `cv-train` offers, and what each reports about a fit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::models::Regressor;
use crate::learn::models::forest::{Forest, ForestParams};
use crate::learn::models::mlp::{Mlp, MlpParams};
use crate::stages::contract::{Fold, FoldResult, Input, Report, StageError};
use crate::table::{Features, batch, counts, floats, texts};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Method {
    /// A multilayer perceptron with ReLU units, trained by Adam.
    Mlp(MlpParams),
    /// A random forest of regression trees.
    RandomForest(ForestParams),
}

impl Method {
    pub fn draws_random_numbers(&self) -> bool {
        true
    }

    pub fn tables(&self) -> &'static [&'static str] {
        match self {
            Self::Mlp(_) => &["folds", "history"],
            Self::RandomForest(_) => &["folds", "importance"],
        }
    }

    pub fn run_fold(&self, input: &Input, fold: &Fold) -> Result<FoldResult, StageError> {
        match self {
            Self::Mlp(params) => fit_and_predict::<Mlp>(params, input, fold),
            Self::RandomForest(params) => fit_and_predict::<Forest>(params, input, fold),
        }
    }
}

fn fit_and_predict<M: Reported>(
    params: &M::Params,
    input: &Input,
    fold: &Fold,
) -> Result<FoldResult, StageError> {
    let features = input.features();
    let model = M::fit(
        params,
        &features.take(&fold.training).matrix(),
        &fold.target,
        input.seed(),
        input.host.progress(),
    )?;
    Ok(FoldResult {
        predicted: model.predict(&features.take(&fold.held_out).matrix()),
        report: model.report(features),
    })
}

trait Reported: Regressor {
    /// Metrics become columns of the table `folds`; tables are joined over the folds.
    fn report(&self, features: &Features) -> Report;
}

impl Reported for Mlp {
    fn report(&self, _: &Features) -> Report {
        let history = self.history();
        let columns = [
            ("epoch", counts(1..=history.len())),
            ("training_loss", floats(history.iter().map(|epoch| epoch.training_loss))),
            (
                "validation_loss",
                floats(history.iter().map(|epoch| epoch.validation_loss.unwrap_or(f64::NAN))),
            ),
        ];
        Report::default()
            .metric("best_epoch", self.best_epoch() + 1)
            .table("history", batch(history.len(), columns))
    }
}

impl Reported for Forest {
    fn report(&self, features: &Features) -> Report {
        let columns = [
            ("feature", texts(features.names())),
            ("importance", floats(self.importance().iter().copied())),
        ];
        Report::default().table("importance", batch(features.width(), columns))
    }
}
