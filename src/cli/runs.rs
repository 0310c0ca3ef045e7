//! `moldag runs`

use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use super::Failure;
use super::session::CacheArgs;
use super::terminal::print_table;
use crate::history::{Run, runs};
use crate::pipeline::Pipeline;
use crate::stages::Registry;
use crate::wording::duration;

#[derive(clap::Args)]
pub struct Args {
    /// List only this pipeline's runs
    pipeline: Option<PathBuf>,
    #[command(flatten)]
    cache: CacheArgs,
    /// How many of the latest to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    last: usize,
    /// Print all that is recorded of them: every node's parameters, input hashes and metrics
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let cache = args.cache.open(args.pipeline.as_deref(), registry)?;
    let pipeline =
        args.pipeline.as_deref().and_then(|path| Pipeline::load(path, &[], registry).ok());
    let mut listed: Vec<Run> = runs(&cache)
        .filter(|run| pipeline.as_ref().is_none_or(|pipeline| run.is_of(pipeline)))
        .take(args.last)
        .collect();
    listed.reverse();
    if args.json {
        let whole = |run: &Run| {
            let mut whole = json!(run);
            (whole["run"], whole["nodes"]) = (run.number.into(), json!(run.entries(&cache)));
            whole
        };
        return Ok(writeln!(
            out,
            "{}",
            json!({ "runs": listed.iter().map(whole).collect::<Vec<_>>() })
        )?);
    }
    let row = |run: &Run| {
        let name = run.pipeline.file_name().unwrap_or_default().to_string_lossy().into();
        let counts =
            run.counts.map(|count| if count == 0 { String::new() } else { count.to_string() });
        let head = [
            run.number.to_string(),
            run.time.clone(),
            name,
            run.version.clone(),
            duration(run.seconds),
        ];
        head.into_iter().chain(counts).chain([run.overrides.join(" ")]).collect()
    };
    let header = [
        "run",
        "time (UTC)",
        "pipeline",
        "version",
        "took",
        "ran",
        "cached",
        "failed",
        "skipped",
        "--set",
    ];
    Ok(print_table(out, &header, &listed.iter().map(row).collect::<Vec<_>>())?)
}
