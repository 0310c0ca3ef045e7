//! The spectrum of the distance matrix.

use super::Analysis;
use crate::chem::mordred::matrices::{self, Trace};

pub fn names() -> Vec<String> {
    matrices::names("D", Trace::LeftOut).collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    matrices::describe(molecule, molecule.spectra().distance.as_ref(), Trace::LeftOut, row);
}
