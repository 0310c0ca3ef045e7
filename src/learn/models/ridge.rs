//! Linear regression with a penalty on the squared coefficients, and none on the intercept.

use faer::{Mat, MatRef};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Regressor, evenly_spread, require_rows};
use crate::learn::linalg::{add_gram, centred, product, scatter_matrix, solve, symmetric_eigen};
use crate::learn::matrix::is_constant;
use crate::learn::stats::{extremes, mean, safe_unit};
use crate::learn::{LearnError, Matrix, Progress, Seed};

/// The largest eigenproblem that is solved to choose the penalty; beyond it a sample of rows chooses.
const LARGEST_SEARCH: usize = 2000;
/// The rows whose leave-one-out errors one task works out.
const CHUNK: usize = 1024;

/// Linear regression with a penalty on the squared coefficients.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RidgeParams {
    /// The weight of the squared coefficients; by default the one with the least leave-one-out error on the training rows.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub penalty: Option<f64>,
}

/// A linear function of the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ridge {
    penalty: Option<f64>,
    target_mean: f64,
    /// One for each varying column.
    terms: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Term {
    column: usize,
    mean: f64,
    slope: f64,
}

impl Ridge {
    /// The penalty that was given or chosen; absent if there was nothing to learn.
    pub fn penalty(&self) -> Option<f64> {
        self.penalty
    }
}

impl Regressor for Ridge {
    type Params = RidgeParams;

    fn fit(
        params: &RidgeParams,
        features: &Matrix,
        target: &[f64],
        _: Seed,
        _: &dyn Progress,
    ) -> Result<Self, LearnError> {
        require_rows("ridge regression", features.rows(), target)?;
        let (columns, target_mean) = (features.varying_columns(), mean(target));
        if columns.is_empty() || is_constant(target) {
            return Ok(Self { penalty: None, target_mean, terms: Vec::new() });
        }
        let problem = Problem::new(features.select(columns.iter().copied()), target);
        let penalty = params.penalty.map_or_else(|| problem.choose_penalty(), Ok)?;
        let terms = columns.into_iter().zip(&problem.means).zip(problem.coefficients(penalty)?);
        Ok(Self {
            penalty: Some(penalty),
            target_mean,
            terms: terms.map(|((column, &mean), slope)| Term { column, mean, slope }).collect(),
        })
    }

    fn predict(&self, features: &Matrix) -> Vec<f64> {
        let mut predicted = vec![self.target_mean; features.rows()];
        for &Term { column, mean, slope } in &self.terms {
            predicted
                .iter_mut()
                .zip(features.column(column))
                .for_each(|(sum, value)| *sum += slope * (value - mean));
        }
        predicted
    }
}

/// The centred data, with the smaller of `XᵀX` and `XXᵀ`.
struct Problem<'a> {
    features: Matrix<'a>,
    means: Vec<f64>,
    target: Vec<f64>,
    /// The lower triangle.
    gram: Mat<f64>,
}

impl<'a> Problem<'a> {
    fn new(features: Matrix<'a>, target: &[f64]) -> Self {
        let means: Vec<f64> = features.columns().par_iter().map(|column| mean(column)).collect();
        let centre = mean(target);
        let mut problem = Self {
            features,
            means,
            target: target.iter().map(|value| value - centre).collect(),
            gram: Mat::new(),
        };
        problem.gram = if problem.is_wide() {
            problem.row_products()
        } else {
            scatter_matrix(&problem.features, &problem.means)
        };
        problem
    }

    fn is_wide(&self) -> bool {
        self.features.width() >= self.features.rows()
    }

    /// `XXᵀ`, plus a constant that makes the intercept's direction the largest eigenvector and moves no other.
    fn row_products(&self) -> Mat<f64> {
        let rows = self.features.rows();
        let mut gram = Mat::zeros(rows, rows);
        add_gram(gram.as_mut(), 1.0, centred(&self.features, &self.means, 0..rows).as_ref());
        let constant = 2.0 * gram.diagonal().column_vector().sum() / rows as f64;
        add_gram(gram.as_mut(), constant, Mat::ones(rows, 1).as_ref());
        gram
    }

    /// `Xᵀ` times `weights`.
    fn correlations(&self, weights: &[f64]) -> Vec<f64> {
        let product = |(column, mean): (&&[f64], &f64)| {
            column.iter().zip(weights).map(|(value, weight)| (value - mean) * weight).sum()
        };
        self.features.columns().par_iter().zip(&self.means).map(product).collect()
    }

    /// The right-hand side of the equations in `gram`.
    fn right_side(&self) -> Vec<f64> {
        if self.is_wide() { self.target.clone() } else { self.correlations(&self.target) }
    }

    fn coefficients(&self, penalty: f64) -> Result<Vec<f64>, LearnError> {
        let (size, right) = (self.gram.nrows(), self.right_side());
        let entry = |i: usize, j: usize| {
            if i == size {
                right[j]
            } else {
                self.gram[(i, j)] + if i == j { penalty } else { 0.0 }
            }
        };
        let solution = solve(Mat::from_fn(size + 1, size, entry).as_mut())?;
        let solution = solution.col_as_slice(0);
        Ok(if self.is_wide() { self.correlations(solution) } else { solution.to_vec() })
    }

