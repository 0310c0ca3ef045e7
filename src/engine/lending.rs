//! What a running stage may borrow: progress, shared values and a scratch store.

use std::convert::Infallible;

use blake3::Hash;
use serde_json::Value;

use super::call::{Call, Slot};
use super::frame::Part;
use super::key::Description;
use super::{Engine, RunError};
use crate::learn::Progress;
use crate::learn::sharing::{Shared, Sharing};
use crate::pipeline::NodeId;
use crate::stages::contract::{Derived, Host};

pub struct Lent<'a> {
    engine: &'a Engine<'a>,
    node: NodeId,
    scratch: Hash,
    features: About<'a>,
    structures: About<'a>,
    progress: Box<dyn Progress + Send + 'a>,
}

/// The values that stages derive from one part of their input.
struct About<'a> {
    engine: &'a Engine<'a>,
    node: NodeId,
    /// Names the part as the stage is shown it.
    part: Hash,
}

impl<'a> Lent<'a> {
    pub fn new(
        engine: &'a Engine<'a>,
        call: &Call,
        parts: &[(Slot, &Part)],
    ) -> Result<Self, RunError> {
        let node = engine.pipeline.node(call.node);
        let label = || {
            call.fold.map_or_else(|| node.label(), |fold| format!("{}, fold {fold}", node.label()))
        };
        let about = |wanted: Slot| {
            let whole = parts.iter().find(|(slot, _)| *slot == wanted && call.rows.is_none());
            let part =
                whole.map_or_else(|| Ok(call.description.key()), |(_, part)| engine.content(part));
            part.map(|part| About { engine, node: call.node, part })
        };
        Ok(Self {
            engine,
            node: call.node,
            scratch: call.description.without_parameters(node.reads.scratch_ignores).key(),
            features: about(Slot::Features)?,
            structures: about(Slot::Structures)?,
            progress: engine.observer.started(&label),
        })
    }
}

impl Host for Lent<'_> {
    fn progress(&self) -> &dyn Progress {
        &*self.progress
    }

    fn of_features(&self) -> &dyn Derived {
        &self.features
    }

    fn of_structures(&self) -> &dyn Derived {
        &self.structures
    }

    fn swept(&self, key: &str) -> Vec<Value> {
        let pipeline = self.engine.pipeline;
        let own = pipeline.node(self.node);
        let points = pipeline.nodes().map(|node| pipeline.node(node));
        let alike = points.filter(|node| node.name == own.name && node.needs().eq(own.needs()));
        alike.map(|node| node.parameters[key].clone()).collect()
    }

    fn scratch(&self) -> Option<Vec<u8>> {
        self.engine.scratch(self.node, &self.scratch)
    }

    fn save_scratch(&self, bytes: &[u8]) {
        self.engine.cache.save_scratch(&self.scratch, bytes);
    }
}

impl Engine<'_> {
    fn scratch(&self, node: NodeId, key: &Hash) -> Option<Vec<u8>> {
        if self.forced.contains(&node) { None } else { self.cache.scratch(key) }
    }
}

impl Sharing for About<'_> {
    fn share(&self, name: &[u8], make: &mut dyn FnMut() -> (Shared, usize)) -> Shared {
        let key = blake3::keyed_hash(self.part.as_bytes(), name);
        let Ok(value) = self
            .engine
            .shared
            .get_or_make(key, &self.engine.workers, || Ok::<_, Infallible>(make()));
        value
    }
}

impl About<'_> {
    fn key(&self, name: &str) -> Hash {
        Description::of_kind(self.engine.pipeline.node(self.node))
            .with_content(name, self.part)
            .key()
    }
}

impl Derived for About<'_> {
    fn read(&self, name: &str) -> Option<Vec<u8>> {
        self.engine.scratch(self.node, &self.key(name))
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        self.engine.cache.save_scratch(&self.key(name), bytes);
    }
}
