//! The search for `k` nearest points, on grids as fine as the points need.
//!
//! A far outlier, or clusters far apart, stretch a grid until whole neighbourhoods share a cell. Points
//! that find themselves so crowded leave the sweep, and are searched again on a grid of their region alone.

use rayon::prelude::*;

use super::grid::TASK;
use super::lanes::{LANES, Lanes, Level};
use super::points::Points;
use super::screen::{CLOSED, Screen};
use super::shortlist::{Outcome, Shortlist, Shortlister};
use super::sweep::sweep;
use super::{Neighbor, in_order};

/// Crowded points within this many steps of one of them share a region. With the longest crowded reach,
/// a region is under half as wide as its grid's radius, so it always leaves some point out.
const REGION_RADIUS: i32 = 1000;

/// For each point, the `k` nearest others and all that tie with the last, by distance and then by number.
pub fn neighbor_lists(level: Level, points: &Points, k: usize) -> Vec<Vec<Neighbor>> {
    let k = k.min(points.len().saturating_sub(1));
    if k == 0 {
        return vec![Vec::new(); points.len()];
    }
    let mut regions =
        vec![Region { members: (0..points.len()).collect(), asking: vec![true; points.len()] }];
    let mut lists = Vec::with_capacity(points.len());
    while !regions.is_empty() {
        let searched: Vec<_> =
            regions.par_drain(..).map(|region| region.search(level, points, k)).collect();
        for (found, finer) in searched {
            lists.extend(found);
            regions.extend(finer);
        }
    }
    in_order(lists)
}

/// Points that ask for their neighbours, among points that include all of those.
#[derive(Default)]
struct Region {
    members: Vec<usize>,
    asking: Vec<bool>,
}

impl Region {
    /// The lists that this region's grid can settle, each with its point, and regions for the others.
    fn search(
        &self,
        level: Level,
        points: &Points,
        k: usize,
    ) -> (Vec<(usize, Vec<Neighbor>)>, Vec<Region>) {
        let screen = Screen::new(level, points, &self.members);
        let placed: Vec<usize> =
            screen.order().iter().map(|&member| self.members[member]).collect();
        let asks = |position: usize| self.asking[screen.order()[position]];
        let shortlister = Shortlister { points, screen: &screen, placed: &placed, k };

        let first_guesses = first_guesses(&screen, k);
        let mut limits = vec![Lanes::splat(CLOSED); first_guesses.len()];
        let open = |position: usize| {
            let (panel, lane) = (position / LANES, position % LANES);
            if !asks(position) {
                return Shortlist::default();
            }
            let (list, limit) = shortlister.open(position, first_guesses[panel].0[lane]);
            limits[panel].0[lane] = limit;
            list
        };
        let mut lists: Vec<_> = (0..screen.len()).map(open).collect();
        sweep(&screen, &shortlister, &mut limits, &mut lists);

        let asked = lists
            .par_iter_mut()
            .enumerate()
            .with_min_len(TASK)
            .filter(|&(position, _)| asks(position));
        let outcomes: Vec<_> =
            asked.map(|(position, list)| (position, shortlister.close(list))).collect();
        let (mut found, mut crowded) = (Vec::new(), Vec::new());
        for (position, outcome) in outcomes {
            match outcome {
                Outcome::Found(list) => found.push((placed[position], list)),
                Outcome::Crowded { reach } => crowded.push((position, reach)),
            }
        }
        (found, finer_regions(&screen, &placed, crowded))
    }
}

/// Each point's `k`th distance among the points next to it in the screen's order, which spares the sweep
/// the many candidates that an open limit would let in.
fn first_guesses(screen: &Screen, k: usize) -> Vec<Lanes> {
    let window = (4 * k + 88).min(screen.len());
    let guess = |panel: usize| {
        let start =
            (panel * LANES + LANES / 2).saturating_sub(window / 2).min(screen.len() - window);
        screen.kth_distances(panel, &(start..start + window).collect::<Vec<_>>(), k)
    };
    (0..screen.len().div_ceil(LANES))
        .into_par_iter()
        .with_min_len(TASK / LANES)
        .map(guess)
        .collect()
}

/// Covers the `crowded` positions, and everything within their reach, with small regions.
fn finer_regions(screen: &Screen, placed: &[usize], mut crowded: Vec<(usize, f64)>) -> Vec<Region> {
    let mut regions = Vec::new();
    while let Some(&(leader, _)) = crowded.first() {
        let distances = screen.distances_from(leader);
        let mut asking = vec![false; screen.len()];
        let mut radius: f64 = 0.0;
        for (position, reach) in
            crowded.extract_if(.., |(position, _)| distances[*position] <= REGION_RADIUS.pow(2))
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
