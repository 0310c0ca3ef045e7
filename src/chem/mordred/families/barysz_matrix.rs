//! The spectra of distance matrices in which heteroatoms and multiple bonds change the lengths (Barysz et al. 1983).

use super::Analysis;
use crate::chem::graph::Graph;
use crate::chem::mordred::matrices::{self, Trace};
use crate::chem::mordred::weights::{self, ELEMENTAL};
use crate::learn::spectra;

pub fn names() -> Vec<String> {
    let of = |property| matrices::names(&format!("Dz{property}"), Trace::Given).collect::<Vec<_>>();
    weights::NAMES[ELEMENTAL..].iter().flat_map(of).collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let matrices = &molecule.spectra().barysz;
    for (solved, cells) in matrices.iter().zip(row.chunks_exact_mut(row.len() / matrices.len())) {
        matrices::describe(molecule, solved.as_ref(), Trace::Given, cells);
    }
}

/// The matrix of each elemental property that all atoms of a connected molecule have.
pub fn all(graph: &Graph) -> [Option<Vec<f64>>; 8] {
    let carbon = weights::of_element(6);
    let relative = |number| -> [f64; 8] {
        let own = weights::of_element(number);
        std::array::from_fn(|property| carbon[property] / own[property])
    };
    let ratios: Vec<[f64; 8]> = graph.atoms.iter().map(|atom| relative(atom.number)).collect();
    let known: Vec<usize> =
        (0..8).filter(|&property| ratios.iter().all(|ratio| ratio[property].is_finite())).collect();
    let edges: Vec<(usize, usize)> = graph.bonds.iter().map(|bond| bond.ends.into()).collect();
    let mut lengths = Vec::with_capacity(known.len() * edges.len());
    for &property in &known {
        lengths.extend(
            edges.iter().zip(&graph.bonds).map(|(&(a, b), bond)| {
                ratios[a][property] * ratios[b][property] / bond.order.value()
            }),
        );
    }
    let lengths: Vec<&[f64]> =
        (0..known.len()).map(|index| &lengths[index * edges.len()..][..edges.len()]).collect();
    let mut all: [Option<Vec<f64>>; 8] = Default::default();
    for (mut matrix, property) in
        spectra::weighted_distances(graph.size(), &edges, &lengths).into_iter().zip(known)
    {
        let diagonal = matrix.iter_mut().step_by(graph.size() + 1);
        diagonal.zip(&ratios).for_each(|(cell, ratio)| *cell = 1.0 - ratio[property]);
        all[property] = Some(matrix);
    }
    all
}
