//! All pairs of rows that are nearer than a threshold.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Neighbor;
use super::grid::Outliers;
use super::lanes::{Kernel, LANES, Lanes, Level, vectorized};
use super::points::Points;
use super::screen::{CLOSED, Screen};
use super::sweep::{Collector, sweep};
use crate::learn::{LearnError, Matrix, Seed, simd};

/// Candidates that a point collects before it measures them: a whole number of the kernel's batches.
const PENDING: usize = 48;

/// Two rows, the lower first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// The lower row number.
    pub source: u32,
    /// The higher row number.
    pub target: u32,
    /// The Euclidean distance, not squared.
    pub distance: f64,
}

impl Edge {
    pub(super) fn new(a: usize, b: usize, squared_distance: f64) -> Self {
        Self { source: a.min(b) as u32, target: a.max(b) as u32, distance: squared_distance.sqrt() }
    }

    pub(super) fn key(&self) -> u64 {
        u64::from(self.source) << 32 | u64::from(self.target)
    }
}

/// Every pair whose distance is below `threshold`, by source and then by target.
pub fn within(features: &Matrix, threshold: f64) -> Result<Vec<Edge>, LearnError> {
    within_at(simd::level().into(), features, threshold)
}

pub(super) fn within_at(
    level: Level,
    features: &Matrix,
    threshold: f64,
) -> Result<Vec<Edge>, LearnError> {
    let points = Points::new(level, features)?;
    if threshold.is_nan() || threshold <= 0.0 {
        // Not even equal rows are nearer than this.
        return Ok(Vec::new());
    }
    let (near, groups) = (near_points(level, &points, threshold), points.into_groups());
    let of_point = |(point, near): (usize, Vec<Neighbor>)| {
        let rows = groups.rows(point);
        let mut edges = Vec::with_capacity(near.len());
        for (index, &row) in rows.iter().enumerate() {
            edges.extend(rows[..index].iter().map(|&equal| Edge::new(row, equal, 0.0)));
            for other in &near {
                let edge = |&to: &usize| Edge::new(row, to, other.squared_distance);
                edges.extend(groups.rows(other.index).iter().map(edge));
            }
        }
        edges
    };
    let mut edges: Vec<Edge> = near.into_par_iter().flat_map_iter(of_point).collect();
    edges.par_sort_unstable_by_key(Edge::key);
    Ok(edges)
}

/// Each point with some of those near it, so that every pair comes once.
fn near_points(level: Level, points: &Points, threshold: f64) -> Vec<(usize, Vec<Neighbor>)> {
    let members: Vec<usize> = (0..points.len()).collect();
    if members.len() < 2 {
        return members.into_iter().map(|point| (point, Vec::new())).collect();
    }
    let screen = Screen::new(level, points, &members, Outliers::DrawnIn);
    let limit = screen.limit(threshold * screen.steps_a_unit() + screen.slack());
    // The lanes past the last point are padding, and stay closed.
    let open = |position| if position < screen.len() { limit } else { CLOSED };
    let panel = |panel: usize| Lanes(std::array::from_fn(|lane| open(panel * LANES + lane)));
    let mut limits: Vec<Lanes> = (0..screen.len().div_ceil(LANES)).map(panel).collect();
    let mut lists: Vec<Found> = members.iter().map(|_| Found::default()).collect();
    let gatherer = Gatherer { points, placed: screen.order(), threshold };
    sweep(&screen, &gatherer, &mut limits, &mut lists);
    let close = |(position, mut found): (usize, Found)| {
        vectorized!(level, |simd| gatherer.settle(simd, position, &mut found));
        (gatherer.placed[position], found.list)
    };
    lists.into_par_iter().enumerate().map(close).collect()
}

#[derive(Default)]
struct Found {
    list: Vec<Neighbor>,
    /// So many at the start of the list are known to be near. The others are candidates.
    settled: usize,
}

struct Gatherer<'a> {
    points: &'a Points,
    /// The point at each position.
    placed: &'a [usize],
    threshold: f64,
}

impl Gatherer<'_> {
    #[inline(always)]
    fn settle<K: Kernel>(&self, simd: K, position: usize, found: &mut Found) {
        self.points.measure(simd, self.placed[position], &mut found.list[found.settled..]);
        let is_far = |near: &mut Neighbor| near.squared_distance.sqrt() >= self.threshold;
        found.list.extract_if(found.settled.., is_far).for_each(drop);
        found.settled = found.list.len();
    }
}

