//! The numbers of atoms, by element and by place in the rings.

use super::{Analysis, count, listed};
use crate::chem::graph::Graph;
use crate::chem::mordred::budget::Budget;
use crate::chem::{constants, element};

const ELEMENTS: [u8; 11] = [1, 5, 6, 7, 8, 16, 15, 9, 17, 35, 53];
const GAP: &str = "it has too many rings to compare, so nSpiro and nBridgehead are missing";

pub fn names() -> Vec<String> {
    let mut names = listed("nAtom nHeavyAtom nSpiro nBridgehead nHetero");
    names.extend(ELEMENTS.map(|number| format!("n{}", element::symbol(number))));
    names.push("nX".into());
    names
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let total =
        |holds: &dyn Fn(u8) -> bool| count(molecule.atoms.iter().filter(|atom| holds(atom.number)));
    let [spiro, bridgeheads] =
        molecule.search(GAP, |budget| junctions(molecule, budget)).unwrap_or([f64::NAN; 2]);
    let hetero = total(&|number| number != 1 && number != 6);
    row[..5].copy_from_slice(&[
        molecule.all_atoms,
        molecule.size() as f64,
        spiro,
        bridgeheads,
        hetero,
    ]);
    for (cell, element) in row[5..].iter_mut().zip(ELEMENTS) {
        *cell = total(&|number| number == element);
    }
    row[5] += molecule.hydrogens() as f64;
    row[16] = total(&constants::is_halogen);
}

/// Atoms that are all that two rings share, and atoms that end a shared path of several bonds.
fn junctions(graph: &Graph, budget: &mut Budget) -> Option<[f64; 2]> {
    let mut kinds = vec![[false; 2]; graph.size()];
    let mut ends = Vec::new();
    for (index, ring) in graph.rings.iter().enumerate() {
        for other in &graph.rings[..index] {
            budget.spend(ring.atoms.len() * other.atoms.len() / 4)?;
            let mut shared = ring.atoms.iter().filter(|atom| other.atoms.contains(atom));
            match (shared.next(), shared.next()) {
                (None, _) => continue,
                (Some(&only), None) => kinds[only][0] = true,
                _ => {}
            }
            let bonds = ring.bonds.iter().filter(|bond| other.bonds.contains(bond));
            ends.clear();
            ends.extend(bonds.flat_map(|&bond| graph.bonds[bond].ends));
            for &atom in ends.iter().filter(|_| ends.len() > 2) {
                kinds[atom][1] |= ends.iter().filter(|&&end| end == atom).count() == 1;
            }
        }
    }
    Some([0, 1].map(|kind| count(kinds.iter().filter(|atom| atom[kind]))))
}
