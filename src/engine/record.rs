//! What the cache keeps of a finished piece of work, and how it gets there.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Instant;

use blake3::Hash;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::frame::{Extent, Frame};
use super::key::Description;
use super::{Engine, RunError, Work};
use crate::cache::Blob;
use crate::pipeline::NodeId;
use crate::stages::contract::{Output, Report, View};
use crate::table::{self, RecordBatch, content_hash};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// What the key is the hash of.
    pub description: Description,
    pub metrics: Map<String, Value>,
    pub notes: Vec<String>,
    pub tables: Vec<(String, Blob)>,
    pub state: Option<Blob>,
    /// For a fit in a fold, the values of held-out rows that it fills in.
    pub filled: usize,
    /// How long the work took; for pooled folds, the mean of theirs.
    pub seconds: f64,
    pub main: StoredView,
    pub views: BTreeMap<String, StoredView>,
}

/// Only what the stage made. The rest of its table is taken from its input as it is today, which
/// is why a corrected label passes through a cached `featurize`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StoredView {
    pub row_count: usize,
    pub rows: Option<Stored>,
    pub ids: Option<Stored>,
    pub structures: Option<Stored>,
    pub features: Option<Stored>,
    pub edges: Option<Stored>,
    pub properties: Vec<StoredProperty>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredProperty {
    pub name: String,
    pub unit: Option<String>,
    pub values: Stored,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stored {
    #[serde(with = "crate::hex")]
    pub content: Hash,
    /// Absent if the values are made again when they are needed.
    pub blob: Option<Blob>,
    /// Present if the part is one column of the blob.
    pub column: Option<usize>,
    pub extent: Extent,
}

impl Stored {
    pub fn unstored(table: &RecordBatch) -> Self {
        Self { content: content_hash(table), blob: None, column: None, extent: Extent::of(table) }
    }
}

impl Record {
    fn blobs(&self) -> Vec<Blob> {
        let parts = self.views.values().chain([&self.main]).flat_map(|view| {
            let whole = [view.rows, view.ids, view.structures, view.features, view.edges];
            whole
                .into_iter()
                .flatten()
                .chain(view.properties.iter().map(|property| property.values))
        });
        let mut blobs: Vec<Blob> = parts
            .filter_map(|part| part.blob)
            .chain(self.state)
            .chain(self.tables.iter().map(|table| table.1))
            .collect();
        blobs.dedup();
        blobs
    }
}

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
    pub fn mark_running(&self, node: NodeId, fold: Option<(NodeId, u32)>) {
        if !std::mem::replace(&mut self.state(node).ran, true) {
            self.observer.running(
                node,
                &self.description(node),
                fold.is_some_and(|(model, _)| model != node),
            );
        }
    }

    /// `rows` is the number in the stage's input.
    pub(super) fn store_output(&self, output: Output, rows: usize) -> Result<Record, RunError> {
        let main = self.store_view(output.main, rows)?;
        let views = output
            .views
            .into_iter()
            .map(|(name, view)| Ok((name.to_string(), self.store_view(view, main.row_count)?)));
        let views = views.collect::<Result<_, RunError>>()?;
        let state = output.state.map(|state| self.cache.store_state(&state)).transpose()?;
        Ok(Record { main, views, state, ..self.store_report(output.report)? })
    }

    pub(super) fn store_report(&self, report: Report) -> Result<Record, RunError> {
        let tables =
            report.tables.into_iter().map(|(name, table)| Ok((name, self.store_blob(table)?)));
        Ok(Record {
            metrics: report.metrics,
            notes: report.notes,
            tables: tables.collect::<Result<_, RunError>>()?,
            ..Record::default()
        })
    }

    pub(super) fn store_view(&self, view: View, input_rows: usize) -> Result<StoredView, RunError> {
        let kept = view.rows.filter(|rows| !rows.iter().copied().eq(0..input_rows as u32));
        let row_count = view
            .ids
            .as_ref()
            .map(|ids| ids.len())
            .or(kept.as_ref().map(Vec::len))
            .unwrap_or(input_rows);
        // Ids and properties share a file, and are hashed apart.
        let ids = view.ids.iter().map(|ids| ("id", ids.clone()));
        let columns = table::batch(
            row_count,
            ids.chain(
                view.properties
                    .iter()
                    .map(|property| (property.name.as_str(), property.values.clone())),
            ),
        );
        let blob =
            (columns.num_columns() > 0).then(|| self.store_blob(columns.clone())).transpose()?;
        let mut stored = (0..).map(|column| Stored {
            blob,
            column: Some(column),
            ..Stored::unstored(&table::only(&columns, column))
        });
        Ok(StoredView {
            row_count,
            rows: kept.map(|rows| self.store_part(table::selection(&rows))).transpose()?,
            ids: view.ids.and_then(|_| stored.next()),
            structures: view
                .structures
                .map(|structures| self.store_part(structures.into_batch()))
                .transpose()?,
            features: view
                .features
                .map(|features| self.store_part(features.into_batch()))
                .transpose()?,
            edges: view.edges.map(|edges| self.store_part(edges)).transpose()?,
            properties: view
                .properties
                .into_iter()
                .zip(stored)
                .map(|(new, values)| StoredProperty { name: new.name, unit: new.unit, values })
                .collect(),
        })
    }

    pub(super) fn store_part(&self, table: RecordBatch) -> Result<Stored, RunError> {
        let stored = Stored::unstored(&table);
        Ok(Stored { blob: Some(self.store_blob(table)?), ..stored })
    }

    /// The table stays in memory too, for the nodes that are about to read it.
    fn store_blob(&self, table: RecordBatch) -> Result<Blob, RunError> {
        let blob = self.cache.store_table([Ok(table.clone())].into_iter())?;
        self.remember(&self.stored, blob.digest, || Ok(table))?;
        Ok(blob)
    }
}
