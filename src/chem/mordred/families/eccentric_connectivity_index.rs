//! The sum of degree times eccentricity (Sharma, Goswami and Madan 1997).

use super::{Analysis, listed};

pub fn names() -> Vec<String> {
    listed("ECIndex")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    if let Some(eccentricities) = molecule.eccentricities() {
        row[0] =
            eccentricities.enumerate().map(|(atom, far)| far * molecule.degree(atom) as f64).sum();
    }
}
