//! A least-squares fit that gains and loses one term at a time, each in quadratic time.

use pulp::{Simd, WithSimd};

use crate::learn::simd;

/// Whether `value` exceeds `other` by more than rounding, so that a change of unit breaks no tie.
#[inline(always)]
pub fn clearly_above(value: f64, other: f64) -> bool {
    value > other * (1.0 + 1e-7)
}

/// The fit is held as the inverse of the terms' triangular factor, which loses half as many digits
/// to nearly dependent terms as the inverse of their Gram matrix would.
#[derive(Clone)]
pub struct LeastSquares {
    /// Directions whose outer products sum to the inverse Gram matrix, as weights of the terms.
    /// Until a term is removed they are orthonormal. Missing weights are zero.
    directions: Vec<Vec<f64>>,
    /// The caller's number for each term, in no particular order.
    pub labels: Vec<usize>,
    pub coefficients: Vec<f64>,
    /// The sum of squared residuals.
    pub error: f64,
}

impl LeastSquares {
    /// A fit without terms, of a target whose sum of squares is `error`.
    pub fn new(error: f64) -> Self {
        Self { directions: Vec::new(), labels: Vec::new(), coefficients: Vec::new(), error }
    }

    /// A vector's coordinates along the directions, from its `products` with the terms.
    pub fn coordinates(&self, products: &[f64]) -> Vec<f64> {
        self.directions.iter().map(|weights| dot(weights, &products[..weights.len()])).collect()
    }

    /// Adds a term that has `coordinates` along the directions so far and `length` along a new one,
    /// on which the target's coordinate is `reach`. All additions come before any removal.
    pub fn add(&mut self, label: usize, coordinates: &[f64], length: f64, reach: f64) {
        let mut weights = vec![0.0; self.labels.len()];
        for (direction, coordinate) in self.directions.iter().zip(coordinates) {
            add_scaled(&mut weights[..direction.len()], -coordinate / length, direction);
        }
        weights.push(1.0 / length);
        self.coefficients.push(0.0);
        add_scaled(&mut self.coefficients, reach, &weights);
        self.directions.push(weights);
        self.labels.push(label);
        self.error = (self.error - reach * reach).max(0.0);
    }

    /// The place of the term whose removal adds the least error, and that error. Of equals, the last.
    pub fn weakest(&self) -> Option<(usize, f64)> {
        let mut variances = vec![0.0; self.labels.len()];
        for direction in &self.directions {
            variances.iter_mut().zip(direction).for_each(|(sum, weight)| *sum += weight * weight);
        }
        let costs = self.coefficients.iter().zip(variances).map(|(c, variance)| c * c / variance);
        costs
            .enumerate()
            .reduce(|best, next| if clearly_above(next.1, best.1) { best } else { next })
    }

    /// Removes the term at `place` and refits the others.
    pub fn remove(&mut self, place: usize) {
        let size = self.labels.len();
        let mut covariances = vec![0.0; size];
        for direction in self.directions.iter().filter(|direction| direction.len() > place) {
            add_scaled(&mut covariances[..direction.len()], direction[place], direction);
        }
        let (variance, coefficient) = (covariances[place], self.coefficients[place]);
        for direction in self.directions.iter_mut().filter(|direction| direction.len() > place) {
            direction.resize(size, 0.0);
            let factor = -direction[place] / variance;
            add_scaled(direction, factor, &covariances);
            direction.swap_remove(place);
        }
        add_scaled(&mut self.coefficients, -coefficient / variance, &covariances);
        self.coefficients.swap_remove(place);
        self.labels.swap_remove(place);
        self.error += coefficient * coefficient / variance;
    }

    /// Each term's label and coefficient, by label.
    pub fn solution(&self) -> Vec<(usize, f64)> {
        let mut terms: Vec<_> =
            self.labels.iter().copied().zip(self.coefficients.clone()).collect();
        terms.sort_by_key(|term| term.0);
        terms
    }
}

/// The inner product of two slices of one length.
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);

    impl WithSimd for Dot<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let (left, right) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
            let mut sum = simd.splat_f64s(0.0);
            for (&a, &b) in left.0.iter().zip(right.0) {
                sum = simd.mul_add_e_f64s(a, b, sum);
            }
            left.1.iter().zip(right.1).fold(simd.reduce_sum_f64s(sum), |sum, (a, b)| sum + a * b)
        }
    }

    simd::level().dispatch(Dot(left, right))
}

/// Adds `factor * values` to `sums`.
pub fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    simd::level().dispatch(
        #[inline(always)]
        move || sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value),
    );
}
