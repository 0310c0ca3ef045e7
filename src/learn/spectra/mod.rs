//! Eigenvalues and shortest paths for the small matrices of molecules, solved side by side.
//!
//! The matrices are too small to vectorise one at a time, but they have one size, so each takes a
//! lane. A lane that has converged is frozen while the others go on, so no bit of a result depends
//! on which other matrices were asked for.

mod lanes;
mod paths;
mod perron;
#[cfg(test)]
mod tests;
mod values;

use pulp::{Simd, WithSimd};

use super::simd;
use lanes::{Lanes, triangle};

#[derive(Clone, Debug, PartialEq)]
pub struct Spectrum {
    /// Ascending.
    pub values: Vec<f64>,
    /// The unit eigenvector of the largest value. Positive if the matrix is irreducible.
    pub leading: Vec<f64>,
}

/// The spectra of symmetric, row-major `n` by `n` matrices. `leading` is only meaningful for a
/// matrix with no negative entry off the diagonal.
pub fn spectra(n: usize, matrices: &[&[f64]]) -> Vec<Spectrum> {
    if n == 0 {
        return vec![Spectrum { values: Vec::new(), leading: Vec::new() }; matrices.len()];
    }
    simd::level().dispatch(Spectra { n, matrices })
}

/// The matrices that [`eigenvalues`] solves in the time of one.
pub const ABREAST: usize = 8;

/// The eigenvalues, in no order, of symmetric matrices of `n` rows. Each is given as its lower
/// triangle, row by row, and `n` is not 0.
pub fn eigenvalues(n: usize, triangles: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let triangles: Vec<&[f64]> = triangles.iter().map(Vec::as_slice).collect();
    simd::level().dispatch(Eigenvalues { n, triangles: &triangles })
}

/// The lowest and highest eigenvalue of the symmetric, row-major `n` by `n` matrix `off_diagonal`
/// with each of `diagonals` in place of its own. NaN if `n` is 0.
pub fn extremes(n: usize, off_diagonal: &[f64], diagonals: &[&[f64]]) -> Vec<[f64; 2]> {
    if n == 0 {
        return vec![[f64::NAN; 2]; diagonals.len()];
    }
    simd::level().dispatch(Extremes { n, off_diagonal, diagonals })
}

/// The row-major `n` by `n` lengths of the shortest paths of a graph under each set of `weights`,
/// which has a positive weight for every edge. Infinite where there is no path.
pub fn weighted_distances(n: usize, edges: &[(usize, usize)], weights: &[&[f64]]) -> Vec<Vec<f64>> {
    simd::level().dispatch(Distances { n, edges, weights })
}

struct Spectra<'a> {
    n: usize,
    matrices: &'a [&'a [f64]],
}

impl Spectra<'_> {
    #[inline(always)]
    fn run<S: Simd, const K: usize>(self, zero: Lanes<S, K>) -> Vec<Spectrum> {
        let (n, size) = (self.n, triangle(self.n));
        let mut space = vec![zero; 2 * size + 6 * n];
        let (matrix, rest) = space.split_at_mut(size);
        let (copy, rest) = rest.split_at_mut(size);
        let (values, scratch) = rest.split_at_mut(n);
        let mut spectra = Vec::with_capacity(self.matrices.len());
        for batch in self.matrices.chunks(Lanes::<S, K>::COUNT) {
            for i in 0..n {
                lanes::gather(&mut matrix[triangle(i)..][..=i], batch, i * n);
            }
            let scale = values::normalise(matrix);
            copy.copy_from_slice(matrix);
            values::solve(copy, values, scratch);
            values::sort(values);
            let leading = perron::vector(matrix, values, scratch);
            for value in values.iter_mut() {
                *value = *value * scale;
            }
            spectra.extend((0..batch.len()).map(|lane| Spectrum {
                values: lanes::extract(values, lane),
                leading: lanes::extract(leading, lane),
            }));
        }
        spectra
    }
}

struct Eigenvalues<'a> {
    n: usize,
    triangles: &'a [&'a [f64]],
}

