//! One more than the binary logarithm of the number of bonds between heavy atoms.

use super::{Analysis, count, listed};

pub fn names() -> Vec<String> {
    listed("VAdjMat")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let heavy = molecule
        .bonds
        .iter()
        .filter(|bond| bond.ends.iter().all(|&end| molecule.atoms[end].number != 1));
    row[0] = 1.0 + count(heavy).log2();
}
