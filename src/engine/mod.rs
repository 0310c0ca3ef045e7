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
pub use gate::{Everything, Gate, Nothing, Work};
pub use key::Description;
pub use results::{NodeResult, Status};

use crate::cache::Cache;
pub use crate::cache::{Remote, Store};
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
/// How often one file may turn out damaged or changed before a run gives up.
const MAX_RETRIES: usize = 3;

/// Is told what the engine is doing, from any thread.
pub trait Observer: Sync {
    /// A piece of work starts; it has ended when the value is dropped.
    fn started(&self, _label: &dyn Fn() -> String) -> Box<dyn Progress + Send + '_> {
        Box::new(Silent)
    }

    /// A node turns out to have work to do: on all rows, or else only in folds.
    fn running(&self, _node: NodeId, _description: &Description, _in_folds: bool) {}

    fn finished(&self, _result: &NodeResult) {}
}

impl Observer for Silent {}

pub struct Options<'a> {
    /// By default the folder that the pipeline asks for.
    pub cache: Option<PathBuf>,
    /// The number of threads; by default one a core. It changes no result.
    pub jobs: Option<usize>,
    /// Decides which of the work that is not cached is done. A node with other work left is skipped.
    pub gate: &'a dyn Gate,
    /// Nodes that run even if they are cached.
    pub forced: Vec<NodeId>,
    /// The bytes that running nodes are kept within, here and in the rest of this process; by default most of what it may use.
    pub memory: Option<u64>,
    /// A second cache to read from, and perhaps to write to.
    pub remote: Option<Remote>,
    pub observer: &'a dyn Observer,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            cache: None,
            jobs: None,
            gate: &Everything,
            forced: Vec::new(),
            memory: None,
            remote: None,
            observer: &Silent,
        }
    }
}

/// Runs one pipeline over one cache.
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
    pub fn new(pipeline: &'a Pipeline, options: Options<'a>) -> Result<Self, RunError> {
        options.memory.into_iter().for_each(crate::system::set_memory_budget);
        Ok(Self {
            pipeline,
            cache: Arc::new(
                Cache::open(options.cache.as_deref().unwrap_or(pipeline.cache()))?
                    .with_remote(options.remote),
            ),
            gate: options.gate,
            forced: options.forced.into_iter().collect(),
            redone: Memory::new(|| usize::MAX),
            observer: options.observer,
            workers: Workers::new(options.jobs)
                .map_err(|error| RunError::Threads(error.to_string()))?,
            budget: budget::Budget::default(),
            stored: Memory::new(|| STORED_BYTES),
            derived: Memory::new(|| DERIVED_BYTES),
            files: Memory::new(|| usize::MAX),
            retries: AtomicUsize::new(0),
            shared: Memory::new(|| (0.4 * crate::system::memory_budget()) as usize),
            states: pipeline.nodes().map(|_| Mutex::default()).collect(),
        })
    }

    /// Brings these nodes and all above them up to date. A node that fails stops only those below it.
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
    pub fn cleanup(&self) -> impl Fn() + Send + 'static {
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
