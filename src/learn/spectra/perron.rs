//! The leading eigenvector of a matrix that is not negative off its diagonal.
//!
//! Inverse iteration with a shift just above the largest eigenvalue. `shift - A` is then an
//! M-matrix, whose Cholesky factors solve by adding positive terms only. So components come out
//! positive and keep their relative accuracy however small they are, which they would not if they
//! were transformed back from the tridiagonal form.

use pulp::Simd;

use super::lanes::{Lanes, triangle};

/// The relative change of every component in the last step. The error left is smaller again by the
/// ratio of the shift's margin to the gap below the eigenvalue.
const SETTLED: f64 = 1e-8;
/// Two are usual. A step gains about twelve digits, so these reach the smallest of numbers.
const MAX_STEPS: usize = 30;

/// Destroys the normalised, packed `matrix`, whose eigenvalues are the ascending `values`. The
/// vector lies in `scratch`, which is at least three times as long.
#[inline(always)]
pub fn vector<'a, S: Simd, const K: usize>(
    matrix: &mut [Lanes<S, K>],
    values: &[Lanes<S, K>],
    scratch: &'a mut [Lanes<S, K>],
) -> &'a [Lanes<S, K>] {
    let (n, zero, one) = (values.len(), values[0].splat(0.0), values[0].splat(1.0));
    let (vector, rest) = scratch.split_at_mut(n);
    let (next, rest) = rest.split_at_mut(n);
    let inverses = &mut rest[..n];

    // More than the error of the eigenvalue, so that the shifted matrix is definite.
    let norm = values[n - 1].max(values[0].abs()).max(one);
    let margin = norm * zero.splat((256 + 4 * n) as f64 * f64::EPSILON);
    let shift = values[n - 1] + margin;
    for m in (0..n).rev() {
        let (above, row) = matrix.split_at_mut(triangle(m));
        let inverse = one / (shift - row[m]).max(margin * zero.splat(0.5));
        inverses[m] = inverse;
        for i in (0..m).rev() {
            let factor = row[i] * inverse;
            for (entry, &other) in above[triangle(i)..][..=i].iter_mut().zip(&row[..=i]) {
                *entry = factor.mul_add(other, *entry);
            }
        }
    }

    vector.fill(one);
    let mut active = one.above(zero);
    for _ in 0..MAX_STEPS {
        next.copy_from_slice(vector);
        for m in (0..n).rev() {
            let solved = next[m] * inverses[m];
            next[m] = solved;
            for (x, &entry) in next[..m].iter_mut().zip(&matrix[triangle(m)..]) {
                *x = entry.mul_add(solved, *x);
            }
        }
        let mut square = zero;
        for m in 0..n {
            let mut sum = zero;
            for (&x, &entry) in next[..m].iter().zip(&matrix[triangle(m)..]) {
                sum = entry.mul_add(x, sum);
            }
            next[m] = sum.mul_add(inverses[m], next[m]);
            square = next[m].mul_add(next[m], square);
        }
        let (to_unit, mut excess) = (one / square.sqrt(), zero);
        for (old, &new) in vector.iter_mut().zip(next.iter()) {
            let new = active.select(new * to_unit, *old);
            excess = excess.max(new.abs().neg_mul_add(zero.splat(SETTLED), (new - *old).abs()));
            *old = new;
        }
        active = excess.above(zero);
        if !active.any() {
            break;
        }
    }
    vector
}
