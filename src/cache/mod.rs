//! The store and its layout.
//!
//! ```text
//! cache/
//! ├── moldag-cache.json        marks the folder as ours, and states its format
//! └── v1/
//!     ├── records/ab/KEY       what a node gave; published last
//!     ├── blobs/ab/DIGEST.*    tables and fitted states, named by the digest of their bytes
//!     ├── scratch/ab/KEY       what only saves time
//!     ├── runs/NUMBER          the history, a small file a run
//!     ├── history/ab/DIGEST    each run's nodes, shared by runs that are alike
//!     ├── leases/WRITER        the processes that are using the cache
//!     ├── jobs/NAME/           a Slurm array's ticket and logs, until its work is done
//!     ├── locks/KEY
//!     └── tmp/
//! ```
//!
//! Every file is written in `tmp` and renamed. Nothing is synced: every file carries a digest, so
//! one that a power cut damaged is noticed and rebuilt. Locks only save duplicate work.

mod blob;
mod digest;
mod error;
mod fingerprint;
mod garbage;
mod lease;
mod lock;
mod maintenance;
mod remote;
mod runs;
#[cfg(feature = "s3")]
mod s3;

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use blake3::Hash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

pub use blob::Blob;
pub use error::CacheError;
pub use fingerprint::combined_digest;
pub use garbage::Limits;
pub use maintenance::Tally;
pub use remote::Remote;

/// The layout that this program reads and writes.
const FORMAT: u32 = 1;
pub const MARKER: &str = "moldag-cache.json";

#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
}

pub struct Cache {
    root: PathBuf,
    store: PathBuf,
    /// Starts the names of this process's unfinished files.
    writer: String,
    remote: Option<Remote>,
    prepared: OnceLock<()>,
    lease: OnceLock<Option<lease::Lease>>,
    /// The blobs whose loss has been reported.
    missed: SharedSet,
}

/// A set of keys or digests that threads share.
#[derive(Default)]
struct SharedSet(Mutex<HashSet<Hash>>);

impl SharedSet {
    /// Whether it is new.
    fn insert(&self, hash: &Hash) -> bool {
        self.0.lock().is_ok_and(|mut known| known.insert(*hash))
    }

    fn contains(&self, hash: &Hash) -> bool {
        self.0.lock().is_ok_and(|known| known.contains(hash))
    }
}

