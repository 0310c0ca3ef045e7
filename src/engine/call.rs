//! What a node reads: the one list from which both its key and its input are made.

use std::convert::Infallible;
use std::sync::OnceLock;

use arrow_array::cast::AsArray;
use blake3::Hash;
use bytes::Bytes;

use super::frame::{Frame, Part};
use super::key::Description;
use super::{Engine, RunError};
use crate::learn::sharing::{Shared, Sharing};
use crate::learn::{Progress, Seed};
use crate::pipeline::{Node, NodeId};
use crate::stages::contract::{Host, Input, RowFault, StageError};
use crate::table::{self, Features, Structures};
use crate::wording::{excerpt, first_few, suggest};

#[derive(Clone, Copy, PartialEq)]
pub enum Slot<'a> {
    Ids,
    Structures,
    Features,
    Property(&'a str),
}

/// One call into a stage.
pub struct Call<'a> {
    pub node: NodeId,
    pub frame: &'a Frame,
    pub description: &'a Description,
    /// The rows to show it; by default all.
    pub rows: Option<&'a [u32]>,
    pub fold: Option<u32>,
    /// Parts that the node declares but that this call must not see, or has no use for.
    pub withheld: &'a [Slot<'a>],
    pub files: Vec<Bytes>,
}

impl<'a> Call<'a> {
    pub fn new(node: NodeId, frame: &'a Frame, description: &'a Description) -> Self {
        Self { node, frame, description, rows: None, fold: None, withheld: &[], files: Vec::new() }
    }
}

/// Every part of `frame` that `node` reads.
fn read_parts<'a>(node: &'a Node, frame: &'a Frame) -> Result<Vec<(Slot<'a>, &'a Part)>, RunError> {
    let reads = &node.reads;
    let mut parts = Vec::new();
    let (properties, others): (Vec<&String>, Vec<&String>) =
        reads.columns.iter().partition(|name| frame.property(name).is_some());
    let features: Vec<&String> = others.iter().copied().filter(|name| *name != "id").collect();
    let missing_features = features.iter().copied().filter(|_| frame.features.is_none());
    for name in
        node.target.iter().chain(&reads.properties).chain(properties).chain(missing_features)
    {
        parts.push((
            Slot::Property(name),
            &frame.property(name).ok_or_else(|| unknown_column(node, name, frame, None))?.values,
        ));
    }
    let wholes = [
        (reads.ids || features.len() < others.len(), Slot::Ids, &frame.ids, "ids"),
        (reads.features || !features.is_empty(), Slot::Features, &frame.features, "features"),
        (
            reads.structures || (reads.structures_if_any && frame.structures.is_some()),
            Slot::Structures,
            &frame.structures,
            "structures; load 3D coordinates, or name a SMILES column with `smiles`",
        ),
    ];
    for (_, slot, part, what) in wholes.into_iter().filter(|whole| whole.0) {
        parts.push((
            slot,
            part.as_ref().ok_or_else(|| {
                RunError::Input(format!("its input from {} has no {what}", frame.origin))
            })?,
        ));
    }
    Ok(parts)
}

fn unknown_column(node: &Node, name: &str, frame: &Frame, features: Option<&Features>) -> RunError {
    let properties = frame.properties.iter().map(|property| property.name.as_str());
    let hint = suggest(name, properties.chain(features.into_iter().flat_map(Features::names)));
    let role = if node.target.as_deref() == Some(name) { "the target " } else { "" };
    RunError::Input(format!(
        "{role}`{name}` is not a property of the molecules from {}; {hint}",
        frame.origin
    ))
}

struct Lent<'a> {
    engine: &'a Engine<'a>,
    scratch: Hash,
    features: SharedAbout<'a>,
    structures: SharedAbout<'a>,
    progress: Box<dyn Progress + Send + 'a>,
}

/// The values that stages derive from one part of their input.
struct SharedAbout<'a> {
    engine: &'a Engine<'a>,
    /// Names the part as the stage is shown it.
    part: Hash,
}

impl Host for Lent<'_> {
    fn progress(&self) -> &dyn Progress {
        &*self.progress
    }

    fn sharing(&self) -> &dyn Sharing {
        &self.features
    }

    fn structure_sharing(&self) -> &dyn Sharing {
        &self.structures
    }

    fn scratch(&self) -> Option<Vec<u8>> {
        self.engine.cache.scratch(&self.scratch)
    }

    fn save_scratch(&self, bytes: &[u8]) {
        self.engine.cache.save_scratch(&self.scratch, bytes);
    }
}

