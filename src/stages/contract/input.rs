//! What a running stage can see.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use arrow_array::StringArray;
use arrow_array::cast::AsArray;

use super::{Contents, Host, RowFault, StageError};
use crate::chem::Molecule;
use crate::learn::matrix::is_finite;
use crate::learn::{ColumnMap, Matrix, Seed, Silent, Subset};
use crate::stages::expression::spelled;
use crate::table::{ArrayRef, Features, RecordBatch, Structures, as_numbers, parse_cell};
use crate::wording::{count, excerpt};

/// The parts of its input that a stage declared. Asking for any other is a bug, and panics.
pub struct Input<'a> {
    pub(crate) rows: usize,
    pub(crate) ids: Option<ArrayRef>,
    pub(crate) structures: Option<Structures>,
    /// With all their rows, of which the stage may see only the `shown`, and before `map`.
    pub(crate) features: Option<Features>,
    pub(crate) shown: Option<&'a [u32]>,
    pub(crate) map: Option<Box<ColumnMap>>,
    /// A copy of the shown rows, made if the stage asks for them all at once.
    pub(crate) copied: OnceLock<Features>,
    pub(crate) properties: Vec<(String, ArrayRef)>,
    pub(crate) edges: Option<RecordBatch>,
    pub(crate) target: Option<&'a str>,
    pub(crate) seed: Option<Seed>,
    pub(crate) files: Vec<Contents>,
    /// What the engine lends the stage.
    pub host: &'a dyn Host,
}

