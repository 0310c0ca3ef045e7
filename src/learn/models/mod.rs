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

/// At most `count` of the numbers below `rows`, evenly spaced.
fn evenly_spread(rows: usize, count: usize) -> Vec<usize> {
    let count = count.min(rows);
    (0..count).map(|index| index * rows / count).collect()
}
