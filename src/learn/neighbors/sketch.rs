//! A few coordinates for each point that keep most of every distance and can add almost nothing to it.
//!
//! The axes are rough principal components. Their quality changes only the speed: the projection is
//! divided by a bound on how much they can stretch a vector, worked out from their integer values.

use rayon::prelude::*;

use super::grid::{Grid, Panels, TASK, batches, nearest_integer};
use super::lanes::{LANES, Level, vectorized};

/// The length of an axis in integers; its product with a point of the grid fits in 29 bits.
const AXIS_LENGTH: f32 = 16_384.0;
const ITERATIONS: usize = 2;

/// Projects `grid` on `axes` leading axes. No distance grows by more than [`slack`].
pub fn project(level: Level, grid: &Grid, axes: usize) -> Grid {
    let directions = vectorized!(level, |_| leading_axes(grid, axes));
    let mut basis = Grid::zeros(axes, grid.width());
    basis.par_points_mut().zip(&directions).with_min_len(TASK).for_each(|(axis, direction)| {
        axis.iter_mut()
            .zip(direction)
            .for_each(|(entry, value)| *entry = (value * AXIS_LENGTH) as i16);
    });
    let scale = 1.0 / vectorized!(level, |_| stretch(&basis));
    let basis = Panels::new(level, &basis, &(0..axes).collect::<Vec<_>>());

    let mut sketch = Grid::zeros(grid.len(), axes);
    let mut rows: Vec<_> = sketch.par_points_mut().collect();
    rows.par_chunks_mut(TASK).enumerate().for_each(|(task, rows)| {
        let points: Vec<usize> = (task * TASK..).take(rows.len()).collect();
        vectorized!(level, |simd| for panel in 0..axes.div_ceil(LANES) {
            for (batch, _) in batches(&points) {
                for (point, dots) in
                    batch.into_iter().zip(grid.dots(simd, batch, basis.panel(panel)))
                {
                    for (coordinate, dot) in
                        rows[point % TASK][panel * LANES..].iter_mut().zip(dots.0)
                    {
                        *coordinate = nearest_integer(f64::from(dot) * scale);
                    }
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
#[inline(always)]
fn stretch(basis: &Grid) -> f64 {
    let mut largest = 1;
    for axis in 0..basis.len() {
        let mut sum = 0;
        for other in 0..basis.len() {
            let products = basis.point(axis).iter().zip(basis.point(other));
            sum +=
                i64::from(products.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>().abs());
        }
        largest = largest.max(sum);
    }
    (largest as f64).sqrt()
}

/// Subspace iteration on a sample. Each axis has unit length, or is zero if the sample has no room for it.
#[inline(always)]
fn leading_axes(grid: &Grid, count: usize) -> Vec<Vec<f32>> {
    let size = (grid.len() / 24).clamp(4 * count, 2048);
    let mut sample = Vec::new();
    for point in (0..grid.len()).step_by(grid.len().div_ceil(size)) {
        let mut values: Vec<f32> =
            grid.point(point).iter().map(|&value| f32::from(value)).collect();
        values.resize(grid.width().next_multiple_of(LANES), 0.0);
        // Without this the axes would point at the few outliers.
        normalise(&mut values);
        sample.push(values);
    }

    let mut axes: Vec<_> =
        (0..count).map(|axis| sample[axis * sample.len() / count].clone()).collect();
    orthonormalise(&mut axes);
    for _ in 0..ITERATIONS {
        for axis in &mut axes {
            let mut image = vec![0.0; axis.len()];
            for point in &sample {
                add_multiple(&mut image, dot(point, axis), point);
            }
            *axis = image;
        }
        orthonormalise(&mut axes);
    }
    axes
}

#[inline(always)]
fn orthonormalise(axes: &mut [Vec<f32>]) {
    for index in 0..axes.len() {
        let (done, rest) = axes.split_at_mut(index);
        let axis = &mut rest[0];
        // A second pass removes what rounding leaves of the earlier axes in a nearly dependent one.
        for _ in 0..2 {
            for earlier in &*done {
                let overlap = dot(axis, earlier);
                add_multiple(axis, -overlap, earlier);
            }
            normalise(axis);
        }
    }
}

#[inline(always)]
fn normalise(values: &mut [f32]) {
    let length = dot(values, values).sqrt();
    let scale = if length > 1e-5 { 1.0 / length } else { 0.0 };
    values.iter_mut().for_each(|value| *value *= scale);
}

#[inline(always)]
fn add_multiple(values: &mut [f32], factor: f32, other: &[f32]) {
    values.iter_mut().zip(other).for_each(|(value, other)| *value += factor * other);
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut totals = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            totals[lane] += a[lane] * b[lane];
        }
    }
    totals.iter().sum()
}
