//! Keys, folds and scheduling. Nothing here knows a kind of stage by name.
//!
//! ```no_run
//! use std::path::Path;
//! use moldag::engine::{Engine, Options};
//! use moldag::{pipeline::Pipeline, stages::Registry};
//!
//! let pipeline = Pipeline::load(Path::new("study.toml"), &[], &Registry::default())?;
//! let engine = Engine::new(&pipeline, Options::default())?;
//! for result in engine.run(&pipeline.nodes().collect::<Vec<_>>()) {
//!     println!("{}: {:?}", pipeline.node(result.node).label(), result.metrics);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod call;
mod error;
mod execute;
mod folds;
mod frame;
mod join;
mod key;
mod memory;
mod parts;
mod record;
mod results;
mod scheduler;
mod stream;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use error::RunError;
pub use results::{NodeResult, Status};

use crate::cache::{Cache, CacheError};
use crate::learn::sharing::Shared;
use crate::learn::{Progress, Silent};
use crate::pipeline::{NodeId, Pipeline};
use crate::table::RecordBatch;
use memory::Memory;
use results::{NodeState, Outcome};
use scheduler::{Task, Workers};

/// The bytes of loaded tables that are kept for later nodes.
const TABLE_BYTES: usize = 3 << 29;

/// Is told what the engine is doing, from any thread.
pub trait Observer: Sync {
    /// A piece of work starts; it has ended when the value is dropped.
    fn started(&self, _label: &dyn Fn() -> String) -> Box<dyn Progress + Send + '_> {
        Box::new(Silent)
    }

    fn finished(&self, _result: &NodeResult) {}
}

impl Observer for Silent {}

pub struct Options<'a> {
    /// By default the folder that the pipeline asks for.
    pub cache: Option<PathBuf>,
    /// The number of threads; by default one a core. It changes no result.
    pub jobs: Option<usize>,
    /// Runs no stage: one whose result is not cached is skipped.
    pub cached_only: bool,
    pub observer: &'a dyn Observer,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { cache: None, jobs: None, cached_only: false, observer: &Silent }
    }
}

/// Runs one pipeline over one cache.
pub struct Engine<'a> {
    pipeline: &'a Pipeline,
    cache: Arc<Cache>,
    cached_only: bool,
    observer: &'a dyn Observer,
    workers: Workers,
    tables: Memory<RecordBatch>,
    /// What stages share among folds, such as a distance matrix.
    shared: Memory<Shared>,
    states: Vec<Mutex<NodeState>>,
}

impl<'a> Engine<'a> {
    pub fn new(pipeline: &'a Pipeline, options: Options<'a>) -> Result<Self, RunError> {
        Ok(Self {
            pipeline,
            cache: Arc::new(Cache::open(options.cache.as_deref().unwrap_or(pipeline.cache()))?),
            cached_only: options.cached_only,
            observer: options.observer,
            workers: Workers::new(options.jobs)
                .map_err(|error| RunError::Threads(error.to_string()))?,
            tables: Memory::new(|| TABLE_BYTES),
            shared: Memory::new(|| (crate::system::total_memory() / 3) as usize),
            states: pipeline.nodes().map(|_| Mutex::default()).collect(),
        })
    }

    /// Brings these nodes and all above them up to date. A node that fails stops only those below it.
    pub fn run(&self, wanted: &[NodeId]) -> Vec<NodeResult> {
        let nodes = self.pipeline.with_ancestors(wanted);
        let mut rebuilt = HashSet::new();
        loop {
            self.run_pass(&nodes);
            let errors = nodes.iter().filter_map(|&node| self.state(node).error().cloned());
            if errors.filter(|error| should_rebuild(error, &mut rebuilt)).count() == 0 {
                return nodes.iter().map(|&node| self.result(node)).collect();
            }
        }
    }

    /// A call that removes unfinished files from the cache, for a program that is about to exit in
    /// the middle of a run. Finished work needs nothing: it is published as it finishes.
    pub fn cleanup(&self) -> impl Fn() + Send + 'static {
        let cache = self.cache.clone();
        move || cache.abandon_unfinished()
    }

    fn run_pass(&self, nodes: &[NodeId]) {
        let task = |&node: &NodeId| {
            let inputs = self.pipeline.node(node).inputs.iter();
            Task {
                after: inputs.filter_map(|input| nodes.binary_search(&input.node).ok()).collect(),
                job: Box::new(move || self.start(node)),
            }
        };
        self.workers.run(nodes.iter().map(task).collect());
    }

    fn state(&self, node: NodeId) -> MutexGuard<'_, NodeState> {
        lock(&self.states[node.index()])
    }

    fn settle(&self, node: NodeId, outcome: Outcome) {
        let will_retry =
            matches!(&outcome, Outcome::Failed(RunError::Cache(CacheError::Damaged { .. })));
        self.state(node).outcome = outcome;
        if !will_retry {
            self.observer.finished(&self.result(node));
        }
    }
}

/// Whether the error is a damaged file not met before. The cache has removed it, so that another
/// pass runs the node that made it, and finds all else cached.
fn should_rebuild(error: &RunError, rebuilt: &mut HashSet<PathBuf>) -> bool {
    matches!(error, RunError::Cache(CacheError::Damaged { path }) if rebuilt.insert(path.clone()))
}

/// A stage that panics fails alone, and leaves nothing half changed under the engine's locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
