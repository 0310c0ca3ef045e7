//! Runs a [`Pipeline`] over a cache: keys, folds and scheduling. Nothing here knows a kind of stage
//! by name.
//!
//! ```
//! use moldag::engine::{Engine, Options, Status};
//! use moldag::pipeline::Pipeline;
//! use moldag::stages::Registry;
//! use moldag::table::as_numbers;
//!
//! let study = r#"
//!     target = "mass"
//!
//!     [stages.molecules]
//!     kind = "load"
//!     path = "alkanes.csv"
//!
//!     [stages.counts]
//!     kind = "featurize"
//!     input = "molecules"
//!     method = "composition"
//!
//!     [stages.model]
//!     kind = "cv-train"
//!     input = "counts"
//!     method = "ridge"
//!     folds = 3
//! "#;
//! let folder = tempfile::tempdir()?;
//! let rows: String = (1..=30).map(|n| format!("{},{}\n", "C".repeat(n), 14 * n + 2)).collect();
//! std::fs::write(folder.path().join("alkanes.csv"), format!("smiles,mass\n{rows}"))?;
//! let path = folder.path().join("study.toml");
//! std::fs::write(&path, study)?;
//!
//! let pipeline = Pipeline::load(&path, &[], &Registry::default())?;
//! let model = pipeline.nodes_of("model")?[0];
//! let engine = Engine::new(&pipeline, Options::default())?;
//!
//! // There is a result for the model and for each node above it.
//! let results = engine.run(&[model]);
//! assert!(results.iter().all(|result| result.status == Status::Ran));
//! let scores = &results[2].metrics;
//! assert!(scores["mae"].as_f64().is_some_and(|mae| mae < 5.0));
//!
//! let predictions = engine.table(model, None)?;
//! assert_eq!(as_numbers(&predictions["predicted"]).unwrap().len(), 30);
//! assert_eq!(engine.table(model, Some("folds"))?.num_rows(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod call;
mod error;
mod execute;
mod files;
mod fitted;
mod folds;
mod frame;
mod gate;
mod join;
mod key;
mod lending;
mod memory;
mod parts;
mod record;
mod refit;
mod results;
mod reuse;
mod scheduler;
mod storing;
mod stream;
mod tables;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use error::RunError;
pub(crate) use error::contained;
pub(crate) use files::read as read_files;
pub(crate) use gate::{Everything, Gate, Nothing, Work};
pub(crate) use key::Description;
pub use results::{NodeResult, Status};

use crate::cache::{Cache, Remote};
use crate::learn::sharing::Shared;
use crate::learn::{Progress, Silent};
use crate::pipeline::{NodeId, Pipeline};
use crate::table::RecordBatch;
use memory::Memory;
use results::{NodeState, Outcome};
use scheduler::{Task, Workers};

/// The bytes of tables from the cache that are kept for later nodes.
const STORED_BYTES: usize = 9 << 28;
/// The same for tables that are made from those, which takes less time than reading.
const DERIVED_BYTES: usize = 1 << 29;
/// The part of the memory budget that is for values which folds share.
const SHARED_FRACTION: f64 = 0.4;
/// How often one file may turn out damaged or changed before a run gives up.
const MAX_RETRIES: usize = 3;

/// Is told what the engine is doing, from any thread.
pub(crate) trait Observer: Sync {
    /// A piece of work starts; it has ended when the value is dropped.
    fn started(&self, _label: &dyn Fn() -> String) -> Box<dyn Progress + Send + '_> {
        Box::new(Silent)
    }

    /// A node turns out to have work to do: on all rows, or else only in folds.
    fn running(&self, _node: NodeId, _description: &Description, _in_folds: bool) {}

    /// A node has its result, has failed for good, or is skipped.
    fn finished(&self, _result: &NodeResult) {}
}

impl Observer for Silent {}

/// How an [`Engine`] runs. None of it changes a result.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The cache folder; by default the one that the pipeline asks for.
    pub cache: Option<PathBuf>,
    /// The number of threads; by default one a core.
    pub jobs: Option<usize>,
    /// Nodes that run even if they are cached.
    pub forced: Vec<NodeId>,
    /// The bytes that running nodes are kept within, here and in the rest of this process; by default most of what it may use.
    pub memory: Option<u64>,
}

/// Where the command line and the cluster take part in a run.
pub(crate) struct Hooks<'a> {
    /// Decides which of the work that is not cached is done. A node with other work left is skipped.
    pub gate: &'a dyn Gate,
    pub observer: &'a dyn Observer,
    /// A second cache to read from, and perhaps to write to.
    pub remote: Option<Remote>,
}

impl Default for Hooks<'_> {
    fn default() -> Self {
        Self { gate: &Everything, observer: &Silent, remote: None }
    }
}

