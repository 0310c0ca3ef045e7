//! One task of an array. It is safe to repeat: what is published already is found cached.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::SlurmError;
use super::batch::{Ticket, read_ticket, report_failure};
use crate::engine::{Engine, Gate, Hooks, Options, RunError, Work, lock};
use crate::pipeline::{NodeId, Pipeline};
use crate::stages::Registry;

const PAUSE: Duration = Duration::from_secs(1);
/// How long the ticket itself may take to appear.
const TICKET_LATENCY: Duration = Duration::from_secs(90);

/// Admits one key at a time.
struct Assigned {
    key: Mutex<Option<blake3::Hash>>,
    shard_rows: usize,
}

impl Gate for Assigned {
    fn admit(&self, work: &Work) -> Result<(), RunError> {
        if *lock(&self.key) == Some(work.key) { Ok(()) } else { Err(RunError::NotCached) }
    }

    fn shard_rows(&self) -> Option<usize> {
        Some(self.shard_rows)
    }
}

/// Tries until there is an answer or `patience` has run out: on a shared disk, files can appear late.
fn patiently<T>(patience: Duration, attempt: impl Fn() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < patience => std::thread::sleep(PAUSE),
            answer => return answer,
        }
    }
}

/// Ends well once each unit is published or has its stage's error beside the ticket.
pub fn work(folder: &Path, task: usize, registry: &Registry) -> Result<(), SlurmError> {
    let ticket = patiently(TICKET_LATENCY, || {
        serde_json::from_slice::<Value>(&read_ticket(folder).ok()?).ok()
    });
    let ticket = ticket.ok_or_else(|| {
        std::io::Error::other(format!(
            "{} is not there; the cache must be on a shared disk",
            folder.display()
        ))
    })?;
    if ticket["version"] != env!("CARGO_PKG_VERSION") {
        return Err(SlurmError::Version { wanted: crate::wording::plain(&ticket["version"]) });
    }
    let ticket: Ticket = serde_json::from_value(ticket).map_err(std::io::Error::from)?;
    std::env::set_current_dir(&ticket.working_directory)?;
    let pipeline = Pipeline::restore(&ticket.sources, registry)?;
    let gate = Assigned { key: Mutex::default(), shard_rows: ticket.shard_rows };
    let jobs = std::env::var("SLURM_CPUS_PER_TASK").ok().and_then(|cpus| cpus.parse().ok());
    let start = || {
        let options = Options { cache: Some(ticket.cache.clone()), jobs, ..Options::default() };
        Engine::with_hooks(&pipeline, options, Hooks { gate: &gate, ..Hooks::default() })
    };
    let mut engine = start()?;
    for unit in ticket.tasks.get(task).into_iter().flatten() {
        *lock(&gate.key) = Some(unit.key);
        let work = Work { node: NodeId::new(unit.node), fold: None, key: unit.key };
        let attempt = || {
            let error = engine.run(&[work.node]).into_iter().find_map(|result| result.error);
            if engine.take_delivery(&work) { Some(Ok(())) } else { error.map(Err) }
        };
        let unseen = || {
            RunError::Reported("the job did not find the inputs that the driver has; the cache and the data must be on a shared disk, and stay as they are".into())
        };
        if let Err(error) = patiently(Duration::from_secs_f64(ticket.latency_seconds), attempt)
            .unwrap_or_else(|| Err(unseen()))
        {
            report_failure(folder, &unit.key, &error.to_string())?;
            // A node that has failed stays so in its engine, and the next unit may be another of its folds.
            engine = start()?;
        }
    }
    Ok(())
}
