//! The Coulomb matrix (Rupp, Tkatchenko, Müller and von Lilienfeld 2012), in atomic units.

use std::cmp::Reverse;
use std::marker::PhantomData;
use std::ops::Index;
use std::sync::LazyLock;

use faer::{Mat, Side};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::geometry::MAX_ATOMS;
use super::{BOHR, Descriptor, Gaps, Geometry, Molecule, MoleculeError};
use crate::learn::spectra;

/// A larger matrix fills the vectors by itself, and is better solved alone.
const MOST_ATOMS_IN_LANES: usize = 80;
/// Values this close, relatively, differ by rounding alone and count as tied.
const TIE: f64 = 1e-12;
/// The most symmetries that a molecule can have: those of a flat ring of the most atoms.
const MAX_SYMMETRIES: usize = 4 * MAX_ATOMS;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CoulombParams {
    /// The number of atoms to pad to; by default that of the largest molecule.
    #[schemars(range(min = 1, max = 1000))]
    pub size: Option<usize>,
}

pub type Coulomb = Padded<Triangle>;
pub type CoulombEigenvalues = Padded<Eigenvalues>;

/// One form of the matrix, with zeros after it up to the length that it has for `size` atoms.
#[derive(Serialize, Deserialize)]
pub struct Padded<F> {
    size: usize,
    #[serde(skip)]
    form: PhantomData<F>,
}

/// A way to write the matrix as a row that no order of the atoms changes.
pub trait Form: Sync {
    fn names(atoms: usize) -> Vec<String>;

    /// The matrices have one size.
    fn values(matrices: &[CoulombMatrix]) -> Vec<Result<Vec<f64>, MoleculeError>>;
}

pub struct Triangle;

impl Form for Triangle {
    fn names(atoms: usize) -> Vec<String> {
        (1..=atoms)
            .flat_map(|row| (1..=row).map(move |column| format!("cm_{row}_{column}")))
            .collect()
    }

    fn values(matrices: &[CoulombMatrix]) -> Vec<Result<Vec<f64>, MoleculeError>> {
        matrices.iter().map(|matrix| Ok(matrix.sorted_triangle())).collect()
    }
}

pub struct Eigenvalues;

impl Form for Eigenvalues {
    fn names(atoms: usize) -> Vec<String> {
        (1..=atoms).map(|rank| format!("eigenvalue_{rank}")).collect()
    }

    fn values(matrices: &[CoulombMatrix]) -> Vec<Result<Vec<f64>, MoleculeError>> {
        let atoms = matrices[0].atoms;
        // In the canonical order even the rounding is the same for every order of the atoms.
        let triangles: Vec<_> = matrices.iter().map(CoulombMatrix::sorted_triangle).collect();
        let by_magnitude = |mut values: Vec<f64>| {
            values.sort_by(|a, b| b.abs().total_cmp(&a.abs()));
            values
        };
        if atoms <= MOST_ATOMS_IN_LANES {
            return spectra::eigenvalues(atoms, &triangles)
                .into_iter()
                .map(by_magnitude)
                .map(Ok)
                .collect();
        }
        let solve = |triangle: &Vec<f64>| {
            let matrix = Mat::from_fn(atoms, atoms, |i, j| triangle[i * (i + 1) / 2 + j.min(i)]);
            let values = matrix.self_adjoint_eigenvalues(Side::Lower);
            values.map(by_magnitude).map_err(|_| MoleculeError::NoEigenvalues)
        };
        triangles.iter().map(solve).collect()
    }
}

impl<F: Form> Descriptor for Padded<F> {
    type Params = CoulombParams;

    const TAKES_ONLY_SEEN_ELEMENTS: bool = true;

    fn check(params: &CoulombParams, molecule: &Molecule) -> Result<(), MoleculeError> {
        fitting(molecule, params.size.unwrap_or(usize::MAX))?.check()
    }

