//! The matrix product behind the forward pass, the backward pass and the gradient.
//!
//! Lanes run along the rows of the result, and each element is one chain of multiply-adds in index
//! order. The left factor is read in place, through a list of rows, so a batch is never copied.

use std::array::from_fn;
use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::grid::{Grid, LINE};
use crate::learn::simd::prefetch;

/// A row of the left factor.
#[derive(Clone, Copy, Default)]
pub struct Row<'a> {
    pub values: &'a [f32],
    /// The values from here on are zero, and products may skip them.
    pub filled: usize,
}

impl<'a> Row<'a> {
    pub fn dense(values: &'a [f32]) -> Self {
        Self { values, filled: values.len() }
    }

    pub fn trimmed(values: &'a [f32]) -> Self {
        Self {
            values,
            filled: values.iter().rposition(|&value| value != 0.0).map_or(0, |last| last + 1),
        }
    }
}

/// The left factor of a product.
pub trait Left: Copy {
    /// Terms summed in one sweep: few enough that what the sweep reuses stays in the first cache.
    const SWEEP: usize;

    /// The length of the sums.
    fn depth(self) -> usize;

    /// The entries in rows `row..row + ROWS` for each of `terms`, less some at the end that are zero.
    fn entries<const ROWS: usize>(
        self,
        row: usize,
        terms: Range<usize>,
    ) -> impl Iterator<Item = [f32; ROWS]>;

    /// Prefetches for what follows the tile at `rows` and `terms`: shuffled rows lie where the
    /// processor cannot guess.
    fn look_ahead(self, rows: Range<usize>, terms: Range<usize>);
}

/// The first `width` columns of some rows. Fastest when neighbours are filled about as far.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub rows: &'a [Row<'a>],
    pub width: usize,
}

impl Left for Rows<'_> {
    const SWEEP: usize = 320;

    fn depth(self) -> usize {
        self.width
    }

    #[inline(always)]
    fn look_ahead(self, rows: Range<usize>, terms: Range<usize>) {
        for row in self.rows.iter().skip(rows.end).take(rows.len()) {
            let wanted = row.values.get(terms.start..terms.end.min(row.filled)).unwrap_or_default();
            wanted.chunks(LINE).for_each(prefetch);
        }
    }

    #[inline(always)]
    fn entries<const ROWS: usize>(
        self,
        row: usize,
        terms: Range<usize>,
    ) -> impl Iterator<Item = [f32; ROWS]> {
        let mut rows = [&[][..]; ROWS];
        let mut filled = 0;
        for (part, whole) in rows.iter_mut().zip(&self.rows[row..row + ROWS]) {
            *part = &whole.values[..terms.end];
            filled = filled.max(whole.filled);
        }
        // SAFETY: every row was cut to `terms.end` entries just above.
        (terms.start..terms.end.min(filled))
            .map(move |term| from_fn(|i| unsafe { *rows[i].get_unchecked(term) }))
    }
}

/// The transpose of some rows, cut to a range of columns. Fastest when the fullest rows come first.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    rows: &'a [Row<'a>],
    first: usize,
    /// No row is shorter.
    end: usize,
}

impl<'a> Columns<'a> {
    pub fn new(rows: &'a [Row<'a>], columns: Range<usize>) -> Self {
        assert!(rows.iter().all(|row| row.values.len() >= columns.end));
        let used = rows.iter().rposition(|row| row.filled > columns.start).unwrap_or(0) + 1;
        Self { rows: &rows[..used], first: columns.start, end: columns.end }
    }
}

impl Left for Columns<'_> {
    const SWEEP: usize = 32;

    fn depth(self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    fn look_ahead(self, rows: Range<usize>, terms: Range<usize>) {
        for row in self.rows.iter().skip(terms.end).take(terms.len()) {
            prefetch(&row.values[self.first + rows.start..]);
        }
    }

    #[inline(always)]
    fn entries<const ROWS: usize>(
        self,
        row: usize,
        terms: Range<usize>,
    ) -> impl Iterator<Item = [f32; ROWS]> {
        let column = self.first + row;
        assert!(column + ROWS <= self.end);
        // SAFETY: `new` checked that every row reaches `end`.
        self.rows[terms]
            .iter()
            .map(move |row| from_fn(|i| unsafe { *row.values.get_unchecked(column + i) }))
    }
}

