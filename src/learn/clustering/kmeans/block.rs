//! The rows in blocks, and the bounds that spare most of their distances (Elkan 2003).
//!
//! A row has an upper bound on the distance to its own centre, and a lower bound for each group of
//! other centres. A group is one centre unless the bounds would then outgrow the rows.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::learn::Matrix;
use crate::learn::clustering::rows::{Real, Rows, middle};
use crate::learn::simd::Arch;

/// The rows of a block: a bit of a `u64` each.
pub const BLOCK: usize = 64;

pub struct Points<T> {
    pub level: Arch,
    pub blocks: Vec<Rows<T>>,
    pub count: usize,
    pub squared_norms: f64,
}

impl<T: Real> Points<T> {
    pub fn new(level: Arch, features: &Matrix) -> Self {
        let (origin, count) = (middle(features), features.rows());
        let copy = |first: usize| {
            let rows = Rows::copy(features, &origin, first..count.min(first + BLOCK));
            let (centres, labels) = (&Rows::zeros(1, features.width()), &[0; BLOCK]);
            let norms = level.dispatch(Measure { rows: &rows, centres, labels });
            (rows, norms.into_iter().map(T::into).sum::<f64>())
        };
        let (blocks, norms): (Vec<_>, Vec<f64>) =
            (0..count).into_par_iter().step_by(BLOCK).map(copy).unzip();
        Self { level, blocks, count, squared_norms: norms.iter().sum() }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &[T] {
        self.blocks[row / BLOCK].get(row % BLOCK)
    }

    pub fn stride(&self) -> usize {
        self.blocks[0].stride()
    }
}

/// The squared distance from each of up to [`BLOCK`] rows to the centre that its label names.
pub struct Measure<'a, T> {
    pub rows: &'a Rows<T>,
    pub centres: &'a Rows<T>,
    pub labels: &'a [u32; BLOCK],
}

impl<T: Real> WithSimd for Measure<'_, T> {
    type Output = [T; BLOCK];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [T; BLOCK] {
        let mut squares = [T::ZERO; BLOCK];
        for (at, square) in squares.iter_mut().enumerate().take(self.rows.count()) {
            *square = T::squared_distance(
                simd,
                self.rows.get(at),
                self.centres.get(self.labels[at] as usize),
            );
        }
        squares
    }
}

/// The clusters of a block's rows. Places past the last row have an upper bound of zero.
pub struct Bounds<T> {
    pub labels: [u32; BLOCK],
    pub upper: [T; BLOCK],
    /// For each group of centres.
    pub lower: Vec<[T; BLOCK]>,
}

/// The centres, and the rows' places among them.
pub struct State<T> {
    pub centres: Rows<T>,
    /// The number of consecutive centres that share a lower bound.
    pub group: usize,
    pub bounds: Vec<Bounds<T>>,
}

impl<T: Real> Bounds<T> {
    /// Takes note of a row's distance from a centre that is not its own, and moves it there if that
    /// is nearer. Its upper bound must be exact if it can move.
    #[inline(always)]
    pub fn offer(&mut self, at: usize, centre: usize, distance: T, group: usize) {
        let (mut other, mut distance) = (centre as u32, distance);
        if distance < self.upper[at] {
            std::mem::swap(&mut self.labels[at], &mut other);
            std::mem::swap(&mut self.upper[at], &mut distance);
        }
        let lower = &mut self.lower[(other / group as u32) as usize][at];
        *lower = lower.lesser(distance);
    }
}

/// A bit for each place where `left` is less than `right`.
#[inline(always)]
pub fn less<T: Real>(left: &[T; BLOCK], right: &[T; BLOCK]) -> u64 {
    let mut bits = 0;
    for at in 0..BLOCK {
        bits |= u64::from(left[at] < right[at]) << at;
    }
    bits
}
