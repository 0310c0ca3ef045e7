//! `moldag run`

use std::io::Write;
use std::time::Instant;

use super::session::{PipelineArgs, Selection, require_success};
use super::{Failure, summary, watch};
use crate::engine::Everything;
use crate::history;
use crate::stages::Registry;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    selection: Selection,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Run again whenever the pipeline or an input is saved
    #[arg(long)]
    watch: bool,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    if args.watch {
        return watch::run(&args.pipeline, registry);
    }
    let (start, pipeline) = (Instant::now(), args.pipeline.load(registry)?);
    let (wanted, forced) = args.selection.nodes(&pipeline)?;
    let display = args.pipeline.display(&pipeline, forced);
    let engine = args.pipeline.engine(&display, &Everything)?;
    let results = engine.run(&wanted);
    // A finished study can be read from a cache that cannot be written to.
    if let Err(error) = history::record(&pipeline, &engine, &results, start.elapsed().as_secs_f64()) {
        tracing::warn!("this run is not in the history: {error}");
    }
    let printed = if args.json { summary::print_json(out, &display, &results).map_err(Failure::from) } else { summary::print_run(out, &pipeline, &results) };
    require_success(&pipeline, &results)?;
    printed
}
