//! The results of many nodes as tables: the points of a sweep, and a leaderboard of models.

mod leaderboard;

use std::cmp::Ordering;

use serde_json::{Map, Value};

use crate::engine::NodeResult;
use crate::pipeline::{Node, Pipeline};
use crate::table::{self, RecordBatch};
use crate::wording::{plain, suggest};
pub use leaderboard::{SCORES, leaderboard, readable_leaderboard};

/// Rows of named values. A row may lack a column.
#[derive(Default)]
pub struct Listing(pub Vec<Map<String, Value>>);

impl Listing {
    /// A row for each point of one stage: its swept values, then its metrics.
    pub fn of_sweep(pipeline: &Pipeline, results: &[NodeResult]) -> Self {
        let row = |result: &NodeResult| {
            point(pipeline.node(result.node)).chain(result.metrics.clone()).collect()
        };
        Self(results.iter().map(row).collect())
    }

    /// In order of first appearance.
    pub fn columns(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        self.0
            .iter()
            .flat_map(Map::keys)
            .map(String::as_str)
            .filter(|key| seen.insert(*key))
            .collect()
    }

    /// By a column, or by the only one that ends in `.key`; falling if a `-` stands before it.
    /// Rows without a value come last.
    pub fn sort(&mut self, key: &str) -> Result<(), String> {
        let (key, falling) = key.strip_prefix('-').map_or((key, false), |key| (key, true));
        let columns = self.columns();
        let ends = |column: &&&str| column.rsplit('.').next() == Some(key);
        let found = columns
            .iter()
            .find(|column| column.eq_ignore_ascii_case(key))
            .or_else(|| columns.iter().find(ends));
        let column = found
            .ok_or_else(|| {
                format!(
                    "there is no column `{key}` to sort by; {}",
                    suggest(key, columns.iter().copied())
                )
            })?
            .to_string();
        self.0.sort_by(|a, b| {
            match [a, b].map(|row| row.get(&column).filter(|value| !value.is_null())) {
                [Some(a), Some(b)] if falling => compare(b, a),
                [Some(a), Some(b)] => compare(a, b),
                [a, b] => a.is_none().cmp(&b.is_none()),
            }
        });
        Ok(())
    }

    pub fn to_batch(&self) -> RecordBatch {
        let column = |name| {
            (name, table::from_json(&self.0.iter().map(|row| row.get(name)).collect::<Vec<_>>()))
        };
        table::batch(self.0.len(), self.columns().into_iter().map(column))
    }

    /// The rows as text, under [`Self::columns`].
    pub fn cells(&self) -> Vec<Vec<String>> {
        let columns = self.columns();
        // A swept value is shown as it was written, and a metric rounded.
        let cell = |name: &str, value: &Value| {
            if name.contains('.') { plain(value) } else { crate::wording::metric(value) }
        };
        let row = |row: &Map<String, Value>| {
            columns
                .iter()
                .map(|&name| row.get(name).map(|value| cell(name, value)).unwrap_or_default())
                .collect()
        };
        self.0.iter().map(row).collect()
    }
}

fn point(node: &Node) -> impl Iterator<Item = (String, Value)> {
    node.point.clone().into_iter()
}

/// Numbers by size, lists item by item, and all else as text.
fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b, a.as_f64().zip(b.as_f64())) {
        (.., Some((a, b))) => a.total_cmp(&b),
        (Value::Array(a), Value::Array(b), _) => a
            .iter()
            .zip(b)
            .map(|(a, b)| compare(a, b))
            .find(|order| order.is_ne())
            .unwrap_or(a.len().cmp(&b.len())),
        _ => (!a.is_number(), !a.is_array(), plain(a)).cmp(&(
            !b.is_number(),
            !b.is_array(),
            plain(b),
        )),
    }
}
