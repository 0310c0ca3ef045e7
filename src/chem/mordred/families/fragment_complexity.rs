//! The fragment complexity of Nilakantan et al. (2006).

use super::{Analysis, count, listed};

pub fn names() -> Vec<String> {
    listed("fragCpx")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let (atoms, bonds) = (molecule.size() as f64, molecule.bonds.len() as f64);
    let hetero = count(molecule.atoms.iter().filter(|atom| atom.number != 6));
    row[0] = (bonds * bonds - atoms * atoms + atoms).abs() + hetero / 100.0;
}
