//! Labute's approximate surface area (2000), whole and in bins of an atomic property.
//!
//! Mordred leaves out the last bin of each.

use std::f64::consts::PI;

use super::{Analysis, listed, numbered};
use crate::chem::constants;
use crate::chem::graph::{Graph, Order};

/// The upper edges of the bins.
const BINS: [(&str, &[f64]); 5] = [
    ("PEOE_VSA", &[-0.3, -0.25, -0.2, -0.15, -0.1, -0.05, 0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]),
    ("SMR_VSA", &[1.29, 1.82, 2.24, 2.45, 2.75, 3.05, 3.63, 3.8, 4.0]),
    ("SlogP_VSA", &[-0.4, -0.2, 0.0, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6]),
    ("EState_VSA", &[-0.39, 0.29, 0.717, 1.165, 1.54, 1.807, 2.05, 4.69, 9.17, 15.0]),
    ("VSA_EState", &[4.78, 5.0, 5.41, 5.74, 6.0, 6.07, 6.45, 7.0, 11.0]),
];

pub fn names() -> Vec<String> {
    listed("LabuteASA")
        .into_iter()
        .chain(BINS.iter().flat_map(|(name, edges)| numbered(name, 1..edges.len() + 1)))
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let (areas, of_hydrogens) = areas(molecule);
    row.fill(0.0);
    row[0] = areas.iter().sum::<f64>() + of_hydrogens;
    let (charges, crippen, states) = (molecule.charges(), &molecule.crippen().0, molecule.estate());
    for (atom, &area) in areas.iter().enumerate() {
        let ([log_p, refractivity], state) = (crippen[atom], states[atom]);
        let entries = [
            (charges[atom].own, area),
            (refractivity, area),
            (log_p, area),
            (state, area),
            (area, state),
        ];
        let mut first = 1;
        for ((_, edges), (property, amount)) in BINS.iter().zip(entries) {
            if let Some(bin) = edges.iter().position(|&edge| property < edge) {
                row[first + bin] += amount;
            }
            first += edges.len();
        }
    }
}

/// Each atom's area, and the hydrogens'. As in RDKit, every atom bears one and the same hydrogen.
fn areas(graph: &Graph) -> (Vec<f64>, f64) {
    let radius = |atom: usize| constants::of(graph.atoms[atom].number).bond_radius;
    let covered = |own: f64, other: f64, shortening: f64| {
        let distance = (own + other - shortening).max((own - other).abs());
        other * other - (own - distance).powi(2) / distance
    };
    let exposed = |radius: f64, covered: f64| PI * radius * (4.0 * radius - covered);
    let hydrogen = constants::of(1).bond_radius;
    let area = |atom| {
        let by_bonds = graph.links(atom).iter().map(|link| {
            let shortening = match link.order {
                _ if graph.bonds[link.bond].aromatic => 0.1,
                Order::Double => 0.2,
                Order::Triple => 0.3,
                _ => 0.0,
            };
            covered(radius(atom), radius(link.atom), shortening)
        });
        exposed(radius(atom), by_bonds.sum::<f64>() + covered(radius(atom), hydrogen, 0.0))
    };
    let by_atoms: f64 = (0..graph.size()).map(|atom| covered(hydrogen, radius(atom), 0.0)).sum();
    let of_hydrogens = if by_atoms.abs() > 1e-4 { exposed(hydrogen, by_atoms) } else { 0.0 };
    ((0..graph.size()).map(area).collect(), of_hydrogens)
}
