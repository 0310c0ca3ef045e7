//! TOML to a checked graph: overrides, sweeps and diagnostics. Nothing here reads data.
//!
//! [`crate::engine`] shows how a [`Pipeline`] is run.

mod diagnostics;
mod document;
pub(crate) mod editor;
mod expand;
mod include;
mod lineage;
mod order;
pub(crate) mod resources;
pub(crate) mod schema;
mod spec;
mod sweep;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};
use serde_json::{Map, Value};

use diagnostics::Diagnostics;
pub use diagnostics::{PipelineError, Source};
use resources::Settings;

use crate::stages::Registry;
use crate::stages::contract::{Gives, Link, Reads, Role, Stage};
use crate::wording::{plain, suggest};

/// Nodes are numbered so that each comes after its inputs.
pub type NodeId = NodeIndex;

/// One stage at one point of its sweeps.
pub struct Node {
    /// The stage's name in the file.
    pub name: String,
    /// As written after `kind =`.
    pub kind: &'static str,
    /// The value here of each sweep at or above this stage, under keys such as `network.hidden`.
    pub point: Map<String, Value>,
    /// With defaults filled in, and without paths.
    pub parameters: Value,
    pub(crate) inputs: Vec<InputRef>,
    /// Other stages that its parameters name.
    pub(crate) links: Vec<(Link, NodeId)>,
    /// Present if the stage needs one.
    pub target: Option<String>,
    /// Present if the stage draws random numbers.
    pub seed: Option<u64>,
    /// The kind with these parameters.
    pub stage: Box<dyn Stage>,
    pub(crate) reads: Reads,
    pub(crate) gives: Gives,
}

#[derive(Clone)]
pub(crate) struct InputRef {
    pub node: NodeId,
    /// One of the stage's other tables of molecules.
    pub view: Option<String>,
}

impl Node {
    /// The nodes that must finish first.
    pub(crate) fn needs(&self) -> impl Iterator<Item = NodeId> {
        self.inputs.iter().map(|input| input.node).chain(self.links.iter().map(|link| link.1))
    }

    /// The sweep point, as in `hidden=[20, 15] selected.generations=5`.
    pub(crate) fn point_label(&self) -> String {
        let setting = |(key, value): (&String, &Value)| {
            let own = key.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('.'));
            format!("{}={}", own.unwrap_or(key), plain(value))
        };
        self.point.iter().map(setting).collect::<Vec<_>>().join(" ")
    }

    /// The stage's name, and its sweep point if it has one.
    pub fn label(&self) -> String {
        if self.point.is_empty() {
            self.name.clone()
        } else {
            format!("{} ({})", self.name, self.point_label())
        }
    }

    /// Its table or one of its views, as an `input` names it.
    pub(crate) fn table_name(&self, view: Option<&str>) -> String {
        view.map_or_else(|| self.name.clone(), |view| format!("{}.{view}", self.name))
    }

    /// For a model, whether learners above it are fitted again in each fold.
    pub(crate) fn refits(&self) -> Option<bool> {
        match self.stage.role() {
            Role::Validate(model) => Some(model.refits()),
            _ => None,
        }
    }
}

/// A pipeline file with its sweeps expanded, in which every check has passed.
pub struct Pipeline {
    graph: DiGraph<Node, ()>,
    path: PathBuf,
    cache: PathBuf,
    sources: Vec<Source>,
    /// The table `slurm` at the top of the file.
    slurm: Settings,
    /// That of each stage.
    stage_slurm: HashMap<String, Settings>,
}

impl Pipeline {
    /// Reads and checks a file. Each override is `STAGE.KEY=VALUE`, or `KEY=VALUE` for the top level.
    pub fn load(
        path: &Path,
        overrides: &[String],
        registry: &Registry,
    ) -> Result<Self, PipelineError> {
        Self::parse(&document::read(path).map_err(PipelineError::plain)?, path, overrides, registry)
    }

    /// Checks the text of a pipeline. `path` names it in messages, and its paths are relative to it.
    pub fn parse(
        text: &str,
        path: &Path,
        overrides: &[String],
        registry: &Registry,
    ) -> Result<Self, PipelineError> {
        Self::build(text, path, overrides, registry, &document::read)
    }

