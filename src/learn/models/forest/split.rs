//! The search for the cut of a node that removes the most squared error.
//!
//! The node's residuals are scaled to whole numbers that sum to zero. Sums of them are then exact in
//! any order, so features that make the same two groups tie exactly, and the first drawn wins. With
//! `s` the sum on the left and `l` and `r` the two weights, a cut's score is `s² / (l r)`.
//!
//! Neither search sorts the node. A small node compares all pairs of rows in vector lanes. A large
//! one sums rows into buckets, and looks inside only those that could hold a better cut.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use crate::learn::simd::Arch;

/// The most rows for which comparing all pairs is faster than buckets.
const SMALL_NODE: usize = 64;
const MOST_BUCKETS: usize = 256;
/// The most 32-bit lanes at any level.
const WIDEST_VECTOR: usize = 16;

/// A row of the bootstrap sample.
#[derive(Clone, Copy)]
pub struct Sample {
    pub row: u32,
    /// How often it was drawn.
    pub weight: u32,
    pub level: f64,
}

/// Sends the rows whose rank in `feature` is at most `rank` to the left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub feature: usize,
    pub rank: u32,
    score: f64,
}

impl Cut {
    const NONE: Self = Self { feature: usize::MAX, rank: 0, score: -1.0 };

    /// Takes a better cut, or an equal one that is lower in the same feature.
    #[inline(always)]
    fn offer(&mut self, feature: usize, rank: u32, score: f64) {
        if score > self.score
            || (score == self.score && feature == self.feature && rank < self.rank)
        {
            *self = Self { feature, rank, score };
        }
    }
}

/// Totals over some rows, shaped to be added as one vector.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
struct Totals {
    weight: f64,
    sum: f64,
    positive: f64,
    count: f64,
}

impl Totals {
    #[inline(always)]
    fn add(&mut self, other: Self) {
        *self = Self {
            weight: self.weight + other.weight,
            sum: self.sum + other.sum,
            positive: self.positive + other.positive,
            count: self.count + other.count,
        };
    }
}

/// Searches one node after another: [`Self::begin`], then [`Self::try_features`].
pub struct Splitter {
    arch: Arch,
    min_leaf: usize,
    best: Cut,
    weight: f64,
    /// Whole-number steps in one unit of the levels.
    scale: f64,
    rows: Vec<u32>,
    terms: Vec<Totals>,
    /// A small node's weights and residuals in f32, which holds their sums exactly.
    small_terms: Vec<[f32; 2]>,
    /// The ranks of the node's rows in a few features, each padded to whole vectors.
    fetched: Vec<u32>,
    sorted: Vec<u64>,
    buckets: Box<[Totals; MOST_BUCKETS]>,
}

impl Splitter {
    pub fn new(arch: Arch, min_leaf: usize) -> Self {
        Self {
            arch,
            min_leaf: min_leaf.max(1),
            best: Cut::NONE,
            weight: 0.0,
            scale: 0.0,
            rows: Vec::new(),
            terms: Vec::new(),
            small_terms: Vec::new(),
            fetched: Vec::new(),
            sorted: Vec::new(),
            buckets: Box::new([Totals::default(); MOST_BUCKETS]),
        }
    }

    /// Starts on a node, or returns false if it is too small or its targets are all equal.
    pub fn begin(&mut self, samples: &[Sample]) -> bool {
        if samples.len() / 2 < self.min_leaf
            || samples.iter().all(|sample| sample.level == samples[0].level)
        {
            return false;
        }
        let origin = samples[0].level;
        let weighted = |sample: &Sample, centre: f64| {
            f64::from(sample.weight) * (sample.level - origin - centre)
        };
        self.weight = f64::from(samples.iter().map(|sample| sample.weight).sum::<u32>());
        let mean = samples.iter().map(|sample| weighted(sample, 0.0)).sum::<f64>() / self.weight;
        let spread: f64 = samples.iter().map(|sample| weighted(sample, mean).abs()).sum();
        let is_small = samples.len() <= SMALL_NODE;
        self.scale = (1u64 << if is_small { f32::MANTISSA_DIGITS } else { 48 }) as f64 / spread;

        // Rounding the running total, not each term, makes the terms sum to exactly zero.
        let (mut running, mut rounded, scale) = (0.0, 0.0, self.scale);
        self.terms.resize(samples.len(), Totals::default());
        for (index, (term, sample)) in self.terms.iter_mut().zip(samples).enumerate() {
            running += weighted(sample, mean) * scale;
            let next = if index + 1 < samples.len() { round(running) } else { 0.0 };
            let sum = next - std::mem::replace(&mut rounded, next);
            *term = Totals {
                weight: f64::from(sample.weight),
                sum,
                positive: greater(sum, 0.0),
                count: 1.0,
            };
        }
        self.small_terms.clear();
        if is_small {
            self.small_terms
                .extend(self.terms.iter().map(|term| [term.weight as f32, term.sum as f32]));
        }
        self.rows.clear();
        self.rows.extend(samples.iter().map(|sample| sample.row));
        self.best = Cut::NONE;
        true
    }

