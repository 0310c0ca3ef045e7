//! What becomes of rows that a stage cannot handle.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnInvalid {
    #[default]
    Fail,
    Skip,
}

pub const REMEDY: &str = "correct them, or set on_invalid = \"skip\" to go on without them";

pub fn skipped_note(rows: usize) -> String {
    format!(
        "skipped {}, listed in the table `rejected`",
        crate::wording::count(rows, "invalid row")
    )
}
