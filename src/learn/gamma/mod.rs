//! The Gamma test (Stefánsson, Končar and Jones 1997): how much of a target's variance no smooth
//! function of the features can explain.
//!
//! Two rules make the result independent of row order. Rows at distance zero are left out of a row's
//! neighbours. Rows that tie in distance share their mean squared target difference at each rank that
//! they occupy, and those past the last rank count towards that mean.

#[cfg(test)]
mod tests;

use rayon::prelude::*;

use super::matrix::is_constant;
use super::neighbors::{Neighbor, Neighborhoods};
use super::stats::{mean, sample_variance};
use super::{LearnError, Matrix, Progress, Seed};

/// Fixed, so that sums do not depend on the number of threads.
const GROUPS_PER_TASK: usize = 512;

/// The line `gamma(k) = gamma + gradient * delta(k)` through the curve.
#[derive(Clone, Debug, PartialEq)]
pub struct GammaTest {
    /// The estimated variance of the noise, in the target's unit squared.
    pub gamma: f64,
    /// The slope of the line, which is steeper for a rougher function.
    pub gradient: f64,
    /// `gamma` over the target's variance (with n - 1).
    pub v_ratio: f64,
    /// The standard error of the regression, as winGamma reports it; zero with two neighbours.
    pub standard_error: f64,
    /// A point for each rank, from the nearest neighbour on.
    pub curve: Vec<CurvePoint>,
    /// The number of rows that have another row at distance zero.
    pub duplicates: usize,
}

/// Means over all rows, each taken with its neighbour of one rank.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CurvePoint {
    /// The squared distance.
    pub delta: f64,
    /// Half the squared difference of the targets.
    pub gamma: f64,
}

/// Runs the test with `neighbors` ranks.
///
/// # Panics
/// If `target` does not have a value for each row.
pub fn gamma_test(
    features: &Matrix,
    target: &[f64],
    neighbors: usize,
) -> Result<GammaTest, LearnError> {
    assert_eq!(features.rows(), target.len());
    check_testable(target, neighbors)?;
    let neighborhoods = Neighborhoods::search(features, neighbors)?;
    let sizes = || neighborhoods.groups().map(<[usize]>::len);
    if sizes().len() == 1 {
        return Err(LearnError::NoVaryingFeature);
    }
    let outside_largest_group = target.len() - sizes().max().unwrap_or(0);
    if outside_largest_group < neighbors {
        // The members of the largest group are one point, with only the others for neighbours.
        return Err(too_few_rows(outside_largest_group + 1, neighbors));
    }

    let curve = curve(&neighborhoods, target, neighbors);
    let Line { intercept: gamma, gradient, standard_error } = Line::through(&curve);
    let v_ratio = gamma / sample_variance(target);
    if ![v_ratio, gradient, standard_error].iter().all(|value| value.is_finite()) {
        return Err(LearnError::Numerical {
            cause: "the Gamma test's squared differences are too large or too small to hold".into(),
            remedy: "scale the features with a `zscore` stage, or give the target in another unit",
        });
    }
    let duplicates = sizes().filter(|&size| size > 1).sum();
    Ok(GammaTest { gamma, gradient, v_ratio, standard_error, curve, duplicates })
}