impl Collector for Gatherer<'_> {
    type State = Found;

    #[inline(always)]
    fn offer<K: Kernel>(
        &self,
        simd: K,
        position: usize,
        found: &mut Found,
        _: &mut i32,
        (other, _): (usize, i32),
    ) {
        if position < other {
            found.list.push(Neighbor { index: self.placed[other], squared_distance: 0.0 });
            if found.list.len() - found.settled == PENDING {
                self.settle(simd, position, found);
            }
        }
    }
}

/// The distances of some random pairs of rows, from which to tell how many edges a threshold gives.
pub struct PairSample {
    squared_distances: Vec<f64>,
    all_pairs: f64,
}

impl PairSample {
    /// A graph that fills the memory has a mean degree in the hundreds, so as many pairs as rows
    /// hold hundreds of its edges.
    pub fn draw(features: &Matrix) -> Self {
        let (rows, mut rng) = (features.rows(), Seed::new(0).rng());
        let count = if rows < 2 { 0 } else { rows.max(1000) };
        let pairs: Vec<(usize, usize)> =
            (0..count).map(|row| (row % rows, (row + rng.usize(1..rows)) % rows)).collect();
        let mut squared_distances = vec![0.0; count];
        let share = count.div_ceil(rayon::current_num_threads()).max(1);
        squared_distances.par_chunks_mut(share).zip(pairs.par_chunks(share)).for_each(
            |(sums, pairs)| {
                for column in features.columns() {
                    sums.iter_mut()
                        .zip(pairs)
                        .for_each(|(sum, &(a, b))| *sum += (column[a] - column[b]).powi(2));
                }
            },
        );
        Self { squared_distances, all_pairs: rows as f64 * (rows as f64 - 1.0) / 2.0 }
    }

    /// About how many pairs of all the rows are nearer than `threshold`.
    pub fn edges_within(&self, threshold: f64) -> f64 {
        let near = self.squared_distances.iter().filter(|squared| squared.sqrt() < threshold);
        self.all_pairs * near.count() as f64 / self.squared_distances.len().max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::random::normal;

    fn plain(features: &Matrix, threshold: f64) -> Vec<Edge> {
        let pairs =
            (0..features.rows()).flat_map(|a| (a + 1..features.rows()).map(move |b| (a, b)));
        let squared = |a: usize, b: usize| {
            features
                .columns()
                .iter()
                .map(|column| (column[a] - column[b]).powi(2))
                .fold(0.0, |sum, term| sum + term)
        };
        pairs
            .map(|(a, b)| Edge::new(a, b, squared(a, b)))
            .filter(|edge| edge.distance < threshold)
            .collect()
    }

    #[test]
    fn edges_equal_a_plain_search_with_ties_repeats_and_outliers() {
        for seed in 0..60 {
            let mut rng = Seed::new(seed).rng();
            let (rows, width) = (rng.usize(1..400), [1, 3, 20, 70][rng.usize(..4)]);
            let (whole, offset) = (rng.bool(), [0.0, 1e7][rng.usize(..2)]);
            let mut value = |row: usize| {
                let far = if seed % 3 == 0 && row % 50 < 3 { 1e5 } else { 0.0 };
                offset + far + if whole { f64::from(rng.u8(..3)) } else { normal(&mut rng) }
            };
            let columns: Vec<Vec<f64>> =
                (0..width).map(|_| (0..rows).map(&mut value).collect()).collect();
            let features = Matrix::from_columns(&columns);
            for threshold in [f64::NAN, 0.0, 1e-9, 1.0, f64::from(width).sqrt(), 1e12] {
                let expected = plain(&features, threshold);
                for level in simd::levels() {
                    assert!(
                        within_at(level.into(), &features, threshold).unwrap() == expected,
                        "seed {seed} at {threshold}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_sample_tells_the_number_of_edges() {
        let mut rng = Seed::new(1).rng();
        let columns = [(0..3000).map(|_| rng.f64()).collect()];
        let features = Matrix::from_columns(&columns);
        let ratio =
            PairSample::draw(&features).edges_within(0.1) / plain(&features, 0.1).len() as f64;
        assert!((0.85..1.15).contains(&ratio), "{ratio}");
    }
}
