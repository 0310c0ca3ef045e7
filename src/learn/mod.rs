//! The algorithms. They take matrices and know nothing of TOML, Arrow, the cache or chemistry.
//!
//! Features come as a [`Matrix`], and settings as a struct whose fields are a stage's parameters. The
//! same [`Seed`] gives the same result on any number of threads. Long computations report to a
//! [`Progress`], which may be [`Silent`].

pub mod clustering;
pub mod communities;
pub(crate) mod detectors;
pub mod embedding;
mod error;
pub mod gamma;
pub mod genetic;
mod linalg;
pub(crate) mod matrix;
pub mod models;
pub mod neighbors;
mod progress;
pub mod pruning;
pub mod random;
pub mod sharing;
pub(crate) mod simd;
pub(crate) mod spectra;
pub mod stats;

pub use error::LearnError;
pub use matrix::{ColumnMap, Matrix, Subset};
pub use progress::{Progress, Silent};
pub use random::Seed;
