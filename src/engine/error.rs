//! Why a node has no result.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use crate::cache::CacheError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RunError {
    /// The stage's own message, with rows named.
    #[error("{0}")]
    Stage(String),
    /// The input lacks something that the stage reads.
    #[error("{0}")]
    Input(String),
    #[error("cannot read {path}: {cause}; check the path, which is relative to the pipeline file")]
    File { path: PathBuf, cause: String },
    #[error("{0} keeps changing while it is read; run again once it is written")]
    Changed(PathBuf),
    #[error(
        "cannot download {url}: {cause}; try again, or get the file another way and point at your copy with --set {setting}=FILE"
    )]
    Download { url: String, cause: String, setting: String },
    #[error("{0}; raise --memory, take a sample with a `filter` stage, or choose another method")]
    Memory(crate::system::TooLarge),
    /// From another process, with its context.
    #[error("{0}")]
    Reported(String),
    #[error("{context}: {error}")]
    Within { context: String, error: Box<RunError> },
    #[error(transparent)]
    Cache(#[from] CacheError),
    #[error("the result is not in the cache; run the pipeline first")]
    NotCached,
    #[error("cannot start the threads ({0}); lower --jobs")]
    Threads(String),
    #[error("internal error: {0}; please report it")]
    Panic(String),
}

impl RunError {
    /// The file at fault, if trying again may mend it.
    pub(super) fn passing(&self) -> Option<&Path> {
        match self {
            Self::Cache(CacheError::Damaged { path }) | Self::Changed(path) => Some(path),
            _ => None,
        }
    }

    /// Says where a stage's own error arose, unless it says so already.
    pub(super) fn within(self, context: impl FnOnce() -> String) -> Self {
        match self {
            Self::Stage(_) | Self::Input(_) => {
                Self::Within { context: context(), error: self.into() }
            }
            other => other,
        }
    }
}

/// Turns a panic into an error, so that it fails one node alone.
pub fn contained<T>(work: impl FnOnce() -> Result<T, RunError>) -> Result<T, RunError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(RunError::Panic(text.unwrap_or("a panic").into()))
    })
}
