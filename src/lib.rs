//! A workflow engine for molecular machine learning.
//!
//! | to | see |
//! |---|---|
//! | run a pipeline, and read its results | [`engine`], [`pipeline`], [`table`] |
//! | predict with a saved model | [`chain`] |
//! | write a kind of stage, and a program that has it | [`stages`], [`cli`] |
//! | compute descriptors | [`chem`] |
//! | call an algorithm on a matrix | [`learn`] |
//!
//! The Gamma test, for example, estimates the noise in a target:
//!
//! ```
//! use moldag::learn::{Matrix, gamma::gamma_test};
//!
//! let x: Vec<f64> = (0..500).map(|i| (f64::from(i) * 0.618).fract()).collect();
//! let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
//! let test = gamma_test(&Matrix::new(x.len(), vec![&x]), &y, 10)?;
//! assert!(test.v_ratio.abs() < 1e-3, "a smooth function leaves no noise");
//! # Ok::<(), moldag::learn::LearnError>(())
//! ```

#![warn(missing_docs)]

mod cache;
pub mod chain;
pub mod chem;
pub mod cli;
mod download;
pub mod engine;
mod file_reader;
mod formats;
mod hex;
mod history;
pub mod learn;
mod listing;
pub mod pipeline;
mod report;
mod results;
mod slurm;
pub mod stages;
mod system;
pub mod table;
mod wording;

#[cfg(fuzzing)]
pub use stages::load::fuzzing;
