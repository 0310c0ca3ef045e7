//! What each run did, and from that why a node runs and what a plan will cost.

mod changes;
mod past;
mod plan;

use std::path::PathBuf;

use blake3::Hash;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::cache::{Cache, CacheError};
use crate::download::hide_secrets;
use crate::engine::{Description, Engine, NodeResult, Status};
use crate::pipeline::{NodeId, Pipeline};
use crate::stages::contract::Files;
pub use changes::{Change, changes};
pub use past::Past;
pub use plan::{Fate, Plan, Planner};

#[derive(Serialize, Deserialize)]
pub struct Run {
    #[serde(skip)]
    pub number: u32,
    /// When it ended, in UTC.
    pub time: String,
    pub version: String,
    pub pipeline: PathBuf,
    pub overrides: Vec<String>,
    pub seconds: f64,
    /// How many nodes ran, were cached, failed and were skipped.
    pub counts: [usize; 4],
    #[serde(with = "crate::hex")]
    details: Hash,
}

/// A node as one run resolved it. Nothing here tells whether it ran, so runs that are alike share it.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub stage: String,
    pub point: Map<String, Value>,
    pub inputs: Vec<String>,
    /// The names of the files whose digests the description holds.
    pub files: Vec<String>,
    pub description: Description,
    pub metrics: Map<String, Value>,
    /// As in [`NodeResult`], and so present only if it finished.
    pub cost: Option<f64>,
}

impl Entry {
    pub fn new(pipeline: &Pipeline, node: NodeId, description: Description) -> Self {
        let node = pipeline.node(node);
        let name = |files: &Files| {
            files
                .path()
                .and_then(|path| path.file_name())
                .map_or_else(|| files.to_string(), |name| name.to_string_lossy().into())
        };
        Self {
            stage: node.name.clone(),
            point: node.point.clone(),
            inputs: node.needs().map(|input| pipeline.node(input).name.clone()).collect(),
            files: node.reads.files.iter().map(name).collect(),
            description,
            metrics: Map::new(),
            cost: None,
        }
    }

    pub fn of(pipeline: &Pipeline, engine: &Engine, result: &NodeResult) -> Self {
        Self {
            metrics: result.metrics.clone(),
            cost: result.cost,
            ..Self::new(pipeline, result.node, engine.description(result.node))
        }
    }
}

/// Adds a run to the history, and gives its number.
pub fn record(
    pipeline: &Pipeline,
    engine: &Engine,
    results: &[NodeResult],
    seconds: f64,
) -> Result<u32, CacheError> {
    let entries: Vec<Entry> =
        results.iter().map(|result| Entry::of(pipeline, engine, result)).collect();
    let count = |status| results.iter().filter(|result| result.status == status).count();
    let run = Run {
        number: 0,
        time: jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M:%S").to_string(),
        version: env!("CARGO_PKG_VERSION").into(),
        // JSON takes only a path that is valid text.
        pipeline: identify(pipeline).to_string_lossy().into_owned().into(),
        overrides: pipeline
            .sources()
            .iter()
            .filter(|source| source.path.is_none())
            .map(|source| hide_secrets(&source.text))
            .collect(),
        seconds,
        counts: [Status::Ran, Status::Cached, Status::Failed, Status::Skipped].map(count),
        details: engine
            .cache()
            .add_run_details(&serde_json::to_vec(&entries).expect("plain data"))?,
    };
    engine.cache().add_run(&serde_json::to_vec(&run).expect("plain data"))
}

fn identify(pipeline: &Pipeline) -> PathBuf {
    pipeline.path().canonicalize().unwrap_or(pipeline.path().into())
}

/// The runs that can be read, latest first.
pub fn runs(cache: &Cache) -> impl Iterator<Item = Run> {
    cache.runs().into_iter().rev().filter_map(|number| {
        Some(Run { number, ..serde_json::from_slice(&cache.run(number)?).ok()? })
    })
}

impl Run {
    pub fn entries(&self, cache: &Cache) -> Option<Vec<Entry>> {
        serde_json::from_slice(&cache.run_details(&self.details)?).ok()
    }

    /// A folder that has moved with its cache keeps its history.
    pub fn is_of(&self, pipeline: &Pipeline) -> bool {
        let is_moved =
            || self.pipeline.file_name() == pipeline.path().file_name() && !self.pipeline.exists();
        self.pipeline == identify(pipeline) || is_moved()
    }
}