/// Sets `out`, whose rows are laid out as those of `right`, to `left` times `right`.
pub fn multiply<S: Simd>(simd: S, left: impl Left, right: &Grid, out: &mut [f32]) {
    simd.vectorize(Product { left, right, out });
}

struct Product<'a, L> {
    left: L,
    right: &'a Grid,
    out: &'a mut [f32],
}

impl<L: Left> WithSimd for Product<'_, L> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (left, vectors) = (self.left, self.right.stride() / S::F32_LANES);
        let used = self.right.width().div_ceil(S::F32_LANES);
        let (right, out) =
            (S::as_simd_f32s(self.right.values()).0, S::as_mut_simd_f32s(self.out).0);
        let depth = left.depth();
        for start in (0..depth).step_by(L::SWEEP) {
            let count = L::SWEEP.min(depth - start);
            let right = &right[start * vectors..][..count * vectors];
            let mut column = 0;
            while column < used {
                let strip = Strip { simd, left, right, vectors, start, count, column };
                // Eight or more sums hide the latency of the multiply-add, and these shapes leave
                // the compiler enough of AVX2's 16 registers to spill none.
                column += match used - column {
                    1 => strip.fill::<8, 1>(out),
                    3 => strip.fill::<3, 3>(out),
                    _ => strip.fill::<6, 2>(out),
                };
            }
        }
    }
}

/// The terms `start..start + count` of a few adjacent vectors in every row of the result.
struct Strip<'a, S: Simd, L> {
    simd: S,
    left: L,
    right: &'a [S::f32s],
    vectors: usize,
    start: usize,
    count: usize,
    column: usize,
}

impl<S: Simd, L: Left> Strip<'_, S, L> {
    /// Returns the number of vectors that it filled in each row.
    #[inline(always)]
    fn fill<const ROWS: usize, const VECTORS: usize>(&self, out: &mut [S::f32s]) -> usize {
        let height = out.len() / self.vectors;
        let mut row = 0;
        while row < height {
            if self.column == 0 {
                self.left.look_ahead(row..row + ROWS, self.start..self.start + self.count);
            }
            row += match height - row {
                rest if rest >= ROWS => self.tile::<ROWS, VECTORS>(row, out),
                4.. => self.tile::<4, VECTORS>(row, out),
                2.. => self.tile::<2, VECTORS>(row, out),
                _ => self.tile::<1, VECTORS>(row, out),
            };
        }
        VECTORS
    }

    /// Returns the number of rows that it filled.
    #[inline(always)]
    fn tile<const ROWS: usize, const VECTORS: usize>(
        &self,
        row: usize,
        out: &mut [S::f32s],
    ) -> usize {
        let &Self { simd, vectors, column, .. } = self;
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        if self.start > 0 {
            for (i, sums) in sums.iter_mut().enumerate() {
                sums.copy_from_slice(&out[(row + i) * vectors + column..][..VECTORS]);
            }
        }
        assert!(column + VECTORS <= vectors && self.right.len() == self.count * vectors);
        let mut offset = column;
        for entries in self.left.entries::<ROWS>(row, self.start..self.start + self.count) {
            // SAFETY: `entries` yields at most `count` terms, and the assertion puts each one's vectors in `right`.
            let factors = unsafe { self.right.get_unchecked(offset..offset + VECTORS) };
            offset += vectors;
            for (sums, entry) in sums.iter_mut().zip(entries) {
                let entry = simd.splat_f32s(entry);
                for (sum, &factor) in sums.iter_mut().zip(factors) {
                    *sum = simd.mul_add_e_f32s(entry, factor, *sum);
                }
            }
        }
        for (i, sums) in sums.iter().enumerate() {
            out[(row + i) * vectors + column..][..VECTORS].copy_from_slice(sums);
        }
        ROWS
    }
}
