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
    machine.min(job_memory(|name| std::env::var(name).ok()).unwrap_or(u64::MAX))
}

/// The bytes that Slurm has granted, by the job's variables. They count in MiB, and 0 is no limit.
fn job_memory(variable: impl Fn(&str) -> Option<String>) -> Option<u64> {
    let number = |name| variable(name)?.parse::<u64>().ok().filter(|&number| number > 0);
    let cpus = number("SLURM_CPUS_PER_TASK").or_else(|| number("SLURM_CPUS_ON_NODE")).unwrap_or(1);
    let by_cpu = number("SLURM_MEM_PER_CPU").map(|each| each.saturating_mul(cpus));
    let mebibytes = number("SLURM_MEM_PER_NODE").into_iter().chain(by_cpu).min()?;
    Some(mebibytes.saturating_mul(1 << 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_has_its_memory_by_the_node_or_by_the_cpu() {
        let mebibytes = |set: &[(&str, u32)]| {
            let variable = |name: &str| Some(set.iter().find(|pair| pair.0 == name)?.1.to_string());
            job_memory(variable).map(|bytes| bytes >> 20)
        };
        assert_eq!(mebibytes(&[("SLURM_MEM_PER_NODE", 0)]), None);
        assert_eq!(
            mebibytes(&[("SLURM_MEM_PER_NODE", 800), ("SLURM_CPUS_PER_TASK", 4)]),
            Some(800)
        );
        assert_eq!(
            mebibytes(&[("SLURM_MEM_PER_CPU", 500), ("SLURM_CPUS_PER_TASK", 4)]),
            Some(2000)
        );
        assert_eq!(mebibytes(&[("SLURM_MEM_PER_CPU", 500), ("SLURM_CPUS_ON_NODE", 2)]), Some(1000));
    }
}