/// The M-test: the Gamma test on `steps` growing prefixes of the shuffled rows, with their sizes.
/// Gamma levels off once there are enough rows.
///
/// The last entry is the test of all rows. Smaller prefixes that cannot be tested are left out.
pub fn m_test(
    features: &Matrix,
    target: &[f64],
    neighbors: usize,
    steps: usize,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Vec<(usize, GammaTest)>, LearnError> {
    let rows = features.rows();
    let steps = steps.min(rows).max(1);
    progress.begin(steps as u64, "sample sizes");
    let whole = gamma_test(features, target, neighbors)?;
    progress.advance(1);

    let mut order: Vec<usize> = (0..rows).collect();
    seed.rng().shuffle(&mut order);
    let shuffled = |values: &[f64]| -> Vec<f64> { order.iter().map(|&row| values[row]).collect() };
    let columns: Vec<_> = features.columns().par_iter().map(|column| shuffled(column)).collect();
    let target = shuffled(target);

    let test_prefix = |step| {
        let size = rows * step / steps;
        let prefix = Matrix::new(size, columns.iter().map(|column| &column[..size]).collect());
        let test = gamma_test(&prefix, &target[..size], neighbors);
        progress.advance(1);
        Some((size, test.ok()?))
    };
    Ok((1..steps).filter_map(test_prefix).chain([(rows, whole)]).collect())
}

/// Refuses what no choice of features could make testable.
pub(super) fn check_testable(target: &[f64], neighbors: usize) -> Result<(), LearnError> {
    if neighbors == 0 {
        let cause = "the Gamma test has no neighbours to compare".into();
        Err(LearnError::Numerical { cause, remedy: "raise `neighbors`" })
    } else if target.len() <= neighbors {
        Err(too_few_rows(target.len(), neighbors))
    } else if is_constant(target) {
        Err(LearnError::ConstantTarget)
    } else {
        Ok(())
    }
}

fn too_few_rows(rows: usize, neighbors: usize) -> LearnError {
    LearnError::TooFewRows {
        purpose: format!("the Gamma test with {neighbors} neighbours"),
        needed: neighbors.saturating_add(1),
        rows,
        remedy: "lower `neighbors`, or add molecules whose features differ (equal rows are not neighbours)",
    }
}

fn curve(neighborhoods: &Neighborhoods, target: &[f64], neighbors: usize) -> Vec<CurvePoint> {
    let groups: Vec<_> =
        neighborhoods.groups().map(|rows| GroupTargets::of(rows, target)).collect();
    let sum_task = |(task, some): (usize, &[GroupTargets])| {
        let mut totals = vec![CurvePoint::default(); neighbors];
        for (index, group) in (task * GROUPS_PER_TASK..).zip(some) {
            group.add_to(&mut totals, neighborhoods.around(index), &groups);
        }
        totals
    };
    let partial: Vec<_> = groups.par_chunks(GROUPS_PER_TASK).enumerate().map(sum_task).collect();
    let rows = target.len() as f64;
    let average = |rank: usize| CurvePoint {
        delta: partial.iter().map(|totals| totals[rank].delta).sum::<f64>() / rows,
        gamma: partial.iter().map(|totals| totals[rank].gamma).sum::<f64>() / (2.0 * rows),
    };
    (0..neighbors).map(average).collect()
}

/// The targets of a group of equal rows, as moments, so that two groups compare in constant time.
struct GroupTargets {
    rows: u32,
    /// The mean is `first + offset`, held apart to keep the digits of targets far from zero.
    first: f64,
    offset: f64,
    variance: f64,
}

impl GroupTargets {
    fn of(members: &[usize], target: &[f64]) -> Self {
        let (rows, first) = (members.len() as f64, target[members[0]]);
        let offsets = || members.iter().map(|&row| target[row] - first);
        let offset = offsets().sum::<f64>() / rows;
        let variance = offsets().map(|value| (value - offset).powi(2)).sum::<f64>() / rows;
        Self { rows: members.len() as u32, first, offset, variance }
    }

    /// Adds the squared distance and squared target difference of each of the group's rows, at each rank.
    fn add_to(&self, totals: &mut [CurvePoint], around: &[Neighbor], groups: &[Self]) {
        let mut ranks = totals.iter_mut();
        for tie in around.chunk_by(|a, b| a.squared_distance == b.squared_distance) {
            let (rows, squares) = tie.iter().map(|near| &groups[near.index]).fold(
                (0, 0.0),
                |(rows, squares), other| {
                    (
                        rows + other.rows,
                        squares + f64::from(other.rows) * self.mean_square_to(other),
                    )
                },
            );
            for total in ranks.by_ref().take(rows as usize) {
                total.delta += f64::from(self.rows) * tie[0].squared_distance;
                total.gamma += f64::from(self.rows) * squares / f64::from(rows);
            }
        }
    }

    /// The mean squared difference over all pairs with one row from each group.
    fn mean_square_to(&self, other: &Self) -> f64 {
        let gap = (self.first - other.first) + (self.offset - other.offset);
        gap * gap + self.variance + other.variance
    }
}

struct Line {
    intercept: f64,
    gradient: f64,
    standard_error: f64,
}

impl Line {
    /// The least-squares line, which is level if all deltas are equal.
    fn through(curve: &[CurvePoint]) -> Self {
        let (deltas, gammas): (Vec<_>, Vec<_>) =
            curve.iter().map(|point| (point.delta, point.gamma)).unzip();
        let (mean_delta, mean_gamma) = (mean(&deltas), mean(&gammas));
        let centred =
            || curve.iter().map(|point| (point.delta - mean_delta, point.gamma - mean_gamma));
        // Deltas are squares already; squaring them again unscaled would halve the usable range.
        let span = deltas[deltas.len() - 1] - deltas[0];
        let gradient = if span == 0.0 {
            0.0
        } else {
            centred().map(|(x, y)| x / span * y).sum::<f64>()
                / centred().map(|(x, _)| x / span * x).sum::<f64>()
        };
        let residual = centred().map(|(x, y)| y - gradient * x).fold(0.0, f64::hypot);
        let standard_error =
            if curve.len() > 2 { residual / (curve.len() as f64 - 2.0).sqrt() } else { 0.0 };
        Self { intercept: mean_gamma - gradient * mean_delta, gradient, standard_error }
    }
}
