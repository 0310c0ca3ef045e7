//! A list of inputs as one table.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;

use super::frame::{Exported, Frame, Part, Property, Source};
use super::key::Description;
use super::record::Record;
use super::{Engine, RunError};
use crate::stages::contract::{Link, View};
use crate::wording::{count, list};

impl Engine<'_> {
    /// The molecules that all members have, in the first's order, and notes on any that are dropped.
    pub(super) fn join(
        &self,
        mut members: Vec<(String, Frame)>,
    ) -> Result<(Frame, Vec<String>), RunError> {
        if members.len() <= 1 {
            return Ok((members.pop().map(|(_, frame)| frame).unwrap_or_default(), Vec::new()));
        }
        let properties = distinct_properties(&members);
        let mut notes = Vec::new();
        if let Some(record) = self.alignment(&members)? {
            for (index, (stage, frame)) in members.iter_mut().enumerate() {
                let joined = frame.changed(&record.views[&index.to_string()]);
                if joined.rows < frame.rows {
                    let dropped = count(frame.rows - joined.rows, "molecule");
                    notes.push(format!(
                        "dropped {dropped} of `{stage}` that another input lacks, starting with {}",
                        record.notes[index]
                    ));
                }
                *frame = joined;
            }
        }
        let properties = properties.into_iter().map(|(member, index, name)| Property {
            name,
            ..members[member].1.properties[index].clone()
        });
        let mut features: Vec<(String, Part)> = members
            .iter()
            .filter_map(|(stage, frame)| Some((stage.clone(), frame.features.clone()?)))
            .collect();
        let mut frame = Frame {
            structures: members.iter().find_map(|(_, frame)| frame.structures.clone()),
            features: if features.len() > 1 {
                Some(Source::join(features))
            } else {
                features.pop().map(|(_, only)| only)
            },
            properties: Arc::new(properties.collect()),
            ..members[0].1.clone()
        };
        let all_properties =
            || frame.properties.iter().map(|property| property.name.clone()).collect();
        frame.exported = Arc::new(Exported {
            properties: frame.features.as_ref().map_or_else(all_properties, |_| Vec::new()),
            features: true,
        });
        Ok((frame, notes))
    }

    /// `frame` with what `link` borrows from another stage, which must have all its molecules.
    pub(super) fn borrow(
        &self,
        mut frame: Frame,
        link: &Link,
        (stage, mut other): (String, Frame),
    ) -> Result<Frame, RunError> {
        let members = [("input".into(), frame.clone()), (stage, other.clone())];
        if let Some(record) = self.alignment(&members)? {
            let lacking = frame.rows - record.views["0"].row_count;
            if lacking > 0 {
                return Err(RunError::Input(format!(
                    "`{}` lacks {} of its input, starting with {}; give `{0}` an input that has them all",
                    members[1].0,
                    count(lacking, "molecule"),
                    record.notes[0]
                )));
            }
            other = other.changed(&record.views["1"]);
        }
        let borrowed = other
            .property(link.property)
            .map(|property| Property { name: link.name(), ..property.clone() });
        let properties = Arc::make_mut(&mut frame.properties);
        properties.retain(|property| property.name != link.name());
        properties.extend(borrowed);
        Ok(if link.features { frame.with_features(other.features) } else { frame })
    }

    /// The rows that the members have in common, unless their ids are the same already.
    fn alignment(&self, members: &[(String, Frame)]) -> Result<Option<Record>, RunError> {
        let ids = members.iter().filter_map(|(_, frame)| frame.ids.as_ref());
        let ids = ids
            .map(|ids| Ok(self.content(ids)?.to_string()))
            .collect::<Result<Vec<_>, RunError>>()?;
        let differ = ids.iter().any(|other| *other != ids[0]);
        differ
            .then(|| {
                self.cached(&Description::step("join rows").with("ids", ids), || {
                    self.common_rows(members)
                })
            })
            .transpose()
    }

    /// For each member, a view of the rows that it keeps, and a note naming the first that it drops.
    fn common_rows(&self, members: &[(String, Frame)]) -> Result<Record, RunError> {
        let ids =
            members.iter().map(|(_, frame)| self.load_ids(frame)).collect::<Result<Vec<_>, _>>()?;
        let each_id =
            |member: usize| ids[member].as_string::<i32>().iter().map(Option::unwrap_or_default);
        let rows_by_id: Vec<HashMap<&str, u32>> =
            (0..ids.len()).map(|member| each_id(member).zip(0..).collect()).collect();
        let is_common = |id: &&str| rows_by_id.iter().all(|rows| rows.contains_key(id));
        let common: Vec<&str> = each_id(0).filter(is_common).collect();
        if common.is_empty() {
            let stages = list(members.iter().map(|(stage, _)| stage));
            return Err(RunError::Input(format!(
                "its inputs {stages} have no id in common; give their `load` stages matching `id` columns"
            )));
        }
        let mut record = Record::default();
        for (member, rows) in rows_by_id.iter().enumerate() {
            let view =
                View { rows: Some(common.iter().map(|id| rows[id]).collect()), ..View::default() };
            record.views.insert(member.to_string(), self.store_view(view, rows.len())?);
            record.notes.push(list(each_id(member).filter(|id| !is_common(id)).take(3)));
        }
        Ok(record)
    }
}

/// Each property's member, position and name. Of two that differ under one name, the later gets its
/// stage's name in front.
fn distinct_properties(members: &[(String, Frame)]) -> Vec<(usize, usize, String)> {
    let mut known: HashMap<&str, &Part> = HashMap::new();
    let mut distinct = Vec::new();
    for (member, (stage, frame)) in members.iter().enumerate() {
        for (index, property) in frame.properties.iter().enumerate() {
            match known.get(property.name.as_str()) {
                None => {
                    known.insert(&property.name, root(&property.values));
                    distinct.push((member, index, property.name.clone()));
                }
                Some(first) if first.content == root(&property.values).content => {}
                Some(_) => distinct.push((member, index, format!("{stage}.{}", property.name))),
            }
        }
    }
    distinct
}

/// A property before any rows were selected from it.
fn root(part: &Part) -> &Part {
    match &part.source {
        Source::Taken { from, .. } => root(from),
        _ => part,
    }
}
