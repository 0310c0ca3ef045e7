//! The kinds of stage that a pipeline may use.

use std::sync::OnceLock;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::contract::{BadParameter, FolderOf, Kind, Link, Stage};

/// A stage, and its parameters as they enter the key: with defaults, and without paths.
type Built = (Box<dyn Stage>, Value);

/// A registered [`Kind`]: its constants, and the means to build it from parameters.
pub struct KindEntry {
    /// [`Kind::NAME`].
    pub name: &'static str,
    /// [`Kind::TAKES_INPUT`].
    pub takes_input: bool,
    /// [`Kind::TAKES_TARGET`].
    pub takes_target: bool,
    /// [`Kind::LINKS`].
    pub links: &'static [Link],
    /// [`Kind::TUNES`].
    pub tunes: bool,
    schema: OnceLock<Value>,
    make_schema: fn() -> Value,
    build: fn(Map<String, Value>, FolderOf) -> Result<Built, BadParameter>,
}

impl KindEntry {
    /// The JSON schema of the parameters, with no references in it.
    pub fn schema(&self) -> &Value {
        self.schema.get_or_init(self.make_schema)
    }

    pub(crate) fn build(
        &self,
        parameters: Map<String, Value>,
        folder_of: FolderOf,
    ) -> Result<Built, BadParameter> {
        (self.build)(parameters, folder_of)
    }
}

/// `Registry::default()` has the kinds that moldag ships.
pub struct Registry {
    kinds: Vec<KindEntry>,
}

impl Registry {
    /// A registry with no kinds.
    pub fn empty() -> Self {
        Self { kinds: Vec::new() }
    }

    /// Adds a kind, replacing any of the same name.
    pub fn with<K: Kind>(mut self) -> Self {
        self.kinds.retain(|kind| kind.name != K::NAME);
        self.kinds.push(KindEntry {
            name: K::NAME,
            takes_input: K::TAKES_INPUT,
            takes_target: K::TAKES_TARGET,
            links: K::LINKS,
            tunes: K::TUNES,
            schema: OnceLock::new(),
            make_schema: schema_of::<K>,
            build: build::<K>,
        });
        self
    }

    /// Every kind, in the order in which they were added.
    pub fn kinds(&self) -> &[KindEntry] {
        &self.kinds
    }

    /// The kind of this name.
    pub fn get(&self, name: &str) -> Option<&KindEntry> {
        self.kinds.iter().find(|kind| kind.name == name)
    }
}

pub(crate) fn schema_of<K: schemars::JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<K>().to_value()
}

fn build<K: Kind>(
    parameters: Map<String, Value>,
    folder_of: FolderOf,
) -> Result<Built, BadParameter> {
    let unreadable =
        |error: serde_json::Error| BadParameter { key: "kind", message: error.to_string() };
    let mut stage: K = serde_json::from_value(parameters.into()).map_err(unreadable)?;
    stage.locate(folder_of);
    stage.settle()?;
    let keyed = serde_json::to_value(&stage).map_err(unreadable)?;
    Ok((Box::new(stage), keyed))
}
