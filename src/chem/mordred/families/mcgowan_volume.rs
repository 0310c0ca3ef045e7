//! McGowan's characteristic volume (Abraham and McGowan 1987).

use super::{Analysis, listed};
use crate::chem::constants;

pub fn names() -> Vec<String> {
    listed("VMcGowan")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    row[0] = molecule.sum_over_elements(|number| constants::of(number).mcgowan_volume)
        - 6.56 * molecule.all_bonds;
}
