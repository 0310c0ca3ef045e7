//! One self-contained HTML page of a pipeline's results. Figures follow from the tables that stages give.

mod diagram;
mod draw;
mod figure;
mod parts;

use std::collections::HashSet;

use minijinja::{AutoEscape, Environment};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use crate::engine::{Engine, NodeResult, RunError, contained};
use crate::history::Entry;
use crate::pipeline::Pipeline;
use crate::results::{Readable, ResultTable, by_stage, filled_columns, leaderboard, readable_leaderboard};
use crate::wording::{count, metric, plain};
use parts::{Part, Source};

/// The points of one sweep whose own figures are drawn.
const POINTS_DRAWN: usize = 8;
const MOST_ROWS: usize = 1000;

const PAGE: &str = include_str!("assets/page.html");
const STYLE: &str = include_str!("assets/page.css");
const SCRIPT: &str = include_str!("assets/page.js");
const PLOTLY: &[u8] = include_bytes!("assets/plotly-gl3d.min.js.zst");

pub struct Report {
    pub html: String,
    /// Each static figure as SVG, with a name that any file system takes.
    pub figures: Vec<(String, String)>,
}

#[derive(Serialize)]
pub struct Table {
    title: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    caption: String,
}

impl Table {
    fn new(title: &str, header: &[&str], mut rows: Vec<Vec<String>>) -> Self {
        let caption = if rows.len() > MOST_ROWS {
            format!("The first {MOST_ROWS} of {} rows.", rows.len())
        } else {
            String::new()
        };
        rows.truncate(MOST_ROWS);
        let shown = filled_columns(header, &rows);
        let rows = rows
            .iter()
            .map(|row| shown.iter().map(|&column| row[column].clone()).collect())
            .collect();
        Self {
            title: title.into(),
            header: shown.iter().map(|&column| header[column].into()).collect(),
            rows,
            caption,
        }
    }

    fn of(title: &str, table: &ResultTable) -> Self {
        Self::new(title, &table.columns(), table.cells())
    }
}

/// What is shown of one stage.
#[derive(Serialize)]
struct Section {
    name: String,
    kind: &'static str,
    /// Of the sweep as a whole.
    parts: Vec<Part>,
    points: Vec<Point>,
    remark: String,
}

#[derive(Serialize)]
struct Point {
    label: String,
    metrics: String,
    is_flattered: bool,
    notes: Vec<String>,
    error: Option<String>,
    parts: Vec<Part>,
}

/// Takes the results of a run of all the pipeline's nodes.
pub fn write(
    pipeline: &Pipeline,
    engine: &Engine,
    results: &[NodeResult],
) -> Result<Report, RunError> {
    let stages: Vec<&[NodeResult]> = by_stage(pipeline, results).collect();
    let mut sections = stages
        .iter()
        .map(|points| section(pipeline, engine, results, points))
        .collect::<Result<Vec<_>, _>>()?;
    sections.retain(|section| {
        !section.parts.is_empty()
            || section.points.iter().any(|point| {
                !point.parts.is_empty() || !point.notes.is_empty() || point.error.is_some()
            })
    });
    let figures = draw_all(&mut sections)?;
    let Readable { header, rows, legend } =
        readable_leaderboard(&leaderboard(pipeline, results, Some(engine))?);
    let is_rotatable = |point: &Point| point.parts.iter().any(|part| matches!(part, Part::Map(_)));
    let plotly = sections
        .iter()
        .flat_map(|section| &section.points)
        .any(is_rotatable)
        .then(|| zstd::decode_all(PLOTLY).expect("a whole asset"));
    let context = json!({
        "title": pipeline.path().file_stem().unwrap_or_default().to_string_lossy(),
        "version": env!("CARGO_PKG_VERSION"),
        "time": jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string(),
        "leaderboard": Table::new("", &header, rows),
        "legend": legend,
        "diagram": diagram::lay_out(pipeline, &stages),
        "stages": stages_table(pipeline, &stages),
        "sections": sections,
        "inputs": inputs_table(pipeline, engine, results),
        "sources": pipeline.sources().iter().map(|source| {
            let name = source.path.as_deref().and_then(|path| path.file_name()).map_or("--set".into(), |name| name.to_string_lossy());
            json!({ "name": name, "text": crate::download::hide_secrets(&source.text) })
        }).collect::<Vec<_>>(),
        "resolved": resolved_table(pipeline, results),
        "style": STYLE,
        "script": SCRIPT,
        "plotly": plotly.as_deref().map(String::from_utf8_lossy),
    });
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    let html = templates
        .render_str(PAGE, minijinja::Value::from(minijinja::value::Serde(&context)))
        .map_err(|error| RunError::Panic(error.to_string()))?;
    Ok(Report { html, figures })
}

