//! One node on all its rows.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::call::Call;
use super::error::contained;
use super::frame::{Extent, Frame, Source};
use super::record::{Record, Stored, StoredView};
use super::results::{Finished, Outcome};
use super::scheduler::Next;
use super::stream::Streamed;
use super::{Engine, RunError};
use crate::pipeline::{InputRef, Node, NodeId};
use crate::stages::contract::{FeatureFlow, Learner, Role};

/// A node's inputs as one table.
#[derive(Clone)]
pub struct Gathered {
    /// With what its links lend it.
    pub frame: Frame,
    /// Without, as it goes on to later stages.
    pub own: Frame,
    pub notes: Vec<String>,
}

impl Engine<'_> {
    pub(super) fn start(&self, node: NodeId) -> Next<'_> {
        if self.state(node).finished_in == Some(self.retries.load(Ordering::Relaxed)) {
            return Next::Done;
        }
        let Node { inputs, links, .. } = self.pipeline.node(node);
        let members: Option<Vec<_>> = inputs.iter().map(|input| self.member(input)).collect();
        let linked: Option<Vec<_>> =
            links.iter().map(|&(_, node)| self.member(&InputRef { node, view: None })).collect();
        let Some((members, linked)) = members.zip(linked) else {
            self.settle(node, Outcome::Skipped);
            return Next::Done;
        };
        // Another pass, to rebuild a damaged file, would not mend a stage's own fault.
        if self.state(node).error().is_some_and(|error| error.passing().is_none()) {
            return Next::Done;
        }
        self.step(node, || {
            let (own, notes) = self.join(members)?;
            let mut frame = own.clone();
            for ((link, _), other) in links.iter().zip(linked) {
                frame = self.borrow(frame, link, other)?;
            }
            let input = Gathered { frame, own, notes };
            let record = match self.pipeline.node(node).stage.role() {
                Role::Compute(_) | Role::Stream(_) => self.compute(node, &input.frame, None)?,
                Role::Learn(learner) => self.learn(node, learner, &input.frame)?,
                Role::Validate(model) => return self.validate(node, model, input),
            };
            Ok(Step::Finished(input, record.into()))
        })
    }

    /// Runs a step of `node`, and settles the node unless the step forks.
    pub(super) fn step<'e>(
        &self,
        node: NodeId,
        step: impl FnOnce() -> Result<Step<'e>, RunError>,
    ) -> Next<'e> {
        let outcome = match contained(|| self.timed(node, step)) {
            Ok(Step::Forked(next)) => return next,
            Ok(Step::Finished(input, record)) => {
                Outcome::Done(Arc::new(self.assemble(node, input, *record)))
            }
            Err(RunError::NotCached) => Outcome::Skipped,
            Err(error) => Outcome::Failed(error),
        };
        self.settle(node, outcome);
        Next::Done
    }

    /// An input's table and its name, if it has finished.
    fn member(&self, input: &InputRef) -> Option<(String, Frame)> {
        let finished = self.state(input.node).finished()?;
        let frame = match &input.view {
            Some(view) => finished.main.changed(finished.record.views.get(view)?),
            None => finished.main.clone(),
        };
        Some((self.pipeline.node(input.node).table_name(input.view.as_deref()), frame))
    }

    fn assemble(&self, id: NodeId, input: Gathered, record: Record) -> Finished {
        let node = self.pipeline.node(id);
        let mut main = input.own.changed(&record.main);
        if node.inputs.is_empty() {
            main.origin =
                node.reads.files.first().map_or(node.name.clone(), ToString::to_string).into();
        }
        if let (Role::Learn(_), Some(state), Some(features)) =
            (node.stage.role(), record.state, record.main.features)
        {
            let source = Source::Learned {
                node: id,
                input: input.frame.clone(),
                state,
                stored: features.blob,
            };
            main.features = Some(source.into_part(Some(features.content), features.extent));
        }
        let has_learned_input =
            input.frame.features.as_ref().is_some_and(|features| features.is_learned);
        if let (
            FeatureFlow::Mapped,
            true,
            Some(Stored { content, blob: Some(stored), extent, .. }),
        ) = (node.gives.features, has_learned_input, record.main.features)
        {
            let source = Source::Mapped {
                node: id,
                input: input.frame.clone(),
                rows: record.main.rows.map(|rows| rows.content),
                stored,
            };
            main.features = Some(source.into_part(Some(content), extent));
        }
        Finished { input, main, record }
    }

    pub(super) fn compute(
        &self,
        node: NodeId,
        frame: &Frame,
        fold: Option<(NodeId, u32)>,
    ) -> Result<Record, RunError> {
        let description = self.describe_as_is(node, frame)?;
        if fold.is_none() {
            self.state(node).description = Some(description.clone());
        }
        let shards = self.shards(node, frame, &description)?;
        self.cached_for(node, fold, (frame, &description), || {
            let mut sink = Streamed::new(self, shards);
            let output = self.call(Call::new(node, frame, &description), |input| {
                match self.pipeline.node(node).stage.role() {
                    Role::Compute(stage) => stage.run(input),
                    Role::Stream(stage) => stage.run(input, &mut sink),
                    _ => unreachable!("learners and models have steps of their own"),
                }
            });
            let output = sink.failure.take().map_or(output, Err)?;
            let mut record = self.store_output(output, frame.rows)?;
            record.main.features = sink.stored.or(record.main.features);
            Ok(record)
        })
    }

    fn learn(
        &self,
        node: NodeId,
        learner: &dyn Learner,
        frame: &Frame,
    ) -> Result<Record, RunError> {
        let description = self.describe_as_is(node, frame)?;
        self.state(node).description = Some(description.clone());
        self.cached_for(node, None, (frame, &description), || {
            let fitted =
                self.call(Call::new(node, frame, &description), |input| learner.fit(input))?;
            let state = self.cache.store_state(&fitted.state)?;
            let applied = self.load(
                &Source::Learned { node, input: frame.clone(), state, stored: None }
                    .into_part(None, Extent::default()),
            )?;
            let features = if learner.stores_output() {
                self.store_part(applied)?
            } else {
                Stored::unstored(&applied)
            };
            let main = StoredView {
                row_count: frame.rows,
                features: Some(features),
                ..StoredView::default()
            };
            Ok(Record { main, state: Some(state), ..self.store_report(fitted.report)? })
        })
    }
}

pub enum Step<'e> {
    Finished(Gathered, Box<Record>),
    Forked(Next<'e>),
}
