//! Progress and logs on standard error: bars on a terminal, plain lines elsewhere.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};
use tracing::Level;

use crate::cache::Cache;
use crate::engine::{Description, NodeResult, Observer, Status};
use crate::history::{Entry, Past};
use crate::learn::Progress;
use crate::pipeline::{NodeId, Pipeline};

/// Work that ends sooner gets no bar.
const BAR_DELAY: Duration = Duration::from_millis(150);
/// The time between a task's plain lines.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Standard error, with the bars out of the way.
struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn say(line: &str) {
    AboveBars.write_all(format!("{line}\n").as_bytes()).ok();
}

pub fn clear() {
    BARS.clear().ok();
    BARS.set_draw_target(indicatif::ProgressDrawTarget::hidden());
}

pub fn start_logging(verbosity: u8) {
    let logs = tracing_subscriber::fmt()
        .with_writer(|| AboveBars)
        .with_target(false)
        .log_internal_errors(false);
    match verbosity {
        0 => logs.with_max_level(Level::WARN).without_time().try_init(),
        _ => logs
            .with_max_level(Level::DEBUG)
            .with_timer(tracing_subscriber::fmt::time::uptime())
            .try_init(),
    }
    .ok();
}

/// Tells the user what the engine does, and why.
pub struct Display<'a> {
    pub pipeline: &'a Pipeline,
    pub cache: PathBuf,
    pub forced: Vec<NodeId>,
    on_terminal: bool,
    /// Read only once a node has to be explained.
    past: OnceLock<Option<Past>>,
    reasons: Vec<OnceLock<String>>,
}

impl<'a> Display<'a> {
    pub fn new(pipeline: &'a Pipeline, cache: PathBuf) -> Self {
        let reasons = pipeline.nodes().map(|_| OnceLock::new()).collect();
        Self {
            pipeline,
            cache,
            forced: Vec::new(),
            on_terminal: io::stderr().is_terminal(),
            past: OnceLock::new(),
            reasons,
        }
    }

    pub fn past(&self) -> Option<&Past> {
        self.past
            .get_or_init(|| Some(Past::read(&Cache::open(&self.cache).ok()?, self.pipeline)))
            .as_ref()
    }

    /// Why the node ran, if it did.
    pub fn reason(&self, node: NodeId) -> Option<&String> {
        self.reasons[node.index()].get()
    }
}

impl Observer for Display<'_> {
    fn running(&self, node: NodeId, description: &Description, in_folds: bool) {
        let Some(past) = self.past() else { return };
        let entry = Entry::new(self.pipeline, node, description.clone());
        let reason = self.reasons[node.index()]
            .get_or_init(|| past.reason(&entry, self.forced.contains(&node), in_folds));
        if past.of(&entry).is_some() {
            say(&format!("{}: {reason}", self.pipeline.node(node).label()));
        }
    }

    fn started(&self, label: &dyn Fn() -> String) -> Box<dyn Progress + Send + '_> {
        Box::new(Task {
            label: label(),
            on_terminal: self.on_terminal,
            begun: OnceLock::new(),
            done: AtomicU64::new(0),
            lines: AtomicU64::new(0),
            bar: OnceLock::new(),
        })
    }

    fn finished(&self, result: &NodeResult) {
        let label = || self.pipeline.node(result.node).label();
        match result.status {
            Status::Ran => say(&format!("{}: done in {:.2} s", label(), result.seconds)),
            Status::Failed => say(&format!("{}: failed", label())),
            Status::Cached => tracing::debug!("{}: cached", label()),
            Status::Skipped => tracing::debug!("{}: skipped", label()),
        }
    }
}

struct Task {
    label: String,
    on_terminal: bool,
    /// When it began, its number of steps, and what they are.
    begun: OnceLock<(Instant, u64, &'static str)>,
    done: AtomicU64,
    lines: AtomicU64,
    bar: OnceLock<ProgressBar>,
}

impl Task {
    fn new_bar(&self, total: u64, unit: &str) -> ProgressBar {
        let template = format!("{{bar:24}} {{pos:>4}}/{{len}} {unit}, {{msg}} left  {{prefix}}");
        let style = ProgressStyle::with_template(&template)
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        BARS.add(ProgressBar::new(total).with_style(style).with_prefix(self.label.clone()))
    }
}

impl Progress for Task {
    fn begin(&self, total: u64, unit: &'static str) {
        self.begun.get_or_init(|| (Instant::now(), total, unit));
    }

    fn advance(&self, steps: u64) {
        let Some(&(start, total, unit)) = self.begun.get() else { return };
        let (done, elapsed) =
            (self.done.fetch_add(steps, Ordering::Relaxed) + steps, start.elapsed());
        let left = || {
            HumanDuration(elapsed.mul_f64(total.saturating_sub(done) as f64 / done.max(1) as f64))
        };
        if self.on_terminal && elapsed > BAR_DELAY {
            let bar = self.bar.get_or_init(|| self.new_bar(total, unit));
            bar.set_position(done);
            bar.set_message(left().to_string());
        } else if !self.on_terminal {
            let due = elapsed.as_secs() / LINE_INTERVAL.as_secs();
            if self.lines.fetch_max(due, Ordering::Relaxed) < due && done < total {
                say(&format!("{}: {done}/{total} {unit}, {} left", self.label, left()));
            }
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
            BARS.remove(bar);
        }
    }
}
