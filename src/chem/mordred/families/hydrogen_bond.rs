//! The numbers of hydrogen-bond acceptors and donors, by RDKit's definitions.

use super::{Analysis, count, listed};
use crate::chem::graph::{Graph, Order};

pub fn names() -> Vec<String> {
    listed("nHBAcc nHBDon")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    row.copy_from_slice(&[acceptors(molecule), donors(molecule)]);
}

pub fn acceptors(graph: &Graph) -> f64 {
    let is_acyl = |atom, in_rings_too: bool| {
        graph.links(atom).iter().any(|link| {
            link.order == Order::Double
                && graph.atoms[link.atom].is_aliphatic(&[7, 8, 15, 16])
                && (in_rings_too || !graph.bonds[link.bond].in_ring)
        })
    };
    count(graph.atoms.iter().enumerate().filter(|&(index, atom)| {
        let mut beside = graph.bonded(index, Order::Single).map(|(other, _)| other);
        match (atom.number, atom.aromatic, atom.all_hydrogens) {
            (7, true, hydrogens) => {
                atom.charge == 0 && hydrogens == 0 && graph.connections(index) == 2
            }
            (8 | 16, true, _) => atom.charge == 0,
            (7, false, _) => atom.valence == 3 && !beside.any(|other| is_acyl(other, false)),
            (8 | 16, false, _) if atom.charge == -1 => true,
            (8 | 16, false, 0) => atom.valence == 2,
            (8 | 16, false, 1) => atom.valence == 2 && beside.any(|other| !is_acyl(other, true)),
            _ => false,
        }
    }))
}

pub fn donors(graph: &Graph) -> f64 {
    count(graph.atoms.iter().filter(|atom| {
        match (atom.number, atom.aromatic, atom.all_hydrogens) {
            (7, false, 1..) => atom.valence == 3 || (atom.valence == 4 && atom.charge == 1),
            (7, true, 1) | (8 | 16, false, 1) => atom.charge == 0,
            _ => false,
        }
    }))
}
