//! Greedy k-means++ (Arthur and Vassilvitskii 2007): each centre is the best of a few rows that are
//! drawn in proportion to their squared distance from the centres so far.
//!
//! As a departure, the best losers stay in a pool for later rounds. Their distances are already known,
//! so the wider choice costs next to nothing.

use std::array::from_fn;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::block::{BLOCK, Bounds, Measure, Points, State, less};
use crate::learn::clustering::rows::{Real, Rows};
use crate::learn::simd::set_bits;
use crate::learn::{Progress, Seed};

/// The pool holds this many rounds' worth of candidates.
const POOL: usize = 3;

/// A row that has just been drawn into the pool.
struct Candidate<'a, T> {
    slot: usize,
    row: &'a [T],
    /// Its distance from each centre.
    gaps: Vec<T>,
}

/// Chooses `clusters` different rows, or as many as there are, and gives each row to the nearest.
pub fn seed<T: Real>(
    points: &Points<T>,
    clusters: usize,
    seed: Seed,
    progress: &dyn Progress,
) -> State<T> {
    let (mut rng, level) = (seed.rng(), points.level);
    let group = clusters.div_ceil(points.stride().max(128));
    let mut centres = Rows::zeros(0, points.stride());
    let first = points.get(rng.u64(..points.count as u64) as usize);
    centres.push(first);
    let around_first = |rows| {
        let labels = [0; BLOCK];
        let upper =
            level.dispatch(Measure { rows, centres: &centres, labels: &labels }).map(T::root);
        let bounds =
            Bounds { labels, upper, lower: vec![[T::INFINITY; BLOCK]; clusters.div_ceil(group)] };
        (bounds, potential(&upper, &upper))
    };
    let (mut bounds, mut potentials): (Vec<_>, Vec<f64>) =
        points.blocks.par_iter().map(around_first).unzip();
    progress.advance(1);

    let trials = 2 + (clusters as f64).ln() as usize;
    let slots = POOL * trials;
    // For each block, its distances from the row in each slot.
    let mut distances = vec![[T::INFINITY; BLOCK]; slots * bounds.len()];
    let mut pool = vec![first; slots];
    let mut worst_first: Vec<usize> = (0..slots).collect();
    for centre in 1..clusters {
        let draw = |&slot: &usize| {
            let block = pick(&potentials, rng.f64())?;
            let at = pick(&bounds[block].upper.map(|upper| (upper * upper).into()), rng.f64())?;
            let row = points.blocks[block].get(at);
            pool[slot] = row;
            Some(Candidate { slot, row, gaps: level.dispatch(Gaps { row, centres: &centres }) })
        };
        let Some(candidates) = worst_first[..trials].iter().map(draw).collect::<Option<Vec<_>>>()
        else {
            break;
        };
        let blocks = points.blocks.par_iter().zip(&bounds).zip(distances.par_chunks_mut(slots));
        let outcomes: Vec<Vec<f64>> = blocks
            .map(|((rows, bounds), distances)| {
                level.dispatch(Trial { rows, bounds, candidates: &candidates, distances })
            })
            .collect();
        let totals: Vec<f64> =
            (0..slots).map(|slot| outcomes.iter().map(|outcome| outcome[slot]).sum()).collect();
        worst_first.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
        // The best becomes a centre, which makes it the worst candidate of the next round.
        worst_first.rotate_right(1);
        let best = worst_first[0];

        centres.push(pool[best]);
        potentials = outcomes.iter().map(|outcome| outcome[best]).collect();
        bounds.par_iter_mut().zip(distances.par_chunks(slots)).with_min_len(128).for_each(
            |(bounds, distances)| {
                (0..BLOCK).for_each(|at| bounds.offer(at, centre, distances[best][at], group));
            },
        );
        progress.advance(1);
    }
    State { centres, group, bounds }
}

/// The index at which the running sum of `weights` passes `share` of their total; `None` if that is zero.
fn pick(weights: &[f64], share: f64) -> Option<usize> {
    let mut rest = share * weights.iter().sum::<f64>();
    let passed = weights.iter().position(|weight| {
        rest -= weight;
        rest < 0.0
    });
    passed.or_else(|| weights.iter().rposition(|&weight| weight > 0.0))
}

/// The sum of the squares of the lesser distances.
#[inline(always)]
fn potential<T: Real>(left: &[T; BLOCK], right: &[T; BLOCK]) -> f64 {
    let mut sums = [0.0; 8];
    for (left, right) in left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0) {
        for (sum, (left, &right)) in sums.iter_mut().zip(left.iter().zip(right)) {
            *sum += (left.lesser(right) * left.lesser(right)).into();
        }
    }
    sums.iter().sum()
}

/// The distances from a row to all centres.
struct Gaps<'a, T> {
    row: &'a [T],
    centres: &'a Rows<T>,
}

impl<T: Real> WithSimd for Gaps<'_, T> {
    type Output = Vec<T>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<T> {
        let mut gaps = vec![T::ZERO; self.centres.count()];
        for (centre, gap) in gaps.iter_mut().enumerate() {
            *gap = T::squared_distance(simd, self.row, self.centres.get(centre)).root();
        }
        gaps
    }
}

/// Sets a block's distances from the new candidates, and returns its potential with each of the pool as
/// a centre. Where the triangle inequality shows that a row would stay, it sets that lower bound instead.
struct Trial<'a, T> {
    rows: &'a Rows<T>,
    bounds: &'a Bounds<T>,
    candidates: &'a [Candidate<'a, T>],
    distances: &'a mut [[T; BLOCK]],
}

impl<T: Real> WithSimd for Trial<'_, T> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Self { rows, bounds, candidates, distances } = self;
        for candidate in candidates {
            let distances = &mut distances[candidate.slot];
            *distances =
                from_fn(|at| candidate.gaps[bounds.labels[at] as usize] - bounds.upper[at]);
            for at in set_bits(less(distances, &bounds.upper)) {
                distances[at] = T::squared_distance(simd, rows.get(at), candidate.row).root();
            }
        }
        let mut potentials = Vec::with_capacity(distances.len());
        for distances in distances {
            potentials.push(potential(distances, &bounds.upper));
        }
        potentials
    }
}