    /// The pipeline that had these [`Self::sources`], whatever has become of their files.
    pub fn restore(sources: &[Source], registry: &Registry) -> Result<Self, PipelineError> {
        let read = |path: &Path| {
            let source = sources.iter().find(|source| source.path.as_deref() == Some(path));
            source
                .map(|source| source.text.clone())
                .ok_or_else(|| format!("the text of {} is missing", path.display()))
        };
        let path = sources.first().and_then(|source| source.path.clone()).unwrap_or_default();
        let overrides: Vec<String> = sources
            .iter()
            .filter(|source| source.path.is_none())
            .map(|source| source.text.clone())
            .collect();
        Self::build(&read(&path).map_err(PipelineError::plain)?, &path, &overrides, registry, &read)
    }

    fn build(
        text: &str,
        path: &Path,
        overrides: &[String],
        registry: &Registry,
        read: include::Read,
    ) -> Result<Self, PipelineError> {
        let mut diagnostics = Diagnostics::default();
        let pipeline = include::parse(text, path, read, &mut diagnostics).map(|mut document| {
            document::apply_overrides(&mut document, overrides, &mut diagnostics);
            let sources = diagnostics.sources.clone();
            let spec = spec::Spec::read(&document, &sources, registry, &mut diagnostics);
            let stage_slurm = spec
                .stages
                .iter()
                .map(|stage| (stage.name.to_string(), stage.slurm.clone()))
                .collect();
            Self {
                graph: expand::expand(&spec, &mut diagnostics),
                path: path.into(),
                slurm: spec.slurm,
                stage_slurm,
                cache: spec.cache,
                sources,
            }
        });
        match pipeline {
            Some(pipeline) if diagnostics.is_empty() => Ok(pipeline),
            _ => Err(diagnostics.into_error()),
        }
    }

    /// The file, as it was named when it was loaded.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file, those that it includes, and the overrides.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// What jobs ask for: the `profile`, under the file's settings, under those of `stage`.
    pub(crate) fn resources(
        &self,
        profile: &Settings,
        stage: Option<&str>,
    ) -> resources::Resources {
        resources::Resources::of(
            [profile, &self.slurm]
                .into_iter()
                .chain(stage.and_then(|stage| self.stage_slurm.get(stage))),
        )
    }

    /// The cache folder that the file asks for.
    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// The node of this number.
    ///
    /// # Panics
    ///
    /// If the number is from a larger pipeline.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.graph[id]
    }

    /// Every node, each after its inputs.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        self.graph.node_indices()
    }

    /// Each stage's name, with every stage after its inputs.
    pub(crate) fn stage_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> =
            self.graph.node_weights().map(|node| node.name.as_str()).collect();
        names.dedup();
        names
    }

    /// The nodes of a stage: one for each sweep point, or only one.
    pub fn nodes_of(&self, stage: &str) -> Result<Vec<NodeId>, PipelineError> {
        let nodes: Vec<NodeId> = self.nodes().filter(|&id| self.graph[id].name == stage).collect();
        if nodes.is_empty() {
            return Err(PipelineError::plain(format!(
                "there is no stage `{stage}`; {}",
                suggest(stage, self.stage_names())
            )));
        }
        Ok(nodes)
    }

    /// A model's number of folds, as far as the file tells: its own, or that of the stage that it links to.
    pub(crate) fn fold_count(&self, id: NodeId) -> Option<u64> {
        let node = self.node(id);
        let Role::Validate(model) = node.stage.role() else { return None };
        let linked = || self.node(node.links.first()?.1).parameters["folds"].as_u64();
        model.outline().folds.map(u64::from).or_else(linked)
    }

    /// These nodes and all that they need, in order.
    pub fn with_ancestors(&self, wanted: &[NodeId]) -> Vec<NodeId> {
        let upward = Reversed(&self.graph);
        let mut search = Dfs::empty(upward);
        search.stack.extend(wanted);
        let mut needed: Vec<NodeId> = std::iter::from_fn(|| search.next(upward)).collect();
        needed.sort_unstable();
        needed
    }
}
