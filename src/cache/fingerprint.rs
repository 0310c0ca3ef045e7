//! Digests of input files, remembered so that a large unchanged file is not read again.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use blake3::{Hash, Hasher};

use super::Cache;

/// Smaller files are hashed faster than their entry is found.
const WORTH_REMEMBERING: u64 = 1 << 18;
/// A file changed this recently could change again without its times moving, on a coarse clock.
const SETTLING_TIME: Duration = Duration::from_secs(3);

impl Cache {
    pub fn file_digest(&self, path: &Path) -> io::Result<Hash> {
        let file = File::open(path)?;
        let before = file.metadata()?;
        let identity = settled_identity(&before).filter(|_| before.len() >= WORTH_REMEMBERING);
        let remembered =
            identity.and_then(|identity| Hash::from_slice(&self.scratch(&identity)?).ok());
        if let Some(digest) = remembered {
            return Ok(digest);
        }
        let digest = Hasher::new().update_reader(&file)?.finalize();
        if let Some(identity) = identity
            && settled_identity(&file.metadata()?) == Some(identity)
        {
            self.save_scratch(&identity, digest.as_bytes());
        }
        Ok(digest)
    }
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
