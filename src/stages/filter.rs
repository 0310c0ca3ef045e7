//! `filter`: some of the rows, in their order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    BadParameter, Compute, Gives, Input, Kind, Output, Reads, Report, Role, Stage, StageError, View,
};
use super::expression::Condition;

/// Keeps the rows that meet a condition, or a random sample of them, in their order.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Filter {
    /// A condition on ids, properties and features, such as "energy < -500 and gap > 0.2".
    #[serde(rename = "where")]
    text: Option<String>,
    /// The most rows to keep, drawn at random after `where`.
    #[schemars(range(min = 1))]
    sample: Option<usize>,
    #[serde(skip)]
    condition: Option<Condition>,
}

impl Kind for Filter {
    const NAME: &'static str = "filter";

    fn settle(&mut self) -> Result<(), BadParameter> {
        if self.text.is_none() && self.sample.is_none() {
            return Err(BadParameter {
                key: "kind",
                message: "a filter needs `where`, `sample` or both".into(),
            });
        }
        let parsed = self.text.as_deref().map(Condition::parse).transpose();
        self.condition = parsed.map_err(|reason| BadParameter {
            key: "where",
            message: format!("where cannot be read: {reason}"),
        })?;
        Ok(())
    }
}

impl Stage for Filter {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        let columns = self.condition.as_ref().map(Condition::columns).unwrap_or_default();
        Reads { columns, seed: self.sample.is_some(), ..Reads::default() }
    }

    fn gives(&self) -> Gives {
        Gives::default()
    }

    fn is_quick(&self) -> bool {
        true
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Filter {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let mut rows = match &self.condition {
            Some(condition) => condition.matching_rows(input)?,
            None => (0..input.rows() as u32).collect(),
        };
        if rows.is_empty() {
            return Err(StageError::data(
                format!("none of the {} rows meets the condition", input.rows()),
                "loosen `where`",
            ));
        }
        if let Some(sample) = self.sample {
            input.seed().rng().shuffle(&mut rows);
            rows.truncate(sample);
            rows.sort_unstable();
        }
        let report = Report::default().metric("rows", rows.len());
        Ok(Output {
            main: View { rows: Some(rows), ..View::default() },
            report,
            ..Output::default()
        })
    }
}
