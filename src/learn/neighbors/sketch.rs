//! A few coordinates for each point that keep most of every distance and can add almost nothing to it.
//!
//! The axes are rough principal components. Their quality changes only the speed: the projection is
//! divided by a bound on how much they can stretch a vector, worked out from their integer values.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::{Grid, TASK, nearest_integer};
use super::lanes::{Kernel, LANES, Lanes, Level, vectorized};
use super::tiles::{BATCH, Panels};

/// A sketch has a multiple of this many axes.
pub const AXIS_STEP: usize = 8;
/// The length of a unit vector in integers. Its product with a vector up to 2^17 long fits in an `i32`.
const AXIS_LENGTH: f32 = 16_000.0;
/// The most points that the axes are fitted to, and the length that each is given. No column of the
/// sample is then longer than 2^17.
const SAMPLE: usize = 2048;
const SAMPLE_LENGTH: f32 = 2048.0;
const ITERATIONS: usize = 4;

/// Projects `grid` on `axes` leading axes. No distance grows by more than [`slack`].
pub fn project(level: Level, grid: &Grid, axes: usize) -> Grid {
    let basis = leading_axes(level, grid, axes);
    let scale = 1.0 / stretch(level, &basis);
    let mut sketch = Grid::zeros(grid.len(), axes);
    sketch.values_mut().par_chunks_mut(TASK * axes).enumerate().for_each(|(task, values)| {
        let points = task * TASK..task * TASK + values.len() / axes;
        let products = products(level, grid, points, &basis);
        vectorized!(level, |_| {
            for (row, products) in
                values.chunks_mut(axes).zip(products.chunks(axes.next_multiple_of(LANES)))
            {
                let parts = row
                    .as_chunks_mut::<AXIS_STEP>()
                    .0
                    .iter_mut()
                    .zip(products.as_chunks::<AXIS_STEP>().0);
                for (part, products) in parts {
                    *part = std::array::from_fn(|axis| {
                        nearest_integer(f64::from(products[axis]) * scale)
                    });
                }
            }
        });
    });
    sketch
}

/// Rounding moves each end of a distance by at most half a step along each axis.
pub fn slack(axes: usize) -> f64 {
    (axes as f64).sqrt() + 0.01
}

/// An upper bound on the largest singular value, by Gershgorin's theorem on the Gram matrix.
fn stretch(level: Level, basis: &Panels) -> f64 {
    let gram = products(level, basis.grid(), 0..basis.len(), basis);
    let rows = gram.chunks(basis.len().next_multiple_of(LANES));
    rows.map(|row| row.iter().map(|&entry| f64::from(entry).abs()).sum()).fold(1.0, f64::max).sqrt()
}

/// The dot products of some points with all of `axes`: a row for each point, padded to whole panels.
fn products(level: Level, grid: &Grid, points: Range<usize>, axes: &Panels) -> Vec<i32> {
    let panels = axes.len().div_ceil(LANES);
    let mut products = vec![[0; LANES]; points.len() * panels];
    vectorized!(level, |simd| {
        for (first, rows) in points.clone().step_by(BATCH).zip(products.chunks_mut(BATCH * panels))
        {
            let batch = std::array::from_fn(|index| (first + index).min(points.end - 1));
            for panel in 0..panels {
                for (row, Lanes(dots)) in
                    rows.chunks_mut(panels).zip(axes.tile_with(grid, panel).dots(simd, batch))
                {
                    row[panel] = dots;
                }
            }
        }
    });
    products.into_flattened()
}

