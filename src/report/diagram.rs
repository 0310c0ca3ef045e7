//! The stages as boxes in rows, each below its inputs.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use crate::engine::{NodeResult, Status};
use crate::pipeline::Pipeline;
use crate::wording::duration;

const WIDTH: f64 = 168.0;
const HEIGHT: f64 = 46.0;
const GAP: f64 = 26.0;

/// A stage's status, and how long its results took when they were made.
pub fn status(pipeline: &Pipeline, points: &[NodeResult]) -> (String, String) {
    let has = |status| points.iter().any(|point| point.status == status);
    let words = [
        (Status::Failed, "failed"),
        (Status::Skipped, "skipped"),
        (Status::Ran, "ran"),
        (Status::Cached, "cached"),
    ];
    let took = |point: &NodeResult| {
        Some(point.cost? * pipeline.fold_count(point.node).unwrap_or(1) as f64)
    };
    let word = words.iter().find(|word| has(word.0)).map_or("", |word| word.1);
    (
        word.into(),
        points.iter().filter_map(took).reduce(|a, b| a + b).map(duration).unwrap_or_default(),
    )
}

/// Takes each stage's points, with every stage after its inputs.
pub fn lay_out(pipeline: &Pipeline, stages: &[&[NodeResult]]) -> Value {
    let name = |points: &[NodeResult]| pipeline.node(points[0].node).name.as_str();
    let index: HashMap<&str, usize> = stages.iter().map(|points| name(points)).zip(0..).collect();
    let inputs_of = |points: &&[NodeResult]| -> BTreeSet<usize> {
        points
            .iter()
            .flat_map(|point| pipeline.node(point.node).needs())
            .map(|input| index[pipeline.node(input).name.as_str()])
            .collect()
    };
    let inputs: Vec<BTreeSet<usize>> = stages.iter().map(inputs_of).collect();
    let (depths, columns) = arrange(&inputs);
    let corner = |stage: usize| {
        (columns[stage] as f64 * (WIDTH + GAP), depths[stage] as f64 * (HEIGHT + GAP))
    };
    let boxes = stages.iter().enumerate().map(|(stage, points)| {
        let ((x, y), (status, time)) = (corner(stage), status(pipeline, points));
        let times = if points.len() > 1 { format!(" ×{}", points.len()) } else { String::new() };
        json!({
            "x": x,
            "y": y,
            "name": name(points),
            "kind": format!("{}{times}", pipeline.node(points[0].node).kind),
            "status": status,
            "time": time,
        })
    });
    let arrow = |from: usize, to: usize| {
        let ((x, y), (to_x, to_y)) = (corner(from), corner(to));
        let (start, end) = ((x + WIDTH / 2.0, y + HEIGHT), (to_x + WIDTH / 2.0, to_y));
        // An arrow that skips rows goes round the right of the boxes in its way.
        let bend = if depths[to] - depths[from] > 1 { WIDTH * 0.85 } else { 0.0 };
        format!(
            "M{} {}C{} {} {} {} {} {}",
            start.0,
            start.1,
            start.0 + bend,
            start.1 + GAP * 0.6,
            end.0 + bend,
            end.1 - GAP * 0.6,
            end.0,
            end.1
        )
    };
    let arrows: Vec<String> = inputs
        .iter()
        .enumerate()
        .flat_map(|(to, inputs)| inputs.iter().map(move |&from| arrow(from, to)))
        .collect();
    let rows = depths.iter().max().map_or(0, |last| last + 1);
    let width = columns.iter().max().map_or(0.0, |&last| (last + 1) as f64 * (WIDTH + GAP)) + GAP;
    json!({
        "width": width,
        "height": rows as f64 * (HEIGHT + GAP) - GAP + 2.0,
        "box": [WIDTH, HEIGHT],
        "boxes": boxes.collect::<Vec<_>>(),
        "arrows": arrows,
    })
}

/// Each stage's row and column, given the stages that it needs.
fn arrange(inputs: &[BTreeSet<usize>]) -> (Vec<usize>, Vec<usize>) {
    let (mut depths, mut rows): (Vec<usize>, Vec<Vec<usize>>) = Default::default();
    for (stage, inputs) in inputs.iter().enumerate() {
        depths.push(inputs.iter().map(|&input| depths[input] + 1).max().unwrap_or(0));
        rows.resize(rows.len().max(depths[stage] + 1), Vec::new());
        rows[depths[stage]].push(stage);
    }
    // Each stage stands below its leftmost input, or as far right of it as it must.
    let mut columns = vec![0; inputs.len()];
    let wanted = |stage: usize, columns: &[usize]| {
        inputs[stage].iter().map(|&input| columns[input]).min().unwrap_or(0)
    };
    for row in &mut rows {
        row.sort_by_key(|&stage| wanted(stage, &columns));
        let mut free = 0;
        for &stage in &*row {
            columns[stage] = wanted(stage, &columns).max(free);
            free = columns[stage] + 1;
        }
    }
    (depths, columns)
}
