//! What every command that takes a pipeline shares.

use std::io::{self, Write};
use std::path::PathBuf;

use super::Failure;
use super::progress::Display;
use crate::engine::{Engine, NodeResult, Options};
use crate::pipeline::Pipeline;
use crate::stages::Registry;

/// The status of a program that Ctrl-C stopped, by the shells' convention.
const INTERRUPTED: i32 = 130;

#[derive(clap::Args)]
pub struct PipelineArgs {
    /// The pipeline's TOML file
    pub pipeline: PathBuf,
    /// Override a parameter, as in network.epochs=50 or seed=2
    #[arg(long = "set", value_name = "STAGE.KEY=VALUE")]
    overrides: Vec<String>,
    /// The cache folder, instead of the pipeline's own
    #[arg(long, value_name = "DIR", env = "MOLDAG_CACHE")]
    cache: Option<std::ffi::OsString>,
    /// The number of threads [default: one a core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
}

impl PipelineArgs {
    pub fn load(&self, registry: &Registry) -> Result<Pipeline, Failure> {
        Ok(Pipeline::load(&self.pipeline, &self.overrides, registry)?)
    }

    /// An engine that Ctrl-C stops at once. What it has finished by then is in the cache already.
    pub fn engine<'a>(
        &self,
        pipeline: &'a Pipeline,
        display: &'a Display,
        cached_only: bool,
    ) -> Result<Engine<'a>, Failure> {
        let cache = self.cache.as_ref().filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let engine = Engine::new(
            pipeline,
            Options { cache, jobs: self.jobs.map(usize::from), cached_only, observer: display },
        )?;
        let cleanup = engine.cleanup();
        let handler = ctrlc::set_handler(move || {
            super::progress::clear();
            writeln!(
                io::stderr(),
                "interrupted; finished work is cached, and the same command goes on from there"
            )
            .ok();
            cleanup();
            std::process::exit(INTERRUPTED);
        });
        if let Err(error) = handler {
            tracing::debug!("Ctrl-C will leave unfinished files in the cache: {error}");
        }
        Ok(engine)
    }
}

/// Fails with the error of every node that has one. Sweep points that fail alike are told once.
pub fn require_success(pipeline: &Pipeline, results: &[NodeResult]) -> Result<(), Failure> {
    let failed: Vec<_> = results
        .iter()
        .filter_map(|result| Some((pipeline.node(result.node), result.error.as_ref()?.to_string())))
        .collect();
    let told = failed.chunk_by(|a, b| a.0.name == b.0.name && a.1 == b.1).map(|alike| {
        let (node, error) = &alike[0];
        let place = match alike.len() {
            1 if node.point.is_empty() => String::new(),
            1 => format!(" ({})", node.point_label()),
            points => format!(" ({points} sweep points)"),
        };
        format!("error: {}: stage \"{}\"{place}: {error}", pipeline.path().display(), node.name)
    });
    if failed.is_empty() {
        Ok(())
    } else {
        Err(Failure::Stages(told.collect::<Vec<_>>().join("\n")))
    }
}
