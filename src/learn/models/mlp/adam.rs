//! Adam (Kingma and Ba 2015), with decoupled weight decay (Loshchilov and Hutter 2019).

use pulp::{Simd, WithSimd};

const BETA1: f64 = 0.9;
const BETA2: f64 = 0.999;
/// Keras's value, added as there to the root of the uncorrected second moment.
const EPSILON: f32 = 1e-7;
/// The moments and weights of a dead unit decay for ever. They are stopped here, because arithmetic
/// on subnormal numbers is many times slower.
const NEGLIGIBLE: f32 = 1e-18;

/// What one update shares among all weights.
#[derive(Clone, Copy)]
pub struct Step {
    /// The learning rate, with the bias corrections of both moments.
    size: f32,
    /// The share of each weight that decay leaves.
    retained: f32,
}

impl Step {
    /// `number` counts from 1.
    pub fn new(number: u64, rate: f64, decay: f64) -> Self {
        let correction = |beta: f64| 1.0 - beta.powf(number as f64);
        let size = rate * correction(BETA2).sqrt() / correction(BETA1);
        Self { size: size as f32, retained: (1.0 - rate * decay).max(0.0) as f32 }
    }

    pub fn without_decay(self) -> Self {
        Self { retained: 1.0, ..self }
    }
}

/// One update of some weights. The slices have one length, a whole number of vectors.
pub struct Update<'a> {
    pub step: Step,
    pub gradient: &'a [f32],
    pub weights: &'a mut [f32],
    pub means: &'a mut [f32],
    pub squares: &'a mut [f32],
}

impl WithSimd for Update<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (size, retained) =
            (simd.splat_f32s(-self.step.size), simd.splat_f32s(self.step.retained));
        let (epsilon, floor) = (simd.splat_f32s(EPSILON), simd.splat_f32s(NEGLIGIBLE * NEGLIGIBLE));
        let moments =
            S::as_mut_simd_f32s(self.means).0.iter_mut().zip(S::as_mut_simd_f32s(self.squares).0);
        let weights =
            S::as_mut_simd_f32s(self.weights).0.iter_mut().zip(S::as_simd_f32s(self.gradient).0);
        for ((weight, &slope), (mean, square)) in weights.zip(moments) {
            *mean = flush(simd, average(simd, BETA1, *mean, slope));
            *square =
                simd.max_f32s(average(simd, BETA2, *square, simd.mul_f32s(slope, slope)), floor);
            let direction = simd.div_f32s(*mean, simd.add_f32s(simd.sqrt_f32s(*square), epsilon));
            *weight =
                simd.mul_add_e_f32s(size, direction, flush(simd, simd.mul_f32s(*weight, retained)));
        }
    }
}

#[inline(always)]
fn average<S: Simd>(simd: S, beta: f64, old: S::f32s, new: S::f32s) -> S::f32s {
    simd.mul_add_e_f32s(simd.splat_f32s((1.0 - beta) as f32), simd.sub_f32s(new, old), old)
}

/// Rounds to a multiple of about 1e-7 times [`NEGLIGIBLE`], which leaves ordinary values as they are.
#[inline(always)]
fn flush<S: Simd>(simd: S, value: S::f32s) -> S::f32s {
    let shift = simd.splat_f32s(NEGLIGIBLE);
    simd.sub_f32s(simd.add_f32s(value, shift), shift)
}
