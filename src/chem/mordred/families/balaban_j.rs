//! Balaban's distance connectivity index (1982), with every bond of length 1.

use super::{Analysis, listed};

pub fn names() -> Vec<String> {
    listed("BalabanJ")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    if molecule.is_connected() {
        let total = |atom| {
            molecule.distances().from(atom).iter().map(|&d| i32::from(d)).sum::<i32>().into()
        };
        let totals: Vec<f64> = (0..molecule.size()).map(total).collect();
        let sum: f64 = molecule
            .bonds
            .iter()
            .map(|bond| 1.0 / (totals[bond.ends[0]] * totals[bond.ends[1]]).sqrt())
            .sum();
        let bonds = molecule.bonds.len();
        row[0] = bonds as f64 / (bonds + 2 - molecule.size()) as f64 * sum;
    }
}
