//! Products with a centred matrix `X`, which is formed only a block at a time.
//!
//! The Gram matrix is the smaller of `XᵀX` and `XXᵀ`. The two have the same nonzero eigenvalues.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::traits::RealField;
use faer::traits::math_utils::{from_f64, one};
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::learn::Matrix;
use crate::learn::linalg::{add_gram, add_product, scatter_matrix};

/// The tasks that share a long sum. A fixed number, so that the order of additions is fixed too.
const SHARES: usize = 8;
/// The terms of a sum that are taken in one matrix product.
const DEPTH: usize = 768;
/// The same for a product with a few vectors, where it matters more that the block stays in cache.
const THIN_DEPTH: usize = 96;
/// Above this width the tasks' own copies of `XᵀX` take too much memory.
const WIDEST_ROUNDED: usize = 2048;

/// The type in which blocks are multiplied. They are always centred in f64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Precision {
    Single,
    Double,
}

pub struct Centred<'a> {
    pub features: Matrix<'a>,
    pub means: &'a [f64],
    pub precision: Precision,
}

impl Centred<'_> {
    pub fn is_wide(&self) -> bool {
        self.features.width() > self.features.rows()
    }

    /// The size of the Gram matrix.
    pub fn side(&self) -> usize {
        self.features.width().min(self.features.rows())
    }

    /// The number of terms in each entry of the Gram matrix.
    pub fn length(&self) -> usize {
        self.features.width().max(self.features.rows())
    }

    /// The lower triangle of the Gram matrix.
    pub fn gram(&self) -> Mat<f64> {
        if self.is_wide() {
            let (mut gram, mut buffer) = (Mat::zeros(self.side(), self.side()), Vec::new());
            for columns in pieces(0..self.length(), DEPTH) {
                add_gram(gram.as_mut(), 1.0, self.block(&mut buffer, 0..self.side(), columns));
            }
            gram
        } else if self.precision == Precision::Single && self.side() <= WIDEST_ROUNDED {
            sum_shares(self.length(), |rows| self.rounded_scatter(rows))
        } else {
            scatter_matrix(&self.features, self.means)
        }
    }

    /// The part of some rows in the lower triangle of `XᵀX`, multiplied in f32 and added up in f64.
    fn rounded_scatter(&self, rows: Range<usize>) -> Mat<f64> {
        let width = self.features.width();
        let (mut sum, mut product) =
            (Mat::<f64>::zeros(width, width), Mat::<f32>::zeros(width, width));
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let mut buffer = Vec::new();
        for rows in pieces(rows, DEPTH) {
            let block = self.block::<f32>(&mut buffer, rows, 0..width);
            triangular::matmul(
                product.as_mut(),
                lower,
                Accum::Replace,
                block.transpose(),
                whole,
                block,
                whole,
                1.0,
                Par::Seq,
            );
            for index in 0..width {
                let totals = sum.col_as_slice_mut(index)[index..].iter_mut();
                totals
                    .zip(&product.col_as_slice(index)[index..])
                    .for_each(|(total, &term)| *total += f64::from(term));
            }
        }
        sum
    }

    /// The Gram matrix times `vectors`, in one pass over the data.
    pub fn gram_times(&self, vectors: MatRef<f64>) -> Mat<f64> {
        match self.precision {
            Precision::Single => self.gram_times_in(narrow(vectors).as_ref()),
            Precision::Double => self.gram_times_in(vectors),
        }
    }

    fn gram_times_in<T: RealField + Copy + Into<f64>>(&self, vectors: MatRef<T>) -> Mat<f64> {
        sum_shares(self.length(), |share| {
            let (mut sum, mut buffer) = (Mat::zeros(self.side(), vectors.ncols()), Vec::new());
            for terms in pieces(share, THIN_DEPTH) {
                let mut scores = Mat::zeros(terms.len(), vectors.ncols());
                let block = if self.is_wide() {
                    self.block::<T>(&mut buffer, 0..self.side(), terms)
                } else {
                    self.block(&mut buffer, terms, 0..self.side()).transpose()
                };
                matmul(&mut scores, Accum::Add, block.transpose(), vectors, one(), Par::Seq);
                matmul(&mut sum, Accum::Add, block, &scores, one(), Par::Seq);
            }
            widen::<T>(sum.as_ref())
        })
    }

    /// The principal axes that belong to eigenvectors of the Gram matrix.
    pub fn loadings(&self, eigenvectors: Mat<f64>) -> Mat<f64> {
        if !self.is_wide() {
            return eigenvectors;
        }
        let mut axes = Mat::zeros(self.length(), eigenvectors.ncols());
        let parts: Vec<_> = pieces(0..self.length(), THIN_DEPTH)
            .scan(Some(axes.as_mut()), |rest, columns| {
                let (part, others) = rest.take()?.split_at_row_mut(columns.len());
                *rest = Some(others);
                Some((part, columns))
            })
            .collect();
        parts.into_par_iter().for_each_init(Vec::new, |buffer, (part, columns)| {
            add_product(
                part,
                1.0,
                self.block(buffer, 0..self.side(), columns).transpose(),
                eigenvectors.as_ref(),
            );
        });
        // Unlike a division by the singular values, this also gives axes of no variance a direction.
        axes.qr().compute_thin_Q()
    }

    /// The columns of `X` times `axes`.
    pub fn project(&self, axes: MatRef<f64>) -> Vec<Vec<f64>> {
        match self.precision {
            Precision::Single => self.project_in(narrow(axes).as_ref()),
            Precision::Double => self.project_in(axes),
        }
    }

    fn project_in<T: RealField + Copy + Into<f64>>(&self, axes: MatRef<T>) -> Vec<Vec<f64>> {
        let rows = self.features.rows();
        let mut coordinates: Vec<_> =
            (0..axes.ncols()).into_par_iter().map(|_| vec![0.0; rows]).collect();
        let mut strips: Vec<_> = pieces(0..rows, DEPTH).map(|rows| (rows, Vec::new())).collect();
        for column in &mut coordinates {
            strips
                .iter_mut()
                .zip(column.chunks_mut(DEPTH))
                .for_each(|((_, parts), part)| parts.push(part));
        }
        strips.into_par_iter().for_each_init(Vec::new, |buffer, (rows, parts)| {
            let mut scores = Mat::<T>::zeros(rows.len(), axes.ncols());
            for columns in pieces(0..self.features.width(), THIN_DEPTH) {
                let block = self.block::<T>(buffer, rows.clone(), columns.clone());
                matmul(&mut scores, Accum::Add, block, axes.get(columns, ..), one(), Par::Seq);
            }
            for (axis, part) in parts.into_iter().enumerate() {
                part.iter_mut()
                    .zip(scores.col_as_slice(axis))
                    .for_each(|(cell, &score)| *cell = score.into());
            }
        });
        coordinates
    }

    /// Forms a block of `X` in `buffer`.
    fn block<'b, T: RealField>(
        &self,
        buffer: &'b mut Vec<T>,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> MatRef<'b, T> {
        // Columns that lay a power of two apart would evict each other from the cache.
        let stride = (rows.len().div_ceil(16) | 1) * 16;
        buffer.resize(stride * columns.len(), from_f64(0.0));
        for (cells, index) in buffer.chunks_exact_mut(stride).zip(columns.clone()) {
            let (values, mean) = (&self.features.column(index)[rows.clone()], self.means[index]);
            cells.iter_mut().zip(values).for_each(|(cell, value)| *cell = from_f64(value - mean));
        }
        MatRef::from_column_major_slice_with_stride(buffer, rows.len(), columns.len(), stride)
    }
}

fn narrow(matrix: MatRef<f64>) -> Mat<f32> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)] as f32)
}

fn widen<T: Copy + Into<f64>>(matrix: MatRef<T>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)].into())
}

fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}

fn sum_shares(terms: usize, sum: impl Fn(Range<usize>) -> Mat<f64> + Send + Sync) -> Mat<f64> {
    let shares: Vec<_> = pieces(0..terms, terms.div_ceil(SHARES)).collect();
    let sums: Vec<Mat<f64>> = shares.into_par_iter().map(sum).collect();
    sums.into_iter().reduce(|total, sum| total + sum).unwrap_or_else(Mat::new)
}
