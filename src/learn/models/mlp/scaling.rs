//! Brings features and targets of any offset and unit into the range where a network learns.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use crate::learn::Subset;
use crate::learn::matrix::is_constant;
use crate::learn::stats::{Scale, extremes, in_unit, safe_unit};

/// No training row lies further than this from the origin of an input.
///
/// A column that is non-zero in a few molecules (the padding of a Coulomb matrix, a rare element)
/// has z-scores near the square root of the row count. Weights fitted to those few rows can
/// spoil the prediction for the next such molecule, so these columns are shrunk.
const WIDEST_INPUT: f64 = 10.0;

/// A column with this share of its rows at its lowest value is measured from there, not from its
/// mean, so that those rows are zeros that cost no arithmetic.
const SPARSE_SHARE: f64 = 0.1;

/// New rows are held within this, so that f32 sums stay finite.
const INPUT_LIMIT: f32 = 1e6;

/// Z-scores of values of any magnitude.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// A power of two that keeps squares from overflowing or underflowing; 1 for ordinary values.
    unit: f64,
    scale: Scale,
}

impl Scaling {
    pub fn of(values: &[f64]) -> Self {
        Self::within(values, extremes(values))
    }

    fn within(values: &[f64], extremes: [f64; 2]) -> Self {
        let unit = safe_unit(extremes);
        Self { unit, scale: Scale::of(&in_unit(values, unit)) }
    }

    /// The scaling of a feature, and the number of rows that it makes zero.
    fn of_input(values: &[f64]) -> (Self, usize) {
        let [lowest, highest] = extremes(values);
        let Self { unit, scale } = Self::within(values, [lowest, highest]);
        let zeros = values.iter().filter(|&&value| value == lowest).count();
        let (lowest, highest) = (lowest / unit, highest / unit);
        let is_sparse = zeros > 1 && zeros as f64 >= SPARSE_SHARE * values.len() as f64;
        let origin = if is_sparse { lowest } else { scale.mean };
        let deviation = scale.deviation.max((highest - origin).max(origin - lowest) / WIDEST_INPUT);
        (Self { unit, scale: Scale { mean: origin, deviation } }, if is_sparse { zeros } else { 0 })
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

/// The columns that the network reads, each with its scaling. The sparsest come last, so that rows end in zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs(Vec<(usize, Scaling)>);

impl Inputs {
    pub fn fit(features: &Subset) -> Self {
        let scalings = features
            .map_columns(|values| (!is_constant(values)).then(|| Scaling::of_input(values)));
        let mut inputs: Vec<_> =
            (0..).zip(scalings).filter_map(|(column, scaling)| Some((column, scaling?))).collect();
        inputs.sort_by_key(|&(_, (_, zeros))| zeros);
        Self(inputs.into_iter().map(|(column, (scaling, _))| (column, scaling)).collect())
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// The scaled rows, each after the 1 that multiplies the biases.
    pub fn encode(&self, features: &Subset, rows: Range<usize>) -> Grid {
        /// Rows transposed at a time: few enough that the lines being written stay in the cache.
        const BLOCK: usize = 256;
        let mut grid = Grid::zeros(rows.len(), self.width() + 1, 1);
        let stride = grid.stride();
        grid.values_mut().par_chunks_mut(BLOCK * stride).enumerate().for_each(|(index, block)| {
            let first = rows.start + index * BLOCK;
            let part = first..rows.end.min(first + BLOCK);
            let (mut scores, mut buffer) = ([0.0; BLOCK], Vec::new());
            for (input, &(column, scaling)) in (1..).zip(&self.0) {
                // Scoring apart from the scattered stores lets it run in vectors.
                for (score, &value) in
                    scores.iter_mut().zip(features.read(column, part.clone(), &mut buffer))
                {
                    *score = (scaling.score(value) as f32).clamp(-INPUT_LIMIT, INPUT_LIMIT);
                }
                block
                    .chunks_exact_mut(stride)
                    .zip(&scores)
                    .for_each(|(row, &score)| row[input] = score);
            }
            block.chunks_exact_mut(stride).for_each(|row| row[0] = 1.0);
        });
        grid
    }
}
