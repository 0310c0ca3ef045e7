//! The search for `k` nearest points, on grids as fine as the points need.
//!
//! A far outlier, or clusters far apart, stretch a grid until whole neighbourhoods share a cell. Points
//! that find themselves so crowded leave the sweep, and are searched again on a grid of their region alone.

use std::ops::Range;

use rayon::prelude::*;

use super::Neighbor;
use super::grid::{Outliers, TASK};
use super::lanes::{LANES, Lanes, Level};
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

impl Sheet {
    /// Closes the shortlists at some positions, and sets aside the points that turn out to be crowded.
    fn fill<'a>(
        shortlister: &Shortlister,
        lists: impl Iterator<Item = (usize, &'a Shortlist<'a>)>,
    ) -> (Self, Vec<Crowded>) {
        let mut sheet =
            Self { neighbors: Vec::with_capacity(TASK * shortlister.k), places: Vec::new() };
        let (mut nearest, mut crowded) = (Vec::new(), Vec::new());
        for (position, list) in lists {
            if let Err(point) = shortlister.close(position, list, &mut nearest) {
                crowded.push(point);
            } else {
                let start = sheet.neighbors.len();
                sheet.neighbors.extend(&nearest);
                sheet.places.push((shortlister.placed[position], start..sheet.neighbors.len()));
            }
        }
        sheet.neighbors.shrink_to_fit();
        (sheet, crowded)
    }
}

/// Points that ask for their neighbours, among points that include all of those.
struct Region {
    members: Vec<usize>,
    asking: Vec<bool>,
}

impl Region {
    /// The lists that this region's grid can settle, and regions for the others.
    fn search(&self, level: Level, points: &Points, k: usize) -> (Vec<Sheet>, Vec<Region>) {
        let screen = Screen::new(level, points, &self.members, Outliers::Kept);
        let placed: Vec<usize> =
            screen.order().iter().map(|&member| self.members[member]).collect();
        let shortlister = Shortlister { points, screen: &screen, placed: &placed, k };
        let guesses = first_guesses(&screen, k);
        let mut asking: Vec<bool> =
            screen.order().iter().map(|&member| self.asking[member]).collect();
        let mut crowded = shortlister.hopeless(
            guesses.iter().copied().enumerate().filter(|&(position, _)| asking[position]),
        );
        crowded.iter().for_each(|point| asking[point.position] = false);

        // The lanes past the last point are padding, and stay closed.
        let mut limits = vec![Lanes::splat(CLOSED); screen.len().div_ceil(LANES)];
        let mut storage = Shortlist::storage(screen.len(), k);
        let open = |(position, storage): (usize, _)| {
            let (list, limit) = shortlister.open(storage, guesses[position]);
            limits[position / LANES].0[position % LANES] =
                if asking[position] { limit } else { CLOSED };
            list
        };
        let mut lists: Vec<_> =
            storage.chunks_mut(Shortlist::length(k)).enumerate().map(open).collect();
        sweep(&screen, &shortlister, &mut limits, &mut lists);

        let close = |(task, lists): (usize, &[Shortlist])| {
            Sheet::fill(
                &shortlister,
                (task * TASK..).zip(lists).filter(|&(position, _)| asking[position]),
            )
        };
        let (sheets, gave_up): (_, Vec<_>) = lists.par_chunks(TASK).enumerate().map(close).unzip();
        crowded.extend(gave_up.into_iter().flatten());
        (sheets, finer_regions(&screen, &placed, crowded))
    }
}

/// Each point's `k`th distance among the points next to it in the screen's order, which spares the sweep
/// the many candidates that an open limit would let in.
fn first_guesses(screen: &Screen, k: usize) -> Vec<i32> {
    let window = (4 * k + 72).min(screen.len());
    let guess = |panel: usize| {
        let start =
            (panel * LANES + LANES / 2).saturating_sub(window / 2).min(screen.len() - window);
        screen.kth_distances(panel, start..start + window, k).0
    };
    let panels = (0..screen.len().div_ceil(LANES)).into_par_iter().with_min_len(TASK / LANES);
    let mut guesses = panels.map(guess).collect::<Vec<_>>().into_flattened();
    guesses.truncate(screen.len());
    guesses
}

/// Covers the `crowded` positions, and everything within their reach, with small regions.
fn finer_regions(screen: &Screen, placed: &[usize], mut crowded: Vec<Crowded>) -> Vec<Region> {
    // Starting from the centre keeps the bulk of the points in one region.
    crowded.sort_by_key(|point| screen.distance_from_centre(point.position));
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
