//! Which rows hold the same molecule.

use super::graph::{Graph, Link, Order};
use super::labels::extend;
use super::{Geometry, Molecule, MoleculeError, perception};

/// A number that all repeats of a molecule share, or `None` if it has no readable structure.
///
/// With a SMILES, it follows from the elements, their hydrogens, what is bonded to what, and the
/// total charge: spellings, resonance forms and stereoisomers are one molecule. Otherwise it follows
/// from the atoms and their coordinates, in any order.
pub fn identity(molecule: &Molecule) -> Option<u64> {
    let graph = molecule.smiles.and_then(|smiles| perception::read_skeleton(smiles).ok());
    graph
        .map(|graph| of_atoms(&graph, &vec![true; graph.size()]))
        .or(molecule.geometry.map(of_geometry))
}

/// A number that molecules with the same scaffold share (Bemis and Murcko 1996): their rings, the
/// chains between those, and atoms on double bonds to either.
pub fn scaffold(molecule: &Molecule) -> Result<u64, MoleculeError> {
    let graph = perception::read_skeleton(molecule.smiles()?)?;
    let mut degrees: Vec<usize> = (0..graph.size()).map(|atom| graph.degree(atom)).collect();
    let mut ends: Vec<usize> = (0..graph.size()).filter(|&atom| degrees[atom] <= 1).collect();
    while let Some(end) = ends.pop() {
        for link in graph.links(end) {
            degrees[link.atom] -= 1;
            ends.extend((degrees[link.atom] == 1).then_some(link.atom));
        }
    }
    let is_kept = |atom: usize| {
        let holds = |link: &Link| link.order == Order::Double && degrees[link.atom] > 1;
        degrees[atom] > 1 || graph.links(atom).iter().any(holds)
    };
    Ok(of_atoms(&graph, &(0..graph.size()).map(is_kept).collect::<Vec<_>>()))
}

/// Names the `kept` atoms, with hydrogens in place of the others.
///
/// Each atom is named by all others and its distances to them, which tells apart the cages and ring
/// systems that naming by neighbours alone cannot.
fn of_atoms(graph: &Graph, kept: &[bool]) -> u64 {
    const ROUNDS: usize = 3;
    let distances = graph.distances(|_| 1);
    let is_heavy = |atom: usize| graph.atoms[atom].number != 1 || graph.heavy_degree(atom) == 0;
    let heavy: Vec<usize> =
        (0..graph.size()).filter(|&atom| kept[atom] && is_heavy(atom)).collect();
    let label = |&atom: &usize| {
        let cut = graph.links(atom).iter().filter(|link| !kept[link.atom] && is_heavy(link.atom));
        let filled: u64 = cut.map(|link| link.order.value() as u64).sum();
        extend(graph.atoms[atom].number.into(), u64::from(graph.atoms[atom].all_hydrogens) + filled)
    };
    let mut labels: Vec<u64> = heavy.iter().map(label).collect();
    for _ in 0..ROUNDS {
        let seen_from = |&atom: &usize| {
            let (row, others) = (distances.from(atom), heavy.iter().zip(&labels));
            sum(others.map(|(&other, &label)| extend(label, row[other] as u64)))
        };
        labels = heavy.iter().map(seen_from).collect();
    }
    let charge: i64 = heavy.iter().map(|&atom| i64::from(graph.atoms[atom].charge)).sum();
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

    /// The groups are those of RDKit's `MurckoScaffoldSmiles`.
    #[test]
    fn side_chains_leave_the_scaffold_as_it_is() {
        let scaffolds: [&[&str]; 7] = [
            &["CCO", "N#N", "CC(=O)C"],
            &["c1ccccc1", "Cc1ccccc1C(=O)O", "[Na+].[O-]c1ccccc1"],
            &["c1cc[nH]c1", "Cn1cccc1"],
            &["C1CCCCC1", "OC1CCCCC1"],
            &["O=C1CCCCC1", "CC1CCCCC1=O"],
            &["c1ccccc1Cc1ccccc1", "c1ccccc1C(C)(O)c1ccccc1"],
            &["c1ccccc1C(=O)c1ccccc1"],
        ];
        let of = |smiles| scaffold(&Molecule::new(None, Some(smiles))).unwrap();
        let mut seen = std::collections::HashSet::new();
        for group in scaffolds {
            assert!(group.iter().all(|smiles| of(smiles) == of(group[0])), "{group:?}");
            assert!(seen.insert(of(group[0])), "{group:?}");
        }
    }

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
        let of = |smiles| identity(&Molecule::new(None, Some(smiles)));
        let mut seen = std::collections::HashSet::new();
        for spellings in molecules {
            assert!(spellings.iter().all(|smiles| of(smiles) == of(spellings[0])), "{spellings:?}");
            assert!(seen.insert(of(spellings[0]).unwrap()), "{spellings:?}");
        }
        assert_eq!(of("C1CC"), None);
    }
}
