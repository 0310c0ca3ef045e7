//! Cross-validation: a task a fold, in which every learner above the model is fitted again.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::call::{Call, Slot};
use super::error::contained;
use super::execute::{Gathered, Step};
use super::frame::{Frame, Part};
use super::key::Description;
use super::record::Record;
use super::scheduler::{Job, Next};
use super::{Engine, RunError};
use crate::learn::Progress;
use crate::pipeline::NodeId;
use crate::stages::contract::{Fold, FoldResult, Model, Output, Prediction, Report};
use crate::table::{self, content_hash};
use crate::wording::count;

/// The table in a fold's record that holds its predictions.
const PREDICTED: &str = "predicted";

/// What the folds of one node share.
struct Validation<'e> {
    node: NodeId,
    model: &'e dyn Model,
    input: Gathered,
    description: Description,
    /// Whether it or a stage above it is forced, so that the pooled record may be out of date.
    forced: bool,
    assignment: Vec<u32>,
    target: Vec<f64>,
    results: Vec<OnceLock<Record>>,
    failure: OnceLock<RunError>,
    /// The values of held-out rows that learners have filled in.
    filled: AtomicUsize,
    progress: Box<dyn Progress + Send + 'e>,
}

impl Engine<'_> {
    pub(super) fn validate<'e>(
        &'e self,
        node: NodeId,
        model: &'e dyn Model,
        input: Gathered,
    ) -> Result<Step<'e>, RunError> {
        // One record stands for all folds, so a cached run looks at none of them.
        let known = RefCell::default();
        let identify = |part: &Part| {
            if model.refits() { self.unfitted(part, &known) } else { self.content(part) }
        };
        let description = self.describe(node, &input.frame, &identify)?.with("step", "pool");
        self.state(node).description = Some(description.clone());
        let forced = !self.forced.is_empty()
            && self
                .pipeline
                .with_ancestors(&[node])
                .iter()
                .any(|above| self.forced.contains(above));
        if let Some(record) = (!forced).then(|| self.lookup(&description)).flatten() {
            return Ok(Step::Finished(input, record.into()));
        }
        if !self.gate.admits_validation(node) {
            return Ok(Step::Finished(input, Box::default()));
        }
        let call =
            Call { withheld: &[Slot::Features], ..Call::new(node, &input.frame, &description) };
        let (assignment, target) =
            self.call(call, |input| Ok((model.assign_folds(input)?, input.target()?)))?;
        let folds = assignment.iter().max().map_or(0, |last| last + 1);
        let progress = self.observer.started(&|| self.pipeline.node(node).label());
        progress.begin(folds.into(), "folds");
        let results = (0..folds).map(|_| OnceLock::new()).collect();
        let shared = Arc::new(Validation {
            node,
            model,
            input,
            description,
            forced,
            assignment,
            target,
            results,
            failure: OnceLock::new(),
            filled: AtomicUsize::new(0),
            progress,
        });
        let part = |fold: u32| -> Job {
            let shared = shared.clone();
            Box::new(move || self.fold_task(&shared, fold))
        };
        let parts = (0..folds).map(part).collect();
        Ok(Step::Forked(Next::Fork {
            parts,
            then: Box::new(move || self.step(node, move || self.pool(&shared))),
        }))
    }

    fn fold_task<'e>(&self, shared: &Validation, fold: u32) -> Next<'e> {
        if shared.failure.get().is_none() {
            match contained(|| self.run_fold(shared, fold)) {
                Ok(record) => drop(shared.results[fold as usize].set(record)),
                // The gate is to hear of every fold.
                Err(RunError::NotCached) => {}
                Err(error) => drop(shared.failure.set(error.within(|| format!("in fold {fold}")))),
            }
            shared.progress.advance(1);
        }
        Next::Done
    }

    fn run_fold(&self, shared: &Validation, fold: u32) -> Result<Record, RunError> {
        let Validation { node, model, .. } = *shared;
        let (held_out, training): (Vec<u32>, Vec<u32>) = (0..shared.assignment.len() as u32)
            .partition(|&row| shared.assignment[row as usize] == fold);
        let mut frame = shared.input.frame.clone();
        if model.refits() {
            frame = self.refitted(&frame, (node, fold), &held_out, &shared.filled)?;
        }
        let description = self.timed(node, || self.describe_fold(node, &frame, &training, fold))?;
        self.cached_for(node, Some((node, fold)), (&frame, &description), || {
            let target = training.iter().map(|&row| shared.target[row as usize]).collect();
            let labels = self.pipeline.node(node).target.as_deref().map(Slot::Property);
            let withheld = &labels.into_iter().chain([Slot::Structures]).collect::<Vec<_>>();
            let call = Call { fold: Some(fold), withheld, ..Call::new(node, &frame, &description) };
            let FoldResult { prediction, report } = self.call(call, |input| {
                model.run_fold(
                    input,
                    &Fold {
                        number: fold,
                        assignment: &shared.assignment,
                        training,
                        held_out,
                        target,
                    },
                )
            })?;
            let rows = prediction.values.len();
            let columns = [(PREDICTED, Some(prediction.values)), ("spread", prediction.spread)];
            let columns = columns
                .into_iter()
                .filter_map(|(name, values)| Some((name, table::floats(values?))));
            self.store_report(report.table(PREDICTED, table::batch(rows, columns)))
        })
    }

    /// Describes a fit of a model or a learner on the `training` rows of `frame`.
    pub(super) fn describe_fold(
        &self,
        node: NodeId,
        frame: &Frame,
        training: &[u32],
        fold: u32,
    ) -> Result<Description, RunError> {
        let description = self.describe_as_is(node, frame)?;
        // The fold's number matters only as part of the random stream.
        let stream = self.pipeline.node(node).seed.map(|_| fold);
        Ok(description
            .with_content("training rows", content_hash(&table::selection(training)))
            .with("fold", stream))
    }

    fn pool<'e>(&self, shared: &Validation) -> Result<Step<'e>, RunError> {
        if let Some(error) = shared.failure.get() {
            return Err(error.clone());
        }
        let frame = &shared.input.frame;
        let records: Vec<&Record> = shared
            .results
            .iter()
            .map(OnceLock::get)
            .collect::<Option<_>>()
            .ok_or(RunError::NotCached)?;
        let record = self.cached_unless(shared.forced, &shared.description, || {
            let results = records
                .iter()
                .map(|record| self.fold_result(record))
                .collect::<Result<Vec<_>, _>>()?;
            let call = Call {
                withheld: &[Slot::Features],
                ..Call::new(shared.node, frame, &shared.description)
            };
            let output =
                self.call(call, |input| shared.model.pool(input, &shared.assignment, &results))?;
            let filled = shared.filled.load(Ordering::Relaxed);
            let report = output.report.note_if(filled > 0, || {
                format!(
                    "filled {} of held-out rows from each fold's training rows",
                    count(filled, "missing value")
                )
            });
            let seconds =
                records.iter().map(|record| record.seconds).sum::<f64>() / records.len() as f64;
            Ok(Record { seconds, ..self.store_output(Output { report, ..output }, frame.rows)? })
        })?;
        Ok(Step::Finished(shared.input.clone(), record.into()))
    }

    fn fold_result(&self, record: &Record) -> Result<FoldResult, RunError> {
        let tables =
            record.tables.iter().map(|(name, blob)| Ok((name.clone(), self.load_blob(blob)?)));
        let mut tables = tables.collect::<Result<Vec<_>, RunError>>()?;
        let (_, predicted) = tables.pop().ok_or(RunError::NotCached)?;
        let report =
            Report { metrics: record.metrics.clone(), notes: record.notes.clone(), tables };
        let mut columns =
            predicted.columns().iter().map(|column| table::float_values(column).to_vec());
        let prediction =
            Prediction { values: columns.next().unwrap_or_default(), spread: columns.next() };
        Ok(FoldResult { prediction, report })
    }
}
