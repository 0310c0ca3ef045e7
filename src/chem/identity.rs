//! Which rows hold the same molecule.

use super::graph::Graph;
use super::labels::extend;
use super::{Geometry, Molecule, perception};

/// A number that all repeats of a molecule share, or `None` if it has no readable structure.
///
/// With a SMILES, it follows from the elements, their hydrogens, what is bonded to what, and the
/// total charge: spellings, resonance forms and stereoisomers are one molecule. Otherwise it follows
/// from the atoms and their coordinates, in any order.
pub fn identity(molecule: &Molecule) -> Option<u64> {
    let graph = molecule.smiles.and_then(|smiles| perception::read_skeleton(smiles).ok());
    graph.as_ref().map(of_graph).or(molecule.geometry.map(of_geometry))
}

/// Each atom is named by all others and its distances to them, which tells apart the cages and ring
/// systems that naming by neighbours alone cannot.
fn of_graph(graph: &Graph) -> u64 {
    const ROUNDS: usize = 3;
    let distances = graph.distances(|_| 1);
    let is_heavy = |atom: &usize| graph.atoms[*atom].number != 1 || graph.heavy_degree(*atom) == 0;
    let heavy: Vec<usize> = (0..graph.size()).filter(is_heavy).collect();
    let mut labels: Vec<u64> = heavy
        .iter()
        .map(|&atom| {
            extend(graph.atoms[atom].number.into(), graph.atoms[atom].all_hydrogens.into())
        })
        .collect();
    for _ in 0..ROUNDS {
        let seen_from = |&atom: &usize| {
            let (row, others) = (distances.from(atom), heavy.iter().zip(&labels));
            sum(others.map(|(&other, &label)| extend(label, row[other] as u64)))
        };
        labels = heavy.iter().map(seen_from).collect();
    }
    let charge: i64 = graph.atoms.iter().map(|atom| i64::from(atom.charge)).sum();
    extend(sum(labels.into_iter().map(|label| extend(label, 0))), charge as u64)
}

fn of_geometry(geometry: Geometry) -> u64 {
    let atoms = geometry.atomic_numbers.iter().zip(geometry.positions);
    // Adding zero turns -0 into 0.
    sum(atoms.map(|(&number, position)| {
        position.iter().fold(number.into(), |label, value| extend(label, (value + 0.0).to_bits()))
    }))
}

fn sum(labels: impl Iterator<Item = u64>) -> u64 {
    labels.fold(0, u64::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_agree_and_isomers_differ() {
        let molecules: [&[&str]; 9] = [
            &["c1ccncc1", "C1=CN=CC=C1", "[H]c1ccccn1"],
            &["C[N+](=O)[O-]", "CN(=O)=O"],
            &["C[C@H](N)C(=O)O", "OC(=O)[C@H](C)N", "NC(C)C(O)=O"],
            &["CC=N", "[H]/N=C/C"],
            &["C=CN"],
            &["C1CCC2CCCCC2C1"],
            &["C1CCCC1C1CCCC1"],
            &["[Na+].[Cl-]", "[Cl-].[Na+]"],
            &["[Na+]"],
        ];
        let of = |smiles| identity(&Molecule { geometry: None, smiles: Some(smiles) });
        let mut seen = std::collections::HashSet::new();
        for spellings in molecules {
            assert!(spellings.iter().all(|smiles| of(smiles) == of(spellings[0])), "{spellings:?}");
            assert!(seen.insert(of(spellings[0]).unwrap()), "{spellings:?}");
        }
        assert_eq!(of("C1CC"), None);
    }
}
