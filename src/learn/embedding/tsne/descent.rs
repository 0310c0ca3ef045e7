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
    /// The opening angle of [`Tree::walk`].
    angle: f32,
}

const EARLY: Phase = Phase { exaggeration: 12.0, momentum: 0.8, angle: 0.55 };
const MIDDLE: Phase = Phase { exaggeration: 1.0, momentum: 0.9, ..EARLY };
/// The last sixth of the steps, whose forces decide where the points come to rest.
const LATE: Phase = Phase { angle: 0.3, ..MIDDLE };
const MOST_EARLY_STEPS: usize = 250;
const LONGEST_STEP: f32 = 5.0;
/// The spread of the map at the start, and the least extent that an axis may shrink to.
const SMALLEST: f32 = 1e-4;
/// The opening angle for the divergence that is reported, which is then good to about 1e-3.
const FINAL_ANGLE: f32 = 0.05;
const STEPS_PER_TREE: usize = 12;
const STEPS_PER_ORDER: usize = 120;

/// The points, and the two views of them that the forces need.
pub struct Layout<const D: usize> {
    affinities: Affinities,
    /// For each row of the affinities, the row of the features.
    origins: Vec<u32>,
    points: Vec<Point<D>>,
    positions: Vec<[f32; D]>,
    tree: Tree<D>,
}

impl<const D: usize> Layout<D> {
    pub fn new(affinities: Affinities, columns: &[Vec<f64>], scale: f32) -> Self {
        let positions: Vec<[f32; D]> = (0..columns[0].len())
            .map(|row| from_fn(|axis| scale * columns[axis][row] as f32))
            .collect();
        let at_rest =
            |(row, &position)| Point { position, velocity: [0.0; D], gain: [1.0; D], row };
        let points = (0..).zip(&positions).map(at_rest).collect();
        Self {
            affinities,
            origins: (0..positions.len() as u32).collect(),
            points,
            positions,
            tree: Tree::default(),
        }
    }

    /// Brings the views up to date, with a new shape for the tree if `reshape` is set.
    pub fn field(&mut self, reshape: bool) -> Field<'_, D> {
        if reshape {
            self.tree.rebuild(&mut self.points);
        }
        self.tree.refit(&self.points);
        self.points.iter().for_each(|point| self.positions[point.row as usize] = point.position);
        Field {
            affinities: &self.affinities,
            tree: &self.tree,
            points: &self.points,
            positions: &self.positions,
        }
    }

    /// Numbers the rows in the order of the tree, so that what is near on the map is near in memory.
    fn reorder(&mut self) {
        let order: Vec<u32> = (0..)
            .zip(&mut self.points)
            .map(|(row, point)| std::mem::replace(&mut point.row, row))
            .collect();
        self.affinities = self.affinities.reordered(&order);
        self.origins = order.iter().map(|&row| self.origins[row as usize]).collect();
    }

    fn coordinates(&self) -> Vec<Vec<f64>> {
        let mut columns = vec![vec![0.0; self.points.len()]; D];
        for point in &self.points {
            for (column, value) in columns.iter_mut().zip(point.position) {
                column[self.origins[point.row as usize] as usize] = f64::from(value);
            }
        }
        columns
    }

    fn step(&mut self, Phase { exaggeration, momentum, angle }: Phase, reshape: bool) {
        let (forces, similarity) = self.field(reshape).forces(simd::level(), angle);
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
    affinities: Affinities,
    start: &[Vec<f64>],
    steps: usize,
    progress: &dyn Progress,
) -> TsneMap {
    let mut layout = Layout::<D>::new(affinities, start, SMALLEST);
    for step in 0..steps {
        let phase = if step < MOST_EARLY_STEPS.min(steps / 6) {
            EARLY
        } else if step < steps - steps / 6 {
            MIDDLE
        } else {
            LATE
        };
        layout.step(phase, step % STEPS_PER_TREE == 0);
        if step % STEPS_PER_ORDER == 0 {
            layout.reorder();
        }
        progress.advance(1);
    }
    let field = layout.field(true);
    let kl = field.divergence(field.forces(simd::level(), FINAL_ANGLE).1);
    TsneMap { coordinates: layout.coordinates(), kl }
}
