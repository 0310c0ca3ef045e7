//! Regression models.

pub mod forest;
pub mod mlp;
mod regressor;

pub use regressor::Regressor;
