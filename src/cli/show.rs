//! `moldag show`

use std::io::Write;

use super::progress::Display;
use super::session::{PipelineArgs, require_success};
use super::terminal::print_head;
use super::{Failure, summary};
use crate::engine::{Engine, NodeResult, Status};
use crate::pipeline::Pipeline;
use crate::stages::Registry;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// Show this stage in full
    stage: Option<String>,
    /// The most rows to print of each of its tables
    #[arg(long, value_name = "N", default_value_t = 10)]
    rows: usize,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let pipeline = args.pipeline.load(registry)?;
    let wanted = match &args.stage {
        Some(stage) => pipeline.nodes_of(stage)?,
        None => pipeline.nodes().collect(),
    };
    let display = Display::new(&pipeline);
    let engine = args.pipeline.engine(&pipeline, &display, true)?;
    let all = engine.run(&wanted);
    let results: Vec<NodeResult> =
        all.iter().filter(|result| wanted.binary_search(&result.node).is_ok()).cloned().collect();
    summary::print(out, &pipeline, &results, false)?;
    if args.stage.is_some() {
        for result in results
            .iter()
            .filter(|result| result.status != Status::Skipped && result.error.is_none())
        {
            print_details(out, &engine, &pipeline, result, args.rows)?;
        }
    }
    require_success(&pipeline, &all)?;
    if results.iter().any(|result| result.status == Status::Skipped) {
        writeln!(
            out,
            "`moldag run {}` gives the results that are missing.",
            pipeline.path().display()
        )?;
    }
    Ok(())
}

fn print_details(
    out: &mut dyn Write,
    engine: &Engine,
    pipeline: &Pipeline,
    result: &NodeResult,
    rows: usize,
) -> Result<(), Failure> {
    let node = pipeline.node(result.node);
    let protocol = if node.refits() == Some(false) { ", refit = false" } else { "" };
    for name in node.gives.tables.iter().map(|&name| Some(name)).chain([None]) {
        let table = engine.table(result.node, name)?;
        if table.num_rows() > 0 {
            writeln!(
                out,
                "\n{}{}{protocol}:",
                node.label(),
                name.map(|name| format!(", table `{name}`")).unwrap_or_default()
            )?;
            print_head(out, &table, rows)?;
        }
    }
    if let Some(text) = engine.explanation(result.node)? {
        writeln!(out, "\n{}, fitted on all rows, in the features of its input:", node.label())?;
        text.lines()
            .try_for_each(|line| writeln!(out, "{}", line.replace(char::is_control, " ")))?;
    }
    Ok(())
}
