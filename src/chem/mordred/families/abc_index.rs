//! Atom-bond connectivity (Estrada et al. 1998), and Graovac and Ghorbani's form of it.

use super::{Analysis, listed};

pub fn names() -> Vec<String> {
    listed("ABC ABCGG")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let term = |a: usize, b: usize| ((a + b - 2) as f64 / (a * b) as f64).sqrt();
    row.fill(0.0);
    for [a, b] in molecule.bonds.iter().map(|bond| bond.ends) {
        let both = || molecule.distances().from(a).iter().zip(molecule.distances().from(b));
        row[0] += term(molecule.degree(a), molecule.degree(b));
        row[1] +=
            term(both().filter(|(a, b)| a < b).count(), both().filter(|(a, b)| b < a).count());
    }
}
