//! The results of many nodes: a table of stages, a table of models' scores, or JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::Failure;
use super::progress::Display;
use super::terminal::print_table;
use crate::engine::{NodeResult, Status};
use crate::pipeline::Pipeline;
use crate::results::{Readable, ResultTable, SCORES, by_stage, leaderboard, readable_leaderboard};
use crate::wording::{count, metric};

pub fn print_json(
    out: &mut dyn Write,
    display: &Display,
    results: &[NodeResult],
) -> io::Result<()> {
    let entry = |result: &NodeResult| {
        let node = display.pipeline.node(result.node);
        let mut entry = json!({
            "stage": node.name,
            "kind": node.kind,
            "params": node.point,
            "status": result.status,
            "seconds": result.seconds,
            "metrics": result.metrics,
        });
        let optional = [
            ("reason", display.reason(result.node).cloned().map(Value::from)),
            ("target", node.target.clone().map(Value::from)),
            ("unit", result.unit.clone().map(Value::from)),
            ("refit", node.refits().map(Value::from)),
            ("notes", (!result.notes.is_empty()).then(|| result.notes.clone().into())),
            ("error", result.error.as_ref().map(|error| error.to_string().into())),
        ];
        for (key, value) in optional.into_iter().filter_map(|(key, value)| Some((key, value?))) {
            entry[key] = value;
        }
        entry
    };
    writeln!(out, "{}", json!({ "nodes": results.iter().map(entry).collect::<Vec<_>>() }))
}

/// What `run` prints: what ran and for how long, each sweep as a table, and the models' scores.
pub fn print_run(
    out: &mut dyn Write,
    pipeline: &Pipeline,
    results: &[NodeResult],
) -> Result<(), Failure> {
    print_stages(out, pipeline, results, true)?;
    for points in sweeps(pipeline, results) {
        print_sweep(
            out,
            &pipeline.node(points[0].node).name,
            &ResultTable::of_sweep(pipeline, points),
        )?;
    }
    print_scores(out, &leaderboard(pipeline, results, None)?)?;
    Ok(print_notes(out, pipeline, results)?)
}

/// The points of each swept stage that has results, other than the models.
pub fn sweeps<'a>(
    pipeline: &Pipeline,
    results: &'a [NodeResult],
) -> impl Iterator<Item = &'a [NodeResult]> {
    by_stage(pipeline, results).filter(|points| {
        let node = pipeline.node(points[0].node);
        !node.point.is_empty()
            && node.refits().is_none()
            && points.iter().any(|point| !point.metrics.is_empty())
    })
}

/// A line for each stage.
pub fn print_stages(
    out: &mut dyn Write,
    pipeline: &Pipeline,
    results: &[NodeResult],
    after_run: bool,
) -> io::Result<()> {
    let words = [
        (Status::Ran, "ran"),
        (Status::Cached, if after_run { "cached" } else { "" }),
        (Status::Failed, "failed"),
        (Status::Skipped, if after_run { "skipped" } else { "not run" }),
    ];
    let row = |points: &[NodeResult]| {
        let node = pipeline.node(points[0].node);
        let status = words.iter().filter(|word| !word.1.is_empty()).filter_map(
            |&(status, word)| match points.iter().filter(|point| point.status == status).count() {
                0 => None,
                all if all == points.len() => Some(word.to_string()),
                some => Some(format!("{some} {word}")),
            },
        );
        let time = points
            .iter()
            .filter(|point| point.status == Status::Ran)
            .map(|point| point.seconds)
            .reduce(|a, b| a + b);
        let metrics = points[0].metrics.iter().filter(|(name, _)| {
            node.point.is_empty() && (node.refits().is_none() || !SCORES.contains(&name.as_str()))
        });
        vec![
            node.name.clone(),
            if node.point.is_empty() { String::new() } else { count(points.len(), "point") },
            status.collect::<Vec<_>>().join(", "),
            time.map(|seconds| format!("{seconds:.2} s")).unwrap_or_default(),
            metrics
                .map(|(name, value)| format!("{name} {}", metric(value)))
                .collect::<Vec<_>>()
                .join(", "),
        ]
    };
    let rows: Vec<Vec<String>> = by_stage(pipeline, results)
        .map(row)
        .filter(|row| row[2..].iter().any(|cell| !cell.is_empty()))
        .collect();
    if rows.is_empty() {
        Ok(())
    } else {
        print_table(out, &["stage", "sweep", "status", "time", "results"], &rows)
    }
}

pub fn print_sweep(out: &mut dyn Write, stage: &str, points: &ResultTable) -> io::Result<()> {
    writeln!(out, "\n{}:", stage.escape_debug())?;
    print_table(out, &points.columns(), &points.cells())
}

pub fn print_scores(out: &mut dyn Write, models: &ResultTable) -> io::Result<()> {
    if models.rows.is_empty() {
        return Ok(());
    }
    let Readable { header, rows, legend } = readable_leaderboard(models);
    writeln!(out)?;
    print_table(out, &header, &rows)?;
    writeln!(out, "{}", legend.join("\n"))
}

/// A note that all points of a sweep have, or several stages, is told once.
pub fn print_notes(
    out: &mut dyn Write,
    pipeline: &Pipeline,
    results: &[NodeResult],
) -> io::Result<()> {
    let (mut shared, mut own) = (Vec::<(&String, Vec<&str>)>::new(), Vec::new());
    for points in by_stage(pipeline, results) {
        let common: Vec<&String> = points[0]
            .notes
            .iter()
            .filter(|note| points.iter().all(|point| point.notes.contains(note)))
            .collect();
        let stage = &pipeline.node(points[0].node).name;
        for &note in &common {
            match shared.iter_mut().find(|(known, _)| *known == note) {
                Some((_, stages)) => stages.push(stage),
                None => shared.push((note, vec![stage])),
            }
        }
        for point in points {
            for note in point.notes.iter().filter(|note| !common.contains(note)) {
                own.push((note, pipeline.node(point.node).label()));
            }
        }
    }
    let shared = shared.into_iter().map(|(note, stages)| (note, stages.join(", ")));
    shared.chain(own).try_for_each(|(note, who)| writeln!(out, "note: {who}: {note}"))
}
