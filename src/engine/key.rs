//! One description of a piece of work, which gives both its key and the reason for a rerun.

use blake3::Hash;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::pipeline::Node;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Description(Map<String, Value>);

impl Description {
    /// A step of the engine's own, such as joining tables.
    pub fn step(name: &str) -> Self {
        Self::default().with("step", name)
    }

    pub fn of_kind(node: &Node) -> Self {
        Self::default().with("kind", node.kind).with("version", node.stage.version())
    }

    /// What a node is, apart from its inputs. Its name, and where its files are, play no part.
    pub fn of(node: &Node) -> Self {
        Self::of_kind(node)
            .with("parameters", node.parameters.clone())
            .with("seed", node.seed)
            .with("target", node.target.clone())
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    pub fn with_content(self, name: &str, content: Hash) -> Self {
        self.with(name, content.to_hex().as_str())
    }

    pub fn without_parameters(&self, names: &[&str]) -> Self {
        let mut description = self.clone();
        if let Some(Value::Object(parameters)) = description.0.get_mut("parameters") {
            parameters.retain(|name, _| !names.contains(&name.as_str()));
        }
        description
    }

    pub fn entries(&self) -> &Map<String, Value> {
        &self.0
    }

    pub fn key(&self) -> Hash {
        blake3::hash(self.to_string().as_bytes())
    }
}

impl std::fmt::Display for Description {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&serde_json::to_string(&self.0).map_err(|_| std::fmt::Error)?)
    }
}
