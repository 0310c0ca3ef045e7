//! Molecules and descriptors. Nothing here knows TOML, Arrow or the cache.

pub mod bag_of_bonds;
pub mod composition;
mod constants;
pub mod coulomb;
mod descriptor;
pub mod element;
mod flaws;
mod geometry;
mod graph;
mod identity;
mod labels;
pub mod mordred;
pub mod morgan;
mod perception;
pub mod preparation;
pub mod slatm;

pub use descriptor::{Descriptor, Gaps, Molecule, MoleculeError};
pub use flaws::Flaw;
pub use geometry::{BOHR, Geometry};
pub use identity::{identity, scaffold};
pub(crate) use perception::depict;
pub use perception::with_perception;
