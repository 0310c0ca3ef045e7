//! The vector instructions that kernels use, chosen when the program runs.

use std::sync::LazyLock;

pub use pulp::Arch;

/// The best level of this processor, or the one that `MOLDAG_SIMD` names if the processor has it.
pub fn level() -> Arch {
    static LEVEL: LazyLock<Arch> = LazyLock::new(|| {
        let Ok(wanted) = std::env::var("MOLDAG_SIMD") else {
            return Arch::new();
        };
        levels().into_iter().find(|&level| name(level) == wanted).unwrap_or_else(|| {
            tracing::warn!(
                "MOLDAG_SIMD={wanted} is not a level of this processor; using {}",
                name(Arch::new())
            );
            Arch::new()
        })
    });
    *LEVEL
}

/// Every level that this processor can run, so that tests can try each.
pub fn levels() -> Vec<Arch> {
    let levels = [
        Some(Arch::Scalar),
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().map(Arch::V3),
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V4::try_new().map(Arch::V4),
        #[cfg(target_arch = "aarch64")]
        pulp::aarch64::Neon::try_new().map(Arch::Neon),
    ];
    levels.into_iter().flatten().collect()
}

fn name(level: Arch) -> &'static str {
    match level {
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => "avx512",
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(_) => "neon",
        _ => "scalar",
    }
}

/// Asks for the cache line in which `values` starts. Only a hint, which stable Rust offers on x86 alone.
#[inline(always)]
pub fn prefetch<T>(_values: &[T]) {
    // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            _values.as_ptr().cast(),
        );
    }
}

/// The places of the set bits, ascending: the lanes that passed a comparison.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}
