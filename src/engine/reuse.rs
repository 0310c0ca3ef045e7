//! Finding work in the cache, or else doing it once and publishing its record.

use std::sync::atomic::Ordering;
use std::time::Instant;

use blake3::Hash;

use super::frame::Frame;
use super::key::Description;
use super::record::Record;
use super::{Engine, RunError, Work};
use crate::pipeline::NodeId;

impl Engine<'_> {
    /// The record of this work, if it and its files are there. No table is read.
    pub(super) fn lookup(&self, description: &Description) -> Option<Record> {
        self.lookup_key(&description.key())
    }

    pub(super) fn lookup_key(&self, key: &Hash) -> Option<Record> {
        self.cache.exchange(key);
        let record = self.cache.record::<Record>(key)?;
        record.blobs().iter().all(|blob| self.cache.holds(blob)).then_some(record)
    }

    /// The record of this work, doing it first if no one has.
    pub(super) fn cached(
        &self,
        description: &Description,
        work: impl FnOnce() -> Result<Record, RunError>,
    ) -> Result<Record, RunError> {
        let key = description.key();
        if let Some(record) = self.lookup(description) {
            return Ok(record);
        }
        let _claim = self.cache.claim(&key, |wait| self.workers.help_during(wait));
        // Another may have published it since the first look.
        if let Some(record) = self.lookup(description) {
            return Ok(record);
        }
        self.publish(description, work)
    }

    fn publish(
        &self,
        description: &Description,
        work: impl FnOnce() -> Result<Record, RunError>,
    ) -> Result<Record, RunError> {
        let record = Record { description: description.clone(), ..work()? };
        self.cache.publish(&description.key(), &record)?;
        Ok(record)
    }

    /// Like `cached`, but if `forced` the work is done once in any case.
    pub(super) fn cached_unless(
        &self,
        forced: bool,
        description: &Description,
        work: impl FnOnce() -> Result<Record, RunError>,
    ) -> Result<Record, RunError> {
        if !forced {
            return self.cached(description, work);
        }
        let name = description.clone().with("pass", self.retries.load(Ordering::Relaxed)).key();
        self.redone.get_or_make(name, &self.workers, || Ok((self.publish(description, work)?, 0)))
    }

    /// Like `cached`, for work that counts as running `node`, perhaps in a model's `fold`.
    pub(super) fn cached_for(
        &self,
        node: NodeId,
        fold: Option<(NodeId, u32)>,
        (frame, description): (&Frame, &Description),
        work: impl FnOnce() -> Result<Record, RunError>,
    ) -> Result<Record, RunError> {
        let forced = self.forced.contains(&node);
        if let Some(record) = (!forced).then(|| self.lookup(description)).flatten() {
            return Ok(record);
        }
        self.gate.admit(&Work { node, fold, key: description.key() })?;
        self.cached_unless(forced, description, || {
            let _room = self.reserve(node, frame, fold.is_some())?;
            tracing::debug!(
                "{}: nothing is cached for {description}",
                self.pipeline.node(node).label()
            );
            self.mark_running(node, fold);
            let start = Instant::now();
            self.timed(node, work)
                .map(|record| Record { seconds: start.elapsed().as_secs_f64(), ..record })
        })
    }

    /// Counts the node as run, here or by another process.
    pub(super) fn mark_running(&self, node: NodeId, fold: Option<(NodeId, u32)>) {
        if !std::mem::replace(&mut self.state(node).ran, true) {
            self.observer.running(
                node,
                &self.description(node),
                fold.is_some_and(|(model, _)| model != node),
            );
        }
    }
}
