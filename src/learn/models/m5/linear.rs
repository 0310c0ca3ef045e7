//! The linear model of a node.

use faer::Mat;

use super::split::{Moments, Sample};
use crate::learn::linalg::add_gram;
use crate::learn::models::white_box::columns::Data;
use crate::learn::models::white_box::least_squares::{
    LeastSquares, add_scaled, clearly_above, dot,
};

/// A column with less than this share of its variance outside the earlier ones is left out.
const DEPENDENT: f64 = 1e-7;
/// A deviation, as a share of a column's whole range, that is taken for rounding.
const FLAT: f64 = 1e-10;
/// As in Weka, a greater standardised coefficient is taken as a sign of collinear columns.
const STEEPEST: f64 = 1.5;

/// A model of the scaled target on the scaled columns.
pub struct Linear {
    pub constant: f64,
    /// Columns, ascending, and their coefficients.
    pub slopes: Vec<(usize, f64)>,
    /// The weighted sum of squared residuals.
    pub error: f64,
}

impl Linear {
    pub fn mean(moments: Moments) -> Self {
        let error = moments.weight * moments.deviation.powi(2);
        Self { constant: moments.mean, slopes: Vec::new(), error }
    }

    /// Least squares on those of `columns` that earn their place.
    pub fn fit(data: &Data, samples: &[Sample], moments: Moments, columns: &[usize]) -> Self {
        let (means, gram) = scatter(data, samples, moments, columns);
        let (target, total) = (columns.len(), Self::mean(moments).error);
        let mut fit = LeastSquares::new(total);
        let mut reaches = Vec::new();
        for new in (0..target).filter(|&new| gram[(new, new)] > moments.weight * FLAT * FLAT) {
            let products: Vec<f64> = fit.labels.iter().map(|&old| gram[(new, old)]).collect();
            let coordinates = fit.coordinates(&products);
            let outside = gram[(new, new)] - dot(&coordinates, &coordinates);
            if outside > DEPENDENT * gram[(new, new)] {
                let length = outside.sqrt();
                let reach = (gram[(target, new)] - dot(&coordinates, &reaches)) / length;
                fit.add(new, &coordinates, length, reach);
                reaches.push(reach);
            }
        }

        let steepest = |fit: &LeastSquares| {
            let terms = fit.labels.iter().zip(&fit.coefficients);
            let sizes = terms.map(|(&i, slope)| slope.abs() * (gram[(i, i)] / total).sqrt());
            sizes
                .enumerate()
                .filter(|size| size.1 > STEEPEST)
                .reduce(|best, next| if clearly_above(best.1, next.1) { best } else { next })
        };
        while let Some((place, _)) = steepest(&fit) {
            fit.remove(place);
        }
        // Akaike's criterion: a term must remove twice the variance of the noise.
        let freedom = (moments.weight - fit.labels.len() as f64 - 1.0).max(1.0);
        let price = (2.0 * fit.error / freedom).max(1e-12 * total);
        while let Some((place, _)) = fit.weakest().filter(|weakest| weakest.1 < price) {
            fit.remove(place);
        }

        let solution = fit.solution();
        let at_means: f64 = solution.iter().map(|&(i, slope)| slope * means[i]).sum();
        let slopes = solution.into_iter().map(|(i, slope)| (columns[i], slope)).collect();
        Self { constant: moments.mean - at_means, slopes, error: fit.error }
    }
}

/// The means of the scaled columns, and the lower triangle of their weighted scatter matrix, which
/// has the target as its last row.
fn scatter(
    data: &Data,
    samples: &[Sample],
    moments: Moments,
    columns: &[usize],
) -> (Vec<f64>, Mat<f64>) {
    let roots: Vec<f64> = samples.iter().map(|sample| sample.weight.sqrt()).collect();
    let mut table = Mat::zeros(samples.len(), columns.len() + 1);
    let mut fill = |place: usize, values: &[f64], low: f64, scale: f64| {
        let cells = table.col_as_slice_mut(place);
        for ((cell, sample), root) in cells.iter_mut().zip(samples).zip(&roots) {
            *cell = (values[sample.row] - low) * scale * root;
        }
        let mean = dot(cells, &roots) / moments.weight;
        add_scaled(cells, -mean, &roots);
        mean
    };
    fill(columns.len(), &data.target, 0.0, 1.0);
    let means = (columns.iter().map(|&column| &data.columns[column]).enumerate())
        .map(|(place, column)| fill(place, column.values, column.span.low, 1.0 / column.span.width))
        .collect();
    let mut gram = Mat::zeros(table.ncols(), table.ncols());
    add_gram(gram.as_mut(), 1.0, table.transpose());
    (means, gram)
}
