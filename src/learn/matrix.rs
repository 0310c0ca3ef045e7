//! The view of a feature matrix that every algorithm takes.

use std::ops::Range;

use rayon::prelude::*;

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

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The values of one column, a row each.
    pub fn column(&self, index: usize) -> &'a [f64] {
        self.columns[index]
    }

    /// All columns, in order.
    pub fn columns(&self) -> &[&'a [f64]] {
        &self.columns
    }

    /// The matrix of these columns, in the order given.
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

/// Changes some values of the column with this index, each on its own.
pub type ColumnMap = dyn Fn(usize, &mut [f64]) + Send + Sync;

/// Some rows of a matrix, gathered a column at a time so that the matrix is never copied whole.
/// It shows no other row.
pub struct Subset<'a> {
    matrix: Matrix<'a>,
    rows: Option<&'a [u32]>,
    map: Option<&'a ColumnMap>,
}

impl<'a> From<&Matrix<'a>> for Subset<'a> {
    fn from(matrix: &Matrix<'a>) -> Self {
        Self::new(matrix.clone(), None)
    }
}

impl<'a> Subset<'a> {
    /// Without `rows` it has them all.
    pub fn new(matrix: Matrix<'a>, rows: Option<&'a [u32]>) -> Self {
        Self { matrix, rows, map: None }
    }

    /// With every value passed through `map` as it is read.
    pub fn mapped(self, map: Option<&'a ColumnMap>) -> Self {
        Self { map, ..self }
    }

    /// The number of rows that it shows.
    pub fn rows(&self) -> usize {
        self.rows.map_or(self.matrix.rows, <[u32]>::len)
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.matrix.width()
    }

    /// Part of a column, in `buffer` if it has to be gathered.
    pub fn read<'b>(
        &'b self,
        column: usize,
        part: Range<usize>,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        let values = self.matrix.column(column);
        buffer.clear();
        match self.rows {
            None if self.map.is_none() => return &values[part],
            None => buffer.extend(&values[part]),
            Some(rows) => buffer.extend(rows[part].iter().map(|&row| values[row as usize])),
        }
        if let Some(map) = self.map {
            map(column, buffer);
        }
        buffer
    }

    /// A copy of it all.
    pub fn to_columns(&self) -> Vec<Vec<f64>> {
        self.map_columns(<[f64]>::to_vec)
    }

    /// What `summarise` makes of each column, in parallel.
    pub fn map_columns<T: Send>(&self, summarise: impl Fn(&[f64]) -> T + Sync) -> Vec<T> {
        let one =
            |buffer: &mut Vec<f64>, column| summarise(self.read(column, 0..self.rows(), buffer));
        (0..self.width()).into_par_iter().with_max_len(32).map_init(Vec::new, one).collect()
    }
}

/// No early exit, so that the loop is vectorised.
pub fn is_finite(values: &[f64]) -> bool {
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}

/// Whether all values are equal, as they are when there are none.
pub fn is_constant(values: &[f64]) -> bool {
    values.iter().all(|&value| value == values[0])
}
