//! What the cache keeps of a finished piece of work. A change to these types changes its format.

use std::collections::BTreeMap;

use blake3::Hash;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::frame::Extent;
use super::key::Description;
use crate::cache::Blob;
use crate::table::{RecordBatch, content_hash};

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
    pub fn blobs(&self) -> Vec<Blob> {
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
