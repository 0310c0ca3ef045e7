//! Which work is done here and now. Planning, showing and running on a cluster differ only in this.

use blake3::Hash;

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
    fn admits(&self, work: &Work) -> bool;

    fn admits_downloads(&self) -> bool {
        false
    }
}

pub struct Everything;

impl Gate for Everything {
    fn admits(&self, _: &Work) -> bool {
        true
    }

    fn admits_downloads(&self) -> bool {
        true
    }
}

pub struct Nothing;

impl Gate for Nothing {
    fn admits(&self, _: &Work) -> bool {
        false
    }
}
