//! Shrinking a cache, also while runs are using it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::lease::User;
use super::maintenance::{Entry, blobs_in, tally};
use super::{Cache, Tally};

/// A file that no lease accounts for is left this long, in case its writer has only just begun.
const GRACE: Duration = Duration::from_secs(3600);

/// What `gc` keeps. It always removes what nothing refers to.
pub struct Limits {
    pub bytes: Option<u64>,
    pub age: Option<Duration>,
}

impl Cache {
    /// Removes the results that were used longest ago until the limits hold, but none that a run under
    /// way may have used. It gives what goes, and the bytes that stay.
    pub fn collect_garbage(&self, limits: &Limits, dry_run: bool) -> (Tally, u64) {
        let (now, users) = (SystemTime::now(), self.users());
        let blobs = self.named_entries("blobs");
        let mut results: Vec<Entry> =
            ["records", "scratch"].iter().flat_map(|bucket| self.named_entries(bucket)).collect();
        results.sort_by_key(|entry| Reverse(entry.used));
        // A run that began while the files were listed counts too.
        let in_use_since = users
            .iter()
            .chain(&self.users())
            .filter_map(|user| user.since)
            .fold(now, SystemTime::min);
        let (mut doomed, kept_bytes) = self.surplus(&results, &blobs, limits, now, in_use_since);

        let (unfinished, locks) = (self.entries("tmp"), self.named_entries("locks"));
        doomed.extend(unfinished.iter().filter(|file| is_abandoned(file, &users, in_use_since)));
        doomed.extend(locks.iter().filter(|lock| lock.used < in_use_since));
        if !dry_run {
            doomed.retain(|entry| is_untouched(entry) && fs::remove_file(&entry.path).is_ok());
            for user in users.iter().filter(|user| user.since.is_none()) {
                fs::remove_file(&user.path).ok();
            }
        }
        (tally(doomed), kept_bytes)
    }

    /// The `results` past the limits, the blobs that no others need, and the bytes of all that stays.
    /// The results come with the latest first.
    fn surplus<'e>(
        &self,
        results: &'e [Entry],
        blobs: &'e [Entry],
        limits: &Limits,
        now: SystemTime,
        in_use_since: SystemTime,
    ) -> (Vec<&'e Entry>, u64) {
        let sizes: HashMap<&PathBuf, u64> =
            blobs.iter().map(|blob| (&blob.path, blob.bytes)).collect();
        let (mut needed, mut doomed) = (HashSet::new(), Vec::new());
        let (mut bytes, mut is_full) = (0, false);
        for entry in results {
            let own = self.blobs_of(entry);
            let added = entry.bytes
                + own.difference(&needed).filter_map(|path| sizes.get(path)).sum::<u64>();
            is_full |= limits.bytes.is_some_and(|most| bytes + added > most);
            let is_old = limits
                .age
                .is_some_and(|most| now.duration_since(entry.used).is_ok_and(|age| age >= most));
            if (is_full || is_old) && entry.used < in_use_since {
                doomed.push(entry);
            } else {
                bytes += added;
                needed.extend(own);
            }
        }
        // Records go first, so that none is left without its blobs.
        let is_unneeded = |blob: &&Entry| blob.used < in_use_since && !needed.contains(&blob.path);
        doomed.extend(blobs.iter().filter(is_unneeded));
        (doomed, bytes)
    }

    fn blobs_of(&self, result: &Entry) -> HashSet<PathBuf> {
        let is_record = result.path.starts_with(self.store.join("records"));
        let body = is_record.then(|| result.body()).flatten().unwrap_or_default();
        blobs_in(&body).iter().map(|blob| self.blob_path(blob)).collect()
    }
}

/// Whether an unfinished file's writer has died. Its name starts with that of the writer's lease.
fn is_abandoned(file: &Entry, users: &[User], in_use_since: SystemTime) -> bool {
    let name = file.path.file_name().unwrap_or_default().as_encoded_bytes();
    let writer = users.iter().find(|user| {
        user.path.file_name().is_some_and(|writer| name.starts_with(writer.as_encoded_bytes()))
    });
    writer.map_or(file.used < in_use_since - GRACE, |writer| writer.since.is_none())
}

/// Whether no run has used or written it since it was listed.
fn is_untouched(entry: &Entry) -> bool {
    fs::metadata(&entry.path).and_then(|file| file.modified()).is_ok_and(|used| used == entry.used)
}
