//! The sum of the atoms' polarizabilities, and of their differences across bonds. Hydrogens count.

use super::{Analysis, listed};
use crate::chem::constants;

pub fn names() -> Vec<String> {
    listed("apol bpol")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let of = |number| constants::of(number).polarizability;
    let across =
        |[a, b]: [usize; 2]| (of(molecule.atoms[a].number) - of(molecule.atoms[b].number)).abs();
    let bearers = molecule.atoms.iter().filter(|atom| atom.hydrogens > 0);
    let to_hydrogen: f64 =
        bearers.map(|atom| f64::from(atom.hydrogens) * (of(atom.number) - of(1)).abs()).sum();
    row[0] = molecule.sum_over_elements(of);
    row[1] = molecule.bonds.iter().map(|bond| across(bond.ends)).sum::<f64>() + to_hydrogen;
}
