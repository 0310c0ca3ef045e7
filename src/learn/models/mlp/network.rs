//! The weights, and the passes of some rows through them.

use pulp::Simd;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::params::Loss;
use super::product::{Row, Rows, multiply};
use crate::learn::random::Rng;

/// The most rows in one [`Pass`].
pub const PASS_ROWS: usize = 64;

/// A layer without padding: a row of `units` biases, and then a row of weights for each input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedLayer {
    pub units: usize,
    pub weights: Vec<f32>,
}

impl SavedLayer {
    /// Glorot's uniform weights and zero biases, as in Keras.
    pub fn random(inputs: usize, units: usize, rng: &mut Rng) -> Self {
        let limit = (6.0 / (inputs + units) as f32).sqrt();
        let mut weights = vec![0.0; units];
        weights.extend((0..inputs * units).map(|_| limit * (2.0 * rng.f32() - 1.0)));
        Self { units, weights }
    }
}

pub struct Network<S> {
    pub simd: S,
    /// Laid out as in [`SavedLayer`].
    pub layers: Vec<Grid>,
}

impl<S: Simd> Network<S> {
    pub fn load(simd: S, saved: &[SavedLayer]) -> Self {
        let pad = |SavedLayer { units, weights }: &SavedLayer| {
            let mut layer = Grid::zeros(weights.len() / units, *units, S::F32_LANES);
            for (row, weights) in layer.rows_mut().zip(weights.chunks_exact(*units)) {
                row[..*units].copy_from_slice(weights);
            }
            layer
        };
        Self { simd, layers: saved.iter().map(pad).collect() }
    }

    pub fn save(&self) -> Vec<SavedLayer> {
        let trim = |layer: &Grid| {
            let rows: Vec<_> = layer.rows().map(|row| &row[..layer.width()]).collect();
            SavedLayer { units: layer.width(), weights: rows.concat() }
        };
        self.layers.iter().map(trim).collect()
    }

    pub fn predict(&self, rows: &[Row]) -> Vec<f32> {
        let mut outputs = vec![0.0; rows.len()];
        let blocks = outputs.par_chunks_mut(PASS_ROWS).zip(rows.par_chunks(PASS_ROWS));
        blocks.with_min_len(8).for_each_init(
            || Pass::new(self),
            |pass, (outputs, rows)| {
                pass.forward(self, rows);
                outputs.iter_mut().zip(pass.outputs()).for_each(|(slot, output)| *slot = output);
            },
        );
        outputs
    }

    /// Room for [`Self::transpose_into`].
    pub fn empty_transposes(&self) -> Vec<Grid> {
        self.layers[1..]
            .iter()
            .map(|layer| Grid::zeros(layer.width(), layer.height() - 1, S::F32_LANES))
            .collect()
    }

    /// Writes the transposed weights of every layer but the first, without the biases.
    pub fn transpose_into(&self, transposes: &mut [Grid]) {
        for (layer, transpose) in self.layers[1..].iter().zip(transposes) {
            let stride = transpose.stride();
            let transpose = transpose.values_mut();
            for (input, weights) in layer.rows().skip(1).enumerate() {
                for (unit, &weight) in weights[..layer.width()].iter().enumerate() {
                    transpose[unit * stride + input] = weight;
                }
            }
        }
    }
}

/// What a few rows leave at each layer on their way through the network.
pub struct Pass {
    /// Each layer's values before the ReLU.
    sums: Vec<Grid>,
    /// For each hidden layer, the 1 that multiplies the next biases and then the values after the ReLU.
    pub activations: Vec<Grid>,
}

impl Pass {
    pub fn new<S: Simd>(network: &Network<S>) -> Self {
        let hidden = &network.layers[..network.layers.len() - 1];
        Self {
            sums: network
                .layers
                .iter()
                .map(|layer| Grid::zeros(PASS_ROWS, layer.width(), S::F32_LANES))
                .collect(),
            activations: hidden
                .iter()
                .map(|layer| Grid::zeros(PASS_ROWS, layer.stride() + 1, S::F32_LANES))
                .collect(),
        }
    }

    pub fn forward<S: Simd>(&mut self, network: &Network<S>, rows: &[Row]) {
        let simd = network.simd;
        for (index, (layer, sums)) in network.layers.iter().zip(&mut self.sums).enumerate() {
            let mut below = Vec::new();
            if index > 0 {
                below.extend(self.activations[index - 1].rows().take(rows.len()).map(Row::dense));
            }
            let inputs =
                Rows { rows: if index > 0 { &below } else { rows }, width: layer.height() };
            let filled = &mut sums.values_mut()[..rows.len() * layer.stride()];
            multiply(simd, inputs, layer, filled);
            if let Some(activations) = self.activations.get_mut(index) {
                simd.vectorize(
                    #[inline(always)]
                    || rectify(simd, sums, activations, rows.len()),
                );
            }
        }
    }

    fn outputs(&self) -> impl Iterator<Item = f32> {
        self.sums[self.sums.len() - 1].rows().map(|row| row[0])
    }

    /// Sets `deltas`, for each layer, to the slopes of `weight` times the loss with respect to the
    /// layer's sums. Returns the total loss.
    pub fn backward<S: Simd>(
        &self,
        simd: S,
        transposes: &[Grid],
        (loss, weight): (Loss, f32),
        target: &[f32],
        deltas: &mut [&mut [f32]],
    ) -> f64 {
        let mut total = 0.0;
        let last = deltas[transposes.len()].chunks_exact_mut(S::F32_LANES);
        for ((delta, output), target) in last.zip(self.outputs()).zip(target) {
            total += loss.value(output - target);
            delta[0] = weight * loss.slope(output - target);
        }
        for (index, transpose) in transposes.iter().enumerate().rev() {
            let (lower, upper) = deltas.split_at_mut(index + 1);
            let above: Vec<_> =
                upper[0].chunks_exact(self.sums[index + 1].stride()).map(Row::dense).collect();
            let above = Rows { rows: &above, width: transpose.height() };
            multiply(simd, above, transpose, lower[index]);
            simd.vectorize(
                #[inline(always)]
                || {
                    for (delta, &sum) in lower[index].iter_mut().zip(self.sums[index].values()) {
                        *delta = if sum > 0.0 { *delta } else { 0.0 };
                    }
                },
            );
        }
        total
    }
}

#[inline(always)]
fn rectify<S: Simd>(simd: S, sums: &Grid, activations: &mut Grid, count: usize) {
    for (row, activation) in sums.rows().zip(activations.rows_mut()).take(count) {
        for (slot, &sum) in
            S::as_mut_simd_f32s(&mut activation[1..]).0.iter_mut().zip(S::as_simd_f32s(row).0)
        {
            *slot = simd.max_f32s(sum, simd.splat_f32s(0.0));
        }
        activation[0] = 1.0;
    }
}
