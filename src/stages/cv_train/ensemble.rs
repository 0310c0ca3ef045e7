//! One model, or several that differ by chance and are averaged.

use serde::{Deserialize, Serialize};

use super::methods::{Examples, Method, Trained};
use crate::learn::models::mlp::Mlp;
use crate::learn::stats::{mean, sample_deviation};
use crate::learn::{Matrix, Seed, Silent};
use crate::stages::contract::{Prediction, StageError};

/// The share of the rows that each member sees, if its method draws no random numbers of its own.
const SUBSAMPLE: f64 = 0.8;

/// Never empty.
#[derive(Serialize, Deserialize)]
pub struct Ensemble(Vec<Trained>);

impl Ensemble {
    pub fn fit(method: &Method, size: usize, examples: Examples) -> Result<Self, StageError> {
        if size == 1 {
            return Ok(Self(vec![method.fit(examples)?]));
        }
        let Examples { input, rows, target, seed, progress } = examples;
        // Members count down from the last stream, apart from those that a model numbers from 0.
        let seeds: Vec<Seed> = (0..size as u64).map(|member| seed.child(!member)).collect();
        if let Method::Mlp(params) = method {
            let networks = Mlp::fit_each(params, &input.subset_of(rows), target, &seeds, progress)?;
            return Ok(Self(networks.into_iter().map(Trained::Mlp).collect()));
        }
        progress.begin(size as u64, "members");
        let member = |seed: Seed| {
            let mut seen: Vec<usize> = (0..rows.len()).collect();
            if !method.draws_random_numbers() {
                seed.rng().shuffle(&mut seen);
                seen.truncate((SUBSAMPLE * rows.len() as f64).ceil() as usize);
                seen.sort_unstable();
            }
            let (rows, target): (Vec<u32>, Vec<f64>) =
                seen.iter().map(|&at| (rows[at], target[at])).unzip();
            let trained = method.fit(Examples {
                input,
                rows: &rows,
                target: &target,
                seed,
                progress: &Silent,
            });
            progress.advance(1);
            trained
        };
        seeds.into_iter().map(member).collect::<Result<_, _>>().map(Self)
    }

    pub fn predict(&self, features: &Matrix) -> Prediction {
        let mut each: Vec<Vec<f64>> =
            self.0.iter().map(|member| member.predict(features)).collect();
        if each.len() == 1 {
            return Prediction { values: each.remove(0), spread: None };
        }
        let of_row = |row: usize| {
            let values: Vec<f64> = each.iter().map(|member| member[row]).collect();
            (mean(&values), sample_deviation(&values))
        };
        let (values, spread) = (0..features.rows()).map(of_row).unzip();
        Prediction { values, spread: Some(spread) }
    }

    pub fn first(&self) -> &Trained {
        &self.0[0]
    }
}
