//! `ga-select`: the features that a genetic search, guided by the Gamma test, finds best.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    FeatureFlow, Fitted, Gives, Input, Kind, Learner, Reads, Report, Role, Size, Stage, StageError,
    decode_state, encode_state,
};
use crate::learn::genetic::{Generation, GeneticParams, ScoreMemo, select_features};
use crate::learn::neighbors;
use crate::table::{Features, RecordBatch, batch, counts, floats};

/// How much of a search an interruption can lose, besides the generation under way.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

/// Selects features with a genetic search whose fitness comes from the Gamma test.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GaSelect {
    #[serde(flatten)]
    search: GeneticParams,
}

impl Kind for GaSelect {
    const NAME: &'static str = "ga-select";
    const TAKES_TARGET: bool = true;
}

impl Stage for GaSelect {
    fn version(&self) -> u32 {
        2
    }

    fn reads(&self) -> Reads {
        Reads {
            features: true,
            seed: true,
            scratch_ignores: &["generations", "patience"],
            ..Reads::default()
        }
    }

    fn gives(&self) -> Gives {
        Gives { features: FeatureFlow::Learned, tables: &["history"], ..Gives::default() }
    }

    /// Each thread searches on a mask of about half the features.
    fn memory(&self, size: Size) -> f64 {
        let searches = rayon::current_num_threads().min(self.search.population) as f64;
        2.0 * size.matrix()
            + searches
                * neighbors::memory_needed(size.rows, size.features / 2, self.search.neighbors)
    }

    fn role(&self) -> Role<'_> {
        Role::Learn(self)
    }
}

impl Learner for GaSelect {
    fn fit(&self, input: &Input) -> Result<Fitted, StageError> {
        let (features, target, host) = (input.matrix()?, input.target()?, input.host);
        let memo: ScoreMemo =
            host.scratch().and_then(|bytes| decode_state(&bytes).ok()).unwrap_or_default();
        let (mut saved, mut unsaved) = (Instant::now(), None);
        let mut checkpoint = |memo: &ScoreMemo| {
            let bytes = unsaved.insert(encode_state(memo));
            if saved.elapsed() > CHECKPOINT_INTERVAL {
                host.save_scratch(bytes);
                (saved, unsaved) = (Instant::now(), None);
            }
        };
        let selection = select_features(
            &self.search,
            &features,
            &target,
            input.seed(),
            memo,
            &mut checkpoint,
            host.progress(),
        )?;
        if let Some(bytes) = unsaved {
            host.save_scratch(&bytes);
        }
        let report = Report::default()
            .metric("fitness", selection.fitness)
            .metric("v_ratio", selection.v_ratio)
            .metric("selected", selection.columns.len())
            .metric("evaluations", selection.evaluations)
            .table("history", history_table(&selection.history));
        Ok(Fitted { state: encode_state(&selection.columns), report })
    }

    fn shares_columns(&self) -> bool {
        true
    }

    fn apply(&self, state: &[u8], input: &Input) -> Result<Features, StageError> {
        Ok(input.features().select(&decode_state::<Vec<usize>>(state)?))
    }
}

fn history_table(history: &[Generation]) -> RecordBatch {
    let columns = [
        ("generation", counts(1..=history.len())),
        ("best_fitness", floats(history.iter().map(|step| step.best_fitness))),
        ("mean_fitness", floats(history.iter().map(|step| step.mean_fitness))),
        ("v_ratio", floats(history.iter().map(|step| step.v_ratio))),
        ("selected", counts(history.iter().map(|step| step.selected))),
        ("evaluations", counts(history.iter().map(|step| step.evaluations))),
    ];
    batch(history.len(), columns)
}
