//! `moldag save`

use std::path::{Path, PathBuf};

use super::progress::say;
use super::session::{PipelineArgs, require_success};
use super::{Failure, output};
use crate::chain::{Chain, ChainError};
use crate::engine::Everything;
use crate::stages::Registry;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// The `cv-train` stage
    stage: String,
    /// The file to write, such as model.moldag
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: &Args, registry: &Registry) -> Result<(), Failure> {
    let chain = fit(&args.pipeline, &args.stage, &args.output, registry)?;
    output::save(&args.output, |sink| chain.write(sink))?;
    say(&format!("wrote a model of {} to {}", chain.target, args.output.display()));
    Ok(())
}

/// Runs what the model needs and fits it on all rows, for a command that is to write `output`.
pub fn fit(
    args: &PipelineArgs,
    stage: &str,
    output: &Path,
    registry: &Registry,
) -> Result<Chain, Failure> {
    let pipeline = args.load(registry)?;
    output::protect_pipeline(output, &pipeline)?;
    let nodes = pipeline.nodes_of(stage)?;
    let first = pipeline.node(nodes[0]);
    if first.refits().is_none() {
        return Err(ChainError::NotAModel(stage.into()).into());
    }
    if nodes.len() > 1 {
        let sets: String =
            first.point.iter().map(|(key, value)| format!(" --set '{key}={value}'")).collect();
        return Err(Failure::Call(format!(
            "`{stage}` is swept over {} points; choose one, as with{sets}",
            nodes.len()
        )));
    }
    let display = args.display(&pipeline);
    let engine = args.engine(&display, &Everything)?;
    let results = engine.run(&nodes);
    require_success(&pipeline, &results)?;
    Ok(Chain::fit(&pipeline, &engine, results.last().expect("the model comes last"))?)
}
