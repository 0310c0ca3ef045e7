//! What a node reads: the one list from which both its key and its input are made.

use arrow_array::cast::AsArray;
use blake3::Hash;

use super::frame::{Frame, Part, Source};
use super::key::Description;
use super::lending::Lent;
use super::{Engine, RunError};
use crate::learn::{ColumnMap, Seed};
use crate::pipeline::{Node, NodeId};
use crate::stages::contract::{Input, Role, RowFault, Shape, StageError};
use crate::table::{self, Features, RecordBatch, Structures};
use crate::wording::{excerpt, first_few, suggest};

#[derive(Clone, Copy, PartialEq)]
pub enum Slot<'a> {
    Ids,
    Structures,
    Features,
    Edges,
    Property(&'a str),
    Files,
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
}

impl<'a> Call<'a> {
    pub fn new(node: NodeId, frame: &'a Frame, description: &'a Description) -> Self {
        Self { node, frame, description, rows: None, fold: None, withheld: &[] }
    }
}

/// What a node may not see when it applies what it has learned.
pub fn unseen_when_applied(node: &Node) -> Vec<Slot<'_>> {
    node.target.as_deref().map(Slot::Property).into_iter().chain([Slot::Files]).collect()
}

/// Every part of `frame` that `node` reads, but for those `withheld`.
pub(super) fn read_parts<'a>(
    node: &'a Node,
    frame: &'a Frame,
    withheld: &[Slot],
) -> Result<Vec<(Slot<'a>, &'a Part)>, RunError> {
    let reads = &node.reads;
    let mut parts = Vec::new();
    let (properties, others): (Vec<&String>, Vec<&String>) =
        reads.columns.iter().partition(|name| frame.property(name).is_some());
    let features: Vec<&String> = others.iter().copied().filter(|name| *name != "id").collect();
    let missing_features = features.iter().copied().filter(|_| frame.features.is_none());
    let new = frame
        .exported
        .properties
        .iter()
        .filter(|name| reads.properties_if_new.contains(&name.as_str()));
    let all =
        frame.properties.iter().filter(|_| reads.all_properties).map(|property| &property.name);
    let named =
        node.target.iter().chain(&reads.properties).chain(properties).chain(missing_features);
    for name in named.chain(new).chain(all) {
        parts.push((
            Slot::Property(name),
            &frame.property(name).ok_or_else(|| unknown_column(node, name, frame, None))?.values,
        ));
    }
    let wholes = [
        (reads.shape == Shape::Graph, Slot::Edges, &frame.edges, "edges"),
        (reads.ids || features.len() < others.len(), Slot::Ids, &frame.ids, "ids"),
        (
            reads.features
                || !features.is_empty()
                || (reads.features_if_any && frame.features.is_some()),
            Slot::Features,
            &frame.features,
            "features",
        ),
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
    parts.retain(|(slot, _)| !withheld.contains(slot));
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

/// Adds each part that `node` reads, as `identify` names it.
pub fn describe_parts(
    description: Description,
    node: &Node,
    frame: &Frame,
    withheld: &[Slot],
    identify: &dyn Fn(&Part) -> Result<Hash, RunError>,
) -> Result<Description, RunError> {
    let add = |description: Description, (slot, part)| {
        let name = match slot {
            Slot::Ids => "ids".into(),
            Slot::Structures => "structures".into(),
            Slot::Features => "features".into(),
            Slot::Edges => "edges".into(),
            Slot::Files => "files".into(),
            Slot::Property(name) => format!("property {name}"),
        };
        Ok(description.with_content(&name, identify(part)?))
    };
    read_parts(node, frame, withheld)?
        .into_iter()
        .try_fold(description.with("rows", frame.rows), add)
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
        let mut description = describe_parts(Description::of(node), node, frame, &[], identify)?;
        for (number, files) in (1..).zip(&node.reads.files) {
            description =
                description.with_content(&format!("file {number}"), self.find(node, files)?.digest);
        }
        Ok(description)
    }

    /// The same, with each part named by its content.
    pub(super) fn describe_as_is(
        &self,
        node: NodeId,
        frame: &Frame,
    ) -> Result<Description, RunError> {
        self.describe(node, frame, &|part| self.content(part))
    }

    /// Loads what the node reads, and hands it to `work`.
    pub(super) fn call<T>(
        &self,
        call: Call,
        work: impl FnOnce(&Input) -> Result<T, StageError>,
    ) -> Result<T, RunError> {
        let (node, frame) = (self.pipeline.node(call.node), call.frame);
        let parts = read_parts(node, frame, call.withheld)?;
        let host = Lent::new(self, &call, &parts)?;
        let files = node.reads.files.iter().filter(|_| !call.withheld.contains(&Slot::Files));
        let mut input = Input {
            shown: call.rows,
            target: node.target.as_deref(),
            seed: node
                .seed
                .map(Seed::new)
                .map(|seed| call.fold.map_or(seed, |fold| seed.child(fold.into()))),
            files: files
                .map(|files| self.contents(&*self.find(node, files)?))
                .collect::<Result<_, _>>()?,
            host: &host,
            ..Input::bare(call.rows.map_or(frame.rows, <[u32]>::len))
        };
        for (slot, part) in parts {
            let shown = || -> Result<RecordBatch, RunError> {
                let whole = self.load(part)?;
                Ok(call.rows.map_or_else(|| whole.clone(), |rows| table::take(&whole, rows)))
            };
            match slot {
                Slot::Ids => input.ids = Some(shown()?.column(0).clone()),
                Slot::Structures => input.structures = Some(Structures::from_batch(shown()?)),
                // Features are large, so the input copies them only if it must.
                Slot::Features => {
                    let (source, map) =
                        if call.fold.is_some() { self.unmapped(part)? } else { (part, None) };
                    (input.features, input.map) =
                        (Some(Features::from_batch(self.load(source)?)), map);
                }
                Slot::Edges => input.edges = Some(self.load(part)?),
                Slot::Property(name) => {
                    input.properties.push((name.into(), shown()?.column(0).clone()))
                }
                Slot::Files => {}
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

    /// Features as others and a map of each value, if their last learner is no more than that.
    pub(super) fn unmapped<'p>(
        &self,
        part: &'p Part,
    ) -> Result<(&'p Part, Option<Box<ColumnMap>>), RunError> {
        if let Source::Learned { node, input, state, stored: None } = &part.source
            && let (Role::Learn(learner), Some(source)) =
                (self.pipeline.node(*node).stage.role(), &input.features)
            && let Some(map) = learner
                .column_map(&self.cache.bytes(state)?)
                .map_err(|error| self.explain(error, input, None))?
        {
            return Ok((source, Some(map)));
        }
        Ok((part, None))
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
