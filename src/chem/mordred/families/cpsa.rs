//! The most charged atom's share of the negative and of the positive charge (Stanton and Jurs 1990).

use super::{Analysis, listed};

pub fn names() -> Vec<String> {
    listed("RNCG RPCG")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let atoms = molecule.atoms.iter().zip(molecule.charges());
    let charges =
        atoms.flat_map(|(atom, charge)| [(charge.own, 1), (charge.hydrogen, atom.hydrogens)]);
    let (mut largest, mut totals) = ([0.0f64; 2], [0.0; 2]);
    for (charge, atoms) in charges.filter(|&(_, atoms)| atoms > 0) {
        if !charge.is_finite() {
            return;
        }
        let sign = usize::from(charge > 0.0);
        largest[sign] = largest[sign].max(charge.abs());
        totals[sign] += f64::from(atoms) * charge.abs();
    }
    for (sign, cell) in row.iter_mut().enumerate() {
        *cell = if totals[sign] == 0.0 { 0.0 } else { largest[sign] / totals[sign] };
    }
}
