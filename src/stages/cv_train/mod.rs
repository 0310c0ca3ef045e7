//! `cv-train`: a regression model, scored on rows that it never saw.

mod ensemble;
mod methods;
mod pool;
mod tuning;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    BadParameter, Fold, FoldResult, Gives, Input, Kind, Link, Model, Outline, Output, Predictor,
    Reads, Report, Role, Shape, Size, Stage, StageError, decode_state, encode_state,
};
use super::dealing::{self, Dealing, Groups};
use super::split::FOLD;
use crate::learn::matrix::is_constant;
use crate::learn::models::kernel_ridge;
use crate::learn::{LearnError, Seed};
use crate::wording::count;
use ensemble::Ensemble;
use methods::{Examples, Method};
use tuning::Tuning;

const SPLIT: Link = Link { key: "split", property: FOLD, kind: "split", features: false };

/// Trains a model in each fold, and scores it on that fold's held-out rows.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CvTrain {
    #[serde(flatten)]
    method: Method,
    #[serde(flatten)]
    dealing: Dealing,
    #[serde(flatten)]
    protocol: Protocol,
    #[serde(flatten)]
    tuning: Tuning,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Protocol {
    /// A `split` stage whose folds are used instead.
    #[serde(skip_serializing)]
    split: Option<String>,
    /// Whether learning stages above are fitted again on each fold's training rows. With false they see held-out rows, and the score may flatter.
    refit: bool,
    /// The number of models whose predictions are averaged. With more than 1, their standard deviation is exported as `spread`.
    #[schemars(range(min = 1, max = 1000))]
    ensemble: usize,
}

impl Default for Protocol {
    fn default() -> Self {
        Self { split: None, refit: true, ensemble: 1 }
    }
}

impl Kind for CvTrain {
    const NAME: &'static str = "cv-train";
    const TAKES_TARGET: bool = true;
    const LINKS: &'static [Link] = &[SPLIT];
    const TUNES: bool = true;

    fn settle(&mut self) -> Result<(), BadParameter> {
        self.tuning.check()
    }
}

impl CvTrain {
    fn deals(&self) -> bool {
        self.protocol.split.is_none()
    }

    fn draws_random_numbers(&self) -> bool {
        self.method.draws_random_numbers() || self.protocol.ensemble > 1 || self.tuning.is_on()
    }

    fn fits_a_fold(&self) -> usize {
        self.protocol.ensemble + self.tuning.fits()
    }

    /// Tunes and fits on some rows. The report starts with the values that were chosen.
    fn train(
        &self,
        input: &Input,
        assignment: &[u32],
        rows: &[u32],
        target: &[f64],
    ) -> Result<(Ensemble, Report), StageError> {
        let seed = if self.draws_random_numbers() { input.seed() } else { Seed::new(0) };
        let examples = Examples { input, rows, target, seed, progress: input.host.progress() };
        let (tuned, chosen) = self.tuning.choose(&self.method, examples, assignment)?.unzip();
        let ensemble = Ensemble::fit(
            tuned.as_ref().unwrap_or(&self.method),
            self.protocol.ensemble,
            examples,
        )?;
        let mut report = ensemble.first().report(input);
        report.metrics = chosen.into_iter().flatten().chain(report.metrics).collect();
        Ok((ensemble, report))
    }

    fn train_on_all(&self, input: &Input) -> Result<Ensemble, StageError> {
        input.check_finite(&input.subset())?;
        let rows: Vec<u32> = (0..input.rows() as u32).collect();
        Ok(self.train(input, &self.assign_folds(input)?, &rows, &input.target()?)?.0)
    }
}

impl Stage for CvTrain {
    /// It covers `chem::identity` too, which decides the folds.
    fn version(&self) -> u32 {
        crate::chem::with_perception(4)
    }

