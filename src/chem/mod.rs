//! Molecules and descriptors. Nothing here knows TOML, Arrow or the cache.

pub mod composition;
pub mod coulomb;
mod descriptor;
pub mod element;
mod geometry;

pub use descriptor::{Descriptor, Molecule, MoleculeError};
pub use geometry::{BOHR, Geometry};