impl Input<'_> {
    /// Rows of which nothing is known.
    pub(crate) fn bare(rows: usize) -> Self {
        Self {
            rows,
            ids: None,
            structures: None,
            features: None,
            shown: None,
            map: None,
            copied: OnceLock::new(),
            properties: Vec::new(),
            edges: None,
            target: None,
            seed: None,
            files: Vec::new(),
            host: &Silent,
        }
    }

    /// The number of molecules; for a learner in a fold, of training rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Each molecule's id.
    pub fn ids(&self) -> &StringArray {
        self.ids.as_ref().expect("ids are declared in `reads`").as_string()
    }

    /// Whether there are structures, for a stage that declares `structures_if_any`.
    pub fn has_structures(&self) -> bool {
        self.structures.is_some()
    }

    /// The same, for `features_if_any`.
    pub fn has_features(&self) -> bool {
        self.features.is_some()
    }

    /// The structures of all rows.
    pub fn structures(&self) -> &Structures {
        self.structures.as_ref().expect("structures are declared in `reads`")
    }

    /// The structure of one row.
    pub fn molecule(&self, row: usize) -> Molecule<'_> {
        self.structures().molecule(row)
    }

    fn all_features(&self) -> &Features {
        self.features.as_ref().expect("features are declared in `reads`")
    }

    /// The features as they are, missing values included. In a fold this makes a copy, which a stage
    /// that needs one column at a time avoids with [`Input::subset`].
    pub fn features(&self) -> &Features {
        if self.shown.is_none() && self.map.is_none() {
            return self.all_features();
        }
        self.copied.get().unwrap_or_else(|| {
            // A thread must not help with other work while it holds the cell, and copying may.
            let copy = self.copy(&self.subset());
            self.copied.get_or_init(|| copy)
        })
    }

    /// The features as they are, without a copy.
    pub fn subset(&self) -> Subset<'_> {
        Subset::new(self.all_features().matrix(), self.shown).mapped(self.map.as_deref())
    }

    /// The features of some rows.
    ///
    /// # Panics
    /// For a learner in a fold, which could otherwise reach the held-out rows.
    pub fn subset_of<'s>(&'s self, rows: &'s [u32]) -> Subset<'s> {
        assert!(self.shown.is_none(), "a learner in a fold reads its rows with `subset`");
        self.subset_of_all(rows)
    }

    /// The same, counting among all rows, whether the stage is shown them or not.
    pub(crate) fn subset_of_all<'s>(&'s self, rows: &'s [u32]) -> Subset<'s> {
        Subset::new(self.all_features().matrix(), Some(rows)).mapped(self.map.as_deref())
    }

    /// A copy of a subset of this input.
    pub fn copy(&self, subset: &Subset) -> Features {
        Features::new(subset.rows(), self.feature_names().zip(subset.to_columns()))
    }

    /// The name of the feature in this column.
    pub fn feature_name(&self, column: usize) -> &str {
        self.all_features().name(column)
    }

    /// The names of the features, in the order of their columns.
    pub fn feature_names(&self) -> impl Iterator<Item = &str> {
        self.all_features().names()
    }

    /// The features, once every value is known to be finite.
    pub fn matrix(&self) -> Result<Matrix<'_>, StageError> {
        let matrix = self.features().matrix();
        self.check_finite(&Subset::from(&matrix))?;
        Ok(matrix)
    }

    /// Fails if a value is missing or infinite. `features` must have all rows of this input.
    pub fn check_finite(&self, features: &Subset) -> Result<(), StageError> {
        let column = features.map_columns(is_finite).iter().position(|finite| !finite);
        column.map_or(Ok(()), |column| Err(self.unusable_feature(column)))
    }

    /// The edges of the graph above, as in [`View::edges`](super::View::edges).
    pub fn edges(&self) -> &RecordBatch {
        self.edges.as_ref().expect("a graph is declared in `reads`")
    }

    /// The declared properties.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &ArrayRef)> {
        self.properties.iter().map(|(name, values)| (name.as_str(), values))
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
        let column = self.column(name);
        as_numbers(&column).map_err(|_| {
            let fault = |(row, cell): (usize, Option<&str>)| {
                let cell = cell.filter(|cell| parse_cell(cell).is_none())?;
                Some(RowFault { row, reason: format!("\"{}\" is not a number", excerpt(cell)) })
            };
            let cells = column.as_string_opt::<i32>().into_iter().flatten();
            let remedy =
                "correct the cell, drop the row with a `filter` stage, or use a numeric column";
            StageError::cells(
                name,
                format!("`{name}` is not numeric"),
                remedy,
                cells.enumerate().filter_map(fault).collect(),
            )
        })
    }

    /// A declared column's different values, numbered from 0 in their order. None may be missing.
    pub fn categories(&self, name: &str) -> Result<Vec<u32>, StageError> {
        fn number<T: Ord + Copy>(
            name: &str,
            values: Vec<Option<T>>,
        ) -> Result<Vec<u32>, StageError> {
            let missing = values.iter().enumerate().filter(|(_, value)| value.is_none());
            let faults: Vec<_> =
                missing.map(|(row, _)| RowFault { row, reason: "missing".into() }).collect();
            if !faults.is_empty() {
                let cause = format!("`{name}` has no value in {}", count(faults.len(), "row"));
                return Err(StageError::cells(
                    name,
                    cause,
                    "fill them in, or drop them with a `filter` stage",
                    faults,
                ));
            }
            let distinct = Vec::from_iter(values.iter().collect::<BTreeSet<_>>());
            Ok(values
                .iter()
                .map(|value| distinct.partition_point(|other| *other < value) as u32)
                .collect())
        }
        match self.column(name).as_string_opt::<i32>() {
            Some(cells) => number(name, cells.iter().collect()),
            None => {
                // These integers sort as the numbers do.
                let key = |bits: i64| if bits < 0 { -(bits & i64::MAX) } else { bits };
                let keys = self
                    .numbers(name)?
                    .into_iter()
                    .map(|value| (!value.is_nan()).then(|| key(value.to_bits() as i64)));
                number(name, keys.collect())
            }
        }
    }

    /// The name of the column that holds the labels.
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

    /// The root of the stage's random streams.
    pub fn seed(&self) -> Seed {
        self.seed.expect("the seed is declared in `reads`")
    }

    /// What each of the declared files holds.
    pub fn files(&self) -> &[Contents] {
        &self.files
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
    StageError::cells(
        name,
        cause,
        format!("{remedy} with a `filter` stage: where = \"finite({})\"", spelled(name)),
        faults,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "a learner in a fold")]
    fn a_learner_cannot_ask_for_held_out_rows() {
        let features = Some(Features::new(3, [("x", vec![0.0, 1.0, 2.0])]));
        Input { features, shown: Some(&[0, 2]), ..Input::bare(2) }.subset_of(&[1]);
    }
}
