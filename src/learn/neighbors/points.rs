//! The distinct rows of a matrix, and the exact distances between them.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use rayon::prelude::*;

use super::Neighbor;
use super::lanes::{Kernel, Level, QUAD, Quad, vectorized};
use crate::learn::{LearnError, Matrix};

/// Values that differ and are at least this large have a squared difference that does not underflow.
const SMALLEST: f64 = 1e-130;
/// Sums of squared differences of values up to this size do not overflow.
const LARGEST: f64 = 1e150;
/// The rows that are copied together, reading whole cache lines of each column.
const STRIP: usize = 64;

/// A point for each group of equal rows.
pub struct Points {
    /// The number of columns, with zeros added to fill a [`Quad`].
    width: usize,
    /// All rows, one after another, [`STRIP`] at a time.
    strips: Vec<Vec<f64>>,
    groups: Groups,
}

impl Points {
    pub fn new(level: Level, features: &Matrix) -> Result<Self, LearnError> {
        let width = features.width().max(1).next_multiple_of(QUAD);
        let prepare = |strip: usize| {
            let rows = strip * STRIP..features.rows().min((strip + 1) * STRIP);
            vectorized!(level, |simd| {
                let mut values = copy_strip(simd, features, rows, width);
                let mut hashes = [0; STRIP];
                for (hash, row) in hashes.iter_mut().zip(values.chunks_exact_mut(width)) {
                    *hash = clean(row)?;
                }
                Some((values, hashes))
            })
        };
        let prepared: Option<_> =
            (0..features.rows().div_ceil(STRIP)).into_par_iter().map(prepare).collect();
        let (strips, hashes): (Vec<_>, Vec<_>) = prepared.ok_or_else(|| LearnError::Numerical {
            cause: format!(
                "a feature is missing or above {LARGEST:e} in size, so distances cannot be computed"
            ),
            remedy: "drop or scale such features with a `prune` or `zscore` stage",
        })?;
        let rows =
            strips.iter().flat_map(|strip| strip.chunks_exact(width)).zip(hashes.as_flattened());
        let groups = Groups::of(features.rows(), rows.map(|(values, &hash)| Row { hash, values }));
        Ok(Self { width, strips, groups })
    }

    pub fn len(&self) -> usize {
        self.groups.len()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn get(&self, point: usize) -> &[f64] {
        let row = self.groups.first_row(point);
        &self.strips[row / STRIP][row % STRIP * self.width..][..self.width]
    }

    pub fn into_groups(self) -> Groups {
        self.groups
    }

    /// Fills in the squared distances of `others` from `point`.
    #[inline(always)]
    pub fn measure<K: Kernel>(&self, simd: K, point: usize, others: &mut [Neighbor]) {
        // Each sum must go in column order, so a vector holds one column of several rows.
        let from = self.get(point).as_chunks::<QUAD>().0;
        for batch in others.chunks_mut(3 * QUAD) {
            let mut rows = [[from; QUAD]; 3];
            for (row, other) in rows.as_flattened_mut().iter_mut().zip(&*batch) {
                *row = self.get(other.index).as_chunks().0;
            }
            let sums = match batch.len().div_ceil(QUAD) {
                1 => &squared_distances(simd, from, [rows[0]])[..],
                2 => &squared_distances(simd, from, [rows[0], rows[1]])[..],
                _ => &squared_distances(simd, from, rows)[..],
            };
            for (other, &sum) in batch.iter_mut().zip(sums.as_flattened()) {
                other.squared_distance = sum;
            }
        }
    }
}

#[inline(always)]
fn squared_distances<K: Kernel, const N: usize>(
    simd: K,
    from: &[Quad],
    mut rows: [[&[Quad]; QUAD]; N],
) -> [Quad; N] {
    for row in rows.as_flattened_mut() {
        *row = &row[..from.len()];
    }
    let mut sums = [[0.0; QUAD]; N];
    for (at, from) in from.iter().enumerate() {
        for (sums, rows) in sums.iter_mut().zip(&rows) {
            *sums = simd.add_squares(
                *sums,
                *from,
                [rows[0][at], rows[1][at], rows[2][at], rows[3][at]],
            );
        }
    }
    sums
}

/// Copies the given rows, one after another and padded with zeros to `width`.
#[inline(always)]
fn copy_strip<K: Kernel>(simd: K, features: &Matrix, rows: Range<usize>, width: usize) -> Vec<f64> {
    let mut values = vec![0.0; rows.len() * width];
    for (at, columns) in features.columns().chunks(QUAD).enumerate() {
        let mut parts = [&[0.0; STRIP][..rows.len()]; QUAD];
        for (part, column) in parts.iter_mut().zip(columns) {
            *part = &column[rows.clone()];
        }
        let mut targets = values.as_chunks_mut::<QUAD>().0[at..].iter_mut().step_by(width / QUAD);
        for first in 0..rows.len() / QUAD {
            let quads = std::array::from_fn(|column| parts[column].as_chunks().0[first]);
            simd.transpose(quads)
                .into_iter()
                .zip(&mut targets)
                .for_each(|(quad, target)| *target = quad);
        }
        for (row, target) in (rows.len() / QUAD * QUAD..).zip(targets) {
            *target = parts.map(|part| part[row]);
        }
    }
    values
}

/// Sets tiny values and negative zero to zero, and hashes the row; `None` if a value is out of range.
#[inline(always)]
fn clean(row: &mut [f64]) -> Option<u64> {
    let (mut hash, mut salt, mut out_of_range) = (0u64, 0u64, 0u64);
    for value in row {
        out_of_range |= u64::from(value.abs().to_bits() > LARGEST.to_bits());
        *value = if value.abs() < SMALLEST { 0.0 } else { *value };
        salt = salt.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let salted = value.to_bits() ^ salt;
        hash = hash.wrapping_add(((salted >> 32) * (salted & 0xffff_ffff)) ^ salted);
    }
    (out_of_range == 0).then_some(hash)
}

/// A row as the key of a hash map.
#[derive(PartialEq)]
struct Row<'a> {
    hash: u64,
    values: &'a [f64],
}

// No value is NaN.
impl Eq for Row<'_> {}

impl Hash for Row<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.hash);
    }
}

/// The row numbers of each group of equal rows.
pub struct Groups {
    rows: Vec<usize>,
    /// Where each group starts in `rows`, and where the last ends.
    starts: Vec<usize>,
}

impl Groups {
    fn of<'a>(count: usize, rows: impl Iterator<Item = Row<'a>>) -> Self {
        let mut first_seen = HashMap::with_capacity(count);
        let firsts: Vec<usize> =
            rows.enumerate().map(|(index, row)| *first_seen.entry(row).or_insert(index)).collect();
        let mut rows: Vec<usize> = (0..firsts.len()).collect();
        rows.sort_by_key(|&row| firsts[row]);
        let starts = (0..rows.len())
            .filter(|&at| firsts[rows[at]] == rows[at])
            .chain([rows.len()])
            .collect();
        Self { rows, starts }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    fn first_row(&self, group: usize) -> usize {
        if self.len() == self.rows.len() { group } else { self.rows[self.starts[group]] }
    }

    #[inline]
    pub fn rows(&self, group: usize) -> &[usize] {
        &self.rows[self.starts[group]..self.starts[group + 1]]
    }
}
