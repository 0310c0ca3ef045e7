//! `moldag check`

use std::io::Write;

use super::Failure;
use super::inputs::data_files;
use super::session::PipelineArgs;
use crate::listing::split_pattern;
use crate::stages::Registry;
use crate::stages::contract::Files;
use crate::wording::count;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let pipeline = args.pipeline.load(registry)?;
    let files = data_files(&pipeline);
    let paths = files.iter().filter_map(Files::path);
    for file in paths.filter(|file| !file.exists() && split_pattern(file).is_none()) {
        tracing::warn!("the input {} is not there yet", file.display());
    }
    let (stages, nodes) =
        (count(pipeline.stage_names().len(), "stage"), count(pipeline.nodes().len(), "node"));
    Ok(writeln!(out, "{} is valid: {stages}, {nodes} with its sweeps", pipeline.path().display())?)
}
