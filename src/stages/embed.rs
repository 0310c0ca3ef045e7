//! `embed`: a few coordinates in place of many features.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    BadParameter, Compute, FeatureFlow, Fitted, Gives, Input, Kind, Learner, Output, Reads, Report,
    Role, Size, Stage, StageError, View, decode_state, encode_state,
};
use crate::learn::embedding::pca::{Pca, PcaParams};
use crate::learn::embedding::sammon::{SammonParams, sammon};
use crate::learn::embedding::tsne::{TsneParams, tsne};
use crate::learn::neighbors;
use crate::table::{Features, batch, counts, floats};

/// Replaces the features by a few coordinates.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Embed {
    /// Principal components. They can be applied to new rows, so a model below refits them in each fold.
    Pca(PcaParams),
    /// Sammon's map, which keeps distances, and small ones best.
    Sammon(SammonParams),
    /// t-SNE, which keeps neighbourhoods.
    Tsne(TsneParams),
}

impl Kind for Embed {
    const NAME: &'static str = "embed";

    fn settle(&mut self) -> Result<(), BadParameter> {
        match self {
            Self::Pca(PcaParams { dimensions: Some(_), variance: Some(_) }) => {
                let message =
                    "`variance` and `dimensions` both say how many components to keep; remove one";
                return Err(BadParameter { key: "variance", message: message.into() });
            }
            Self::Pca(PcaParams { dimensions: dimensions @ None, variance: None }) => {
                *dimensions = Some(2)
            }
            _ => {}
        }
        Ok(())
    }
}

impl Stage for Embed {
    fn version(&self) -> u32 {
        2
    }

    fn reads(&self) -> Reads {
        Reads { features: true, seed: matches!(self, Self::Tsne(_)), ..Reads::default() }
    }

    fn gives(&self) -> Gives {
        match self {
            Self::Pca(_) => {
                Gives { features: FeatureFlow::Learned, tables: &["variance"], ..Gives::default() }
            }
            _ => Gives { features: FeatureFlow::LearnedOnce, ..Gives::default() },
        }
    }

    fn memory(&self, size: Size) -> f64 {
        let (rows, side) = (size.rows as f64, size.rows.min(size.features).min(2048) as f64);
        match self {
            Self::Pca(_) => {
                size.matrix() * if size.in_fold { 1.0 } else { 0.25 } + 100.0 * side * side
            }
            Self::Sammon(_) => size.matrix() + 4.0 * rows.min(1e4).powi(2),
            Self::Tsne(params) => {
                neighbors::memory_needed(size.rows, size.features, 6 * params.perplexity as usize)
            }
        }
    }

    fn role(&self) -> Role<'_> {
        match self {
            Self::Pca(params) => Role::Learn(params),
            Self::Sammon(params) => Role::Compute(params),
            Self::Tsne(params) => Role::Compute(params),
        }
    }
}

impl Learner for PcaParams {
    fn fit(&self, input: &Input) -> Result<Fitted, StageError> {
        let pca = Pca::fit(self, &input.matrix()?)?;
        let shares = pca.explained();
        let cumulative = shares.iter().scan(0.0, |total, share| {
            *total += share;
            Some(*total)
        });
        let columns = [
            ("component", counts(1..=shares.len())),
            ("explained", floats(shares.iter().copied())),
            ("cumulative", floats(cumulative)),
        ];
        let report = Report::default()
            .metric("features", shares.len())
            .metric("explained_variance", shares.iter().sum::<f64>())
            .table("variance", batch(shares.len(), columns));
        Ok(Fitted { state: encode_state(&pca), report })
    }

    fn apply(&self, state: &[u8], input: &Input) -> Result<Features, StageError> {
        Ok(coordinates(
            "pc",
            input.rows(),
            decode_state::<Pca>(state)?.transform(&input.features().matrix()),
        ))
    }

    fn stores_output(&self) -> bool {
        true
    }
}

impl Compute for SammonParams {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let map = sammon(self, &input.matrix()?, input.host.progress())?;
        Ok(map_output(coordinates("sammon", input.rows(), map.coordinates), "stress", map.stress))
    }
}

impl Compute for TsneParams {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let map = tsne(self, &input.matrix()?, input.seed(), input.host.progress())?;
        Ok(map_output(coordinates("tsne", input.rows(), map.coordinates), "kl", map.kl))
    }
}

fn coordinates(prefix: &str, rows: usize, columns: Vec<Vec<f64>>) -> Features {
    Features::new(rows, (1..).map(|axis| format!("{prefix}_{axis}")).zip(columns))
}

fn map_output(features: Features, measure: &str, value: f64) -> Output {
    let report = Report::default().metric("features", features.width()).metric(measure, value);
    Output {
        main: View { features: Some(features), ..View::default() },
        report,
        ..Output::default()
    }
}
