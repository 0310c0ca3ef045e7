//! The distinct rows of a matrix, and the exact distances between them.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use rayon::prelude::*;

use super::Neighbor;
use super::lanes::{Level, vectorized};
use crate::learn::{LearnError, Matrix};

/// Values that differ and are at least this large have a squared difference that does not underflow.
const SMALLEST: f64 = 1e-130;
/// Sums of squared differences of values up to this size do not overflow.
const LARGEST: f64 = 1e150;
/// The rows that are copied together, reading whole cache lines of each column.
const STRIP: usize = 64;

/// A point for each group of equal rows.
pub struct Points {
    width: usize,
    /// All rows, one after another.
    values: Vec<f64>,
    groups: Groups,
}

impl Points {
    pub fn new(level: Level, features: &Matrix) -> Result<Self, LearnError> {
        let width = features.width().max(1);
        let mut values = vec![0.0; features.rows() * width];
        let mut hashes = vec![0; features.rows()];
        let strips =
            values.par_chunks_mut(STRIP * width).zip(hashes.par_chunks_mut(STRIP)).enumerate();
        let in_range = strips.all(|(strip, (values, hashes))| {
            vectorized!(level, |_| copy_strip(features, strip * STRIP, values, hashes))
        });
        if !in_range {
            return Err(LearnError::Numerical {
                cause: format!(
                    "a feature is missing or above {LARGEST:e} in size, so distances cannot be computed"
                ),
                remedy: "drop or scale such features with a `prune` or `zscore` stage",
            });
        }
        let groups =
            Groups::of(values.chunks(width).zip(hashes).map(|(values, hash)| Row { hash, values }));
        Ok(Self { width, values, groups })
    }

    pub fn len(&self) -> usize {
        self.groups.len()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn get(&self, point: usize) -> &[f64] {
        &self.values[self.groups.rows(point)[0] * self.width..][..self.width]
    }

    pub fn into_groups(self) -> Groups {
        self.groups
    }

    /// Fills in the squared distances of `others` from `point`.
    #[inline(always)]
    pub fn measure(&self, point: usize, others: &mut [Neighbor]) {
        // Each sum must go in column order, so only summing several at once hides the adder's latency.
        const BATCH: usize = 4;
        let from = self.get(point);
        for batch in others.chunks_mut(BATCH) {
            let mut rows = [from; BATCH];
            for (row, other) in rows.iter_mut().zip(&*batch) {
                *row = self.get(other.index);
            }
            let mut sums = [0.0; BATCH];
            for (column, value) in from.iter().enumerate() {
                for (sum, row) in sums.iter_mut().zip(rows) {
                    *sum += (value - row[column]) * (value - row[column]);
                }
            }
            for (other, sum) in batch.iter_mut().zip(sums) {
                other.squared_distance = sum;
            }
        }
    }
}

/// Copies and hashes the rows from `first` on, and tells whether all their values are in range.
#[inline(always)]
fn copy_strip(features: &Matrix, first: usize, values: &mut [f64], hashes: &mut [u64]) -> bool {
    let mut in_range = true;
    let mut cleaned = [0.0; STRIP];
    for (index, column) in features.columns().iter().enumerate() {
        for ((clean, hash), &value) in cleaned.iter_mut().zip(&mut *hashes).zip(&column[first..]) {
            in_range &= value.abs() <= LARGEST;
            *clean = if value.abs() < SMALLEST { 0.0 } else { value };
            let mixed = *hash ^ clean.to_bits();
            *hash = (mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9);
        }
        for (row, &clean) in values.chunks_exact_mut(features.width()).zip(&cleaned) {
            row[index] = clean;
        }
    }
    in_range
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
    fn of<'a>(rows: impl ExactSizeIterator<Item = Row<'a>>) -> Self {
        let mut first_seen = HashMap::with_capacity(rows.len());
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
    pub fn rows(&self, group: usize) -> &[usize] {
        &self.rows[self.starts[group]..self.starts[group + 1]]
    }
}
