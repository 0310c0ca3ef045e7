//! `prune`: only the features that a model can use, with no value missing.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    FeatureFlow, Fitted, Gives, Input, Kind, Learner, Reads, Report, Role, Size, Stage, StageError,
    decode_state, encode_state,
};
use crate::learn::Subset;
use crate::learn::matrix::is_finite;
use crate::learn::pruning::{PruneParams, Verdict, count_missing, prune};
use crate::table::{self, Features, RecordBatch};
use crate::wording::count;

/// Drops features that are constant or have missing values. A value that is missing in a kept feature becomes its training median.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Prune {
    #[serde(flatten)]
    params: PruneParams,
}

/// Each kept column with its median. One that is complete in training may not be in a new molecule.
type State = Vec<(usize, f64)>;

impl Kind for Prune {
    const NAME: &'static str = "prune";
}

impl Stage for Prune {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        Reads { features: true, ..Reads::default() }
    }

    fn gives(&self) -> Gives {
        Gives { features: FeatureFlow::Learned, tables: &["dropped"], ..Gives::default() }
    }

    fn memory(&self, size: Size) -> f64 {
        if self.params.max_correlation.is_some() {
            8.0 * (size.features as f64).powi(2)
        } else {
            0.0
        }
    }

    fn is_quick(&self) -> bool {
        self.params.max_correlation.is_none()
    }

    fn role(&self) -> Role<'_> {
        Role::Learn(self)
    }
}

impl Learner for Prune {
    fn fit(&self, input: &Input) -> Result<Fitted, StageError> {
        let features = input.subset();
        if self.params.max_correlation.is_some() {
            StageError::check_memory(
                || format!("the correlations of {} features", features.width()),
                8.0 * (features.width() as f64).powi(2),
                "leave `max_correlation` out",
            )?;
        }
        let verdicts = prune(&self.params, &features);
        let (mut state, mut filled) = (State::new(), 0);
        let (mut missing, mut constant, mut correlated) = (0, 0, 0);
        for (column, verdict) in verdicts.iter().enumerate() {
            match *verdict {
                Verdict::Kept { median, missing: gaps, .. } => {
                    state.push((column, median));
                    filled += gaps;
                }
                Verdict::Missing { .. } => missing += 1,
                Verdict::Constant { .. } => constant += 1,
                Verdict::Correlated { .. } => correlated += 1,
            }
        }
        if state.is_empty() {
            let cause = format!(
                "no feature is left: in {}, {missing} with missing values and {constant} constant",
                count(input.rows(), "row")
            );
            let remedy = if missing > 0 {
                "raise `max_missing`, or drop the incomplete molecules with a `filter` stage"
            } else {
                "use features that tell the molecules apart"
            };
            return Err(StageError::data(cause, remedy));
        }
        let report = Report::default()
            .metric("features", state.len())
            .metric("missing", missing)
            .metric("constant", constant)
            .metric("correlated", correlated)
            .metric("filled", filled)
            .note_if(filled > 0, || {
                format!("filled {} with medians", count(filled, "missing value"))
            })
            .table("dropped", dropped_table(input, &verdicts));
        Ok(Fitted { state: encode_state(&state), report })
    }

    fn shares_columns(&self) -> bool {
        true
    }

    fn apply(&self, state: &[u8], input: &Input) -> Result<Features, StageError> {
        let (columns, medians): (Vec<usize>, Vec<f64>) =
            decode_state::<State>(state)?.into_iter().unzip();
        let kept = input.features().select(&columns);
        let fill = |(values, median): (&&[f64], f64)| {
            let filled = values.iter().map(|&value| if value.is_finite() { value } else { median });
            (!is_finite(values)).then(|| filled.collect())
        };
        Ok(kept.replace(kept.matrix().columns().par_iter().zip(medians).map(fill).collect()))
    }

    fn fills(&self, state: &[u8], rows: &Subset) -> Result<usize, StageError> {
        let gaps = |buffer: &mut Vec<f64>, (column, _)| {
            count_missing(rows.read(column, 0..rows.rows(), buffer))
        };
        Ok(decode_state::<State>(state)?.into_par_iter().map_init(Vec::new, gaps).sum())
    }
}

fn dropped_table(input: &Input, verdicts: &[Verdict]) -> RecordBatch {
    let explain = |(column, verdict): (usize, &Verdict)| {
        let (reason, detail) = match *verdict {
            Verdict::Kept { .. } => return None,
            Verdict::Missing { rows } => {
                ("missing", format!("in {rows} of {}", count(input.rows(), "row")))
            }
            Verdict::Constant { value } => ("constant", format!("always {value:?}")),
            Verdict::Correlated { with, r } => {
                ("correlated", format!("r = {r:.4} with {}", input.feature_name(with)))
            }
        };
        Some((input.feature_name(column), reason, detail))
    };
    let dropped: Vec<_> = verdicts.iter().enumerate().filter_map(explain).collect();
    let columns = [
        ("feature", table::texts(dropped.iter().map(|row| row.0))),
        ("reason", table::texts(dropped.iter().map(|row| row.1))),
        ("detail", table::texts(dropped.iter().map(|row| &row.2))),
    ];
    table::batch(dropped.len(), columns)
}
