//! What a stage hands back: only what it made. The engine passes the rest of its input on.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::StageError;
use crate::table::{ArrayRef, Features, RecordBatch, Structures};

/// The result of a stage. The default passes its input on unchanged.
#[derive(Default)]
pub struct Output {
    /// How the stage's table differs from its input.
    pub main: View,
    /// Other tables of molecules, each by how it differs from `main`.
    pub views: Vec<(&'static str, View)>,
    /// What is needed to treat new molecules in the same way.
    pub state: Option<Vec<u8>>,
    /// Its metrics, notes and tables for reading.
    pub report: Report,
}

/// Changes to a table of molecules. New columns have one value for each row that is kept.
#[derive(Default)]
pub struct View {
    /// The rows to keep; by default all.
    pub rows: Option<Vec<u32>>,
    /// Replaces the ids.
    pub ids: Option<ArrayRef>,
    /// Replaces the structures.
    pub structures: Option<Structures>,
    /// Replaces the features.
    pub features: Option<Features>,
    /// Adds properties, replacing any of the same name.
    pub properties: Vec<Property>,
    /// A graph: the columns `source` and `target`, which count rows from 0, and any others.
    pub edges: Option<RecordBatch>,
}

/// A column that is no feature, such as a label or a cluster number.
pub struct Property {
    /// The name by which later stages ask for it.
    pub name: String,
    /// The unit of its values, if that is known.
    pub unit: Option<String>,
    /// A value for each row.
    pub values: ArrayRef,
}

impl Property {
    /// A property without a unit.
    pub fn new(name: &str, values: ArrayRef) -> Self {
        Self { name: name.into(), unit: None, values }
    }
}

/// What a stage tells its user.
#[derive(Default)]
pub struct Report {
    /// Single values by name, such as scores and counts.
    pub metrics: Map<String, Value>,
    /// Shown with the results of every run, cached or not.
    pub notes: Vec<String>,
    /// Tables for reading, named as in [`Gives::tables`](super::Gives::tables).
    pub tables: Vec<(String, RecordBatch)>,
}

impl Report {
    /// Adds a metric; one that is not finite becomes null.
    pub fn metric(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.metrics.insert(name.into(), value.into());
        self
    }

    /// Adds a table.
    pub fn table(mut self, name: &str, table: RecordBatch) -> Self {
        self.tables.push((name.into(), table));
        self
    }

    /// Adds the note if `applies`.
    pub fn note_if(mut self, applies: bool, note: impl FnOnce() -> String) -> Self {
        self.notes.extend(applies.then(note));
        self
    }
}

/// What a learner learned.
pub struct Fitted {
    /// All that `apply` needs and no more, so that an equal fit stops a rerun.
    pub state: Vec<u8>,
    /// What there is to tell of the fit.
    pub report: Report,
}

/// Plain data as bytes. The encoding has no field names, so raise the version when the type changes.
pub fn encode_state(state: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(state).expect("a state is plain data")
}

/// The reverse of [`encode_state`].
pub fn decode_state<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StageError> {
    postcard::from_bytes(bytes).map_err(|error| {
        StageError::data(format!("the fitted state cannot be read ({error})"), "use an empty cache")
    })
}