    fn reads(&self) -> Reads {
        Reads {
            ids: true,
            structures_if_any: self.dealing.group_repeats,
            features: true,
            properties: self.protocol.split.iter().map(|_| SPLIT.name()).collect(),
            seed: self.draws_random_numbers(),
            ..Reads::default()
        }
    }

    fn gives(&self) -> Gives {
        Gives {
            shape: Shape::Predictions,
            tables: self.method.tables(),
            learned_properties: if self.protocol.ensemble > 1 {
                &["observed", "predicted", "spread"]
            } else {
                &["observed", "predicted"]
            },
            ..Gives::default()
        }
    }

    fn memory(&self, size: Size) -> f64 {
        match &self.method {
            Method::Mlp(params) => size.matrix() * if params.linear { 1.6 } else { 0.7 },
            Method::KernelRidge(_) => kernel_ridge::memory_needed(size.rows, size.features),
            Method::Ridge(_) => {
                1.2 * size.matrix() + 24.0 * (size.rows.min(size.features) as f64).powi(2)
            }
            Method::RandomForest(_) | Method::M5(_) | Method::Mars(_) => 2.5 * size.matrix(),
        }
    }

    fn role(&self) -> Role<'_> {
        Role::Validate(self)
    }
}

impl Model for CvTrain {
    fn refits(&self) -> bool {
        self.protocol.refit
    }

    fn assign_folds(&self, input: &Input) -> Result<Vec<u32>, StageError> {
        let target = input.target()?;
        let folds = if self.deals() {
            self.dealing.deal(input, None)
        } else {
            dealing::of_column(input, &SPLIT.name())
        }?;
        if is_constant(&target) {
            return Err(LearnError::ConstantTarget.into());
        }
        Ok(folds)
    }

    fn run_fold(&self, input: &Input, fold: &Fold) -> Result<FoldResult, StageError> {
        input.check_finite(&input.subset())?;
        if let (Method::KernelRidge(params), 1) = (&self.method, self.fits_a_fold()) {
            return methods::kernel_ridge_fold(params, input, fold);
        }
        let (ensemble, report) =
            self.train(input, fold.assignment, &fold.training, &fold.target)?;
        let prediction = ensemble.predict(&input.copy(&input.subset_of(&fold.held_out)).matrix());
        Ok(FoldResult { prediction, report })
    }

    fn outline(&self) -> Outline {
        Outline {
            folds: self.deals().then_some(self.dealing.folds),
            dealing: serde_json::json!([self.dealing, self.protocol.split]).to_string(),
            fits_a_fold: self.fits_a_fold(),
        }
    }

    fn fit(&self, input: &Input) -> Result<Vec<u8>, StageError> {
        Ok(encode_state(&self.train_on_all(input)?))
    }

    fn predictor(&self, state: &[u8]) -> Result<Predictor, StageError> {
        let ensemble: Ensemble = decode_state(state)?;
        Ok(Box::new(move |features| ensemble.predict(features)))
    }

    fn is_explainable(&self) -> bool {
        matches!(self.method, Method::M5(_) | Method::Mars(_)) && self.protocol.ensemble == 1
    }

    fn explain(&self, input: &Input) -> Result<String, StageError> {
        Ok(self.train_on_all(input)?.first().explain(input))
    }

    fn pool(
        &self,
        input: &Input,
        folds: &[u32],
        results: &[FoldResult],
    ) -> Result<Output, StageError> {
        let output = pool::pool(input.target()?, folds, results)?;
        let groups = Groups::of_repeats(input);
        let repeats = if groups.parted_by(folds) == 0 { input.rows() - groups.count() } else { 0 };
        let report = output
            .report
            .note_if(repeats > 0, || {
                let repeats = count(repeats, "repeat");
                format!("kept {repeats} in the same fold as the molecule's first row")
            })
            .note_if(!self.deals() && self.dealing != Dealing::default(), || {
                "the folds are those of `split`, so `folds`, `split_seed` and `group_repeats` \
                 play no part"
                    .into()
            });
        Ok(Output { report, ..output })
    }
}
