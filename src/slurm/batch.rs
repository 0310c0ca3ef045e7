//! One job array's folder in the cache.
//!
//! ```text
//! jobs/moldag-NAME/
//! ├── ticket.json    the pipeline as it was, and each task's work
//! ├── job.sh
//! ├── driver         locked by the driver that is watching it
//! ├── TASK.log
//! └── KEY.failed     a stage's own error
//! ```

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use blake3::Hash;
use serde::{Deserialize, Serialize};

use crate::pipeline::Source;

/// It is given the program and the folder.
const SCRIPT: &str = r#"#!/bin/sh
task="${SLURM_ARRAY_TASK_ID:-0}"
exec "$1" work "$2" "$task" >> "$2/$task.log" 2>&1
"#;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub version: String,
    /// What the other paths are relative to.
    pub working_directory: PathBuf,
    pub cache: PathBuf,
    pub sources: Vec<Source>,
    pub shard_rows: usize,
    pub latency_seconds: f64,
    pub tasks: Vec<Vec<Unit>>,
}

/// A piece of work, and the node whose run leads to it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Unit {
    pub node: usize,
    #[serde(with = "crate::hex")]
    pub key: Hash,
}

pub struct Batch {
    /// Also that of its job, so a driver that dies while submitting can still find it.
    pub name: String,
    pub folder: PathBuf,
    pub ticket: Ticket,
    _claim: File,
}

impl Batch {
    pub fn create(jobs: &Path, ticket: Ticket) -> io::Result<Self> {
        let name = format!("moldag-{:016x}", fastrand::u64(..));
        let folder = jobs.join(&name);
        fs::create_dir_all(&folder)?;
        let claim = File::create(folder.join("driver"))?;
        claim.try_lock().ok();
        fs::write(folder.join("job.sh"), SCRIPT)?;
        fs::write(folder.join("ticket.json"), serde_json::to_vec(&ticket)?)?;
        Ok(Self { name, folder, ticket, _claim: claim })
    }

    /// Those whose driver has died.
    pub fn orphans(jobs: &Path) -> Vec<Self> {
        let adopt = |entry: fs::DirEntry| {
            let folder = entry.path();
            let ticket = serde_json::from_slice(&read_ticket(&folder).ok()?).ok()?;
            let claim = File::options().write(true).open(folder.join("driver")).ok()?;
            let is_watched = matches!(claim.try_lock(), Err(fs::TryLockError::WouldBlock));
            (!is_watched).then(|| Self {
                name: entry.file_name().to_string_lossy().into(),
                folder,
                ticket,
                _claim: claim,
            })
        };
        fs::read_dir(jobs).into_iter().flatten().flatten().filter_map(adopt).collect()
    }

    pub fn age(&self) -> Option<Duration> {
        self.folder.metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    /// The error of a piece's stage, if a worker has reported one.
    pub fn failure(&self, key: &Hash) -> Option<String> {
        fs::read_to_string(failure_path(&self.folder, key)).ok()
    }

    /// The last lines that a task wrote, each indented on a line of its own.
    pub fn log(&self, task: usize) -> String {
        let log = fs::read(self.folder.join(format!("{task}.log"))).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        log.lines()
            .skip(log.lines().count().saturating_sub(10))
            .map(|line| format!("\n  {line}"))
            .collect()
    }
}

pub fn read_ticket(folder: &Path) -> io::Result<Vec<u8>> {
    fs::read(folder.join("ticket.json"))
}

fn failure_path(folder: &Path, key: &Hash) -> PathBuf {
    folder.join(format!("{key}.failed"))
}

pub fn report_failure(folder: &Path, key: &Hash, text: &str) -> io::Result<()> {
    let mut file = crate::system::unfinished_file(folder, "unfinished")?;
    file.write_all(text.as_bytes())?;
    Ok(file.persist(failure_path(folder, key)).map(drop)?)
}