/// Subspace iteration on a sample. An axis is zero if the sample has no room for it.
fn leading_axes(level: Level, grid: &Grid, count: usize) -> Panels {
    let size = (grid.len() / 12).clamp(2 * count, SAMPLE).min(grid.len());
    let sampled = |index: usize| grid.point(index * grid.len() / size);
    let mut mean = vec![0.0; grid.width().next_multiple_of(LANES)];
    for index in 0..size {
        mean.iter_mut()
            .zip(sampled(index))
            .for_each(|(mean, &step)| *mean += f32::from(step) * (size as f32).recip());
    }
    let point = |index: usize| {
        let mut values = mean.clone();
        values
            .iter_mut()
            .zip(sampled(index))
            .for_each(|(value, &step)| *value = f32::from(step) - *value);
        values
    };
    // Points count by direction alone, or the axes would aim at the few outliers.
    let mut sample = Grid::zeros(size, grid.width());
    for (index, rounded) in sample.points_mut().enumerate() {
        round_direction(level, &mut point(index), SAMPLE_LENGTH, rounded);
    }
    let columns = sample.transposed();

    let mut axes: Vec<_> = (0..count).map(|axis| point(axis * size / count)).collect();
    for _ in 0..ITERATIONS {
        orthonormalise(level, &mut axes);
        let mut scores = images(level, &sample, &mut axes);
        axes = images(level, &columns, &mut scores);
    }
    // A second pass removes what rounding leaves of the earlier axes in a nearly dependent one.
    orthonormalise(level, &mut axes);
    orthonormalise(level, &mut axes);
    as_panels(level, &mut axes, grid.width())
}

/// The product of `matrix` with each of `vectors`, up to a factor each.
fn images(level: Level, matrix: &Grid, vectors: &mut [Vec<f32>]) -> Vec<Vec<f32>> {
    let products =
        products(level, matrix, 0..matrix.len(), &as_panels(level, vectors, matrix.width()));
    let mut images = vec![vec![0.0; matrix.len().next_multiple_of(LANES)]; vectors.len()];
    for (index, image) in images.iter_mut().enumerate() {
        for (value, row) in
            image.iter_mut().zip(products.chunks_exact(vectors.len().next_multiple_of(LANES)))
        {
            *value = row[index] as f32;
        }
    }
    images
}

fn as_panels(level: Level, vectors: &mut [Vec<f32>], width: usize) -> Panels {
    let mut grid = Grid::zeros(vectors.len(), width);
    for (rounded, vector) in grid.points_mut().zip(vectors) {
        round_direction(level, vector, AXIS_LENGTH, rounded);
    }
    Panels::of(level, grid)
}

fn round_direction(level: Level, values: &mut [f32], length: f32, rounded: &mut [i16]) {
    vectorized!(level, |simd| {
        normalise(simd, values);
        for (rounded, &value) in rounded.iter_mut().zip(&*values) {
            *rounded = nearest_integer(f64::from(value * length));
        }
    });
}

fn orthonormalise(level: Level, axes: &mut [Vec<f32>]) {
    vectorized!(level, |simd| for index in 0..axes.len() {
        let (done, later) = axes.split_at_mut(index + 1);
        normalise(simd, &mut done[index]);
        for axis in later {
            remove_component(simd, axis, &done[index]);
        }
    });
}

#[inline(always)]
fn remove_component<K: Kernel>(simd: K, values: &mut [f32], unit: &[f32]) {
    let overlap = simd.splat_f32s(dot(simd, values, unit));
    for (value, &unit) in K::as_mut_simd_f32s(values).0.iter_mut().zip(K::as_simd_f32s(unit).0) {
        *value = simd.sub_f32s(*value, simd.mul_f32s(overlap, unit));
    }
}

#[inline(always)]
fn normalise(simd: impl Kernel, values: &mut [f32]) {
    let length = dot(simd, values, values).sqrt();
    let scale = if length > 1e-5 { 1.0 / length } else { 0.0 };
    values.iter_mut().for_each(|value| *value *= scale);
}

/// All `f32` vectors here are padded with zeros to whole panels.
#[inline(always)]
fn dot<K: Kernel>(simd: K, a: &[f32], b: &[f32]) -> f32 {
    let mut totals = simd.splat_f32s(0.0);
    for (&a, &b) in K::as_simd_f32s(a).0.iter().zip(K::as_simd_f32s(b).0) {
        totals = simd.add_f32s(totals, simd.mul_f32s(a, b));
    }
    simd.reduce_sum_f32s(totals)
}
