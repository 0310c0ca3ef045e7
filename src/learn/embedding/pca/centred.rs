//! Products with a centred matrix `X`, which is formed only a block at a time.
//!
//! The Gram matrix is the smaller of `XᵀX` and `XXᵀ`. The two have the same nonzero eigenvalues.

use std::ops::Range;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use crate::learn::Matrix;
use crate::learn::linalg::{add_gram, add_product, centred, scatter_matrix};
use crate::learn::stats::sample_variance;

/// The tasks that share a long sum. A fixed number, so that the order of additions is fixed too.
const SHARES: usize = 8;
/// The terms of a sum that are taken in one matrix product.
const DEPTH: usize = 512;
/// The same for a product with a few vectors, where it matters more that the block stays in cache.
const THIN_DEPTH: usize = 96;

pub struct Centred<'a> {
    pub features: Matrix<'a>,
    pub means: &'a [f64],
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

    /// The trace of the Gram matrix.
    pub fn sum_of_squares(&self) -> f64 {
        let variances: Vec<f64> =
            self.features.columns().par_iter().map(|column| sample_variance(column)).collect();
        variances.iter().sum::<f64>() * (self.features.rows() - 1) as f64
    }

    /// The lower triangle of the Gram matrix.
    pub fn gram(&self) -> Mat<f64> {
        if !self.is_wide() {
            return scatter_matrix(&self.features, self.means);
        }
        let mut gram = Mat::zeros(self.side(), self.side());
        for columns in pieces(0..self.length(), DEPTH) {
            add_gram(gram.as_mut(), 1.0, self.block(0..self.side(), columns).as_ref());
        }
        gram
    }

    /// The lower triangle of `XᵀX` at twice the speed: blocks are multiplied in f32 and added in f64.
    pub fn rounded_scatter(&self) -> Mat<f64> {
        let width = self.features.width();
        sum_shares(self.features.rows(), |share| {
            let mut sum = Mat::<f64>::zeros(width, width);
            let (mut block, mut product) =
                (Mat::<f32>::zeros(2 * DEPTH, width), Mat::<f32>::zeros(width, width));
            for rows in pieces(share, 2 * DEPTH) {
                for (index, (column, mean)) in
                    self.features.columns().iter().zip(self.means).enumerate()
                {
                    let cells = block.col_as_slice_mut(index).iter_mut();
                    cells
                        .zip(&column[rows.clone()])
                        .for_each(|(cell, value)| *cell = (value - mean) as f32);
                }
                let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
                let block = block.get(..rows.len(), ..);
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
        })
    }

    /// The Gram matrix times `vectors`, in one pass over the data.
    pub fn gram_times(&self, vectors: MatRef<f64>) -> Mat<f64> {
        sum_shares(self.length(), |share| {
            let mut sum = Mat::zeros(self.side(), vectors.ncols());
            for terms in pieces(share, THIN_DEPTH) {
                let mut scores = Mat::zeros(terms.len(), vectors.ncols());
                let all = 0..self.side();
                let block =
                    if self.is_wide() { self.block(all, terms) } else { self.block(terms, all) };
                let block = if self.is_wide() { block.as_ref() } else { block.transpose() };
                add_product(scores.as_mut(), 1.0, block.transpose(), vectors);
                add_product(sum.as_mut(), 1.0, block, scores.as_ref());
            }
            sum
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
        parts.into_par_iter().for_each(|(part, columns)| {
            add_product(
                part,
                1.0,
                self.block(0..self.side(), columns).transpose(),
                eigenvectors.as_ref(),
            );
        });
        // Unlike a division by the singular values, this also gives axes of no variance a direction.
        axes.qr().compute_thin_Q()
    }

    /// Some rows of `X` times `axes`.
    pub fn project(&self, rows: Range<usize>, axes: MatRef<f64>) -> Mat<f64> {
        let mut scores = Mat::zeros(rows.len(), axes.ncols());
        for columns in pieces(0..self.features.width(), THIN_DEPTH) {
            let block = self.block(rows.clone(), columns.clone());
            add_product(scores.as_mut(), 1.0, block.as_ref(), axes.get(columns, ..));
        }
        scores
    }

    fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Mat<f64> {
        centred(&self.features.select(columns.clone()), &self.means[columns], rows)
    }
}

fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}

fn sum_shares(terms: usize, sum: impl Fn(Range<usize>) -> Mat<f64> + Send + Sync) -> Mat<f64> {
    let shares: Vec<_> = pieces(0..terms, terms.div_ceil(SHARES)).collect();
    let sums: Vec<Mat<f64>> = shares.into_par_iter().map(sum).collect();
    sums.into_iter().reduce(|total, sum| total + sum).unwrap_or_else(Mat::new)
}
