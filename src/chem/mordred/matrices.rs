//! The eigenvalues of a molecule's matrices, and the descriptors that every such matrix gives.

use super::analysis::Analysis;
use super::families::{Family, barysz_matrix};
use super::longest_paths;
use crate::chem::graph::Graph;
use crate::learn::spectra::{self, Spectrum};

const DETOUR_GAP: &str = "its rings have too many paths to search, so DetourMatrix is missing";

pub struct Solved {
    spectrum: Spectrum,
    trace: f64,
    pub sum: f64,
}

/// The matrices of the wanted families. All are solved at once, since each takes one vector lane.
/// A molecule in fragments has none.
#[derive(Default)]
pub struct Spectra {
    pub adjacency: Option<Solved>,
    pub distance: Option<Solved>,
    pub detour: Option<Solved>,
    pub barysz: [Option<Solved>; 8],
}

impl Spectra {
    pub fn new(molecule: &Analysis) -> Self {
        let (mut all, size) = (Self::default(), molecule.size());
        if !molecule.is_connected() {
            return all;
        }
        let distance = || {
            let mut matrix = Vec::with_capacity(size * size);
            for atom in 0..size {
                matrix.extend(molecule.distances().from(atom).iter().map(|&d| f64::from(d)));
            }
            matrix
        };
        let detour = || molecule.search(DETOUR_GAP, |steps| longest_paths::matrix(molecule, steps));
        let plain = [
            molecule.wants(Family::AdjacencyMatrix).then(|| adjacency(molecule)),
            molecule.wants(Family::DistanceMatrix).then(distance),
            molecule.wants(Family::DetourMatrix).then(detour).flatten(),
        ];
        let barysz = molecule.wants(Family::BaryszMatrix).then(|| barysz_matrix::all(molecule));
        let barysz = barysz.unwrap_or_default();
        let matrices = || plain.iter().chain(&barysz).map(Option::as_deref);
        let present: Vec<&[f64]> = matrices().flatten().collect();
        let mut solved = spectra::spectra(size, &present).into_iter();
        let slots = [&mut all.adjacency, &mut all.distance, &mut all.detour];
        for (slot, matrix) in slots.into_iter().chain(&mut all.barysz).zip(matrices()) {
            *slot = matrix.and_then(|matrix| {
                let trace = matrix.iter().step_by(size + 1).sum();
                Some(Solved { spectrum: solved.next()?, trace, sum: matrix.iter().sum() })
            });
        }
        all
    }
}

pub fn adjacency(graph: &Graph) -> Vec<f64> {
    let size = graph.size();
    let mut matrix = vec![0.0; size * size];
    for [a, b] in graph.bonds.iter().map(|bond| bond.ends) {
        (matrix[a * size + b], matrix[b * size + a]) = (1.0, 1.0);
    }
    matrix
}

/// Whether the trace, `SM1`, is among the columns.
#[derive(Clone, Copy, PartialEq)]
pub enum Trace {
    Given,
    LeftOut,
}

pub fn names(matrix: &str, trace: Trace) -> impl Iterator<Item = String> {
    let names = "SpAbs SpMax SpDiam SpAD SpMAD LogEE SM1 VE1 VE2 VE3 VR1 VR2 VR3".split(' ');
    let names = names.filter(move |&name| name != "SM1" || trace == Trace::Given);
    names.map(move |name| format!("{name}_{matrix}"))
}

pub fn describe(graph: &Graph, solved: Option<&Solved>, trace: Trace, row: &mut [f64]) {
    let Some(Solved { spectrum: Spectrum { values, leading }, trace: diagonal, .. }) = solved
    else {
        return;
    };
    let size = values.len() as f64;
    let (lowest, highest, mean) = (values[0], values[values.len() - 1], diagonal / size);
    let spread: f64 = values.iter().map(|value| (value - mean).abs()).sum();
    // The terms left out are below the rounding error of the largest, which is 1.
    let shift = highest.max(0.0);
    let exponents = values.iter().chain(&[0.0]).map(|value| value - shift);
    let estrada: f64 = exponents.filter(|&exponent| exponent > -40.0).map(f64::exp).sum();
    let absolute = values.iter().map(|value| value.abs()).sum();
    row[..6].copy_from_slice(&[
        absolute,
        highest,
        highest - lowest,
        spread,
        spread / size,
        shift + estrada.ln(),
    ]);
    row[6] = *diagonal;
    let components: f64 = leading.iter().map(|component| component.abs()).sum();
    let products = graph.bonds.iter().map(|bond| leading[bond.ends[0]] * leading[bond.ends[1]]);
    let randic: f64 = products.map(|product| 1.0 / product.sqrt()).sum();
    let cells = row[6 + usize::from(trace == Trace::Given)..].chunks_exact_mut(3);
    for (cells, sum) in cells.zip([components, randic]) {
        cells.copy_from_slice(&[sum, sum / size, (0.1 * size * sum).ln()]);
    }
}
