//! New molecules through a chain, a block at a time. One that a step refuses leaves with its reason.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::StringArray;
use arrow_array::cast::AsArray;

use super::{Chain, ChainError, Step};
use crate::engine::{contained, read_files};
use crate::formats::Format;
use crate::listing::Listing;
use crate::stages::Registry;
use crate::stages::contract::{
    Input, Kind, Prediction, Predictor, Role, RowFault, Stage, StageError,
};
use crate::stages::load::{LengthUnit, Load, Molecules};
use crate::table::{self, Features, RecordBatch, Structures};
use crate::wording::list;

/// The rows whose features are in memory at once.
const BLOCK: usize = 8192;
const NOT_A_NUMBER: &str =
    "the prediction is not a number; it lies far from the training molecules";

/// How to read the new molecules, where that differs from how the training file was read.
#[derive(Default, clap::Args)]
pub struct Reading {
    /// The molecules' format [default: from the file's name]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// The column that names each molecule
    #[arg(long, value_name = "COLUMN")]
    pub id: Option<String>,
    /// The column that holds SMILES
    #[arg(long, value_name = "COLUMN")]
    pub smiles: Option<String>,
    /// The worksheet of a workbook
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// The unit of the coordinates [default: as in training]
    #[arg(long, value_enum)]
    pub length_unit: Option<LengthUnit>,
}

/// What came of one record.
#[derive(Clone, Default)]
struct Answer {
    id: String,
    predicted: Option<f64>,
    spread: Option<f64>,
    problem: Option<String>,
}

/// A step that is ready to run.
struct Ready<'a> {
    step: &'a Step,
    stage: Option<(Box<dyn Stage>, &'a [u8])>,
    predictor: Option<Predictor>,
}

impl Chain {
    /// A row for each record: `id`, `predicted`, `problem`, and `spread` if the model has one.
    pub fn predict(
        &self,
        molecules: &Path,
        reading: &Reading,
        registry: &Registry,
    ) -> Result<RecordBatch, ChainError> {
        let steps =
            self.steps.iter().map(|step| step.prepare(registry)).collect::<Result<Vec<_>, _>>()?;
        let (molecules, mut answers) = self.read(molecules, reading, &steps)?;
        let (rows, mut has_spread): (Vec<u32>, _) =
            ((0..molecules.places.len() as u32).collect(), false);
        for rows in rows.chunks(BLOCK) {
            let mut block = Block {
                molecules: &molecules,
                rows: rows.to_vec(),
                outputs: Vec::new(),
                answers: &mut answers,
            };
            for ready in &steps {
                let fail =
                    |reason: String| ChainError::Stage { stage: ready.step.name.clone(), reason };
                has_spread |= contained(|| Ok(block.pass(ready)))?
                    .map_err(|error| fail(error.to_string()))?;
            }
        }
        let numbers = |value: fn(&Answer) -> Option<f64>| {
            table::floats(answers.iter().map(|answer| value(answer).unwrap_or(f64::NAN)))
        };
        let columns = [
            ("id", table::texts(answers.iter().map(|answer| &answer.id))),
            ("predicted", numbers(|answer| answer.predicted)),
            (
                "problem",
                Arc::new(
                    answers.iter().map(|answer| answer.problem.as_ref()).collect::<StringArray>(),
                ),
            ),
        ];
        Ok(table::batch(
            answers.len(),
            columns
                .into_iter()
                .chain(has_spread.then(|| ("spread", numbers(|answer| answer.spread)))),
        ))
    }

    /// The readable molecules, and an answer for every record that so far holds its id or its fault.
    fn read(
        &self,
        path: &Path,
        reading: &Reading,
        steps: &[Ready],
    ) -> Result<(Molecules, Vec<Answer>), ChainError> {
        let refuse = |reason: String| ChainError::Molecules { path: path.into(), reason };
        // The molecules may have come from a program's own kind of stage.
        let trained: Load = serde_json::from_value(self.loading.clone()).unwrap_or_default();
        let mut load = Load::default();
        load.path = Some(path.into());
        load.format = reading.format;
        load.sheet = reading.sheet.clone();
        load.id = reading.id.clone().or(trained.id);
        load.smiles = reading.smiles.clone().or(trained.smiles);
        load.length_unit = reading.length_unit.unwrap_or(trained.length_unit);
        load.derive = trained.derive;
        load.atom_reference = trained.atom_reference;
        load.settle().map_err(|bad| match bad.key {
            "path" => refuse("the file's name does not tell its format; give --format".into()),
            _ => refuse(bad.message),
        })?;
        let listing =
            Listing::of(path, &load.wanted_members()).map_err(|error| refuse(error.to_string()))?;
        let stages = steps
            .iter()
            .filter(|ready| ready.predictor.is_none())
            .filter_map(|ready| ready.stage.as_ref());
        let reads: Vec<_> = stages.map(|(stage, _)| stage.reads()).collect();
        let needed: Vec<String> = reads.iter().flat_map(|reads| reads.properties.clone()).collect();
        let (molecules, rejected) =
            load.read_new(&read_files(&listing)?, &needed).map_err(refuse)?;

        let names = || molecules.properties.iter().map(|(name, _)| name.as_str());
        if let Some(name) = needed.iter().find(|needed| names().all(|name| name != *needed)) {
            return Err(refuse(format!(
                "the model needs the column `{name}`, and the file has only {}; add it",
                list(names())
            )));
        }
        if molecules.structures.is_none() && reads.iter().any(|reads| reads.structures) {
            return Err(refuse(
                "it has no structures; name its column of SMILES with --smiles".into(),
            ));
        }
        let mut answers = vec![Answer::default(); molecules.places.len() + rejected.len()];
        for (place, id) in molecules.places.iter().zip(molecules.ids.as_string::<i32>()) {
            answers[place.record - 1].id = id.unwrap_or_default().into();
        }
        for bad in rejected {
            answers[bad.place.record - 1] = Answer {
                id: bad.place.record.to_string(),
                problem: Some(format!("{}: {}", bad.place, bad.reason)),
                ..Answer::default()
            };
        }
        Ok((molecules, answers))
    }
}

