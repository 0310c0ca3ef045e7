//! Rules out pairs of points that are farther apart than the limits of both.
//!
//! Points are known here by their position in a k-d order, and a limit is a squared distance on the grid.

use std::ops::Range;

use rayon::prelude::*;

use super::boxes::{self, BOX_AXES, Bounds};
use super::grid::{Fineness, Grid, Outliers, TASK};
use super::lanes::{Kernel, LANES, Lanes, Level, SET_BITS, flatten, vectorized};
use super::points::Points;
use super::sketch::{self, AXIS_STEP};
use super::tiles::{BATCH, Panels};

/// The limit of a point that wants no neighbours.
pub const CLOSED: i32 = -1;
/// The most panels that are tested against another together, few enough to stay in the cache.
pub const BLOCK: usize = 16;
/// With fewer columns, a pass over the sketch costs about what it saves.
const SKETCHED_WIDTH: usize = 48;
/// With fewer points, finding the sketch's axes costs more than it saves. Tests, which are small, take both ways.
const SKETCHED_POINTS: usize = if cfg!(test) { 30 } else { 400 };

pub struct Screen {
    level: Level,
    /// For each position, its place among the members.
    order: Vec<usize>,
    whole: Panels,
    sketch: Panels,
    sketch_pays: bool,
    boxes: Vec<Bounds>,
    fineness: Fineness,
    sketch_slack: f64,
}

/// A point that may be near some points of a panel.
pub struct Hit {
    pub distances: [i32; LANES],
    pub position: usize,
    /// The lanes within the point's own limit.
    pub wanted: u16,
    /// The lanes that have the point within their limits.
    pub wanting: u16,
}

/// The points of a block that pass each test.
pub struct Survivors {
    boxed: Positions,
    sketched: Positions,
    hits: Vec<Hit>,
}

impl Survivors {
    pub fn new() -> Self {
        Self {
            boxed: Positions::NONE,
            sketched: Positions::NONE,
            hits: Vec::with_capacity(BLOCK * LANES),
        }
    }
}

/// An ascending list that is filled without branches, which the tests would make unpredictable: every
/// entry is written, and only those that pass are counted.
struct Positions {
    /// Room for a block and for entries that are written ahead; a power of two, to spare bounds checks.
    entries: [u32; 2 * BLOCK * LANES],
    count: usize,
}

impl Positions {
    const NONE: Self = Self { entries: [0; _], count: 0 };

    #[inline(always)]
    fn push_if(&mut self, passes: bool, position: usize) {
        self.entries[self.count % self.entries.len()] = position as u32;
        self.count += usize::from(passes);
    }

    #[inline(always)]
    fn push_lanes(&mut self, panel: usize, lanes: u16) {
        for (start, bits) in [panel * LANES, panel * LANES + 8].into_iter().zip(lanes.to_le_bytes())
        {
            let positions = SET_BITS[usize::from(bits)].map(|lane| start as u32 + lane);
            self.entries[self.count..][..8].copy_from_slice(&positions);
            self.count += bits.count_ones() as usize;
        }
    }

    /// Empties the list in batches. Copies of the last position fill the last batch, so whatever passes
    /// the next test may end in repeats.
    #[inline(always)]
    fn take_batches(&mut self) -> impl Iterator<Item = [usize; BATCH]> {
        let mut count = std::mem::take(&mut self.count);
        while count > 1 && self.entries[count - 1] == self.entries[count - 2] {
            count -= 1;
        }
        let last = self.entries[count.saturating_sub(1)];
        self.entries[count..][..BATCH].fill(last);
        self.entries.as_chunks::<BATCH>().0[..count.div_ceil(BATCH)]
            .iter()
            .map(|batch| batch.map(|position| position as usize))
    }
}

