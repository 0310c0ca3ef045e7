//! What a cluster's jobs ask for. None of it is in any key.

use std::path::Path;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::diagnostics::Diagnostics;
use super::document::{self, Item};
use super::{PipelineError, schema};
use crate::wording::suggest;

/// Settings for `--executor slurm`: in a profile, at the top of a pipeline, or for one stage.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resources {
    /// The partition.
    pub partition: Option<String>,
    /// The account to charge.
    pub account: Option<String>,
    /// The time limit of a task, such as "2:00:00".
    pub time: Option<String>,
    /// The cores of a task.
    #[schemars(range(min = 1, max = 4096))]
    pub cpus: u32,
    /// The memory of a task, such as "8G".
    pub memory: Option<String>,
    /// The memory for each core, for sites that demand it.
    pub memory_per_cpu: Option<String>,
    /// More arguments for sbatch, such as ["--qos=short"].
    pub options: Vec<String>,
    /// How often a lost job is submitted again.
    #[schemars(range(max = 100))]
    pub retries: u32,
    /// Short pieces of work are packed into tasks of about this many seconds.
    #[schemars(range(min = 0))]
    pub pack_seconds: f64,
    /// How many seconds a file that one machine has written may take to appear on another.
    #[schemars(range(min = 0, max = 86_400))]
    pub latency_seconds: f64,
    /// The molecules in one shard of a large `featurize`. It is not read from a stage's own table.
    #[schemars(range(min = 1))]
    pub shard_rows: usize,
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            partition: None,
            account: None,
            time: None,
            cpus: 1,
            memory: None,
            memory_per_cpu: None,
            options: Vec::new(),
            retries: 2,
            pack_seconds: 60.0,
            latency_seconds: 70.0,
            shard_rows: 50_000,
        }
    }
}

/// Some of the keys of [`Resources`], each checked.
pub type Settings = Map<String, Value>;

pub static SCHEMA: LazyLock<Value> = LazyLock::new(crate::stages::schema_of::<Resources>);

impl Resources {
    /// Later layers win.
    pub fn of<'a>(layers: impl IntoIterator<Item = &'a Settings>) -> Self {
        let mut all = Settings::new();
        for layer in layers {
            // The two ways to ask for memory exclude each other.
            if layer.keys().any(|key| key.starts_with("memory")) {
                all.retain(|key, _| !key.starts_with("memory"));
            }
            all.extend(layer.clone());
        }
        serde_json::from_value(all.into()).expect("checked settings")
    }

    /// Reads a TOML file of these keys, with or without a header `[slurm]`.
    pub fn profile(path: &Path) -> Result<Settings, PipelineError> {
        let mut diagnostics = Diagnostics::default();
        let root = document::parse(
            &document::read(path).map_err(PipelineError::plain)?,
            path,
            &mut diagnostics,
        );
        let settings = root.map(|root| read(root.get("slurm").unwrap_or(&root), &mut diagnostics));
        settings.filter(|_| diagnostics.is_empty()).ok_or_else(|| diagnostics.into_error())
    }
}

pub(super) fn read(table: &Item, diagnostics: &mut Diagnostics) -> Settings {
    let known = SCHEMA["properties"].as_object().expect("a struct's schema");
    if table.entries().is_none()
        || (table.get("memory").is_some() && table.get("memory_per_cpu").is_some())
    {
        diagnostics.report(
            table.span,
            "slurm must be a table, with at most one of `memory` and `memory_per_cpu`",
        );
    }
    let mut settings = Settings::new();
    for entry in table.entries().unwrap_or_default() {
        let (key, value) = (&entry.key, entry.item.to_json());
        match known.get(key).map(|schema| schema::check(key, &value, schema)) {
            None => diagnostics.report(
                entry.key_span,
                format!("unknown key `{key}`; {}", suggest(key, known.keys().map(String::as_str))),
            ),
            Some(Err(message)) => diagnostics.report(entry.item.span, message),
            Some(Ok(())) => drop(settings.insert(key.clone(), value)),
        }
    }
    settings
}
