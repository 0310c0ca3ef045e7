//! The topological polar surface area (Ertl, Rohde and Selzer 2000): of N and O, and with P and S too.

use super::{Analysis, listed};
use crate::chem::graph::{Graph, Order};

pub fn names() -> Vec<String> {
    listed("TopoPSA(NO) TopoPSA")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let sum = |elements: [u8; 2]| {
        let atoms =
            (0..molecule.size()).filter(|&atom| elements.contains(&molecule.atoms[atom].number));
        atoms.map(|atom| area(molecule, atom)).sum::<f64>()
    };
    row[0] = sum([7, 8]);
    row[1] = row[0] + sum([15, 16]);
}

fn area(graph: &Graph, index: usize) -> f64 {
    let atom = &graph.atoms[index];
    // Single, double, triple, aromatic and other bonds, to atoms that are not hydrogen.
    let mut bonds = [0; 5];
    for link in graph.links(index).iter().filter(|link| graph.atoms[link.atom].number != 1) {
        bonds[match link.order {
            _ if graph.bonds[link.bond].aromatic => 3,
            Order::Single => 0,
            Order::Double => 1,
            Order::Triple => 2,
            _ => 4,
        }] += 1;
    }
    let strained =
        || graph.rings.iter().any(|ring| ring.atoms.len() == 3 && ring.atoms.contains(&index));
    let estimate = |base: f64, each: f64| {
        (base - each * graph.heavy_degree(index) as f64 + 1.5 * f64::from(atom.all_hydrogens))
            .max(0.0)
    };
    match (atom.number, atom.charge, atom.all_hydrogens, bonds) {
        (7, 0, 0, [0, 0, 1, 0, 0]) => 23.79,
        (7, 0, 0, [1, 1, 0, 0, 0]) => 12.36,
        (7, 0, 0, [0, 1, 1, 0, 0]) => 13.60,
        (7, 0, 0, [0, 0, 0, 2, 0]) => 12.89,
        (7, 0, 0, [3, 0, 0, 0, 0]) if strained() => 3.01,
        (7, 0, 0, [3, 0, 0, 0, 0]) => 3.24,
        (7, 0, 0, [1, 2, 0, 0, 0]) => 11.68,
        (7, 0, 0, [0, 0, 0, 3, 0]) => 4.41,
        (7, 0, 0, [1, 0, 0, 2, 0]) => 4.93,
        (7, 0, 0, [0, 1, 0, 2, 0]) => 8.39,
        (7, 0, 1, [0, 1, 0, 0, 0]) => 23.85,
        (7, 0, 1, [2, 0, 0, 0, 0]) if strained() => 21.94,
        (7, 0, 1, [2, 0, 0, 0, 0]) => 12.03,
        (7, 0, 1, [0, 0, 0, 2, 0]) => 15.79,
        (7, 0, 2, [1, 0, 0, 0, 0]) => 26.02,
        (7, 1, 0, [1, 0, 1, 0, 0]) => 4.36,
        (7, 1, 0, [2, 1, 0, 0, 0]) => 3.01,
        (7, 1, 0, [0, 0, 0, 3, 0]) => 4.10,
        (7, 1, 0, [1, 0, 0, 2, 0]) => 3.88,
        (7, 1, 0, [4, 0, 0, 0, 0]) => 0.0,
        (7, 1, 1, [1, 1, 0, 0, 0]) => 13.97,
        (7, 1, 1, [0, 0, 0, 2, 0]) => 14.14,
        (7, 1, 1, [3, 0, 0, 0, 0]) => 4.44,
        (7, 1, 2, [0, 1, 0, 0, 0]) => 25.59,
        (7, 1, 2, [2, 0, 0, 0, 0]) => 16.61,
        (7, 1, 3, [1, 0, 0, 0, 0]) => 27.64,
        (7, ..) => estimate(30.5, 8.2),
        (8, 0, 0, [0, 1, 0, 0, 0]) => 17.07,
        (8, 0, 0, [2, 0, 0, 0, 0]) if strained() => 12.53,
        (8, 0, 0, [2, 0, 0, 0, 0]) => 9.23,
        (8, 0, 0, [0, 0, 0, 2, 0]) => 13.14,
        (8, 0, 1, [1, 0, 0, 0, 0]) => 20.23,
        (8, -1, 0, [1, 0, 0, 0, 0]) => 23.06,
        (8, ..) => estimate(28.5, 8.6),
        (15, 0, 0, [3, 0, 0, 0, 0]) => 13.59,
        (15, 0, 0, [1, 1, 0, 0, 0]) => 34.14,
        (15, 0, 0, [3, 1, 0, 0, 0]) => 9.81,
        (15, 0, 1, [2, 1, 0, 0, 0]) => 23.47,
        (16, 0, 0, [0, 0, 0, 2, 0]) => 28.24,
        (16, 0, 0, [0, 1, 0, 2, 0]) => 21.70,
        (16, 0, 0, [2, 0, 0, 0, 0]) => 25.30,
        (16, 0, 0, [0, 1, 0, 0, 0]) => 32.09,
        (16, 0, 0, [2, 1, 0, 0, 0]) => 19.21,
        (16, 0, 0, [2, 2, 0, 0, 0]) => 8.38,
        (16, 0, 1, [1, 0, 0, 0, 0]) => 38.80,
        _ => 0.0,
    }
}
