//! Filter-it's estimate of solubility in water, from the mass and from atom types.

use super::{Analysis, listed};
use crate::chem::constants;
use crate::chem::graph::Atom;

pub fn names() -> Vec<String> {
    listed("FilterItLogS")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let hydrogens = molecule.hydrogens() as f64 * constants::of(1).weight;
    let mass = molecule.atoms.iter().map(Atom::mass).sum::<f64>() + hydrogens;
    let terms = molecule
        .atoms
        .iter()
        .enumerate()
        .map(|(index, atom)| term(atom, molecule.connections(index)));
    row[0] = 0.89823 - 0.10369 * mass.sqrt() + terms.sum::<f64>();
}

fn term(atom: &Atom, connections: usize) -> f64 {
    match (atom.number, atom.aromatic, atom.all_hydrogens, connections, atom.valence) {
        (6, true, ..) if atom.hydrogens == 0 => -0.3757,
        (6, true, ..) if atom.hydrogens == 1 => -0.22435,
        (6, false, 0, ..) if atom.in_ring => -0.21912,
        (6, false, 2, ..) if atom.in_ring => -0.23057,
        (6, false, 2, ..) => -0.35634,
        (6, false, 3, ..) if !atom.in_ring => -0.33888,
        (7, true, 0, 3, _) => 0.82535,
        (7, false, 0, 3, 3) => 0.71535,
        (7, false, 2, 3, 3) => 0.41056,
        (8, false, 0, 2, 2) => 0.31464,
        (8, false, 0, 1, 2) => 0.14787,
        (8, false, 1, 2, 2) => 0.62998,
        (9, ..) => -0.21728,
        (17, ..) => -0.49721,
        (35, ..) => -0.57982,
        (53, ..) => -0.51547,
        _ => 0.0,
    }
}
