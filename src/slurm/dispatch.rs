//! What the driver and its engine tell each other between passes.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use blake3::Hash;

use super::commands;
use crate::engine::{Gate, RunError, Work, lock};
use crate::pipeline::resources::Resources;

/// The driver's gate: it notes what is ready, and admits what the driver has chosen to do itself.
pub struct Dispatch {
    pub(super) shard_rows: usize,
    decisions: Mutex<Decisions>,
    /// The names of this run's jobs.
    jobs: Arc<Mutex<HashSet<String>>>,
}

#[derive(Default)]
struct Decisions {
    ready: Vec<Work>,
    local: HashSet<Hash>,
    failed: HashMap<Hash, String>,
}

impl Dispatch {
    pub fn new(resources: &Resources) -> Self {
        Self { shard_rows: resources.shard_rows, decisions: Mutex::default(), jobs: Arc::default() }
    }

    /// A call that cancels this run's jobs, and no others. It lets no more be submitted.
    pub fn canceller(&self) -> impl Fn() + Send + 'static {
        let jobs = self.jobs.clone();
        move || {
            let names = lock(&jobs);
            names.iter().for_each(|name| commands::cancel(name));
            // The lock is never released, so a driver that is about to submit waits for the exit.
            std::mem::forget(names);
        }
    }

    /// Notes a job as this run's. It cannot be cancelled until the guard is dropped, so one that is
    /// submitted meanwhile is not missed.
    pub(super) fn own(&self, job: &str) -> MutexGuard<'_, HashSet<String>> {
        let mut jobs = lock(&self.jobs);
        jobs.insert(job.into());
        jobs
    }

    /// The work that was refused since the last call, each piece once.
    pub(super) fn take_ready(&self) -> Vec<Work> {
        let (mut ready, mut seen) =
            (std::mem::take(&mut lock(&self.decisions).ready), HashSet::new());
        ready.retain(|work| seen.insert(work.key));
        ready
    }

    /// Lets the next pass do this work.
    pub(super) fn keep_local(&self, key: Hash) {
        lock(&self.decisions).local.insert(key);
    }

    /// Has the next pass fail this work.
    pub(super) fn fail(&self, key: Hash, message: String) {
        lock(&self.decisions).failed.insert(key, message);
    }
}

impl Gate for Dispatch {
    fn admit(&self, work: &Work) -> Result<(), RunError> {
        let mut decisions = lock(&self.decisions);
        if let Some(text) = decisions.failed.get(&work.key) {
            return Err(RunError::Reported(text.clone()));
        }
        if decisions.local.contains(&work.key) {
            return Ok(());
        }
        decisions.ready.push(*work);
        Err(RunError::NotCached)
    }

    fn admits_downloads(&self) -> bool {
        true
    }

    fn shard_rows(&self) -> Option<usize> {
        Some(self.shard_rows)
    }
}
