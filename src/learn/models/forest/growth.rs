//! Grows one tree on a bootstrap sample.

use std::ops::Range;

use rayon::prelude::*;

use super::levels::levels;
use super::split::{Cut, Sample, Splitter};
use super::tree::{Node, Tree};
use super::{ForestParams, blend};
use crate::learn::models::threshold_between;
use crate::learn::random::Rng;
use crate::learn::{Matrix, simd};

fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

struct Feature<'a> {
    column: usize,
    /// In the caller's order of rows.
    values: &'a [f64],
    ranks: Vec<u32>,
}

/// What all trees share.
///
/// Rows are renumbered in order of their target. The rows of a deep node have similar targets, so
/// their ranks then lie close together in memory.
pub struct TrainingSet<'a> {
    features: Vec<Feature<'a>>,
    /// The place of each row among the training rows, and its number in the caller's matrix.
    places: Vec<usize>,
    origins: Vec<usize>,
    target: Vec<f64>,
    levels: Vec<f64>,
}

/// A node that is yet to be split or made a leaf.
struct Bud {
    node: usize,
    samples: Range<usize>,
    depth: usize,
}

impl<'a> TrainingSet<'a> {
    /// `ranks` are those of all the matrix's rows, and `target` has a label for each of `rows`.
    pub fn new(matrix: &Matrix<'a>, ranks: &[Vec<u32>], rows: &[u32], target: &[f64]) -> Self {
        let levels = levels(target);
        let mut places: Vec<usize> = (0..target.len()).collect();
        places.sort_by_key(|&place| levels[place] as i64);
        let origins: Vec<usize> = places.iter().map(|&place| rows[place] as usize).collect();
        let varying = |(column, ranks): (usize, &Vec<u32>)| {
            let ranks = pick(ranks, &origins);
            let varies = ranks.iter().any(|&rank| rank != ranks[0]);
            varies.then(|| Feature { column, values: matrix.column(column), ranks })
        };
        let features = ranks.par_iter().enumerate().filter_map(varying).collect();
        Self {
            features,
            target: pick(target, &places),
            levels: pick(&levels, &places),
            places,
            origins,
        }
    }

    /// The columns that vary in the training rows.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = usize> {
        self.features.iter().map(|feature| feature.column)
    }

    /// Returns the tree, and the squared error that each feature's splits remove.
    pub fn grow(&self, params: &ForestParams, draws: &[u32], mut rng: Rng) -> (Tree, Vec<f64>) {
        let drawn = (0..)
            .zip(pick(draws, &self.places))
            .zip(&self.levels)
            .filter(|((_, weight), _)| *weight > 0);
        let mut samples: Vec<_> =
            drawn.map(|((row, weight), &level)| Sample { row, weight, level }).collect();
        let mut spare = samples.clone();
        let mut splitter = Splitter::new(simd::level(), params.min_leaf);
        let mut deck: Vec<usize> = (0..self.features.len()).collect();
        let tries = params.max_features.of(deck.len());

        let mut gains = vec![0.0; deck.len()];
        let mut nodes = vec![Node::Leaf(0.0)];
        let mut splits = Vec::new();
        let mut buds = vec![Bud { node: 0, samples: 0..samples.len(), depth: 0 }];
        while let Some(Bud { node, samples: range, depth }) = buds.pop() {
            let samples = &mut samples[range.clone()];
            let splittable =
                params.max_depth.is_none_or(|limit| depth < limit) && splitter.begin(samples);
            // Every feature that parts two rows ties, so the first one drawn would win.
            let tries = if samples.len() == 2 { 1 } else { tries };
            let cut = splittable
                .then(|| self.choose(&mut splitter, &mut deck, tries, &mut rng))
                .flatten();
            let Some(cut) = cut else {
                nodes[node] = Node::Leaf(self.mean(samples));
                continue;
            };
            gains[cut.feature] += splitter.error_removed(cut);
            let feature = &self.features[cut.feature];
            let (count, gap) = feature.partition(cut.rank, samples, &mut spare);
            let (left, middle) = (nodes.len(), range.start + count);
            splits.push((node, feature, gap, left as u32));
            nodes.extend([Node::Leaf(0.0); 2]);
            buds.push(Bud { node: left + 1, samples: middle..range.end, depth: depth + 1 });
            buds.push(Bud { node: left, samples: range.start..middle, depth: depth + 1 });
        }
        // Thresholds are looked up together, so that the cache misses overlap.
        for (node, feature, gap, left) in splits {
            nodes[node] = Node::Split {
                column: feature.column as u32,
                threshold: feature.midpoint(gap.map(|row| self.origins[row as usize])),
                left,
            };
        }
        nodes.shrink_to_fit();
        (Tree(nodes), gains)
    }

    /// The best cut of `tries` features drawn without replacement.
    ///
    /// As in scikit-learn, a feature that is constant in the node counts as a try, but the draws go
    /// on until one varies.
    fn choose(
        &self,
        splitter: &mut Splitter,
        deck: &mut [usize],
        tries: usize,
        rng: &mut Rng,
    ) -> Option<Cut> {
        /// Features fetched together.
        const HAND: usize = 12;
        let (mut drawn, mut any_varied) = (0, false);
        while drawn < deck.len() && (drawn < tries || !any_varied) {
            let hand = drawn..drawn + tries.saturating_sub(drawn).clamp(1, HAND);
            drawn = hand.end;
            for place in hand.clone() {
                deck.swap(place, rng.u32(place as u32..deck.len() as u32) as usize);
            }
            any_varied |= splitter.try_features(
                deck[hand].iter().map(|&index| (index, &*self.features[index].ranks)),
            );
        }
        splitter.best()
    }

    fn mean(&self, samples: &[Sample]) -> f64 {
        let mut total = 0;
        samples.iter().fold(0.0, |mean, sample| {
            total += sample.weight;
            blend(
                mean,
                self.target[sample.row as usize],
                f64::from(sample.weight) / f64::from(total),
            )
        })
    }
}

impl Feature<'_> {
    /// Moves the samples of up to `rank` to the front, keeping rows in order so that memory is read
    /// forwards. Returns their number, and the rows on either side of the gap.
    fn partition(
        &self,
        rank: u32,
        samples: &mut [Sample],
        spare: &mut [Sample],
    ) -> (usize, [u32; 2]) {
        let (mut left, mut right) = (0, 0);
        // Ranks with their rows in the low half, so that the nearest on each side needs no branch.
        let (mut below, mut above) = (0, u64::MAX);
        for index in 0..samples.len() {
            let sample = samples[index];
            let own = self.ranks[sample.row as usize];
            let (goes_left, tagged) = (own <= rank, u64::from(own) << 32 | u64::from(sample.row));
            below = below.max(std::hint::select_unpredictable(goes_left, tagged, 0));
            above = above.min(std::hint::select_unpredictable(goes_left, u64::MAX, tagged));
            (samples[left], spare[right]) = (sample, sample);
            left += usize::from(goes_left);
            right += usize::from(!goes_left);
        }
        samples[left..].copy_from_slice(&spare[..right]);
        (left, [below as u32, above as u32])
    }

    fn midpoint(&self, rows: [usize; 2]) -> f64 {
        let [below, above] = rows.map(|row| self.values[row]);
        threshold_between(below, above)
    }
}
