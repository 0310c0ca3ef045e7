//! What several layers need from the operating system.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tempfile::NamedTempFile;

/// A file to be renamed once it is whole. It has the usual permissions, so a group can share it.
pub fn unfinished_file(folder: &Path, prefix: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(prefix).make_in(folder, |path| File::create_new(path))
}

const GIB: f64 = (1u64 << 30) as f64;
/// Less than this is not worth asking the system about.
pub const NEGLIGIBLE_BYTES: f64 = GIB / 256.0;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{what} would need {:.2} GiB of memory, and {:.2} GiB can be used", bytes / GIB, usable / GIB)]
pub struct TooLarge {
    what: String,
    bytes: f64,
    usable: f64,
}

/// Zero until a budget is given.
static BUDGET: AtomicU64 = AtomicU64::new(0);

/// Sets the memory that this process may use.
pub fn set_memory_budget(bytes: u64) {
    BUDGET.store(bytes, Ordering::Relaxed);
}

/// The budget, or else most of what this machine, container or job allows.
pub fn memory_budget() -> f64 {
    static ALLOWED: LazyLock<u64> = LazyLock::new(measure_memory);
    match BUDGET.load(Ordering::Relaxed) {
        0 => 0.8 * *ALLOWED as f64,
        bytes => bytes as f64,
    }
}

/// Refuses `what` if its `bytes` would not fit in the budget, before they are allocated.
pub fn check_memory(what: impl FnOnce() -> String, bytes: f64) -> Result<(), TooLarge> {
    if bytes < NEGLIGIBLE_BYTES {
        return Ok(());
    }
    let usable = memory_budget();
    if bytes <= usable { Ok(()) } else { Err(TooLarge { what: what(), bytes, usable }) }
}

fn measure_memory() -> u64 {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let machine = System::new_with_specifics(memory).map_or(u64::MAX, |system| {
        system
            .cgroup_limits()
            .map_or(u64::MAX, |limits| limits.total_memory)
            .min(system.total_memory())
    });
    #[cfg(unix)]
    let machine = machine
        .min(rustix::process::getrlimit(rustix::process::Resource::As).current.unwrap_or(u64::MAX));
    // A job's own control group lies below the one that is read above.
    let job = std::env::var("SLURM_MEM_PER_NODE")
        .ok()
        .and_then(|mebibytes| mebibytes.parse::<u64>().ok())
        .filter(|&mebibytes| mebibytes > 0);
    machine.min(job.map_or(u64::MAX, |mebibytes| mebibytes.saturating_mul(1 << 20)))
}
