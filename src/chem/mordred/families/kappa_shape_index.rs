//! Kier's shape indices (1985): short paths, against the most and fewest that so many atoms can have.

use super::path_count;
use super::{Analysis, numbered};

const GAP: &str = "it has too many short paths to list, so KappaShapeIndex is missing";

pub fn names() -> Vec<String> {
    numbered("Kier", 1..4).collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let Some(paths) = molecule.search(GAP, |budget| path_count::paths(molecule, 3, budget)) else {
        return;
    };
    let atoms = molecule.size() as f64;
    let most_of_three = if molecule.size().is_multiple_of(2) {
        (atoms - 2.0).powi(2)
    } else {
        (atoms - 1.0) * (atoms - 3.0)
    };
    let most = [atoms * (atoms - 1.0), (atoms - 1.0) * (atoms - 2.0), most_of_three];
    for (length, (cell, most)) in (1..).zip(row.iter_mut().zip(most)) {
        *cell = most * (atoms - length as f64) / paths[length][0].powi(2);
    }
}
