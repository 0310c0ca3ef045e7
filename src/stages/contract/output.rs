//! What a stage hands back: only what it made. The engine passes the rest of its input on.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::StageError;
use crate::table::{ArrayRef, Features, RecordBatch, Structures};

#[derive(Default)]
pub struct Output {
    /// How the stage's table differs from its input.
    pub main: View,
    /// Other tables of molecules, each by how it differs from `main`.
    pub views: Vec<(&'static str, View)>,
    /// What is needed to treat new molecules in the same way.
    pub state: Option<Vec<u8>>,
    pub report: Report,
}

/// Changes to a table of molecules. New columns have one value for each row that is kept.
#[derive(Default)]
pub struct View {
    /// The rows to keep; by default all.
    pub rows: Option<Vec<u32>>,
    pub ids: Option<ArrayRef>,
    pub structures: Option<Structures>,
    /// Replaces the features.
    pub features: Option<Features>,
    /// Adds properties, replacing any of the same name.
    pub properties: Vec<Property>,
    /// A graph: the columns `source` and `target`, which count rows from 0, and any others.
    pub edges: Option<RecordBatch>,
}

pub struct Property {
    pub name: String,
    pub unit: Option<String>,
    pub values: ArrayRef,
}

impl Property {
    pub fn new(name: &str, values: ArrayRef) -> Self {
        Self { name: name.into(), unit: None, values }
    }
}

/// What a stage tells its user.
#[derive(Default)]
pub struct Report {
    pub metrics: Map<String, Value>,
    /// Shown with the results of every run, cached or not.
    pub notes: Vec<String>,
    pub tables: Vec<(String, RecordBatch)>,
}

impl Report {
    /// Adds a metric; one that is not finite becomes null.
    pub fn metric(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.metrics.insert(name.into(), value.into());
        self
    }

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
