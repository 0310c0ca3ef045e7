//! Named numeric columns, a row a molecule.

use arrow_array::RecordBatch;

use super::{batch, float_values, floats, named_columns, take};
use crate::learn::Matrix;

/// What stages compute about molecules. Clones and selections share their columns.
#[derive(Clone, Debug)]
pub struct Features(RecordBatch);

impl Features {
    /// # Panics
    /// If a column does not have `rows` values.
    pub fn new<N: Into<String>>(
        rows: usize,
        columns: impl IntoIterator<Item = (N, Vec<f64>)>,
    ) -> Self {
        Self(batch(rows, columns.into_iter().map(|(name, values)| (name, floats(values)))))
    }

    /// Takes back what [`Features::into_batch`] gave.
    pub(crate) fn from_batch(batch: RecordBatch) -> Self {
        Self(batch)
    }

    /// The same columns as a table.
    pub fn into_batch(self) -> RecordBatch {
        self.0
    }

    /// The number of molecules.
    pub fn rows(&self) -> usize {
        self.0.num_rows()
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.0.num_columns()
    }

    /// The name of the feature at this position.
    pub fn name(&self, column: usize) -> &str {
        self.0.schema_ref().field(column).name()
    }

    /// The names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        named_columns(&self.0).map(|(name, _)| name)
    }

    /// The values of the feature with this name.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        self.0.column_by_name(name).map(float_values)
    }

    /// A view for the algorithms, which copies no value.
    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::new(self.rows(), self.0.columns().iter().map(float_values).collect())
    }

    /// The features at these positions.
    pub fn select(&self, columns: &[usize]) -> Self {
        Self(batch(self.rows(), columns.iter().map(|&i| (self.name(i), self.0.column(i).clone()))))
    }

    /// With new values in each column for which `values` has some. The others are shared.
    pub fn replace(&self, values: Vec<Option<Vec<f64>>>) -> Self {
        let columns = named_columns(&self.0).zip(values);
        Self(batch(self.rows(), columns.map(|((name, old), new)| (name, new.map_or(old, floats)))))
    }

    /// A copy of these rows, in this order.
    pub fn take(&self, rows: &[u32]) -> Self {
        Self(take(&self.0, rows))
    }
}
