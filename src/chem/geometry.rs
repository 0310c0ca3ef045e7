//! Atoms in space.

use std::collections::BTreeMap;

use super::{Flaw, MoleculeError, element};

/// The Bohr radius in ångström (CODATA 2018).
pub const BOHR: f64 = 0.529_177_210_903;
/// Atoms nearer than this, in ångström, are one atom entered twice; the shortest bond is 0.74.
const CLOSEST_APPROACH: f64 = 0.1;
/// The most atoms that a 3D descriptor takes.
pub(super) const MAX_ATOMS: usize = 1000;

/// The atoms of one molecule, hydrogens included, and where they are.
#[derive(Clone, Copy, Debug)]
pub struct Geometry<'a> {
    /// One for each atom.
    pub atomic_numbers: &'a [u8],
    /// In ångström.
    pub positions: &'a [[f64; 3]],
    /// What `load` found wrong with it.
    pub flaw: Option<Flaw>,
}

impl<'a> Geometry<'a> {
    /// Takes a position in ångström for each atom.
    pub fn new(atomic_numbers: &'a [u8], positions: &'a [[f64; 3]]) -> Self {
        Self { atomic_numbers, positions, flaw: None }
    }

    /// The number of atoms.
    pub fn atoms(&self) -> usize {
        self.atomic_numbers.len()
    }

    /// The number of atoms of each atomic number that occurs.
    pub(crate) fn element_counts(&self) -> BTreeMap<u8, usize> {
        let mut counts = BTreeMap::new();
        self.atomic_numbers.iter().for_each(|&number| *counts.entry(number).or_default() += 1);
        counts
    }

    /// In ångström, and the same bit for bit either way round.
    #[inline]
    pub fn distance(&self, first: usize, second: usize) -> f64 {
        self.squared_distance(first, second).sqrt()
    }

    #[inline]
    fn squared_distance(&self, first: usize, second: usize) -> f64 {
        let ([ax, ay, az], [bx, by, bz]) = (self.positions[first], self.positions[second]);
        (ax - bx).powi(2) + (ay - by).powi(2) + (az - bz).powi(2)
    }

    /// Refuses what cannot be the shape of one molecule.
    pub fn check(&self) -> Result<(), MoleculeError> {
        if let Some(flaw) = self.flaw {
            return Err(flaw.into());
        }
        if let Some(cause) = self.malformation() {
            return Err(MoleculeError::Malformed { cause });
        }
        if self.atoms() > MAX_ATOMS {
            return Err(MoleculeError::TooManyAtoms { atoms: self.atoms(), limit: MAX_ATOMS });
        }
        for second in 1..self.atoms() {
            let is_near =
                |&first: &usize| self.squared_distance(first, second) < CLOSEST_APPROACH.powi(2);
            if let Some(first) = (0..second).find(is_near) {
                return Err(MoleculeError::Overlap { first: first + 1, second: second + 1 });
            }
        }
        Ok(())
    }

    /// Why the two lists are not a set of atoms at all.
    pub(crate) fn malformation(&self) -> Option<&'static str> {
        if self.atoms() == 0 {
            Some("it has no atoms")
        } else if self.positions.len() != self.atoms() {
            Some("it does not have one position for each atom")
        } else if !self.atomic_numbers.iter().all(|&number| element::exists(number)) {
            Some("an atomic number is that of no element")
        } else if !self.positions.as_flattened().iter().all(|value| value.is_finite()) {
            Some("a coordinate is not finite")
        } else {
            None
        }
    }
}
