//! `moldag run`

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use super::progress::say;
use super::session::{Selection, require_success};
use super::{Failure, summary, watch};
use crate::engine::Everything;
use crate::history;
use crate::pipeline::resources::Resources;
use crate::slurm::{Dispatch, Driver};
use crate::stages::Registry;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Run again whenever the pipeline or an input is saved
    #[arg(long)]
    watch: bool,
    /// Where the work is done
    #[arg(long, value_enum, default_value_t, help_heading = "Cluster")]
    executor: Executor,
    /// A TOML file of Slurm settings for this site
    #[arg(long, value_name = "FILE", env = "MOLDAG_PROFILE", help_heading = "Cluster")]
    profile: Option<PathBuf>,
    /// Submit even short work, instead of doing it on this machine
    #[arg(long, help_heading = "Cluster")]
    submit_all: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Executor {
    #[default]
    Local,
    Slurm,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let source = &args.selection.pipeline;
    if args.watch {
        return watch::run(source, registry);
    }
    let (start, pipeline) = (Instant::now(), source.load(registry)?);
    let (wanted, display) = args.selection.resolve(&pipeline)?;
    let dispatch;
    let (engine, results) = if args.executor == Executor::Local {
        let engine = source.engine(&display, &Everything)?;
        let results = engine.run(&wanted);
        (engine, results)
    } else {
        if !display.forced.is_empty() {
            return Err(Failure::Call(
                "--force cannot tell a job's result from the cached one; \
                 force the stage in a local run"
                    .into(),
            ));
        }
        let profile =
            &args.profile.as_deref().map(Resources::profile).transpose()?.unwrap_or_default();
        dispatch = Dispatch::new(&pipeline.resources(profile, None));
        let engine = source.engine_with(&display, &dispatch, dispatch.canceller())?;
        let driver = Driver {
            pipeline: &pipeline,
            engine: &engine,
            dispatch: &dispatch,
            profile,
            past: display.past(),
            submits_all: args.submit_all,
            say: &say,
        };
        let results = driver.run(&wanted)?;
        (engine, results)
    };
    // A finished study can be read from a cache that cannot be written to.
    if let Err(error) = history::record(&pipeline, &engine, &results, start.elapsed().as_secs_f64())
    {
        tracing::warn!("this run is not in the history: {error}");
    }
    let printed = if args.json {
        summary::print_json(out, &display, &results).map_err(Failure::from)
    } else {
        summary::print_run(out, &pipeline, &results)
    };
    require_success(&pipeline, &results)?;
    printed
}
