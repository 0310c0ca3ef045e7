//! What finished nodes have learned from all their rows.

use super::call::Call;
use super::frame::Frame;
use super::record::Record;
use super::{Engine, RunError};
use crate::pipeline::NodeId;
use crate::stages::contract::{Input, Role, StageError};

impl Engine<'_> {
    /// A finished model's rules or formula, if it is of a kind that has any. It is fitted on all rows
    /// for this.
    pub fn explanation(&self, node: NodeId) -> Result<Option<String>, RunError> {
        self.with_finished(node, |finished| match self.pipeline.node(node).stage.role() {
            Role::Validate(model) if model.is_explainable() => {
                let explain = |input: &Input| model.explain(input);
                let store = |text| Ok(Record { notes: vec![text], ..Record::default() });
                Ok(self
                    .on_all_rows(node, &finished.input.frame, "explain", explain, store)?
                    .notes
                    .pop())
            }
            _ => Ok(None),
        })
    }

    /// What the node needs in order to treat new molecules. A model is fitted for it now.
    pub(crate) fn fitted_state(&self, node: NodeId) -> Result<Vec<u8>, RunError> {
        self.with_finished(node, |finished| {
            let state = match self.pipeline.node(node).stage.role() {
                Role::Validate(model) => {
                    let store = |state: Vec<u8>| {
                        Ok(Record {
                            state: Some(self.cache.store_state(&state)?),
                            ..Record::default()
                        })
                    };
                    self.on_all_rows(
                        node,
                        &finished.input.frame,
                        "fit",
                        |input| model.fit(input),
                        store,
                    )?
                    .state
                }
                _ => finished.record.state,
            };
            Ok(state.map(|state| self.cache.bytes(&state)).transpose()?.unwrap_or_default())
        })
    }

    fn on_all_rows<T>(
        &self,
        node: NodeId,
        frame: &Frame,
        step: &str,
        work: impl FnOnce(&Input) -> Result<T, StageError>,
        store: impl FnOnce(T) -> Result<Record, RunError>,
    ) -> Result<Record, RunError> {
        let description = self.describe_as_is(node, frame)?.with("step", step);
        self.cached(&description, || {
            let _room = self.reserve(node, frame, false)?;
            store(self.call(Call::new(node, frame, &description), work)?)
        })
    }
}
