//! A second cache, shared with other machines, that is read through and perhaps written to.
//!
//! It has the local layout, and it is never trusted: all that comes from it is checked, and anything
//! wrong with it is a miss.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use blake3::Hash;

use super::maintenance::blobs_in;
use super::{Cache, SharedSet, unseal};

const MAX_RECORD_BYTES: u64 = 64 << 20;

/// Objects by name. Errors hold no credentials.
pub trait Store: Send + Sync {
    /// Writes at most `limit` bytes of the object, and tells whether there is one.
    fn get(&self, name: &str, limit: u64, sink: &mut dyn Write) -> io::Result<bool>;

    fn size(&self, name: &str) -> io::Result<Option<u64>>;

    /// Unless it is to `replace` one, an object that is there already may stay.
    fn put(&self, name: &str, file: &Path, replace: bool) -> io::Result<()>;
}

pub struct Remote {
    store: Box<dyn Store>,
    pushes: AtomicBool,
    is_reachable: AtomicBool,
    /// The keys that the store has been asked for. None is asked for twice.
    asked: SharedSet,
    /// Those of results that have been here, and have come from the store or been offered to it.
    settled: SharedSet,
    /// Those that the store has in a damaged form, which a push replaces.
    damaged: SharedSet,
}

impl Remote {
    fn new(store: Box<dyn Store>, pushes: bool) -> Self {
        Self {
            store,
            pushes: pushes.into(),
            is_reachable: true.into(),
            asked: SharedSet::default(),
            settled: SharedSet::default(),
            damaged: SharedSet::default(),
        }
    }

    /// `s3://BUCKET/PREFIX`, with the settings in the `AWS_` variables. Credentials are sought from the
    /// machine's cloud service only if that is allowed.
    pub fn s3(url: &str, pushes: bool, instance_credentials: bool) -> Result<Self, String> {
        Ok(Self::new(connect(url, instance_credentials)?, pushes))
    }
}

#[cfg(feature = "s3")]
fn connect(url: &str, instance_credentials: bool) -> Result<Box<dyn Store>, String> {
    Ok(Box::new(super::s3::S3::connect(url, instance_credentials)?))
}

#[cfg(not(feature = "s3"))]
fn connect(_url: &str, _instance_credentials: bool) -> Result<Box<dyn Store>, String> {
    Err("this moldag was built without S3; install it with --features s3".into())
}

impl Cache {
    pub fn with_remote(self, remote: Option<Remote>) -> Self {
        Self { remote, ..self }
    }

    fn reachable(&self) -> Option<&Remote> {
        self.remote.as_ref().filter(|remote| remote.is_reachable.load(Ordering::Relaxed))
    }

    /// Brings a result here if only the remote has it, and there if only this cache does.
    ///
    /// A result that neither had at an earlier call may be here by now, from a cluster's job.
    pub fn exchange(&self, key: &Hash) {
        let Some(remote) = self.reachable().filter(|remote| !remote.settled.contains(key)) else {
            return;
        };
        let is_here = |body: Vec<u8>| blobs_in(&body).iter().all(|blob| self.is_present(blob));
        if self.read_sealed("records", key).is_some_and(is_here) {
            self.share(key);
        } else if remote.asked.insert(key)
            && let Err(error) = self.pull(remote, key)
            && remote.is_reachable.swap(false, Ordering::Relaxed)
        {
            tracing::warn!(
                "the remote cache cannot be read, so the run goes on without it: {error}"
            );
        }
    }

    /// Pushes a result, if pushing is on. A store that refuses may still be read.
    pub(super) fn share(&self, key: &Hash) {
        let Some(remote) = self.reachable() else { return };
        remote.settled.insert(key);
        if remote.pushes.load(Ordering::Relaxed)
            && let Err(error) = self.push(remote, key)
            && remote.pushes.swap(false, Ordering::Relaxed)
        {
            tracing::warn!("the remote cache cannot be written to, so results stay local: {error}");
        }
    }

