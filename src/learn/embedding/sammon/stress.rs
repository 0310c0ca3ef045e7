//! The distances between all points, and the stress of a map with its gradient.
//!
//! A map is one slice that holds every point's first coordinate, then every point's second, and so on.

use std::array::from_fn;
use std::ops::Range;

use faer::Mat;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::learn::Matrix;
use crate::learn::linalg::add_product;
use crate::learn::simd::Arch;
use crate::learn::stats::mean;

/// The points of one task: a multiple of every vector's lanes.
const STRIP: usize = 48;
/// The optimiser weighs a pair as if it were at least this share of the mean distance apart. Near
/// duplicates would otherwise be springs so stiff that nothing else could move.
const SOFTENING: f64 = 1e-3;
/// About the shortest distance that f32 resolves on a map whose spread is 1.
pub const RESOLUTION: f64 = 1e-6;

/// The distances from some points to all earlier ones.
struct Strip {
    points: Range<usize>,
    /// A row of [`Self::width`] for each point. Zero marks what is not a pair.
    distances: Vec<f32>,
}

impl Strip {
    fn width(&self) -> usize {
        self.points.start + STRIP
    }

    fn rows(&self) -> impl Iterator<Item = (usize, &[f32])> {
        self.points.clone().zip(self.distances.chunks_exact(self.width()))
    }
}

pub struct Stress {
    strips: Vec<Strip>,
    /// The rows that each point stands for, padded with zeros to whole strips.
    counts: Vec<f32>,
    points: usize,
    /// The sum of the distances between rows.
    total: f64,
    shortest: f32,
}

impl Stress {
    /// Makes a point of each group of equal rows, and measures distances in multiples of `unit`.
    pub fn new(features: &Matrix, groups: &[&[usize]], unit: f64) -> Self {
        let means: Vec<f64> = features.columns().iter().map(|column| mean(column)).collect();
        let value = |point: usize, column: usize| features.column(column)[groups[point][0]];
        let centred = Mat::from_fn(groups.len(), features.width(), |point, column| {
            (value(point, column) - means[column]) / unit
        });
        let mut norms = vec![0.0; groups.len()];
        for column in 0..features.width() {
            norms
                .iter_mut()
                .zip(centred.col_as_slice(column))
                .for_each(|(norm, value)| *norm += value * value);
        }
        let plain = |a: usize, b: usize| -> f64 {
            (0..features.width())
                .map(|column| ((value(a, column) - value(b, column)) / unit).powi(2))
                .sum()
        };
        let mut counts: Vec<f32> = groups.iter().map(|rows| rows.len() as f32).collect();
        counts.resize(groups.len().next_multiple_of(STRIP), 0.0);

        let measure = |start: usize| {
            let (points, width) = (start..groups.len().min(start + STRIP), start + STRIP);
            let mut dots = Mat::zeros(points.end, points.len());
            add_product(
                dots.as_mut(),
                1.0,
                centred.get(..points.end, ..),
                centred.get(points.clone(), ..).transpose(),
            );
            let (mut distances, mut total) = (vec![0.0; points.len() * width], 0.0);
            for (point, row) in points.clone().zip(distances.chunks_exact_mut(width)) {
                for (other, (distance, dot)) in
                    row[..point].iter_mut().zip(dots.col_as_slice(point - start)).enumerate()
                {
                    let scale = norms[point] + norms[other];
                    let squared = scale - 2.0 * dot;
                    // For a close pair the subtraction has cancelled too many digits.
                    *distance = if squared > 1e-7 * scale { squared } else { plain(point, other) }
                        .sqrt() as f32;
                    total += f64::from(counts[point] * counts[other]) * f64::from(*distance);
                }
            }
            (Strip { points, distances }, total)
        };
        let (strips, totals): (Vec<_>, Vec<f64>) =
            (0..groups.len()).into_par_iter().step_by(STRIP).map(measure).unzip();
        let total = totals.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let pairs = (features.rows() * (features.rows() - 1) / 2) as f64;
        Self {
            strips,
            counts,
            points: groups.len(),
            total,
            shortest: (SOFTENING * total / pairs) as f32,
        }
    }

