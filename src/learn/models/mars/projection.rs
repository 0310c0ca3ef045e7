//! How much of each knot's hinge the model already spans. Vector lanes run across the model's axes.

use pulp::{Simd, WithSimd};

/// The axes that one pass takes, which fill a cache line for each row.
pub const AXES: usize = 8;

/// One number for each axis of a pass.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Block(pub [f64; AXES]);

impl Block {
    #[inline(always)]
    fn vectors<S: Simd>(&self) -> &[S::f64s] {
        S::as_simd_f64s(&self.0).0
    }

    #[inline(always)]
    fn vectors_mut<S: Simd>(&mut self) -> &mut [S::f64s] {
        S::as_mut_simd_f64s(&mut self.0).0
    }

    #[inline(always)]
    fn dot<S: Simd>(&self, simd: S, other: &Self) -> f64 {
        let mut sum = simd.splat_f64s(0.0);
        for (&a, &b) in self.vectors::<S>().iter().zip(other.vectors::<S>()) {
            sum = simd.mul_add_e_f64s(a, b, sum);
        }
        simd.reduce_sum_f64s(sum)
    }
}

/// Rows from the highest value of a feature down, and the number of them above each knot.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    pub places: &'a [u32],
    pub heights: &'a [f64],
    pub stops: &'a [u32],
}

/// Products of the part of a hinge that the model spans. The line is the hinge at the last knot.
#[derive(Clone, Copy, Default)]
pub struct Overlap {
    pub with_itself: f64,
    pub with_line: f64,
}

/// Adds to each knot's overlap what some more axes span.
pub struct Projection<'a> {
    pub path: Path<'a>,
    /// For each pass and place, the parent's value times the axes.
    pub blocks: &'a [Vec<Block>],
    /// Room for each knot's coordinates along the axes of one pass.
    pub coordinates: &'a mut Vec<Block>,
    pub overlaps: &'a mut [Overlap],
}

impl WithSimd for Projection<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { path: Path { places, heights, stops }, blocks, coordinates, overlaps } = self;
        coordinates.resize(coordinates.len().max(stops.len()), Block::default());
        for rows in blocks {
            let (mut slopes, mut sums, mut start) = (Block::default(), Block::default(), 0);
            for (&stop, saved) in stops.iter().zip(coordinates.iter_mut()) {
                let stop = stop as usize;
                for (&place, pair) in places[start..stop].iter().zip(heights[start..].windows(2)) {
                    let fall = simd.splat_f64s(pair[0] - pair[1]);
                    let totals = slopes.vectors_mut::<S>().iter_mut().zip(sums.vectors_mut::<S>());
                    for ((slope, sum), &row) in totals.zip(rows[place as usize].vectors::<S>()) {
                        *slope = simd.add_f64s(*slope, row);
                        *sum = simd.mul_add_e_f64s(fall, *slope, *sum);
                    }
                }
                (*saved, start) = (sums, stop);
            }
            for (overlap, hinge) in overlaps.iter_mut().zip(coordinates.iter()) {
                overlap.with_itself += hinge.dot(simd, hinge);
                overlap.with_line += hinge.dot(simd, &sums);
            }
        }
    }
}
