//! The leader algorithm (Hartigan 1975): in row order, a row joins the first leader that is within the
//! threshold, or else leads a new cluster.
//!
//! Every choice is that of a plain f64 loop over the columns. A sketch in f32 only rules leaders out.
//! Rows go in batches: all threads try a batch against the earlier leaders, and then one thread tries
//! the rows that found none against each other.

mod sketch;
#[cfg(test)]
mod tests;

use std::ops::Range;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::sketch::{PANEL, Panel, Projection, Sketch};
use super::Clustering;
use super::rows::{Real, Rows, out_of_range};
use crate::learn::simd::{self, Arch};
use crate::learn::{LearnError, Matrix, Progress};

/// The rows of one task, which take turns on a panel of leaders while it is in the first cache.
const STRIP: usize = 96;
/// The bounds on the strips of a batch. Batches grow, since early rows often lead and late ones seldom.
const BATCH: Range<usize> = 4..32;

/// Clusters of a fixed radius, found in one pass over the molecules.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LeaderParams {
    /// The largest Euclidean distance between a molecule and the leader of its cluster.
    #[schemars(range(min = 0))]
    pub threshold: f64,
}

/// Clusters the rows of `features`, in their order.
pub fn leader(
    params: &LeaderParams,
    features: &Matrix,
    progress: &dyn Progress,
) -> Result<Clustering, LearnError> {
    leader_at(simd::level(), params.threshold, features, progress)
}

fn leader_at(
    level: Arch,
    threshold: f64,
    features: &Matrix,
    progress: &dyn Progress,
) -> Result<Clustering, LearnError> {
    let count = features.rows();
    progress.begin(count as u64, "rows");
    let mut clustering =
        Clustering { labels: Vec::with_capacity(count), leaders: Vec::new(), inertia: None };
    if count == 0 {
        return Ok(clustering);
    }
    let (projection, zeros) = (Projection::new(features, threshold), vec![0.0; features.width()]);
    let mut leaders = Leaders { threshold, rows: Vec::new(), panels: Vec::new() };
    while clustering.labels.len() < count {
        let (start, known) = (clustering.labels.len(), leaders.rows.len());
        let end = count.min(start + STRIP * (start / STRIP / 4).clamp(BATCH.start, BATCH.end));
        let try_strip = |first: usize| {
            let rows = Rows::copy(features, &zeros, first..end.min(first + STRIP));
            let sketches = projection.sketch(level, &rows).ok_or_else(out_of_range)?;
            let mut strip = Strip { labels: vec![None; sketches.len()], rows, sketches };
            let members = 0..strip.labels.len();
            level.dispatch(Search { leaders: &leaders, first: 0, strip: &mut strip, members });
            Ok(strip)
        };
        let strips: Result<Vec<Strip>, LearnError> =
            (start..end).into_par_iter().step_by(STRIP).map(try_strip).collect();
        for mut strip in strips? {
            for at in 0..strip.labels.len() {
                level.dispatch(Search {
                    leaders: &leaders,
                    first: known,
                    strip: &mut strip,
                    members: at..at + 1,
                });
                let label = strip.labels[at].unwrap_or_else(|| {
                    clustering.leaders.push(clustering.labels.len() as u32);
                    leaders.push(strip.rows.get(at), &strip.sketches[at])
                });
                clustering.labels.push(label);
            }
        }
        progress.advance((end - start) as u64);
    }
    Ok(clustering)
}

struct Strip {
    rows: Rows<f64>,
    sketches: Vec<Sketch>,
    labels: Vec<Option<u32>>,
}

struct Leaders {
    threshold: f64,
    rows: Vec<Vec<f64>>,
    panels: Vec<Panel>,
}

impl Leaders {
    /// Returns the number of the new leader.
    fn push(&mut self, row: &[f64], sketch: &Sketch) -> u32 {
        let number = self.rows.len();
        self.panels.resize_with(number / PANEL + 1, Panel::new);
        self.panels[number / PANEL].set(number % PANEL, sketch);
        self.rows.push(row.to_vec());
        number as u32
    }

    #[inline(always)]
    fn is_near<S: Simd>(&self, simd: S, leader: usize, row: &[f64]) -> bool {
        let leader = &self.rows[leader];
        let distance = f64::squared_distance(simd, leader, row).sqrt();
        // The order of the sum matters only this close to the threshold; the constant covers underflow.
        let doubt = row.len() as f64 * f64::EPSILON * distance + 1e-150;
        if (distance - self.threshold).abs() > doubt {
            return distance <= self.threshold;
        }
        leader.iter().zip(row).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt() <= self.threshold
    }
}

/// Labels those of a strip's `members` that have no label yet and are near a leader from `first` on.
struct Search<'a> {
    leaders: &'a Leaders,
    first: usize,
    strip: &'a mut Strip,
    members: Range<usize>,
}

impl WithSimd for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { leaders, first, strip, members } = self;
        for (index, panel) in leaders.panels.iter().enumerate().skip(first / PANEL) {
            if strip.labels[members.clone()].iter().all(Option::is_some) {
                return;
            }
            for at in members.clone() {
                let candidates = if strip.labels[at].is_none() {
                    panel.screen(simd, &strip.sketches[at])
                } else {
                    0
                };
                for lane in simd::set_bits(candidates) {
                    let leader = index * PANEL + lane;
                    if (first..leaders.rows.len()).contains(&leader)
                        && leaders.is_near(simd, leader, strip.rows.get(at))
                    {
                        strip.labels[at] = Some(leader as u32);
                        break;
                    }
                }
            }
        }
    }
}
