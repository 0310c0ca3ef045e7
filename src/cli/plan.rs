//! `moldag plan`

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use serde_json::json;

use super::Failure;
use super::session::Selection;
use crate::history::{Fate, Plan, Planner};
use crate::pipeline::Pipeline;
use crate::stages::Registry;
use crate::wording::{count, duration};

/// A stage with more points than this is told in groups.
const POINTS_LISTED: usize = 6;

#[derive(clap::Args)]
pub struct Args {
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
    let (source, planner) = (&args.selection.pipeline, Planner::default());
    let pipeline = source.load(registry)?;
    let (wanted, display) = args.selection.resolve(&pipeline)?;
    let engine = source.engine(&display, &planner)?;
    let plans = planner.plans(&pipeline, &engine, &engine.run(&wanted), &display.forced);
    let stages: Vec<&[Plan]> =
        plans.chunk_by(|a, b| pipeline.node(a.node).name == pipeline.node(b.node).name).collect();
    Ok(match args.format {
        Style::Text => print_text(out, &pipeline, &stages, &plans),
        Style::Json => print_json(out, &pipeline, &plans),
        Style::Dot => print_dot(out, &boxes(&pipeline, &stages)),
        Style::Mermaid => print_mermaid(out, &boxes(&pipeline, &stages)),
    }?)
}

fn print_json(out: &mut dyn Write, pipeline: &Pipeline, plans: &[Plan]) -> io::Result<()> {
    let entry = |plan: &Plan| {
        let node = pipeline.node(plan.node);
        json!({
            "stage": node.name,
            "params": node.point,
            "status": plan.fate,
            "reason": plan.reason,
            "fits": plan.fits,
            "seconds": plan.seconds,
        })
    };
    writeln!(out, "{}", json!({ "nodes": plans.iter().map(entry).collect::<Vec<_>>() }))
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

/// A stage in a drawing. Names are only ever labels, so none can be read as syntax.
struct StageBox {
    lines: [String; 3],
    colour: &'static str,
    /// The positions of the boxes that it needs.
    inputs: BTreeSet<usize>,
}

fn boxes(pipeline: &Pipeline, stages: &[&[Plan]]) -> Vec<StageBox> {
    let name = |node| pipeline.node(node).name.as_str();
    let positions: HashMap<&str, usize> =
        stages.iter().map(|points| name(points[0].node)).zip(0..).collect();
    let of_stage = |points: &&[Plan]| {
        let plan = points.iter().find(|plan| plan.fate != Fate::Cached).unwrap_or(&points[0]);
        let node = pipeline.node(plan.node);
        let kind = match points.len() {
            1 => node.kind.into(),
            many => format!("{}, {many} points", node.kind),
        };
        let inputs = points.iter().flat_map(|plan| pipeline.node(plan.node).needs());
        StageBox {
            lines: [&node.name, &kind, &plan.reason]
                .map(|line| line.replace(char::is_control, " ")),
            colour: match plan.fate {
                Fate::Cached => "#e8e8e8",
                Fate::Run => "#ffd27f",
                Fate::Maybe => "#fff3d6",
                Fate::Fail => "#f4a6a6",
            },
            inputs: inputs.map(|input| positions[name(input)]).collect(),
        }
    };
    stages.iter().map(of_stage).collect()
}

fn print_dot(out: &mut dyn Write, boxes: &[StageBox]) -> io::Result<()> {
    let escape = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"");
    writeln!(out, "digraph pipeline {{\n  node [shape=box, style=filled];")?;
    for (index, StageBox { lines, colour, inputs }) in boxes.iter().enumerate() {
        let label = lines.each_ref().map(escape).join("\\n");
        writeln!(out, "  s{index} [label=\"{label}\", fillcolor=\"{colour}\"];")?;
        inputs.iter().try_for_each(|input| writeln!(out, "  s{input} -> s{index}"))?;
    }
    writeln!(out, "}}")
}

fn print_mermaid(out: &mut dyn Write, boxes: &[StageBox]) -> io::Result<()> {
    let escape =
        |c: char| if "\"#&<>`".contains(c) { format!("#{};", u32::from(c)) } else { c.into() };
    writeln!(out, "flowchart TD")?;
    for (index, StageBox { lines, colour, inputs }) in boxes.iter().enumerate() {
        let label =
            lines.each_ref().map(|line| line.chars().map(escape).collect::<String>()).join("<br>");
        writeln!(out, "  s{index}[\"{label}\"]\n  style s{index} fill:{colour},color:#000")?;
        inputs.iter().try_for_each(|input| writeln!(out, "  s{input} --> s{index}"))?;
    }
    Ok(())
}
