//! The files that stages read: found or fetched once a run, and handed over only as they were hashed.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use blake3::Hash;
use bytes::Bytes;
use rayon::prelude::*;

use super::key::Description;
use super::record::Record;
use super::{Engine, RunError};
use crate::cache::{Blob, combined_digest};
use crate::download::{self, DownloadError};
use crate::listing::{Listing, MAX_BYTES};
use crate::pipeline::Node;
use crate::stages::contract::{Contents, Files};

pub struct Found {
    pub digest: Hash,
    place: Place,
}

enum Place {
    Disk(Listing),
    Cache(Blob),
}

impl Engine<'_> {
    pub(super) fn find(&self, node: &Node, files: &Files) -> Result<Arc<Found>, RunError> {
        let key =
            blake3::hash(format!("{files:?} {}", self.retries.load(Ordering::Relaxed)).as_bytes());
        self.files.get_or_make(key, &self.workers, || {
            let found = match files {
                Files::Local { path, members } => {
                    let listing = Listing::of(path, members).map_err(unreadable(path))?;
                    let digest = self.cache.digest(&listing).map_err(unreadable(path))?;
                    Found { digest, place: Place::Disk(listing) }
                }
                Files::Remote { url, checksum, local_key } => {
                    let blob = self.download(node, url, checksum.as_deref(), local_key)?;
                    Found { digest: blob.digest, place: Place::Cache(blob) }
                }
            };
            Ok((Arc::new(found), 0))
        })
    }

    pub(super) fn contents(&self, found: &Found) -> Result<Contents, RunError> {
        let listing = match &found.place {
            Place::Cache(blob) => return Ok(Contents::File(self.cache.bytes(blob)?.into())),
            Place::Disk(listing) => listing,
        };
        let contents = read(listing)?;
        let digest = match &contents {
            Contents::File(bytes) => blake3::hash(bytes),
            Contents::Folder(files) => {
                let digests: Vec<Hash> =
                    files.par_iter().map(|(_, bytes)| blake3::hash(bytes)).collect();
                combined_digest(listing, &digests)
            }
        };
        if digest == found.digest {
            Ok(contents)
        } else {
            Err(RunError::Changed(listing.root.clone()))
        }
    }

    fn download(
        &self,
        node: &Node,
        url: &str,
        checksum: Option<&str>,
        key: &str,
    ) -> Result<Blob, RunError> {
        // A checksum names the file wherever it is. An address may hold a secret, so none is recorded.
        let name =
            checksum.map_or_else(|| blake3::hash(url.as_bytes()).to_string(), str::to_lowercase);
        let description = Description::step("download").with("file", name);
        let record = self.cached(&description, || {
            if !self.gate.admits_downloads() {
                return Err(RunError::NotCached);
            }
            let progress = self.observer.started(&|| format!("{}, download", node.label()));
            let mut failure = None;
            let blob = self.cache.store_bytes(|sink| {
                download::fetch(url, checksum, MAX_BYTES, sink, &*progress).map_err(|error| {
                    match error {
                        DownloadError::Sink(error) => error,
                        error => io::Error::other(failure.insert(error).to_string()),
                    }
                })
            });
            match failure {
                None => Ok(Record { state: Some(blob?), ..Record::default() }),
                Some(error) => Err(RunError::Download {
                    url: download::without_secrets(url),
                    cause: error.to_string(),
                    setting: format!("{}.{key}", node.name),
                }),
            }
        })?;
        record.state.ok_or(RunError::NotCached)
    }
}

/// The bytes of the listed files.
pub fn read(listing: &Listing) -> Result<Contents, RunError> {
    let read = |path: &Path| std::fs::read(path).map(Bytes::from).map_err(unreadable(path));
    match &listing.members {
        None => read(&listing.root).map(Contents::File),
        Some(names) => {
            let member = |name: &String| Ok((name.clone(), read(&listing.root.join(name))?));
            names.par_iter().map(member).collect::<Result<_, _>>().map(Contents::Folder)
        }
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> RunError {
    move |error| RunError::File { path: path.into(), cause: error.to_string() }
}
