//! Sums of squared degrees and of their products across bonds (Gutman and Trinajstić 1972), and of the inverses.

use super::{Analysis, listed};

pub fn names() -> Vec<String> {
    listed("Zagreb1 Zagreb2 mZagreb1 mZagreb2")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let atoms = (0..molecule.size()).map(|atom| (0, [atom; 2]));
    row.fill(0.0);
    for (column, [a, b]) in atoms.chain(molecule.bonds.iter().map(|bond| (1, bond.ends))) {
        let product = (molecule.degree(a) * molecule.degree(b)) as f64;
        row[column] += product;
        row[2 + column] += 1.0 / product;
    }
}
