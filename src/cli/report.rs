//! `moldag report`

use std::io::Write;
use std::path::PathBuf;

use super::progress::say;
use super::session::{PipelineArgs, require_success};
use super::{Failure, output};
use crate::engine::Everything;
use crate::report;
use crate::stages::Registry;
use crate::wording::count;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// The page to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Also write every static figure into this folder, as SVG
    #[arg(long, visible_alias = "svg", value_name = "DIR")]
    figures: Option<PathBuf>,
}

pub fn run(args: &Args, registry: &Registry) -> Result<(), Failure> {
    let pipeline = args.pipeline.load(registry)?;
    output::protect_pipeline(&args.output, &pipeline)?;
    let display = args.pipeline.display(&pipeline);
    let engine = args.pipeline.engine(&display, &Everything)?;
    let results = engine.run(&pipeline.nodes().collect::<Vec<_>>());
    // What has failed is in the page too, beside what has not.
    let report = report::write(&pipeline, &engine, &results)?;
    output::save(&args.output, |sink| sink.write_all(report.html.as_bytes()))?;
    if let Some(folder) = &args.figures {
        report.figures.iter().try_for_each(|(name, svg)| {
            output::save(&folder.join(name), |sink| sink.write_all(svg.as_bytes()))
        })?;
    }
    say(&format!("wrote {} with {}", args.output.display(), count(report.figures.len(), "figure")));
    require_success(&pipeline, &results)
}
