//! A table of molecules as recipes for its parts, so that nothing is read until a stage needs it.

use std::sync::{Arc, OnceLock};

use blake3::Hash;
use serde::{Deserialize, Serialize};

use super::record::{Stored, StoredView};
use crate::cache::Blob;
use crate::pipeline::NodeId;
use crate::table::RecordBatch;

/// Ids, structures, features, one property, or a selection of rows.
pub type Part = Arc<Recipe>;

pub struct Recipe {
    pub source: Source,
    /// The content hash, once it is known.
    pub content: OnceLock<Hash>,
    /// Whether a learner took part in making it.
    pub is_learned: bool,
    pub extent: Extent,
}

/// How large a part is in memory, for estimates.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Extent {
    pub rows: usize,
    pub width: usize,
    pub bytes: usize,
}

impl Extent {
    pub fn of(table: &RecordBatch) -> Self {
        Self {
            rows: table.num_rows(),
            width: table.num_columns(),
            bytes: table.get_array_memory_size(),
        }
    }
}

pub enum Source {
    Stored {
        blob: Blob,
        column: Option<usize>,
    },
    Taken {
        from: Part,
        rows: Part,
    },
    /// Features side by side, each with the name of its stage.
    Joined(Vec<(String, Part)>),
    /// A learner's state applied to its input's features, which may also be `stored`.
    Learned {
        node: NodeId,
        input: Frame,
        state: Blob,
        stored: Option<Blob>,
    },
    /// What a stage made of learned features, row by row. `rows` names its selection, if it has one.
    Mapped {
        node: NodeId,
        input: Frame,
        rows: Option<Hash>,
        stored: Blob,
    },
}

impl Source {
    /// Features side by side.
    pub fn join(members: Vec<(String, Part)>) -> Part {
        let add = |sum: Extent, (_, member): &(String, Part)| Extent {
            rows: member.extent.rows,
            width: sum.width + member.extent.width,
            bytes: sum.bytes + member.extent.bytes,
        };
        let extent = members.iter().fold(Extent::default(), add);
        Self::Joined(members).into_part(None, extent)
    }

    pub fn take(from: Part, rows: Part) -> Part {
        let (whole, kept) = (from.extent, rows.extent.rows);
        Self::Taken { from, rows }.into_part(
            None,
            Extent { rows: kept, bytes: whole.bytes / whole.rows.max(1) * kept, ..whole },
        )
    }

    pub fn into_part(self, content: Option<Hash>, extent: Extent) -> Part {
        let is_learned = match &self {
            Self::Stored { .. } => false,
            Self::Taken { from, .. } => from.is_learned,
            Self::Joined(members) => members.iter().any(|(_, member)| member.is_learned),
            Self::Learned { .. } | Self::Mapped { .. } => true,
        };
        Arc::new(Recipe {
            source: self,
            content: content.map_or_else(OnceLock::new, OnceLock::from),
            is_learned,
            extent,
        })
    }
}

impl Stored {
    pub fn part(self) -> Option<Part> {
        Some(
            Source::Stored { blob: self.blob?, column: self.column }
                .into_part(Some(self.content), self.extent),
        )
    }
}

#[derive(Clone)]
pub struct Property {
    pub name: String,
    /// For display; no key holds it.
    pub unit: Option<String>,
    pub values: Part,
}

/// What `export` writes after the ids: the columns that were made last.
#[derive(Clone, Default)]
pub struct Exported {
    pub properties: Vec<String>,
    pub features: bool,
}

/// The default is the input of a stage that takes none.
#[derive(Clone, Default)]
pub struct Frame {
    pub rows: usize,
    pub ids: Option<Part>,
    pub structures: Option<Part>,
    pub features: Option<Part>,
    pub edges: Option<Part>,
    pub properties: Arc<Vec<Property>>,
    pub exported: Arc<Exported>,
    /// The files that the rows come from, for messages.
    pub origin: Arc<str>,
}

impl Frame {
    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.name == name)
    }

    /// This table with a stage's changes.
    pub fn changed(&self, view: &StoredView) -> Self {
        let mut frame =
            view.rows.and_then(Stored::part).map_or_else(|| self.clone(), |rows| self.taken(&rows));
        frame.rows = view.row_count;
        frame.edges = view.edges.and_then(Stored::part);
        for (part, new) in [
            (&mut frame.ids, view.ids),
            (&mut frame.structures, view.structures),
            (&mut frame.features, view.features),
        ] {
            *part = new.and_then(Stored::part).or(part.take());
        }
        let names: Vec<String> = view.properties.iter().map(|new| new.name.clone()).collect();
        if !names.is_empty() {
            let properties = Arc::make_mut(&mut frame.properties);
            properties.retain(|old| !names.contains(&old.name));
            let new = view.properties.iter().filter_map(|new| {
                Some(Property {
                    name: new.name.clone(),
                    unit: new.unit.clone(),
                    values: new.values.part()?,
                })
            });
            properties.extend(new);
        }
        if !names.is_empty() || view.features.is_some() {
            frame.exported =
                Arc::new(Exported { properties: names, features: view.features.is_some() });
        }
        frame
    }

    fn taken(&self, rows: &Part) -> Self {
        let take = |from: &Part| Source::take(from.clone(), rows.clone());
        let properties = self
            .properties
            .iter()
            .map(|property| Property { values: take(&property.values), ..property.clone() });
        Self {
            ids: self.ids.as_ref().map(take),
            structures: self.structures.as_ref().map(take),
            features: self.features.as_ref().map(take),
            properties: Arc::new(properties.collect()),
            ..self.clone()
        }
    }

    pub fn with_features(&self, features: Option<Part>) -> Self {
        Self { features, ..self.clone() }
    }
}