fn section(
    pipeline: &Pipeline,
    engine: &Engine,
    all: &[NodeResult],
    points: &[NodeResult],
) -> Result<Section, RunError> {
    let first = pipeline.node(points[0].node);
    let mut drawn: Vec<&NodeResult> = points.iter().collect();
    let mut remark = String::new();
    if points.len() > POINTS_DRAWN {
        let error = |result: &NodeResult| {
            result.metrics.get("mae_z").and_then(|error| error.as_f64()).unwrap_or(f64::INFINITY)
        };
        drawn.sort_by(|a, b| error(a).total_cmp(&error(b)));
        drawn.truncate(POINTS_DRAWN);
        remark = format!(
            "The {} {POINTS_DRAWN} of {} are shown one by one.",
            if first.refits().is_some() { "best" } else { "first" },
            count(points.len(), "point")
        );
    }
    let point = |result: &NodeResult| {
        let node = pipeline.node(result.node);
        let source = Source { pipeline, engine, all, result, node };
        Ok(Point {
            label: node.point_label(),
            metrics: result
                .metrics
                .iter()
                .map(|(name, value)| format!("{name} {}", metric(value)))
                .collect::<Vec<_>>()
                .join(" · "),
            is_flattered: node.refits() == Some(false),
            notes: result.notes.clone(),
            error: result.error.as_ref().map(ToString::to_string),
            parts: if result.cost.is_some() { parts::of_node(&source)? } else { Vec::new() },
        })
    };
    let parts = if points.len() > 1 { parts::of_sweep(pipeline, points) } else { Vec::new() };
    Ok(Section {
        name: first.name.clone(),
        kind: first.kind,
        parts,
        points: drawn.into_iter().map(point).collect::<Result<_, RunError>>()?,
        remark,
    })
}

/// Gives every figure its SVG and its file's name, and returns those.
fn draw_all(sections: &mut [Section]) -> Result<Vec<(String, String)>, RunError> {
    let (mut figures, mut taken) = (Vec::new(), HashSet::new());
    for Section { name, parts, points, .. } in sections {
        let of_points = points.iter_mut().flat_map(|Point { label, parts, .. }| {
            parts.iter_mut().map(|part| (label.as_str(), part))
        });
        for (label, part) in parts.iter_mut().map(|part| ("", part)).chain(of_points) {
            if let Part::Figure(figure) = part {
                let words = format!("{name} {label} {}", figure.title).to_lowercase();
                let stem = words
                    .split(|c: char| !c.is_ascii_alphanumeric())
                    .filter(|word| !word.is_empty())
                    .collect::<Vec<_>>()
                    .join("-");
                let numbered = (1..).map(|number| {
                    if number == 1 {
                        format!("{stem:.150}.svg")
                    } else {
                        format!("{stem:.150}-{number}.svg")
                    }
                });
                figure.file = numbered
                    .into_iter()
                    .find(|file| taken.insert(file.clone()))
                    .unwrap_or_default();
                figures.push(figure);
            }
        }
    }
    let draw = |figure: &mut Box<figure::Figure>| {
        figure.svg =
            contained(|| draw::svg(figure).map_err(|error| RunError::Panic(error.to_string())))?;
        Ok((figure.file.clone(), figure.svg.clone()))
    };
    figures.into_par_iter().map(draw).collect()
}

/// A row for each stage, with the parameters that all its points share.
fn stages_table(pipeline: &Pipeline, stages: &[&[NodeResult]]) -> Table {
    let row = |points: &&[NodeResult]| {
        let nodes = || points.iter().map(|point| pipeline.node(point.node));
        let first = pipeline.node(points[0].node);
        let shared = first
            .parameters
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| nodes().all(|node| node.parameters[key] == **value));
        let swept = first
            .point
            .keys()
            .filter_map(|key| key.strip_prefix(&first.name)?.strip_prefix('.'))
            .map(|key| format!("{key} swept"));
        let (status, time) = diagram::status(pipeline, points);
        vec![
            first.name.clone(),
            first.kind.into(),
            status,
            time,
            settings(shared).chain(swept).collect::<Vec<_>>().join(", "),
        ]
    };
    Table::new(
        "",
        &["stage", "kind", "status", "took", "parameters"],
        stages.iter().map(row).collect(),
    )
}

/// Those that have a value.
fn settings<'a>(
    parameters: impl Iterator<Item = (&'a String, &'a serde_json::Value)>,
) -> impl Iterator<Item = String> {
    parameters
        .filter(|(_, value)| !value.is_null() && **value != json!({}))
        .map(|(key, value)| format!("{key} = {}", plain(value)))
}

fn inputs_table(pipeline: &Pipeline, engine: &Engine, results: &[NodeResult]) -> Table {
    let mut rows = Vec::new();
    for result in results.iter().filter(|result| !pipeline.node(result.node).reads.files.is_empty())
    {
        let entry = Entry::of(pipeline, engine, result);
        let digest = |number: usize| {
            entry
                .description
                .entries()
                .get(&format!("file {number}"))
                .map(plain)
                .unwrap_or_default()
        };
        rows.extend(
            (1..)
                .zip(&entry.files)
                .map(|(number, file)| vec![entry.stage.clone(), file.clone(), digest(number)]),
        );
    }
    rows.sort();
    rows.dedup();
    Table::new("", &["stage", "input", "BLAKE3 digest"], rows)
}

fn resolved_table(pipeline: &Pipeline, results: &[NodeResult]) -> Table {
    let row = |result: &NodeResult| {
        let node = pipeline.node(result.node);
        let inputs: Vec<&str> =
            node.needs().map(|input| pipeline.node(input).name.as_str()).collect();
        let parameters: Vec<String> =
            settings(node.parameters.as_object().into_iter().flatten()).collect();
        let seed = node.seed.map(|seed| seed.to_string()).unwrap_or_default();
        vec![
            node.label(),
            inputs.join(", "),
            node.target.clone().unwrap_or_default(),
            seed,
            parameters.join(", "),
        ]
    };
    Table::new(
        "",
        &["node", "inputs", "target", "seed", "parameters"],
        results.iter().map(row).collect(),
    )
}
