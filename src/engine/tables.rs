//! Reading the tables of finished nodes.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;

use super::error::contained;
use super::frame::{Exported, Frame};
use super::results::Finished;
use super::{Engine, Retries, RunError};
use crate::pipeline::{Node, NodeId};
use crate::stages::contract::EDGES;
use crate::table::{self, RecordBatch, named_columns};
use crate::wording::suggest;

impl Engine<'_> {
    /// A table of a node that [`Engine::run`] has finished: its own, or another by name, such as
    /// a model's `folds`. It is what `moldag export` writes for one sweep point.
    pub fn table(&self, node: NodeId, name: Option<&str>) -> Result<RecordBatch, RunError> {
        self.with_finished(node, |finished| match name {
            None => self.exported(&finished.main),
            Some(EDGES) if let Some(edges) = &finished.main.edges => {
                self.with_ends(&self.load(edges)?, &finished.main)
            }
            Some(name) => match (
                finished.record.views.get(name),
                finished.record.tables.iter().find(|(known, _)| known == name),
            ) {
                (Some(view), _) => self.exported(&finished.main.changed(view)),
                (_, Some((_, blob)))
                    if self.pipeline.node(node).gives.row_tables.contains(&name) =>
                {
                    self.with_ids(&self.load_blob(blob)?, &finished.input.frame)
                }
                (_, Some((_, blob))) => self.load_blob(blob),
                _ => {
                    let Node { name: stage, gives, .. } = self.pipeline.node(node);
                    let hint = suggest(name, gives.tables.iter().chain(gives.views).copied());
                    Err(RunError::Input(format!("`{stage}` has no table `{name}`; {hint}")))
                }
            },
        })
    }

    /// The ids of a finished node's molecules, and those of their properties that `wanted` accepts.
    pub(crate) fn properties(
        &self,
        node: NodeId,
        wanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<RecordBatch, RunError> {
        self.with_finished(node, |Finished { main, .. }| {
            let properties = main
                .properties
                .iter()
                .map(|property| property.name.clone())
                .filter(|name| wanted(name))
                .collect();
            self.exported(&Frame {
                exported: Arc::new(Exported { properties, features: false }),
                ..main.clone()
            })
        })
    }

    /// The unit that a property of a finished node's molecules was given.
    pub(crate) fn unit(&self, node: NodeId, property: &str) -> Option<String> {
        self.state(node).finished()?.main.property(property)?.unit.clone()
    }

    /// A name that models share if they were scored on the same molecules, labels and folds.
    pub(crate) fn contest(&self, node: NodeId) -> Result<blake3::Hash, RunError> {
        self.with_finished(node, |Finished { main, .. }| {
            let scored = ["fold", "observed"]
                .into_iter()
                .filter_map(|name| Some(&main.property(name)?.values));
            let mut hasher = blake3::Hasher::new();
            for part in main.ids.iter().chain(scored) {
                hasher.update(self.content(part)?.as_bytes());
            }
            Ok(hasher.finalize())
        })
    }

    /// Reads from a finished node, rebuilding any damaged file that it meets.
    pub(super) fn with_finished<T: Send>(
        &self,
        node: NodeId,
        read: impl Fn(&Finished) -> Result<T, RunError> + Sync,
    ) -> Result<T, RunError> {
        let mut retries = Retries::default();
        loop {
            let finished = {
                let state = self.state(node);
                state
                    .finished()
                    .ok_or_else(|| state.error().cloned().unwrap_or(RunError::NotCached))?
            };
            match self.workers.install(|| contained(|| read(&finished))) {
                Err(error) if retries.allow([error.clone()]) => {
                    self.retries.fetch_add(1, Ordering::Relaxed);
                    self.run(&[node]);
                }
                result => return result,
            }
        }
    }

    /// One of `Gives::row_tables`, with the ids that its rows have today.
    fn with_ids(&self, listing: &RecordBatch, input: &Frame) -> Result<RecordBatch, RunError> {
        let ids = self.load_ids(input)?;
        let rows = listing["row"].as_primitive::<Int64Type>().values().iter();
        let ids = table::texts(rows.map(|&row| ids.as_string::<i32>().value(row as usize - 1)));
        Ok(table::batch(
            listing.num_rows(),
            [("id", ids)].into_iter().chain(named_columns(listing)),
        ))
    }

    /// Edges between ids instead of row numbers.
    fn with_ends(&self, edges: &RecordBatch, frame: &Frame) -> Result<RecordBatch, RunError> {
        let ids = table::batch(frame.rows, [("id", self.load_ids(frame)?)]);
        let column = |(index, (name, values))| match index {
            0 | 1 => (
                name,
                table::take(&ids, table::selected_rows(&table::only(edges, index)))
                    .column(0)
                    .clone(),
            ),
            _ => (name, values),
        };
        Ok(table::batch(edges.num_rows(), named_columns(edges).enumerate().map(column)))
    }

    fn exported(&self, frame: &Frame) -> Result<RecordBatch, RunError> {
        let mut columns = vec![("id".to_string(), self.load_ids(frame)?)];
        for property in frame.exported.properties.iter().filter_map(|name| frame.property(name)) {
            columns.push((property.name.clone(), self.load(&property.values)?.column(0).clone()));
        }
        if let Some(features) = frame.features.as_ref().filter(|_| frame.exported.features) {
            columns.extend(
                named_columns(&self.load(features)?)
                    .map(|(name, values)| (name.to_string(), values)),
            );
        }
        Ok(table::batch(frame.rows, columns))
    }
}
