//! The process that submits work and waits for it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use blake3::Hash;

use super::batch::{Batch, Ticket, Unit};
use super::commands::{self, Queue, State};
use super::{Dispatch, SlurmError, packing};
use crate::engine::{Engine, NodeResult, RunError, Work};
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
/// Another user's jobs are not in this user's queue, so only a folder this old is surely dead.
const ABANDONED_AFTER: Duration = Duration::from_secs(30 * 86_400);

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
    /// Where the batches' folders are.
    folder: PathBuf,
    array_size: usize,
    sent: HashMap<Hash, Sent>,
    /// The work of earlier drivers' jobs that Slurm still has.
    orphans: HashMap<Hash, (Arc<Batch>, usize)>,
    /// Those whose folders are removed when the run ends.
    batches: Vec<Arc<Batch>>,
    /// How often each piece's job has ended without a result.
    losses: HashMap<Hash, u32>,
    /// How often in a row `sbatch` has refused while nothing was sent.
    refusals: u32,
    delivered: usize,
    /// The last line of progress.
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
            let mut ready = self.dispatch.take_ready();
            ready.retain(|work| !books.sent.contains_key(&work.key));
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

    fn entry(&self, node: NodeId) -> Entry {
        Entry::new(self.pipeline, node, self.engine.description(node))
    }

    /// About how long one piece of a node's work takes, if that is known.
    fn seconds(&self, node: NodeId) -> Option<f64> {
        let earlier = self.past.and_then(|past| past.of(&self.entry(node))?.cost);
        earlier.or(self.pipeline.node(node).stage.is_quick().then_some(QUICK_SECONDS))
    }

    fn suits_driver(&self, pieces: &packing::Pieces) -> bool {
        // An earlier time is good enough for packing, but other settings could tie up a login node for hours.
        let is_sure = |node: NodeId| {
            self.pipeline.node(node).stage.is_quick()
                || self.past.is_some_and(|past| past.has_settings_of(&self.entry(node)))
        };
        !self.submits_all
            && packing::suits_driver(pieces)
            && pieces.iter().all(|(work, _)| is_sure(work.node))
    }

    /// Hands each piece to an earlier job, a new one or the driver. Tells whether a pass has work to do.
    fn assign(&self, ready: Vec<Work>, books: &mut Books) -> Result<bool, SlurmError> {
        let (mut by_stage, mut adopted, mut has_work) = (BTreeMap::<&str, Vec<_>>::new(), 0, false);
        for work in ready {
            if let Some((batch, task)) = books.orphans.remove(&work.key) {
                drop(self.dispatch.own(&batch.name));
                books.sent.insert(work.key, Sent { work, batch, task, ended: None });
                adopted += 1;
                continue;
            }
            by_stage
                .entry(&self.pipeline.node(work.node).name)
                .or_default()
                .push((work, self.seconds(work.node)));
        }
        if adopted > 0 {
            (self.say)(&format!(
                "slurm: reattached to {} of an earlier run",
                count(adopted, "piece")
            ));
        }
        for (stage, pieces) in by_stage {
            if self.suits_driver(&pieces) {
                pieces.iter().for_each(|(work, _)| self.dispatch.keep_local(work.key));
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

    /// Work that `sbatch` refuses is offered again by a later pass, and fails in the end.
    /// Tells whether it has failed, of which a pass must then hear.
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
        let _submitting = self.dispatch.own(&batch.name);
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
                for work in tasks.iter().flatten() {
                    self.dispatch.fail(work.key, error.to_string());
                }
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
        let fail = |text: String| self.dispatch.fail(key, text);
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
            let states = queue.get(&batch.name);
            let is_live = |task: &usize| {
                matches!(
                    states.and_then(|states| states.get(task)),
                    Some(State::Waiting | State::Running)
                )
            };
            let live: Vec<usize> = (0..batch.ticket.tasks.len()).filter(is_live).collect();
            for &task in &live {
                let units = batch.ticket.tasks[task].iter();
                self.orphans.extend(units.map(|unit| (unit.key, (batch.clone(), task))));
            }
            if live.is_empty() && (states.is_some() || batch.age() > Some(ABANDONED_AFTER)) {
                self.batches.push(batch);
            }
        }
        Ok(())
    }
}
