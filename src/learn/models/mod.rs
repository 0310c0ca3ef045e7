//! Regression models.

pub mod forest;
pub mod kernel_ridge;
pub mod m5;
pub mod mars;
pub mod mlp;
mod ranks;
mod regressor;
pub mod ridge;
mod white_box;

pub use regressor::Regressor;

use super::LearnError;
use super::random::Rng;

/// Refuses to fit `model` to no rows.
///
/// # Panics
/// If `target` does not have a value for each row.
fn require_rows(model: &str, rows: usize, target: &[f64]) -> Result<(), LearnError> {
    assert_eq!(rows, target.len(), "each row has a target");
    if target.is_empty() {
        let (purpose, remedy) = (model.into(), "give it more molecules");
        return Err(LearnError::TooFewRows { purpose, needed: 1, rows: 0, remedy });
    }
    Ok(())
}

/// Draws `rows` rows with replacement, and returns how often each was drawn.
fn bootstrap(rows: usize, rng: &mut Rng) -> Vec<u32> {
    let mut draws = vec![0; rows];
    (0..rows).for_each(|_| draws[rng.u32(..rows as u32) as usize] += 1);
    draws
}

/// A threshold that is at least `below` and less than `above`.
fn threshold_between(below: f64, above: f64) -> f64 {
    // The midpoint of adjacent floats can round up to the one that must go right.
    Some(below.midpoint(above)).filter(|&middle| middle < above).unwrap_or(below)
}

/// At most `count` of the numbers below `rows`, evenly spaced.
fn evenly_spread(rows: usize, count: usize) -> Vec<usize> {
    let count = count.min(rows);
    (0..count).map(|index| index * rows / count).collect()
}
