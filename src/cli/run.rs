//! `moldag run`

use std::io::Write;

use super::progress::Display;
use super::session::{PipelineArgs, require_success};
use super::{Failure, summary};
use crate::stages::Registry;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// Run only these stages, and what they need
    #[arg(value_name = "STAGE")]
    stages: Vec<String>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let pipeline = args.pipeline.load(registry)?;
    let named =
        args.stages.iter().map(|stage| pipeline.nodes_of(stage)).collect::<Result<Vec<_>, _>>()?;
    let wanted = if named.is_empty() { pipeline.nodes().collect() } else { named.concat() };
    let display = Display::new(&pipeline);
    let results = args.pipeline.engine(&pipeline, &display, false)?.run(&wanted);
    let printed = if args.json {
        summary::print_json(out, &pipeline, &results).map_err(Failure::from)
    } else {
        summary::print_run(out, &pipeline, &results)
    };
    require_success(&pipeline, &results)?;
    printed
}
