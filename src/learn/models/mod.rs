//! Regression models.

pub mod forest;
pub mod kernel_ridge;
pub mod m5;
pub mod mars;
pub mod mlp;
mod regressor;
pub mod ridge;
mod white_box;

pub use regressor::Regressor;

use super::{LearnError, Matrix};

/// Refuses to fit `model` to no rows.
///
/// # Panics
/// If `target` does not have a value for each row.
fn require_rows(model: &str, features: &Matrix, target: &[f64]) -> Result<(), LearnError> {
    assert_eq!(features.rows(), target.len(), "each row has a target");
    if target.is_empty() {
        let (purpose, remedy) = (model.into(), "give it more molecules");
        return Err(LearnError::TooFewRows { purpose, needed: 1, rows: 0, remedy });
    }
    Ok(())
}

/// At most `count` of the numbers below `rows`, evenly spaced.
fn evenly_spread(rows: usize, count: usize) -> Vec<usize> {
    let count = count.min(rows);
    (0..count).map(|index| index * rows / count).collect()
}