    fn layout(params: &CoulombParams, molecules: &[Molecule]) -> Self {
        let atoms = molecules.iter().filter_map(|molecule| Some(molecule.geometry?.atoms()));
        Self { size: params.size.or(atoms.max()).unwrap_or(0), form: PhantomData }
    }

    fn names(&self) -> Vec<String> {
        F::names(self.size)
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        self.describe_each(&[*molecule], &mut [row]).remove(0)
    }

    fn describe_each(
        &self,
        molecules: &[Molecule],
        rows: &mut [&mut [f64]],
    ) -> Vec<Result<Gaps, MoleculeError>> {
        let (mut results, mut geometries) = (vec![Ok(Gaps::new()); molecules.len()], Vec::new());
        for (index, molecule) in molecules.iter().enumerate() {
            match fitting(molecule, self.size) {
                Ok(geometry) => geometries.push((index, geometry)),
                Err(error) => results[index] = Err(error),
            }
        }
        geometries.sort_by_key(|(_, geometry)| geometry.atoms());
        let sizes = geometries.chunk_by(|a, b| a.1.atoms() == b.1.atoms());
        for alike in sizes.flat_map(|alike| alike.chunks(spectra::ABREAST)) {
            let matrices: Vec<_> =
                alike.iter().map(|(_, geometry)| CoulombMatrix::of(geometry)).collect();
            for (&(index, _), values) in alike.iter().zip(F::values(&matrices)) {
                match values {
                    Ok(values) => rows[index][..values.len()].copy_from_slice(&values),
                    Err(error) => results[index] = Err(error),
                }
            }
        }
        results
    }
}

/// The geometry, if it has at most `size` atoms.
fn fitting<'a>(molecule: &Molecule<'a>, size: usize) -> Result<Geometry<'a>, MoleculeError> {
    let geometry = molecule.geometry()?;
    if geometry.atoms() > size {
        return Err(MoleculeError::TooManyAtoms { atoms: geometry.atoms(), limit: size });
    }
    Ok(geometry)
}

/// The repulsions between a molecule's nuclei in hartree, with `Z^2.4 / 2` on the diagonal.
#[derive(Clone, Debug)]
pub struct CoulombMatrix {
    atoms: usize,
    cells: Vec<f64>,
}

/// By two atoms' places in the geometry, counted from 0.
impl Index<(usize, usize)> for CoulombMatrix {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.cells[i * self.atoms..][..self.atoms][j]
    }
}

impl CoulombMatrix {
    /// Fails for a geometry that [`Geometry::check`] refuses.
    pub fn new(geometry: &Geometry) -> Result<Self, MoleculeError> {
        geometry.check().map(|()| Self::of(geometry))
    }

    /// The number of rows, and of columns.
    pub fn atoms(&self) -> usize {
        self.atoms
    }

    /// Takes a checked geometry.
    pub(super) fn of(geometry: &Geometry) -> Self {
        static DIAGONAL: LazyLock<[f64; 256]> =
            LazyLock::new(|| std::array::from_fn(|charge| 0.5 * (charge as f64).powf(2.4)));
        let (atoms, numbers) = (geometry.atoms(), geometry.atomic_numbers);
        let mut cells = vec![0.0; atoms * atoms];
        for i in 0..atoms {
            let (above, row) = cells.split_at_mut(i * atoms);
            for (j, cell) in row[..i].iter_mut().enumerate() {
                *cell =
                    f64::from(numbers[i]) * f64::from(numbers[j]) * BOHR / geometry.distance(i, j);
            }
            row[i] = DIAGONAL[usize::from(numbers[i])];
            above.chunks_exact_mut(atoms).zip(&*row).for_each(|(other, &cell)| other[i] = cell);
        }
        Self { atoms, cells }
    }

    /// The lower triangle, row by row, with the atoms sorted by falling row norm.
    pub fn sorted_triangle(&self) -> Vec<f64> {
        self.triangle(&self.untied_order().unwrap_or_else(|| self.canonical_order()))
    }

