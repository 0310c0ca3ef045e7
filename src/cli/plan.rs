//! `moldag plan`

use std::io::{self, Write};

use serde_json::json;

use super::Failure;
use super::session::{PipelineArgs, Selection};

use crate::history::{Fate, Plan, Planner};
use crate::pipeline::Pipeline;
use crate::stages::Registry;
use crate::wording::{count, duration};

/// A stage with more points than this is told in groups.
const POINTS_LISTED: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_enum, default_value_t)]
    format: Style,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Style {
    #[default]
    Text,
    Json,
    Dot,
    Mermaid,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let pipeline = args.pipeline.load(registry)?;
    let (wanted, forced) = args.selection.nodes(&pipeline)?;
    let (display, planner) = (args.pipeline.display(&pipeline, forced), Planner::default());
    let engine = args.pipeline.engine(&display, &planner)?;
    let plans = planner.plans(&pipeline, &engine, &engine.run(&wanted), &display.forced);
    let stages: Vec<&[Plan]> =
        plans.chunk_by(|a, b| pipeline.node(a.node).name == pipeline.node(b.node).name).collect();
    Ok(match args.format {
        Style::Text => print_text(out, &pipeline, &stages, &plans),
        Style::Json => {
            let entry = |plan: &Plan| {
                let node = pipeline.node(plan.node);
                json!({ "stage": node.name, "params": node.point, "status": plan.fate, "reason": plan.reason, "fits": plan.fits, "seconds": plan.seconds })
            };
            writeln!(out, "{}", json!({ "nodes": plans.iter().map(entry).collect::<Vec<_>>() }))
        }
        style => print_graph(out, &pipeline, &stages, matches!(style, Style::Dot)),
    }?)
}

/// The fits and the time of some nodes, as far as they are known.
fn cost<'a>(plans: impl Iterator<Item = &'a Plan> + Clone) -> Vec<String> {
    let plans = plans.filter(|plan| matches!(plan.fate, Fate::Run | Fate::Maybe));
    let fits: usize = plans.clone().map(|plan| plan.fits).sum();
    let seconds = plans.clone().filter_map(|plan| plan.seconds).reduce(|a, b| a + b);
    let word = if plans.clone().all(|plan| plan.seconds.is_some()) { "about" } else { "over" };
    [
        (fits > 0).then(|| count(fits, "fit")),
        seconds.map(|seconds| format!("{word} {} of work", duration(seconds))),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn print_text(
    out: &mut dyn Write,
    pipeline: &Pipeline,
    stages: &[&[Plan]],
    all: &[Plan],
) -> io::Result<()> {
    for points in stages {
        let mut groups: Vec<Vec<&Plan>> = Vec::new();
        for plan in *points {
            let joins = points.len() > POINTS_LISTED || plan.fate == Fate::Cached;
            match groups.iter_mut().find(|group| joins && group[0].reason == plan.reason) {
                Some(group) => group.push(plan),
                None => groups.push(vec![plan]),
            }
        }
        for group in groups {
            let node = pipeline.node(group[0].node);
            let name = if group.len() == 1 {
                node.label()
            } else {
                format!("{} ({} points)", node.name, group.len())
            };
            let (cost, verb) = (
                cost(group.iter().copied()),
                if group[0].fate == Fate::Fail { "would fail: " } else { "" },
            );
            let cost =
                if cost.is_empty() { String::new() } else { format!(" ({})", cost.join(", ")) };
            writeln!(out, "{name}: {verb}{}{cost}", group[0].reason)?;
        }
    }
    let [run, maybe, cached] = [Fate::Run, Fate::Maybe, Fate::Cached]
        .map(|fate| all.iter().filter(|plan| plan.fate == fate).count());
    let cost: String = cost(all.iter()).iter().map(|part| format!("; {part}")).collect();
    writeln!(out, "\n{} to run, {maybe} in doubt, {cached} cached{cost}", count(run, "node"))
}

/// A box for each stage. Names are only ever labels, so none can be read as syntax.
fn print_graph(
    out: &mut dyn Write,
    pipeline: &Pipeline,
    stages: &[&[Plan]],
    is_dot: bool,
) -> io::Result<()> {
    let number = |name: &str| {
        stages.iter().position(|points| pipeline.node(points[0].node).name == name).unwrap_or(0)
    };
    writeln!(
        out,
        "{}",
        if is_dot {
            "digraph pipeline {\n  node [shape=box, style=filled];"
        } else {
            "flowchart TD"
        }
    )?;
    for (index, points) in stages.iter().enumerate() {
        let plan = points.iter().find(|plan| plan.fate != Fate::Cached).unwrap_or(&points[0]);
        let node = pipeline.node(plan.node);
        let kind = if points.len() > 1 {
            format!("{}, {} points", node.kind, points.len())
        } else {
            node.kind.into()
        };
        let lines =
            [&node.name, &kind, &plan.reason].map(|line| line.replace(char::is_control, " "));
        let colour = ["#e8e8e8", "#ffd27f", "#fff3d6", "#f4a6a6"][plan.fate as usize];
        if is_dot {
            let label =
                lines.map(|line| line.replace('\\', "\\\\").replace('"', "\\\"")).join("\\n");
            writeln!(out, "  s{index} [label=\"{label}\", fillcolor=\"{colour}\"];")?;
        } else {
            let escape = |c: char| {
                if "\"#&<>`".contains(c) { format!("#{};", u32::from(c)) } else { c.into() }
            };
            let label = lines.map(|line| line.chars().map(escape).collect::<String>()).join("<br>");
            writeln!(out, "  s{index}[\"{label}\"]\n  style s{index} fill:{colour},color:#000")?;
        }
        let inputs = points.iter().flat_map(|plan| pipeline.node(plan.node).needs());
        for input in inputs
            .map(|input| pipeline.node(input).name.as_str())
            .collect::<std::collections::BTreeSet<_>>()
        {
            writeln!(out, "  s{} {} s{index}", number(input), if is_dot { "->" } else { "-->" })?;
        }
    }
    if is_dot { writeln!(out, "}}") } else { Ok(()) }
}
