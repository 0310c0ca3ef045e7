//! Claims on a key, so that overlapping runs compute it once.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use blake3::Hash;

use super::Cache;

/// Held while a key is computed. The system releases it if the process dies.
pub struct Claim(Option<(File, PathBuf)>);

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some((_, path)) = &self.0 {
            fs::remove_file(path).ok();
        }
    }
}

impl Cache {
    /// Claims `key`. If another holds it, `wait` is given a call that blocks until they are done.
    ///
    /// Where the file system has no locks the claim is empty, and work may be done twice.
    pub fn claim(&self, key: &Hash, wait: impl FnOnce(&(dyn Fn() + Sync))) -> Claim {
        let path = self.store.join("locks").join(key.to_hex().as_str());
        let Ok(file) = self.prepare().and_then(|()| File::create(&path)) else {
            return Claim(None);
        };
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            wait(&|| drop(file.lock()));
        }
        Claim(Some((file, path)))
    }
}
