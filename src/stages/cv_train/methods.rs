//! The models that `cv-train` offers, and what each reports about a fit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::Seed;
use crate::learn::models::Regressor;
use crate::learn::models::forest::{Forest, ForestParams};
use crate::learn::models::kernel_ridge::{self, KernelRidgeParams};
use crate::learn::models::m5::{M5, M5Params};
use crate::learn::models::mars::{Mars, MarsParams};
use crate::learn::models::mlp::{Mlp, MlpParams};
use crate::learn::models::ridge::{Ridge, RidgeParams};
use crate::stages::contract::{Fold, FoldResult, Input, Report, StageError};
use crate::table::{Features, batch, counts, floats, texts};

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

    pub fn run_fold(&self, input: &Input, fold: &Fold) -> Result<FoldResult, StageError> {
        match self {
            Self::Mlp(params) => self.fit_and_predict::<Mlp>(params, input, fold),
            Self::RandomForest(params) => {
                let (features, host) = (input.features().matrix(), input.host);
                let forest = Forest::fit_rows(
                    params,
                    &features,
                    &fold.training,
                    &fold.target,
                    input.seed(),
                    host.progress(),
                    host.sharing(),
                )?;
                Ok(held_out_result(&forest, input.features(), fold))
            }
            Self::M5(params) => self.fit_and_predict::<M5>(params, input, fold),
            Self::Mars(params) => self.fit_and_predict::<Mars>(params, input, fold),
            Self::Ridge(params) => self.fit_and_predict::<Ridge>(params, input, fold),
            Self::KernelRidge(params) => kernel_ridge_fold(params, input, fold),
        }
    }

    /// The rules or formula of a fit on all rows, and the variables in them.
    pub fn explain(&self, input: &Input) -> Result<String, StageError> {
        let (features, target, progress) =
            (input.matrix()?, input.target()?, input.host.progress());
        let names: Vec<&str> = input.features().names().collect();
        let (text, variables) = match self {
            Self::M5(params) => {
                let model = M5::fit(params, &features, &target, self.seed(input), progress)?;
                (model.describe(&names, input.target_name()), model.variables())
            }
            Self::Mars(params) => {
                let model = Mars::fit(params, &features, &target, self.seed(input), progress)?;
                (model.describe(&names, input.target_name()), model.variables())
            }
            _ => unreachable!("only M5 and MARS are explainable"),
        };
        let used: Vec<&str> = variables.iter().map(|&column| names[column]).collect();
        Ok(format!(
            "{}\n\nvariables used ({} of {}): {}",
            text.trim_end(),
            used.len(),
            names.len(),
            used.join(", ")
        ))
    }

    fn seed(&self, input: &Input) -> Seed {
        if self.draws_random_numbers() { input.seed() } else { Seed::new(0) }
    }

    fn fit_and_predict<M: Reported>(
        &self,
        params: &M::Params,
        input: &Input,
        fold: &Fold,
    ) -> Result<FoldResult, StageError> {
        let (features, progress) = (input.features(), input.host.progress());
        let model = M::fit(
            params,
            &features.take(&fold.training).matrix(),
            &fold.target,
            self.seed(input),
            progress,
        )?;
        Ok(held_out_result(&model, features, fold))
    }
}

fn held_out_result(model: &impl Reported, features: &Features, fold: &Fold) -> FoldResult {
    FoldResult {
        predicted: model.predict(&features.take(&fold.held_out).matrix()),
        report: model.report(features),
    }
}

fn kernel_ridge_fold(
    params: &KernelRidgeParams,
    input: &Input,
    fold: &Fold,
) -> Result<FoldResult, StageError> {
    let features = input.features().matrix();
    let folds = fold.assignment.iter().max().map_or(1, |&last| last as usize + 1);
    let bytes = kernel_ridge::memory_needed(
        features.rows(),
        features.width(),
        folds.min(rayon::current_num_threads()),
    );
    let remedy = "take a sample with a `filter` stage, lower --jobs, or use another method";
    StageError::check_memory(|| format!("a kernel on {} rows", features.rows()), bytes, remedy)?;
    let (setting, predicted) = kernel_ridge::predict_fold(
        params,
        &features,
        (fold.assignment, fold.number),
        &fold.target,
        input.host.sharing(),
    )?;
    Ok(FoldResult {
        predicted,
        report: Report::default().metric("width", setting.width).metric("penalty", setting.penalty),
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

impl Reported for M5 {
    fn report(&self, _: &Features) -> Report {
        Report::default().metric("rules", self.rules()).metric("variables", self.variables().len())
    }
}

impl Reported for Mars {
    fn report(&self, _: &Features) -> Report {
        Report::default().metric("terms", self.terms()).metric("variables", self.variables().len())
    }
}

impl Reported for Ridge {
    fn report(&self, _: &Features) -> Report {
        Report::default().metric("penalty", self.penalty())
    }
}
