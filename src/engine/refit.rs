//! A model's features as one fold has them.
//!
//! The features are a tree of recipes. A fold copies that tree, and replaces each learner's state by
//! one fitted on that learner's own input rows less the held-out ones. Selections of rows stay as
//! they were decided on all rows. The fits are cached like any node, so all models on the same folds
//! share them.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::cast::AsArray;
use blake3::Hash;

use super::call::Call;
use super::frame::{Extent, Frame, Part, Recipe, Source};
use super::record::{Record, Stored};
use super::{Engine, RunError};
use crate::pipeline::NodeId;
use crate::stages::contract::Role;

/// The state of one fold's walk up the tree.
struct Refit<'a> {
    model: NodeId,
    fold: u32,
    held_out: HashSet<&'a str>,
    /// Both arms of a diamond reach the same recipe.
    done: HashMap<*const Recipe, Part>,
    filled: &'a AtomicUsize,
}

impl Engine<'_> {
    /// Names features by their unfitted sources and the learners on the way. The all-rows output
    /// would not do: it can stay equal while the folds' fits change.
    pub(super) fn unfitted(
        &self,
        part: &Part,
        known: &RefCell<HashMap<*const Recipe, Hash>>,
    ) -> Result<Hash, RunError> {
        if !part.is_learned {
            return self.content(part);
        }
        if let Some(&key) = known.borrow().get(&Arc::as_ptr(part)) {
            return Ok(key);
        }
        let identify = |part: &Part| self.unfitted(part, known);
        let description = match &part.source {
            // The ids decide which of the learner's rows are held out.
            Source::Learned { node, input, .. } => self.describe(*node, input, &identify)?.with(
                "ids",
                input.ids.as_ref().map(identify).transpose()?.map(|ids| ids.to_string()),
            ),
            _ => self.recipe(part, &identify)?,
        };
        Ok(*known.borrow_mut().entry(Arc::as_ptr(part)).or_insert(description.key()))
    }

    /// `frame` with every learner above it fitted without the `held_out` rows. The number of their
    /// values that the learners fill in is added to `filled`.
    pub(super) fn refitted(
        &self,
        frame: &Frame,
        (model, fold): (NodeId, u32),
        held_out: &[u32],
        filled: &AtomicUsize,
    ) -> Result<Frame, RunError> {
        let ids = self.load_ids(frame)?;
        let held_out =
            held_out.iter().map(|&row| ids.as_string::<i32>().value(row as usize)).collect();
        self.refit_frame(frame, &mut Refit { model, fold, held_out, done: HashMap::new(), filled })
    }

    fn refit_frame(&self, frame: &Frame, refit: &mut Refit) -> Result<Frame, RunError> {
        Ok(frame.with_features(
            frame.features.as_ref().map(|features| self.refit(features, refit)).transpose()?,
        ))
    }

    fn refit(&self, part: &Part, refit: &mut Refit) -> Result<Part, RunError> {
        if let Some(done) = refit.done.get(&Arc::as_ptr(part)) {
            return Ok(done.clone());
        }
        let refitted = match &part.source {
            Source::Taken { from, rows } if part.is_learned => {
                Source::take(self.refit(from, refit)?, rows.clone())
            }
            Source::Joined(members) if part.is_learned => {
                let members = members
                    .iter()
                    .map(|(stage, member)| Ok((stage.clone(), self.refit(member, refit)?)));
                Source::join(members.collect::<Result<_, RunError>>()?)
            }
            Source::Learned { node, input, .. } => {
                let input = self.refit_frame(input, refit)?;
                let context = || {
                    format!(
                        "fitting \"{}\" again in fold {}",
                        self.pipeline.node(*node).name,
                        refit.fold
                    )
                };
                self.fit_in_fold(*node, input, part.extent, refit)
                    .map_err(|error| error.within(context))?
            }
            Source::Mapped { node, input, rows, .. } => {
                self.map_in_fold(*node, &self.refit_frame(input, refit)?, *rows, refit)?
            }
            _ => part.clone(),
        };
        refit.done.insert(Arc::as_ptr(part), refitted.clone());
        Ok(refitted)
    }

    /// Runs a stage that learns nothing on the fold's features. It must keep the `rows` that it did.
    fn map_in_fold(
        &self,
        node: NodeId,
        input: &Frame,
        rows: Option<Hash>,
        refit: &Refit,
    ) -> Result<Part, RunError> {
        let view = self.compute(node, input, Some((refit.model, refit.fold)))?.main;
        let features = view.features.filter(|_| view.rows.map(|kept| kept.content) == rows);
        features.and_then(Stored::part).ok_or_else(|| {
            RunError::Input(format!(
                "`{}` keeps other rows than it does outside the folds; drop rows with a `filter` stage instead",
                self.pipeline.node(node).name
            ))
        })
    }

    fn fit_in_fold(
        &self,
        node: NodeId,
        input: Frame,
        extent: Extent,
        refit: &Refit,
    ) -> Result<Part, RunError> {
        let Role::Learn(learner) = self.pipeline.node(node).stage.role() else {
            unreachable!("only a learner makes a learned part")
        };
        let ids = self.load_ids(&input)?;
        let is_training =
            |&row: &u32| !refit.held_out.contains(ids.as_string::<i32>().value(row as usize));
        let (training, held_out): (Vec<u32>, Vec<u32>) =
            (0..input.rows as u32).partition(is_training);
        let description = self.describe_fold(node, &input, &training, refit.fold)?;
        let record =
            self.cached_for(node, Some((refit.model, refit.fold)), (&input, &description), || {
                let call = Call {
                    rows: Some(&training),
                    fold: Some(refit.fold),
                    ..Call::new(node, &input, &description)
                };
                let (fitted, filled) = self.call(call, |input| {
                    let fitted = learner.fit(input)?;
                    let rest = input.features.is_some().then(|| input.subset_of_all(&held_out));
                    let filled = rest.map_or(Ok(0), |rest| learner.fills(&fitted.state, &rest))?;
                    Ok((fitted, filled))
                })?;
                Ok(Record {
                    state: Some(self.cache.store_state(&fitted.state)?),
                    metrics: fitted.report.metrics,
                    filled,
                    ..Record::default()
                })
            })?;
        refit.filled.fetch_add(record.filled, Ordering::Relaxed);
        let part = Source::Learned {
            node,
            input,
            state: record.state.ok_or(RunError::NotCached)?,
            stored: None,
        }
        .into_part(None, extent);
        // The recipe names a fold's features well enough, and hashing them would cost a pass over them.
        let name = self.recipe(&part, &|part| self.content(part))?.key();
        part.content.get_or_init(|| name);
        Ok(part)
    }
}
