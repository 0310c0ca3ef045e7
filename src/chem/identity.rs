//! What tells molecules apart.

use super::Molecule;

/// Equal for molecules with the same SMILES text; `None` without one.
pub fn identity(molecule: &Molecule) -> Option<u64> {
    let digest = blake3::hash(molecule.smiles?.as_bytes());
    digest.as_bytes().first_chunk().copied().map(u64::from_le_bytes)
}
