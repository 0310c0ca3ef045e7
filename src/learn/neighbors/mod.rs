//! Exact nearest neighbours by Euclidean distance.
//!
//! Every distance that is reported, and every choice between two rows, is that of a plain f64 loop over
//! the columns in order, bit for bit, on any processor and any number of threads. All else only rules
//! pairs out, in exact integer arithmetic and with a proven margin:
//!
//! 1. `points` collapses equal rows into one point.
//! 2. `grid` rounds the points to 16-bit integers and measures how far that moved them.
//! 3. `sketch` projects them on a few leading axes, which can only shorten distances.
//! 4. `screen` orders them into compact panels and tests a point against a panel: first by the panel's
//!    box, then by the sketch, then on the whole grid. `sweep` takes every pair through it once.
//! 5. `shortlist` keeps each point's survivors and decides among them in f64.
//! 6. `search` repeats all this on a finer grid wherever points lie too close for the first one.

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

use rayon::prelude::*;

use self::lanes::Level;
use self::points::{Groups, Points};
use super::{LearnError, Matrix, simd};

/// A row, or a group of equal rows, near another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbor {
    pub index: usize,
    pub squared_distance: f64,
}

/// The `k` nearest other rows of each row, or all of them if there are fewer.
///
/// Lists go by distance and then by row number. Equal rows are neighbours at distance zero.
pub fn nearest(features: &Matrix, k: usize) -> Result<Vec<Vec<Neighbor>>, LearnError> {
    Ok(Neighborhoods::search(features, k)?.by_row(k))
}

/// The groups of equal rows, and the groups nearest to each.
pub struct Neighborhoods {
    groups: Groups,
    lists: Vec<Vec<Neighbor>>,
}

impl Neighborhoods {
    /// Finds the `k` nearest other groups of each group, and all that tie with the last of them.
    ///
    /// So that every squared difference fits in an f64, values below 1e-130 in size count as zero, and
    /// values above 1e150 are an error.
    pub fn search(features: &Matrix, k: usize) -> Result<Self, LearnError> {
        Self::search_at(simd::level().into(), features, k)
    }

    fn search_at(level: Level, features: &Matrix, k: usize) -> Result<Self, LearnError> {
        let points = Points::new(level, features)?;
        let lists = search::neighbor_lists(level, &points, k);
        Ok(Self { groups: points.into_groups(), lists })
    }

    /// The rows of each group, ascending. Groups are numbered in the order of their first rows.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        (0..self.groups.len()).map(|group| self.groups.rows(group))
    }

    /// The neighbours of a group, by distance and then by group number.
    pub fn around(&self, group: usize) -> &[Neighbor] {
        &self.lists[group]
    }

    fn by_row(self, k: usize) -> Vec<Vec<Neighbor>> {
        let Self { groups, lists } = self;
        // A row is its own neighbour until the last step, so that its whole group shares one list.
        let with_self = k.saturating_add(1);
        let expand = |(group, list): (usize, Vec<Neighbor>)| {
            let mut rows = Vec::with_capacity(list.len() + 1);
            for near in
                std::iter::once(Neighbor { index: group, squared_distance: 0.0 }).chain(list)
            {
                rows.extend(
                    groups
                        .rows(near.index)
                        .iter()
                        .take(with_self)
                        .map(|&index| Neighbor { index, ..near }),
                );
            }
            sort_by_distance(&mut rows);
            rows.truncate(with_self);
            rows.shrink_to_fit();
            let others = move |&row: &usize| {
                (row, rows.iter().copied().filter(|near| near.index != row).take(k).collect())
            };
            groups.rows(group).iter().map(others)
        };
        in_order(lists.into_par_iter().enumerate().flat_map_iter(expand).collect())
    }
}

fn sort_by_distance(list: &mut [Neighbor]) {
    // The bits of non-negative floats sort as the floats do.
    list.sort_unstable_by_key(|near| (near.squared_distance.to_bits(), near.index));
}

/// Puts each list at its number; the numbers are a permutation.
fn in_order(numbered: Vec<(usize, Vec<Neighbor>)>) -> Vec<Vec<Neighbor>> {
    let mut lists = vec![Vec::new(); numbered.len()];
    for (number, list) in numbered {
        lists[number] = list;
    }
    lists
}
