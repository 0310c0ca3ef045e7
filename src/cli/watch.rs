//! `moldag run --watch`. Each run is a process of its own, so stale work can be stopped at any point.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::Failure;
use super::inputs::{data_files, own_files, paths};
use super::progress::say;
use super::session::{INTERRUPTED, PipelineArgs};
use crate::engine::Description;
use crate::listing::split_pattern;
use crate::pipeline::Pipeline;
use crate::stages::Registry;
use crate::stages::contract::Files;

/// An editor's save is several events, which end within this time.
const QUIET: Duration = Duration::from_millis(120);
/// Some file systems send no events, so files are also looked at this often.
const POLL: Duration = Duration::from_secs(2);

enum Event {
    Changed,
    Interrupted,
}

/// Tells versions of some files apart.
type Stamps = Vec<(PathBuf, Option<(u64, SystemTime, i64)>)>;

pub fn run(args: &PipelineArgs, registry: &Registry) -> Result<(), Failure> {
    let (sender, events) = mpsc::channel();
    let interrupt = sender.clone();
    ctrlc::set_handler(move || drop(interrupt.send(Event::Interrupted))).ok();
    let (mut child, mut started_for, mut mistake) = (None::<Child>, None, None);
    let (mut files, mut seen, mut _watcher) = (vec![Files::at(&args.pipeline)], None, None);
    loop {
        let now = Some(stamps(&files));
        let has_changed = seen != now;
        // Files that come to be watched below are looked at once more, in case they changed meanwhile.
        seen = now;
        // A mistake may lie in an included file that is not known yet, and so not watched.
        if has_changed || mistake.is_some() {
            match args.load(registry) {
                Err(error) => {
                    let message = format!("{error}\nwaiting for a change");
                    if has_changed || mistake.as_ref() != Some(&message) {
                        say(&message);
                    }
                    mistake = Some(message);
                }
                Ok(pipeline) => {
                    let data = data_files(&pipeline);
                    let work = Some((meaning(&pipeline), stamps(&data)));
                    (files, mistake) = ([own_files(&pipeline), data].concat(), None);
                    if started_for != work {
                        child.take().into_iter().for_each(stop);
                        (child, started_for) = (Some(start()?), work);
                    } else if child.is_none() && seen == Some(stamps(&files)) {
                        say("nothing that the stages depend on has changed");
                    }
                }
            }
            _watcher = watch(&files, sender.clone());
        }
        if let Event::Interrupted = wait(&events, if child.is_some() { QUIET } else { POLL }) {
            child.into_iter().for_each(stop);
            std::process::exit(INTERRUPTED);
        }
        if child.take_if(|child| !matches!(child.try_wait(), Ok(None))).is_some() {
            say("watching for changes; Ctrl-C stops");
        }
    }
}

/// Returns when it is time to look at the files again, or at Ctrl-C.
fn wait(events: &Receiver<Event>, longest: Duration) -> Event {
    match events.recv_timeout(longest) {
        Ok(Event::Changed) => {
            // It does not wait for silence: a busy cache beside the pipeline would never give any.
            std::thread::sleep(QUIET);
            let interrupt = events.try_iter().find(|event| matches!(event, Event::Interrupted));
            interrupt.unwrap_or(Event::Changed)
        }
        event => event.unwrap_or(Event::Changed),
    }
}

/// What the file says, whatever its comments and layout.
fn meaning(pipeline: &Pipeline) -> Vec<String> {
    let of_node = |id| {
        let node = pipeline.node(id);
        let inputs: Vec<_> = node.inputs.iter().map(|input| &input.view).collect();
        format!(
            "{} {} {:?} {inputs:?} {:?}",
            node.label(),
            Description::of(node),
            node.needs().collect::<Vec<_>>(),
            node.reads.files
        )
    };
    pipeline.nodes().map(of_node).chain([pipeline.cache().display().to_string()]).collect()
}

fn stamps(files: &[Files]) -> Stamps {
    let stamp = |path: &Path| {
        let file = path.metadata().ok()?;
        #[cfg(unix)]
        let changed = std::os::unix::fs::MetadataExt::ctime_nsec(&file);
        #[cfg(not(unix))]
        let changed = 0;
        Some((file.len(), file.modified().ok()?, changed))
    };
    paths(files).map(|path| (path.clone(), stamp(&path))).collect()
}

/// Watches folders, not files: an editor saves by putting a new file in the old one's place.
fn watch(files: &[Files], sender: Sender<Event>) -> Option<RecommendedWatcher> {
    let forward = move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| !event.kind.is_access()) {
            sender.send(Event::Changed).ok();
        }
    };
    let mut watcher = notify::recommended_watcher(forward).ok()?;
    let folder = |path: &Path| match (path.is_dir(), split_pattern(path)) {
        (true, _) => Some(path.to_path_buf()),
        (_, Some((root, _))) => Some(root.into()),
        _ => Some(std::path::absolute(path).ok()?.parent()?.into()),
    };
    for folder in files.iter().filter_map(Files::path).filter_map(folder).collect::<BTreeSet<_>>() {
        watcher.watch(&folder, RecursiveMode::NonRecursive).ok();
    }
    Some(watcher)
}

/// This same call, less `--watch`.
fn start() -> Result<Child, Failure> {
    let start = || {
        let mut command = Command::new(std::env::current_exe()?);
        // A group of its own, so that stopping it stops the programs of `command` stages too.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
            .args(std::env::args_os().skip(1).filter(|argument| argument != "--watch"))
            .stdin(Stdio::null())
            .spawn()
    };
    start().map_err(|error| Failure::Call(format!("cannot start a run: {error}")))
}

fn stop(mut child: Child) {
    #[cfg(unix)]
    rustix::process::kill_process_group(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::INT,
    )
    .ok();
    #[cfg(not(unix))]
    child.kill().ok();
    child.wait().ok();
}
