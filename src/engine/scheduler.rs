//! A growing graph of tasks, run on one rayon pool.
//!
//! Each thread is a lane that takes whole tasks, and a lane with none to take helps with the
//! parallel loops inside other lanes' tasks. Tasks are not rayon jobs, because a thread waiting
//! inside one task could then steal another: the first would stall behind it, and any lock that it
//! holds could deadlock.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZero;
use std::sync::{Barrier, Condvar, Mutex};

use petgraph::graph::{DiGraph, NodeIndex};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::lock;

const STACK_BYTES: usize = 16 << 20;

/// Must not panic.
pub type Job<'a> = Box<dyn FnOnce() -> Next<'a> + Send + 'a>;

pub enum Next<'a> {
    Done,
    /// The task goes on with `then`, once all `parts` are done.
    Fork {
        parts: Vec<Job<'a>>,
        then: Job<'a>,
    },
}

pub struct Task<'a> {
    /// The positions of earlier tasks that must be done first.
    pub after: Vec<usize>,
    pub job: Job<'a>,
}

pub struct Workers {
    pool: ThreadPool,
    /// Threads that only ever sleep on a lane's behalf.
    waiters: ThreadPool,
}

impl Workers {
    pub fn new(jobs: Option<usize>) -> Result<Self, ThreadPoolBuildError> {
        let threads = jobs
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get))
            .max(1);
        let builder = || ThreadPoolBuilder::new().num_threads(threads);
        Ok(Self { pool: builder().stack_size(STACK_BYTES).build()?, waiters: builder().build()? })
    }

    /// Runs `work` so that its parallel loops use this pool.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Waits for `blocking` without idling: a rayon thread that waits on another pool goes on
    /// taking the jobs of its own.
    pub fn help_during(&self, blocking: impl FnOnce() + Send) {
        self.waiters.install(blocking);
    }

    pub fn run(&self, tasks: Vec<Task>) {
        let mut board = Board::default();
        for (rank, task) in tasks.into_iter().enumerate() {
            board.add(task.job, rank, task.after.into_iter().map(NodeIndex::new));
        }
        let (board, changed) = (Mutex::new(board), Condvar::new());
        // No lane may start work until all have started, or one could start inside another's loop.
        let all_started = Barrier::new(self.pool.current_num_threads());
        self.pool.broadcast(|_| {
            all_started.wait();
            self.lane(&board, &changed);
        });
    }

    fn lane(&self, board: &Mutex<Board>, changed: &Condvar) {
        loop {
            let (taken, unfinished) = {
                let mut board = lock(board);
                (board.take(), board.unfinished)
            };
            if let Some((task, job)) = taken {
                let next = job();
                lock(board).advance(task, next);
                changed.notify_all();
            } else if unfinished == 0 {
                return;
            } else {
                self.help_during(|| {
                    drop(changed.wait_while(lock(board), |board| {
                        board.ready.is_empty() && board.unfinished > 0
                    }))
                });
            }
        }
    }
}

struct Slot<'a> {
    job: Option<Job<'a>>,
    waiting_for: usize,
    /// Lower goes first. Parts inherit it, so a stage is finished before later ones are begun.
    rank: usize,
}

#[derive(Default)]
struct Board<'a> {
    /// An edge leads from a task to one that waits for it.
    graph: DiGraph<Slot<'a>, ()>,
    ready: BinaryHeap<Reverse<(usize, NodeIndex)>>,
    unfinished: usize,
}

impl<'a> Board<'a> {
    fn add(
        &mut self,
        job: Job<'a>,
        rank: usize,
        after: impl IntoIterator<Item = NodeIndex>,
    ) -> NodeIndex {
        let task = self.graph.add_node(Slot { job: None, waiting_for: 0, rank });
        self.unfinished += 1;
        self.assign(task, job, after);
        task
    }

    fn assign(
        &mut self,
        task: NodeIndex,
        job: Job<'a>,
        after: impl IntoIterator<Item = NodeIndex>,
    ) {
        self.graph[task].job = Some(job);
        for earlier in after {
            self.graph.add_edge(earlier, task, ());
            self.graph[task].waiting_for += 1;
        }
        self.queue_if_ready(task);
    }

    fn queue_if_ready(&mut self, task: NodeIndex) {
        if self.graph[task].waiting_for == 0 {
            self.ready.push(Reverse((self.graph[task].rank, task)));
        }
    }

    fn take(&mut self) -> Option<(NodeIndex, Job<'a>)> {
        let Reverse((_, task)) = self.ready.pop()?;
        Some((task, self.graph[task].job.take()?))
    }

    fn advance(&mut self, task: NodeIndex, next: Next<'a>) {
        match next {
            Next::Done => {
                self.unfinished -= 1;
                for later in self.graph.neighbors(task).collect::<Vec<_>>() {
                    self.graph[later].waiting_for -= 1;
                    self.queue_if_ready(later);
                }
            }
            Next::Fork { parts, then } => {
                let rank = self.graph[task].rank;
                let parts: Vec<NodeIndex> =
                    parts.into_iter().map(|part| self.add(part, rank, [])).collect();
                self.assign(task, then, parts);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_waits_for_the_parts_of_its_input() {
        let log = Mutex::new(Vec::new());
        let note = |name: &'static str| -> Job {
            let log = &log;
            Box::new(move || {
                lock(log).push(name);
                Next::Done
            })
        };
        let fork: Job =
            Box::new(|| Next::Fork { parts: vec![note("part"), note("part")], then: note("then") });
        Workers::new(Some(3)).unwrap().run(vec![
            Task { after: vec![], job: fork },
            Task { after: vec![0], job: note("below") },
        ]);
        assert_eq!(*lock(&log), ["part", "part", "then", "below"]);
    }

    /// Each barrier opens only if two threads are at it at once.
    #[test]
    fn independent_tasks_overlap_and_an_idle_lane_helps_the_last_one() {
        let meet = Barrier::new(2);
        let meeting = || -> Job {
            Box::new(|| {
                meet.wait();
                Next::Done
            })
        };
        let last: Job = Box::new(|| {
            let (first, second) = rayon::join(|| meet.wait(), || meet.wait());
            assert_ne!(first.is_leader(), second.is_leader());
            Next::Done
        });
        let tasks = vec![
            Task { after: vec![], job: meeting() },
            Task { after: vec![], job: meeting() },
            Task { after: vec![0, 1], job: last },
        ];
        Workers::new(Some(2)).unwrap().run(tasks);
    }
}
