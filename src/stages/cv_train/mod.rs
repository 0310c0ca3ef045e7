//! `cv-train`: a regression model, scored on rows that it never saw.

mod methods;
mod pool;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    Fold, FoldResult, Gives, Input, Kind, Model, Output, Reads, Role, Stage, StageError,
};
use super::dealing::Groups;
use crate::learn::LearnError;
use crate::learn::matrix::is_constant;
use crate::wording::count;
use methods::Method;

/// Trains a model in each fold, and scores it on that fold's held-out rows.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CvTrain {
    #[serde(flatten)]
    method: Method,
    #[serde(flatten)]
    protocol: Protocol,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Protocol {
    /// The number of folds.
    #[schemars(range(min = 2, max = 10_000))]
    folds: u32,
    /// Decides the folds, so that models with different seeds still share them.
    split_seed: u64,
    /// Whether repeats of a molecule, however spelled, share a fold. With false a model may be scored on a molecule that it was trained on.
    group_repeats: bool,
    /// Whether learning stages above are fitted again on each fold's training rows. With false they see held-out rows, and the score may flatter.
    refit: bool,
}

impl Default for Protocol {
    fn default() -> Self {
        Self { folds: 10, split_seed: 0, group_repeats: true, refit: true }
    }
}

impl Kind for CvTrain {
    const NAME: &'static str = "cv-train";
    const TAKES_TARGET: bool = true;
}

impl Stage for CvTrain {
    /// It covers `chem::identity` too, which decides the folds.
    fn version(&self) -> u32 {
        crate::chem::with_perception(2)
    }

    fn reads(&self) -> Reads {
        Reads {
            ids: true,
            structures_if_any: self.protocol.group_repeats,
            features: true,
            seed: self.method.draws_random_numbers(),
            ..Reads::default()
        }
    }

    fn gives(&self) -> Gives {
        Gives {
            tables: self.method.tables(),
            learned_properties: &["observed", "predicted"],
            ..Gives::default()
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
        let Protocol { folds, split_seed, .. } = self.protocol;
        let target = input.target()?;
        if input.rows() < folds as usize {
            let purpose = format!("cross-validation with {folds} folds");
            let remedy = "lower `folds`, or load more molecules";
            return Err(LearnError::TooFewRows {
                purpose,
                needed: folds as usize,
                rows: input.rows(),
                remedy,
            }
            .into());
        }
        if is_constant(&target) {
            return Err(LearnError::ConstantTarget.into());
        }
        let groups = Groups::of_repeats(input);
        if groups.count() < folds as usize {
            let cause = format!(
                "repeats of a molecule share a fold, and the {} rows hold {} for {folds} folds",
                input.rows(),
                count(groups.count(), "distinct molecule")
            );
            let remedy = "lower `folds`, load more molecules, or set group_repeats = false";
            return Err(StageError::data(cause, remedy));
        }
        Ok(groups.deal(input.ids(), folds, split_seed))
    }

    fn run_fold(&self, input: &Input, fold: &Fold) -> Result<FoldResult, StageError> {
        input.matrix()?;
        self.method.run_fold(input, fold)
    }

    fn is_explainable(&self) -> bool {
        matches!(self.method, Method::M5(_) | Method::Mars(_))
    }

    fn explain(&self, input: &Input) -> Result<String, StageError> {
        self.method.explain(input)
    }

    fn pool(
        &self,
        input: &Input,
        folds: &[u32],
        results: &[FoldResult],
    ) -> Result<Output, StageError> {
        let output = pool::pool(input.target()?, folds, results)?;
        let repeats = input.rows() - Groups::of_repeats(input).count();
        let report = output.report.note_if(repeats > 0, || {
            format!(
                "kept {} in the same fold as the molecule's first row",
                count(repeats, "repeat")
            )
        });
        Ok(Output { report, ..output })
    }
}
