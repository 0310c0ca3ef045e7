//! The Coulomb matrix (Rupp, Tkatchenko, Müller and von Lilienfeld 2012), in atomic units.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BOHR, Descriptor, Gaps, Geometry, Molecule, MoleculeError};

/// Values this close, relatively, differ by rounding alone and count as tied.
const TIE: f64 = 1e-12;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CoulombParams {
    /// The number of atoms to pad to; by default that of the largest molecule.
    #[schemars(range(min = 1, max = 1000))]
    pub size: Option<usize>,
}

impl CoulombParams {
    pub(super) fn check(&self, molecule: &Molecule) -> Result<(), MoleculeError> {
        fitting(molecule, self.size.unwrap_or(usize::MAX))?.check()
    }

    pub(super) fn size_for(&self, molecules: &[Molecule]) -> usize {
        let atoms = molecules.iter().filter_map(|molecule| Some(molecule.geometry?.atoms()));
        self.size.or(atoms.max()).unwrap_or(0)
    }
}

/// The geometry, if it has at most `size` atoms.
pub(super) fn fitting<'a>(
    molecule: &Molecule<'a>,
    size: usize,
) -> Result<Geometry<'a>, MoleculeError> {
    let geometry = molecule.geometry()?;
    if geometry.atoms() > size {
        return Err(MoleculeError::TooManyAtoms { atoms: geometry.atoms(), limit: size });
    }
    Ok(geometry)
}

/// The lower triangle, row by row, of the matrix sorted by falling row norm and padded with zeros.
#[derive(Debug, Serialize, Deserialize)]
pub struct Coulomb {
    size: usize,
}

impl Descriptor for Coulomb {
    type Params = CoulombParams;

    const TAKES_ONLY_SEEN_ELEMENTS: bool = true;

    fn check(params: &CoulombParams, molecule: &Molecule) -> Result<(), MoleculeError> {
        params.check(molecule)
    }

    fn layout(params: &CoulombParams, molecules: &[Molecule]) -> Self {
        Self { size: params.size_for(molecules) }
    }

    fn names(&self) -> Vec<String> {
        (1..=self.size)
            .flat_map(|row| (1..=row).map(move |column| format!("cm_{row}_{column}")))
            .collect()
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        let matrix = CoulombMatrix::of(&fitting(molecule, self.size)?);
        for (cell, value) in row.iter_mut().zip(matrix.triangle(&matrix.canonical_order())) {
            *cell = value;
        }
        Ok(Gaps::new())
    }
}

pub(super) struct CoulombMatrix {
    atoms: usize,
    cells: Vec<f64>,
}

impl CoulombMatrix {
    pub(super) fn of(geometry: &Geometry) -> Self {
        let atoms = geometry.atoms();
        let charge = |atom: usize| f64::from(geometry.atomic_numbers[atom]);
        let mut cells = vec![0.0; atoms * atoms];
        for i in 0..atoms {
            cells[i * atoms + i] = 0.5 * charge(i).powf(2.4);
            for j in 0..i {
                let repulsion = charge(i) * charge(j) * BOHR / geometry.distance(i, j);
                cells[i * atoms + j] = repulsion;
                cells[j * atoms + i] = repulsion;
            }
        }
        Self { atoms, cells }
    }

    pub(super) fn at(&self, i: usize, j: usize) -> f64 {
        self.cells[i * self.atoms + j]
    }

    fn triangle(&self, order: &[usize]) -> impl Iterator<Item = f64> {
        (0..order.len()).flat_map(move |i| (0..=i).map(move |j| self.at(order[i], order[j])))
    }

