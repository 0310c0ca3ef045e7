//! `zscore`: every feature to mean 0 and standard deviation 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    FeatureFlow, Fitted, Gives, Input, Kind, Learner, Reads, Report, Role, Size, Stage, StageError,
    decode_state, encode_state,
};
use crate::learn::matrix::is_finite;
use crate::learn::stats::Scale;
use crate::learn::{ColumnMap, Subset};
use crate::table::Features;

/// Subtracts each feature's mean and divides by its population standard deviation; a constant feature becomes 0.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Zscore {}

impl Kind for Zscore {
    const NAME: &'static str = "zscore";
}

impl Stage for Zscore {
    fn version(&self) -> u32 {
        2
    }

    fn reads(&self) -> Reads {
        Reads { features: true, ..Reads::default() }
    }

    fn gives(&self) -> Gives {
        Gives { features: FeatureFlow::Learned, ..Gives::default() }
    }

    fn memory(&self, size: Size) -> f64 {
        if size.in_fold { 0.0 } else { size.matrix() }
    }

    fn is_quick(&self) -> bool {
        true
    }

    fn role(&self) -> Role<'_> {
        Role::Learn(self)
    }
}

impl Learner for Zscore {
    fn fit(&self, input: &Input) -> Result<Fitted, StageError> {
        let scales =
            input.subset().map_columns(|values| is_finite(values).then(|| Scale::of(values)));
        let scales = scales
            .into_iter()
            .enumerate()
            .map(|(column, scale)| scale.ok_or_else(|| input.unusable_feature(column)));
        let scales = scales.collect::<Result<Vec<Scale>, _>>()?;
        // No value lies further from the mean than this many deviations.
        let reach = (input.rows() as f64).sqrt();
        if let Some(column) = scales.iter().position(|scale| !(reach * scale.deviation).is_finite())
        {
            let cause = format!(
                "the feature `{}` is too large for its distances from the mean to be numbers",
                input.feature_name(column)
            );
            return Err(StageError::data(cause, "give it in a larger unit"));
        }
        Ok(Fitted {
            state: encode_state(&scales),
            report: Report::default().metric("features", scales.len()),
        })
    }

    fn apply(&self, state: &[u8], input: &Input) -> Result<Features, StageError> {
        let features = input.features();
        StageError::check_memory(
            || {
                format!(
                    "{} rows of {} features and their z-scores",
                    features.rows(),
                    features.width()
                )
            },
            16.0 * features.rows() as f64 * features.width() as f64,
            "take a sample with a `filter` stage",
        )?;
        let map = self.column_map(state)?;
        Ok(input.copy(&Subset::from(&features.matrix()).mapped(map.as_deref())))
    }

    fn column_map(&self, state: &[u8]) -> Result<Option<Box<ColumnMap>>, StageError> {
        let scales: Vec<Scale> = decode_state(state)?;
        Ok(Some(Box::new(move |column, values| {
            let scale = scales[column];
            values.iter_mut().for_each(|value| *value = scale.standardise(*value));
        })))
    }
}
