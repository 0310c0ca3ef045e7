//! What a running stage can see.

use std::sync::OnceLock;

use arrow_array::StringArray;
use arrow_array::cast::AsArray;
use bytes::Bytes;
use rayon::prelude::*;

use super::{RowFault, StageError};
use crate::chem::Molecule;
use crate::learn::matrix::is_finite;
use crate::learn::sharing::Sharing;
use crate::learn::{Matrix, Progress, Seed, Subset};
use crate::table::{ArrayRef, Features, NotANumber, Structures, as_numbers};
use crate::wording::{count, excerpt};

/// What the engine lends a running stage. It may change the time taken, never the result.
pub trait Host: Sync {
    fn progress(&self) -> &dyn Progress;

    /// Holds values in memory for all nodes and folds that are given the same features.
    fn sharing(&self) -> &dyn Sharing;

    /// The same, for all that are given the same structures.
    fn structure_sharing(&self) -> &dyn Sharing;

    /// What a node last saved that differs from this one only in `Reads::scratch_ignores`.
    fn scratch(&self) -> Option<Vec<u8>>;

    fn save_scratch(&self, bytes: &[u8]);
}

/// The parts of its input that a stage declared. Asking for any other is a bug, and panics.
pub struct Input<'a> {
    pub(crate) rows: usize,
    pub(crate) ids: Option<ArrayRef>,
    pub(crate) structures: Option<Structures>,
    /// With all their rows, of which the stage may see only the `shown`.
    pub(crate) features: Option<Features>,
    pub(crate) shown: Option<&'a [u32]>,
    /// A copy of the shown rows, made if the stage asks for them all at once.
    pub(crate) copied: OnceLock<Features>,
    pub(crate) properties: Vec<(String, ArrayRef)>,
    pub(crate) target: Option<&'a str>,
    pub(crate) seed: Option<Seed>,
    pub(crate) files: Vec<Bytes>,
    pub host: &'a dyn Host,
}

impl Input<'_> {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn ids(&self) -> &StringArray {
        self.ids.as_ref().expect("ids are declared in `reads`").as_string()
    }

    /// Whether there are structures, for a stage that declares `structures_if_any`.
    pub fn has_structures(&self) -> bool {
        self.structures.is_some()
    }

    pub fn structures(&self) -> &Structures {
        self.structures.as_ref().expect("structures are declared in `reads`")
    }

    pub fn molecule(&self, row: usize) -> Molecule<'_> {
        let structures = self.structures();
        Molecule { geometry: structures.geometry(row), smiles: structures.smiles(row) }
    }

    fn all_features(&self) -> &Features {
        self.features.as_ref().expect("features are declared in `reads`")
    }

    /// The features as they are, missing values included. In a fold this copies the training rows,
    /// which a learner that needs one column at a time avoids with [`Input::subset`].
    pub fn features(&self) -> &Features {
        let Some(rows) = self.shown else { return self.all_features() };
        self.copied.get().unwrap_or_else(|| {
            // A thread must not help with other work while it holds the cell, and `take` may.
            let copy = self.all_features().take(rows);
            self.copied.get_or_init(|| copy)
        })
    }

    /// The features as they are, without a copy.
    pub fn subset(&self) -> Subset<'_> {
        Subset::new(self.all_features().matrix(), self.shown)
    }

    pub fn feature_name(&self, column: usize) -> &str {
        self.all_features().name(column)
    }

    /// The features, once every value is known to be finite.
    pub fn matrix(&self) -> Result<Matrix<'_>, StageError> {
        let matrix = self.features().matrix();
        match matrix.columns().par_iter().position_first(|column| !is_finite(column)) {
            None => Ok(matrix),
            Some(column) => Err(self.unusable_feature(column)),
        }
    }

    /// The error for a feature that is not finite in every row.
    pub fn unusable_feature(&self, column: usize) -> StageError {
        let remedy = "put a `prune` stage above this one, or drop the rows";
        let (subset, mut buffer) = (self.subset(), Vec::new());
        let values = subset.read(column, 0..self.rows, &mut buffer);
        unusable("feature", self.feature_name(column), values, remedy)
    }

    /// A declared property, or the ids or the feature of that name.
    pub fn column(&self, name: &str) -> ArrayRef {
        let property = self
            .properties
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, values)| values.clone());
        let id = || self.ids.clone().filter(|_| name == "id");
        let feature = || Some(crate::table::floats(self.features().column(name)?.iter().copied()));
        property.or_else(id).or_else(feature).expect("the column is declared in `reads`")
    }

    /// A declared column as numbers, with NaN where it is missing.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>, StageError> {
        as_numbers(&self.column(name)).map_err(|NotANumber { row, cell }| {
            let fault = RowFault { row, reason: format!("\"{}\" is not a number", excerpt(&cell)) };
            let remedy =
                "correct the cell, drop the row with a `filter` stage, or use a numeric column";
            StageError::rows(format!("`{name}` is not numeric"), remedy, vec![fault])
        })
    }

    pub fn target_name(&self) -> &str {
        self.target.expect("the kind takes a target")
    }

    /// The labels, once every one is known to be finite.
    pub fn target(&self) -> Result<Vec<f64>, StageError> {
        let name = self.target_name();
        let values = self.numbers(name)?;
        if values.iter().all(|value| value.is_finite()) {
            Ok(values)
        } else {
            Err(unusable("target", name, &values, "fill them in, or drop them"))
        }
    }

    pub fn seed(&self) -> Seed {
        self.seed.expect("the seed is declared in `reads`")
    }

    /// The bytes of a declared file: exactly those on which the node is keyed.
    pub fn file(&self, index: usize) -> Bytes {
        self.files[index].clone()
    }
}

fn unusable(role: &str, name: &str, values: &[f64], remedy: &str) -> StageError {
    let fault = |(row, value): (usize, &f64)| {
        let reason = if value.is_nan() { "missing (NaN)" } else { "infinite" };
        (!value.is_finite()).then(|| RowFault { row, reason: reason.into() })
    };
    let faults: Vec<RowFault> = values.iter().enumerate().filter_map(fault).collect();
    let cause =
        format!("the {role} `{name}` has no finite value in {}", count(faults.len(), "row"));
    let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let quoted = if is_word { name.into() } else { format!("`{name}`") };
    StageError::rows(
        cause,
        format!("{remedy} with a `filter` stage: where = \"finite({quoted})\""),
        faults,
    )
}
