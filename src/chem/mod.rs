//! Molecules and descriptors. Nothing here knows TOML, Arrow or the cache.
//!
//! [`Mordred`] gives descriptors by name from a SMILES. NaN stands for an undefined one.
//!
//! ```
//! use moldag::chem::Mordred;
//!
//! let aspirin = Mordred::all().values("CC(=O)Oc1ccccc1C(=O)O")?;
//! assert_eq!(aspirin["nAromAtom"], 6.0);
//! assert!((aspirin["MW"] - 180.042).abs() < 1e-3);
//! assert_eq!(aspirin.iter().count(), 1613);
//!
//! // Make it once for many molecules, and with only the families that you need.
//! let mordred = Mordred::families(["WienerIndex", "RingCount"])?;
//! assert_eq!(mordred.values("CCCC")?["WPath"], 10.0);
//! assert_eq!(mordred.values("C1CC1")?.get("MW"), None);
//! assert!(mordred.values("C1CC").is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`CoulombMatrix`] comes from atomic numbers and positions in ångström.
//!
//! ```
//! use moldag::chem::{CoulombMatrix, Geometry};
//!
//! let positions = [[0.96, 0.0, 0.0], [0.0, 0.0, 0.0], [-0.24, 0.93, 0.0]];
//! let water = CoulombMatrix::new(&Geometry::new(&[1, 8, 1], &positions))?;
//! assert!((water[(0, 1)] - 4.4098).abs() < 1e-4);
//!
//! // The features of `featurize`, which no order of the atoms changes.
//! assert_eq!(water.sorted_triangle()[..2], [water[(1, 1)], water[(0, 1)]]);
//! assert_eq!(water.eigenvalues()?.len(), 3);
//! # Ok::<(), moldag::chem::MoleculeError>(())
//! ```

pub(crate) mod bag_of_bonds;
pub(crate) mod composition;
mod constants;
pub(crate) mod coulomb;
mod descriptor;
pub(crate) mod element;
mod flaws;
mod geometry;
mod graph;
mod identity;
mod labels;
pub(crate) mod mordred;
pub(crate) mod morgan;
mod perception;
mod preparation;
pub(crate) mod slatm;

pub use coulomb::CoulombMatrix;
pub(crate) use descriptor::{Descriptor, Gaps};
pub use descriptor::{Molecule, MoleculeError};
pub use flaws::Flaw;
pub(crate) use geometry::BOHR;
pub use geometry::Geometry;
pub(crate) use identity::{identity, scaffold};
pub use mordred::{Mordred, MordredValues, UnknownFamily};
pub(crate) use perception::{depict, with_perception};
pub use preparation::{AtomOrder, Fragments};
