//! The distances between all pairs of rows: squared Euclidean, or Manhattan.
//!
//! Each is one sum over the columns in order, in one vector lane, so it depends on its two rows alone.
//! Differences are taken directly: `|a|² + |b|² - 2ab` would lose the digits that a tiny penalty needs.

use faer::{Mat, MatMut};
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Kernel;
use super::pairwise::Pairwise;
use crate::learn::{Matrix, simd};

/// The rows that are packed side by side.
const PANEL: usize = 8;
/// The columns that are skipped together where two panels are both zero.
const CHUNK: usize = 8;
/// The chunks of a panel that stay in the first cache, one bit of a mask each.
const STRETCH: usize = u32::BITS as usize;
/// The most rows on each side of one task.
const TASK: usize = 16 * PANEL;

/// One column of a panel.
type Lanes = [f64; PANEL];

/// The distances among all rows of `features`.
pub fn all_pairs(features: &Matrix, kernel: Kernel) -> Pairwise {
    let order = by_pattern_of_zeros(features);
    let packed = Packed::in_order(features, order.iter().map(|&row| row as usize));
    let mut values = Mat::zeros(order.len(), order.len());
    Block { left: &packed, right: &packed, kernel, first: [0, 0] }.fill_symmetric(values.as_mut());
    Pairwise::new(&order, values)
}

/// An order in which rows that are zero in the same stretches of columns lie together.
fn by_pattern_of_zeros(features: &Matrix) -> Vec<u32> {
    let groups =
        features.columns().par_chunks(features.width().div_ceil(u128::BITS as usize).max(1));
    let is_filled = |group: &[&[f64]]| {
        let mut filled = vec![false; features.rows()];
        group.iter().for_each(|column| {
            filled.iter_mut().zip(*column).for_each(|(filled, &value)| *filled |= value != 0.0)
        });
        filled
    };
    let mut filled: Vec<Vec<bool>> = groups.map(is_filled).collect();
    // The stretch that parts the rows most evenly sorts first.
    filled.sort_by_cached_key(|rows| {
        (2 * rows.iter().filter(|&&filled| filled).count()).abs_diff(rows.len())
    });
    let mut order: Vec<u32> = (0..features.rows() as u32).collect();
    order.sort_by_cached_key(|&row| {
        filled.iter().fold(0u128, |pattern, rows| pattern << 1 | u128::from(rows[row as usize]))
    });
    order
}

/// Rows in panels, a stretch of columns at a time.
pub struct Packed {
    rows: usize,
    /// For each stretch, its panels.
    stretches: Vec<Vec<Piece>>,
}

/// One panel's chunks in one stretch, less those that are all zero.
struct Piece {
    filled: u32,
    chunks: Vec<[Lanes; CHUNK]>,
}

impl Packed {
    pub fn in_order(features: &Matrix, rows: impl Iterator<Item = usize>) -> Self {
        let rows: Vec<usize> = rows.collect();
        let pack = |stretch: &[&[f64]]| {
            let mut pieces: Vec<Piece> =
                rows.chunks(PANEL).map(|_| Piece { filled: 0, chunks: Vec::new() }).collect();
            for (bit, columns) in stretch.chunks(CHUNK).enumerate() {
                for (piece, rows) in pieces.iter_mut().zip(rows.chunks(PANEL)) {
                    let mut chunk = [[0.0; PANEL]; CHUNK];
                    for (lanes, column) in chunk.iter_mut().zip(columns) {
                        lanes.iter_mut().zip(rows).for_each(|(lane, &row)| *lane = column[row]);
                    }
                    if chunk.as_flattened().iter().any(|&value| value != 0.0) {
                        piece.filled |= 1 << bit;
                        piece.chunks.push(chunk);
                    }
                }
            }
            pieces
        };
        Self {
            rows: rows.len(),
            stretches: features.columns().par_chunks(CHUNK * STRETCH).map(pack).collect(),
        }
    }

