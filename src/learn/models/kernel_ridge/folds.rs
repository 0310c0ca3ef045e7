//! Cross-validation in which folds share their distances and most of their factorisation.
//!
//! Kernel ridge predicts the mean of a Gaussian process, which can be conditioned on rows in any order.
//! The folds are halved again and again, and each half is conditioned on the other. A fold's predictions
//! are at the end of a path on which no row of its own is ever conditioned on, and folds that start on
//! the same path share it. Ten folds cost about as much as three separate ones.

use std::ops::Range;
use std::sync::Arc;

use faer::Mat;
use rayon::prelude::*;

use super::distances::all_pairs;
use super::pairwise::Pairwise;
use super::tuning::with_best_setting;
use super::{KernelRidgeParams, Setting};
use crate::learn::linalg::{Singular, eliminate, solve};
use crate::learn::sharing::Sharing;
use crate::learn::stats::mean;
use crate::learn::{LearnError, Matrix};

/// With so few folds, a factorisation for each takes fewer operations than shared halves do.
const NOT_WORTH_HALVING: usize = 4;

/// Predicts the rows of `fold`. `assignment` has every row's fold, and `target` the labels of all other rows.
pub fn predict_fold(
    params: &KernelRidgeParams,
    features: &Matrix,
    (assignment, fold): (&[u32], u32),
    target: &[f64],
    sharing: &dyn Sharing,
) -> Result<(Setting, Vec<f64>), LearnError> {
    let distances = sharing.get(&params.kernel, || {
        let distances = all_pairs(features, params.kernel);
        let bytes = distances.bytes();
        (distances, bytes)
    });
    let training: Vec<u32> =
        (0..assignment.len() as u32).filter(|&row| assignment[row as usize] != fold).collect();
    let mut labels = vec![f64::NAN; assignment.len()];
    training.iter().zip(target).for_each(|(&row, &label)| labels[row as usize] = label);
    with_best_setting(params, &distances, &training, target, |setting| {
        let path = Path { setting, distances: &distances, assignment, labels: &labels, sharing };
        let centre = mean(target);
        Ok(path
            .follow(fold)?
            .into_iter()
            .map(|[of_labels, of_ones]| centre + (of_labels - centre * of_ones))
            .collect())
    })
}

/// What a row's label, and a label of 1, are predicted as. Each fold combines the two with its own mean.
type Means = [f64; 2];

/// What is known about the rows of some folds, given all other rows.
struct Belief {
    /// By row number.
    means: Vec<Means>,
    covariance: Pairwise,
}

impl Belief {
    fn bytes(&self) -> usize {
        size_of_val(&self.means[..]) + self.covariance.bytes()
    }
}

struct Path<'a> {
    setting: Setting,
    distances: &'a Pairwise,
    assignment: &'a [u32],
    /// NaN for the held-out rows.
    labels: &'a [f64],
    sharing: &'a dyn Sharing,
}

impl Path<'_> {
    fn follow(&self, fold: u32) -> Result<Vec<Means>, Singular> {
        let mut folds = 0..self.assignment.iter().max().map_or(0, |last| last + 1);
        let mut known: Option<Arc<Result<Belief, Singular>>> = None;
        loop {
            let prior = known.as_deref().map(Result::as_ref).transpose().map_err(|_| Singular)?;
            if folds.len() <= NOT_WORTH_HALVING {
                let is_held_out = |&row: &u32| self.assignment[row as usize] == fold;
                let (held_out, given): (Vec<_>, Vec<_>) =
                    self.rows(&folds).into_iter().partition(is_held_out);
                return self.predict(prior, &given, &held_out);
            }
            let middle = folds.start.midpoint(folds.end);
            let halves = (folds.start..middle, middle..folds.end);
            let (kept, given) = if fold < middle { halves } else { (halves.1, halves.0) };
            let is_outside = |(fold, _): &(&u32, &f64)| !kept.contains(fold);
            let outside: Vec<f64> = self
                .assignment
                .iter()
                .zip(self.labels)
                .filter(is_outside)
                .map(|(_, &label)| label)
                .collect();
            known =
                Some(self.sharing.get(&(self.setting, self.assignment, &kept, outside), || {
                    let belief = self.condition(prior, &self.rows(&given), &self.rows(&kept));
                    let bytes = belief.as_ref().map_or(0, Belief::bytes);
                    (belief, bytes)
                }));
            folds = kept;
        }
    }

    fn rows(&self, folds: &Range<u32>) -> Vec<u32> {
        (0..self.assignment.len() as u32)
            .filter(|&row| folds.contains(&self.assignment[row as usize]))
            .collect()
    }

    /// The covariance among `rows`, above two rows with what the prior leaves unexplained in the first `given`.
    fn system(&self, prior: Option<&Belief>, rows: &[u32], given: usize) -> Mat<f64> {
        let mut system = match prior {
            Some(prior) => prior.covariance.lower_triangle(rows, 2, |_| {}),
            None => self.setting.matrix(self.distances, rows, 2),
        };
        for (index, &row) in rows[..given].iter().enumerate() {
            let means = prior_means(prior, row);
            system[(rows.len(), index)] = self.labels[row as usize] - means[0];
            system[(rows.len() + 1, index)] = 1.0 - means[1];
        }
        system
    }

    fn condition(
        &self,
        prior: Option<&Belief>,
        given: &[u32],
        kept: &[u32],
    ) -> Result<Belief, Singular> {
        let mut system = self.system(prior, &[given, kept].concat(), given.len());
        eliminate(system.as_mut(), given.len())?;
        let rest = system.get(given.len().., given.len()..);
        let mut means = vec![[0.0; 2]; self.assignment.len()];
        for (index, &row) in kept.iter().enumerate() {
            means[row as usize] =
                [0, 1].map(|side| prior_means(prior, row)[side] - rest[(kept.len() + side, index)]);
        }
        let mut covariance = rest.get(..kept.len(), ..).to_owned();
        covariance.copy_from_strict_triangular_upper(rest.get(..kept.len(), ..).transpose());
        Ok(Belief { means, covariance: Pairwise::new(kept, covariance) })
    }

    /// The last step needs no covariance, only the weights of the `given` rows.
    fn predict(
        &self,
        prior: Option<&Belief>,
        given: &[u32],
        held_out: &[u32],
    ) -> Result<Vec<Means>, Singular> {
        let weights = solve(self.system(prior, given, given.len()).as_mut())?;
        let predict = |&row: &u32| {
            let mut covariances = vec![0.0; given.len()];
            prior.map_or(self.distances, |prior| &prior.covariance).gather(
                row,
                given,
                &mut covariances,
            );
            if prior.is_none() {
                self.setting.to_similarities(&mut covariances);
            }
            let explained = |side: usize| {
                covariances.iter().zip(weights.col_as_slice(side)).map(|(a, b)| a * b).sum::<f64>()
            };
            [0, 1].map(|side| prior_means(prior, row)[side] + explained(side))
        };
        Ok(held_out.par_iter().map(predict).collect())
    }
}

fn prior_means(prior: Option<&Belief>, row: u32) -> Means {
    prior.map_or([0.0; 2], |prior| prior.means[row as usize])
}
