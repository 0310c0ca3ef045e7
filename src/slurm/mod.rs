//! Running on a Slurm cluster. Slurm does the scheduling, and results travel only through the cache.
//!
//! The driver makes passes over the pipeline with a gate that notes the work that is ready. It submits
//! that work, waits for its records to appear, and makes another pass. A worker makes the same pass
//! with a gate that admits only its own keys.

mod batch;
mod commands;
mod dispatch;
mod driver;
mod packing;
mod worker;

pub use dispatch::Dispatch;
pub use driver::Driver;
pub use worker::work;

#[derive(Debug, thiserror::Error)]
pub enum SlurmError {
    #[error(
        "`{program}` cannot be started ({cause}); run this on a machine from which Slurm jobs are submitted"
    )]
    Missing { program: &'static str, cause: std::io::Error },
    #[error("`{program}` failed: {text}")]
    Refused { program: &'static str, text: String },
    #[error("cannot use the job files in the cache: {0}")]
    Files(#[from] std::io::Error),
    #[error("the job is for moldag {wanted}, and this is moldag {}; put one version on all machines", env!("CARGO_PKG_VERSION"))]
    Version { wanted: String },
    #[error(transparent)]
    Pipeline(#[from] crate::pipeline::PipelineError),
    #[error(transparent)]
    Run(#[from] crate::engine::RunError),
}
