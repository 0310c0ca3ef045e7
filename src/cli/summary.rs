//! The results of many nodes: a table of stages, a table of models' scores, or JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::terminal::{metric, number, print_table};
use crate::engine::{NodeResult, Status};
use crate::pipeline::Pipeline;

/// The metrics that the table of scores has columns for.
const SCORES: [&str; 8] = ["mae", "rmse", "r", "mae_z", "rmse_z", "mae_sd", "rmse_sd", "r_sd"];

pub fn print_json(
    out: &mut dyn Write,
    pipeline: &Pipeline,
    results: &[NodeResult],
) -> io::Result<()> {
    let entry = |result: &NodeResult| {
        let node = pipeline.node(result.node);
        let mut entry = json!({
            "stage": node.name,
            "kind": node.kind,
            "params": node.point,
            "status": result.status,
            "seconds": result.seconds,
            "metrics": result.metrics,
        });
        let optional = [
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

/// With `after_run` it also tells what ran, and for how long.
pub fn print(
    out: &mut dyn Write,
    pipeline: &Pipeline,
    results: &[NodeResult],
    after_run: bool,
) -> io::Result<()> {
    let row = |result: &NodeResult| {
        let node = pipeline.node(result.node);
        let status = match result.status {
            Status::Ran => "ran",
            Status::Cached if after_run => "cached",
            Status::Cached => "",
            Status::Failed => "failed",
            Status::Skipped if after_run => "skipped",
            Status::Skipped => "not run",
        };
        let time = if result.status == Status::Ran {
            format!("{:.2} s", result.seconds)
        } else {
            String::new()
        };
        let metrics = result
            .metrics
            .iter()
            .filter(|(name, _)| node.refits().is_none() || !SCORES.contains(&name.as_str()));
        let metrics: Vec<String> =
            metrics.map(|(name, value)| format!("{name} {}", metric(value))).collect();
        vec![node.name.clone(), node.point_label(), status.into(), time, metrics.join(", ")]
    };
    let rows: Vec<Vec<String>> = results
        .iter()
        .map(row)
        .filter(|row| row[2..].iter().any(|cell| !cell.is_empty()))
        .collect();
    if !rows.is_empty() {
        print_table(out, &["stage", "sweep", "status", "time", "results"], &rows)?;
    }
    let models: Vec<&NodeResult> = results
        .iter()
        .filter(|result| {
            pipeline.node(result.node).refits().is_some() && !result.metrics.is_empty()
        })
        .collect();
    if !models.is_empty() {
        if !rows.is_empty() {
            writeln!(out)?;
        }
        print_scores(out, pipeline, &models)?;
    }
    for result in results {
        for note in &result.notes {
            writeln!(out, "note: {}: {note}", pipeline.node(result.node).label())?;
        }
    }
    Ok(())
}

fn print_scores(
    out: &mut dyn Write,
    pipeline: &Pipeline,
    models: &[&NodeResult],
) -> io::Result<()> {
    let row = |result: &&NodeResult| {
        let node = pipeline.node(result.node);
        let score =
            |name: &str| result.metrics.get(name).and_then(Value::as_f64).unwrap_or(f64::NAN);
        let with_spread = |name: &str| {
            // What tells good correlations apart is their distance from 1.
            let nines = if name == "r" { -(1.0 - score(name)).log10().floor() } else { 0.0 };
            let pooled = if (4.0..12.0).contains(&nines) {
                format!("{:.*}", nines as usize + 1, score(name))
            } else {
                number(score(name))
            };
            let decimals = pooled.split_once('.').map_or(0, |(_, decimals)| decimals.len());
            let spread = score(&format!("{name}_sd"));
            let spread = if pooled.contains('e') || spread.is_nan() {
                number(spread)
            } else {
                format!("{spread:.decimals$}")
            };
            format!("{pooled} ± {spread}")
        };
        let target = node.target.clone().unwrap_or_default();
        vec![
            node.name.clone(),
            node.point_label(),
            result.unit.as_ref().map_or(target.clone(), |unit| format!("{target} ({unit})")),
            with_spread("mae"),
            with_spread("rmse"),
            with_spread("r"),
            number(score("mae_z")),
            number(score("rmse_z")),
            if node.refits() == Some(true) { "leak-free" } else { "refit = false" }.into(),
        ]
    };
    let header = ["model", "sweep", "target", "MAE", "RMSE", "R", "MAE z", "RMSE z", "protocol"];
    print_table(out, &header, &models.iter().map(row).collect::<Vec<_>>())?;
    writeln!(out, "Scores are over all held-out rows; ± is the standard deviation between folds.")?;
    if models.iter().any(|result| pipeline.node(result.node).refits() == Some(false)) {
        writeln!(
            out,
            "refit = false: stages above the model were fitted once, on all rows, so the score may flatter."
        )?;
    }
    Ok(())
}
