//! The monoisotopic mass, whole and for each atom.

use super::{Analysis, listed, with_means};
use crate::chem::constants;
use crate::chem::graph::Graph;

/// In daltons.
const ELECTRON: f64 = 0.000_548_579_91;

pub fn names() -> Vec<String> {
    listed("MW AMW")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    with_means(row, [exact(molecule)], molecule.all_atoms);
}

pub fn exact(graph: &Graph) -> f64 {
    let atoms = graph.atoms.iter().map(|atom| {
        atom.isotope_mass.unwrap_or_else(|| constants::of(atom.number).exact_mass)
            - ELECTRON * f64::from(atom.charge)
    });
    atoms.sum::<f64>() + graph.hydrogens() as f64 * constants::of(1).exact_mass
}
