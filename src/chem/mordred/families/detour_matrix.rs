//! The spectrum and the sum of the longest paths between atoms.

use super::{Analysis, listed};
use crate::chem::mordred::matrices::{self, Trace};

pub fn names() -> Vec<String> {
    matrices::names("Dt", Trace::Given).chain(listed("DetourIndex")).collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let detour = molecule.spectra().detour.as_ref();
    matrices::describe(molecule, detour, Trace::Given, row);
    row[13] = detour.map_or(f64::NAN, |matrix| matrix.sum / 2.0);
}
