//! The process that submits work and waits for it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use blake3::Hash;

use super::batch::{Batch, Ticket, Unit};
use super::commands::{self, Queue, State};
use super::{SlurmError, packing};
use crate::engine::{Engine, Gate, NodeResult, RunError, Work};
use crate::history::{Entry, Past};
use crate::pipeline::resources::{Resources, Settings};
use crate::pipeline::{NodeId, Pipeline};
use crate::wording::count;

/// The pause between looks at the cache and the queue grows from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(20)];
/// What a quick stage is taken to need before it has ever run.
const QUICK_SECONDS: f64 = 0.1;
/// How often `sbatch` may refuse while no job of this run is left that could be filling a quota.
const SUBMIT_ATTEMPTS: u32 = 4;

/// The driver's gate: it notes what is ready, and admits what the driver has chosen to do itself.
pub struct Dispatch {
    shard_rows: usize,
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
            std::mem::forget(names);
        }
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

/// A piece of work that a task has been given.
struct Sent {
    work: Work,
    batch: Arc<Batch>,
    task: usize,
    /// Since when Slurm has not had the task waiting or running.
    ended: Option<Instant>,
}

pub struct Driver<'a> {
    pub pipeline: &'a Pipeline,
    pub engine: &'a Engine<'a>,
    pub dispatch: &'a Dispatch,
    pub profile: &'a Settings,
    pub past: Option<&'a Past>,
    /// Whether even short work is submitted.
    pub submits_all: bool,
    pub say: &'a dyn Fn(&str),
}

/// What a driver knows as it goes.
#[derive(Default)]
struct Books {
    folder: PathBuf,
    array_size: usize,
    sent: HashMap<Hash, Sent>,
    /// The work of earlier drivers' jobs that Slurm still has.
    orphans: HashMap<Hash, (Arc<Batch>, usize)>,
    batches: Vec<Arc<Batch>>,
    losses: HashMap<Hash, u32>,
    refusals: u32,
    delivered: usize,
    told: String,
}

