//! The numbers of acidic and of basic groups.

use super::{Analysis, count, listed};
use crate::chem::graph::{Graph, Order};

pub fn names() -> Vec<String> {
    listed("nAcid nBase")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    row[0] = count((0..molecule.size()).filter(|&atom| is_acidic(molecule, atom)));
    row[1] = count((0..molecule.size()).filter(|&atom| is_basic(molecule, atom)));
}

/// Whether it has this charge, and no neighbour the opposite one.
fn is_ion(graph: &Graph, atom: usize, charge: i8) -> bool {
    graph.atoms[atom].charge == charge && graph.neighbors(atom).all(|other| other.charge != -charge)
}

/// The aliphatic atoms of these elements that bonds of this order lead to.
fn across(
    graph: &Graph,
    atom: usize,
    order: Order,
    elements: &[u8],
) -> impl Iterator<Item = usize> {
    graph.bonded(atom, order).filter(|(_, other)| other.is_aliphatic(elements)).map(|(at, _)| at)
}

fn is_acidic(graph: &Graph, index: usize) -> bool {
    let atom = &graph.atoms[index];
    let beside = |elements| across(graph, index, Order::Single, elements);
    let is_grouped = match (atom.number, atom.aromatic, atom.all_hydrogens) {
        (8, false, 1) => beside(&[6, 15, 16]).any(|at| graph.has_bond(at, Order::Double, &[8])),
        // Between a sulfonyl and a trifluoromethyl group.
        (7, false, 1) => {
            beside(&[16]).any(|at| across(graph, at, Order::Double, &[8]).count() > 1)
                && beside(&[6]).any(|at| across(graph, at, Order::Single, &[9]).count() > 2)
        }
        (7, true, _) => is_beside_tetrazole_carbon(graph, index),
        _ => false,
    };
    is_grouped || is_ion(graph, index, -1)
}

fn is_beside_tetrazole_carbon(graph: &Graph, index: usize) -> bool {
    graph.rings.iter().filter(|ring| ring.atoms.len() == 5 && ring.atoms.contains(&index)).any(
        |ring| {
            let is = |atom: usize, number| {
                graph.atoms[atom].aromatic && graph.atoms[atom].number == number
            };
            ring.atoms.iter().filter(|&&atom| is(atom, 7)).count() == 4
                && graph
                    .links(index)
                    .iter()
                    .any(|link| is(link.atom, 6) && ring.atoms.contains(&link.atom))
        },
    )
}

fn is_basic(graph: &Graph, index: usize) -> bool {
    let carbons = |order| across(graph, index, order, &[6]);
    let is_amine = || {
        let alkyls =
            carbons(Order::Single).filter(|&carbon| graph.connections(carbon) == 4).count();
        matches!((graph.atoms[index].all_hydrogens, alkyls), (2, 1..) | (1, 2..) | (_, 3..))
    };
    let is_amidine = |near, far| carbons(near).any(|carbon| graph.has_bond(carbon, far, &[7]));
    is_ion(graph, index, 1)
        || (graph.atoms[index].is_aliphatic(&[7])
            && (is_amine()
                || is_amidine(Order::Double, Order::Single)
                || is_amidine(Order::Single, Order::Double)))
}
