//! What several layers need from the operating system.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tempfile::NamedTempFile;

/// A file to be renamed once it is whole. It has the usual permissions, so a group can share it.
pub fn unfinished_file(folder: &Path, prefix: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(prefix).make_in(folder, |path| File::create_new(path))
}

const GIB: f64 = (1u64 << 30) as f64;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{what} would need {:.1} GiB of memory, and {:.1} GiB can be used", bytes / GIB, usable / GIB)]
pub struct TooLarge {
    what: String,
    bytes: f64,
    usable: f64,
}

/// Refuses `what` if its `bytes` would not fit in this machine, before they are allocated.
pub fn check_memory(what: impl FnOnce() -> String, bytes: f64) -> Result<(), TooLarge> {
    if bytes < GIB / 8.0 {
        return Ok(());
    }
    let usable = 0.8 * total_memory() as f64;
    if bytes <= usable { Ok(()) } else { Err(TooLarge { what: what(), bytes, usable }) }
}

/// The bytes of memory in this machine, or in this container if it has fewer.
pub fn total_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(measure_memory);
    *BYTES
}

fn measure_memory() -> u64 {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    System::new_with_specifics(memory).map_or(u64::MAX, |system| {
        system
            .cgroup_limits()
            .map_or(u64::MAX, |limits| limits.total_memory)
            .min(system.total_memory())
    })
}
