//! The gradient of a wide layer, summed over only the rows in which each unit is active.
//!
//! The ReLU makes half or more of the deltas zero. Skipping them needs lanes that run along the
//! inputs, and so a transposed result, which pays for large layers and batches. The terms that remain
//! come in the same order as in the dense product, so the two give the same bits.

use pulp::{Simd, WithSimd};

use super::grid::{Grid, LINE};
use super::product::Row;
use crate::learn::simd::prefetch;

/// Inputs whose sums for one unit are held in registers.
pub const SPAN: usize = 96;

/// Rows summed in one sweep: few enough that their spans stay in the first cache.
const SWEEP: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Span([f32; SPAN]);

/// The non-zero deltas of one unit in one sweep, each with its row in the sweep.
#[derive(Clone)]
struct Terms {
    count: usize,
    rows: [u8; SWEEP],
    deltas: [f32; SWEEP],
}

pub struct ActiveDeltas {
    units: usize,
    /// For each sweep, for each unit.
    terms: Vec<Terms>,
}

impl ActiveDeltas {
    /// Lists the first `rows` of a layer's deltas, unless the dense product would be faster.
    pub fn of(deltas: &Grid, rows: usize, inputs: usize) -> Option<Self> {
        let (units, stride) = (deltas.width(), deltas.stride());
        if units < 64 || rows < 2 * SWEEP || inputs < 3 * SPAN {
            return None;
        }
        let empty = Terms { count: 0, rows: [0; SWEEP], deltas: [0.0; SWEEP] };
        let mut terms = vec![empty; rows.div_ceil(SWEEP) * units];
        let sweeps = deltas.values()[..rows * stride].chunks(SWEEP * stride);
        for (terms, sweep) in terms.chunks_mut(units).zip(sweeps) {
            for (row, deltas) in (0..).zip(sweep.chunks(stride)) {
                for (terms, &delta) in terms.iter_mut().zip(deltas) {
                    let slot = terms.count % SWEEP;
                    (terms.rows[slot], terms.deltas[slot]) = (row, delta);
                    terms.count += usize::from(delta != 0.0);
                }
            }
        }
        let active: usize = terms.iter().map(|terms| terms.count).sum();
        (3 * active < 2 * rows * units).then_some(Self { units, terms })
    }
}

/// Sets `out`, which has [`SPAN`] rows, to the gradient for the inputs from `first` on.
pub struct SparseGradient<'a> {
    pub active: &'a ActiveDeltas,
    pub rows: &'a [Row<'a>],
    pub first: usize,
    pub out: &'a mut [f32],
}

impl WithSimd for SparseGradient<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { active, rows, first, out } = self;
        let used = rows.iter().rposition(|row| row.filled > first).map_or(0, |last| last + 1);
        let mut sums = vec![Span([0.0; SPAN]); active.units];
        let mut spans = [Span([0.0; SPAN]); SWEEP];
        for (sweep, (current, terms)) in
            rows[..used].chunks(SWEEP).zip(active.terms.chunks(active.units)).enumerate()
        {
            for (span, row) in spans.iter_mut().zip(current) {
                span.0.copy_from_slice(&row.values[first..][..SPAN]);
            }
            spans[current.len()..].fill(Span([0.0; SPAN]));
            let mut upcoming = rows[..used].iter().skip((sweep + 1) * SWEEP).take(SWEEP);
            for (sums, terms) in sums.iter_mut().zip(terms) {
                if let Some(row) = upcoming.next() {
                    row.values[first..].chunks(LINE).take(SPAN / LINE + 1).for_each(prefetch);
                }
                match S::F32_LANES {
                    16 => accumulate::<S, { SPAN / 16 }>(simd, sums, terms, &spans),
                    8 => accumulate::<S, { SPAN / 8 }>(simd, sums, terms, &spans),
                    4 => accumulate::<S, { SPAN / 4 }>(simd, sums, terms, &spans),
                    _ => accumulate::<S, SPAN>(simd, sums, terms, &spans),
                }
            }
        }
        for (input, row) in (0..SPAN).zip(out.chunks_exact_mut(out.len() / SPAN)) {
            row.iter_mut().zip(&sums).for_each(|(slot, sums)| *slot = sums.0[input]);
        }
    }
}

#[inline(always)]
fn accumulate<S: Simd, const VECTORS: usize>(
    simd: S,
    totals: &mut Span,
    terms: &Terms,
    spans: &[Span; SWEEP],
) {
    let totals = S::as_mut_simd_f32s(&mut totals.0).0;
    let mut sums = [simd.splat_f32s(0.0); VECTORS];
    sums[..totals.len()].copy_from_slice(totals);
    for (&row, &delta) in terms.rows.iter().zip(&terms.deltas).take(terms.count) {
        let (delta, inputs) =
            (simd.splat_f32s(delta), S::as_simd_f32s(&spans[usize::from(row) % SWEEP].0).0);
        for (sum, &input) in sums.iter_mut().zip(inputs) {
            *sum = simd.mul_add_e_f32s(delta, input, *sum);
        }
    }
    totals.copy_from_slice(&sums[..totals.len()]);
}
