//! The view of a feature matrix that every algorithm takes.

/// A borrowed matrix held as one slice a column, so that choosing columns copies nothing.
#[derive(Clone, Debug)]
pub struct Matrix<'a> {
    rows: usize,
    columns: Vec<&'a [f64]>,
}

impl<'a> Matrix<'a> {
    /// # Panics
    /// If a column does not have `rows` values.
    pub fn new(rows: usize, columns: Vec<&'a [f64]>) -> Self {
        assert!(columns.iter().all(|column| column.len() == rows));
        Self { rows, columns }
    }

    /// Borrows owned columns; without columns there are no rows.
    pub fn from_columns(columns: &'a [Vec<f64>]) -> Self {
        let rows = columns.first().map_or(0, Vec::len);
        Self::new(rows, columns.iter().map(Vec::as_slice).collect())
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn column(&self, index: usize) -> &'a [f64] {
        self.columns[index]
    }

    pub fn columns(&self) -> &[&'a [f64]] {
        &self.columns
    }

    pub fn select(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        let columns = columns.into_iter().map(|i| self.columns[i]).collect();
        Self { rows: self.rows, columns }
    }

    /// The columns that hold more than one value.
    ///
    /// Learners look only at these. A held-out molecule can add a column (a new element, a wider
    /// padding) that is constant in the training rows, and it must not change what they learn.
    pub fn varying_columns(&self) -> Vec<usize> {
        (0..self.width()).filter(|&i| !is_constant(self.columns[i])).collect()
    }
}

/// Whether all values are equal, as they are when there are none.
pub fn is_constant(values: &[f64]) -> bool {
    values.iter().all(|&value| value == values[0])
}
