//! Parameters chosen by a second cross-validation, within a fit's own training rows.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::methods::{Examples, Method};
use crate::learn::Silent;
use crate::learn::random::Rng;
use crate::stages::contract::{BadParameter, StageError};
use crate::stages::dealing::Groups;

const INNER_FOLDS: u32 = 3;
const MAX_TRIALS: usize = 10_000;
/// The random stream of the trials, far from those that a model numbers from 0.
const TRIALS_STREAM: u64 = 1 << 40;
/// A small space holds fewer settings than are wanted, so drawing gives up after this many for each.
const DRAWS_A_TRIAL: usize = 20;

/// A value for each tuned parameter.
type Trial = Map<String, Value>;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tuning {
    #[schemars(skip)]
    tune: BTreeMap<String, Space>,
    /// How many random settings of the `tune` parameters are tried; by default every combination of their lists.
    #[schemars(range(min = 1, max = MAX_TRIALS))]
    trials: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Space {
    Values(Vec<Value>),
    Range { from: f64, to: f64, log: bool, whole: bool },
}

impl Space {
    fn values(&self) -> Option<&[Value]> {
        if let Self::Values(values) = self { Some(values) } else { None }
    }

    fn draw(&self, rng: &mut Rng) -> Value {
        let &Self::Range { from, to, log, whole } = self else {
            return rng.choice(self.values().unwrap_or_default()).cloned().unwrap_or_default();
        };
        let value =
            if log { from * (to / from).powf(rng.f64()) } else { from + (to - from) * rng.f64() };
        // Four digits can be read, and typed back into the file.
        let short =
            format!("{value:.3e}").parse().unwrap_or(value).clamp(from.min(to), from.max(to));
        if whole { (value.round() as i64).into() } else { short.into() }
    }
}

impl Tuning {
    pub fn is_on(&self) -> bool {
        !self.tune.is_empty()
    }

    pub fn check(&self) -> Result<(), BadParameter> {
        if self.trials.is_some() || self.grid_size().is_some_and(|size| size <= MAX_TRIALS) {
            return Ok(());
        }
        let message = format!(
            "a tuned range, or a grid of over {MAX_TRIALS} settings, is sampled; say how often, as in trials = 20"
        );
        Err(BadParameter { key: "trials", message })
    }

    /// `None` if a range is tuned.
    fn grid_size(&self) -> Option<usize> {
        self.tune
            .values()
            .try_fold(1usize, |size, space| Some(size.saturating_mul(space.values()?.len())))
    }

    /// About how many models one choice takes.
    pub fn fits(&self) -> usize {
        let trials = self.grid_size().into_iter().chain(self.trials).min().filter(|_| self.is_on());
        trials.unwrap_or(0) * INNER_FOLDS as usize
    }

    fn candidates(&self, mut rng: Rng) -> Vec<Trial> {
        let wanted = self.trials.unwrap_or(usize::MAX);
        if self.grid_size().is_some_and(|size| size <= wanted) {
            return self.tune.iter().fold(vec![Trial::new()], |trials, (key, space)| {
                let with = |trial: &Trial, value: &Value| {
                    trial.clone().into_iter().chain([(key.clone(), value.clone())]).collect()
                };
                trials
                    .iter()
                    .flat_map(|trial| {
                        space.values().unwrap_or_default().iter().map(|value| with(trial, value))
                    })
                    .collect()
            });
        }
        let mut seen = HashSet::new();
        let draws = (0..DRAWS_A_TRIAL * wanted).map(|_| {
            self.tune
                .iter()
                .map(|(key, space)| (key.clone(), space.draw(&mut rng)))
                .collect::<Trial>()
        });
        draws.filter(|trial| seen.insert(trial.clone())).take(wanted).collect()
    }

    /// The method with the settings of least inner error, and those settings. The first wins a tie.
    pub fn choose(
        &self,
        method: &Method,
        examples: Examples,
        assignment: &[u32],
    ) -> Result<Option<(Method, Trial)>, StageError> {
        if !self.is_on() {
            return Ok(None);
        }
        let inner = inner_folds(examples, assignment);
        let candidates = self.candidates(examples.seed.child(TRIALS_STREAM).rng());
        examples.progress.begin(candidates.len() as u64, "trials");
        let (mut best, mut failure): (Option<(f64, Method, Trial)>, _) = (None, None);
        for trial in candidates {
            let method = with_settings(method, &trial)?;
            match inner_error(&method, examples, &inner) {
                Ok(error) if error < best.as_ref().map_or(f64::INFINITY, |best| best.0) => {
                    best = Some((error, method, trial))
                }
                Ok(_) => {}
                // A setting that diverges loses; it does not end the search.
                Err(error) => failure = failure.or(Some(error)),
            }
            examples.progress.advance(1);
        }
        let none = || {
            failure.unwrap_or_else(|| {
                StageError::data("no tuned setting gives finite predictions", "try others")
            })
        };
        best.map(|(_, method, trial)| Some((method, trial))).ok_or_else(none)
    }
}

fn with_settings(method: &Method, trial: &Trial) -> Result<Method, StageError> {
    let mut parameters = serde_json::json!(method);
    trial.iter().for_each(|(key, value)| parameters[key] = value.clone());
    serde_json::from_value(parameters).map_err(|error| {
        StageError::data(format!("a tuned value cannot be used ({error})"), "list the values")
    })
}

/// The inner fold of each example. Outer folds stay whole, so what they keep together stays together.
fn inner_folds(examples: Examples, assignment: &[u32]) -> Vec<u32> {
    let of_rows =
        |folds: &[u32]| examples.rows.iter().map(|&row| folds[row as usize]).collect::<Vec<u32>>();
    let outer = of_rows(assignment);
    let present = Vec::from_iter(outer.iter().copied().collect::<BTreeSet<_>>());
    // Two outer folds leave one to train on, and that has to be divided.
    if present.len() == 1 {
        return of_rows(&Groups::new(vec![None; assignment.len()]).deal(
            examples.input.ids(),
            Some(assignment),
            INNER_FOLDS,
            0,
        ));
    }
    outer
        .iter()
        .map(|fold| present.partition_point(|other| other < fold) as u32 % INNER_FOLDS)
        .collect()
}

/// The total absolute error on rows left out.
fn inner_error(method: &Method, examples: Examples, inner: &[u32]) -> Result<f64, StageError> {
    let Examples { input, rows, target, .. } = examples;
    let mut total = 0.0;
    for fold in 0..INNER_FOLDS {
        let part = |is_out: bool| -> (Vec<u32>, Vec<f64>) {
            (0..rows.len())
                .filter(|&at| (inner[at] == fold) == is_out)
                .map(|at| (rows[at], target[at]))
                .unzip()
        };
        let [(rows, target), (left_out, labels)] = [false, true].map(part);
        if !rows.is_empty() && !left_out.is_empty() {
            let model = method.fit(Examples {
                rows: &rows,
                target: &target,
                progress: &Silent,
                ..examples
            })?;
            let predicted = model.predict(&input.copy(&input.subset_of(&left_out)).matrix());
            total += predicted
                .iter()
                .zip(labels)
                .map(|(guess, label)| (guess - label).abs())
                .sum::<f64>();
        }
    }
    Ok(total)
}
