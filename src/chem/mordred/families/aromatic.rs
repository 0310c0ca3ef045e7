//! The numbers of aromatic atoms and bonds.

use super::{Analysis, count, listed};

pub fn names() -> Vec<String> {
    listed("nAromAtom nAromBond")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    row[0] = count(molecule.atoms.iter().filter(|atom| atom.aromatic));
    row[1] = count(molecule.bonds.iter().filter(|bond| bond.aromatic));
}
