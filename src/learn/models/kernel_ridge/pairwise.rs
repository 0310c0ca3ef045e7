//! A symmetric table of distances or covariances, looked up by row number.

use faer::Mat;
use rayon::prelude::*;

/// A value for each pair of rows.
pub struct Pairwise {
    /// For each row, where it stands in `values`.
    positions: Vec<u32>,
    /// Both triangles.
    values: Mat<f64>,
}

impl Pairwise {
    /// `values` is for `rows`, in that order.
    pub fn new(rows: &[u32], values: Mat<f64>) -> Self {
        let mut positions = vec![0; rows.iter().max().map_or(0, |&last| last as usize + 1)];
        (0..).zip(rows).for_each(|(position, &row)| positions[row as usize] = position);
        Self { positions, values }
    }

    pub fn bytes(&self) -> usize {
        size_of::<f64>() * self.values.nrows().pow(2) + size_of_val(&self.positions[..])
    }

    pub fn between(&self, first: u32, second: u32) -> f64 {
        self.values
            [(self.positions[first as usize] as usize, self.positions[second as usize] as usize)]
    }

    /// Writes the values between `row` and each of `others`.
    pub fn gather(&self, row: u32, others: &[u32], into: &mut [f64]) {
        let column = self.values.col_as_slice(self.positions[row as usize] as usize);
        into.iter_mut()
            .zip(others)
            .for_each(|(value, &other)| *value = column[self.positions[other as usize] as usize]);
    }

    /// The lower triangle among `rows`, above `extra` rows of zeros. `finish` gets each column from its diagonal down.
    pub fn lower_triangle(
        &self,
        rows: &[u32],
        extra: usize,
        finish: impl Fn(&mut [f64]) + Sync,
    ) -> Mat<f64> {
        let mut matrix = Mat::zeros(rows.len() + extra, rows.len());
        let columns: Vec<_> = matrix.col_iter_mut().collect();
        columns.into_par_iter().enumerate().with_min_len(16).for_each(|(index, column)| {
            let column = column.try_as_col_major_mut().expect("columns are contiguous");
            let column = &mut column.as_slice_mut()[index..rows.len()];
            self.gather(rows[index], &rows[index..], column);
            finish(column);
        });
        matrix
    }
}
