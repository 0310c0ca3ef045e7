//! Wildman and Crippen's logP and molar refractivity.

use super::{Analysis, listed};

pub fn names() -> Vec<String> {
    listed("SLogP SMR")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    row.copy_from_slice(&molecule.crippen().1);
}
