//! The choice of width and penalty, by held-out error on growing samples of the training rows.
//!
//! Widths are powers of two and penalties powers of ten. Folds then tend to agree, and share their work.

use std::collections::BTreeMap;

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par};
use rayon::prelude::*;

use super::pairwise::Pairwise;
use super::{Kernel, KernelRidgeParams, Setting};
use crate::learn::linalg::{Singular, eliminate};
use crate::learn::models::evenly_spread;
use crate::learn::{LearnError, Seed};

/// A grid is tried on the first sample, and each larger one moves on from the best so far. The best
/// kernel narrows as rows are added, so a small sample alone would choose too wide a one.
const ROUNDS: [Round; 4] = [
    Round { least: 0, rows: 250, error: leave_one_out_error, steps: &[] },
    Round { least: 0, rows: 700, error: leave_one_out_error, steps: ANY_WAY },
    Round { least: 1200, rows: 2000, error: running_error, steps: ANY_WAY },
    Round { least: 3000, rows: 4000, error: running_error, steps: FINER },
];
/// The error's valley runs toward wider kernels with smaller penalties, hence the diagonals.
const ANY_WAY: &[Point] = &[[0, 1], [1, 0], [-1, 0], [0, -1], [-1, 1], [1, -1]];
/// The two ways in which more rows can fit more detail.
const FINER: &[Point] = &[[-1, 0], [0, -1]];
/// As powers of two of the median distance.
const WIDTHS: [i32; 2] = [-4, 12];
/// As powers of ten. A smaller one would drown in the rounding of a large kernel.
const PENALTIES: [i32; 2] = [-11, 2];
/// The share of the error that a step must remove. Less is within the noise of a sample.
const WORTH_A_STEP: f64 = 0.01;

/// The powers of a width and a penalty.
type Point = [i32; 2];

struct Round {
    /// With fewer training rows it would add too little to the round before.
    least: usize,
    /// The most that it samples.
    rows: usize,
    error: fn(Setting, &Pairwise, &[u32], &[f64]) -> f64,
    steps: &'static [Point],
}

/// Calls `fit` with what the user fixed, and with the best choice of the rest.
pub fn with_best_setting<T>(
    params: &KernelRidgeParams,
    distances: &Pairwise,
    rows: &[u32],
    target: &[f64],
    mut fit: impl FnMut(Setting) -> Result<T, Singular>,
) -> Result<(Setting, T), LearnError> {
    let mut setting = match (params.width, params.penalty) {
        (Some(width), Some(penalty)) => Setting { kernel: params.kernel, width, penalty },
        _ => Search::new(params, distances, rows, target)?.best(),
    };
    loop {
        match fit(setting) {
            // All rows together can be nearer to singular than the sample was.
            Err(Singular) if params.penalty.is_none() && setting.penalty < 1.0 => {
                setting.penalty *= 10.0
            }
            result => return Ok((setting, result?)),
        }
    }
}

struct Search<'a> {
    params: &'a KernelRidgeParams,
    distances: &'a Pairwise,
    rows: &'a [u32],
    target: &'a [f64],
    /// The least and the greatest power of each; they are equal for what the user fixed.
    bounds: [[i32; 2]; 2],
}