impl Screen {
    /// Prepares `members`, which are at least two.
    pub fn new(level: Level, points: &Points, members: &[usize], outliers: Outliers) -> Self {
        let (grid, fineness) = Grid::round(level, points, members, outliers);
        let sketched = grid.width() >= SKETCHED_WIDTH && grid.len() >= SKETCHED_POINTS;
        let axes = if sketched {
            (grid.width() / 5).clamp(16, 64).next_multiple_of(AXIS_STEP)
        } else {
            BOX_AXES
        };
        let sketch = sketch::project(level, &grid, axes);

        let (order, boxes) = boxes::order_into_panels(&sketch);
        let (whole, sketch) =
            (Panels::ordered(level, &grid, &order), Panels::ordered(level, &sketch, &order));
        let inertia = |panels: &Panels| panels.norms().iter().copied().map(i64::from).sum::<i64>();
        let sketch_pays = sketched && 2 * inertia(&sketch) > inertia(&whole);
        Self {
            level,
            order,
            whole,
            sketch,
            sketch_pays,
            boxes,
            fineness,
            sketch_slack: sketch::slack(axes),
        }
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// In steps, the most by which a distance on the grid can differ from that in f64.
    pub fn slack(&self) -> f64 {
        self.fineness.slack
    }

    pub fn steps_a_unit(&self) -> f64 {
        self.fineness.steps_a_unit
    }

    /// The limit that lets through every pair within `steps` of each other on the grid.
    #[inline(always)]
    pub fn limit(&self, steps: f64) -> i32 {
        (steps + self.sketch_slack).powi(2) as i32
    }

    /// The squared distance from the box around some panels to that around others.
    pub fn gap(&self, left: Range<usize>, right: Range<usize>) -> i32 {
        let [left, right] =
            [left, right].map(|panels| Bounds::around(self.boxes[panels].iter().copied()));
        left.gap(&right)
    }

    /// Squared, on the grid.
    pub fn distance_from_centre(&self, position: usize) -> i32 {
        self.whole.norms()[position]
    }

    /// The squared distances on the grid from one position to all.
    pub fn distances_from(&self, position: usize) -> Vec<i32> {
        let panels = (0..self.boxes.len()).into_par_iter().with_min_len(TASK);
        let measure = |panel| {
            vectorized!(self.level, |simd| self.whole.tile(panel).distances(simd, [position; _])[0]
                .0)
        };
        let mut distances = panels.map(measure).collect::<Vec<_>>().into_flattened();
        distances.truncate(self.len());
        distances
    }

    /// For each point of a panel, a squared distance on the grid that `k` others are within, judged from
    /// more than `k` `positions`.
    pub fn kth_distances(&self, panel: usize, positions: Range<usize>, k: usize) -> Lanes {
        // One rank more is kept for the point itself.
        let mut least = vec![Lanes::splat(i32::MAX); k + 1];
        vectorized!(self.level, |simd| for first in positions.clone().step_by(BATCH) {
            let batch = std::array::from_fn(|index| (first + index).min(positions.end - 1));
            let mut rising = self.whole.tile(panel).distances(simd, batch);
            for (position, distances) in (first..).zip(&mut rising) {
                *distances = distances
                    .max(simd, Lanes::splat(if position < positions.end { 0 } else { i32::MAX }));
            }
            for rank in &mut least {
                for distances in &mut rising {
                    (*rank, *distances) = (rank.min(simd, *distances), rank.max(simd, *distances));
                }
            }
        });
        least[k]
    }

    /// Tests the points of the panels from `first` on, which have `limits`, against `panel`. Each pair
    /// is reported from its earlier position only.
    #[inline(always)]
    pub fn hits<'a, K: Kernel>(
        &self,
        simd: K,
        (first, limits): (usize, &[Lanes]),
        (panel, panel_limits): (usize, Lanes),
        survivors: &'a mut Survivors,
    ) -> &'a [Hit] {
        let Survivors { boxed, sketched, hits } = survivors;
        let (sketch, whole) = (self.sketch.tile(panel), self.whole.tile(panel));
        let limit_of = |position: usize| Lanes::splat(flatten(limits)[position - first * LANES]);
        let widest = Lanes::splat(panel_limits.0.into_iter().fold(CLOSED, i32::max));

        let bounds = self.boxes[panel];
        for (other, &limits) in (first..).zip(limits) {
            let gaps = bounds.gaps(simd, self.sketch.panel(other));
            boxed.push_lanes(
                other,
                gaps.at_most(simd, limits.max(simd, widest)) & self.occupied(other),
            );
        }

        let mut positions = boxed;
        if self.sketch_pays {
            for batch in positions.take_batches() {
                let all = sketch.distances(simd, batch);
                for (index, position) in batch.into_iter().enumerate() {
                    sketched.push_if(
                        all[index].any_at_most(simd, limit_of(position).max(simd, panel_limits)),
                        position,
                    );
                }
            }
            positions = sketched;
        }

        hits.clear();
        let (occupied, mut previous) = (self.occupied(panel), usize::MAX);
        for batch in positions.take_batches() {
            let all = whole.distances(simd, batch);
            for (index, position) in batch.into_iter().enumerate() {
                let distances = all[index];
                let later =
                    (u32::MAX << (position + 1).saturating_sub(panel * LANES)) as u16 & occupied;
                let wanted = distances.at_most(simd, limit_of(position)) & later;
                let wanting = distances.at_most(simd, panel_limits) & later;
                hits.push(Hit { distances: distances.0, position, wanted, wanting });
                hits.truncate(
                    hits.len() - usize::from((wanted | wanting == 0) | (position == previous)),
                );
                previous = position;
            }
        }
        hits
    }

    /// A bit for each lane of a panel that is not padding.
    #[inline(always)]
    fn occupied(&self, panel: usize) -> u16 {
        u16::MAX >> ((panel + 1) * LANES).saturating_sub(self.len())
    }
}