    /// Atoms by falling row norm. Among tied orders it is the one with the largest triangle, read
    /// row by row, so the order in which the atoms were written changes nothing.
    pub(super) fn canonical_order(&self) -> Vec<usize> {
        let norms = self.squared_norms();
        let mut by_norm: Vec<usize> = (0..self.atoms).collect();
        by_norm.sort_by(|&a, &b| norms[b].total_cmp(&norms[a]));
        // The best beginnings so far. Only a symmetry of the molecule keeps more than one alive.
        let mut orders = vec![Vec::with_capacity(self.atoms)];
        for tied in by_norm.chunk_by(|&a, &b| norms[b] >= norms[a] * (1.0 - TIE)) {
            match (tied, orders.as_mut_slice()) {
                (&[atom], [order]) => order.push(atom),
                _ => tied.iter().for_each(|_| orders = self.extend_best(&orders, tied)),
            }
        }
        let bits = |order| self.triangle(order).map(f64::to_bits);
        orders.iter().max_by(|a, b| bits(a).cmp(bits(b))).cloned().unwrap_or_default()
    }

    /// Summed in sorted order, so that rounding does not depend on the atoms' order either.
    fn squared_norms(&self) -> Vec<f64> {
        let mut squares: Vec<f64> = self.cells.iter().map(|cell| cell * cell).collect();
        let norm = |row: &mut [f64]| {
            row.sort_unstable_by_key(|square| square.to_bits());
            row.iter().sum()
        };
        squares.chunks_mut(self.atoms).map(norm).collect()
    }

    /// Adds one of the `tied` atoms to each order, and keeps those that give the largest new row.
    fn extend_best(&self, orders: &[Vec<usize>], tied: &[usize]) -> Vec<Vec<usize>> {
        let mut choices: Vec<(&[usize], usize)> = Vec::new();
        for order in orders {
            let recent = &order[order.len().saturating_sub(tied.len())..];
            choices.extend(
                tied.iter()
                    .filter(|atom| !recent.contains(atom))
                    .map(|&atom| (order.as_slice(), atom)),
            );
        }
        for column in 0..=orders[0].len() {
            let cell = |&(order, atom): &(&[usize], usize)| {
                self.at(atom, order.get(column).copied().unwrap_or(atom))
            };
            let largest = choices.iter().map(cell).fold(0.0, f64::max);
            choices.retain(|choice| cell(choice) >= largest * (1.0 - TIE));
        }
        choices.into_iter().map(|(order, atom)| [order, &[atom]].concat()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Seed;

    fn row(atoms: &[(u8, [f64; 3])], size: usize) -> Vec<f64> {
        let (atomic_numbers, positions): (Vec<u8>, Vec<[f64; 3]>) = atoms.iter().copied().unzip();
        let geometry =
            Geometry { atomic_numbers: &atomic_numbers, positions: &positions, flaw: None };
        let mut row = vec![0.0; size * (size + 1) / 2];
        Coulomb { size }
            .describe(&Molecule { geometry: Some(geometry), smiles: None }, &mut row)
            .unwrap();
        row
    }

    #[test]
    fn water_is_in_atomic_units_and_padded() {
        let water = [(1, [-0.24, 0.93, 0.0]), (8, [0.0; 3]), (1, [0.96, 0.0, 0.0])];
        // Worked out with NumPy, to six decimals.
        let expected = [73.516695, 4.409810, 0.5, 4.407658, 0.348558, 0.5, 0.0, 0.0, 0.0, 0.0];
        for (value, expected) in row(&water, 4).into_iter().zip(expected) {
            assert!((value - expected).abs() < 1e-6, "{value} is not {expected}");
        }
    }

    #[test]
    fn atom_order_changes_nothing_however_symmetric_the_molecule() {
        let mut rng = Seed::new(1).rng();
        for _ in 0..300 {
            // Atoms on a small lattice, mirrored in every axis, tie in every way.
            let mut atoms = Vec::new();
            for element in 0..rng.u8(1..4) {
                let [x, y, z] = [(); 3].map(|()| f64::from(rng.u8(0..3)) * 0.7);
                for mirror in 0..8 {
                    let sign = |bit: u8| if mirror >> bit & 1 == 1 { -1.0 } else { 1.0 };
                    let position = [x * sign(0), y * sign(1), z * sign(2)];
                    if atoms.iter().all(|&(_, taken)| taken != position) {
                        atoms.push((1 + 5 * (element % 2), position));
                    }
                }
            }
            let written = row(&atoms, 24);
            rng.shuffle(&mut atoms);
            assert_eq!(row(&atoms, 24), written);
        }
    }
}
