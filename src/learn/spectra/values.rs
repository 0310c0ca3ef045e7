//! All eigenvalues of symmetric matrices: Householder reduction, then root-free QL.

use pulp::Simd;

use super::lanes::{Lanes, triangle};

/// An off-diagonal entry whose square is below this is dropped, which moves no eigenvalue by more
/// than the entry: 1e-14 of a normalised matrix.
const CONVERGED: f64 = 1e-28;
/// The least square of an off-diagonal entry. With this floor, far below rounding, a sweep can pass
/// through a split in the matrix, so all lanes sweep the same rows.
const COUPLING: f64 = 1e-40;
/// A square that counts as zero even beside `COUPLING`, though their product does not underflow.
const TINY: f64 = 1e-100;
/// For one eigenvalue, as in EISPACK. Two or three are usual.
const MAX_SWEEPS: usize = 30;

/// Divides by the power of two that brings the largest entry between 1 and 2, and returns it.
#[inline(always)]
pub fn normalise<S: Simd, const K: usize>(matrix: &mut [Lanes<S, K>]) -> Lanes<S, K> {
    let mut largest = matrix[0].splat(f64::MIN_POSITIVE);
    for entry in matrix.iter() {
        largest = largest.max(entry.abs());
    }
    // Infinity has the bits of the exponent and no others.
    let scale = largest.and(largest.splat(f64::INFINITY));
    let inverse = scale.splat(1.0) / scale;
    for entry in matrix {
        *entry = *entry * inverse;
    }
    scale
}

/// The unordered eigenvalues of a normalised, packed `matrix`, which is destroyed. `scratch` is five
/// times as long as `values`.
#[inline(always)]
pub fn solve<S: Simd, const K: usize>(
    matrix: &mut [Lanes<S, K>],
    values: &mut [Lanes<S, K>],
    scratch: &mut [Lanes<S, K>],
) {
    let (squares, scratch) = scratch.split_at_mut(values.len());
    tridiagonalise(matrix, values, squares, scratch);
    for first in 0..values.len() - 1 {
        deflate(&mut values[first..], &mut squares[first..]);
    }
}

/// Householder's reduction from the last row up. `squares[i]` becomes the square of the entry that
/// joins `i - 1` and `i`.
///
/// A reflection subtracts `u w' + w u'`. That is put off until the pass that multiplies by the next
/// reflector `v`, so each step reads the matrix once.
#[inline(always)]
fn tridiagonalise<S: Simd, const K: usize>(
    matrix: &mut [Lanes<S, K>],
    diagonal: &mut [Lanes<S, K>],
    squares: &mut [Lanes<S, K>],
    scratch: &mut [Lanes<S, K>],
) {
    let (n, zero) = (diagonal.len(), matrix[0].splat(0.0));
    scratch[..2 * n].fill(zero);
    let (mut u, rest) = scratch.split_at_mut(n);
    let (w, rest) = rest.split_at_mut(n);
    let (mut v, p) = rest.split_at_mut(n);
    for m in (0..n).rev() {
        let row = &matrix[triangle(m)..][..=m];
        let mut square = zero;
        for j in 0..m {
            v[j] = u[m].neg_mul_add(w[j], w[m].neg_mul_add(u[j], row[j]));
            square = v[j].mul_add(v[j], square);
        }
        diagonal[m] = (u[m] + u[m]).neg_mul_add(w[m], row[m]);
        squares[m] = square;
        if m < 2 {
            continue;
        }
        let norm = square.sqrt().with_sign(v[m - 1]);
        let half_length = norm.mul_add(v[m - 1], square);
        let beta = square.above(zero.splat(TINY)).select(zero.splat(1.0) / half_length, zero);
        v[m - 1] = v[m - 1] + norm;

        for i in 0..m {
            let row = &mut matrix[triangle(i)..][..=i];
            let (u, w, v, p) = (&u[..=i], &w[..=i], &v[..=i], &mut p[..=i]);
            let (ui, wi, vi) = (u[i], w[i], v[i]);
            row[i] = (ui + ui).neg_mul_add(wi, row[i]);
            let mut sum = row[i] * vi;
            for j in 0..i {
                let entry = ui.neg_mul_add(w[j], wi.neg_mul_add(u[j], row[j]));
                row[j] = entry;
                sum = entry.mul_add(v[j], sum);
                p[j] = entry.mul_add(vi, p[j]);
            }
            p[i] = sum;
        }
        let mut product = zero;
        for j in 0..m {
            product = p[j].mul_add(v[j], product);
        }
        let along = product * (beta * zero.splat(0.5));
        for j in 0..m {
            w[j] = along.neg_mul_add(v[j], p[j]) * beta;
        }
        std::mem::swap(&mut u, &mut v);
    }
}

/// Sweeps until `diagonal[0]` is an eigenvalue: the QL of Pal, Walker and Kahan with Wilkinson's
/// shift (LAPACK's `dsterf`), rearranged so that a rotation takes one division instead of three.
#[inline(always)]
fn deflate<S: Simd, const K: usize>(diagonal: &mut [Lanes<S, K>], squares: &mut [Lanes<S, K>]) {
    let (last, zero) = (diagonal.len() - 1, diagonal[0].splat(0.0));
    let (one, tiny) = (zero.splat(1.0), zero.splat(TINY));
    let squares = &mut squares[..=last];
    for _ in 0..MAX_SWEEPS {
        let active = squares[1].above(zero.splat(CONVERGED));
        if !active.any() {
            break;
        }
        let active = active.bits();
        let half = (diagonal[1] - diagonal[0]) * zero.splat(0.5);
        let root = half.mul_add(half, squares[1]).sqrt().with_sign(half);
        let shift = diagonal[0] - squares[1] / (half + root);

        // `cos` and `sin` are the rotation's squares, and `p` is the square of the pivot.
        let (mut cos, mut sin) = (one, zero);
        let mut gamma = diagonal[last] - shift;
        let mut p = gamma.mul_add(gamma, tiny);
        for i in (0..last).rev() {
            let square = squares[i + 1].max(zero.splat(COUPLING));
            let r = p + square;
            if i + 1 < last {
                squares[i + 2].update(active, sin * r);
            }
            let reciprocal = one / (r * p);
            let over_r = p * reciprocal;
            let t = square.neg_mul_add(gamma, p * (diagonal[i] - shift));
            let next_gamma = t * over_r;
            let entry = gamma + diagonal[i] - next_gamma;
            diagonal[i + 1].update(active, entry);
            // After a zero pivot the general formula is 0 / 0, and its limit takes over.
            let next_p = p
                .above(zero.splat(1e20 * TINY))
                .select((t * t).mul_add(reciprocal, tiny), cos.mul_add(square, tiny));
            (cos, sin, gamma, p) = (p * over_r, square * over_r, next_gamma, next_p);
        }
        squares[1].update(active, sin * p);
        diagonal[0].update(active, shift + gamma);
    }
}

/// Insertion sort as a network, which needs no branch on a lane.
#[inline(always)]
pub fn sort<S: Simd, const K: usize>(values: &mut [Lanes<S, K>]) {
    for i in 1..values.len() {
        let mut carried = values[i];
        for value in &mut values[..i] {
            (*value, carried) = (value.min(carried), value.max(carried));
        }
        values[i] = carried;
    }
}
