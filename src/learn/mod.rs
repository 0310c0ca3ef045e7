//! The algorithms. They take matrices and know nothing of TOML, Arrow, the cache or chemistry.

pub mod clustering;
pub mod communities;
pub mod detectors;
pub mod embedding;
mod error;
pub mod gamma;
pub mod genetic;
pub mod linalg;
pub mod matrix;
pub mod models;
pub mod neighbors;
mod progress;
pub mod pruning;
pub mod random;
pub mod sharing;
pub mod simd;
pub(crate) mod spectra;
pub mod stats;

pub use error::LearnError;
pub use matrix::{ColumnMap, Matrix, Subset};
pub use progress::{Progress, Silent};
pub use random::Seed;
