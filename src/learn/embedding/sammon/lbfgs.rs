//! Limited-memory BFGS with a diagonal preconditioner (Nocedal and Wright 2006, algorithm 7.5).

use std::collections::VecDeque;

use crate::learn::Progress;

/// The steps that shape the next direction.
const MEMORY: usize = 8;
/// The search ends once [`MEMORY`] steps together lower the value by less than this share.
const SETTLED: f64 = 5e-4;
/// The share of the slope's promise that a step must keep (Armijo's condition).
const SUFFICIENT: f64 = 1e-4;
const BACKTRACKS: i32 = 12;

/// A past step and the change that it made to the gradient.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    /// The dot product of the two, which is positive.
    curvature: f64,
}

/// Moves `point` downhill. `objective` returns a value that is never negative, and its gradient;
/// `curvatures` estimates the diagonal of its Hessian.
pub fn minimise(
    objective: impl Fn(&[f64]) -> (f64, Vec<f64>),
    point: &mut Vec<f64>,
    curvatures: &[f64],
    iterations: usize,
    progress: &dyn Progress,
) {
    progress.begin(iterations as u64, "steps");
    let (mut value, mut gradient) = objective(point);
    let (mut secants, mut values) = (VecDeque::new(), vec![value]);
    for _ in 0..iterations {
        let direction = direction(&gradient, &secants, curvatures);
        let slope = dot(&direction, &gradient);
        let found = (0..BACKTRACKS).map(|tries| 0.3f64.powi(tries)).find_map(|length| {
            let mut trial = point.clone();
            add(&mut trial, length, &direction);
            let (lower, gradient) = objective(&trial);
            (lower < value + SUFFICIENT * length * slope).then_some((trial, lower, gradient))
        });
        let Some((next, lower, next_gradient)) = found else { break };

        let (step, change) = (difference(&next, point), difference(&next_gradient, &gradient));
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            secants.truncate(MEMORY - 1);
            secants.push_front(Secant { step, change, curvature });
        } else {
            secants.clear();
        }
        (*point, value, gradient) = (next, lower, next_gradient);
        progress.advance(1);
        values.push(value);
        if values.iter().nth_back(MEMORY).is_some_and(|before| before - value < SETTLED * value) {
            break;
        }
    }
}

/// The two-loop recursion, over secants that go from the newest to the oldest.
fn direction(gradient: &[f64], secants: &VecDeque<Secant>, curvatures: &[f64]) -> Vec<f64> {
    let precondition = |vector: &[f64], scale: f64| -> Vec<f64> {
        vector.iter().zip(curvatures).map(|(value, curvature)| scale * value / curvature).collect()
    };
    let mut direction: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
    let mut weights = Vec::with_capacity(secants.len());
    for secant in secants {
        let weight = dot(&secant.step, &direction) / secant.curvature;
        add(&mut direction, -weight, &secant.change);
        weights.push(weight);
    }
    let scale = secants.front().map_or(1.0, |newest| {
        newest.curvature / dot(&newest.change, &precondition(&newest.change, 1.0))
    });
    direction = precondition(&direction, scale);
    for (secant, weight) in secants.iter().zip(weights).rev() {
        let excess = dot(&secant.change, &direction) / secant.curvature;
        add(&mut direction, weight - excess, &secant.step);
    }
    direction
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    faer::ColRef::from_slice(left).transpose() * faer::ColRef::from_slice(right)
}

fn add(sum: &mut [f64], factor: f64, terms: &[f64]) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

fn difference(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(left, right)| left - right).collect()
}
