//! Digests of input files, remembered so that a large unchanged file is not read again.

use std::fs::{File, Metadata};
use std::io;
use std::time::{Duration, SystemTime};

use blake3::{Hash, Hasher};
use rayon::prelude::*;

use super::Cache;
use crate::listing::{Listing, MAX_BYTES};

/// Smaller files are hashed faster than their entry is found.
const WORTH_REMEMBERING: u64 = 1 << 18;
/// A file changed this recently could change again without its times moving, on a coarse clock.
const SETTLING_TIME: Duration = Duration::from_secs(3);

impl Cache {
    /// Covers the bytes, and the names within a folder.
    pub fn digest(&self, listing: &Listing) -> io::Result<Hash> {
        let paths = listing.paths();
        let identity = || -> io::Result<Option<Hash>> {
            let files = paths.par_iter().map(std::fs::metadata).collect::<io::Result<Vec<_>>>()?;
            let bytes: u64 = files.iter().map(Metadata::len).sum();
            if bytes > MAX_BYTES {
                return Err(io::Error::other(format!(
                    "it holds more than {} GiB, the most that one stage may read",
                    MAX_BYTES >> 30
                )));
            }
            let each: Option<Vec<Hash>> = files.iter().map(settled_identity).collect();
            Ok(each
                .filter(|_| bytes >= WORTH_REMEMBERING)
                .map(|each| combined_digest(listing, &each)))
        };
        let before = identity()?;
        if let Some(digest) =
            before.and_then(|identity| Hash::from_slice(&self.scratch(&identity)?).ok())
        {
            return Ok(digest);
        }
        let hash = |path| Ok(Hasher::new().update_reader(File::open(path)?)?.finalize());
        let digest =
            combined_digest(listing, &paths.par_iter().map(hash).collect::<io::Result<Vec<_>>>()?);
        if let Some(before) = before
            && identity()? == Some(before)
        {
            self.save_scratch(&before, digest.as_bytes());
        }
        Ok(digest)
    }
}

/// One digest for a listing, from one for each of its files.
pub fn combined_digest(listing: &Listing, each: &[Hash]) -> Hash {
    let Some(names) = &listing.members else { return each[0] };
    let mut hasher = Hasher::new_derive_key("moldag folder");
    for (name, digest) in names.iter().zip(each) {
        hasher.update(blake3::keyed_hash(digest.as_bytes(), name.as_bytes()).as_bytes());
    }
    hasher.finalize()
}

/// Names this version of this file, if it has been at rest long enough to tell versions apart.
///
/// It rests on the change time, which no program can set back.
#[cfg(unix)]
fn settled_identity(file: &Metadata) -> Option<Hash> {
    use std::os::unix::fs::MetadataExt;

    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(file.ctime().try_into().ok()?);
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    let identity = format!("file {} {} {} {times:?}", file.dev(), file.ino(), file.len());
    (changed.elapsed().ok()? > SETTLING_TIME).then(|| blake3::hash(identity.as_bytes()))
}

#[cfg(not(unix))]
fn settled_identity(_file: &Metadata) -> Option<Hash> {
    None
}
