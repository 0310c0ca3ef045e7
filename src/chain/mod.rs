//! A model with every fitted stage above it: all that predicting takes, with no pipeline or cache.
//!
//! ```no_run
//! use std::path::Path;
//! use moldag::chain::{Chain, Reading};
//! use moldag::stages::Registry;
//!
//! let chain = Chain::open(Path::new("model.moldag"))?;
//! let table = chain.predict(Path::new("new.smi"), &Reading::default(), &Registry::default())?;
//! println!("{} rows of id, predicted and problem", table.num_rows());
//! # Ok::<(), moldag::chain::ChainError>(())
//! ```

mod file;
mod predict;

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::engine::{Engine, NodeResult, RunError};
pub use crate::formats::Format;
use crate::pipeline::{NodeId, Pipeline};
use crate::stages::contract::FeatureFlow;
pub use crate::stages::load::LengthUnit;
pub use predict::Reading;

/// Why a model cannot be fitted, opened or applied.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant has its message")]
#[non_exhaustive]
pub enum ChainError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("`{0}` is not a model; name a `cv-train` stage")]
    NotAModel(String),
    #[error(
        "`{0}` cannot be applied to new molecules; predict with a model that does not depend on it"
    )]
    Inapplicable(String),
    #[error("cannot open the model {path}: {reason}")]
    Unreadable { path: PathBuf, reason: String },
    #[error("cannot load {path}: {reason}")]
    Molecules { path: PathBuf, reason: String },
    #[error("stage \"{stage}\": {reason}")]
    Stage { stage: String, reason: String },
}

/// A fitted model, with the fitted stages that make its features.
#[derive(Serialize, Deserialize)]
pub struct Chain {
    format: u32,
    /// The version that fitted it.
    moldag: String,
    /// The property that it predicts.
    pub target: String,
    /// That of the target, if it was given.
    pub unit: Option<String>,
    /// Its scores in cross-validation, if that was run.
    pub metrics: Map<String, Value>,
    /// Whether learners were fitted again in each fold for those scores.
    pub refit: bool,
    /// The parameters with which the training molecules were loaded.
    loading: Value,
    /// Each after its inputs, and the model last.
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
struct Step {
    name: String,
    /// The steps whose features it is given side by side, each under the name of the stage they come by.
    inputs: Vec<(String, usize)>,
    /// Absent if it only joins them.
    stage: Option<Fitted>,
}

#[derive(Serialize, Deserialize)]
struct Fitted {
    kind: String,
    version: u32,
    parameters: Map<String, Value>,
    #[serde(skip)]
    state: Vec<u8>,
}

impl Chain {
    /// Fits a model that `engine` has finished on all its rows.
    pub fn fit(
        pipeline: &Pipeline,
        engine: &Engine,
        model: &NodeResult,
    ) -> Result<Self, ChainError> {
        let node = pipeline.node(model.node);
        let refit = node.refits().ok_or_else(|| ChainError::NotAModel(node.name.clone()))?;
        let mut builder = Builder { pipeline, engine, steps: Vec::new(), known: HashMap::new() };
        let inputs = builder.inputs(model.node)?;
        builder.add(model.node, inputs)?;
        let source = std::iter::successors(Some(node), |node| {
            Some(pipeline.node(node.inputs.first()?.node))
        })
        .last();
        Ok(Self {
            format: file::FORMAT,
            moldag: env!("CARGO_PKG_VERSION").into(),
            target: node.target.clone().unwrap_or_default(),
            unit: model.unit.clone(),
            metrics: model.metrics.clone(),
            refit,
            loading: source.map(|source| source.parameters.clone()).unwrap_or_default(),
            steps: builder.steps,
        })
    }

    /// The arguments of each program that predicting would start.
    pub fn commands(&self) -> impl Iterator<Item = &Value> {
        let stages = self.steps.iter().filter_map(|step| step.stage.as_ref());
        stages
            .filter(|stage| stage.kind == "command")
            .map(|stage| stage.parameters.get("run").unwrap_or(&Value::Null))
    }
}

struct Builder<'a> {
    pipeline: &'a Pipeline,
    engine: &'a Engine<'a>,
    steps: Vec<Step>,
    known: HashMap<NodeId, Option<usize>>,
}

impl Builder<'_> {
    fn inputs(&mut self, node: NodeId) -> Result<Vec<(String, usize)>, ChainError> {
        let mut inputs = Vec::new();
        for input in &self.pipeline.node(node).inputs {
            let name = self.pipeline.node(input.node).table_name(input.view.as_deref());
            inputs.extend(self.features_of(input.node)?.map(|step| (name, step)));
        }
        Ok(inputs)
    }

    /// The step that gives a node's features, if it has any. Stages that only choose rows need none.
    fn features_of(&mut self, id: NodeId) -> Result<Option<usize>, ChainError> {
        if let Some(&step) = self.known.get(&id) {
            return Ok(step);
        }
        let node = self.pipeline.node(id);
        let inputs = if node.gives.features == FeatureFlow::Computed {
            Vec::new()
        } else {
            self.inputs(id)?
        };
        let step = match node.gives.features {
            FeatureFlow::LearnedOnce | FeatureFlow::Undeclared => {
                return Err(ChainError::Inapplicable(node.name.clone()));
            }
            FeatureFlow::Passed if inputs.len() <= 1 => inputs.first().map(|input| input.1),
            FeatureFlow::Passed => {
                self.steps.push(Step { name: node.name.clone(), inputs, stage: None });
                Some(self.steps.len() - 1)
            }
            _ => Some(self.add(id, inputs)?),
        };
        Ok(*self.known.entry(id).or_insert(step))
    }

    fn add(&mut self, id: NodeId, inputs: Vec<(String, usize)>) -> Result<usize, ChainError> {
        let node = self.pipeline.node(id);
        let state = self.engine.fitted_state(id).map_err(|error| ChainError::Stage {
            stage: node.name.clone(),
            reason: error.to_string(),
        })?;
        let stage = Fitted {
            kind: node.kind.into(),
            version: node.stage.version(),
            parameters: node.parameters.as_object().cloned().unwrap_or_default(),
            state,
        };
        self.steps.push(Step { name: node.name.clone(), inputs, stage: Some(stage) });
        Ok(self.steps.len() - 1)
    }
}