/// Runs one pipeline over one cache.
///
/// It remembers its input files and what came of each node. To see a changed file, or to try a failed
/// node again, make a new one.
pub struct Engine<'a> {
    pipeline: &'a Pipeline,
    cache: Arc<Cache>,
    gate: &'a dyn Gate,
    forced: HashSet<NodeId>,
    /// The records that have been made again, though they were cached.
    redone: Memory<record::Record>,
    observer: &'a dyn Observer,
    workers: Workers,
    budget: budget::Budget,
    stored: Memory<RecordBatch>,
    derived: Memory<RecordBatch>,
    files: Memory<Arc<files::Found>>,
    /// Counts the passes that were made again, each of which looks at the input files anew.
    retries: AtomicUsize,
    /// What stages share among folds, such as a distance matrix.
    shared: Memory<Shared>,
    states: Vec<Mutex<NodeState>>,
}

impl<'a> Engine<'a> {
    /// Opens the cache and starts the threads. Nothing is read or run yet.
    pub fn new(pipeline: &'a Pipeline, options: Options) -> Result<Self, RunError> {
        Self::with_hooks(pipeline, options, Hooks::default())
    }

    pub(crate) fn with_hooks(
        pipeline: &'a Pipeline,
        options: Options,
        hooks: Hooks<'a>,
    ) -> Result<Self, RunError> {
        if let Some(bytes) = options.memory {
            crate::system::set_memory_budget(bytes);
        }
        Ok(Self {
            pipeline,
            cache: Arc::new(
                Cache::open(options.cache.as_deref().unwrap_or(pipeline.cache()))?
                    .with_remote(hooks.remote),
            ),
            gate: hooks.gate,
            forced: options.forced.into_iter().collect(),
            redone: Memory::new(|| usize::MAX),
            observer: hooks.observer,
            workers: Workers::new(options.jobs)
                .map_err(|error| RunError::Threads(error.to_string()))?,
            budget: budget::Budget::default(),
            stored: Memory::new(|| STORED_BYTES),
            derived: Memory::new(|| DERIVED_BYTES),
            files: Memory::new(|| usize::MAX),
            retries: AtomicUsize::new(0),
            shared: Memory::new(|| (SHARED_FRACTION * crate::system::memory_budget()) as usize),
            states: pipeline.nodes().map(|_| Mutex::default()).collect(),
        })
    }

    /// Brings these nodes and all above them up to date, and gives a result for each, in the order of
    /// [`Pipeline::nodes`]. A node that fails stops only those below it.
    pub fn run(&self, wanted: &[NodeId]) -> Vec<NodeResult> {
        let nodes = self.pipeline.with_ancestors(wanted);
        let mut retries = Retries::default();
        loop {
            self.run_pass(&nodes);
            if !retries.allow(nodes.iter().filter_map(|&node| self.state(node).error().cloned())) {
                return nodes.iter().map(|&node| self.result(node)).collect();
            }
            self.retries.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.cache
    }

    /// A call that removes unfinished files from the cache, for a program that is about to exit in
    /// the middle of a run. Finished work needs nothing: it is published as it finishes.
    pub(crate) fn cleanup(&self) -> impl Fn() + Send + 'static {
        // A handler outlives the engine, whose lease must end with it.
        let cache = Arc::downgrade(&self.cache);
        move || cache.upgrade().iter().for_each(|cache| cache.abandon_unfinished())
    }

    fn run_pass(&self, nodes: &[NodeId]) {
        let task = |&node: &NodeId| {
            let needs = self.pipeline.node(node).needs();
            Task {
                after: needs.filter_map(|needed| nodes.binary_search(&needed).ok()).collect(),
                job: Box::new(move || self.start(node)),
            }
        };
        self.workers.run(nodes.iter().map(task).collect());
    }

    fn state(&self, node: NodeId) -> MutexGuard<'_, NodeState> {
        lock(&self.states[node.index()])
    }

    fn settle(&self, node: NodeId, outcome: Outcome) {
        let will_retry = matches!(&outcome, Outcome::Failed(error) if error.passing().is_some());
        let mut state = self.state(node);
        state.finished_in =
            matches!(outcome, Outcome::Done(_)).then(|| self.retries.load(Ordering::Relaxed));
        state.outcome = outcome;
        drop(state);
        if !will_retry {
            self.observer.finished(&self.result(node));
        }
    }
}

/// How often each file has stopped a pass. The cache has removed a damaged one, so that another pass
/// runs the node that made it, and finds all else cached.
#[derive(Default)]
struct Retries(HashMap<PathBuf, usize>);

impl Retries {
    /// Whether another pass may mend any of these errors.
    fn allow(&mut self, errors: impl IntoIterator<Item = RunError>) -> bool {
        let mut paths: Vec<PathBuf> =
            errors.into_iter().filter_map(|error| error.passing().map(Into::into)).collect();
        paths.sort_unstable();
        paths.dedup();
        paths.into_iter().fold(false, |allowed, path| {
            let times = self.0.entry(path).or_default();
            *times += 1;
            allowed | (*times <= MAX_RETRIES)
        })
    }
}

/// A stage that panics fails alone, and leaves nothing half changed under the engine's locks.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