impl Driver<'_> {
    pub fn run(&self, wanted: &[NodeId]) -> Result<Vec<NodeResult>, SlurmError> {
        let folder = self.engine.cache().jobs_folder().map_err(RunError::from)?;
        let mut books =
            Books { array_size: commands::max_array_size()?.max(1), folder, ..Books::default() };
        books.find_orphans()?;
        loop {
            let results = self.engine.run(wanted);
            let mut seen = HashSet::new();
            let mut ready = std::mem::take(&mut lock(&self.dispatch.decisions).ready);
            ready.retain(|work| !books.sent.contains_key(&work.key) && seen.insert(work.key));
            if ready.is_empty() && books.sent.is_empty() {
                books.batches.iter().for_each(|batch| drop(std::fs::remove_dir_all(&batch.folder)));
                return Ok(results);
            }
            if !self.assign(ready, &mut books)? {
                self.wait(&mut books);
            }
        }
    }

    fn resources(&self, node: NodeId) -> Resources {
        self.pipeline.resources(self.profile, Some(&self.pipeline.node(node).name))
    }

    /// Hands each piece to an earlier job, a new one or the driver. Tells whether a pass has work to do.
    fn assign(&self, ready: Vec<Work>, books: &mut Books) -> Result<bool, SlurmError> {
        let (mut by_stage, mut adopted, mut has_work) = (BTreeMap::<&str, Vec<_>>::new(), 0, false);
        for work in ready {
            if let Some((batch, task)) = books.orphans.remove(&work.key) {
                lock(&self.dispatch.jobs).insert(batch.name.clone());
                books.sent.insert(work.key, Sent { work, batch, task, ended: None });
                adopted += 1;
                continue;
            }
            let (node, entry) = (
                self.pipeline.node(work.node),
                Entry::new(self.pipeline, work.node, self.engine.description(work.node)),
            );

            let seconds = self
                .past
                .and_then(|past| past.of(&entry)?.cost)
                .or(node.stage.is_quick().then_some(QUICK_SECONDS));
            by_stage.entry(&node.name).or_default().push((work, seconds));
        }
        if adopted > 0 {
            (self.say)(&format!(
                "slurm: reattached to {} of an earlier run",
                count(adopted, "piece")
            ));
        }
        for (stage, pieces) in by_stage {
            // An earlier time is good enough for packing, but other settings could tie up a login node for hours.
            let is_unchanged = |piece: &(Work, _)| {
                let entry =
                    Entry::new(self.pipeline, piece.0.node, self.engine.description(piece.0.node));
                self.pipeline.node(piece.0.node).stage.is_quick()
                    || self.past.is_some_and(|past| past.has_settings_of(&entry))
            };
            if !self.submits_all
                && packing::suits_driver(&pieces)
                && pieces.iter().all(is_unchanged)
            {
                lock(&self.dispatch.decisions).local.extend(pieces.iter().map(|piece| piece.0.key));
                has_work = true;
                continue;
            }
            let resources = self.resources(pieces[0].0.node);
            for tasks in packing::pack(&pieces, resources.pack_seconds).chunks(books.array_size) {
                has_work |= self.submit(stage, tasks, &resources, books)?;
            }
        }
        Ok(has_work)
    }

    /// Work that `sbatch` refuses is offered again by a later pass, and fails in the end. Tells whether it has.
    fn submit(
        &self,
        stage: &str,
        tasks: &[Vec<Work>],
        resources: &Resources,
        books: &mut Books,
    ) -> Result<bool, SlurmError> {
        let unit = |work: &Work| Unit {
            node: work.fold.map_or(work.node, |fold| fold.0).index(),
            key: work.key,
        };
        let ticket = Ticket {
            version: env!("CARGO_PKG_VERSION").into(),
            working_directory: std::env::current_dir()?,
            cache: self.engine.cache().root().into(),
            sources: self.pipeline.sources().to_vec(),
            shard_rows: self.dispatch.shard_rows,
            latency_seconds: resources.latency_seconds,
            tasks: tasks.iter().map(|task| task.iter().map(unit).collect()).collect(),
        };
        let batch = Arc::new(Batch::create(&books.folder, ticket)?);
        books.batches.push(batch.clone());
        let script = [batch.folder.join("job.sh"), std::env::current_exe()?, batch.folder.clone()]
            .map(Into::into);
        let mut jobs = lock(&self.dispatch.jobs);
        jobs.insert(batch.name.clone());
        match commands::submit(&batch.name, tasks.len(), resources, script) {
            Ok(()) => {
                (self.say)(&format!(
                    "slurm: {stage}: submitted {} as {}",
                    count(tasks.len(), "task"),
                    batch.name
                ));
                let each = tasks
                    .iter()
                    .enumerate()
                    .flat_map(|(task, pieces)| pieces.iter().map(move |&work| (task, work)));
                books.sent.extend(each.map(|(task, work)| {
                    (work.key, Sent { work, batch: batch.clone(), task, ended: None })
                }));
                books.refusals = 0;
            }
            Err(error) if books.sent.is_empty() && books.refusals + 1 >= SUBMIT_ATTEMPTS => {
                lock(&self.dispatch.decisions)
                    .failed
                    .extend(tasks.iter().flatten().map(|work| (work.key, error.to_string())));
                return Ok(true);
            }
            Err(error) => {
                tracing::warn!("{stage} will be submitted again: {error}");
                books.refusals += u32::from(books.sent.is_empty());
            }
        }
        Ok(false)
    }

    /// Returns once some work has been published, has failed or has been lost.
    fn wait(&self, books: &mut Books) {
        let (waiting, mut pause) = (books.sent.len(), PAUSES[0] * 2u32.pow(books.refusals.min(5)));
        loop {
            std::thread::sleep(pause);
            pause = pause.mul_f64(1.15).min(PAUSES[1]);
            // Asked first, so that a task that it shows as ended has written all that it will.
            let queue = commands::queue()
                .inspect_err(|error| tracing::warn!("{error}; asking again later"))
                .ok();
            let mut sent = std::mem::take(&mut books.sent);
            sent.retain(|_, sent| self.is_open(sent, queue.as_ref(), books));
            books.sent = sent;
            self.tell(queue.as_ref(), books);
            if books.sent.len() < waiting || waiting == 0 {
                return;
            }
        }
    }

    /// The published record decides success, whatever Slurm says.
    fn is_open(&self, sent: &mut Sent, queue: Option<&Queue>, books: &mut Books) -> bool {
        let (key, state) = (sent.work.key, queue.map(|queue| state_of(sent, queue)));
        // Asking a shared disk for a file that cannot be there yet makes it answer "no" for a minute.
        if let Some(Some(State::Waiting)) = state {
            sent.ended = None;
            return true;
        }
        let fail = |text: String| drop(lock(&self.dispatch.decisions).failed.insert(key, text));
        if self.engine.take_delivery(&sent.work) {
            books.delivered += 1;
            return false;
        }
        if let Some(text) = sent.batch.failure(&key) {
            fail(text);
            return false;
        }
        let resources = || self.resources(sent.work.node);
        let cause = match state {
            None | Some(Some(State::Running | State::Waiting)) => return true,
            Some(Some(State::Lost(state))) => format!("ended as {state}"),
            Some(_)
                if sent.ended.get_or_insert_with(Instant::now).elapsed().as_secs_f64()
                    < resources().latency_seconds =>
            {
                return true;
            }
            Some(_) => "ended without a result".into(),
        };
        let losses = books.losses.entry(key).or_default();
        *losses += 1;
        if *losses > resources().retries {
            fail(format!(
                "its job {cause}, after {}; look at the table `slurm` for its time and memory{}",
                count(*losses as usize, "attempt"),
                sent.batch.log(sent.task)
            ));
        } else {
            (self.say)(&format!(
                "slurm: {}: its job {cause}; submitting it again",
                self.pipeline.node(sent.work.node).label()
            ));
        }
        false
    }

    fn tell(&self, queue: Option<&Queue>, books: &mut Books) {
        let running = books
            .sent
            .values()
            .filter(|sent| queue.and_then(|queue| state_of(sent, queue)) == Some(&State::Running))
            .count();
        let line = format!(
            "slurm: {} done, {running} running, {} waiting",
            books.delivered,
            books.sent.len() - running
        );
        if line != books.told {
            (self.say)(&line);
            books.told = line;
        }
    }
}