impl Sharing for SharedAbout<'_> {
    fn share(&self, name: &[u8], make: &mut dyn FnMut() -> (Shared, usize)) -> Shared {
        let key = blake3::keyed_hash(self.part.as_bytes(), name);
        let Ok(value) = self
            .engine
            .shared
            .get_or_make(key, &self.engine.workers, || Ok::<_, Infallible>(make()));
        value
    }
}

impl Engine<'_> {
    /// Describes `node` on this input, with `identify` naming each part that it reads.
    pub(super) fn describe(
        &self,
        node: NodeId,
        frame: &Frame,
        identify: &dyn Fn(&Part) -> Result<Hash, RunError>,
    ) -> Result<Description, RunError> {
        let node = self.pipeline.node(node);
        let mut description = Description::of(node).with("rows", frame.rows);
        for (slot, part) in read_parts(node, frame)? {
            let name = match slot {
                Slot::Ids => "ids".into(),
                Slot::Structures => "structures".into(),
                Slot::Features => "features".into(),
                Slot::Property(name) => format!("property {name}"),
            };
            description = description.with_content(&name, identify(part)?);
        }
        Ok(description)
    }

    /// Loads what the node reads, and hands it to `work`.
    pub(super) fn call<T>(
        &self,
        call: Call,
        work: impl FnOnce(&Input) -> Result<T, StageError>,
    ) -> Result<T, RunError> {
        let (node, frame) = (self.pipeline.node(call.node), call.frame);
        let label = || {
            call.fold.map_or_else(|| node.label(), |fold| format!("{}, fold {fold}", node.label()))
        };
        let scratch = call.description.without_parameters(node.reads.scratch_ignores).key();
        let mut parts = read_parts(node, frame)?;
        parts.retain(|(slot, _)| !call.withheld.contains(slot));
        let about = |wanted: Slot| {
            let whole = parts.iter().find(|(slot, _)| *slot == wanted && call.rows.is_none());
            let part =
                whole.map_or_else(|| Ok(call.description.key()), |(_, part)| self.content(part));
            part.map(|part| SharedAbout { engine: self, part })
        };
        let host = Lent {
            engine: self,
            scratch,
            features: about(Slot::Features)?,
            structures: about(Slot::Structures)?,
            progress: self.observer.started(&label),
        };
        let mut input = Input {
            rows: call.rows.map_or(frame.rows, <[u32]>::len),
            ids: None,
            structures: None,
            features: None,
            shown: call.rows,
            copied: OnceLock::new(),
            properties: Vec::new(),
            target: node.target.as_deref(),
            seed: node
                .seed
                .map(Seed::new)
                .map(|seed| call.fold.map_or(seed, |fold| seed.child(fold.into()))),
            files: call.files,
            host: &host,
        };
        for (slot, part) in parts {
            let whole = self.load(part)?;
            // Features are large, so the input takes their rows only if it must.
            let rows = call.rows.filter(|_| slot != Slot::Features);
            let values = rows.map_or_else(|| whole.clone(), |rows| table::take(&whole, rows));
            match slot {
                Slot::Ids => input.ids = Some(values.column(0).clone()),
                Slot::Structures => input.structures = Some(Structures::from_batch(values)),
                Slot::Features => input.features = Some(Features::from_batch(values)),
                Slot::Property(name) => {
                    input.properties.push((name.into(), values.column(0).clone()))
                }
            }
        }
        let is_feature = |name: &str| {
            input.features.as_ref().is_some_and(|features| features.column(name).is_some())
        };
        if let Some(name) = node
            .reads
            .columns
            .iter()
            .find(|name| *name != "id" && frame.property(name).is_none() && !is_feature(name))
        {
            return Err(unknown_column(node, name, frame, input.features.as_ref()));
        }
        work(&input).map_err(|error| self.explain(error, frame, call.rows))
    }

    /// A stage's error, with each row at fault named by its id and file.
    pub(super) fn explain(
        &self,
        error: StageError,
        frame: &Frame,
        rows: Option<&[u32]>,
    ) -> RunError {
        let StageError::Rows { faults, .. } = &error else {
            return RunError::Stage(error.to_string());
        };
        let ids = match self.load_ids(frame) {
            Ok(ids) => ids,
            Err(error) => return error,
        };
        let line = |RowFault { row, reason }: &RowFault| {
            let row = rows.map_or(*row, |rows| rows[*row] as usize);
            format!(
                "row {} (id {} in {}): {reason}",
                row + 1,
                excerpt(ids.as_string::<i32>().value(row)),
                frame.origin
            )
        };
        RunError::Stage(format!("{error}{}", first_few(faults.iter().map(line))))
    }
}
