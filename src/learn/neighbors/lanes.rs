//! Sixteen integers at a time, and the few instructions that `pulp::Simd` lacks.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use pulp::Simd;

use crate::learn::simd::Arch;

pub const LANES: usize = 16;

/// Two 16-bit coordinates of one point.
pub type Pair = [i16; 2];

pub const QUAD: usize = 4;

pub type Quad = [f64; QUAD];

/// The instructions that a search runs on.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Native(Arch),
    /// Plain code with the vector width of AVX-512.
    #[cfg(test)]
    Wide,
}

impl From<Arch> for Level {
    fn from(arch: Arch) -> Self {
        Self::Native(arch)
    }
}

/// Compiles an expression for each [`Kernel`] and runs that of a [`Level`]. Whatever it calls must be
/// inlined to gain from the level's instructions.
macro_rules! vectorized {
    ($level:expr, |$simd:pat_param| $body:expr) => {{
        use $crate::learn::{neighbors::lanes::Level, simd::Arch};
        match $level {
            #[cfg(target_arch = "x86_64")]
            Level::Native(Arch::V3(simd)) => vectorized!(@on simd, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            Level::Native(Arch::V4(simd)) => vectorized!(@on simd, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            Level::Native(Arch::Neon(simd)) => vectorized!(@on simd, $simd, $body),
            #[cfg(test)]
            Level::Wide => vectorized!(@on pulp::Scalar512b, $simd, $body),
            _ => vectorized!(@on pulp::Scalar128b, $simd, $body),
        }
    }};
    (@on $kernel:expr, $simd:pat_param, $body:expr) => {
        $crate::learn::neighbors::lanes::run_on($kernel, #[inline(always)] || {
            let $simd = $kernel;
            $body
        })
    };
}
pub(super) use vectorized;

/// The bound makes `work` a once-only closure. Any other is called through a shim that may not be inlined.
#[inline(always)]
pub fn run_on<K: Kernel, T>(simd: K, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

pub trait Kernel: Simd {
    /// The dot product of the two [`Pair`]s in each lane.
    #[inline(always)]
    fn dot_pairs(self, a: Self::i32s, b: Self::i32s) -> Self::i32s {
        let mut dots = a;
        let pairs = cast_slice::<_, Pair>(std::slice::from_ref(&a))
            .iter()
            .zip(cast_slice::<_, Pair>(std::slice::from_ref(&b)));
        for (dot, (a, b)) in
            cast_slice_mut::<_, i32>(std::slice::from_mut(&mut dots)).iter_mut().zip(pairs)
        {
            *dot = i32::from(a[0]) * i32::from(b[0]) + i32::from(a[1]) * i32::from(b[1]);
        }
        dots
    }

    /// A bit for each lane that is negative.
    #[inline(always)]
    fn signs(self, values: Self::i32s) -> u32 {
        let lanes: &[u32] = cast_slice(std::slice::from_ref(&values));
        lanes.iter().enumerate().fold(0, |bits, (lane, value)| bits | (value >> 31) << lane)
    }

    #[inline(always)]
    fn transpose(self, rows: [Quad; QUAD]) -> [Quad; QUAD] {
        std::array::from_fn(|column| std::array::from_fn(|row| rows[row][column]))
    }

    /// Adds to each sum the squared differences between its row and `from`, in column order.
    #[inline(always)]
    fn add_squares(self, mut sums: Quad, from: Quad, rows: [Quad; QUAD]) -> Quad {
        for column in 0..QUAD {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum += (from[column] - row[column]) * (from[column] - row[column]);
            }
        }
        sums
    }
}

impl Kernel for pulp::Scalar128b {}

#[cfg(test)]
impl Kernel for pulp::Scalar512b {}

#[cfg(target_arch = "x86_64")]
impl Kernel for pulp::x86::V3 {
    #[inline(always)]
    fn dot_pairs(self, a: Self::i32s, b: Self::i32s) -> Self::i32s {
        self.multiply_wrapping_add_adjacent_i16x16(cast(a), cast(b))
    }

    #[inline(always)]
    fn signs(self, values: Self::i32s) -> u32 {
        self.avx._mm256_movemask_ps(cast(values)) as u32
    }

    #[inline(always)]
    fn transpose(self, rows: [Quad; QUAD]) -> [Quad; QUAD] {
        let (avx, [a, b, c, d]) = (self.avx, cast(rows));
        let even = (avx._mm256_unpacklo_pd(a, b), avx._mm256_unpacklo_pd(c, d));
        let odd = (avx._mm256_unpackhi_pd(a, b), avx._mm256_unpackhi_pd(c, d));
        cast([
            avx._mm256_permute2f128_pd::<0x20>(even.0, even.1),
            avx._mm256_permute2f128_pd::<0x20>(odd.0, odd.1),
            avx._mm256_permute2f128_pd::<0x31>(even.0, even.1),
            avx._mm256_permute2f128_pd::<0x31>(odd.0, odd.1),
        ])
    }

    #[inline(always)]
    fn add_squares(self, mut sums: Quad, from: Quad, mut rows: [Quad; QUAD]) -> Quad {
        for row in &mut rows {
            let gaps = self.sub_f64x4(cast(from), cast(*row));
            *row = cast(self.mul_f64x4(gaps, gaps));
        }
        for squares in self.transpose(rows) {
            sums = cast(self.add_f64x4(cast(sums), cast(squares)));
        }
        sums
    }
}

#[cfg(target_arch = "x86_64")]
impl Kernel for pulp::x86::V4 {
    #[inline(always)]
    fn dot_pairs(self, a: Self::i32s, b: Self::i32s) -> Self::i32s {
        self.multiply_wrapping_add_adjacent_i16x32(cast(a), cast(b))
    }

    #[inline(always)]
    fn signs(self, values: Self::i32s) -> u32 {
        self.cmp_lt_i32x16(values, self.splat_i32x16(0)).0.into()
    }

    #[inline(always)]
    fn transpose(self, rows: [Quad; QUAD]) -> [Quad; QUAD] {
        pulp::x86::V3::transpose(*self, rows)
    }

    #[inline(always)]
    fn add_squares(self, sums: Quad, from: Quad, rows: [Quad; QUAD]) -> Quad {
        pulp::x86::V3::add_squares(*self, sums, from, rows)
    }
}

#[cfg(target_arch = "aarch64")]
impl Kernel for pulp::aarch64::Neon {
    #[inline(always)]
    fn dot_pairs(self, a: Self::i32s, b: Self::i32s) -> Self::i32s {
        let (neon, a, b) = (self.neon, pulp::cast(a), pulp::cast(b));
        let low = neon.vmull_s16(neon.vget_low_s16(a), neon.vget_low_s16(b));
        pulp::cast(neon.vpaddq_s32(low, neon.vmull_high_s16(a, b)))
    }
}

/// An `i32` or a [`Pair`] for each point of a panel, aligned for the widest vectors.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Lanes(pub [i32; LANES]);

/// The lanes of several panels as one slice.
#[inline(always)]
pub fn flatten(panels: &[Lanes]) -> &[i32] {
    // SAFETY: `Lanes` is `repr(C)` around `LANES` integers that fill its 64 bytes, so it has no padding.
    unsafe { std::slice::from_raw_parts(panels.as_ptr().cast(), panels.len() * LANES) }
}

/// Defines an operation on all lanes from that on one vector.
macro_rules! lanewise {
    ($name:ident, $operation:ident) => {
        #[inline(always)]
        pub fn $name<K: Kernel>(mut self, simd: K, other: Self) -> Self {
            for (a, &b) in
                cast_slice_mut::<_, K::i32s>(&mut self.0).iter_mut().zip(other.vectors::<K>())
            {
                *a = cast(simd.$operation(cast(*a), cast(b)));
            }
            self
        }
    };
}

impl Lanes {
    #[inline(always)]
    pub fn splat(value: i32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn splat_pair(pair: Pair) -> Self {
        Self::splat(cast(pair))
    }

    #[inline(always)]
    fn vectors<K: Kernel>(&self) -> &[K::i32s] {
        cast_slice(&self.0)
    }

    lanewise!(add, add_u32s);
    lanewise!(sub, sub_i32s);
    lanewise!(min, min_i32s);
    lanewise!(max, max_i32s);
    lanewise!(sub_pairs, sub_i16s);
    lanewise!(min_pairs, min_i16s);
    lanewise!(max_pairs, max_i16s);
    lanewise!(dot_pairs, dot_pairs);

    /// Whether any lane is no more than its limit. The differences must not overflow.
    #[inline(always)]
    pub fn any_at_most<K: Kernel>(self, simd: K, limits: Self) -> bool {
        let mut all_above = simd.splat_u32s(u32::MAX);
        for &room in limits.sub(simd, self).vectors::<K>() {
            all_above = simd.and_u32s(all_above, cast(room));
        }
        simd.signs(cast(all_above)) != (1 << K::I32_LANES) - 1
    }

    /// A bit for each lane that is no more than its limit. The differences must not overflow.
    #[inline(always)]
    pub fn at_most<K: Kernel>(self, simd: K, limits: Self) -> u16 {
        let mut above = 0;
        for (index, &room) in limits.sub(simd, self).vectors::<K>().iter().enumerate() {
            above |= simd.signs(room) << (index * K::I32_LANES);
        }
        !above as u16
    }
}

/// For each byte, the places of its set bits, then zeros.
pub static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut bits, mut count) = (byte as u8, 0);
        while bits != 0 {
            table[byte][count] = bits.trailing_zeros();
            (bits, count) = (bits & (bits - 1), count + 1);
        }
        byte += 1;
    }
    table
};