fn state_of<'q>(sent: &Sent, queue: &'q Queue) -> Option<&'q State> {
    queue.get(&sent.batch.name)?.get(&sent.task)
}

impl Books {
    /// Notes the jobs that a driver that died has left in the queue, and clears away what the others have left.
    fn find_orphans(&mut self) -> Result<(), SlurmError> {
        let orphans = Batch::orphans(&self.folder);
        let queue = if orphans.is_empty() { Queue::new() } else { commands::queue()? };
        for batch in orphans.into_iter().map(Arc::new) {
            let tasks = queue
                .get(&batch.name)
                .into_iter()
                .flatten()
                .filter(|(_, state)| matches!(state, State::Waiting | State::Running));
            let before = self.orphans.len();
            for (&task, _) in tasks {
                self.orphans.extend(
                    batch
                        .ticket
                        .tasks
                        .get(task)
                        .into_iter()
                        .flatten()
                        .map(|unit| (unit.key, (batch.clone(), task))),
                );
            }
            // Another user's jobs are not in this user's queue, so only an old folder is surely dead.
            let age = batch
                .folder
                .metadata()
                .and_then(|folder| folder.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if self.orphans.len() == before
                && (queue.contains_key(&batch.name) || age > Some(Duration::from_secs(30 * 86_400)))
            {
                self.batches.push(batch);
            }
        }
        Ok(())
    }
}
