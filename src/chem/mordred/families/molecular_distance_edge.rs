//! Pairs of atoms of one element and two degrees, over their geometric mean distance (Liu, Cao and Li 1998).

use super::Analysis;
use crate::chem::element;
use crate::chem::graph::APART;

/// Each with its highest degree.
const ELEMENTS: [(u8, usize); 3] = [(6, 4), (8, 2), (7, 3)];

fn columns() -> impl Iterator<Item = (usize, usize, usize)> {
    ELEMENTS.into_iter().enumerate().flat_map(|(index, (_, most))| {
        (1..=most).flat_map(move |low| (low..=most).map(move |high| (index, low, high)))
    })
}

pub fn names() -> Vec<String> {
    columns()
        .map(|(index, low, high)| format!("MDE{}-{low}{high}", element::symbol(ELEMENTS[index].0)))
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    // The number of pairs, and the product of their distances as a part and the logarithm of the rest.
    let mut table = [[[(0.0, 1.0, 0.0); 5]; 5]; 3];
    for (a, atom) in molecule.atoms.iter().enumerate() {
        let Some(element) = ELEMENTS.iter().position(|element| element.0 == atom.number) else {
            continue;
        };
        let distances = molecule.distances().from(a);
        for b in (0..a).filter(|&b| molecule.atoms[b].number == atom.number) {
            let (first, second) = (molecule.degree(a), molecule.degree(b));
            if first.max(second) <= 4 {
                let (pairs, product, logarithm): &mut (f64, f64, f64) =
                    &mut table[element][first.min(second)][first.max(second)];
                *pairs += 1.0;
                *product *= if distances[b] == APART { f64::NAN } else { distances[b].into() };
                if *product > 1e300 {
                    (*product, *logarithm) = (1.0, *logarithm + product.ln());
                }
            }
        }
    }
    for (cell, (element, low, high)) in row.iter_mut().zip(columns()) {
        let (pairs, product, logarithm) = table[element][low][high];
        if pairs > 0.0 {
            *cell = pairs / ((logarithm + product.ln()) / pairs).exp();
        }
    }
}
