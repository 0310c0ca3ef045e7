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
