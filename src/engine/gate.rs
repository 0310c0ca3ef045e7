//! Which work is done here and now. Planning, showing and running on a cluster differ only in this.

use blake3::Hash;

use super::RunError;
use crate::pipeline::NodeId;

/// One piece of work whose inputs are ready and whose result is not cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Work {
    pub node: NodeId,
    /// The model and the fold that it is for, unless it is on all rows.
    pub fold: Option<(NodeId, u32)>,
    /// Under which its record will be published.
    pub key: Hash,
}

pub trait Gate: Sync {
    /// [`RunError::NotCached`] leaves the work undone, and any other error fails its node.
    fn admit(&self, work: &Work) -> Result<(), RunError>;

    /// The rows in each of the pieces into which a streaming stage is cut, if it is.
    fn shard_rows(&self) -> Option<usize> {
        None
    }

    /// Whether an input that is not in the cache may be fetched.
    fn admits_downloads(&self) -> bool {
        false
    }

    /// If not, a model with no cached scores finishes with its input alone. It can then be fitted on
    /// all rows, but it has no tables, so no node below it may be run.
    fn admits_validation(&self, _model: NodeId) -> bool {
        true
    }
}

/// Does all the work here.
pub struct Everything;

impl Gate for Everything {
    fn admit(&self, _: &Work) -> Result<(), RunError> {
        Ok(())
    }

    fn admits_downloads(&self) -> bool {
        true
    }
}

/// Only reads the cache.
pub struct Nothing;

impl Gate for Nothing {
    fn admit(&self, _: &Work) -> Result<(), RunError> {
        Err(RunError::NotCached)
    }
}
