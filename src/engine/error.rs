//! Why a node has no result.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use crate::cache::CacheError;

/// Why a node has no result, or an engine cannot start. Its text gives the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message shows what its fields are")]
pub enum RunError {
    /// The stage's own message, with rows named.
    #[error("{0}")]
    Stage(String),
    /// The input lacks something that the stage reads.
    #[error("{0}")]
    Input(String),
    /// An input file cannot be read.
    #[error("cannot read {path}: {cause}; check the path, which is relative to the pipeline file")]
    File { path: PathBuf, cause: String },
    /// An input file changed between hashing and reading, again and again.
    #[error("{0} keeps changing while it is read; run again once it is written")]
    Changed(PathBuf),
    /// A `url` cannot be fetched, or does not match its checksum.
    #[error(
        "cannot download {url}: {cause}; try again, or get the file another way and point at your copy with --set {setting}=FILE"
    )]
    Download { url: String, cause: String, setting: String },
    /// The work would not fit in the memory budget.
    #[error("{0}; raise --memory, take a sample with a `filter` stage, or choose another method")]
    Memory(crate::system::TooLarge),
    /// From another process, with its context.
    #[error("{0}")]
    Reported(String),
    /// Another error, and the fold in which it arose.
    #[error("{context}: {error}")]
    Within { context: String, error: Box<RunError> },
    /// The cache cannot be used.
    #[error(transparent)]
    Cache(#[from] CacheError),
    /// The node has not been run, or its work was left undone.
    #[error("the result is not in the cache; run the pipeline first")]
    NotCached,
    /// The system refused the threads.
    #[error("cannot start the threads ({0}); lower --jobs")]
    Threads(String),
    /// A stage or the engine panicked.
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
