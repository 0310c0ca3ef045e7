//! Listing, measuring and checking a cache's files, also while runs are using it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use blake3::{Hash, Hasher};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::{Blob, Cache, CacheError, MARKER, unseal};

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub files: usize,
    pub bytes: u64,
}

pub(super) struct Entry {
    pub path: PathBuf,
    /// The key or digest in its name.
    name: Option<Hash>,
    pub bytes: u64,
    pub used: SystemTime,
}

impl Entry {
    pub fn body(&self) -> Option<Vec<u8>> {
        unseal(&self.name?, fs::read(&self.path).ok()?)
    }
}

pub(super) fn tally<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Tally {
    entries.into_iter().fold(Tally::default(), |sum, entry| Tally {
        files: sum.files + 1,
        bytes: sum.bytes + entry.bytes,
    })
}

/// Gives the paths of the damaged entries. One that has gone meanwhile is not among them.
fn remove_where(entries: &[Entry], is_damaged: impl Fn(&Entry) -> bool + Sync) -> Vec<PathBuf> {
    let damaged = entries.par_iter().filter(|entry| is_damaged(entry) && entry.path.exists());
    damaged.map(|entry| entry.path.clone()).inspect(|path| drop(fs::remove_file(path))).collect()
}

/// The blobs that a record names, wherever in it they stand.
pub(super) fn blobs_in(record: &[u8]) -> Vec<Blob> {
    let record: Value = serde_json::from_slice(record).unwrap_or_default();
    let (mut pending, mut blobs) = (vec![&record], Vec::new());
    while let Some(value) = pending.pop() {
        match value {
            Value::Object(fields) if fields.contains_key("digest") => {
                blobs.extend(Blob::deserialize(value).ok())
            }
            Value::Object(fields) => pending.extend(fields.values()),
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    blobs
}

impl Cache {
    pub fn require_marker(&self) -> Result<(), CacheError> {
        if self.root.join(MARKER).is_file() {
            Ok(())
        } else {
            Err(CacheError::Unmarked(self.root.clone()))
        }
    }

    pub(super) fn entries(&self, bucket: &str) -> Vec<Entry> {
        let entry = |found: walkdir::DirEntry| {
            let file = found.metadata().ok().filter(|file| file.is_file())?;
            let name = found
                .path()
                .file_stem()
                .and_then(|stem| Hash::from_hex(stem.as_encoded_bytes()).ok());
            Some(Entry {
                name,
                bytes: file.len(),
                used: file.modified().ok()?,
                path: found.into_path(),
            })
        };
        WalkDir::new(self.store.join(bucket))
            .follow_root_links(false)
            .into_iter()
            .flatten()
            .filter_map(entry)
            .collect()
    }

    /// Those that moldag has named. Anything else was put there by someone, and is left alone.
    pub(super) fn named_entries(&self, bucket: &str) -> Vec<Entry> {
        self.entries(bucket).into_iter().filter(|entry| entry.name.is_some()).collect()
    }

    pub fn sizes(&self) -> [(&'static str, Tally); 6] {
        ["records", "blobs", "scratch", "runs", "history", "tmp"]
            .map(|bucket| (bucket, tally(&self.entries(bucket))))
    }

    /// Reads every file. It gives how many there are, and removes and lists the damaged ones.
    pub fn verify(&self) -> (usize, Vec<PathBuf>) {
        let [records, scratch, history, blobs] =
            ["records", "scratch", "history", "blobs"].map(|bucket| self.named_entries(bucket));
        let digest = |entry: &Entry| {
            Some(Hasher::new().update_reader(File::open(&entry.path).ok()?).ok()?.finalize())
        };
        let lacks_blobs = |body: Vec<u8>| blobs_in(&body).iter().any(|blob| !self.is_present(blob));
        // Blobs go first, so that the records that name them go too.
        let damaged = [
            remove_where(&blobs, |blob| digest(blob) != blob.name),
            remove_where(&records, |record| record.body().is_none_or(lacks_blobs)),
            remove_where(&scratch, |entry| entry.body().is_none()),
            remove_where(&history, |entry| entry.body().is_none()),
        ];
        (records.len() + scratch.len() + history.len() + blobs.len(), damaged.concat())
    }
}