    /// Tries every half decade from far below the largest eigenvalue to far above it.
    fn choose_penalty(&self) -> Result<f64, LearnError> {
        if self.gram.nrows() > LARGEST_SEARCH {
            let rows = evenly_spread(self.target.len(), LARGEST_SEARCH);
            let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
            let columns: Vec<Vec<f64>> =
                self.features.columns().iter().map(|column| pick(column)).collect();
            return Problem::new(Matrix::from_columns(&columns), &pick(&self.target))
                .choose_penalty();
        }
        let (values, vectors) = symmetric_eigen(self.gram.as_ref())?;
        let kept = values.len() - usize::from(self.is_wide());
        let (values, vectors) = (&values[..kept], vectors.get(.., ..kept));
        // Falling, so that the strongest penalty wins a tie.
        let penalties: Vec<f64> = (-24..=4)
            .rev()
            .map(|step| values[kept - 1] * 10f64.powf(f64::from(step) / 2.0))
            .collect();
        let inverses = Mat::from_fn(kept, penalties.len(), |axis, index| {
            1.0 / (values[axis].max(0.0) + penalties[index])
        });
        let errors = self.leave_one_out_errors(vectors, inverses.as_ref());
        // Without its sign a NaN sorts last, so a penalty whose errors are no numbers never wins.
        let best = errors.iter().enumerate().min_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        Ok(penalties[best.map_or(0, |(index, _)| index)])
    }

    /// The sum of squared leave-one-out errors for each column of `inverses`, in closed form: a
    /// row's residual over one less its leverage. They are in a unit that keeps them finite.
    fn leave_one_out_errors(&self, vectors: MatRef<f64>, inverses: MatRef<f64>) -> Vec<f64> {
        let (rows, right) = (self.target.len(), self.right_side());
        let along = vectors.transpose() * faer::ColRef::from_slice(&right);
        let weights = Mat::from_fn(inverses.nrows(), inverses.ncols(), |axis, index| {
            along[axis] * inverses[(axis, index)]
        });
        let per_unit = safe_unit(extremes(&self.target)).recip();
        let chunk_errors = |start: usize| -> Vec<f64> {
            let chunk = start..rows.min(start + CHUNK);
            let scores = match self.is_wide() {
                true => vectors.get(chunk.clone(), ..).to_owned(),
                false => {
                    product(centred(&self.features, &self.means, chunk.clone()).as_ref(), vectors)
                }
            };
            let squares = Mat::from_fn(scores.nrows(), scores.ncols(), |row, axis| {
                scores[(row, axis)].powi(2)
            });
            let (fitted, leverage) =
                (product(scores.as_ref(), weights.as_ref()), product(squares.as_ref(), inverses));
            let error = |row: usize, index: usize| match self.is_wide() {
                true => fitted[(row, index)] / leverage[(row, index)],
                false => {
                    (self.target[start + row] - fitted[(row, index)])
                        / (1.0 - 1.0 / rows as f64 - leverage[(row, index)])
                }
            };
            (0..inverses.ncols())
                .map(|index| {
                    (0..chunk.len()).map(|row| (error(row, index) * per_unit).powi(2)).sum()
                })
                .collect()
        };
        let chunks: Vec<Vec<f64>> =
            (0..rows).into_par_iter().step_by(CHUNK).map(chunk_errors).collect();
        (0..inverses.ncols()).map(|index| chunks.iter().map(|chunk| chunk[index]).sum()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Silent;

    fn fit(columns: &[Vec<f64>], target: &[f64], penalty: Option<f64>) -> Ridge {
        Ridge::fit(
            &RidgeParams { penalty },
            &Matrix::from_columns(columns),
            target,
            Seed::new(0),
            &Silent,
        )
        .unwrap()
    }

    fn sample(rows: usize, width: usize) -> (Vec<Vec<f64>>, Vec<f64>) {
        let mut rng = Seed::new(2).rng();
        let columns: Vec<Vec<f64>> =
            (0..width).map(|_| (0..rows).map(|_| 5.0 + rng.f64()).collect()).collect();
        let target = (0..rows)
            .map(|row| columns.iter().map(|column| column[row]).sum::<f64>() + rng.f64())
            .collect();
        (columns, target)
    }

    #[test]
    #[should_panic(expected = "each row has a target")]
    fn a_target_of_another_length_is_not_cut_to_fit() {
        let (columns, target) = sample(30, 5);
        fit(&columns, &target[1..], Some(0.3));
    }

    #[test]
    fn the_gradient_is_zero_at_the_solution() {
        for (columns, target) in [sample(30, 5), sample(12, 40)] {
            let model = fit(&columns, &target, Some(0.3));
            let residuals: Vec<f64> = model
                .predict(&Matrix::from_columns(&columns))
                .iter()
                .zip(&target)
                .map(|(p, y)| y - p)
                .collect();
            assert!(residuals.iter().sum::<f64>().abs() < 1e-10);
            for &Term { column, slope, .. } in &model.terms {
                assert!(
                    (columns[column].iter().zip(&residuals).map(|(x, r)| x * r).sum::<f64>()
                        - 0.3 * slope)
                        .abs()
                        < 1e-9
                );
            }
        }
    }

    #[test]
    fn the_chosen_penalty_does_best_when_each_row_is_really_left_out() {
        for (columns, target) in [sample(30, 12), sample(20, 25)] {
            let error = |penalty: f64| -> f64 {
                let left_out = |row: usize| {
                    let without = |values: &Vec<f64>| [&values[..row], &values[row + 1..]].concat();
                    let model = fit(
                        &columns.iter().map(without).collect::<Vec<_>>(),
                        &without(&target),
                        Some(penalty),
                    );
                    (model.predict(&Matrix::from_columns(&columns))[row] - target[row]).powi(2)
                };
                (0..target.len()).map(left_out).sum()
            };
            let chosen = fit(&columns, &target, None).penalty().unwrap();
            for factor in [0.01, 0.1, 10f64.sqrt(), 100.0] {
                assert!(
                    error(chosen) <= error(chosen * factor) * (1.0 + 1e-6),
                    "{chosen} against {factor} times it"
                );
            }
        }
    }
}
