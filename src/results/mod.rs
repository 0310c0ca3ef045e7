//! The results of many nodes as tables: the points of a sweep, and a leaderboard of models.

mod leaderboard;

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_cast::display::array_value_to_string;
use serde_json::{Map, Value};

use crate::engine::NodeResult;
use crate::pipeline::{Node, Pipeline};
use crate::table::{self, ArrayRef, RecordBatch};
use crate::wording::{metric, number, plain, suggest};
pub use leaderboard::{Readable, SCORES, leaderboard, readable_leaderboard};

/// The results of each stage's sweep points.
pub fn by_stage<'a>(
    pipeline: &Pipeline,
    results: &'a [NodeResult],
) -> impl Iterator<Item = &'a [NodeResult]> {
    results.chunk_by(|a, b| pipeline.node(a.node).name == pipeline.node(b.node).name)
}

/// The columns that have text in some row. Only those are shown to people.
pub fn filled_columns(header: &[&str], rows: &[Vec<String>]) -> Vec<usize> {
    (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect()
}

/// A cell of a stage's table as people read it.
pub fn cell_text(column: &ArrayRef, row: usize) -> String {
    match column.as_primitive_opt::<Float64Type>() {
        Some(numbers) => number(numbers.value(row)),
        None => array_value_to_string(column, row).unwrap_or_default(),
    }
}

/// Rows of named values. A row may lack a column.
pub struct ResultTable {
    pub rows: Vec<Map<String, Value>>,
}

impl ResultTable {
    /// A row for each point of one stage: its swept values, then its metrics.
    pub fn of_sweep(pipeline: &Pipeline, results: &[NodeResult]) -> Self {
        let row = |result: &NodeResult| {
            point(pipeline.node(result.node)).chain(result.metrics.clone()).collect()
        };
        Self { rows: results.iter().map(row).collect() }
    }

    /// In order of first appearance.
    pub fn columns(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        self.rows
            .iter()
            .flat_map(Map::keys)
            .map(String::as_str)
            .filter(|key| seen.insert(*key))
            .collect()
    }

    /// By a column, or by the first that ends in `.key`; falling if a `-` stands before it.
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
        self.rows.sort_by(|a, b| {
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
            (name, table::from_json(&self.rows.iter().map(|row| row.get(name)).collect::<Vec<_>>()))
        };
        table::batch(self.rows.len(), self.columns().into_iter().map(column))
    }

    /// The rows as text, under [`Self::columns`].
    pub fn cells(&self) -> Vec<Vec<String>> {
        let columns = self.columns();
        // A swept value is shown as it was written, and a metric rounded.
        let cell = |name: &str, value: &Value| {
            if name.contains('.') { plain(value) } else { metric(value) }
        };
        let row = |row: &Map<String, Value>| {
            columns
                .iter()
                .map(|&name| row.get(name).map(|value| cell(name, value)).unwrap_or_default())
                .collect()
        };
        self.rows.iter().map(row).collect()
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
