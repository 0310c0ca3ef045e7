//! Wiener's sum of all distances (1947), and his number of pairs three bonds apart.

use super::{Analysis, count, listed};

pub fn names() -> Vec<String> {
    listed("WPath WPol")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let distances = || molecule.distances().pairs().map(|(_, _, distance)| distance);
    if molecule.is_connected() {
        row[0] = distances().sum::<usize>() as f64;
    }
    row[1] = count(distances().filter(|&distance| distance == 3));
}