    fn remote_name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().replace('\\', "/")
    }

    fn pull(&self, remote: &Remote, key: &Hash) -> io::Result<()> {
        let (name, mut sealed) = (self.remote_name(&self.path("records", key)), Vec::new());
        if !remote.store.get(&name, MAX_RECORD_BYTES, &mut sealed)? {
            return Ok(());
        }
        let damaged = |name: &str| {
            tracing::warn!(
                "{name} in the remote cache is damaged or gone, and its result will be made again"
            );
            remote.damaged.insert(key);
            Ok(())
        };
        let Some(body) = unseal(key, sealed) else { return damaged(&name) };
        for blob in blobs_in(&body).iter().filter(|blob| !self.is_present(blob)) {
            let (name, mut failure) = (self.remote_name(&self.blob_path(blob)), None);
            let fetch = |sink: &mut (dyn Write + Send)| {
                remote
                    .store
                    .get(&name, blob.size, sink)
                    .map(drop)
                    .inspect_err(|error| failure = Some(error.to_string()))
            };
            // It is stored under the digest of what came, so wrong bytes never get the right name.
            match self.store(blob.encoding, fetch) {
                Ok(fetched) if fetched == *blob => {}
                Ok(_) => return damaged(&name),
                Err(error) => return Err(io::Error::other(failure.unwrap_or(error.to_string()))),
            }
        }
        self.write_sealed("records", key, &body).map_err(io::Error::other)?;
        remote.settled.insert(key);
        Ok(())
    }

    /// The record goes last, so that no one finds it without its blobs.
    fn push(&self, remote: &Remote, key: &Hash) -> io::Result<()> {
        let (path, repairs) = (self.path("records", key), remote.damaged.contains(key));
        let name = self.remote_name(&path);
        if !repairs && remote.store.size(&name)?.is_some() {
            return Ok(());
        }
        for blob in blobs_in(&self.read_sealed("records", key).unwrap_or_default()) {
            let (path, name) = (self.blob_path(&blob), self.remote_name(&self.blob_path(&blob)));
            if repairs || remote.store.size(&name)? != Some(blob.size) {
                remote.store.put(&name, &path, true)?;
            }
        }
        remote.store.put(&name, &path, repairs)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::{Arc, Mutex};

    use super::*;

    #[derive(Clone, Default)]
    struct Objects(Arc<Mutex<HashMap<String, Vec<u8>>>>);

    impl Store for Objects {
        fn get(&self, name: &str, _limit: u64, sink: &mut dyn Write) -> io::Result<bool> {
            let objects = self.0.lock().unwrap();
            objects.get(name).map_or(Ok(false), |bytes| sink.write_all(bytes).map(|()| true))
        }

        fn size(&self, name: &str) -> io::Result<Option<u64>> {
            Ok(self.0.lock().unwrap().get(name).map(|bytes| bytes.len() as u64))
        }

        fn put(&self, name: &str, file: &Path, _replace: bool) -> io::Result<()> {
            self.0.lock().unwrap().insert(name.into(), std::fs::read(file)?);
            Ok(())
        }
    }

    #[test]
    fn a_result_that_another_process_publishes_after_a_miss_is_pushed() {
        let (folder, objects) = (tempfile::tempdir().unwrap(), Objects::default());
        let open = |name: &str| Cache::open(&folder.path().join(name)).unwrap();
        let remote = || Some(Remote::new(Box::new(objects.clone()), true));
        let (driver, job) = (open("here").with_remote(remote()), open("here"));
        let key = blake3::hash(b"work");

        driver.exchange(&key);
        let blob = job.store_state(b"fitted").unwrap();
        job.publish(&key, &blob).unwrap();
        driver.exchange(&key);

        let elsewhere = open("elsewhere").with_remote(remote());
        elsewhere.exchange(&key);
        assert_eq!(elsewhere.record(&key), Some(blob));
        assert_eq!(elsewhere.bytes(&blob).unwrap(), b"fitted");
    }
}
