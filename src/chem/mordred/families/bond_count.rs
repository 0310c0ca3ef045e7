//! The numbers of bonds, by order. All bonds and single bonds include those to hydrogen.

use super::{Analysis, count, listed};
use crate::chem::graph::{Bond, Order};

pub fn names() -> Vec<String> {
    listed("nBonds nBondsO nBondsS nBondsD nBondsT nBondsA nBondsM nBondsKS nBondsKD")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let bonds = |holds: fn(&Bond) -> bool| count(molecule.bonds.iter().filter(|bond| holds(bond)));
    let to_hydrogen = molecule.hydrogens() as f64;
    row.copy_from_slice(&[
        molecule.all_bonds,
        molecule.bonds.len() as f64,
        bonds(|bond| bond.order == Order::Single) + to_hydrogen,
        bonds(|bond| bond.order == Order::Double),
        bonds(|bond| bond.order == Order::Triple),
        bonds(|bond| bond.aromatic),
        bonds(|bond| bond.order != Order::Single),
        bonds(|bond| bond.kekule == Order::Single) + to_hydrogen,
        bonds(|bond| bond.kekule == Order::Double),
    ]);
}
