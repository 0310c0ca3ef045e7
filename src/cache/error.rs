//! What can go wrong with the store.

use std::path::PathBuf;

#[derive(Clone, Debug, thiserror::Error)]
pub enum CacheError {
    #[error(
        "the cache {root} has format {format}, and this moldag knows formats up to {known}; \
         upgrade moldag, or choose another folder with --cache"
    )]
    NewerFormat { root: PathBuf, format: u32, known: u32 },
    #[error(
        "cannot write to the cache {root}: {cause}; make room or allow writing there, or choose another folder with --cache"
    )]
    Unwritable { root: PathBuf, cause: String },
    #[error(
        "{cause}; put a `filter` stage with `sample` above the stage that made it, compute fewer features, or read {path} with another program"
    )]
    TooLarge { path: PathBuf, cause: crate::system::TooLarge },
    #[error("{0} is not a moldag cache; name a pipeline, or a cache with --cache")]
    Unmarked(PathBuf),
    /// The file has been removed, so the node that made it runs again.
    #[error("the cached file {path} is damaged or gone; run again to rebuild it")]
    Damaged { path: PathBuf },
}
