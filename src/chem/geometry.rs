//! Atoms in space.

use std::collections::BTreeMap;

use super::{Flaw, MoleculeError};

/// The Bohr radius in ångström (CODATA 2018).
pub const BOHR: f64 = 0.529_177_210_903;
/// Atoms nearer than this, in ångström, are one atom entered twice; the shortest bond is 0.74.
const CLOSEST_APPROACH: f64 = 0.1;
/// The most atoms that a 3D descriptor takes.
pub(super) const MAX_ATOMS: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub struct Geometry<'a> {
    pub atomic_numbers: &'a [u8],
    /// In ångström.
    pub positions: &'a [[f64; 3]],
    pub flaw: Option<Flaw>,
}

impl Geometry<'_> {
    pub fn atoms(&self) -> usize {
        self.atomic_numbers.len()
    }

    /// The number of atoms of each atomic number that occurs.
    pub fn element_counts(&self) -> BTreeMap<u8, usize> {
        let mut counts = BTreeMap::new();
        self.atomic_numbers.iter().for_each(|&number| *counts.entry(number).or_default() += 1);
        counts
    }

    /// In ångström, and the same bit for bit either way round.
    pub fn distance(&self, first: usize, second: usize) -> f64 {
        let ([ax, ay, az], [bx, by, bz]) = (self.positions[first], self.positions[second]);
        ((ax - bx).powi(2) + (ay - by).powi(2) + (az - bz).powi(2)).sqrt()
    }

    /// Refuses what cannot be the shape of one molecule.
    pub fn check(&self) -> Result<(), MoleculeError> {
        if let Some(flaw) = self.flaw {
            return Err(flaw.into());
        }
        if self.atoms() > MAX_ATOMS {
            return Err(MoleculeError::TooManyAtoms { atoms: self.atoms(), limit: MAX_ATOMS });
        }
        let mut pairs =
            (0..self.atoms()).flat_map(|second| (0..second).map(move |first| (first, second)));
        match pairs.find(|&(first, second)| self.distance(first, second) < CLOSEST_APPROACH) {
            Some((first, second)) => {
                Err(MoleculeError::Overlap { first: first + 1, second: second + 1 })
            }
            None => Ok(()),
        }
    }
}
