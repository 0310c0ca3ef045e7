//! What came of each node, and its tables.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use serde::Serialize;
use serde_json::{Map, Value};

use super::error::contained;
use super::execute::Gathered;
use super::frame::{Exported, Frame};
use super::record::Record;
use super::{Description, Engine, Retries, RunError, Work};
use crate::pipeline::NodeId;
use crate::stages::contract::EDGES;
use crate::table::{self, RecordBatch, named_columns};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The stage ran, on all rows or in some fold.
    Ran,
    Cached,
    Failed,
    /// A stage above it has no result.
    Skipped,
}

#[derive(Clone, Debug)]
pub struct NodeResult {
    pub node: NodeId,
    pub status: Status,
    /// The wall time of the stage's own work, its reading and writing included.
    pub seconds: f64,
    /// What its result took when it was made: on all rows, or for a model in one fold.
    pub cost: Option<f64>,
    pub metrics: Map<String, Value>,
    pub notes: Vec<String>,
    /// The unit of the node's target, if one was given.
    pub unit: Option<String>,
    pub error: Option<RunError>,
}

pub struct Finished {
    pub input: Gathered,
    pub main: Frame,
    pub record: Record,
}

#[derive(Default)]
pub enum Outcome {
    Done(Arc<Finished>),
    Failed(RunError),
    #[default]
    Skipped,
}

#[derive(Default)]
pub struct NodeState {
    pub outcome: Outcome,
    pub ran: bool,
    /// The number of retries when it finished. Until the next, it need not be looked at again.
    pub finished_in: Option<usize>,
    /// What other processes have spent on it.
    pub elsewhere: f64,
    /// Of its work on all rows, once its inputs are known.
    pub description: Option<Description>,
    /// When it was being worked on. Folds overlap.
    busy: Vec<(Instant, Instant)>,
}

impl NodeState {
    pub fn finished(&self) -> Option<Arc<Finished>> {
        if let Outcome::Done(finished) = &self.outcome { Some(finished.clone()) } else { None }
    }

    pub fn error(&self) -> Option<&RunError> {
        if let Outcome::Failed(error) = &self.outcome { Some(error) } else { None }
    }

    fn wall_time(&mut self) -> Duration {
        self.busy.sort_unstable();
        let mut covered = None;
        let uncovered = |&(start, end): &(Instant, Instant)| {
            let from = covered.map_or(start, |covered| start.max(covered));
            covered = Some(from.max(end));
            end.saturating_duration_since(from)
        };
        self.busy.iter().map(uncovered).sum()
    }
}

impl Engine<'_> {
    pub(super) fn timed<T>(&self, node: NodeId, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.state(node).busy.push((start, Instant::now()));
        result
    }

    pub(super) fn result(&self, node: NodeId) -> NodeResult {
        let mut state = self.state(node);
        let status = match state.outcome {
            Outcome::Done(_) if state.ran => Status::Ran,
            Outcome::Done(_) => Status::Cached,
            Outcome::Failed(_) => Status::Failed,
            Outcome::Skipped => Status::Skipped,
        };
        let (seconds, error) =
            (state.wall_time().as_secs_f64() + state.elsewhere, state.error().cloned());
        let mut result = NodeResult {
            node,
            status,
            seconds,
            cost: None,
            metrics: Map::new(),
            notes: Vec::new(),
            unit: None,
            error,
        };
        if let Some(finished) = state.finished() {
            let target = self.pipeline.node(node).target.as_deref();
            result.unit =
                target.and_then(|target| finished.input.frame.property(target)?.unit.clone());
            result.cost = Some(finished.record.seconds);
            result.metrics = finished.record.metrics.clone();
            result.notes = [&finished.input.notes[..], &finished.record.notes].concat();
        }
        result
    }

    /// Whether another process has published this work. If so, the node counts as run.
    pub fn take_delivery(&self, work: &Work) -> bool {
        let Some(record) = self.lookup_key(&work.key) else { return false };
        self.mark_running(work.node, work.fold);
        self.state(work.node).elsewhere += record.seconds;
        true
    }

    /// All that the node is keyed on, or as much as is known without its inputs.
    pub fn description(&self, node: NodeId) -> Description {
        self.state(node)
            .description
            .clone()
            .unwrap_or_else(|| Description::of(self.pipeline.node(node)))
    }

    /// A table of a node that [`Engine::run`] has finished: its own, or another by name.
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
                _ => Err(RunError::Input(format!("there is no table `{name}`"))),
            },
        })
    }

    /// The ids of a finished node's molecules, and those of their properties that `wanted` accepts.
    pub fn properties(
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
    pub fn unit(&self, node: NodeId, property: &str) -> Option<String> {
        self.state(node).finished()?.main.property(property)?.unit.clone()
    }

    /// A name that models share if they were scored on the same molecules, labels and folds.
    pub fn contest(&self, node: NodeId) -> Result<blake3::Hash, RunError> {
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
                    self.retries.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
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