    /// A column for each row of `other`.
    pub fn distances_to(&self, other: &Self, kernel: Kernel) -> Mat<f64> {
        let mut values = Mat::zeros(self.rows, other.rows);
        Block { left: self, right: other, kernel, first: [0, 0] }.fill(values.as_mut(), None);
        values
    }
}

/// The rows of `left` and of `right` from `first` on.
#[derive(Clone, Copy)]
struct Block<'a> {
    left: &'a Packed,
    right: &'a Packed,
    kernel: Kernel,
    first: [usize; 2],
}

impl Block<'_> {
    fn moved(self, down: usize, across: usize) -> Self {
        Self { first: [self.first[0] + down, self.first[1] + across], ..self }
    }

    fn fill_symmetric(self, values: MatMut<f64>) {
        if values.nrows() <= TASK {
            return self.fill(values, None);
        }
        let cut = (values.nrows() / 2).next_multiple_of(TASK);
        let (top, mirror, corner, bottom) = values.split_at_mut(cut, cut);
        rayon::join(
            || self.moved(cut, 0).fill(corner, Some(mirror.transpose_mut())),
            || {
                rayon::join(
                    || self.fill_symmetric(top),
                    || self.moved(cut, cut).fill_symmetric(bottom),
                )
            },
        );
    }

    /// Fills `values`, and `mirror` with a copy.
    fn fill(self, mut values: MatMut<f64>, mirror: Option<MatMut<f64>>) {
        if values.nrows().max(values.ncols()) <= TASK {
            let sums = simd::level().dispatch(Sums {
                block: self,
                panels: [values.nrows(), values.ncols()].map(|rows| rows.div_ceil(PANEL)),
            });
            let down = values.nrows().div_ceil(PANEL);
            let sum = |i: usize, j: usize| sums[j / PANEL * down + i / PANEL][j % PANEL][i % PANEL];
            (0..values.ncols())
                .for_each(|j| (0..values.nrows()).for_each(|i| values[(i, j)] = sum(i, j)));
            if let Some(mut mirror) = mirror {
                (0..values.nrows())
                    .for_each(|i| (0..values.ncols()).for_each(|j| mirror[(i, j)] = sum(i, j)));
            }
        } else if values.nrows() >= values.ncols() {
            let cut = (values.nrows() / 2).next_multiple_of(TASK);
            let (values, mirrors) = (
                values.split_at_row_mut(cut),
                mirror.map(|mirror| mirror.split_at_row_mut(cut)).unzip(),
            );
            rayon::join(
                || self.fill(values.0, mirrors.0),
                || self.moved(cut, 0).fill(values.1, mirrors.1),
            );
        } else {
            let cut = (values.ncols() / 2).next_multiple_of(TASK);
            let (values, mirrors) = (
                values.split_at_col_mut(cut),
                mirror.map(|mirror| mirror.split_at_col_mut(cut)).unzip(),
            );
            rayon::join(
                || self.fill(values.0, mirrors.0),
                || self.moved(0, cut).fill(values.1, mirrors.1),
            );
        }
    }
}

/// The sums for every pair of a few left and right panels.
struct Sums<'a> {
    block: Block<'a>,
    panels: [usize; 2],
}

impl WithSimd for Sums<'_> {
    type Output = Vec<[Lanes; PANEL]>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { block: Block { left, right, kernel, first }, panels } = self;
        let mut sums = vec![[[0.0; PANEL]; PANEL]; panels[0] * panels[1]];
        for (lefts, rights) in left.stretches.iter().zip(&right.stretches) {
            for (right, sums) in
                rights[first[1] / PANEL..].iter().zip(sums.chunks_mut(panels[0].max(1)))
            {
                for (left, sums) in lefts[first[0] / PANEL..].iter().zip(sums) {
                    match kernel {
                        Kernel::Gaussian => add_pieces::<S, true>(simd, left, right, sums),
                        Kernel::Laplacian => add_pieces::<S, false>(simd, left, right, sums),
                    }
                }
            }
        }
        sums
    }
}

