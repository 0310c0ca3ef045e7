//! Whether the molecule passes Lipinski's rule of five (1997), and Ghose's filter (1999).

use super::{Analysis, listed};
use super::{hydrogen_bond, weight};

pub fn names() -> Vec<String> {
    listed("Lipinski GhoseFilter")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let (mass, [log_p, refractivity]) = (weight::exact(molecule), molecule.crippen().1);
    let lipinski = mass <= 500.0
        && log_p <= 5.0
        && hydrogen_bond::donors(molecule) <= 5.0
        && hydrogen_bond::acceptors(molecule) <= 10.0;
    let ghose = (160.0..=480.0).contains(&mass)
        && (20.0..=70.0).contains(&molecule.all_atoms)
        && (-0.4..=5.6).contains(&log_p)
        && (40.0..=130.0).contains(&refractivity);
    row.copy_from_slice(&[lipinski.into(), ghose.into()]);
}
