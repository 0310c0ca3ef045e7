//! The search for `k` nearest points, on grids as fine as the points need.
//!
//! A far outlier, or clusters far apart, stretch a grid until whole neighbourhoods share a cell. Points
//! that find themselves so crowded leave the sweep, and are searched again on a grid of their region alone.

use std::ops::Range;

use rayon::prelude::*;

use super::Neighbor;
use super::grid::TASK;
use super::lanes::{LANES, Lanes, Level, flatten};
use super::points::Points;
use super::screen::{CLOSED, Screen};
use super::shortlist::{Crowded, Shortlist, Shortlister};
use super::sweep::sweep;

/// Crowded points within this many steps of one of them share a region. With the longest crowded reach,
/// a region is under half as wide as its grid's radius, so it always leaves some point out.
const REGION_RADIUS: i32 = 1000;

/// For each point, the `k` nearest others and all that tie with the last, by distance and then by number.
pub struct NeighborLists {
    /// The lists that each task found, one after another.
    sheets: Vec<Vec<Neighbor>>,
    /// The sheet of each point's list, and its place there.
    places: Vec<(usize, Range<usize>)>,
}

impl NeighborLists {
    pub fn search(level: Level, points: &Points, k: usize) -> Self {
        let mut lists = Self { sheets: vec![Vec::new()], places: vec![(0, 0..0); points.len()] };
        let k = k.min(points.len().saturating_sub(1));
        if k == 0 {
            return lists;
        }
        let mut regions =
            vec![Region { members: (0..points.len()).collect(), asking: vec![true; points.len()] }];
        while !regions.is_empty() {
            let searched: Vec<_> =
                regions.par_drain(..).map(|region| region.search(level, points, k)).collect();
            for (sheets, finer) in searched {
                sheets.into_iter().for_each(|sheet| lists.add(sheet));
                regions.extend(finer);
            }
        }
        lists
    }

    pub fn of(&self, point: usize) -> &[Neighbor] {
        let (sheet, place) = &self.places[point];
        &self.sheets[*sheet][place.clone()]
    }

    fn add(&mut self, sheet: Sheet) {
        for (point, place) in sheet.places {
            self.places[point] = (self.sheets.len(), place);
        }
        self.sheets.push(sheet.neighbors);
    }
}

/// The lists of some points, and where each point's is.
struct Sheet {
    neighbors: Vec<Neighbor>,
    places: Vec<(usize, Range<usize>)>,
}

/// Points that ask for their neighbours, among points that include all of those.
struct Region {
    members: Vec<usize>,
    asking: Vec<bool>,
}

impl Region {
    /// The lists that this region's grid can settle, and regions for the others.
    fn search(&self, level: Level, points: &Points, k: usize) -> (Vec<Sheet>, Vec<Region>) {
        let screen = Screen::new(level, points, &self.members);
        let placed: Vec<usize> =
            screen.order().iter().map(|&member| self.members[member]).collect();
        let asks = |position: usize| self.asking[screen.order()[position]];
        let mut storage = Shortlist::storage(screen.len(), k);
        let shortlister = Shortlister { points, screen: &screen, placed: &placed, k };

        let guesses = first_guesses(&screen, k);
        let mut lists = Vec::with_capacity(screen.len());
        // The lanes past the last point are padding, and stay closed.
        let mut limits = vec![Lanes::splat(CLOSED); guesses.len()];
        for (position, storage) in storage.chunks_mut(Shortlist::length(k)).enumerate() {
            let (list, limit) = shortlister.open(storage, flatten(&guesses)[position]);
            limits[position / LANES].0[position % LANES] =
                if asks(position) { limit } else { CLOSED };
            lists.push(list);
        }
        sweep(&screen, &shortlister, &mut limits, &mut lists);

        let close = |(task, lists): (usize, &[Shortlist])| {
            let mut sheet =
                Sheet { neighbors: Vec::with_capacity(lists.len() * k), places: Vec::new() };
            let (mut nearest, mut crowded) = (Vec::new(), Vec::new());
            for (position, list) in
                (task * TASK..).zip(lists).filter(|&(position, _)| asks(position))
            {
                if let Err(point) = shortlister.close(position, list, &mut nearest) {
                    crowded.push(point);
                } else {
                    let start = sheet.neighbors.len();
                    sheet.neighbors.extend(&nearest);
                    sheet.places.push((placed[position], start..sheet.neighbors.len()));
                }
            }
            (sheet, crowded)
        };
        let (sheets, crowded): (_, Vec<_>) = lists.par_chunks(TASK).enumerate().map(close).unzip();
        (sheets, finer_regions(&screen, &placed, crowded.into_iter().flatten().collect()))
    }
}

/// Each point's `k`th distance among the points next to it in the screen's order, which spares the sweep
/// the many candidates that an open limit would let in.
fn first_guesses(screen: &Screen, k: usize) -> Vec<Lanes> {
    let window = (4 * k + 72).min(screen.len());
    let guess = |panel: usize| {
        let start =
            (panel * LANES + LANES / 2).saturating_sub(window / 2).min(screen.len() - window);
        screen.kth_distances(panel, start..start + window, k)
    };
    (0..screen.len().div_ceil(LANES))
        .into_par_iter()
        .with_min_len(TASK / LANES)
        .map(guess)
        .collect()
}

/// Covers the `crowded` positions, and everything within their reach, with small regions.
fn finer_regions(screen: &Screen, placed: &[usize], mut crowded: Vec<Crowded>) -> Vec<Region> {
    let mut regions = Vec::new();
    while let Some(leader) = crowded.first() {
        let distances = screen.distances_from(leader.position);
        let mut asking = vec![false; screen.len()];
        let mut radius: f64 = 0.0;
        for Crowded { position, reach } in
            crowded.extract_if(.., |point| distances[point.position] <= REGION_RADIUS.pow(2))
        {
            asking[position] = true;
            radius = radius.max(f64::from(distances[position]).sqrt() + reach);
        }
        let inside =
            (0..screen.len()).filter(|&position| f64::from(distances[position]) <= radius * radius);
        let (members, asking) = inside.map(|position| (placed[position], asking[position])).unzip();
        regions.push(Region { members, asking });
    }
    regions
}