impl Step {
    fn prepare(&self, registry: &Registry) -> Result<Ready<'_>, ChainError> {
        let Some(fitted) = &self.stage else {
            return Ok(Ready { step: self, stage: None, predictor: None });
        };
        let fail = |reason: String| ChainError::Stage { stage: self.name.clone(), reason };
        let kind = registry.get(&fitted.kind).ok_or_else(|| {
            fail(format!(
                "this program has no kind `{}`; use the one that saved the model",
                fitted.kind
            ))
        })?;
        let (stage, _) = kind
            .build(fitted.parameters.clone(), &|_| PathBuf::new())
            .map_err(|bad| fail(bad.message))?;
        let predictor = match stage.role() {
            Role::Validate(model) => {
                Some(model.predictor(&fitted.state).map_err(|error| fail(error.to_string()))?)
            }
            Role::Compute(_) | Role::Stream(_) if stage.version() != fitted.version => {
                tracing::warn!(
                    "`{}` has changed since the model was saved, and some features may differ from those it was trained on",
                    self.name
                );
                None
            }
            _ => None,
        };
        Ok(Ready { step: self, stage: Some((stage, &fitted.state)), predictor })
    }
}

struct Block<'a> {
    molecules: &'a Molecules,
    /// The molecules that no step has refused so far.
    rows: Vec<u32>,
    /// Each step's features of those.
    outputs: Vec<RecordBatch>,
    answers: &'a mut [Answer],
}

impl Block<'_> {
    /// Takes the rows through one more step, and tells whether it gave a spread.
    fn pass(&mut self, ready: &Ready) -> Result<bool, StageError> {
        while !self.rows.is_empty() {
            let input = self.input(ready);
            let made = match (&ready.stage, &ready.predictor) {
                (_, Some(predictor)) => match input.matrix() {
                    Ok(features) => return Ok(self.note(&predictor(&features))),
                    Err(error) => Err(error),
                },
                (Some((stage, state)), _) => match stage.role() {
                    Role::Learn(learner) => {
                        learner.apply(state, &input).map(|features| (features, Vec::new()))
                    }
                    _ => stage.describe_new(state, &input),
                },
                (None, _) => Ok((input.features().clone(), Vec::new())),
            };
            match made {
                Ok((features, faults)) => {
                    self.outputs.push(features.into_batch());
                    self.refuse(faults);
                    break;
                }
                Err(StageError::Rows { column, mut faults, .. }) if !faults.is_empty() => {
                    if let Some(column) = column {
                        faults.iter_mut().for_each(|fault| {
                            fault.reason = format!("`{column}`: {}", fault.reason)
                        });
                    }
                    self.refuse(faults);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    /// Enters the model's answers, and tells whether they have a spread.
    fn note(&mut self, prediction: &Prediction) -> bool {
        for (at, &value) in prediction.values.iter().enumerate() {
            let answer = self.answer(at);
            answer.spread = prediction.spread.as_ref().map(|spread| spread[at]);
            if value.is_finite() {
                answer.predicted = Some(value);
            } else {
                answer.problem = Some(NOT_A_NUMBER.into());
            }
        }
        prediction.spread.is_some()
    }

    fn input(&self, ready: &Ready) -> Input<'static> {
        let take = |column: &table::ArrayRef| {
            table::take(&table::batch(column.len(), [("", column.clone())]), &self.rows)
                .column(0)
                .clone()
        };
        let tables: Vec<_> = ready
            .step
            .inputs
            .iter()
            .map(|(name, step)| (name.as_str(), self.outputs[*step].clone()))
            .collect();
        let wanted =
            ready.stage.as_ref().map(|(stage, _)| stage.reads().properties).unwrap_or_default();
        let properties = self.molecules.properties.iter().filter(|(name, _)| wanted.contains(name));
        Input {
            // The records' own ids may repeat, which no stage expects.
            ids: Some(table::texts(self.rows.iter().map(u32::to_string))),
            structures: self
                .molecules
                .structures
                .clone()
                .map(|all| Structures::from_batch(table::take(&all.into_batch(), &self.rows))),
            features: (!tables.is_empty())
                .then(|| Features::from_batch(table::side_by_side(&tables))),
            properties: properties.map(|(name, values)| (name.clone(), take(values))).collect(),
            ..Input::bare(self.rows.len())
        }
    }

    fn answer(&mut self, at: usize) -> &mut Answer {
        &mut self.answers[self.molecules.places[self.rows[at] as usize].record - 1]
    }

    fn refuse(&mut self, faults: Vec<RowFault>) {
        if faults.is_empty() {
            return;
        }
        faults.into_iter().for_each(|fault| self.answer(fault.row).problem = Some(fault.reason));
        let kept: Vec<u32> = (0..self.rows.len() as u32)
            .filter(|&at| self.answer(at as usize).problem.is_none())
            .collect();
        self.rows = kept.iter().map(|&at| self.rows[at as usize]).collect();
        self.outputs.iter_mut().for_each(|output| *output = table::take(output, &kept));
    }
}
