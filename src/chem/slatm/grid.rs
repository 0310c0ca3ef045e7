//! Gaussian peaks summed on a grid.
//!
//! Peaks are gathered first and then taken through each step together. No step branches or calls the
//! maths library, so the compiler turns each into vector instructions.

use std::f64::consts::TAU;

/// The width of each peak, in ångström or radians.
const SIGMA: f64 = 0.05;
/// A grid's nominal step; it is stretched a little to end on its last point.
const STEP: f64 = 0.03;
/// The grid points that a peak covers. Beyond them it is below 1e-14 of its height.
const WINDOW: usize = 28;
const HALF: usize = WINDOW / 2;

#[derive(Default)]
pub struct Peaks {
    pub centres: Vec<f64>,
    /// Where each one's spectrum starts, and the two parts of its height.
    details: Vec<(usize, f64, f64)>,
    /// Scratch: each one's nearest grid point, and the first term and ratio of its series.
    nearest: Vec<f64>,
    starts: Vec<f64>,
    ratios: Vec<f64>,
}

impl Peaks {
    /// The peak's height at each point is `constant + varying * profile`.
    #[inline(always)]
    pub fn push(&mut self, spectrum: usize, centre: f64, constant: f64, varying: f64) {
        self.centres.push(centre);
        self.details.push((spectrum, constant, varying));
    }
}

/// Evenly spaced points.
#[derive(Debug)]
pub struct Grid {
    first: f64,
    step: f64,
    pub points: usize,
    /// The factor of a peak's height that varies along the grid.
    profile: Vec<f64>,
    /// A normalised peak that is centred on point [`HALF`] of the window.
    shape: [f64; WINDOW],
}

impl Grid {
    pub fn new(first: f64, last: f64, profile: fn(f64) -> f64) -> Self {
        let points = ((last - first) / STEP) as usize + 1;
        let step = (last - first) / (points - 1) as f64;
        let shape = |at: usize| {
            STEP / (SIGMA * TAU.sqrt())
                * (-0.5 * ((at as f64 - HALF as f64) * step / SIGMA).powi(2)).exp()
        };
        let profile = (0..points).map(|point| profile(first + point as f64 * step)).collect();
        Self { first, step, points, profile, shape: std::array::from_fn(shape) }
    }

    /// Adds the peaks, whose centres lie on the grid, to their spectra, and forgets them.
    ///
    /// Moving a Gaussian multiplies it by a geometric series, so a whole peak costs two exponentials.
    #[inline(always)]
    pub fn add(&self, peaks: &mut Peaks, spectra: &mut [f64]) {
        let Peaks { centres, details, nearest, starts, ratios } = peaks;
        for scratch in [&mut *nearest, starts, ratios] {
            scratch.resize(centres.len(), 0.0);
        }
        let sharpness = (self.step / SIGMA).powi(2);
        for ((centre, nearest), (start, ratio)) in
            centres.iter().zip(nearest.iter_mut()).zip(starts.iter_mut().zip(ratios.iter_mut()))
        {
            let place = (centre - self.first) / self.step;
            *nearest = place.round_ties_even();
            let shift = place - *nearest;
            *ratio = exp_near_zero(sharpness * shift);
            *start = exp_near_zero(-sharpness * shift * (0.5 / HALF as f64 * shift + 1.0))
                .powi(HALF as i32);
        }
        for ((&(spectrum, constant, varying), &nearest), (&start, &ratio)) in
            details.iter().zip(&*nearest).zip(starts.iter().zip(&*ratios))
        {
            let (nearest, square) = (nearest as usize, ratio * ratio);
            let mut series = [start, start * ratio, start * square, start * square * ratio];
            let mut peak = self.shape;
            for values in peak.as_chunks_mut::<4>().0 {
                for (value, term) in values.iter_mut().zip(&mut series) {
                    *value *= *term;
                    *term *= square * square;
                }
            }
            let (cells, height) = (&mut spectra[spectrum..], (constant, varying));
            match nearest.checked_sub(HALF) {
                Some(first) if first + WINDOW <= self.points => add_scaled(
                    &mut cells[first..][..WINDOW],
                    &peak,
                    &self.profile[first..][..WINDOW],
                    height,
                ),
                Some(first) => {
                    add_scaled(&mut cells[first..], &peak, &self.profile[first..], height)
                }
                None => add_scaled(cells, &peak[HALF - nearest..], &self.profile, height),
            }
        }
        centres.clear();
        details.clear();
    }
}

#[inline(always)]
fn add_scaled(cells: &mut [f64], peak: &[f64], profile: &[f64], (constant, varying): (f64, f64)) {
    for ((cell, value), factor) in cells.iter_mut().zip(peak).zip(profile) {
        *cell += value * (constant + varying * factor);
    }
}

/// Within 1e-14 for arguments up to 0.2 in size.
#[inline(always)]
fn exp_near_zero(x: f64) -> f64 {
    (1..=10u8).rev().fold(1.0, |sum, power| 1.0 + sum * x * f64::from(power).recip())
}

/// Halves the angle three times, after which the series of the arc sine is short.
#[inline(always)]
pub fn arc_cosine(cosine: f64) -> f64 {
    const TERMS: [f64; 15] = {
        let (mut terms, mut n) = ([1.0; 15], 1);
        while n < terms.len() {
            let odd = (2 * n - 1) as f64;
            terms[n] = terms[n - 1] * odd * odd / ((odd + 1.0) * (odd + 2.0));
            n += 1;
        }
        terms
    };
    let halved = |cosine: f64| (0.5 + 0.5 * cosine).sqrt();
    let quarter = halved(halved(cosine));
    let sine = halved(-cosine) / (4.0 * quarter * halved(quarter));
    8.0 * sine * TERMS.iter().rev().fold(0.0, |sum, term| sum * (sine * sine) + term)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_equal_the_library() {
        for x in
            (-1000..=1000).map(|step| f64::from(step) / 1000.0).chain([1.0 - 1e-14, 1e-14 - 1.0])
        {
            assert!((arc_cosine(x) - x.acos()).abs() < 1e-13, "{x}");
            assert!((exp_near_zero(0.2 * x) - (0.2 * x).exp()).abs() < 1e-14, "{x}");
        }
    }
}
