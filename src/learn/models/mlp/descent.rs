//! One step of gradient descent on one batch.
//!
//! A step has two phases. Blocks of rows go forward and back through the network; then blocks of
//! weights each sum their gradient over the whole batch and move. No sum crosses blocks, so idle
//! threads can take any of them.

use pulp::Simd;
use rayon::prelude::*;

use super::adam::{Step, Update};
use super::grid::Grid;
use super::network::{Network, PASS_ROWS, Pass};
use super::params::Loss;
use super::product::{Columns, Row, multiply};
use super::sparse::{ActiveDeltas, SPAN, SparseGradient};

/// Rows of weights that move together: a multiple of every tile's height.
const WEIGHT_ROWS: usize = 48;

/// Multiply-adds in a forward pass below which waking another thread costs more than it saves.
const WORTH_SHARING: usize = 2_000_000;

/// What training keeps beside the weights of a layer.
struct LayerState {
    /// For each row of the batch, the slope of the loss with respect to the layer's sums.
    deltas: Grid,
    gradient: Grid,
    means: Grid,
    squares: Grid,
}

pub struct Descent<S> {
    network: Network<S>,
    loss: Loss,
    transposes: Vec<Grid>,
    passes: Vec<Pass>,
    states: Vec<LayerState>,
    shared: bool,
}

impl<S: Simd> Descent<S> {
    pub fn new(network: Network<S>, loss: Loss, batch_size: usize) -> Self {
        let state = |layer: &Grid| {
            let zeros = |height| Grid::zeros(height, layer.width(), S::F32_LANES);
            let [gradient, means, squares] = [layer.height(); 3].map(zeros);
            LayerState { deltas: zeros(batch_size), gradient, means, squares }
        };
        let weights: usize = network.layers.iter().map(|layer| layer.values().len()).sum();
        Self {
            loss,
            transposes: network.empty_transposes(),
            passes: (0..batch_size.div_ceil(PASS_ROWS)).map(|_| Pass::new(&network)).collect(),
            states: network.layers.iter().map(state).collect(),
            shared: weights * batch_size >= WORTH_SHARING,
            network,
        }
    }

    pub fn network(&self) -> &Network<S> {
        &self.network
    }

    /// The last step's gradient for one layer.
    #[cfg(test)]
    pub fn gradient(&self, layer: usize) -> &Grid {
        &self.states[layer].gradient
    }

    /// Returns the batch's total loss before the step.
    pub fn step(&mut self, rows: &[Row], target: &[f32], step: Step) -> f64 {
        let total = self.propagate(rows, target);
        self.update(rows, step);
        total
    }

    fn propagate(&mut self, rows: &[Row], target: &[f32]) -> f64 {
        let Self { network, transposes, passes, states, .. } = self;
        network.transpose_into(transposes);
        let mut deltas: Vec<_> = states
            .iter_mut()
            .map(|state| {
                let stride = state.deltas.stride();
                state.deltas.values_mut()[..rows.len() * stride].chunks_mut(PASS_ROWS * stride)
            })
            .collect();
        let objective = (self.loss, 1.0 / rows.len() as f32);
        let blocks = passes.iter_mut().zip(rows.chunks(PASS_ROWS).zip(target.chunks(PASS_ROWS)));
        let blocks = blocks
            .map(|block| (block, deltas.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>()));
        let totals = map_blocks(self.shared, blocks, |((pass, (rows, target)), mut deltas)| {
            pass.forward(network, rows);
            pass.backward(network.simd, transposes, objective, target, &mut deltas)
        });
        totals.iter().sum()
    }

    fn update(&mut self, rows: &[Row], step: Step) {
        let simd = self.network.simd;
        for (index, (layer, state)) in
            self.network.layers.iter_mut().zip(&mut self.states).enumerate()
        {
            let mut below = Vec::new();
            if index > 0 {
                below.reserve(rows.len());
                for (pass, rows) in self.passes.iter().zip(rows.chunks(PASS_ROWS)) {
                    below.extend(
                        pass.activations[index - 1].rows().take(rows.len()).map(Row::dense),
                    );
                }
            }
            let rows = if index > 0 { &below } else { rows };
            let stride = layer.stride();
            let LayerState { deltas, gradient, means, squares } = state;
            let active = ActiveDeltas::of(deltas, rows.len(), layer.height());
            let height = if active.is_some() { SPAN } else { WEIGHT_ROWS };
            let [weights, gradient, means, squares] = [layer, gradient, means, squares]
                .map(|grid| grid.values_mut().chunks_mut(height * stride));
            let blocks = (0..).step_by(height).zip(weights.zip(gradient).zip(means.zip(squares)));
            map_blocks(self.shared, blocks, |(first, ((weights, gradient), (means, squares)))| {
                let inputs = first..first + weights.len() / stride;
                match active.as_ref().filter(|_| inputs.len() == SPAN) {
                    Some(active) => {
                        simd.vectorize(SparseGradient { active, rows, first, out: gradient })
                    }
                    None => multiply(simd, Columns::new(rows, inputs), deltas, gradient),
                }
                let biases = if first == 0 { stride } else { 0 };
                for (part, step) in
                    [(0..biases, step.without_decay()), (biases..weights.len(), step)]
                {
                    simd.vectorize(Update {
                        step,
                        gradient: &gradient[part.clone()],
                        weights: &mut weights[part.clone()],
                        means: &mut means[part.clone()],
                        squares: &mut squares[part],
                    });
                }
            });
        }
    }
}

fn map_blocks<B: Send, T: Send>(
    shared: bool,
    blocks: impl Iterator<Item = B>,
    work: impl Fn(B) -> T + Send + Sync,
) -> Vec<T> {
    if shared {
        blocks.collect::<Vec<_>>().into_par_iter().map(work).collect()
    } else {
        blocks.map(work).collect()
    }
}