    /// For each point, the second derivative of the stress if all its pairs pulled along one line.
    pub fn curvatures(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.points];
        for (point, row) in self.strips.iter().flat_map(Strip::rows) {
            let mut own = 0.0;
            for ((sum, distance), count) in sums[..point].iter_mut().zip(row).zip(&self.counts) {
                let weight = self.counts[point] * count / distance.max(self.shortest);
                *sum += weight;
                own += weight;
            }
            sums[point] = own;
        }
        sums.iter().map(|&sum| 2.0 * f64::from(sum) / self.total).collect()
    }

    /// Puts each point that is within [`RESOLUTION`] of an earlier one on the nearest such. The stress
    /// divides by their distance, so it would blow up the rounding errors that now part them.
    pub fn join_twins(&self, map: &mut [f64]) {
        for (point, row) in self.strips.iter().flat_map(Strip::rows) {
            let twins = (0..point).filter(|&other| f64::from(row[other]) < RESOLUTION);
            if let Some(twin) = twins.min_by(|&a, &b| row[a].total_cmp(&row[b])) {
                map.chunks_mut(self.points).for_each(|axis| axis[point] = axis[twin]);
            }
        }
    }

    /// Sammon's stress, in f64 and without softening.
    pub fn exact(&self, map: &[f64]) -> f64 {
        let of_row = |(point, row): (usize, &[f32])| {
            let mut squares = vec![0.0; point];
            for axis in map.chunks(self.points) {
                squares
                    .iter_mut()
                    .zip(axis)
                    .for_each(|(square, other)| *square += (axis[point] - other).powi(2));
            }
            let pairs =
                squares.iter().zip(row).zip(&self.counts).filter(|&((_, &wanted), _)| wanted > 0.0);
            let terms = pairs.map(|((square, &wanted), &count)| {
                f64::from(count) * (square.sqrt() - f64::from(wanted)).powi(2) / f64::from(wanted)
            });
            f64::from(self.counts[point]) * terms.sum::<f64>()
        };
        let sums: Vec<f64> =
            self.strips.par_iter().map(|strip| strip.rows().map(of_row).sum()).collect();
        sums.iter().sum::<f64>() / self.total
    }

    /// The softened stress of a map in `D` dimensions, and its gradient.
    pub fn with_gradient<const D: usize>(&self, level: Arch, map: &[f64]) -> (f64, Vec<f64>) {
        let axes: [Vec<f32>; D] = from_fn(|axis| {
            let mut values: Vec<f32> = map[axis * self.points..][..self.points]
                .iter()
                .map(|&value| value as f32)
                .collect();
            values.resize(self.counts.len(), 0.0);
            values
        });
        // The longest strips go first, so that the threads finish together.
        let strips = self.strips.par_iter().rev().with_max_len(1);
        let parts: Vec<_> = strips
            .map(|strip| level.dispatch(Pairs { stress: self, strip, axes: &axes }))
            .collect();
        let (mut value, mut gradient) = (0.0, vec![0.0; map.len()]);
        let scale = 2.0 / self.total;
        for (sum, slopes) in parts {
            value += sum;
            for (totals, slopes) in gradient.chunks_mut(self.points).zip(slopes) {
                totals
                    .iter_mut()
                    .zip(slopes)
                    .for_each(|(total, slope)| *total += scale * f64::from(slope));
            }
        }
        (value / self.total, gradient)
    }
}

/// Sums the stress over the pairs of a strip, and half its gradient for both ends of each.
struct Pairs<'a, const D: usize> {
    stress: &'a Stress,
    strip: &'a Strip,
    axes: &'a [Vec<f32>; D],
}

impl<const D: usize> WithSimd for Pairs<'_, D> {
    type Output = (f64, [Vec<f32>; D]);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { stress, strip, axes } = self;
        let (zero, shortest) = (simd.splat_f32s(0.0), simd.splat_f32s(stress.shortest));
        let (mut total, mut slopes) = (0.0, from_fn(|_| vec![0.0; strip.width()]));
        for (point, row) in strip.rows() {
            let length = point.div_ceil(S::F32_LANES);
            let (row, counts) =
                (&S::as_simd_f32s(row).0[..length], &S::as_simd_f32s(&stress.counts).0[..length]);
            let others: [_; D] = from_fn(|axis| &S::as_simd_f32s(&axes[axis]).0[..length]);
            let theirs: [_; D] = slopes
                .each_mut()
                .map(|slopes: &mut Vec<f32>| &mut S::as_mut_simd_f32s(slopes).0[..length]);
            let here: [_; D] = from_fn(|axis| simd.splat_f32s(axes[axis][point]));
            let count = simd.splat_f32s(stress.counts[point]);
            let (mut sum, mut own) = (zero, [zero; D]);
            for at in 0..length {
                // Starting above zero keeps points on one spot from dividing by it.
                let (mut gaps, mut squared) = (here, simd.splat_f32s(1e-18));
                for (gap, others) in gaps.iter_mut().zip(others) {
                    *gap = simd.sub_f32s(*gap, others[at]);
                    squared = simd.mul_add_e_f32s(*gap, *gap, squared);
                }
                let (distance, wanted) = (simd.sqrt_f32s(squared), row[at]);

                let pairs = simd.select_f32s(
                    simd.greater_than_f32s(wanted, zero),
                    simd.mul_f32s(count, counts[at]),
                    zero,
                );
                // Dividing by the square lets the division run beside the root, and not after it.
                let weight =
                    simd.div_f32s(pairs, simd.mul_f32s(squared, simd.max_f32s(wanted, shortest)));
                let strain = simd.mul_f32s(simd.sub_f32s(distance, wanted), distance);
                let pull = simd.mul_f32s(weight, strain);
                sum = simd.mul_add_e_f32s(pull, strain, sum);
                for axis in 0..D {
                    own[axis] = simd.mul_add_e_f32s(pull, gaps[axis], own[axis]);
                    theirs[axis][at] =
                        simd.negate_mul_add_e_f32s(pull, gaps[axis], theirs[axis][at]);
                }
            }
            total += f64::from(simd.reduce_sum_f32s(sum));
            for (slopes, own) in slopes.iter_mut().zip(own) {
                slopes[point] += simd.reduce_sum_f32s(own);
            }
        }
        (total, slopes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_lanes_agree_with_one_lane() {
        let columns =
            [1.0, 2.0, 3.0].map(|rate| (0..70).map(|row| (rate * f64::from(row)).sin()).collect());
        let rows: Vec<usize> = (0..70).collect();
        let stress =
            Stress::new(&Matrix::from_columns(&columns), &rows.chunks(1).collect::<Vec<_>>(), 1.0);
        let axes =
            [1.5f32, 2.5].map(|rate| (0..2 * STRIP).map(|row| (rate * row as f32).cos()).collect());
        let pairs = || Pairs { stress: &stress, strip: &stress.strips[1], axes: &axes };
        let (wide, plain) = (pairs().with_simd(pulp::Scalar512b), pairs().with_simd(pulp::Scalar));
        assert!((wide.0 / plain.0 - 1.0).abs() < 1e-5);
        assert!(
            wide.1
                .concat()
                .iter()
                .zip(plain.1.concat())
                .all(|(a, b)| (a - b).abs() < 1e-4 * (1.0 + b.abs()))
        );
    }
}
