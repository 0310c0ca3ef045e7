//! What every command that takes a pipeline shares.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Failure;
use super::progress::Display;
use crate::cache::{Cache, Remote};
use crate::engine::{Engine, Gate, Hooks, NodeResult, Options};
use crate::pipeline::{NodeId, Pipeline};
use crate::stages::Registry;

/// The status of a program that Ctrl-C stopped, by the shells' convention.
pub const INTERRUPTED: i32 = 130;

#[derive(clap::Args)]
pub struct PipelineArgs {
    /// The pipeline's TOML file
    pub pipeline: PathBuf,
    /// Override a parameter, as in network.epochs=50 or seed=2
    #[arg(long = "set", value_name = "STAGE.KEY=VALUE")]
    pub overrides: Vec<String>,
    #[command(flatten)]
    cache: CacheArgs,
    /// The number of threads [default: one a core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub jobs: Option<u16>,
    /// The memory that running stages are kept within, such as 6GB [default: 80% of what the machine allows]
    #[arg(long, value_name = "SIZE", value_parser = super::units::parse_size)]
    pub memory: Option<u64>,
    /// A shared cache to read from: s3://BUCKET/PREFIX
    #[arg(long, value_name = "URL", env = "MOLDAG_REMOTE", help_heading = "Shared cache")]
    remote: Option<String>,
    /// Also write results to it
    #[arg(long, requires = "remote", help_heading = "Shared cache")]
    push: bool,
    /// Without AWS keys, ask this cloud machine's metadata service for credentials
    #[arg(long, requires = "remote", help_heading = "Shared cache")]
    instance_credentials: bool,
}

#[derive(clap::Args)]
pub struct CacheArgs {
    /// The cache folder, instead of the pipeline's own
    #[arg(long, value_name = "DIR", env = "MOLDAG_CACHE")]
    cache: Option<std::ffi::OsString>,
}

impl CacheArgs {
    fn chosen(&self) -> Option<PathBuf> {
        self.cache.as_ref().filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }

    /// For commands that need no pipeline. By default it is that of `pipeline.toml`, or else `cache`.
    pub fn open(&self, pipeline: Option<&Path>, registry: &Registry) -> Result<Cache, Failure> {
        let usual =
            || Some(Pipeline::load(Path::new("pipeline.toml"), &[], registry).ok()?.cache().into());
        let root = match (self.chosen(), pipeline) {
            (Some(root), _) => root,
            (None, Some(folder)) if folder.is_dir() => folder.into(),
            (None, Some(file)) => Pipeline::load(file, &[], registry)?.cache().into(),
            (None, None) => usual().unwrap_or("cache".into()),
        };
        let cache = Cache::open(&root)?;
        cache.require_marker()?;
        Ok(cache)
    }
}

/// A pipeline, and which of its nodes a run or a plan is about.
#[derive(clap::Args)]
pub struct Selection {
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    /// Only these stages, and what they need
    #[arg(value_name = "STAGE")]
    stages: Vec<String>,
    /// Run this stage even if it is cached
    #[arg(long, value_name = "STAGE")]
    force: Vec<String>,
}

impl Selection {
    /// The wanted nodes, and a display that knows the forced ones.
    pub fn resolve<'a>(
        &self,
        pipeline: &'a Pipeline,
    ) -> Result<(Vec<NodeId>, Display<'a>), Failure> {
        let of = |stages: &[String]| -> Result<Vec<NodeId>, Failure> {
            let each = stages.iter().map(|stage| pipeline.nodes_of(stage));
            Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
        };
        let wanted =
            if self.stages.is_empty() { pipeline.nodes().collect() } else { of(&self.stages)? };
        let mut display = self.pipeline.display(pipeline);
        display.forced = of(&self.force)?;
        Ok((wanted, display))
    }
}

impl PipelineArgs {
    pub fn load(&self, registry: &Registry) -> Result<Pipeline, Failure> {
        Ok(Pipeline::load(&self.pipeline, &self.overrides, registry)?)
    }

    pub fn display<'a>(&self, pipeline: &'a Pipeline) -> Display<'a> {
        Display::new(pipeline, self.cache.chosen().unwrap_or_else(|| pipeline.cache().into()))
    }

    /// An engine that Ctrl-C stops at once. What it has finished by then is in the cache already.
    pub fn engine<'a>(
        &self,
        display: &'a Display,
        gate: &'a dyn Gate,
    ) -> Result<Engine<'a>, Failure> {
        self.engine_with(display, gate, || {})
    }

    /// The same, with one more thing to do at Ctrl-C.
    pub fn engine_with<'a>(
        &self,
        display: &'a Display,
        gate: &'a dyn Gate,
        on_interrupt: impl Fn() + Send + 'static,
    ) -> Result<Engine<'a>, Failure> {
        let remote = self
            .remote
            .as_deref()
            .filter(|url| !url.is_empty())
            .map(|url| Remote::s3(url, self.push, self.instance_credentials));
        let options = Options {
            cache: Some(display.cache.clone()),
            jobs: self.jobs.map(usize::from),
            forced: display.forced.clone(),
            // A budget of zero would stand for none.
            memory: self.memory.map(|bytes| bytes.max(1)),
        };
        let remote = remote.transpose().map_err(Failure::Call)?;
        let hooks = Hooks { gate, observer: display, remote };
        let engine = Engine::with_hooks(display.pipeline, options, hooks)?;
        let cleanup = engine.cleanup();
        let handler = ctrlc::set_handler(move || {
            super::progress::clear();
            writeln!(
                io::stderr(),
                "interrupted; finished work is cached, and the same command goes on from there"
            )
            .ok();
            on_interrupt();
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
    if failed.is_empty() { Ok(()) } else { Err(Failure::Work(told.collect::<Vec<_>>().join("\n"))) }
}
