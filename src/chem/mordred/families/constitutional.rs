//! Sums and means of elemental properties relative to carbon's, over all atoms with hydrogens.

use super::Analysis;
use crate::chem::mordred::weights::{self, ELEMENTAL};

pub fn names() -> Vec<String> {
    ["S", "M"]
        .iter()
        .flat_map(|kind| {
            weights::NAMES[ELEMENTAL..].iter().map(move |name| format!("{kind}{name}"))
        })
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let (carbon, hydrogen) = (weights::of_element(6), weights::of_element(1));
    let hydrogens = molecule.hydrogens() as f64;
    for property in 0..carbon.len() {
        let sum: f64 = molecule.weights().iter().map(|weights| weights[ELEMENTAL + property]).sum();
        row[property] = (sum + hydrogens * hydrogen[property]) / carbon[property];
        row[carbon.len() + property] = row[property] / molecule.all_atoms;
    }
}
