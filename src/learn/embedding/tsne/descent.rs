//! Gradient descent with momentum, a gain for each coordinate (Jacobs 1988) and early exaggeration.
//!
//! The learning rate grows with the number of rows, and falls with the exaggeration.

use std::array::from_fn;

use super::TsneMap;
use super::affinities::Affinities;
use super::forces::Field;
use super::tree::{Point, Tree};
use crate::learn::{Progress, simd};

/// A stage of the descent.
#[derive(Clone, Copy)]
struct Phase {
    /// The factor on attraction.
    exaggeration: f32,
    momentum: f32,
}

const EARLY: Phase = Phase { exaggeration: 12.0, momentum: 0.8 };
const LATE: Phase = Phase { exaggeration: 1.0, momentum: 0.9 };
const MOST_EARLY_STEPS: usize = 250;
const LONGEST_STEP: f32 = 5.0;
/// The spread of the map at the start, and the least extent that an axis may shrink to.
const SMALLEST: f32 = 1e-4;
/// The opening angle of [`Tree::walk`] during the descent.
pub const ANGLE: f32 = 0.35;
/// The same for the divergence that is reported, which is then good to about 1e-3.
const FINAL_ANGLE: f32 = 0.05;
const STEPS_PER_TREE: usize = 8;

/// The points, and the two views of them that the forces need.
pub struct Layout<const D: usize> {
    pub points: Vec<Point<D>>,
    positions: Vec<[f32; D]>,
    tree: Tree<D>,
}

impl<const D: usize> Layout<D> {
    pub fn new(columns: &[Vec<f64>], scale: f32) -> Self {
        let positions: Vec<[f32; D]> = (0..columns[0].len())
            .map(|row| from_fn(|axis| scale * columns[axis][row] as f32))
            .collect();
        let at_rest =
            |(row, &position)| Point { position, velocity: [0.0; D], gain: [1.0; D], row };
        Self {
            points: (0..).zip(&positions).map(at_rest).collect(),
            positions,
            tree: Tree::default(),
        }
    }

    /// Brings the views up to date, with a new shape for the tree if `reshape` is set.
    pub fn field<'a>(&'a mut self, affinities: &'a Affinities, reshape: bool) -> Field<'a, D> {
        if reshape {
            self.tree.rebuild(&mut self.points);
        }
        self.tree.refit(&self.points);
        self.points.iter().for_each(|point| self.positions[point.row as usize] = point.position);
        Field { affinities, tree: &self.tree, points: &self.points, positions: &self.positions }
    }

    fn step(&mut self, affinities: &Affinities, phase: Phase, reshape: bool) {
        let Phase { exaggeration, momentum } = phase;
        let (forces, similarity) = self.field(affinities, reshape).forces(simd::level(), ANGLE);
        let rate = 0.5 * self.points.len() as f32 / exaggeration;
        let repulsion = (1.0 / similarity) as f32;
        // Exaggeration shrinks data without groups toward a spot, where f32 would merge the points.
        let (centre, bounds) = self.tree.root();
        let stretch: [f32; D] =
            from_fn(|axis| (SMALLEST / (bounds.high[axis] - bounds.low[axis])).clamp(1.0, 1e3));
        for (point, force) in self.points.iter_mut().zip(forces.iter().flatten()) {
            for axis in 0..D {
                let slope =
                    exaggeration * force.attraction[axis] - repulsion * force.repulsion[axis];
                let (velocity, gain) = (point.velocity[axis], point.gain[axis]);
                let gain = std::hint::select_unpredictable(
                    slope * velocity < 0.0,
                    gain + 0.2,
                    (0.8 * gain).max(0.01),
                );
                let velocity =
                    (momentum * velocity - rate * gain * slope).clamp(-LONGEST_STEP, LONGEST_STEP);
                point.position[axis] =
                    (point.position[axis] - centre[axis] + velocity) * stretch[axis];
                (point.velocity[axis], point.gain[axis]) = (velocity * stretch[axis], gain);
            }
        }
    }
}

/// Descends from `start`, whose first column has a deviation of 1.
pub fn descend<const D: usize>(
    affinities: &Affinities,
    start: &[Vec<f64>],
    steps: usize,
    progress: &dyn Progress,
) -> TsneMap {
    let mut layout = Layout::<D>::new(start, SMALLEST);
    let early_steps = MOST_EARLY_STEPS.min(steps / 6);
    for step in 0..steps {
        let phase = if step < early_steps { EARLY } else { LATE };
        layout.step(affinities, phase, step % STEPS_PER_TREE == 0);
        progress.advance(1);
    }
    let field = layout.field(affinities, true);
    let column =
        |axis: usize| field.positions.iter().map(|position| f64::from(position[axis])).collect();
    TsneMap {
        coordinates: (0..D).map(column).collect(),
        kl: field.divergence(field.forces(simd::level(), FINAL_ANGLE).1),
    }
}
