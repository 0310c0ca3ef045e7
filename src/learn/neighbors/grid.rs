//! Points rounded to an integer grid, where distances are cheap and exact.

use rayon::prelude::*;

use super::lanes::{Level, vectorized};
use super::points::Points;

/// No point is farther from the origin than this many steps, so that differences of coordinates fit in
/// 16 bits and squared distances in 30.
const RADIUS: f64 = 16_000.0;
/// The most points that the centre is taken from. It only has to lie among them.
const CENTRE_SAMPLE: usize = 64;
/// The least number of points that are worth a task.
pub const TASK: usize = 256;
/// Adding this leaves the nearest integer in the low bits, which vectorises where `as i16` does not.
const SHIFT: f64 = (3u64 << 51) as f64;

/// In the radius that holds 99% of the points, how far out a point is an outlier.
const HORIZON: f64 = 4.0;

/// What becomes of points so far out that they would make the grid coarse for the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Outliers {
    Kept,
    /// Moved straight in to the [`HORIZON`]. That can only shorten distances, so the grid still
    /// bounds them from below.
    DrawnIn,
}

#[derive(Clone, Copy)]
pub struct Fineness {
    pub steps_a_unit: f64,
    /// In steps, the most by which rounding can change a distance.
    pub slack: f64,
}

/// Points with 16-bit coordinates, one after another.
pub struct Grid {
    /// Padded with zeros to a multiple of four, which is what a tile takes at a time.
    width: usize,
    values: Vec<i16>,
}

impl Grid {
    pub fn zeros(points: usize, width: usize) -> Self {
        let width = width.next_multiple_of(4);
        Self { width, values: vec![0; points * width] }
    }

    /// Rounds `members`, which are at least two.
    pub fn round(
        level: Level,
        points: &Points,
        members: &[usize],
        outliers: Outliers,
    ) -> (Self, Fineness) {
        let centre = centre(points, members);
        let offset = |&point: &usize| {
            vectorized!(level, |_| sum_of_squares(
                points.get(point),
                &centre,
                |value, centre| value - centre
            ))
            .sqrt()
        };
        let offsets: Vec<f64> = members.par_iter().with_min_len(TASK).map(offset).collect();
        let mut radius = offsets.iter().copied().fold(0.0, f64::max);
        if outliers == Outliers::DrawnIn {
            let bulk =
                *offsets.clone().select_nth_unstable_by(offsets.len() * 99 / 100, f64::total_cmp).1;
            radius = radius.min(HORIZON * bulk);
        }
        // Rounding moves a point by up to half a cell's diagonal, and a reach adds four times that.
        let scale = (RADIUS - 2.0 * (points.width() as f64).sqrt()) / radius;

        let mut grid = Self::zeros(members.len(), points.width());
        let each = grid.values.par_chunks_exact_mut(grid.width).zip(members).zip(offsets);
        let errors = each.with_min_len(TASK).map(|((rounded, &point), offset)| {
            let scale = scale * (radius / offset).min(1.0);
            vectorized!(level, |_| round_point(points.get(point), &centre, scale, rounded))
        });
        let error = errors.reduce(|| 0.0, f64::max).sqrt();
        // Both ends of a distance move. The excess covers f64 rounding, here and in the exact distance,
        // which is below `2 * RADIUS * (width + 4) * EPSILON` steps.
        (grid, Fineness { steps_a_unit: scale, slack: 2.0 * error + 0.01 })
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn point(&self, point: usize) -> &[i16] {
        &self.values[point * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn values(&self) -> &[i16] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [i16] {
        &mut self.values
    }

    pub fn points_mut(&mut self) -> impl Iterator<Item = &mut [i16]> {
        self.values.chunks_exact_mut(self.width)
    }

    pub fn transposed(&self) -> Self {
        let mut columns = Self::zeros(self.width, self.len());
        for (index, column) in columns.points_mut().enumerate() {
            column
                .iter_mut()
                .zip(self.values.chunks_exact(self.width))
                .for_each(|(value, point)| *value = point[index]);
        }
        columns
    }
}

/// The median of each column, which turns most of a sparse column into zeros that tiles can skip.
fn centre(points: &Points, members: &[usize]) -> Vec<f64> {
    let sample = members.iter().step_by(members.len().div_ceil(CENTRE_SAMPLE).max(8));
    let sample: Vec<_> = sample.map(|&point| points.get(point)).collect();
    let median = |column: usize| {
        let mut values: Vec<f64> = sample.iter().map(|point| point[column]).collect();
        *values.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1
    };
    (0..points.width()).map(median).collect()
}

#[inline(always)]
pub fn nearest_integer(value: f64) -> i16 {
    (value + SHIFT).to_bits() as i16
}

/// Returns the square of the distance that the point moved.
#[inline(always)]
fn round_point(values: &[f64], centre: &[f64], scale: f64, rounded: &mut [i16]) -> f64 {
    for ((rounded, value), centre) in rounded.iter_mut().zip(values).zip(centre) {
        *rounded = nearest_integer((value - centre) * scale);
    }
    sum_of_squares(values, centre, |value, centre| {
        let steps = (value - centre) * scale;
        steps - ((steps + SHIFT) - SHIFT)
    })
}

#[inline(always)]
fn sum_of_squares(values: &[f64], centre: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((blocks, rest), (centre_blocks, centre_rest)) =
        (values.as_chunks::<8>(), centre.as_chunks::<8>());
    let mut totals = [0.0; 8];
    for (block, centre) in blocks.iter().zip(centre_blocks) {
        for lane in 0..8 {
            totals[lane] += term(block[lane], centre[lane]).powi(2);
        }
    }
    let rest = rest.iter().zip(centre_rest).map(|(&value, &centre)| term(value, centre).powi(2));
    totals.iter().sum::<f64>() + rest.sum::<f64>()
}
