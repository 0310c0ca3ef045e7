//! Points rounded to an integer grid, where distances are cheap and exact.

use bytemuck::cast;
use rayon::prelude::*;

use super::lanes::{Kernel, LANES, Lanes, Level, Pair, vectorized};
use super::points::Points;

/// No point is farther from the origin than this many steps, so that differences of coordinates fit in
/// 16 bits and squared distances in 30.
const RADIUS: f64 = 16_000.0;
/// The centre is the mean of about this many points. Any centre is correct; a good one makes steps fine.
const CENTRE_SAMPLE: usize = 128;
/// The least number of points that are worth a task.
pub const TASK: usize = 256;
/// The points that meet a panel together, so that each of its loads serves them all.
const BATCH: usize = 4;

/// Adding this leaves the nearest integer in the low bits, which vectorises where `as i16` does not.
const SHIFT: f64 = (3u64 << 51) as f64;

/// Points with 16-bit coordinates, one after another.
pub struct Grid {
    /// The length of each point, padded with a zero if it has an odd number of coordinates.
    pairs: usize,
    values: Vec<Pair>,
}

impl Grid {
    pub fn zeros(points: usize, width: usize) -> Self {
        let pairs = width.div_ceil(2);
        Self { pairs, values: vec![[0; 2]; points * pairs] }
    }

    /// Rounds `members`, which are at least two. Also gives the slack: in steps, the most by which a
    /// distance on the grid can differ from that in f64.
    pub fn round(level: Level, points: &Points, members: &[usize]) -> (Self, f64) {
        let centre = centre(points, members);
        let offsets = members.par_iter().with_min_len(TASK).map(|&point| {
            vectorized!(level, |_| sum_of_squares(
                points.get(point),
                &centre,
                |value, centre| value - centre
            ))
        });
        // Rounding moves a point by at most half a cell's diagonal.
        let scale =
            (RADIUS - (points.width() as f64).sqrt()) / offsets.reduce(|| 0.0, f64::max).sqrt();

        let mut grid = Self::zeros(members.len(), points.width());
        let errors =
            grid.par_points_mut().zip(members).with_min_len(TASK).map(|(rounded, &point)| {
                vectorized!(level, |_| round_point(points.get(point), &centre, scale, rounded))
            });
        let error = errors.reduce(|| 0.0, f64::max).sqrt();
        // Both ends of a distance move. The excess covers f64 rounding, here and in the exact distance,
        // which is below `2 * RADIUS * (width + 4) * EPSILON` steps.
        (grid, 2.0 * error + 0.01)
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.pairs
    }

    pub fn width(&self) -> usize {
        2 * self.pairs
    }

    #[inline(always)]
    fn pairs(&self, point: usize) -> &[Pair] {
        &self.values[point * self.pairs..][..self.pairs]
    }

    #[inline(always)]
    pub fn point(&self, point: usize) -> &[i16] {
        self.pairs(point).as_flattened()
    }

    pub fn par_points_mut(&mut self) -> rayon::slice::ChunksExactMut<'_, i16> {
        self.values.as_flattened_mut().par_chunks_exact_mut(2 * self.pairs)
    }

    /// The dot products of each of some points with the points of a panel.
    #[inline(always)]
    pub fn dots<K: Kernel>(
        &self,
        simd: K,
        points: [usize; BATCH],
        panel: &[Lanes],
    ) -> [Lanes; BATCH] {
        let panel = &panel[..self.pairs];
        let rows = [
            self.pairs(points[0]),
            self.pairs(points[1]),
            self.pairs(points[2]),
            self.pairs(points[3]),
        ];
        let mut dots = [Lanes::splat(0); BATCH];
        for (index, &column) in panel.iter().enumerate() {
            for (dot, row) in dots.iter_mut().zip(rows) {
                *dot = dot.add(simd, column.dot_pairs(simd, Lanes::splat_pair(row[index])));
            }
        }
        dots
    }
}

/// Splits `points` for [`Grid::dots`]. The last batch repeats its last point; the count says how many are real.
#[inline(always)]
pub fn batches(points: &[usize]) -> impl Iterator<Item = ([usize; BATCH], usize)> {
    points
        .chunks(BATCH)
        .map(|batch| (std::array::from_fn(|index| batch[index.min(batch.len() - 1)]), batch.len()))
}

fn centre(points: &Points, members: &[usize]) -> Vec<f64> {
    // Summing offsets from one point keeps the digits of data that lies far from zero.
    let origin = points.get(members[0]);
    let sample = members.iter().step_by(members.len().div_ceil(CENTRE_SAMPLE));
    let share = 1.0 / sample.len() as f64;
    let mut sums = vec![0.0; origin.len()];
    for &point in sample {
        for ((sum, value), origin) in sums.iter_mut().zip(points.get(point)).zip(origin) {
            *sum += value - origin;
        }
    }
    origin.iter().zip(sums).map(|(origin, sum)| origin + sum * share).collect()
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

/// A grid held both by point and by panel: [`LANES`] points side by side, the last panel padded with zeros.
pub struct Panels {
    grid: Grid,
    columns: Vec<Lanes>,
    /// The squared length of each point.
    norms: Vec<Lanes>,
}

impl Panels {
    /// Takes the points of `source` in the given order.
    pub fn new(level: Level, source: &Grid, order: &[usize]) -> Self {
        let (pairs, panels) = (source.pairs, order.len().div_ceil(LANES));
        let mut grid = Grid::zeros(order.len(), source.width());
        let mut columns = vec![Lanes::default(); panels * pairs];
        let parts = (
            order.par_chunks(LANES),
            grid.values.par_chunks_mut(LANES * pairs),
            columns.par_chunks_mut(pairs),
        );
        let fill = |(order, rows, columns): (&[usize], &mut [Pair], &mut [Lanes])| {
            for (lane, (&point, row)) in
                order.iter().zip(rows.chunks_exact_mut(pairs)).enumerate().take(LANES)
            {
                row.copy_from_slice(source.pairs(point));
                for (column, &pair) in columns.iter_mut().zip(&*row) {
                    column.0[lane] = cast(pair);
                }
            }
            vectorized!(level, |simd| {
                let mut norms = Lanes::splat(0);
                for &column in &*columns {
                    norms = norms.add(simd, column.dot_pairs(simd, column));
                }
                norms
            })
        };
        let norms = parts.into_par_iter().with_min_len(TASK / LANES).map(fill).collect();
        Self { grid, columns, norms }
    }

    #[inline(always)]
    pub fn panel(&self, panel: usize) -> &[Lanes] {
        &self.columns[panel * self.grid.pairs..][..self.grid.pairs]
    }

    /// The sum of the squared lengths of all points.
    pub fn inertia(&self) -> i64 {
        self.norms.iter().flat_map(|norms| norms.0).map(i64::from).sum()
    }

    /// The squared distances from each of some points to the points of a panel.
    #[inline(always)]
    pub fn distances<K: Kernel>(
        &self,
        simd: K,
        points: [usize; BATCH],
        panel: usize,
    ) -> [Lanes; BATCH] {
        let mut values = self.grid.dots(simd, points, self.panel(panel));
        for (value, point) in values.iter_mut().zip(points) {
            let norms = self.norms[panel]
                .add(simd, Lanes::splat(self.norms[point / LANES].0[point % LANES]));
            *value = norms.sub(simd, value.add(simd, *value));
        }
        values
    }
}
