//! The eigenvalues of the Coulomb matrix, which no order of the atoms changes.

use faer::{Mat, Side};
use serde::{Deserialize, Serialize};

use super::coulomb::{CoulombMatrix, CoulombParams, fitting};
use super::{Descriptor, Gaps, Molecule, MoleculeError};

/// By falling magnitude, then zeros.
#[derive(Debug, Serialize, Deserialize)]
pub struct CoulombEigenvalues {
    size: usize,
}

impl Descriptor for CoulombEigenvalues {
    type Params = CoulombParams;

    const TAKES_ONLY_SEEN_ELEMENTS: bool = true;

    fn check(params: &CoulombParams, molecule: &Molecule) -> Result<(), MoleculeError> {
        params.check(molecule)
    }

    fn layout(params: &CoulombParams, molecules: &[Molecule]) -> Self {
        Self { size: params.size_for(molecules) }
    }

    fn names(&self) -> Vec<String> {
        (1..=self.size).map(|rank| format!("eigenvalue_{rank}")).collect()
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        let matrix = CoulombMatrix::of(&fitting(molecule, self.size)?);
        // In the canonical order even the rounding is the same for every order of the atoms.
        let order = matrix.canonical_order();
        let sorted = Mat::from_fn(order.len(), order.len(), |i, j| matrix.at(order[i], order[j]));
        let mut values = sorted
            .self_adjoint_eigenvalues(Side::Lower)
            .map_err(|_| MoleculeError::NoEigenvalues)?;
        values.sort_by(|a, b| b.abs().total_cmp(&a.abs()));
        row[..values.len()].copy_from_slice(&values);
        Ok(Gaps::new())
    }
}