impl<'a> Search<'a> {
    fn new(
        params: &'a KernelRidgeParams,
        distances: &'a Pairwise,
        rows: &'a [u32],
        target: &'a [f64],
    ) -> Result<Self, LearnError> {
        let sample = evenly_spread(rows.len(), ROUNDS[0].rows);
        let pairs = sample.iter().enumerate().flat_map(|(count, &i)| {
            sample[..count].iter().map(move |&j| distances.between(rows[i], rows[j]))
        });
        let mut apart: Vec<f64> = pairs.filter(|&distance| distance > 0.0).collect();
        let middle = apart.len() / 2;
        let median = if apart.is_empty() {
            1.0
        } else {
            *apart.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        if median > 1e290 {
            let cause = "the features are too large for their distances to be numbers".into();
            return Err(LearnError::Numerical {
                cause,
                remedy: "put a `zscore` stage above this one",
            });
        }
        let typical = (if params.kernel == Kernel::Gaussian { median.sqrt() } else { median })
            .log2()
            .round() as i32;
        let bounds = [
            params.width.map_or(WIDTHS.map(|power| typical + power), |_| [0; 2]),
            params.penalty.map_or(PENALTIES, |_| [0; 2]),
        ];
        Ok(Self { params, distances, rows, target, bounds })
    }

    fn setting(&self, [width, penalty]: Point) -> Setting {
        Setting {
            kernel: self.params.kernel,
            width: self.params.width.unwrap_or(2f64.powi(width)),
            penalty: self.params.penalty.unwrap_or(10f64.powi(penalty)),
        }
    }

    fn best(&self) -> Setting {
        let [widths, penalties] =
            self.bounds.map(|[least, greatest]| (least..=greatest).rev().step_by(2));
        let mut candidates: Vec<Point> = penalties
            .flat_map(|penalty| widths.clone().map(move |width| [width, penalty]))
            .collect();
        for round in ROUNDS.iter().filter(|round| self.rows.len() >= round.least) {
            candidates = vec![self.descend(round, candidates)];
        }
        self.setting(candidates[0])
    }

    /// Goes from the best of `candidates` to better neighbours, until there is none.
    fn descend(&self, round: &Round, mut candidates: Vec<Point>) -> Point {
        let mut sample = evenly_spread(self.rows.len(), round.rows);
        // Files are often sorted, and `running_error` needs the late rows to be like the early ones.
        Seed::new(0).rng().shuffle(&mut sample);
        let rows: Vec<u32> = sample.iter().map(|&index| self.rows[index]).collect();
        let target: Vec<f64> = sample.iter().map(|&index| self.target[index]).collect();
        let mut errors: BTreeMap<Point, f64> = BTreeMap::new();
        let mut current = None;
        loop {
            let untried: Vec<Point> =
                candidates.iter().copied().filter(|point| !errors.contains_key(point)).collect();
            let measure = |&point: &Point| {
                (point, (round.error)(self.setting(point), self.distances, &rows, &target))
            };
            // A large factorisation is parallel inside, and several at once would only cost memory.
            let tried: Vec<_> = if rows.len() > 1000 {
                untried.iter().map(measure).collect()
            } else {
                untried.par_iter().map(measure).collect()
            };
            errors.extend(tried);
            let better = |best: Point, &point: &Point| {
                if errors[&point] < errors[&best] * (1.0 - WORTH_A_STEP) { point } else { best }
            };
            let best = candidates.iter().fold(candidates[0], better);
            if current.replace(best) == Some(best) {
                return best;
            }
            let steps = [[0, 0]].iter().chain(round.steps);
            let is_inside = |point: &Point| {
                point
                    .iter()
                    .zip(self.bounds)
                    .all(|(power, [least, greatest])| (least..=greatest).contains(power))
            };
            candidates = steps
                .map(|step| [best[0] + step[0], best[1] + step[1]])
                .filter(is_inside)
                .collect();
        }
    }
}

/// The kernel's Cholesky factor, above the centred target solved against it.
fn factorise(
    setting: Setting,
    distances: &Pairwise,
    rows: &[u32],
    target: &[f64],
) -> Result<Mat<f64>, Singular> {
    let mut factor = setting.system(distances, rows, target);
    eliminate(factor.as_mut(), rows.len()).map(|()| factor)
}

/// The mean absolute error with each row left out in turn: its weight over its entry on the inverse's diagonal.
pub fn leave_one_out_error(
    setting: Setting,
    distances: &Pairwise,
    rows: &[u32],
    target: &[f64],
) -> f64 {
    let (size, Ok(factor)) = (rows.len(), factorise(setting, distances, rows, target)) else {
        return f64::INFINITY;
    };
    let mut inverse = Mat::zeros(size, size);
    invert_lower_triangular(inverse.as_mut(), factor.get(..size, ..), Par::Seq);
    let whitened = factor.row(size).transpose().to_owned();
    let error = |row: usize| {
        let column = inverse.get(row.., row);
        (column.transpose() * whitened.get(row..) / column.squared_norm_l2()).abs()
    };
    (0..size).map(error).sum::<f64>() / size as f64
}

/// The mean absolute error of the last third of the rows, each predicted from all rows before it.
/// The factorisation holds these errors already, so it costs half as much as leaving each out.
pub fn running_error(setting: Setting, distances: &Pairwise, rows: &[u32], target: &[f64]) -> f64 {
    let (size, late) = (rows.len(), 2 * rows.len() / 3..rows.len());
    factorise(setting, distances, rows, target).map_or(f64::INFINITY, |factor| {
        late.clone().map(|row| (factor[(size, row)] * factor[(row, row)]).abs()).sum::<f64>()
            / late.len() as f64
    })
}