impl Cache {
    /// Opens a cache, which need not exist yet; nothing is written until something is stored.
    pub fn open(root: &Path) -> Result<Self, CacheError> {
        let marker = fs::read(root.join(MARKER))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Marker>(&bytes).ok());
        if let Some(Marker { format }) = marker.filter(|marker| marker.format > FORMAT) {
            return Err(CacheError::NewerFormat { root: root.into(), format, known: FORMAT });
        }
        Ok(Self {
            root: root.into(),
            store: root.join(format!("v{FORMAT}")),
            writer: format!("{:016x}-", fastrand::u64(..) ^ u64::from(std::process::id())),
            remote: None,
            prepared: OnceLock::new(),
            lease: OnceLock::new(),
            missed: SharedSet::default(),
        })
    }

    /// Where a cluster's driver and its jobs leave files for each other.
    pub fn jobs_folder(&self) -> Result<PathBuf, CacheError> {
        self.prepare()
            .and_then(|()| std::path::absolute(self.store.join("jobs")))
            .map_err(|source| self.unwritable(source))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The record under `key`, unless there is none or it is damaged.
    pub fn record<T: DeserializeOwned>(&self, key: &Hash) -> Option<T> {
        serde_json::from_slice(&self.read_sealed("records", key)?).ok()
    }

    pub fn publish(&self, key: &Hash, record: &impl Serialize) -> Result<(), CacheError> {
        self.write_sealed(
            "records",
            key,
            &serde_json::to_vec(record).expect("a record is plain data"),
        )?;
        self.share(key);
        Ok(())
    }

    pub fn scratch(&self, key: &Hash) -> Option<Vec<u8>> {
        self.read_sealed("scratch", key)
    }

    /// Scratch data only saves time, so failing to store it stops nothing.
    pub fn save_scratch(&self, key: &Hash, bytes: &[u8]) {
        if let Err(error) = self.write_sealed("scratch", key, bytes) {
            tracing::debug!("{error}");
        }
    }

    /// Removes the files that this process has not finished, before it exits.
    pub fn abandon_unfinished(&self) {
        self.lease.get().into_iter().flatten().for_each(lease::Lease::end);
        for entry in fs::read_dir(self.store.join("tmp")).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&self.writer) {
                fs::remove_file(entry.path()).ok();
            }
        }
    }

    fn path(&self, bucket: &str, name: &Hash) -> PathBuf {
        let name = name.to_hex();
        self.store.join(bucket).join(&name[..2]).join(name.as_str())
    }

    fn read_sealed(&self, bucket: &str, key: &Hash) -> Option<Vec<u8>> {
        let path = self.path(bucket, key);
        let (mut file, mut bytes) = (fs::File::open(&path).ok()?, Vec::new());
        self.note_use(&file);
        file.read_to_end(&mut bytes).ok()?;
        unseal(key, bytes).or_else(|| {
            tracing::warn!("the cache entry {} is damaged, and will be rebuilt", path.display());
            fs::remove_file(&path).ok();
            None
        })
    }

    fn write_sealed(&self, bucket: &str, key: &Hash, body: &[u8]) -> Result<(), CacheError> {
        let write = || {
            let mut file = self.unfinished()?;
            file.write_all(&[seal(key, body).as_bytes(), body].concat())?;
            finish(file, &self.path(bucket, key))
        };
        write().map_err(|source| self.unwritable(source))
    }

    /// Makes the folders and the marker, once.
    fn prepare(&self) -> io::Result<()> {
        if self.prepared.get().is_none() {
            for folder in ["tmp", "locks", "leases", "runs"] {
                fs::create_dir_all(self.store.join(folder))?;
            }
            fs::write(self.store.join(".gitignore"), "*\n")?;
            let mut marker = self.new_file()?;
            serde_json::to_writer(&mut marker, &Marker { format: FORMAT })?;
            finish(marker, &self.root.join(MARKER))?;
            self.prepared.set(()).ok();
            self.take_lease();
        }
        Ok(())
    }

    fn unfinished(&self) -> io::Result<NamedTempFile> {
        self.prepare()?;
        self.new_file()
    }

    fn new_file(&self) -> io::Result<NamedTempFile> {
        crate::system::unfinished_file(&self.store.join("tmp"), &self.writer)
    }

    fn unwritable(&self, source: io::Error) -> CacheError {
        CacheError::Unwritable { root: self.root.clone(), cause: source.to_string() }
    }
}

const SEAL_LENGTH: usize = 2 * blake3::OUT_LEN + 1;

/// The first line of a record. It covers the key, so a record under the wrong name fails too.
fn seal(key: &Hash, body: &[u8]) -> String {
    format!("{}\n", blake3::keyed_hash(key.as_bytes(), body))
}

fn unseal(key: &Hash, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let body = bytes.split_off(SEAL_LENGTH.min(bytes.len()));
    (bytes == seal(key, &body).as_bytes()).then_some(body)
}

/// Lets tests stop the process dead at the step of publishing that `MOLDAG_DIE_AT` numbers.
fn publishing_step() {
    #[cfg(debug_assertions)]
    {
        static STEPS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(1);
        let step = STEPS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        if std::env::var("MOLDAG_DIE_AT").is_ok_and(|last| last == step.to_string()) {
            #[cfg(unix)]
            rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)
                .ok();
        }
    }
}

fn finish(file: NamedTempFile, path: &Path) -> io::Result<()> {
    publishing_step();
    match file.persist(path) {
        Err(refused) if refused.error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            refused.file.persist(path)?;
        }
        other => drop(other?),
    }
    publishing_step();
    Ok(())
}
