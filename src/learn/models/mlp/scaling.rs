//! Brings features and targets of any offset and unit into the range where a network learns.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use crate::learn::Matrix;
use crate::learn::stats::Scale;

/// No training row lies further than this from the mean of an input.
///
/// A column that is non-zero in a few molecules (the padding of a Coulomb matrix, a rare element)
/// has z-scores near the square root of the row count. Weights fitted to those few rows would
/// wreck the prediction for the next such molecule, so these columns are shrunk.
const WIDEST_INPUT: f64 = 3.0;

/// New rows are held within this, so that f32 sums stay finite.
const INPUT_LIMIT: f64 = 1e6;

/// Z-scores, taken in units of the largest magnitude so that no square overflows or underflows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// A power of two, by which values divide exactly.
    unit: f64,
    scale: Scale,
}

impl Scaling {
    pub fn of(values: &[f64]) -> Self {
        Self::with_widest(values, f64::INFINITY)
    }

    /// Widens the deviation as far as is needed to keep every score within `widest`.
    fn with_widest(values: &[f64], widest: f64) -> Self {
        const EXPONENT_BITS: u64 = 0x7ff << 52;
        let exponent =
            values.iter().map(|value| value.to_bits() & EXPONENT_BITS).max().unwrap_or(0);
        let unit = f64::from_bits(exponent).max(f64::MIN_POSITIVE);
        let values: Vec<f64> = values.iter().map(|value| value * unit.recip()).collect();
        let Scale { mean, deviation } = Scale::of(&values);
        let furthest = values.iter().map(|value| (value - mean).abs()).fold(0.0, f64::max);
        Self { unit, scale: Scale { mean, deviation: deviation.max(furthest / widest) } }
    }

    fn score(self, value: f64) -> f64 {
        self.scale.standardise(value * self.unit.recip())
    }

    /// The score on a fixed grid, which hides the rounding noise of a change of unit even at zero.
    pub fn snapped_score(self, value: f64) -> f32 {
        const STEP: f64 = f32::EPSILON as f64;
        ((self.score(value) / STEP).round() * STEP) as f32
    }

    pub fn restore(self, score: f32) -> f64 {
        self.scale.restore(f64::from(score)) * self.unit
    }
}

/// The columns that the network reads, each with its scaling.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs(Vec<(usize, Scaling)>);

impl Inputs {
    pub fn fit(features: &Matrix) -> Self {
        let columns = features.varying_columns().into_par_iter();
        Self(
            columns
                .map(|column| (column, Scaling::with_widest(features.column(column), WIDEST_INPUT)))
                .collect(),
        )
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// The scaled rows, each ending in the 1 that multiplies the bias.
    pub fn encode(&self, features: &Matrix, rows: Range<usize>) -> Grid {
        /// Rows transposed at a time: few enough that the lines being written stay in the cache.
        const BLOCK: usize = 64;
        let mut grid = Grid::zeros(rows.len(), self.width() + 1, 1);
        let stride = grid.stride();
        grid.values_mut().par_chunks_mut(BLOCK * stride).enumerate().for_each(|(index, block)| {
            let first = rows.start + index * BLOCK;
            for (input, &(column, scaling)) in self.0.iter().enumerate() {
                for (row, &value) in
                    block.chunks_exact_mut(stride).zip(&features.column(column)[first..])
                {
                    row[input] = scaling.score(value).clamp(-INPUT_LIMIT, INPUT_LIMIT) as f32;
                }
            }
            block.chunks_exact_mut(stride).for_each(|row| row[self.width()] = 1.0);
        });
        grid
    }
}
