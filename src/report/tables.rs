//! The page's tables, and those of them that describe the pipeline itself.

use serde::Serialize;
use serde_json::json;

use super::diagram;
use crate::engine::{Engine, NodeResult};
use crate::history::Entry;
use crate::pipeline::Pipeline;
use crate::results::{ResultTable, filled_columns};
use crate::wording::plain;

const MOST_ROWS: usize = 1000;

#[derive(Serialize)]
pub struct Table {
    title: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    caption: String,
}

impl Table {
    pub fn new(title: &str, header: &[&str], mut rows: Vec<Vec<String>>) -> Self {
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

    pub fn of(title: &str, table: &ResultTable) -> Self {
        Self::new(title, &table.columns(), table.cells())
    }
}

/// A row for each stage, with the parameters that all its points share.
pub fn stages(pipeline: &Pipeline, stages: &[&[NodeResult]]) -> Table {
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

pub fn inputs(pipeline: &Pipeline, engine: &Engine, results: &[NodeResult]) -> Table {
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

pub fn resolved(pipeline: &Pipeline, results: &[NodeResult]) -> Table {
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
