//! The highest and lowest eigenvalue of Burden's matrix, with each atomic property on its diagonal.

use super::Analysis;
use crate::chem::mordred::weights::{self, CHARGE};
use crate::learn::spectra;

pub fn names() -> Vec<String> {
    weights::NAMES
        .iter()
        .flat_map(|name| ["h", "l"].map(|end| format!("BCUT{name}-1{end}")))
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    if !molecule.is_connected() {
        return;
    }
    let size = molecule.size();
    let mut burden = vec![0.001; size * size];
    for bond in &molecule.bonds {
        let [a, b] = bond.ends;
        let is_terminal = molecule.degree(a) == 1 || molecule.degree(b) == 1;
        let value = bond.order.value() / 10.0 + if is_terminal { 0.01 } else { 0.0 };
        (burden[a * size + b], burden[b * size + a]) = (value, value);
    }
    let mut diagonals = vec![0.0; weights::NAMES.len() * size];
    for (atom, (mut weights, charge)) in
        molecule.weights().iter().copied().zip(molecule.charges()).enumerate()
    {
        weights[CHARGE] = charge.own + f64::from(molecule.atoms[atom].hydrogens) * charge.hydrogen;
        weights
            .iter()
            .enumerate()
            .for_each(|(property, &value)| diagonals[property * size + atom] = value);
    }
    let known = diagonals
        .chunks_exact(size)
        .zip(row.chunks_exact_mut(2))
        .filter(|(diagonal, _)| diagonal.iter().all(|value| value.is_finite()));
    let (diagonals, cells): (Vec<&[f64]>, Vec<&mut [f64]>) = known.unzip();
    for (cells, [lowest, highest]) in
        cells.into_iter().zip(spectra::extremes(size, &burden, &diagonals))
    {
        cells.copy_from_slice(&[highest, lowest]);
    }
}