    /// Looks for a better cut in some features, each given as its number and its rank in every row.
    /// Returns whether any of them varies in the node.
    pub fn try_features<'a>(
        &mut self,
        features: impl Iterator<Item = (usize, &'a [u32])> + Clone,
    ) -> bool {
        // Fetching for several features before searching any lets the cache misses overlap.
        let mut fetched = std::mem::take(&mut self.fetched);
        let stride = self.rows.len().next_multiple_of(WIDEST_VECTOR);
        fetched.resize(fetched.len().max(stride * features.clone().count()), 0);
        for ((_, ranks), slots) in features.clone().zip(fetched.chunks_exact_mut(stride)) {
            slots.iter_mut().zip(&self.rows).for_each(|(slot, &row)| *slot = ranks[row as usize]);
        }
        let features = features.map(|(feature, _)| feature).zip(fetched.chunks_exact(stride));
        let any_varied = self.arch.dispatch(Search { splitter: self, features });
        self.fetched = fetched;
        any_varied
    }

    pub fn best(&self) -> Option<Cut> {
        (self.best != Cut::NONE).then_some(self.best)
    }

    /// The fall in squared error, in the unit of the levels.
    pub fn error_removed(&self, cut: Cut) -> f64 {
        cut.score * self.weight / (self.scale * self.scale)
    }

    /// The ranks at which a cut leaves `min_leaf` rows on each side.
    fn allowed_ranks(&mut self, ranks: &[u32]) -> Range<u32> {
        let count = self.rows.len();
        self.sorted.clear();
        self.sorted.extend(ranks[..count].iter().map(|&rank| u64::from(rank)));
        let mut nth = |place| *self.sorted.select_nth_unstable(place).1 as u32;
        nth(self.min_leaf - 1)..nth(count - self.min_leaf)
    }

    /// Each lane takes one row's rank as its cut, and sums the rows that would go left.
    #[inline(always)]
    fn compare_pairs<S: Simd>(
        &mut self,
        simd: S,
        feature: usize,
        ranks: &[u32],
        allowed: Range<u32>,
    ) {
        let count = self.rows.len();
        let (zero, total) = (simd.splat_f32s(0.0), simd.splat_f32s(self.weight as f32));
        let cuts =
            S::as_simd_i32s(bytemuck::cast_slice(&ranks[..count.next_multiple_of(S::I32_LANES)])).0;
        for (first, &cuts) in (0..).step_by(S::I32_LANES).zip(cuts) {
            let (mut weights, mut sums) = (zero, zero);
            // The right side is summed, which scores the same and needs one comparison.
            for (&rank, &[weight, sum]) in ranks.iter().zip(&self.small_terms) {
                let goes_right = simd.greater_than_i32s(simd.splat_i32s(rank as i32), cuts);
                weights = simd
                    .add_f32s(weights, simd.select_f32s(goes_right, simd.splat_f32s(weight), zero));
                sums =
                    simd.add_f32s(sums, simd.select_f32s(goes_right, simd.splat_f32s(sum), zero));
            }
            let balance = simd.max_f32s(
                simd.mul_f32s(weights, simd.sub_f32s(total, weights)),
                simd.splat_f32s(1.0),
            );
            let scores = simd.div_f32s(simd.mul_f32s(sums, sums), balance);
            if f64::from(simd.reduce_max_f32s(scores)) < self.best.score {
                continue;
            }
            let scores: &[f32] = bytemuck::cast_slice(std::slice::from_ref(&scores));
            for (rank, &score) in ranks[first..count].iter().zip(scores) {
                if allowed.contains(rank) {
                    self.best.offer(feature, *rank, f64::from(score));
                }
            }
        }
    }