impl Eigenvalues<'_> {
    #[inline(always)]
    fn run<S: Simd, const K: usize>(self, zero: Lanes<S, K>) -> Vec<Vec<f64>> {
        let mut space = vec![zero; triangle(self.n) + 6 * self.n];
        let (matrix, rest) = space.split_at_mut(triangle(self.n));
        let (values, scratch) = rest.split_at_mut(self.n);
        let mut found = Vec::with_capacity(self.triangles.len());
        for batch in self.triangles.chunks(Lanes::<S, K>::COUNT) {
            lanes::gather(matrix, batch, 0);
            let scale = values::normalise(matrix);
            values::solve(matrix, values, scratch);
            for value in values.iter_mut() {
                *value = *value * scale;
            }
            found.extend((0..batch.len()).map(|lane| lanes::extract(values, lane)));
        }
        found
    }
}

struct Extremes<'a> {
    n: usize,
    off_diagonal: &'a [f64],
    diagonals: &'a [&'a [f64]],
}

impl Extremes<'_> {
    /// Finds every eigenvalue: iterations that aim at the ends alone crawl when those are clustered.
    #[inline(always)]
    fn run<S: Simd, const K: usize>(self, zero: Lanes<S, K>) -> Vec<[f64; 2]> {
        let (n, size) = (self.n, triangle(self.n));
        let mut space = vec![zero; size + 6 * n];
        let (matrix, rest) = space.split_at_mut(size);
        let (values, scratch) = rest.split_at_mut(n);
        let mut extremes = Vec::with_capacity(self.diagonals.len());
        for batch in self.diagonals.chunks(Lanes::<S, K>::COUNT) {
            lanes::gather(values, batch, 0);
            for (i, &diagonal) in values.iter().enumerate() {
                let row = &mut matrix[triangle(i)..][..=i];
                for (entry, &shared) in row.iter_mut().zip(&self.off_diagonal[i * n..][..i]) {
                    *entry = zero.splat(shared);
                }
                row[i] = diagonal;
            }
            let scale = values::normalise(matrix);
            values::solve(matrix, values, scratch);
            let (mut lowest, mut highest) = (values[0], values[0]);
            for &value in values.iter() {
                (lowest, highest) = (lowest.min(value), highest.max(value));
            }
            let ends = [lowest * scale, highest * scale];
            extremes.extend((0..batch.len()).map(|lane| ends.map(|end| end.get(lane))));
        }
        extremes
    }
}

struct Distances<'a> {
    n: usize,
    edges: &'a [(usize, usize)],
    weights: &'a [&'a [f64]],
}

impl Distances<'_> {
    #[inline(always)]
    fn run<S: Simd, const K: usize>(self, zero: Lanes<S, K>) -> Vec<Vec<f64>> {
        let mut weights = vec![zero; self.edges.len()];
        let mut distances = Vec::with_capacity(self.weights.len());
        for batch in self.weights.chunks(Lanes::<S, K>::COUNT) {
            lanes::gather(&mut weights, batch, 0);
            let lengths = paths::shortest(zero, self.n, self.edges, &weights);
            distances.extend((0..batch.len()).map(|lane| lanes::extract(&lengths, lane)));
        }
        distances
    }
}

/// Runs a job with as many vectors abreast as hold a usual batch, such as Mordred's matrices, at eight lanes a
/// vector and at four.
macro_rules! abreast {
    ($job:ident -> $output:ty, $of_eight:literal, $of_four:literal) => {
        impl WithSimd for $job<'_> {
            type Output = Vec<$output>;

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
                if const { S::F64_LANES >= 8 } {
                    self.run(Lanes::<S, $of_eight>::zero(simd))
                } else {
                    self.run(Lanes::<S, $of_four>::zero(simd))
                }
            }
        }
    };
}

abreast!(Spectra -> Spectrum, 2, 3);
abreast!(Eigenvalues -> Vec<f64>, 1, 2);
abreast!(Extremes -> [f64; 2], 2, 3);
abreast!(Distances -> Vec<f64>, 1, 2);
