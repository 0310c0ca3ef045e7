//! One number of every matrix in a batch, with the arithmetic of a single number.

use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

/// `K` vectors abreast, whose independent chains hide the latency of divisions and roots.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd, const K: usize> {
    simd: S,
    vectors: [S::f64s; K],
}

#[derive(Clone, Copy)]
pub struct Mask<S: Simd, const K: usize> {
    simd: S,
    vectors: [S::m64s; K],
}

/// Defines methods that apply a pulp operation to each vector. A plain loop, because a closure
/// that is not inlined loses the target's features.
macro_rules! lanewise {
    ($($(#[$doc:meta])* $vis:vis fn $name:ident($($other:ident),*) = $operation:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        $vis fn $name(mut self $(, $other: Self)*) -> Self {
            for k in 0..K {
                self.vectors[k] = self.simd.$operation(self.vectors[k] $(, $other.vectors[k])*);
            }
            self
        }
    )*};
}

macro_rules! operators {
    ($($operator:ident $name:ident $operation:ident),*) => {$(
        impl<S: Simd, const K: usize> $operator for Lanes<S, K> {
            type Output = Self;
            lanewise! { fn $name(other) = $operation; }
        }
    )*};
}

operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

impl<S: Simd, const K: usize> Lanes<S, K> {
    pub const COUNT: usize = K * S::F64_LANES;

    lanewise! {
        pub fn abs() = abs_f64s;
        pub fn sqrt() = sqrt_f64s;
        pub fn min(other) = min_f64s;
        pub fn max(other) = max_f64s;
        /// The bits that both have.
        pub fn and(other) = and_f64s;
        fn xor(other) = xor_f64s;
        /// `addend + self * factor`
        pub fn mul_add(factor, addend) = mul_add_e_f64s;
        /// `addend - self * factor`
        pub fn neg_mul_add(factor, addend) = negate_mul_add_e_f64s;
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self { simd, vectors: [simd.splat_f64s(0.0); K] }
    }

    /// `value` in every lane. `self` only lends its instruction set.
    #[inline(always)]
    pub fn splat(self, value: f64) -> Self {
        Self { simd: self.simd, vectors: [self.simd.splat_f64s(value); K] }
    }

    /// Gives `self`, which must not be negative, the sign of `other`.
    #[inline(always)]
    pub fn with_sign(self, other: Self) -> Self {
        self.xor(other.and(self.splat(-0.0)))
    }

    /// Takes `new` in the lanes that are set in `bits`, which come from [`Mask::bits`].
    #[inline(always)]
    pub fn update(&mut self, bits: Self, new: Self) {
        *self = self.xor(self.xor(new).and(bits));
    }

    /// False for NaN, so a lane of bad input counts as converged.
    #[inline(always)]
    pub fn above(self, other: Self) -> Mask<S, K> {
        let simd = self.simd;
        let mut vectors = [simd.greater_than_f64s(self.vectors[0], other.vectors[0]); K];
        for (k, vector) in vectors.iter_mut().enumerate().skip(1) {
            *vector = simd.greater_than_f64s(self.vectors[k], other.vectors[k]);
        }
        Mask { simd, vectors }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> f64 {
        bytemuck::cast_slice(&self.vectors)[lane]
    }
}

impl<S: Simd, const K: usize> Mask<S, K> {
    #[inline(always)]
    pub fn select(self, mut yes: Lanes<S, K>, no: Lanes<S, K>) -> Lanes<S, K> {
        for k in 0..K {
            yes.vectors[k] = self.simd.select_f64s(self.vectors[k], yes.vectors[k], no.vectors[k]);
        }
        yes
    }

    /// The mask as bits that the compiler cannot see through. It turns a `select` between a new
    /// value and the one in memory into a masked store, which is very slow on AMD's processors.
    #[inline(always)]
    pub fn bits(self) -> Lanes<S, K> {
        let zero = Lanes::zero(self.simd);
        std::hint::black_box(self.select(zero.splat(f64::from_bits(u64::MAX)), zero))
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        let mut any = self.vectors[0];
        for &vector in &self.vectors[1..] {
            any = self.simd.or_m64s(any, vector);
        }
        self.simd.first_true_m64s(any) < S::F64_LANES
    }
}

/// Where row `i` starts in a lower triangle packed by rows, and so the size of one with `i` rows.
#[inline(always)]
pub fn triangle(i: usize) -> usize {
    i * (i + 1) / 2
}

/// Fills each lane of `into` from its source, read from `start`. Spare lanes repeat the last source,
/// so that they need no extra iteration.
#[inline(always)]
pub fn gather<S: Simd, const K: usize>(into: &mut [Lanes<S, K>], sources: &[&[f64]], start: usize) {
    for lane in 0..Lanes::<S, K>::COUNT {
        let source = &sources[lane.min(sources.len() - 1)][start..][..into.len()];
        for (entry, &value) in into.iter_mut().zip(source) {
            bytemuck::cast_slice_mut(&mut entry.vectors)[lane] = value;
        }
    }
}

#[inline(always)]
pub fn extract<S: Simd, const K: usize>(from: &[Lanes<S, K>], lane: usize) -> Vec<f64> {
    from.iter().map(|entry| entry.get(lane)).collect()
}
