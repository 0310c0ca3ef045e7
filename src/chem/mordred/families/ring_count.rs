//! The numbers of rings and of fused systems: by size, aromaticity and heteroatoms.

use super::{Analysis, numbered};
use crate::chem::graph::Graph;
use crate::chem::mordred::budget::Budget;

const GAP: &str = "it has too many rings to compare, so the counts of fused rings are missing";
/// The largest size with a column of its own. It is also counted among the larger ones.
const LARGE: usize = 12;

pub fn names() -> Vec<String> {
    let mut names = Vec::new();
    for (fused, smallest) in [("", 3), ("F", 4)] {
        for kind in ["", "H", "a", "aH", "A", "AH"] {
            let sizes = [String::new()]
                .into_iter()
                .chain(numbered("", smallest..LARGE + 1))
                .chain([format!("G{LARGE}")]);
            names.extend(sizes.map(|size| format!("n{size}{fused}{kind}Ring")));
        }
    }
    names
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let (single, fused) = row.split_at_mut(6 * LARGE);
    tally(molecule, molecule.rings.iter().map(|ring| &ring.atoms), single);
    if let Some(systems) = molecule.search(GAP, |budget| fused_systems(molecule, budget)) {
        tally(molecule, systems.iter(), fused);
    }
}

fn tally<'a>(graph: &Graph, rings: impl Iterator<Item = &'a Vec<usize>>, row: &mut [f64]) {
    row.fill(0.0);
    let width = row.len() / 6;
    for ring in rings {
        let aromatic = ring.iter().all(|&atom| graph.atoms[atom].aromatic);
        let hetero = ring.iter().any(|&atom| graph.atoms[atom].number != 6);
        let kinds = [true, hetero, aromatic, aromatic && hetero, !aromatic, !aromatic && hetero];
        for (cells, _) in row.chunks_exact_mut(width).zip(kinds).filter(|(_, holds)| *holds) {
            cells[0] += 1.0;
            cells[width - 1] += f64::from(ring.len() >= LARGE);
            if ring.len() <= LARGE {
                cells[width - 2 + ring.len() - LARGE] += 1.0;
            }
        }
    }
}

/// The atoms of each group of rings that are joined by sharing two atoms or more.
fn fused_systems(graph: &Graph, budget: &mut Budget) -> Option<Vec<Vec<usize>>> {
    let mut left: Vec<&Vec<usize>> = graph.rings.iter().map(|ring| &ring.atoms).collect();
    let mut systems = Vec::new();
    while left.len() > 1 {
        let mut members = left.split_off(left.len() - 1);
        let mut next = 0;
        while let Some(&ring) = members.get(next) {
            next += 1;
            budget.spend(left.iter().map(|other| other.len() * ring.len() / 4).sum())?;
            members.extend(left.extract_if(.., |other| {
                other.iter().filter(|atom| ring.contains(atom)).nth(1).is_some()
            }));
        }
        if members.len() > 1 {
            let mut atoms: Vec<usize> = members.into_iter().flatten().copied().collect();
            atoms.sort_unstable();
            atoms.dedup();
            systems.push(atoms);
        }
    }
    Some(systems)
}
