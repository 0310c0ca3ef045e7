//! Rows copied out of their columns, and the distance between two of them.

use std::ops::{Add, Mul, Range, Sub};

use pulp::Simd;

use crate::learn::{LearnError, Matrix};

/// Rows are padded with zeros to a multiple of this, which fills every kind of vector.
const PADDING: usize = 16;

/// The precision in which rows are held.
pub trait Real:
    Copy
    + Send
    + Sync
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    const ZERO: Self;
    const INFINITY: Self;

    fn round_from(value: f64) -> Self;

    fn root(self) -> Self;

    /// For two rows of [`Rows`]. The order of the sum depends on the width of the vectors.
    fn squared_distance<S: Simd>(simd: S, left: &[Self], right: &[Self]) -> Self;

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if other < self { other } else { self }
    }
}

macro_rules! real {
    ($real:ty, $vectors:ident, $splat:ident, $add:ident, $sub:ident, $mul_add:ident, $sum:ident) => {
        impl Real for $real {
            const ZERO: Self = 0.0;
            const INFINITY: Self = <$real>::INFINITY;

            #[inline(always)]
            fn round_from(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn squared_distance<S: Simd>(simd: S, left: &[Self], right: &[Self]) -> Self {
                let (left, left_rest) = S::$vectors(left).0.as_chunks::<4>();
                let (right, right_rest) = S::$vectors(right).0.as_chunks::<4>();
                // Four sums hide the latency of the multiply-add.
                let mut sums = [simd.$splat(0.0); 4];
                for (left, right) in left.iter().zip(right) {
                    for (sum, (&left, &right)) in sums.iter_mut().zip(left.iter().zip(right)) {
                        let gap = simd.$sub(left, right);
                        *sum = simd.$mul_add(gap, gap, *sum);
                    }
                }
                for (&left, &right) in left_rest.iter().zip(right_rest) {
                    let gap = simd.$sub(left, right);
                    sums[0] = simd.$mul_add(gap, gap, sums[0]);
                }
                simd.$sum(simd.$add(simd.$add(sums[0], sums[1]), simd.$add(sums[2], sums[3])))
            }
        }
    };
}

real!(f32, as_simd_f32s, splat_f32s, add_f32s, sub_f32s, mul_add_e_f32s, reduce_sum_f32s);
real!(f64, as_simd_f64s, splat_f64s, add_f64s, sub_f64s, mul_add_e_f64s, reduce_sum_f64s);

/// Padded rows, one after another.
#[derive(Clone)]
pub struct Rows<T> {
    values: Vec<T>,
    stride: usize,
}

impl<T: Real> Rows<T> {
    pub fn zeros(count: usize, width: usize) -> Self {
        let stride = width.max(1).next_multiple_of(PADDING);
        Self { values: vec![T::ZERO; count * stride], stride }
    }

    /// Some rows of `features`, less `origin`.
    pub fn copy(features: &Matrix, origin: &[f64], range: Range<usize>) -> Self {
        let mut rows = Self::zeros(range.len(), features.width());
        // Several columns at a time, so that their cache misses overlap and each write fills more of a line.
        let (bands, rest) = features.columns().as_chunks::<8>();
        for (band, columns) in bands.iter().enumerate() {
            rows.fill(8 * band, columns, origin, range.clone());
        }
        for (index, &column) in (8 * bands.len()..).zip(rest) {
            rows.fill(index, &[column], origin, range.clone());
        }
        rows
    }

    fn fill<const N: usize>(
        &mut self,
        first: usize,
        columns: &[&[f64]; N],
        origin: &[f64],
        range: Range<usize>,
    ) {
        let (parts, origin) =
            (columns.map(|column| &column[range.clone()]), &origin[first..first + N]);
        for (at, row) in (0..range.len()).zip(self.values.chunks_exact_mut(self.stride)) {
            let values: [T; N] =
                std::array::from_fn(|column| T::round_from(parts[column][at] - origin[column]));
            row[first..first + N].copy_from_slice(&values);
        }
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.stride
    }

    /// The length of a row with its padding.
    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &[T] {
        &self.values[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values[row * self.stride..][..self.stride]
    }

    pub fn push(&mut self, row: &[T]) {
        self.values.extend_from_slice(row);
    }
}

/// A point amid the rows that outliers do not move: the median of a few values of each column.
pub fn middle(features: &Matrix) -> Vec<f64> {
    let median = |column: &&[f64]| {
        let mut sample: [f64; 9] = std::array::from_fn(|at| column[at * column.len() / 9]);
        *sample.select_nth_unstable_by(4, f64::total_cmp).1
    };
    features.columns().iter().map(median).collect()
}

pub fn out_of_range() -> LearnError {
    LearnError::Numerical {
        cause: "a feature is missing or so large that distances cannot be computed".into(),
        remedy: "drop or scale such features with a `prune` or `zscore` stage",
    }
}
