//! The van der Waals volume from atoms, bonds and rings (Zhao, Abraham and Zissimos 2003).

use super::{Analysis, listed};
use crate::chem::mordred::weights::sphere;

pub fn names() -> Vec<String> {
    listed("Vabc")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let is_aromatic = |atoms: &[usize]| atoms.iter().all(|&atom| molecule.atoms[atom].aromatic);
    let rings: f64 =
        molecule.rings.iter().map(|ring| if is_aromatic(&ring.atoms) { 14.7 } else { 3.8 }).sum();
    row[0] = molecule.sum_over_elements(|number| sphere(bondi_radius(number)))
        - 5.92 * molecule.all_bonds
        - rings;
}

fn bondi_radius(number: u8) -> f64 {
    match number {
        1 => 1.2,
        5 => 2.13,
        6 => 1.7,
        7 => 1.55,
        8 => 1.52,
        9 => 1.47,
        14 => 2.1,
        15 | 16 => 1.8,
        17 => 1.75,
        33 | 35 => 1.85,
        34 => 1.9,
        _ => f64::NAN,
    }
}
