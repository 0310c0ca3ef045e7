//! Bertz's complexity index (1981): the information in the elements, and in the pairs of adjacent bonds.

use super::{Analysis, listed};
use crate::chem::graph::{Bond, Graph, Link};
use crate::chem::labels::extend;

/// Only this many of an atom's shortest distances tell it from others.
const NEAREST: usize = 100;

pub fn names() -> Vec<String> {
    listed("BertzCT")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let classes = symmetry_classes(molecule);
    let weight = |link: &Link| order(&molecule.bonds[link.bond]);
    let mut connections = Vec::with_capacity(3 * molecule.bonds.len());
    for (hinge, &class) in classes.iter().enumerate() {
        let links = molecule.links(hinge);
        for (index, link) in links.iter().enumerate() {
            let (first, order) = (classes[link.atom], weight(link));
            if order > 1.0 && link.atom > hinge {
                connections.push((first.wrapping_add(class), order * (order - 1.0) / 2.0));
            }
            for other in &links[..index] {
                connections.push((
                    extend(first.wrapping_add(classes[other.atom]), class),
                    order * weight(other),
                ));
            }
        }
    }
    let (total, sorted) =
        if connections.is_empty() { (1.0, 0.0) } else { information(connections) };
    let (atoms, alike) =
        information(molecule.atoms.iter().map(|atom| (atom.number.into(), 1.0)).collect());
    row[0] = (atoms * atoms.log2() - alike) + (2.0 * total * total.log2() - sorted);
}

fn order(bond: &Bond) -> f64 {
    if bond.aromatic { 1.5 } else { bond.order.value() }
}

/// Atoms are alike if they have the same distances to others, a bond's length being 12 over its order.
fn symmetry_classes(graph: &Graph) -> Vec<u64> {
    let distances = graph.distances(|bond| (12.0 / order(bond)) as i16);
    let mut nearest = Vec::with_capacity(graph.size());
    let class = |atom| {
        distances.from(atom).clone_into(&mut nearest);
        if nearest.len() > NEAREST {
            nearest.select_nth_unstable(NEAREST);
        }
        let labels =
            nearest.iter().take(NEAREST).map(|&distance| extend(distance as u64, distance as u64));
        extend(labels.fold(0, u64::wrapping_add), 0)
    };
    (0..graph.size()).map(class).collect()
}

/// The total weight, and the sum of w log2 w over the weights w of the labels.
fn information(mut items: Vec<(u64, f64)>) -> (f64, f64) {
    items.sort_unstable_by_key(|item| item.0);
    let weights =
        items.chunk_by(|a, b| a.0 == b.0).map(|like| like.iter().map(|item| item.1).sum::<f64>());
    weights.fold((0.0, 0.0), |(total, sum), weight| (total + weight, sum + weight * weight.log2()))
}
