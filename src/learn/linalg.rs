//! Dense linear algebra on all threads, with the same bits on any number of them.
//!
//! faer does the arithmetic on one thread at a time, on tiles whose sizes follow from the shapes alone.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
use rayon::prelude::*;

use super::{LearnError, Matrix};

/// A product whose result has at most this many rows and columns is one task.
const TILE: usize = 512;
/// The columns that one step of [`eliminate`] takes.
const PANEL: usize = 384;
/// The rows that one task of [`scatter_matrix`] centres and multiplies at a time.
const CHUNK: usize = 512;

/// Where a side is cut in two: near the middle, and at a whole number of any kernel's registers.
fn middle(length: usize) -> usize {
    (length / 2).next_multiple_of(24)
}

/// Adds `factor * left * right` to `sum`.
pub fn add_product(sum: MatMut<f64>, factor: f64, left: MatRef<f64>, right: MatRef<f64>) {
    if sum.nrows().max(sum.ncols()) <= TILE {
        matmul(sum, Accum::Add, left, right, factor, Par::Seq);
    } else if sum.nrows() >= sum.ncols() {
        let cut = middle(sum.nrows());
        let (sums, lefts) = (sum.split_at_row_mut(cut), left.split_at_row(cut));
        rayon::join(
            || add_product(sums.0, factor, lefts.0, right),
            || add_product(sums.1, factor, lefts.1, right),
        );
    } else {
        let cut = middle(sum.ncols());
        let (sums, rights) = (sum.split_at_col_mut(cut), right.split_at_col(cut));
        rayon::join(
            || add_product(sums.0, factor, left, rights.0),
            || add_product(sums.1, factor, left, rights.1),
        );
    }
}

/// `left * right`.
pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    add_product(product.as_mut(), 1.0, left, right);
    product
}

/// Adds `factor * rows * rowsᵀ` to the lower triangle of `sum`.
pub fn add_gram(sum: MatMut<f64>, factor: f64, rows: MatRef<f64>) {
    if sum.nrows() <= TILE {
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        return triangular::matmul(
            sum,
            lower,
            Accum::Add,
            rows,
            whole,
            rows.transpose(),
            whole,
            factor,
            Par::Seq,
        );
    }
    let cut = middle(sum.nrows());
    let ((top, _, corner, bottom), (upper, lower)) =
        (sum.split_at_mut(cut, cut), rows.split_at_row(cut));
    rayon::join(
        || add_product(corner, factor, lower, upper.transpose()),
        || rayon::join(|| add_gram(top, factor, upper), || add_gram(bottom, factor, lower)),
    );
}

/// Some rows of `features`, less `means`.
pub fn centred(features: &Matrix, means: &[f64], rows: std::ops::Range<usize>) -> Mat<f64> {
    let mut block = Mat::zeros(rows.len(), features.width());
    for (index, (column, mean)) in features.columns().iter().zip(means).enumerate() {
        let cells = block.col_as_slice_mut(index).iter_mut();
        cells.zip(&column[rows.clone()]).for_each(|(cell, value)| *cell = value - mean);
    }
    block
}

/// The lower triangle of `XᵀX`, where `X` is `features` less `means`. It makes no copy of `X`.
pub fn scatter_matrix(features: &Matrix, means: &[f64]) -> Mat<f64> {
    // A narrow matrix has too few tiles to share, so its rows are shared instead.
    let shares = (4 * TILE / features.width().max(1))
        .pow(2)
        .clamp(1, 8)
        .min(features.rows().div_ceil(CHUNK).max(1));
    let share = |share: usize| {
        let mut sum = Mat::zeros(features.width(), features.width());
        let end = (share + 1) * features.rows() / shares;
        for start in (share * features.rows() / shares..end).step_by(CHUNK) {
            add_gram(
                sum.as_mut(),
                1.0,
                centred(features, means, start..end.min(start + CHUNK)).transpose(),
            );
        }
        sum
    };
    let sums: Vec<Mat<f64>> = (0..shares).into_par_iter().map(share).collect();
    sums.into_iter().reduce(|total, sum| total + sum).unwrap_or_else(Mat::new)
}

/// The eigenvalues of a symmetric matrix, ascending, and its eigenvectors as columns. Reads the lower triangle.
pub fn symmetric_eigen(matrix: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>), LearnError> {
    let failed = || LearnError::Numerical {
        cause: "the features are too large for their products to be numbers".into(),
        remedy: "put a `zscore` stage above this one",
    };
    if !matrix.diagonal().column_vector().is_all_finite() {
        return Err(failed());
    }
    let eigen = matrix.self_adjoint_eigen(Side::Lower).map_err(|_| failed())?;
    Ok((eigen.S().column_vector().iter().copied().collect(), eigen.U().to_owned()))
}

