//! The figures, tables and texts that a node's tables call for. A file a family of them.

mod anomalies;
mod clusters;
mod maps;
mod models;
mod selection;
mod sweeps;

use std::collections::HashSet;

use serde::Serialize;

use super::Table;
use super::figure::{Figure, Place};
use crate::engine::{Engine, NodeResult, RunError};
use crate::learn::Seed;
use crate::pipeline::{Node, Pipeline};
use crate::results::cell_text;
use crate::table::{RecordBatch, as_numbers, named_columns};
pub use sweeps::of_sweep;

#[derive(Serialize)]
#[serde(tag = "part", rename_all = "lowercase")]
pub enum Part {
    Figure(Box<Figure>),
    Map(maps::Map),
    Table(Table),
    Text { title: String, text: String },
    Molecules { title: String, molecules: Vec<anomalies::Drawn> },
}

impl From<Figure> for Part {
    fn from(figure: Figure) -> Self {
        Self::Figure(figure.into())
    }
}

type Parts = Result<Vec<Part>, RunError>;

/// A finished node.
pub struct Source<'a> {
    pub pipeline: &'a Pipeline,
    pub engine: &'a Engine<'a>,
    pub all: &'a [NodeResult],
    pub result: &'a NodeResult,
    pub node: &'a Node,
}

pub fn of_node(source: &Source) -> Parts {
    let families =
        [selection::parts, maps::parts, clusters::parts, models::parts, anomalies::parts];
    let mut parts = Vec::new();
    for family in families {
        parts.extend(family(source)?);
    }
    Ok(parts)
}

impl Source<'_> {
    /// The node's table of this name, if it has one with this column.
    fn table(&self, name: &str, column: &str) -> Result<Option<Columns>, RunError> {
        let table = self
            .node
            .gives
            .tables
            .contains(&name)
            .then(|| self.engine.table(self.result.node, Some(name)))
            .transpose()?;
        Ok(table.filter(|table| table.column_by_name(column).is_some()).map(Columns))
    }

    fn main(&self) -> Result<Columns, RunError> {
        self.engine.table(self.result.node, None).map(Columns)
    }

    fn metric(&self, name: &str) -> Option<f64> {
        self.result.metrics.get(name)?.as_f64()
    }

    /// A label, with the unit of a property if it has one.
    fn with_unit(&self, label: &str, property: &str) -> String {
        self.engine
            .unit(self.result.node, property)
            .map_or(label.into(), |unit| format!("{label} ({unit})"))
    }

    /// The properties that the pipeline's stages learn.
    fn targets(&self) -> HashSet<&str> {
        let nodes = self.pipeline.nodes().map(|node| self.pipeline.node(node));
        nodes.filter_map(|node| node.target.as_deref()).collect()
    }
}

struct Columns(RecordBatch);

impl Columns {
    fn rows(&self) -> usize {
        self.0.num_rows()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        named_columns(&self.0).map(|(name, _)| name)
    }

    /// All missing, if there is no such column of numbers.
    fn numbers(&self, name: &str) -> Vec<f64> {
        self.0
            .column_by_name(name)
            .and_then(|column| as_numbers(column).ok())
            .unwrap_or_else(|| vec![f64::NAN; self.rows()])
    }

    fn places(&self, x: &str, y: &str) -> Vec<Place> {
        self.numbers(x).into_iter().zip(self.numbers(y)).map(Into::into).collect()
    }

    fn text(&self, name: &str, row: usize) -> String {
        self.0.column_by_name(name).map(|column| cell_text(column, row)).unwrap_or_default()
    }

    fn to_part(&self, title: &str) -> Part {
        let header: Vec<&str> = self.names().collect();
        Part::Table(Table::new(
            title,
            &header,
            (0..self.rows())
                .map(|row| header.iter().map(|name| self.text(name, row)).collect())
                .collect(),
        ))
    }
}

/// Rows by falling value.
fn ranked(values: &[f64], most: usize) -> Vec<usize> {
    let order = |a: &usize, b: &usize| values[*b].total_cmp(&values[*a]).then(a.cmp(b));
    let mut rows: Vec<usize> = (0..values.len()).collect();
    if most < rows.len() {
        rows.select_nth_unstable_by(most, order);
        rows.truncate(most);
    }
    rows.sort_unstable_by(order);
    rows
}

/// At most `most` rows, the same every time.
fn sample(rows: usize, most: usize) -> Vec<usize> {
    let mut chosen = Seed::new(0).rng().choose_multiple(0..rows, most);
    chosen.sort_unstable();
    chosen
}
