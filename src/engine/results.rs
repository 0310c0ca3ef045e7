//! What came of each node.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, Value};

use super::execute::Gathered;
use super::frame::Frame;
use super::record::Record;
use super::{Description, Engine, RunError, Work};
use crate::pipeline::NodeId;

/// How a node ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The stage ran, on all rows or in some fold.
    Ran,
    /// Its result was in the cache.
    Cached,
    /// [`NodeResult::error`] says why.
    Failed,
    /// A stage above it has no result.
    Skipped,
}

/// What came of one node. Its tables are read with [`Engine::table`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeResult {
    /// [`Pipeline::node`](crate::pipeline::Pipeline::node) gives its stage and sweep point.
    pub node: NodeId,
    /// How it ended.
    pub status: Status,
    /// The wall time of the stage's own work, its reading and writing included.
    pub seconds: f64,
    /// What its result took when it was made: on all rows, or for a model in one fold.
    pub(crate) cost: Option<f64>,
    /// Its figures by name, such as a model's `mae`. One that is not finite is null.
    pub metrics: Map<String, Value>,
    /// What else the user should know, such as rows that were dropped.
    pub notes: Vec<String>,
    /// The unit of the node's target, if one was given.
    pub unit: Option<String>,
    /// Present if it failed.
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
    pub(crate) fn take_delivery(&self, work: &Work) -> bool {
        let Some(record) = self.lookup_key(&work.key) else { return false };
        self.mark_running(work.node, work.fold);
        self.state(work.node).elsewhere += record.seconds;
        true
    }

    /// All that the node is keyed on, or as much as is known without its inputs.
    pub(crate) fn description(&self, node: NodeId) -> Description {
        self.state(node)
            .description
            .clone()
            .unwrap_or_else(|| Description::of(self.pipeline.node(node)))
    }
}
