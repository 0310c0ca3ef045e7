//! The candidates for each point's `k` nearest, and the choice among them in f64.
//!
//! If a point's `k`th distance on the grid is `g`, its `k`th true distance is at most `g + slack`, and
//! whatever lies within that is within `g + 2 * slack` on the grid. That is the point's reach.

use super::lanes::vectorized;
use super::points::Points;
use super::screen::{CLOSED, Screen};
use super::sweep::Collector;
use super::{Neighbor, sort_by_distance};

/// A grid is too coarse for a point whose reach is less than this many times the slack.
const CROWDED_SLACKS: f64 = 64.0;
/// The longest reach, in steps, that may count as crowded.
const CROWDED_REACH: f64 = 1500.0;

/// One point's candidates.
#[derive(Default)]
pub struct Shortlist {
    point: usize,
    /// Squared distances on the grid with their positions, not yet measured in f64.
    pending: Vec<(i32, u32)>,
    /// The least squared distances on the grid so far, ascending: `k` of them, and a few to fill a block.
    least: Vec<[i32; 8]>,
    /// The nearest of those that were measured.
    measured: Vec<Neighbor>,
    /// In steps.
    reach: f64,
    crowded: bool,
}

pub enum Outcome {
    Found(Vec<Neighbor>),
    /// The grid cannot tell the neighbours apart, but they are all within this many steps.
    Crowded {
        reach: f64,
    },
}

pub struct Shortlister<'a> {
    pub points: &'a Points,
    pub screen: &'a Screen,
    /// The point at each position.
    pub placed: &'a [usize],
    pub k: usize,
}

impl Shortlister<'_> {
    /// A shortlist and its limit, given a squared distance on the grid that `k` others are within.
    pub fn open(&self, position: usize, kth_distance: i32) -> (Shortlist, i32) {
        let reach = self.reach(kth_distance);
        let list = Shortlist {
            point: self.placed[position],
            pending: Vec::with_capacity(self.room()),
            least: vec![[i32::MAX; 8]; self.k.div_ceil(8)],
            reach,
            ..Shortlist::default()
        };
        (list, self.screen.limit(reach))
    }

    pub fn close(&self, list: &mut Shortlist) -> Outcome {
        if list.crowded {
            return Outcome::Crowded { reach: list.reach };
        }
        self.drop_beyond_reach(list);
        self.measure(list);
        Outcome::Found(std::mem::take(&mut list.measured))
    }

    fn reach(&self, kth_distance: i32) -> f64 {
        f64::from(kth_distance).sqrt() + 2.0 * self.screen.slack()
    }

    /// The number of pending candidates at which room is made for more.
    fn room(&self) -> usize {
        3 * self.k + 18
    }

    fn drop_beyond_reach(&self, list: &mut Shortlist) {
        let farthest = list.reach.powi(2) as i32;
        let mut kept = 0;
        for index in 0..list.pending.len() {
            list.pending[kept] = list.pending[index];
            kept += usize::from(list.pending[kept].0 <= farthest);
        }
        list.pending.truncate(kept);
    }

    /// Keeps the pending candidates few, however many the grid fails to tell apart.
    #[cold]
    fn make_room(&self, list: &mut Shortlist, limit: &mut i32) {
        self.drop_beyond_reach(list);
        if 3 * list.pending.len() < 2 * self.room() {
            return;
        }
        if list.reach < CROWDED_REACH.min(CROWDED_SLACKS * self.screen.slack()) {
            (list.crowded, *limit) = (true, CLOSED);
        } else {
            self.measure(list);
        }
    }

    /// Measures the pending candidates, and keeps the `k` nearest so far and all that tie with the last.
    fn measure(&self, list: &mut Shortlist) {
        let Shortlist { point, pending, measured, .. } = list;
        let known = measured.len();
        let unmeasured = |(_, position)| Neighbor {
            index: self.placed[position as usize],
            squared_distance: 0.0,
        };
        measured.extend(pending.drain(..).map(unmeasured));
        vectorized!(self.screen.level(), |_| self.points.measure(*point, &mut measured[known..]));
        sort_by_distance(measured);
        if let Some(&kth) = measured.get(self.k - 1) {
            measured.truncate(
                measured.partition_point(|near| near.squared_distance <= kth.squared_distance),
            );
        }
    }
}

impl Collector for Shortlister<'_> {
    type State = Shortlist;

    #[inline(always)]
    fn offer(&self, list: &mut Shortlist, limit: &mut i32, other: usize, distance: i32) {
        if distance > *limit {
            return;
        }
        list.pending.push((distance, other as u32));
        insert(&mut list.least, distance);
        list.reach = list.reach.min(self.reach(list.least[(self.k - 1) / 8][(self.k - 1) % 8]));
        *limit = self.screen.limit(list.reach);
        // Waiting for as many as tie keeps the cost of sorting them in proportion.
        if list.pending.len() >= self.room().max(list.measured.len()) {
            self.make_room(list, limit);
        }
    }
}

/// Inserts into an ascending list and drops its last value, in vector instructions and without a branch.
#[inline(always)]
fn insert(ascending: &mut [[i32; 8]], value: i32) {
    let mut carry = 0;
    for block in ascending {
        let old = *block;
        let before = [carry, old[0], old[1], old[2], old[3], old[4], old[5], old[6]];
        for lane in 0..8 {
            block[lane] = before[lane].max(value).min(old[lane]);
        }
        carry = old[7];
    }
}
