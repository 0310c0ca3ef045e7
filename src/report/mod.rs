//! One self-contained HTML page of a pipeline's results. Figures follow from the tables that stages give.

mod diagram;
mod draw;
mod figure;
mod parts;
mod tables;

use std::collections::HashSet;

use minijinja::{AutoEscape, Environment};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use crate::download::hide_secrets;
use crate::engine::{Engine, NodeResult, RunError, contained};
use crate::pipeline::Pipeline;
use crate::results::{Readable, by_stage, leaderboard, readable_leaderboard};
use crate::wording::{count, metric};
use parts::{Part, Source};
use tables::Table;

/// The points of one sweep whose own figures are drawn.
const POINTS_DRAWN: usize = 8;

const PAGE: &str = include_str!("assets/page.html");
const STYLE: &str = include_str!("assets/page.css");
const SCRIPT: &str = include_str!("assets/page.js");
const PLOTLY: &[u8] = include_bytes!("assets/plotly-gl3d.min.js.zst");

pub struct Report {
    pub html: String,
    /// Each static figure as SVG, with a name that any file system takes.
    pub figures: Vec<(String, String)>,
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
        "stages": tables::stages(pipeline, &stages),
        "sections": sections,
        "inputs": tables::inputs(pipeline, engine, results),
        "sources": sources(pipeline),
        "resolved": tables::resolved(pipeline, results),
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

/// The text of each of the pipeline's files, and of each override.
fn sources(pipeline: &Pipeline) -> Vec<serde_json::Value> {
    let shown = pipeline.sources().iter().map(|source| {
        let file = source.path.as_deref().and_then(|path| path.file_name());
        let name = file.map_or("--set".into(), |name| name.to_string_lossy());
        json!({ "name": name, "text": hide_secrets(&source.text) })
    });
    shown.collect()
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
                figure.file = file_name(&format!("{name} {label} {}", figure.title), &mut taken);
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

/// A name of plain letters and digits that is not yet `taken`.
fn file_name(title: &str, taken: &mut HashSet<String>) -> String {
    let title = title.to_lowercase();
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem = words.collect::<Vec<_>>().join("-");
    let (mut name, mut number) = (format!("{stem:.150}.svg"), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{stem:.150}-{number}.svg");
    }
    name
}