    #[inline(always)]
    fn search_buckets(
        &mut self,
        feature: usize,
        ranks: &[u32],
        (lowest, highest): (u32, u32),
        allowed: Range<u32>,
    ) {
        let (count, total) = (self.rows.len(), self.weight);
        let wanted = (count / 4).min(MOST_BUCKETS) as u32;
        let shift = u32::BITS - ((highest - lowest) / wanted).leading_zeros();
        let bucket_of = |rank: u32| ((rank - lowest) >> shift) as usize % MOST_BUCKETS;
        let used = bucket_of(highest) + 1;
        self.buckets[..used].fill(Totals::default());
        let buckets = &mut *self.buckets;
        for (&rank, &term) in ranks.iter().zip(&self.terms) {
            buckets[bucket_of(rank)].add(term);
        }

        let balance = |weight: f64| weight * (total - weight);
        let offer = |best: &mut Cut, rank: u32, left: &Totals| {
            let score = left.sum * left.sum / balance(left.weight);
            if score >= best.score && allowed.contains(&rank) {
                best.offer(feature, rank, score);
            }
        };
        // Each bucket becomes the totals of those before it, and gets a bound on the cuts inside it.
        let mut bounds = [0.0; MOST_BUCKETS];
        let mut highest_bound = f64::NEG_INFINITY;
        let mut left = Totals::default();
        for (index, (bucket, bound)) in self.buckets[..used].iter_mut().zip(&mut bounds).enumerate()
        {
            let (own, before) = (*bucket, left);
            *bucket = before;
            left.add(own);
            offer(&mut self.best, lowest + (((index as u32 + 1) << shift) - 1), &left);
            let reach = greater(before.sum + own.positive, own.positive - left.sum);
            let narrowest = -greater(-balance(before.weight + 1.0), -balance(left.weight - 1.0));
            *bound = if own.count > 1.0 { reach * reach / narrowest } else { f64::NEG_INFINITY };
            highest_bound = greater(highest_bound, *bound);
        }
        let floor = self.best.score;
        if shift == 0 || highest_bound < floor {
            return;
        }

        self.sorted.resize(self.sorted.len().max(count), 0);
        let mut kept = 0;
        for (index, &rank) in (0..).zip(ranks) {
            self.sorted[kept] = u64::from(rank) << 32 | index;
            kept += usize::from(bounds[bucket_of(rank)] >= floor);
        }
        let rank_of = |entry: u64| (entry >> 32) as u32;
        let sorted = &mut self.sorted[..kept];
        sorted.sort_unstable();
        for inside in sorted.chunk_by(|&a, &b| bucket_of(rank_of(a)) == bucket_of(rank_of(b))) {
            let mut left = self.buckets[bucket_of(rank_of(inside[0]))];
            for pair in inside.windows(2) {
                left.add(self.terms[pair[0] as u32 as usize]);
                if rank_of(pair[0]) < rank_of(pair[1]) {
                    offer(&mut self.best, rank_of(pair[0]), &left);
                }
            }
        }
    }
}

/// The nearest whole number, for magnitudes below 2^51. `f64::round` is a library call on plain x86-64.
fn round(value: f64) -> f64 {
    const NO_FRACTION: f64 = (3u64 << 51) as f64;
    value + NO_FRACTION - NO_FRACTION
}

/// One instruction, where `f64::max` spends several on NaN.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

struct Search<'a, F> {
    splitter: &'a mut Splitter,
    features: F,
}

impl<'a, F: Iterator<Item = (usize, &'a [u32])>> WithSimd for Search<'_, F> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> bool {
        let Self { splitter, features } = self;
        let mut any_varied = false;
        for (feature, padded) in features {
            let ranks = &padded[..splitter.rows.len()];
            let (lowest, highest) = ranks.iter().fold((u32::MAX, 0), |(lowest, highest), &rank| {
                (lowest.min(rank), highest.max(rank))
            });
            if lowest == highest {
                continue;
            }
            any_varied = true;
            let allowed = if splitter.min_leaf == 1 {
                lowest..highest
            } else {
                splitter.allowed_ranks(ranks)
            };
            if ranks.len() <= SMALL_NODE {
                splitter.compare_pairs(simd, feature, padded, allowed);
            } else {
                splitter.search_buckets(feature, ranks, (lowest, highest), allowed);
            }
        }
        any_varied
    }
}
