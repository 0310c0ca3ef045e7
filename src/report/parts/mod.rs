//! The figures, tables and texts that a node's tables call for. A file a family of them.

mod anomalies;
mod clusters;
mod maps;
mod models;
mod selection;
mod sweeps;

use arrow_array::cast::AsArray;
use arrow_cast::display::array_value_to_string;
use serde::Serialize;

use super::Table;
use super::figure::{Figure, Place};
use crate::engine::{Engine, NodeResult, RunError};
use crate::learn::Seed;
use crate::pipeline::{Node, Pipeline};
use crate::table::{RecordBatch, as_numbers, named_columns};
use crate::wording::number;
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
    Ok(families
        .iter()
        .map(|family| family(source))
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten()
        .collect())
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
    fn targets(&self) -> Vec<&str> {
        let all =
            self.pipeline.nodes().filter_map(|node| self.pipeline.node(node).target.as_deref());
        all.fold(Vec::new(), |mut targets, target| {
            targets.extend((!targets.contains(&target)).then_some(target));
            targets
        })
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
        let Some(column) = self.0.column_by_name(name) else { return String::new() };
        match column.as_primitive_opt::<arrow_array::types::Float64Type>() {
            Some(numbers) => number(numbers.value(row)),
            None => array_value_to_string(column, row).unwrap_or_default(),
        }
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
    let (mut rows, order) = ((0..values.len()).collect::<Vec<_>>(), |a: &usize, b: &usize| {
        values[*b].total_cmp(&values[*a]).then(a.cmp(b))
    });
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
