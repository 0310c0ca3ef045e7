//! A recipe's content hash, and its values.

use std::collections::{HashMap, HashSet};

use blake3::Hash;

use super::frame::{Frame, Part, Source};
use super::key::Description;
use super::record::{Record, Stored, StoredView};
use super::{Engine, RunError};
use crate::cache::Blob;
use crate::pipeline::NodeId;
use crate::stages::contract::Role;
use crate::table::{self, ArrayRef, Features, RecordBatch, named_columns};

impl Engine<'_> {
    /// The hash of a part's values. For rows taken or features joined it is worked out once and
    /// recorded, so a change that does not reach the values stops here.
    pub(super) fn content(&self, part: &Part) -> Result<Hash, RunError> {
        if let Some(&content) = part.content.get() {
            return Ok(content);
        }
        let record = self.cached(&self.recipe(part, &|part| self.content(part))?, || {
            let main = StoredView {
                features: Some(Stored::unstored(&self.load(part)?)),
                ..StoredView::default()
            };
            Ok(Record { main, ..Record::default() })
        })?;
        let content = record.main.features.ok_or(RunError::NotCached)?.content;
        Ok(*part.content.get_or_init(|| content))
    }

    /// How a part is made from others, each of which `identify` names.
    pub(super) fn recipe(
        &self,
        part: &Part,
        identify: &dyn Fn(&Part) -> Result<Hash, RunError>,
    ) -> Result<Description, RunError> {
        match &part.source {
            Source::Taken { from, rows } => Ok(Description::step("take")
                .with_content("from", identify(from)?)
                .with_content("rows", identify(rows)?)),
            Source::Joined(members) => (0..).zip(members).try_fold(
                Description::step("join features"),
                |description, (index, (stage, member))| {
                    Ok(description.with_content(&format!("{index} {stage}"), identify(member)?))
                },
            ),
            Source::Learned { node, input, state, .. } => {
                let description = Description::of_kind(self.pipeline.node(*node))
                    .with("step", "apply")
                    .with_content("state", state.digest);
                Ok(description.with(
                    "features",
                    input.features.as_ref().map(identify).transpose()?.map(|from| from.to_string()),
                ))
            }
            Source::Stored { .. } => {
                Ok(Description::step("load").with_content("content", self.content(part)?))
            }
        }
    }

    pub(super) fn load(&self, part: &Part) -> Result<RecordBatch, RunError> {
        let make = |make: &dyn Fn() -> Result<RecordBatch, RunError>| {
            self.remember(self.recipe(part, &|part| self.content(part))?.key(), make)
        };
        match &part.source {
            Source::Stored { blob, column: Some(column) } => {
                Ok(table::only(&self.load_blob(blob)?, *column))
            }
            Source::Stored { blob, column: None } | Source::Learned { stored: Some(blob), .. } => {
                self.load_blob(blob)
            }
            Source::Taken { from, rows } => make(&|| {
                Ok(table::take(&self.load(from)?, table::selected_rows(&self.load(rows)?)))
            }),
            Source::Joined(members) => make(&|| self.side_by_side(members)),
            Source::Learned { node, input, state, .. } => make(&|| self.apply(*node, input, state)),
        }
    }

    pub(super) fn load_blob(&self, blob: &Blob) -> Result<RecordBatch, RunError> {
        self.remember(blob.digest, || Ok(self.cache.table(blob)?))
    }

    pub(super) fn remember(
        &self,
        key: Hash,
        make: impl FnOnce() -> Result<RecordBatch, RunError>,
    ) -> Result<RecordBatch, RunError> {
        self.tables.get_or_make(key, &self.workers, || {
            let table = make()?;
            let bytes = table.get_array_memory_size();
            Ok((table, bytes))
        })
    }

    pub(super) fn load_ids(&self, frame: &Frame) -> Result<ArrayRef, RunError> {
        let ids =
            frame.ids.as_ref().ok_or_else(|| RunError::Input("its input has no ids".into()))?;
        Ok(self.load(ids)?.column(0).clone())
    }

    pub(super) fn apply(
        &self,
        node: NodeId,
        input: &Frame,
        state: &Blob,
    ) -> Result<RecordBatch, RunError> {
        let (Role::Learn(learner), Some(features)) =
            (self.pipeline.node(node).stage.role(), &input.features)
        else {
            return Err(RunError::Input("its input has no features".into()));
        };
        let applied =
            learner.apply(&self.cache.bytes(state)?, &Features::from_batch(self.load(features)?));
        Ok(applied.map_err(|error| self.explain(error, input, None))?.into_batch())
    }

    /// Names that clash get their stage's name in front.
    fn side_by_side(&self, members: &[(String, Part)]) -> Result<RecordBatch, RunError> {
        let tables =
            members.iter().map(|(_, member)| self.load(member)).collect::<Result<Vec<_>, _>>()?;
        let mut uses: HashMap<&str, usize> = HashMap::new();
        tables
            .iter()
            .flat_map(named_columns)
            .for_each(|(name, _)| *uses.entry(name).or_default() += 1);
        let mut taken = HashSet::new();
        let mut columns = Vec::new();
        for ((stage, _), table) in members.iter().zip(&tables) {
            for (name, values) in named_columns(table) {
                let mut name =
                    if uses[name] > 1 { format!("{stage}.{name}") } else { name.to_string() };
                while !taken.insert(name.clone()) {
                    name = format!("{stage}.{name}");
                }
                columns.push((name, values));
            }
        }
        Ok(table::batch(tables[0].num_rows(), columns))
    }
}
