//! Coordinates that cannot be those of one whole molecule in space.

use super::geometry::MAX_ATOMS;
use super::{Geometry, perception};

/// Atoms nearer than this to a carbon, in ångström, are bonded to it; heavier ones reach further.
const BONDED: f64 = 1.7;

/// Why methods that use distances refuse a geometry. Tables store the numbers, and 0 for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// It is a cell of a crystal or a liquid.
    #[error("it is a periodic cell, and this method describes single molecules")]
    Periodic = 1,
    /// It is flat where no molecule can be.
    #[error(
        "it is a 2D drawing, and this method needs 3D coordinates with hydrogens; generate a conformer, or use a method for SMILES"
    )]
    Drawing,
    /// It has fewer hydrogens than its bonds need.
    #[error(
        "hydrogens are missing, and this method needs 3D coordinates with hydrogens; add them, or give a SMILES that shows there are none"
    )]
    MissingHydrogens,
}

impl Flaw {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        [Self::Periodic, Self::Drawing, Self::MissingHydrogens]
            .into_iter()
            .find(|&flaw| flaw as u8 == code)
    }

    /// What the atoms themselves give away, where the file does not list bonds.
    pub(crate) fn find(geometry: &Geometry, smiles: Option<&str>) -> Option<Self> {
        // No 3D method takes these, so they are not worth a search for bonds.
        if geometry.atoms() > MAX_ATOMS {
            return None;
        }
        let numbers = geometry.atomic_numbers;
        let bonds = |carbon: usize| {
            let others = (0..numbers.len()).filter(move |&other| other != carbon);
            others.map(move |other| (numbers[other], geometry.distance(carbon, other)))
        };
        let mut carbons = (0..numbers.len()).filter(|&atom| numbers[atom] == 6);
        let is_flat = geometry.positions.iter().all(|position| position[2] == 0.0);
        if is_flat
            && carbons
                .clone()
                .any(|carbon| bonds(carbon).filter(|bond| bond.1 < BONDED).count() == 4)
        {
            return Some(Self::Drawing);
        }
        let hydrogens = numbers.iter().filter(|&&number| number == 1).count();
        let has_odd_electrons = numbers.iter().fold(0, |sum, number| sum ^ number) % 2 == 1;
        // Reading a SMILES costs more than all else in loading, so only suspects' are read.
        let suspect = smiles.filter(|_| hydrogens == 0 || has_odd_electrons);
        let is_missing = match suspect.and_then(|smiles| perception::read_skeleton(smiles).ok()) {
            Some(graph) => hydrogens < graph.hydrogens(),
            None => {
                hydrogens == 0
                    && carbons.any(|carbon| is_unsaturated(&bonds(carbon).collect::<Vec<_>>()))
            }
        };
        is_missing.then_some(Self::MissingHydrogens)
    }
}

/// Whether a carbon at these distances from other atoms has bonds, and too few. Their orders follow
/// from their lengths (Pauling 1947).
fn is_unsaturated(others: &[(u8, f64)]) -> bool {
    let order = |&(number, distance): &(u8, f64)| {
        let single = match number {
            6 => 1.53,
            7 => 1.47,
            8 => 1.43,
            9 => 1.38,
            17 | 16 => 1.8,
            35 => 1.95,
            53 => 2.15,
            // Bonds to metals and the like vary too much to tell anything.
            _ => return (distance < 2.4).then_some(4.0),
        };
        (distance < single + 0.2).then(|| ((single - distance) / 0.3).exp().max(1.0))
    };
    match others.iter().filter_map(order).collect::<Vec<f64>>()[..] {
        [] => false,
        // Carbon monoxide, isonitriles and the ends of carbon chains.
        [only] if only > 2.0 => false,
        ref orders => {
            orders.iter().sum::<f64>() < 3.25 && orders.len() < 3
                || orders.iter().all(|&order| order < 1.1) && orders.len() == 3
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(atoms: &[(u8, [f64; 3])], smiles: Option<&str>) -> Option<Flaw> {
        let (numbers, positions): (Vec<_>, Vec<_>) = atoms.iter().copied().unzip();
        Flaw::find(&Geometry::new(&numbers, &positions), smiles)
    }

    #[test]
    fn stripped_molecules_are_told_from_those_that_have_no_hydrogen() {
        let ring = (0..6).map(|step| f64::from(step) * std::f64::consts::FRAC_PI_3);
        let benzene: Vec<_> =
            ring.map(|angle| (6, [1.39 * angle.cos(), 1.39 * angle.sin(), 0.0])).collect();
        let on_line = |atoms: &[(u8, f64)]| {
            atoms.iter().map(|&(number, x)| (number, [x, 0.0, 0.0])).collect::<Vec<_>>()
        };
        for stripped in [benzene, on_line(&[(6, 0.0), (8, 1.43)]), on_line(&[(6, 0.0), (6, 1.34)])]
        {
            assert_eq!(find(&stripped, None), Some(Flaw::MissingHydrogens));
        }
        let whole: [&[_]; 3] = [
            &[(6, 0.0), (8, 1.13)],
            &[(8, -1.16), (6, 0.0), (8, 1.16)],
            &[(7, 0.0), (6, 1.16), (6, 2.54), (7, 3.7)],
        ];
        for atoms in whole {
            assert_eq!(find(&on_line(atoms), None), None);
        }
        assert_eq!(find(&on_line(&[(8, 0.0), (1, 0.96)]), Some("O")), Some(Flaw::MissingHydrogens));
        assert_eq!(find(&on_line(&[(8, 0.0), (1, 0.96)]), Some("[OH]")), None);
    }

    #[test]
    fn a_flat_tetrahedral_carbon_is_a_drawing() {
        let cross = [
            (6, [0.0; 3]),
            (1, [1.5, 0.0, 0.0]),
            (1, [-1.5, 0.0, 0.0]),
            (1, [0.0, 1.5, 0.0]),
            (1, [0.0, -1.5, 0.0]),
        ];
        assert_eq!(find(&cross, None), Some(Flaw::Drawing));
    }
}
