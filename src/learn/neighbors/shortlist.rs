//! The candidates for each point's `k` nearest, and the choice among them in f64.
//!
//! If a point's `k`th distance on the grid is `g`, its `k`th true distance is at most `g + slack`, and
//! whatever lies within that is within `g + 2 * slack` on the grid. That is the point's reach.

use super::lanes::{Kernel, vectorized};
use super::points::Points;
use super::screen::{CLOSED, Screen};
use super::sweep::Collector;
use super::{Neighbor, sort_by_distance};

/// A grid is too coarse for a point whose reach is less than this many times the slack.
const CROWDED_SLACKS: f64 = 64.0;
/// If most points are within this many times the slack of their neighbours, crowded ones do not even try.
const HOPELESS_SLACKS: f64 = 32.0;
/// The longest reach, in steps, that may count as crowded.
const CROWDED_REACH: f64 = 1500.0;
/// The number of spilled candidates at which a shortlist is thinned.
const SPILL: usize = 32;
/// A shortlist is a whole number of the widest vectors.
const BLOCK: usize = 8;

/// A squared distance on the grid and a position, in the bits of a positive, normal float. They sort
/// as floats, which have vector minima and maxima on every processor; 64-bit integers do not.
#[derive(Clone, Copy)]
struct Candidate(f64);

impl Candidate {
    const EXPONENT: u64 = 1 << 62;

    #[inline(always)]
    fn new(distance: i32, position: usize) -> Self {
        Self(f64::from_bits(Self::EXPONENT | (distance as u64) << 32 | position as u64))
    }

    #[inline(always)]
    fn distance(self) -> i32 {
        ((self.0.to_bits() ^ Self::EXPONENT) >> 32) as i32
    }

    fn position(self) -> usize {
        self.0.to_bits() as u32 as usize
    }
}

/// One point's candidates.
pub struct Shortlist<'a> {
    /// The [`Candidate`]s that are nearest on the grid so far, ascending.
    leading: &'a mut [f64],
    /// At least the excess of the point's limit over its `k`th squared distance. That only shrinks with
    /// the distance, so an old value serves and spares a square root.
    margin: i32,
    overflow: Option<Box<Overflow>>,
}

/// For the few points with more candidates in reach than their shortlists hold.
#[derive(Default)]
struct Overflow {
    spilled: Vec<Candidate>,
    /// The nearest of the spilled candidates that were measured in f64.
    measured: Vec<Neighbor>,
    /// The length of `measured` when it was last cut down.
    kept: usize,
    crowded: bool,
}

impl Shortlist<'_> {
    /// The length of a shortlist: `k`, and room for those that the grid cannot tell from the `k`th.
    pub fn length(k: usize) -> usize {
        (k + k / 4 + 2).next_multiple_of(BLOCK)
    }

    /// Storage for `count` shortlists, full of candidates that are farther than any on a grid.
    pub fn storage(count: usize, k: usize) -> Vec<f64> {
        vec![f64::MAX; count * Self::length(k)]
    }

    /// Inserts without a branch, and returns the candidate that no longer fits.
    #[inline(always)]
    fn insert<K: Kernel>(&mut self, simd: K, new: Candidate) -> Candidate {
        let last = self.leading[self.leading.len() - 1];
        let first_lane = simd.mask_between_m64s(0, 1).mask();
        let (splat, mut carried) = (simd.splat_f64s(new.0), simd.splat_f64s(0.0));
        for vector in K::as_mut_simd_f64s(self.leading).0 {
            let rotated = simd.rotate_right_f64s(*vector, 1);
            let before = simd.select_f64s(first_lane, carried, rotated);
            *vector = simd.min_f64s(simd.max_f64s(before, splat), *vector);
            carried = rotated;
        }
        Candidate(if last > new.0 { last } else { new.0 })
    }
}

/// A point whose neighbours need a finer grid.
pub struct Crowded {
    pub position: usize,
    /// In steps.
    pub reach: f64,
}

pub struct Shortlister<'a> {
    pub points: &'a Points,
    pub screen: &'a Screen,
    /// The point at each position.
    pub placed: &'a [usize],
    pub k: usize,
}

