//! What is in use: which processes are at work, and when each entry was last read.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::Cache;

/// An entry's time is brought up to date only when it is this old, so that reruns write nothing.
const USE_RESOLUTION: Duration = Duration::from_secs(600);
/// Locks may not reach across machines, so another machine's lease counts for this long.
const FOREIGN_LEASE: Duration = Duration::from_secs(7 * 86_400);

/// A locked file that holds the machine's name. The system unlocks it if the process dies.
pub struct Lease(#[expect(dead_code, reason = "held for its lock")] File, PathBuf);

impl Lease {
    pub fn end(&self) {
        fs::remove_file(&self.1).ok();
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.end();
    }
}

/// A process that has left a lease.
pub struct User {
    pub path: PathBuf,
    /// If it may still be at work, the time since which it may have used any entry.
    pub since: Option<SystemTime>,
}

fn machine() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}

impl Cache {
    /// Tells `gc` that this process is at work. A cache that cannot be written to needs no telling.
    pub(super) fn take_lease(&self) {
        let take = || -> io::Result<Lease> {
            let (mut file, path) = (self.new_file()?, self.store.join("leases").join(&self.writer));
            file.write_all(machine().as_bytes())?;
            file.as_file().try_lock().ok();
            Ok(Lease(file.persist(&path)?, path))
        };
        self.lease.get_or_init(|| take().ok());
    }

    pub(super) fn note_use(&self, entry: &File) {
        self.take_lease();
        let age = entry
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > USE_RESOLUTION) {
            entry.set_modified(SystemTime::now()).ok();
        }
    }

    pub(super) fn users(&self) -> Vec<User> {
        let user = |entry: fs::DirEntry| {
            let (path, started) = (entry.path(), entry.metadata().ok()?.modified().ok()?);
            let is_foreign = fs::read_to_string(&path).ok()? != machine()
                && started.elapsed().unwrap_or_default() < FOREIGN_LEASE;
            let is_live = is_foreign || File::open(&path).ok()?.try_lock_shared().is_err();
            Some(User { path, since: is_live.then(|| started - USE_RESOLUTION) })
        };
        fs::read_dir(self.store.join("leases"))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(user)
            .collect()
    }
}
