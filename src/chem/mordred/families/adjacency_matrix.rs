//! The spectrum of the adjacency matrix.

use super::Analysis;
use crate::chem::mordred::matrices::{self, Trace};

pub fn names() -> Vec<String> {
    matrices::names("A", Trace::LeftOut).collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    matrices::describe(molecule, molecule.spectra().adjacency.as_ref(), Trace::LeftOut, row);
}