impl Shortlister<'_> {
    /// The crowded points, if the grid is too coarse for most. Each guess is a position and a squared
    /// distance on the grid that `k` others are within.
    pub fn hopeless(&self, guesses: impl Iterator<Item = (usize, i32)>) -> Vec<Crowded> {
        let mut points: Vec<_> = guesses
            .map(|(position, guess)| Crowded { position, reach: self.reach(guess) })
            .collect();
        let hopeless = points
            .iter()
            .filter(|point| point.reach < HOPELESS_SLACKS * self.screen.slack())
            .count();
        let give_up = 2 * hopeless > points.len();
        points.retain(|point| give_up && self.is_crowded(point.reach));
        points
    }

    fn is_crowded(&self, reach: f64) -> bool {
        reach < CROWDED_REACH.min(CROWDED_SLACKS * self.screen.slack())
    }

    /// A shortlist and its limit, for a point that has `k` others within a squared distance on the grid.
    pub fn open<'s>(&self, storage: &'s mut [f64], kth_distance: i32) -> (Shortlist<'s>, i32) {
        let margin = self.margin(kth_distance);
        (Shortlist { leading: storage, margin, overflow: None }, kth_distance + margin)
    }

    fn margin(&self, kth_distance: i32) -> i32 {
        self.screen.limit(self.reach(kth_distance)) - kth_distance + 1
    }

    /// Puts a point's neighbours in `nearest`. Fails if the grid is too coarse to tell them apart.
    pub fn close(
        &self,
        position: usize,
        list: &Shortlist,
        nearest: &mut Vec<Neighbor>,
    ) -> Result<(), Crowded> {
        let reach = self.reach(self.kth_distance(list));
        nearest.clear();
        let mut spilled = &[][..];
        if let Some(overflow) = &list.overflow {
            if overflow.crowded {
                return Err(Crowded { position, reach });
            }
            nearest.extend(&overflow.measured);
            spilled = &overflow.spilled;
        }
        let candidates =
            list.leading.iter().map(|&bits| Candidate(bits)).chain(spilled.iter().copied());
        self.measure(position, candidates.filter(in_reach(reach)), nearest);
        self.keep_nearest(nearest);
        Ok(())
    }

    #[inline(always)]
    fn kth_distance(&self, list: &Shortlist) -> i32 {
        Candidate(list.leading[self.k - 1]).distance()
    }

    #[inline(always)]
    fn reach(&self, kth_distance: i32) -> f64 {
        f64::from(kth_distance).sqrt() + 2.0 * self.screen.slack()
    }

    /// Keeps a candidate that fell off the shortlist, in bounded memory however many the grid fails to
    /// tell apart: it either measures them or gives up on this grid.
    #[cold]
    fn spill(&self, position: usize, list: &mut Shortlist, limit: &mut i32, candidate: Candidate) {
        let reach = self.reach(self.kth_distance(list));
        list.margin = self.margin(self.kth_distance(list));
        if !in_reach(reach)(&candidate) {
            return;
        }
        let Overflow { spilled, measured, kept, crowded } =
            &mut **list.overflow.get_or_insert_default();
        spilled.push(candidate);
        if spilled.len() < SPILL {
            return;
        }
        spilled.retain(in_reach(reach));
        if 2 * spilled.len() > SPILL && self.is_crowded(reach) {
            (*crowded, *limit) = (true, CLOSED);
            return;
        }
        self.measure(position, spilled.drain(..), measured);
        // Waiting until the list doubles keeps the cost of sorting many ties in proportion.
        if measured.len() > 2 * *kept {
            self.keep_nearest(measured);
            *kept = measured.len();
        }
    }

    fn measure(
        &self,
        position: usize,
        candidates: impl Iterator<Item = Candidate>,
        measured: &mut Vec<Neighbor>,
    ) {
        let known = measured.len();
        measured.extend(
            candidates
                .map(|one| Neighbor { index: self.placed[one.position()], squared_distance: 0.0 }),
        );
        vectorized!(self.screen.level(), |simd| self.points.measure(
            simd,
            self.placed[position],
            &mut measured[known..]
        ));
    }

    /// Sorts, and keeps the first `k` and all that tie with the last of them.
    fn keep_nearest(&self, measured: &mut Vec<Neighbor>) {
        sort_by_distance(measured);
        if let Some(&kth) = measured.get(self.k - 1) {
            measured.truncate(
                measured.partition_point(|near| near.squared_distance <= kth.squared_distance),
            );
        }
    }
}

fn in_reach(reach: f64) -> impl Fn(&Candidate) -> bool {
    let farthest = (reach * reach) as i32;
    move |candidate| candidate.distance() <= farthest
}

impl<'a> Collector for Shortlister<'a> {
    type State = Shortlist<'a>;

    #[inline(always)]
    fn offer<K: Kernel>(
        &self,
        simd: K,
        position: usize,
        list: &mut Shortlist,
        limit: &mut i32,
        (other, distance): (usize, i32),
    ) {
        let earlier_limit = *limit;
        let dropped = list.insert(simd, Candidate::new(distance, other));
        *limit = earlier_limit.min(self.kth_distance(list) + list.margin);
        if dropped.distance() <= earlier_limit {
            self.spill(position, list, limit, dropped);
        }
    }
}
