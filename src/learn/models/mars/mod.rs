//! Multivariate adaptive regression splines (Friedman 1991), with the defaults of R's earth.
//!
//! Three things differ from earth. A feature that enters without a knot is measured from its lowest
//! value, so that its offset does not matter. The rows that a knot must leave on either side are
//! counted among those where the parent term is not zero, as in Friedman's paper. And `max_terms`
//! counts the terms that enter, where earth's `nk` counts two a step even if only one does.

mod forward;
mod knots;
mod params;
mod projection;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Regressor;
use crate::learn::models::white_box::columns::{Data, out_of_range};
use crate::learn::models::white_box::formula::{Factor, Formula, Term};
use crate::learn::models::white_box::least_squares::{LeastSquares, dot};
use crate::learn::{LearnError, Matrix, Progress, Seed, stats};
use forward::Basis;
pub use params::MarsParams;

/// A constant plus products of hinge functions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mars(Formula);

impl Mars {
    /// The formula, one term a line. `names` has one name for each input column.
    pub fn describe(&self, names: &[&str], target: &str) -> String {
        self.0.text(names, target, "")
    }

    /// The input columns that the formula uses, ascending.
    pub fn variables(&self) -> Vec<usize> {
        self.0.columns().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The number of terms, with the constant.
    pub fn terms(&self) -> usize {
        self.0.terms.len() + 1
    }
}

impl Regressor for Mars {
    type Params = MarsParams;

    fn fit(
        params: &MarsParams,
        features: &Matrix,
        target: &[f64],
        _seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Self, LearnError> {
        let Some(data) = Data::new("MARS", features, target)? else {
            progress.begin(1, "terms");
            progress.advance(1);
            return Ok(Self(Formula::constant(stats::mean(target))));
        };
        let basis = Basis::grow(params, &data, progress);
        let kept = prune(params, basis.fit.clone(), target.len());
        let formula = in_given_units(&data, &basis, &kept);
        if formula.is_representable() { Ok(Self(formula)) } else { Err(out_of_range()) }
    }

    fn predict(&self, features: &Matrix) -> Vec<f64> {
        let rows = (0..features.rows()).into_par_iter().with_min_len(1024);
        rows.map(|row| self.0.at(features, row)).collect()
    }
}

/// Removes the weakest term until none is left, and returns the smallest fit with the least GCV.
fn prune(params: &MarsParams, mut fit: LeastSquares, rows: usize) -> Vec<(usize, f64)> {
    let mut best = (f64::INFINITY, Vec::new());
    loop {
        let gcv = params.gcv(fit.error.max(forward::EXACT_FIT), fit.labels.len() + 1, rows);
        if gcv <= best.0 {
            best = (gcv, fit.solution());
        }
        let Some((place, _)) = fit.weakest() else { return best.1 };
        fit.remove(place);
    }
}

fn in_given_units(data: &Data, basis: &Basis, kept: &[(usize, f64)]) -> Formula {
    let term = |&(label, coefficient): &(usize, f64)| {
        let mut term = Term { coefficient: coefficient * data.span.width, factors: Vec::new() };
        for &Factor { column, shape } in &basis.products[label].factors {
            term.coefficient /= data.columns[column].span.width;
            term.factors.push(Factor { column: data.columns[column].index, shape });
        }
        term
    };
    let (means, coefficients): (Vec<f64>, Vec<f64>) = kept
        .iter()
        .map(|&(label, coefficient)| (stats::mean(&basis.products[label].values), coefficient))
        .unzip();
    let constant = data.span.restore(stats::mean(&data.target) - dot(&means, &coefficients));
    Formula::new(constant, kept.iter().map(term).collect(), data.span.width)
}