/// Adds one stretch to the sums of a panel against a panel, with eight vectors of sums in registers.
#[inline(always)]
fn add_pieces<S: Simd, const SQUARED: bool>(
    simd: S,
    left: &Piece,
    right: &Piece,
    sums: &mut [Lanes; PANEL],
) {
    static ZERO: [Lanes; CHUNK] = [[0.0; PANEL]; CHUNK];
    let (vectors, one) = (PANEL / S::F64_LANES, simd.splat_f64s(1.0));
    for (group, sums) in
        S::as_mut_simd_f64s(sums.as_flattened_mut()).0.as_chunks_mut::<8>().0.iter_mut().enumerate()
    {
        let mut totals = *sums;
        let (mut pending, mut next) = (left.filled | right.filled, [0, 0]);
        while pending != 0 {
            let bit = pending & pending.wrapping_neg();
            pending ^= bit;
            let has = [left.filled & bit != 0, right.filled & bit != 0];
            let ours = if has[0] { &left.chunks[next[0]] } else { &ZERO };
            let theirs = if has[1] { &right.chunks[next[1]] } else { &ZERO };
            next = [next[0] + usize::from(has[0]), next[1] + usize::from(has[1])];
            for (ours, theirs) in ours.iter().zip(theirs) {
                let (ours, theirs) =
                    (S::as_simd_f64s(ours).0, &theirs[group * S::F64_LANES..][..S::F64_LANES]);
                for (index, total) in totals.iter_mut().enumerate() {
                    let gap = simd
                        .sub_f64s(ours[index % vectors], simd.splat_f64s(theirs[index / vectors]));
                    *total = if SQUARED {
                        simd.mul_add_e_f64s(gap, gap, *total)
                    } else {
                        simd.mul_add_e_f64s(simd.abs_f64s(gap), one, *total)
                    };
                }
            }
        }
        *sums = totals;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Seed;

    fn sparse_columns(rows: usize, width: usize) -> Vec<Vec<f64>> {
        let mut rng = Seed::new(1).rng();
        (0..width)
            .map(|column| {
                (0..rows)
                    .map(|row| if (column / 20 + row) % 3 == 0 { 1e6 + rng.f64() } else { 0.0 })
                    .collect()
            })
            .collect()
    }

    fn plain(columns: &[Vec<f64>], kernel: Kernel, i: usize, j: usize) -> f64 {
        columns
            .iter()
            .map(|column| {
                (column[i] - column[j]).abs().powi(if kernel == Kernel::Gaussian { 2 } else { 1 })
            })
            .sum()
    }

    #[test]
    fn all_pairs_equal_a_plain_loop() {
        for (rows, width) in [(1, 1), (9, 3), (301, 270)] {
            let columns = sparse_columns(rows, width);
            for kernel in [Kernel::Gaussian, Kernel::Laplacian] {
                let distances = all_pairs(&Matrix::from_columns(&columns), kernel);
                for (i, j) in (0..rows).flat_map(|i| (i % 7..rows).step_by(7).map(move |j| (i, j)))
                {
                    let expected = plain(&columns, kernel, i, j);
                    assert!(
                        (distances.between(i as u32, j as u32) - expected).abs()
                            <= 1e-13 * expected
                    );
                }
            }
        }
    }

    #[test]
    fn every_lane_count_gives_the_same_sums() {
        let columns = sparse_columns(16, 70);
        let packed = Packed::in_order(&Matrix::from_columns(&columns), 0..16);
        let sums = || Sums {
            block: Block {
                left: &packed,
                right: &packed,
                kernel: Kernel::Laplacian,
                first: [8, 0],
            },
            panels: [1, 1],
        };
        let emulated = [pulp::Scalar128b.vectorize(sums()), pulp::Scalar512b.vectorize(sums())];
        for found in simd::levels().into_iter().map(|level| level.dispatch(sums())).chain(emulated)
        {
            assert!((0..64).all(|cell| found[0][cell / 8][cell % 8]
                == plain(&columns, Kernel::Laplacian, 8 + cell % 8, cell / 8)));
        }
    }
}