    /// By falling magnitude.
    pub fn eigenvalues(&self) -> Result<Vec<f64>, MoleculeError> {
        Eigenvalues::values(std::slice::from_ref(self)).remove(0)
    }

    pub(super) fn at(&self, i: usize, j: usize) -> f64 {
        self.cells[i * self.atoms + j]
    }

    fn triangle(&self, order: &[usize]) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.atoms * (self.atoms + 1) / 2);
        for (rank, &atom) in order.iter().enumerate() {
            let row = &self.cells[atom * self.atoms..][..self.atoms];
            values.extend(order[..=rank].iter().map(|&other| row[other]));
        }
        values
    }

    /// The canonical order, found quickly, if the norms lie so far apart that no rounding could tie them.
    fn untied_order(&self) -> Option<Vec<usize>> {
        let mut norms = vec![0.0; self.atoms];
        for row in self.cells.chunks_exact(self.atoms) {
            norms.iter_mut().zip(row).for_each(|(norm, cell)| *norm += cell * cell);
        }
        let order = by_falling(&norms);
        let is_apart = |pair: &[usize]| norms[pair[1]] < norms[pair[0]] * (1.0 - 10.0 * TIE);
        order.windows(2).all(is_apart).then_some(order)
    }

    /// Atoms by falling row norm. Among tied orders it is the one with the largest triangle, read
    /// row by row, so the order in which the atoms were written changes nothing.
    fn canonical_order(&self) -> Vec<usize> {
        let norms = self.squared_norms();
        // The best beginnings so far. Only a symmetry of the molecule keeps more than one alive.
        let mut orders = vec![Vec::with_capacity(self.atoms)];
        for tied in by_falling(&norms).chunk_by(|&a, &b| norms[b] >= norms[a] * (1.0 - TIE)) {
            match (tied, orders.as_mut_slice()) {
                (&[atom], [order]) => order.push(atom),
                _ => tied.iter().for_each(|_| orders = self.extend_best(&orders, tied)),
            }
        }
        let bits = |order: &Vec<usize>| {
            self.triangle(order).into_iter().map(f64::to_bits).collect::<Vec<_>>()
        };
        orders.into_iter().max_by_key(bits).unwrap_or_default()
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
        // Atoms so far apart that rounding hides their distances tie in every one of their orders.
        choices.truncate(MAX_SYMMETRIES);
        choices.into_iter().map(|(order, atom)| [order, &[atom]].concat()).collect()
    }
}

fn by_falling(norms: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..norms.len()).collect();
    // The bits of positive floats sort as the floats do.
    order.sort_by_key(|&atom| Reverse(norms[atom].to_bits()));
    order
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Seed;

    fn row(atoms: &[(u8, [f64; 3])], size: usize) -> Vec<f64> {
        let (atomic_numbers, positions): (Vec<u8>, Vec<[f64; 3]>) = atoms.iter().copied().unzip();
        let geometry = Geometry::new(&atomic_numbers, &positions);
        let mut row = vec![0.0; size * (size + 1) / 2];
        Coulomb { size, form: PhantomData }
            .describe(&Molecule::new(Some(geometry), None), &mut row)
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
    fn what_is_not_a_geometry_is_refused() {
        for (geometry, cause) in [
            (Geometry::new(&[], &[]), "no atoms"),
            (Geometry::new(&[1, 1], &[[0.0; 3]]), "one position"),
            (Geometry::new(&[0], &[[0.0; 3]]), "atomic number"),
            (Geometry::new(&[1], &[[f64::NAN; 3]]), "finite"),
            (Geometry::new(&[1, 1], &[[0.0; 3]; 2]), "one place"),
        ] {
            let error = CoulombMatrix::new(&geometry).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn atoms_that_tie_in_every_order_are_not_tried_in_all() {
        let scattered: Vec<_> = (0..16).map(|at| (1, [f64::from(at) * 1e200, 0.0, 0.0])).collect();
        assert_eq!(row(&scattered, 16).iter().sum::<f64>(), 8.0);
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
