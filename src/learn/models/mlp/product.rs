//! The matrix product behind the forward pass, the backward pass and the gradient.
//!
//! Lanes run along the rows of the result, and each element is one chain of multiply-adds in index
//! order. The left factor is read in place, through a list of rows, so a batch is never copied.

use std::array::from_fn;

use pulp::{Simd, WithSimd};

/// The left factor of a product.
pub trait Left: Copy {
    /// The length of the sums.
    fn depth(self) -> usize;

    /// For each of the terms `start..start + count`, the entries in rows `row..row + ROWS`.
    fn entries<const ROWS: usize>(
        self,
        row: usize,
        start: usize,
        count: usize,
    ) -> impl Iterator<Item = [f32; ROWS]>;
}

/// The first `width` columns of some rows.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub rows: &'a [&'a [f32]],
    pub width: usize,
}

impl Left for Rows<'_> {
    fn depth(self) -> usize {
        self.width
    }

    #[inline(always)]
    fn entries<const ROWS: usize>(
        self,
        row: usize,
        start: usize,
        count: usize,
    ) -> impl Iterator<Item = [f32; ROWS]> {
        let mut rows = [&[][..]; ROWS];
        for (part, whole) in rows.iter_mut().zip(&self.rows[row..row + ROWS]) {
            *part = &whole[start..][..count];
        }
        // SAFETY: every row was cut to `count` entries just above.
        (0..count).map(move |term| from_fn(|i| unsafe { *rows[i].get_unchecked(term) }))
    }
}

/// The transpose of some rows, from column `first` on.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub rows: &'a [&'a [f32]],
    pub first: usize,
}

impl Left for Columns<'_> {
    fn depth(self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    fn entries<const ROWS: usize>(
        self,
        row: usize,
        start: usize,
        count: usize,
    ) -> impl Iterator<Item = [f32; ROWS]> {
        let column = self.first + row;
        self.rows[start..][..count].iter().map(move |row| {
            let entries = &row[column..column + ROWS];
            from_fn(|i| entries[i])
        })
    }
}

/// Sets `out` to `left` times `right`. The rows of both are `stride` long, a whole number of vectors.
pub fn multiply<S: Simd>(simd: S, left: impl Left, right: &[f32], stride: usize, out: &mut [f32]) {
    simd.vectorize(Product { left, right, stride, out });
}

struct Product<'a, L> {
    left: L,
    right: &'a [f32],
    stride: usize,
    out: &'a mut [f32],
}

/// Terms summed in one sweep: few enough that a strip of the right factor stays in the first cache.
const DEPTH_BLOCK: usize = 320;

impl<L: Left> WithSimd for Product<'_, L> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (left, vectors) = (self.left, self.stride / S::F32_LANES);
        let (right, out) = (S::as_simd_f32s(self.right).0, S::as_mut_simd_f32s(self.out).0);
        let depth = left.depth();
        for start in (0..depth).step_by(DEPTH_BLOCK) {
            let count = DEPTH_BLOCK.min(depth - start);
            let right = &right[start * vectors..][..count * vectors];
            let mut column = 0;
            while column < vectors {
                let strip = Strip { simd, left, right, vectors, start, count, column };
                // Twelve sums in flight hide the latency of the multiply-add and fit 16 registers.
                column += match vectors - column {
                    1 => strip.fill::<8, 1>(out),
                    2 | 4 => strip.fill::<6, 2>(out),
                    _ => strip.fill::<4, 3>(out),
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
        for entries in self.left.entries::<ROWS>(row, self.start, self.count) {
            // SAFETY: `entries` yields `count` terms, and the assertion puts each one's vectors in `right`.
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
