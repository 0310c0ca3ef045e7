//! Lloyd's steps. A row that is as near to another centre as to its own stays.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::block::{BLOCK, Bounds, Measure, Points, State, less};
use crate::learn::Progress;
use crate::learn::clustering::rows::{Real, Rows};
use crate::learn::simd::set_bits;

pub struct Partition {
    /// Each row's cluster, and its squared distance from the mean of that cluster.
    pub rows: Vec<(u32, f64)>,
    pub clusters: usize,
    pub inertia: f64,
}

/// A row that joins a cluster, and the one that it leaves.
struct Move {
    row: usize,
    from: Option<u32>,
    to: u32,
}

/// The sum and number of each cluster's rows.
struct Totals {
    sums: Rows<f64>,
    sizes: Vec<usize>,
}

pub fn refine<T: Real>(
    points: &Points<T>,
    mut state: State<T>,
    iterations: usize,
    progress: &dyn Progress,
) -> Partition {
    let (level, clusters) = (points.level, state.centres.count());
    let mut totals =
        Totals { sums: Rows::zeros(clusters, points.stride()), sizes: vec![0; clusters] };
    let joins = |row| Move { row, from: None, to: state.bounds[row / BLOCK].labels[row % BLOCK] };
    let mut moves: Vec<Move> = (0..points.count).map(joins).collect();
    for step in 0.. {
        level.dispatch(Apply { points, totals: &mut totals, moves: &moves });
        fill_empty(points, &mut state, &mut totals);
        let shifts = level.dispatch(Recentre { centres: &mut state.centres, totals: &totals });
        if step == iterations || moves.is_empty() {
            progress.advance((iterations - step) as u64);
            break;
        }
        let (centres, group) = (&state.centres, state.group);
        let farthest = |shifts: &[T]| {
            shifts.iter().fold(T::ZERO, |most, &shift| if shift > most { shift } else { most })
        };
        let group_shifts: Vec<T> = shifts.chunks(group).map(farthest).collect();
        let assign = |(block, (rows, bounds))| {
            level.dispatch(Assign {
                first: block * BLOCK,
                rows,
                bounds,
                centres,
                group,
                shifts: &shifts,
                group_shifts: &group_shifts,
            })
        };
        moves = points
            .blocks
            .par_iter()
            .zip(&mut state.bounds)
            .enumerate()
            .flat_map_iter(assign)
            .collect();
        progress.advance(1);
    }
    let rows = measure(points, &state);
    Partition { inertia: rows.iter().map(|&(_, square)| square).sum(), rows, clusters }
}

/// Each row's cluster and squared distance from its centre.
fn measure<T: Real>(points: &Points<T>, state: &State<T>) -> Vec<(u32, f64)> {
    let of_block = |(rows, bounds): (&Rows<T>, &Bounds<T>)| {
        let squares = points.level.dispatch(Measure {
            rows,
            centres: &state.centres,
            labels: &bounds.labels,
        });
        bounds.labels.into_iter().zip(squares.map(T::into)).take(rows.count())
    };
    points.blocks.par_iter().zip(&state.bounds).flat_map_iter(of_block).collect()
}

/// Gives each empty cluster the row that is farthest from its centre and not alone there.
fn fill_empty<T: Real>(points: &Points<T>, state: &mut State<T>, totals: &mut Totals) {
    while let Some(empty) = totals.sizes.iter().position(|&size| size == 0) {
        let shared = measure(points, state)
            .into_iter()
            .enumerate()
            .filter(|(_, (label, _))| totals.sizes[*label as usize] > 1);
        let Some((row, (from, _))) = shared.max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1)) else {
            return;
        };
        let (bounds, at) = (&mut state.bounds[row / BLOCK], row % BLOCK);
        (bounds.labels[at], bounds.upper[at]) = (empty as u32, T::INFINITY);
        bounds.lower[from as usize / state.group][at] = T::ZERO;
        points.level.dispatch(Apply {
            points,
            totals,
            moves: &[Move { row, from: Some(from), to: empty as u32 }],
        });
    }
}

/// Brings the totals up to date with some moves.
struct Apply<'a, T> {
    points: &'a Points<T>,
    totals: &'a mut Totals,
    moves: &'a [Move],
}

impl<T: Real> WithSimd for Apply<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Totals { sums, sizes } = self.totals;
        for &Move { row, from, to } in self.moves {
            let row = self.points.get(row);
            sums.get_mut(to as usize)
                .iter_mut()
                .zip(row)
                .for_each(|(sum, &value)| *sum += value.into());
            sizes[to as usize] += 1;
            if let Some(from) = from {
                sums.get_mut(from as usize)
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, &value)| *sum -= value.into());
                sizes[from as usize] -= 1;
            }
        }
    }
}

/// Moves each centre to the mean of its rows, and returns how far.
struct Recentre<'a, T> {
    centres: &'a mut Rows<T>,
    totals: &'a Totals,
}

impl<T: Real> WithSimd for Recentre<'_, T> {
    type Output = Vec<T>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<T> {
        let (mut mean, mut shifts) = (vec![T::ZERO; self.centres.stride()], Vec::new());
        for (cluster, &size) in self.totals.sizes.iter().enumerate() {
            for (mean, sum) in mean.iter_mut().zip(self.totals.sums.get(cluster)) {
                *mean = T::round_from(sum / size as f64);
            }
            shifts.push(T::squared_distance(simd, &mean, self.centres.get(cluster)).root());
            self.centres.get_mut(cluster).copy_from_slice(&mean);
        }
        shifts
    }
}

/// Gives each row of a block to its nearest centre, after the centres have moved by `shifts`.
struct Assign<'a, T> {
    first: usize,
    rows: &'a Rows<T>,
    bounds: &'a mut Bounds<T>,
    centres: &'a Rows<T>,
    group: usize,
    shifts: &'a [T],
    /// The largest shift in each group.
    group_shifts: &'a [T],
}

impl<T: Real> WithSimd for Assign<'_, T> {
    type Output = Vec<Move>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Move> {
        let Self { first, rows, bounds, centres, group, shifts, group_shifts } = self;
        let (before, count) = (bounds.labels, rows.count());
        for (upper, &label) in bounds.upper[..count].iter_mut().zip(&before) {
            *upper = *upper + shifts[label as usize];
        }
        let (present, mut exact) = (u64::MAX >> (BLOCK - count), 0);
        for (index, &shift) in group_shifts.iter().enumerate() {
            bounds.lower[index].iter_mut().for_each(|lower| *lower = *lower - shift);
            let mut doubtful = less(&bounds.lower[index], &bounds.upper) & present;
            if doubtful & !exact != 0 {
                for at in set_bits(doubtful & !exact) {
                    bounds.upper[at] =
                        T::squared_distance(simd, rows.get(at), centres.get(before[at] as usize))
                            .root();
                }
                exact |= doubtful;
                doubtful &= less(&bounds.lower[index], &bounds.upper);
            }
            for at in set_bits(doubtful) {
                let own = bounds.labels[at] as usize;
                bounds.lower[index][at] = T::INFINITY;
                for centre in (index * group..shifts.len().min((index + 1) * group))
                    .filter(|&centre| centre != own)
                {
                    bounds.offer(
                        at,
                        centre,
                        T::squared_distance(simd, rows.get(at), centres.get(centre)).root(),
                        group,
                    );
                }
            }
        }
        let moved = set_bits(exact).filter(|&at| bounds.labels[at] != before[at]);
        moved
            .map(|at| Move { row: first + at, from: Some(before[at]), to: bounds.labels[at] })
            .collect()
    }
}
