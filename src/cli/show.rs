//! `moldag show`

use std::io::{self, Write};

use super::progress::say;
use super::session::{PipelineArgs, require_success};
use super::terminal::{print_head, print_markdown};
use super::{Failure, summary};
use crate::engine::{Engine, NodeResult, Nothing, Status};
use crate::formats::csv;
use crate::pipeline::Pipeline;
use crate::results::{Readable, ResultTable, leaderboard, readable_leaderboard};
use crate::stages::Registry;
use crate::wording::count;

/// A longer sweep is shown as its one table.
const MOST_IN_FULL: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// Show this stage in full
    stage: Option<String>,
    /// The most rows to print of each of its tables
    #[arg(long, value_name = "N", default_value_t = 10)]
    rows: usize,
    /// Sort by a metric or a swept key; falling with a - in front, as in --sort=-r
    #[arg(long, value_name = "COLUMN", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Other than as text, it prints one table: the stage's sweep, or else the leaderboard
    #[arg(long, value_enum, default_value_t)]
    format: Style,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Style {
    #[default]
    Text,
    Csv,
    Json,
    #[value(alias = "md")]
    Markdown,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let pipeline = args.pipeline.load(registry)?;
    let wanted = match &args.stage {
        Some(stage) => pipeline.nodes_of(stage)?,
        None => pipeline.nodes().collect(),
    };
    let display = args.pipeline.display(&pipeline);
    let engine = args.pipeline.engine(&display, &Nothing)?;
    let all = engine.run(&wanted);
    let results: Vec<NodeResult> =
        all.iter().filter(|result| wanted.binary_search(&result.node).is_ok()).cloned().collect();
    let mut models = leaderboard(&pipeline, &results, Some(&engine))?;
    let of_stage = |points: &[NodeResult]| {
        (pipeline.node(points[0].node).name.as_str(), ResultTable::of_sweep(&pipeline, points))
    };
    let mut sweeps: Vec<_> = match args.format {
        Style::Text => summary::sweeps(&pipeline, &results).map(of_stage).collect(),
        _ => (args.stage.is_some() && models.rows.is_empty())
            .then(|| of_stage(&results))
            .into_iter()
            .collect(),
    };
    if let Some(key) = &args.sort {
        sort([&mut models].into_iter().chain(sweeps.iter_mut().map(|sweep| &mut sweep.1)), key)?;
    }
    let missing = results.iter().filter(|result| result.status == Status::Skipped).count();
    if args.format != Style::Text {
        if missing > 0 {
            say(&format!(
                "note: no result is cached for {}; `moldag run` gives them",
                count(missing, "node")
            ));
        }
        print_one(out, args.format, sweeps.first().map(|sweep| &sweep.1), &models)?;
        return require_success(&pipeline, &all);
    }
    summary::print_stages(out, &pipeline, &results, false)?;
    sweeps.iter().try_for_each(|(stage, points)| summary::print_sweep(out, stage, points))?;
    summary::print_scores(out, &models)?;
    summary::print_notes(out, &pipeline, &results)?;
    if args.stage.is_some() && results.len() > MOST_IN_FULL {
        writeln!(out, "Choose a point with --set to see its tables.")?;
    } else if args.stage.is_some() {
        for result in results
            .iter()
            .filter(|result| result.status != Status::Skipped && result.error.is_none())
        {
            print_details(out, &engine, &pipeline, result, args.rows)?;
        }
    }
    require_success(&pipeline, &all)?;
    if missing > 0 {
        writeln!(
            out,
            "`moldag run {}` gives the results that are missing.",
            pipeline.path().display()
        )?;
    }
    Ok(())
}

/// Sorts the tables that have this column. It is a mistake only if none has.
fn sort<'a>(tables: impl Iterator<Item = &'a mut ResultTable>, key: &str) -> Result<(), Failure> {
    let sorted = tables.filter(|table| !table.rows.is_empty()).map(|table| table.sort(key));
    match &sorted.collect::<Vec<_>>()[..] {
        [Err(message), rest @ ..] if rest.iter().all(Result::is_err) => {
            Err(Failure::Call(message.clone()))
        }
        _ => Ok(()),
    }
}

fn print_one(
    out: &mut dyn Write,
    style: Style,
    sweep: Option<&ResultTable>,
    models: &ResultTable,
) -> io::Result<()> {
    let table = sweep.unwrap_or(models);
    match (style, sweep) {
        (Style::Json, _) => writeln!(out, "{}", serde_json::json!(table.rows)),
        _ if table.columns().is_empty() => Ok(()),
        (Style::Csv, _) => csv::write(&table.to_batch(), out),
        (_, Some(points)) => print_markdown(out, &points.columns(), &points.cells()),
        (_, None) => {
            let Readable { header, rows, legend } = readable_leaderboard(models);
            print_markdown(out, &header, &rows)?;
            writeln!(out, "\n{}", legend.join("\n"))
        }
    }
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
