//! Models side by side, and how sure it is that one is worse than the best.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::{ResultTable, point};
use crate::engine::{Engine, NodeResult, RunError};
use crate::learn::stats::{mean, sample_deviation};
use crate::pipeline::Pipeline;
use crate::table::float_values;
use crate::wording::number;

/// The metrics that the leaderboard has columns for.
pub const SCORES: [&str; 8] = ["mae", "rmse", "r", "mae_z", "rmse_z", "mae_sd", "rmse_sd", "r_sd"];

/// A row for each model that has a result. With an `engine` they are ranked by target and then by
/// error, and each has its mean `difference` in MAE, fold by fold, from the best on the same folds.
pub fn leaderboard(
    pipeline: &Pipeline,
    results: &[NodeResult],
    engine: Option<&Engine>,
) -> Result<ResultTable, RunError> {
    let is_scored = |result: &&NodeResult| {
        pipeline.node(result.node).refits().is_some() && !result.metrics.is_empty()
    };
    let mut models: Vec<&NodeResult> = results.iter().filter(is_scored).collect();
    if engine.is_some() {
        // Errors are not negative, so their bits are in their order.
        let rank = |result: &NodeResult| {
            (&pipeline.node(result.node).target, score(&result.metrics, "mae").to_bits())
        };
        models.sort_by_key(|result| rank(result));
    }
    let mut best = HashMap::new();
    let row = |result: &NodeResult| {
        let node = pipeline.node(result.node);
        let head = [
            ("model", json!(node.name)),
            ("sweep", json!(node.point_label())),
            ("target", json!(node.target)),
            ("unit", json!(result.unit)),
        ];
        let mut row: Map<String, Value> =
            head.into_iter().map(|(name, value)| (name.into(), value)).chain(point(node)).collect();
        row.extend(result.metrics.clone());
        if let Some(engine) = engine {
            let errors = float_values(&engine.table(result.node, Some("folds"))?["mae"]).to_vec();
            let best = best.entry(engine.contest(result.node)?).or_insert_with(|| errors.clone());
            let gaps: Vec<f64> = errors.iter().zip(best).map(|(own, best)| own - *best).collect();
            row.insert("difference".into(), mean(&gaps).into());
            row.insert(
                "difference_se".into(),
                (sample_deviation(&gaps) / (gaps.len() as f64).sqrt()).into(),
            );
        }
        row.insert("refit".into(), node.refits().into());
        Ok(row)
    };
    Ok(ResultTable { rows: models.into_iter().map(row).collect::<Result<_, RunError>>()? })
}

fn score(row: &Map<String, Value>, name: &str) -> f64 {
    row.get(name).and_then(Value::as_f64).unwrap_or(f64::NAN)
}

/// The leaderboard as people read it.
pub struct Readable {
    pub header: [&'static str; 10],
    pub rows: Vec<Vec<String>>,
    /// What they need to be told, a sentence a line.
    pub legend: Vec<&'static str>,
}

pub fn readable_leaderboard(table: &ResultTable) -> Readable {
    let cells = |row: &Map<String, Value>| {
        let text = |name: &str| row[name].as_str().unwrap_or_default().to_string();
        let with = |name: &str, spread: &str| {
            with_spread(score(row, name), score(row, spread), name == "r")
        };
        let difference = match [row.get("difference"), row.get("difference_se")]
            .map(|value| value.and_then(Value::as_f64))
        {
            [Some(0.0), Some(0.0)] => "best".into(),
            [Some(gap), _] => format!(
                "{}{}",
                if gap < 0.0 { "" } else { "+" },
                with("difference", "difference_se")
            ),
            _ => String::new(),
        };
        vec![
            text("model"),
            text("sweep"),
            if row["unit"].is_null() {
                text("target")
            } else {
                format!("{} ({})", text("target"), text("unit"))
            },
            with("mae", "mae_sd"),
            with("rmse", "rmse_sd"),
            with("r", "r_sd"),
            number(score(row, "mae_z")),
            number(score(row, "rmse_z")),
            difference,
            if row["refit"] == true { "leak-free" } else { "refit = false" }.into(),
        ]
    };
    let legend = [
        (true, "Scores are over all held-out rows; ± is the standard deviation between folds."),
        (
            table.rows.iter().any(|row| row.contains_key("difference")),
            "vs best: the mean difference in MAE from the best model on the same labels and folds, ± its standard error.",
        ),
        (
            table.rows.iter().any(|row| row["refit"] == false),
            "refit = false: stages above the model were fitted once, on all rows, so the score may flatter.",
        ),
    ];
    Readable {
        header: [
            "model", "sweep", "target", "MAE", "RMSE", "R", "MAE z", "RMSE z", "vs best",
            "protocol",
        ],
        rows: table.rows.iter().map(cells).collect(),
        legend: legend.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect(),
    }
}

fn with_spread(value: f64, spread: f64, is_correlation: bool) -> String {
    // What tells good correlations apart is their distance from 1.
    let nines = if is_correlation { -(1.0 - value).log10().floor() } else { 0.0 };
    let value = if (4.0..12.0).contains(&nines) {
        format!("{value:.*}", nines as usize + 1)
    } else {
        number(value)
    };
    let decimals = value.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let spread = if value.contains('e') || spread.is_nan() {
        number(spread)
    } else {
        format!("{spread:.decimals$}")
    };
    format!("{value} ± {spread}")
}
