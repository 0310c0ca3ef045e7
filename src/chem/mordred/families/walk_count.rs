//! Logarithms of the numbers of walks of each length, and of those that return to their start.

use super::Analysis;
use crate::chem::graph::Graph;
use crate::chem::mordred::matrices;

pub fn names() -> Vec<String> {
    let each = |kind: &'static str, first| {
        (first..11).map(move |length| format!("{kind}{length:02}")).chain([format!("T{kind}10")])
    };
    each("MWC", 1).chain(each("SRW", 2)).collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let size = molecule.size();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (open, closed) = row.split_at_mut(11);
    let (mut walks, mut longer) = (vec![1.0; size], vec![0.0; size]);
    for cell in &mut open[..10] {
        step(molecule, &walks, &mut longer);
        std::mem::swap(&mut walks, &mut longer);
        *cell = (walks.iter().sum::<f64>() + 1.0).ln();
    }
    open[0] = molecule.bonds.len() as f64;
    // The trace of a product of two powers is their dot product, so five powers give ten traces.
    let (mut walks, mut longer) = (matrices::adjacency(molecule), vec![0.0; size * size]);
    for cells in closed[..9].chunks_mut(2) {
        cells[0] = (dot(&walks, &walks) + 1.0).ln();
        if let Some(odd) = cells.get_mut(1) {
            step(molecule, &walks, &mut longer);
            *odd = (dot(&walks, &longer) + 1.0).ln();
            std::mem::swap(&mut walks, &mut longer);
        }
    }
    open[10] = size as f64 + open[..10].iter().sum::<f64>();
    closed[9] = size as f64 + closed[..9].iter().sum::<f64>();
}

/// Multiplies a matrix with a row an atom by the adjacency matrix.
#[inline(always)]
fn step(graph: &Graph, walks: &[f64], longer: &mut [f64]) {
    let width = walks.len() / graph.size();
    longer.fill(0.0);
    for (atom, row) in longer.chunks_exact_mut(width).enumerate() {
        for link in graph.links(atom) {
            row.iter_mut().zip(&walks[link.atom * width..]).for_each(|(sum, walks)| *sum += walks);
        }
    }
}
