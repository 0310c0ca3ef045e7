//! Measuring, checking and shrinking a cache, also while runs are using it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use blake3::{Hash, Hasher};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::{Blob, Cache, CacheError, MARKER, unseal};

/// A file that no lease accounts for is left this long, in case its writer has only just begun.
const GRACE: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub files: usize,
    pub bytes: u64,
}

/// What `gc` keeps. It always removes what nothing refers to.
pub struct Limits {
    pub bytes: Option<u64>,
    pub age: Option<Duration>,
}

struct Entry {
    path: PathBuf,
    /// The key or digest in its name.
    name: Option<Hash>,
    bytes: u64,
    used: SystemTime,
}

impl Entry {
    fn body(&self) -> Option<Vec<u8>> {
        unseal(&self.name?, fs::read(&self.path).ok()?)
    }
}

fn tally<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Tally {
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

    fn entries(&self, bucket: &str) -> Vec<Entry> {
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
    fn named_entries(&self, bucket: &str) -> Vec<Entry> {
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
        let lacks_blobs =
            |body: Vec<u8>| blobs_in(&body).iter().any(|blob| !self.is_present(blob));
        // Blobs go first, so that the records that name them go too.
        let damaged = [
            remove_where(&blobs, |blob| digest(blob) != blob.name),
            remove_where(&records, |record| record.body().is_none_or(lacks_blobs)),
            remove_where(&scratch, |entry| entry.body().is_none()),
            remove_where(&history, |entry| entry.body().is_none()),
        ];
        (
            records.len() + scratch.len() + history.len() + blobs.len(),
            damaged.concat(),
        )
    }

    /// Removes the results that were used longest ago until the limits hold, but none that a run under
    /// way may have used. It gives what goes, and the bytes that stay.
    pub fn collect_garbage(&self, limits: &Limits, dry_run: bool) -> (Tally, u64) {
        let (now, users) = (SystemTime::now(), self.users());
        let blobs = self.named_entries("blobs");
        let mut results: Vec<Entry> =
            ["records", "scratch"].iter().flat_map(|bucket| self.named_entries(bucket)).collect();
        // A run that began while the files were listed counts too.
        let in_use = users
            .iter()
            .chain(&self.users())
            .filter_map(|user| user.since)
            .fold(now, SystemTime::min);
        results.sort_by_key(|entry| Reverse(entry.used));
        let sizes: HashMap<&PathBuf, u64> =
            blobs.iter().map(|blob| (&blob.path, blob.bytes)).collect();
        let (mut needed, mut bytes, mut is_full, mut doomed) =
            (HashSet::new(), 0, false, Vec::new());
        for entry in &results {
            let body =
                entry.path.starts_with(self.store.join("records")).then(|| entry.body()).flatten();
            let own: HashSet<PathBuf> = blobs_in(&body.unwrap_or_default())
                .iter()
                .map(|blob| self.blob_path(blob))
                .collect();
            let added = entry.bytes
                + own.difference(&needed).filter_map(|path| sizes.get(path)).sum::<u64>();
            is_full |= limits.bytes.is_some_and(|most| bytes + added > most);
            let is_old = limits
                .age
                .is_some_and(|most| now.duration_since(entry.used).is_ok_and(|age| age >= most));
            if (is_full || is_old) && entry.used < in_use {
                doomed.push(entry);
            } else {
                bytes += added;
                needed.extend(own);
            }
        }
        // Records go first, so that none is left without its blobs.
        doomed
            .extend(blobs.iter().filter(|blob| blob.used < in_use && !needed.contains(&blob.path)));
        let (unfinished, locks) = (self.entries("tmp"), self.named_entries("locks"));
        let is_abandoned = |entry: &&Entry| {
            let name = entry.path.file_name().unwrap_or_default().to_string_lossy();
            let writer = users.iter().find(|user| {
                user.path
                    .file_name()
                    .is_some_and(|writer| name.starts_with(&*writer.to_string_lossy()))
            });
            writer.map_or(entry.used < in_use - GRACE, |writer| writer.since.is_none())
        };
        doomed.extend(
            unfinished
                .iter()
                .filter(is_abandoned)
                .chain(locks.iter().filter(|lock| lock.used < in_use)),
        );
        if !dry_run {
            let is_untouched = |entry: &Entry| {
                fs::metadata(&entry.path)
                    .and_then(|file| file.modified())
                    .is_ok_and(|used| used == entry.used)
            };
            doomed.retain(|entry| is_untouched(entry) && fs::remove_file(&entry.path).is_ok());
            users
                .iter()
                .filter(|user| user.since.is_none())
                .for_each(|user| drop(fs::remove_file(&user.path)));
        }
        (tally(doomed), bytes)
    }
}
