//! Greedy k-means++ (Arthur and Vassilvitskii 2007): each centre is the best of a few rows that are
//! drawn in proportion to their squared distance from the centres so far.

use std::array::from_fn;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::block::{BLOCK, Bounds, Measure, Points, State, less, places};
use crate::learn::clustering::rows::{Real, Rows};
use crate::learn::{Progress, Seed};

/// A row that may become the next centre.
struct Candidate<'a, T> {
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
    centres.push(points.get(rng.u64(..points.count as u64) as usize));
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
    let mut distances = vec![[T::ZERO; BLOCK]; trials * bounds.len()];
    for centre in 1..clusters {
        let draw = |_| {
            let block = pick(&potentials, rng.f64())?;
            let at = pick(&bounds[block].upper.map(|upper| (upper * upper).into()), rng.f64())?;
            let row = points.blocks[block].get(at);
            Some(Candidate { row, gaps: level.dispatch(Gaps { row, centres: &centres }) })
        };
        let Some(candidates) = (0..trials).map(draw).collect::<Option<Vec<_>>>() else { break };
        let blocks = points.blocks.par_iter().zip(&bounds).zip(distances.par_chunks_mut(trials));
        let outcomes: Vec<Vec<f64>> = blocks
            .map(|((rows, bounds), distances)| {
                level.dispatch(Trial { rows, bounds, candidates: &candidates, distances })
            })
            .collect();
        let totals = (0..trials)
            .map(|trial| (trial, outcomes.iter().map(|outcome| outcome[trial]).sum::<f64>()));
        let best = totals.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(trial, _)| trial);

        centres.push(candidates[best].row);
        potentials = outcomes.iter().map(|outcome| outcome[best]).collect();
        bounds.par_iter_mut().zip(distances.par_chunks(trials)).with_min_len(128).for_each(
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

/// Returns a block's potential with each candidate as a centre, and sets its distances from them.
/// Where the triangle inequality shows that a row would stay, it sets that lower bound instead.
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
        let mut potentials = Vec::with_capacity(candidates.len());
        for (candidate, distances) in candidates.iter().zip(distances) {
            *distances =
                from_fn(|at| candidate.gaps[bounds.labels[at] as usize] - bounds.upper[at]);
            for at in places(less(distances, &bounds.upper)) {
                distances[at] = T::squared_distance(simd, rows.get(at), candidate.row).root();
            }
            potentials.push(potential(distances, &bounds.upper));
        }
        potentials
    }
}