/// A matrix that is not positive definite, as far as rounding can tell.
#[derive(Debug)]
pub struct Singular;

impl From<Singular> for LearnError {
    fn from(Singular: Singular) -> Self {
        let cause = "the equations are singular to working precision".into();
        Self::Numerical { cause, remedy: "raise `penalty`, or put a `zscore` stage above this one" }
    }
}

/// Solves a positive definite system. `system` holds its lower triangle, and below that a row for each
/// right-hand side; it is overwritten. The solutions are the result's columns.
pub fn solve(mut system: MatMut<f64>) -> Result<Mat<f64>, Singular> {
    let size = system.ncols();
    eliminate(system.rb_mut(), size)?;
    let (factor, halfway) = system.rb().split_at_row(size);
    let mut solutions = halfway.transpose().to_owned();
    solve_upper_triangular_in_place(factor.transpose(), solutions.as_mut(), Par::Seq);
    Ok(solutions)
}

/// Takes the first `count` steps of a Cholesky factorisation, in the lower triangle.
///
/// The first `count` columns become the factor's, and the rest their Schur complement. `matrix` may
/// have more rows than columns; the extra rows are carried along as right-hand sides.
pub fn eliminate(mut matrix: MatMut<f64>, count: usize) -> Result<(), Singular> {
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(PANEL, Par::Seq, Default::default()));
    for start in (0..count).step_by(PANEL) {
        let width = PANEL.min(count - start);
        let (mut pivot, _, mut panel, rest) =
            matrix.rb_mut().get_mut(start.., start..).split_at_mut(width, width);
        cholesky_in_place(
            pivot.rb_mut(),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| Singular)?;
        solve_rows(pivot.rb(), panel.rb_mut());
        let square = rest.ncols();
        let ((rest, carried), (panel, carried_panel)) =
            (rest.split_at_row_mut(square), panel.rb().split_at_row(square));
        add_gram(rest, -1.0, panel);
        add_product(carried, -1.0, carried_panel, panel.transpose());
    }
    Ok(())
}

/// Replaces `rows` by `rows * factor⁻ᵀ`, for a lower triangular `factor`.
fn solve_rows(factor: MatRef<f64>, rows: MatMut<f64>) {
    if rows.nrows() <= TILE / 2 {
        return solve_lower_triangular_in_place(factor, rows.transpose_mut(), Par::Seq);
    }
    let cut = middle(rows.nrows());
    let (upper, lower) = rows.split_at_row_mut(cut);
    rayon::join(|| solve_rows(factor, upper), || solve_rows(factor, lower));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Seed;
    use crate::learn::stats::mean;

    #[test]
    fn tiled_products_equal_plain_loops() {
        let mut rng = Seed::new(1).rng();
        let columns: Vec<Vec<f64>> =
            (0..530).map(|_| (0..600).map(|_| rng.f64()).collect()).collect();
        let means: Vec<f64> = columns.iter().map(|column| mean(column)).collect();
        let scatter = scatter_matrix(&Matrix::from_columns(&columns), &means);
        for (i, j) in [(0, 0), (529, 0), (300, 299), (529, 529), (100, 7)] {
            let expected: f64 = (0..600)
                .map(|row| (columns[i][row] - means[i]) * (columns[j][row] - means[j]))
                .sum();
            assert!((scatter[(i, j)] - expected).abs() < 1e-11);
        }
    }

    #[test]
    fn a_factor_and_its_complement_give_back_the_matrix() {
        let (size, count) = (1000, 450);
        let entry = |i: usize, j: usize| (-(i.abs_diff(j) as f64) / 300.0).exp();
        let mut matrix = Mat::from_fn(size + 2, size, entry);
        eliminate(matrix.as_mut(), count).unwrap();
        for (i, j) in
            [(0, 0), (449, 400), (600, 10), (999, 450), (700, 700), (1001, 3), (1001, 999)]
        {
            let factored: f64 =
                (0..count.min(j + 1)).map(|k| matrix[(i, k)] * matrix[(j, k)]).sum();
            let complement = if j >= count { matrix[(i, j)] } else { 0.0 };
            assert!((factored + complement - entry(i, j)).abs() < 1e-12, "{i} {j}");
        }
    }
}
