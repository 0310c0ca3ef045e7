//! Exact nearest neighbours by Euclidean distance.
//!
//! So that every squared difference fits in an f64, values below 1e-130 in size count as zero, and
//! values above 1e150 are an error.
//!
//! Every distance that is reported, and every choice between two rows, is that of a plain f64 loop over
//! the columns in order, bit for bit, on any processor and any number of threads. All else only rules
//! pairs out, in exact integer arithmetic and with a proven margin:
//!
//! 1. `points` collapses equal rows into one point.
//! 2. `grid` rounds the points to 16-bit integers and measures how far that moved them.
//! 3. `sketch` projects them on a few leading axes, which can only shorten distances.
//! 4. `boxes` orders them into compact panels. `screen` tests a point against a panel: first by the
//!    panel's box, then by the sketch, then on the whole grid, with the kernels of `tiles` and `lanes`.
//!    `sweep` takes every pair through it once.
//! 5. `shortlist` keeps each point's survivors and decides among them in f64.
//! 6. `search` repeats all this on a finer grid wherever points lie too close for the first one.
//!
//! `within` takes steps 1 to 4 with one limit for all points, and decides every survivor in f64.

mod boxes;
mod grid;
mod lanes;
mod points;
mod screen;
mod search;
mod shortlist;
mod sketch;
mod sweep;
#[cfg(test)]
pub(super) mod tests;
mod tiles;
mod within;

use rayon::prelude::*;

use self::lanes::Level;
use self::points::{Groups, Points};
use self::search::NeighborLists;
pub(crate) use self::within::PairSample;
pub use self::within::{Edge, within};
use super::{LearnError, Matrix, simd};

/// A row, or a group of equal rows, near another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbor {
    /// The number of that row or group.
    pub index: usize,
    /// The squared Euclidean distance to it.
    pub squared_distance: f64,
}

/// The `k` nearest other rows of each row, or all of them if there are fewer.
///
/// Lists go by distance and then by row number. Equal rows are neighbours at distance zero.
pub fn nearest(features: &Matrix, k: usize) -> Result<Vec<Vec<Neighbor>>, LearnError> {
    Ok(Neighborhoods::search(features, k)?.by_row(k))
}

/// About the bytes that a search for `k` neighbours needs: the rows, their grids, and the lists.
pub(crate) fn memory_needed(rows: usize, width: usize, k: usize) -> f64 {
    rows as f64 * (15.0 * width as f64 + 56.0 * k.min(rows) as f64 + 200.0)
}

/// Every pair in which one row is among the `k` nearest of the other, by source and then by target.
pub fn nearest_edges(features: &Matrix, k: usize) -> Result<Vec<Edge>, LearnError> {
    let of_row = |(row, list): (usize, Vec<Neighbor>)| {
        list.into_iter().map(move |near| Edge::new(row, near.index, near.squared_distance))
    };
    let mut edges: Vec<Edge> =
        nearest(features, k)?.into_par_iter().enumerate().flat_map_iter(of_row).collect();
    edges.par_sort_unstable_by_key(Edge::key);
    edges.dedup_by_key(|edge| edge.key());
    Ok(edges)
}

/// The groups of equal rows, and the groups nearest to each.
pub(super) struct Neighborhoods {
    groups: Groups,
    lists: NeighborLists,
}

impl Neighborhoods {
    /// Finds the `k` nearest other groups of each group, and all that tie with the last of them.
    pub fn search(features: &Matrix, k: usize) -> Result<Self, LearnError> {
        Self::search_at(simd::level().into(), features, k)
    }

    fn search_at(level: Level, features: &Matrix, k: usize) -> Result<Self, LearnError> {
        let points = Points::new(level, features)?;
        let lists = NeighborLists::search(level, &points, k);
        Ok(Self { groups: points.into_groups(), lists })
    }

    /// The rows of each group, ascending. Groups are numbered in the order of their first rows.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        (0..self.groups.len()).map(|group| self.groups.rows(group))
    }

    /// The neighbours of a group, by distance and then by group number.
    pub fn around(&self, group: usize) -> &[Neighbor] {
        self.lists.of(group)
    }

    fn by_row(&self, k: usize) -> Vec<Vec<Neighbor>> {
        let of_group = |group| {
            let shared = self.nearest_rows(group, k.saturating_add(1));
            self.groups.rows(group).iter().map(move |&row| {
                let mut others = Vec::with_capacity(shared.len() - 1);
                others.extend(shared.iter().filter(|near| near.index != row).take(k));
                (row, others)
            })
        };
        let mut lists: Vec<_> =
            (0..self.groups.len()).into_par_iter().flat_map_iter(of_group).collect();
        lists.sort_unstable_by_key(|&(row, _)| row);
        lists.into_iter().map(|(_, list)| list).collect()
    }

    /// The `count` rows nearest to a group, its own included.
    fn nearest_rows(&self, group: usize, count: usize) -> Vec<Neighbor> {
        let mut rows = Vec::new();
        for &near in std::iter::once(&Neighbor { index: group, squared_distance: 0.0 })
            .chain(self.around(group))
        {
            rows.extend(
                self.groups
                    .rows(near.index)
                    .iter()
                    .take(count)
                    .map(|&index| Neighbor { index, ..near }),
            );
        }
        sort_by_distance(&mut rows);
        rows.truncate(count);
        rows
    }
}

fn sort_by_distance(list: &mut [Neighbor]) {
    // The bits of non-negative floats sort as the floats do.
    list.sort_unstable_by_key(|near| (near.squared_distance.to_bits(), near.index));
}
