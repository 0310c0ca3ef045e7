//! The atomic properties by which descriptors are weighted.

use std::f64::consts::PI;

use crate::chem::constants;
use crate::chem::graph::{Atom, Graph};

/// Gasteiger charge; valence and sigma electrons; intrinsic state; then the `ELEMENTAL` ones.
pub const NAMES: [&str; 12] = ["c", "dv", "d", "s", "Z", "m", "v", "se", "pe", "are", "p", "i"];
pub const CHARGE: usize = 0;
pub const VALENCE_ELECTRONS: usize = 1;
pub const SIGMA_ELECTRONS: usize = 2;
/// Where the properties start that follow from the element alone.
pub const ELEMENTAL: usize = 4;

/// In the order of `NAMES`. The charge is costly, and left 0 for those who need it to fill in.
pub type Weights = [f64; 12];

pub fn of_atoms(graph: &Graph) -> Vec<Weights> {
    let of_atom = |(index, atom): (usize, &Atom)| {
        let outer = constants::of(atom.number).outer_electrons;
        let free = outer - f64::from(atom.charge) - f64::from(atom.all_hydrogens);
        let valence_electrons = free / (f64::from(atom.number) - outer - 1.0);
        weights(atom.number, valence_electrons, graph.heavy_degree(index))
    };
    graph.atoms.iter().enumerate().map(of_atom).collect()
}

/// Those of a hydrogen that is a count on an atom of this element.
pub fn of_hydrogen(on: u8) -> Weights {
    weights(1, 0.0, usize::from(on != 1))
}

fn weights(number: u8, valence_electrons: f64, heavy_degree: usize) -> Weights {
    let valence_electrons = if number == 1 { 0.0 } else { valence_electrons };
    let state = match (number, heavy_degree) {
        (0, _) | (_, 0) => f64::NAN,
        _ => intrinsic_state(number, valence_electrons, heavy_degree),
    };
    let mut weights = [0.0; 12];
    weights[..ELEMENTAL].copy_from_slice(&[0.0, valence_electrons, heavy_degree as f64, state]);
    weights[ELEMENTAL..].copy_from_slice(&of_element(number));
    weights
}

/// Kier and Hall's measure of an atom's free electrons for each bond.
pub fn intrinsic_state(number: u8, valence_electrons: f64, degree: usize) -> f64 {
    (4.0 / constants::period(number).powi(2) * valence_electrons + 1.0) / degree as f64
}

/// Atomic number, mass, volume, three electronegativities, polarizability and ionization potential.
pub fn of_element(number: u8) -> [f64; 8] {
    let element = constants::of(number);
    [
        number.into(),
        element.mass,
        sphere(element.van_der_waals_radius),
        element.sanderson,
        element.pauling,
        element.allred_rochow,
        element.polarizability,
        element.ionization_potential,
    ]
}

pub fn sphere(radius: f64) -> f64 {
    4.0 / 3.0 * PI * radius.powi(3)
}
