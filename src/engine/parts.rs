//! A recipe's content hash, and its values.

use blake3::Hash;

use super::call::{Call, describe_parts, unseen_when_applied};
use super::frame::{Frame, Part, Source};
use super::key::Description;
use super::memory::Memory;
use super::record::{Record, Stored, StoredView};
use super::{Engine, RunError};
use crate::cache::Blob;
use crate::pipeline::NodeId;
use crate::stages::contract::Role;
use crate::table::{self, ArrayRef, RecordBatch};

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
                let node = self.pipeline.node(*node);
                let description = Description::of_kind(node)
                    .with("step", "apply")
                    .with_content("state", state.digest);
                describe_parts(description, node, input, &unseen_when_applied(node), identify)
            }
            Source::Mapped { node, input, .. } => self.describe(*node, input, identify),
            Source::Stored { .. } => {
                Ok(Description::step("load").with_content("content", self.content(part)?))
            }
        }
    }

    pub(super) fn load(&self, part: &Part) -> Result<RecordBatch, RunError> {
        let make = |make: &dyn Fn(&Description) -> Result<RecordBatch, RunError>| {
            let recipe = self.recipe(part, &|part| self.content(part))?;
            self.remember(&self.derived, recipe.key(), || make(&recipe))
        };
        match &part.source {
            Source::Stored { blob, column: Some(column) } => {
                Ok(table::only(&self.load_blob(blob)?, *column))
            }
            Source::Stored { blob, column: None }
            | Source::Learned { stored: Some(blob), .. }
            | Source::Mapped { stored: blob, .. } => self.load_blob(blob),
            Source::Taken { from, rows } => make(&|_| {
                Ok(table::take(&self.load(from)?, table::selected_rows(&self.load(rows)?)))
            }),
            Source::Joined(members) => make(&|_| {
                let tables =
                    members.iter().map(|(stage, member)| Ok((stage.as_str(), self.load(member)?)));
                Ok(table::side_by_side(&tables.collect::<Result<Vec<_>, RunError>>()?))
            }),
            Source::Learned { node, input, state, .. } => {
                make(&|recipe| self.apply(*node, input, state, recipe))
            }
        }
    }

    pub(super) fn load_blob(&self, blob: &Blob) -> Result<RecordBatch, RunError> {
        self.remember(&self.stored, blob.digest, || Ok(self.cache.table(blob)?))
    }

    pub(super) fn remember(
        &self,
        memory: &Memory<RecordBatch>,
        key: Hash,
        make: impl FnOnce() -> Result<RecordBatch, RunError>,
    ) -> Result<RecordBatch, RunError> {
        memory.get_or_make(key, &self.workers, || {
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

    fn apply(
        &self,
        id: NodeId,
        frame: &Frame,
        state: &Blob,
        recipe: &Description,
    ) -> Result<RecordBatch, RunError> {
        let (node, state) = (self.pipeline.node(id), self.cache.bytes(state)?);
        let Role::Learn(learner) = node.stage.role() else {
            unreachable!("only a learner makes a learned part")
        };
        let call = Call { withheld: &unseen_when_applied(node), ..Call::new(id, frame, recipe) };
        Ok(self.call(call, |input| learner.apply(&state, input))?.into_batch())
    }
}
