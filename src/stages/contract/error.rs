//! Why a stage failed.

use crate::learn::LearnError;

/// Why a stage failed, and what the user can do.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant has its message")]
#[non_exhaustive]
pub enum StageError {
    #[error(transparent)]
    Learn(#[from] LearnError),
    #[error("{cause}; {remedy}")]
    Data { cause: String, remedy: String },
    /// The reason holds the remedy too.
    #[error("cannot load {path}: {reason}")]
    Unreadable { path: String, reason: String },
    /// The engine could not store what the stage gave it. The message holds the remedy.
    #[error("{0}")]
    Unstored(String),
    /// The engine adds each row's id and file.
    #[error("{cause}; {remedy}")]
    Rows {
        cause: String,
        remedy: String,
        /// The column whose cells are at fault. The cause names it, and the faults' reasons do not.
        column: Option<String>,
        faults: Vec<RowFault>,
    },
}

/// What is wrong with one row.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct RowFault {
    /// Counted from 0, in the stage's input.
    pub row: usize,
    /// A clause about the row, such as "it has no SMILES".
    pub reason: String,
}

impl StageError {
    /// For an input that the stage cannot use as a whole.
    pub fn data(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Data { cause: cause.into(), remedy: remedy.into() }
    }

    /// For an input of which some rows are at fault.
    pub fn rows(
        cause: impl Into<String>,
        remedy: impl Into<String>,
        faults: Vec<RowFault>,
    ) -> Self {
        Self::Rows { cause: cause.into(), remedy: remedy.into(), column: None, faults }
    }

    /// The same, for faults that all lie in one column.
    pub fn cells(
        column: &str,
        cause: impl Into<String>,
        remedy: impl Into<String>,
        faults: Vec<RowFault>,
    ) -> Self {
        Self::Rows {
            cause: cause.into(),
            remedy: remedy.into(),
            column: Some(column.into()),
            faults,
        }
    }

    /// Refuses `what` if its `bytes` would not fit in the memory budget, before they are allocated.
    pub fn check_memory(
        what: impl FnOnce() -> String,
        bytes: f64,
        remedy: &str,
    ) -> Result<(), Self> {
        crate::system::check_memory(what, bytes)
            .map_err(|cause| Self::data(cause.to_string(), remedy))
    }
}
