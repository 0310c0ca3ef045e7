//! How two versions of a node differ, read off the descriptions that their keys are made from.

use std::fmt;

use serde_json::{Map, Value};

use super::Entry;
use crate::wording::{excerpt, list, plain};

pub enum Change {
    /// Of a parameter, the seed, the target, the kind or its version.
    Setting { key: String, old: String, new: String },
    /// Of a file, or of part of the input.
    Content { name: String, old: String, new: String },
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Setting { key, old, new } => {
                write!(f, "{key} {} -> {}", excerpt(old), excerpt(new))
            }
            Self::Content { name, .. } => write!(f, "{name} changed"),
        }
    }
}

/// Settings first, then content. Content is compared only as far as both know it.
pub fn changes(old: &Entry, new: &Entry) -> Vec<Change> {
    let (before, after) = (old.description.entries(), new.description.entries());
    let mut changes: Vec<Change> = ["kind", "version", "target", "seed"]
        .iter()
        .filter_map(|key| setting(key, before, after))
        .collect();
    let none = Map::new();
    let [old_parameters, parameters] =
        [before, after].map(|entries| entries["parameters"].as_object().unwrap_or(&none));
    // Under another kind or method, all else differs as a matter of course.
    if let Some(whole) =
        setting("kind", before, after).or_else(|| setting("method", old_parameters, parameters))
    {
        return vec![whole];
    }
    let keys =
        parameters.keys().chain(old_parameters.keys().filter(|key| !parameters.contains_key(*key)));
    changes.extend(keys.filter_map(|key| setting(key, old_parameters, parameters)));
    // A description has its rows, and all other content, only once its inputs are known.
    if before.contains_key("rows") {
        let has_no_other = changes.is_empty();
        changes.extend(contents(before, new, has_no_other));
        if changes.is_empty() && after.contains_key("rows") {
            changes.extend(setting("rows", before, after));
        }
    }
    changes
}

/// The files and the parts of the input that differ. One that is newly read counts only `with_new`,
/// since a changed setting explains it better.
fn contents(before: &Map<String, Value>, new: &Entry, with_new: bool) -> Vec<Change> {
    let after = new.description.entries();
    let name = |key: &str| match key.split_once(' ') {
        Some(("file", number)) => {
            let file = number.parse().ok().and_then(|number: usize| new.files.get(number - 1));
            Some(file.cloned().unwrap_or_default())
        }
        Some(("property", name))
            if after["target"] == before["target"] || after["target"] != name =>
        {
            Some(format!("`{name}`"))
        }
        None if ["ids", "structures", "features", "edges"].contains(&key) => {
            Some(format!("the {key} of {}", list(&new.inputs)))
        }
        _ => None,
    };
    let short = |digest: Option<&Value>| {
        digest.and_then(Value::as_str).map_or("none".into(), |digest| format!("{digest:.12}"))
    };
    let differing =
        after.iter().filter(|(key, value)| before.get(*key).map_or(with_new, |old| old != *value));
    let change = |(key, value): (&String, &Value)| {
        Some(Change::Content {
            name: name(key)?,
            old: short(before.get(key)),
            new: short(Some(value)),
        })
    };
    differing.filter_map(change).collect()
}

fn setting(key: &str, before: &Map<String, Value>, after: &Map<String, Value>) -> Option<Change> {
    let [old, new] = [before, after].map(|values| values.get(key).filter(|value| !value.is_null()));
    let show = |value: Option<&Value>| match value {
        None => "none".into(),
        Some(Value::Number(number)) => number.to_string().trim_end_matches(".0").into(),
        Some(value) => plain(value),
    };
    (old != new).then(|| Change::Setting { key: key.into(), old: show(old), new: show(new) })
}
