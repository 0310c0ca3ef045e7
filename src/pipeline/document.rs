//! The file as a tree of located values, with `--set` applied.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::{Number, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::diagnostics::{Diagnostics, Span};
use crate::formats::text::decode;
use crate::wording::suggest;

const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct Item {
    pub span: Span,
    pub content: Content,
}

pub enum Content {
    Scalar(Value),
    List(Vec<Item>),
    Table(Vec<Entry>),
}

pub struct Entry {
    pub key: String,
    pub key_span: Span,
    pub item: Item,
}

impl Item {
    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Table(entries) => {
                entries.iter().map(|entry| (&entry.key, entry.item.to_json())).collect()
            }
        }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.content {
            Content::Table(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn entries_mut(&mut self) -> Option<&mut Vec<Entry>> {
        match &mut self.content {
            Content::Table(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Item> {
        self.entries()?.iter().find(|entry| entry.key == key).map(|entry| &entry.item)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(value) => value.as_str(),
            _ => None,
        }
    }
}

pub fn read(path: &Path) -> Result<String, String> {
    let refuse = |reason: String| format!("cannot read the pipeline {}: {reason}", path.display());
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| refuse(format!("{error}; give the path of a TOML file")))? as u64
        > MAX_FILE_BYTES
    {
        return Err(refuse(format!(
            "it is larger than {} MiB; give the path of a TOML file, not of data",
            MAX_FILE_BYTES >> 20
        )));
    }
    decode(&bytes).map_err(|error| refuse(error.to_string()))
}

/// The top-level table of one file, unless its text is not TOML.
pub fn parse(text: &str, path: &Path, diagnostics: &mut Diagnostics) -> Option<Item> {
    let origin = diagnostics.add_source(Some(path), text);
    let (table, errors) = DeTable::parse_recoverable(text);
    // Later errors on a line follow from its first.
    let mut errors: Vec<_> =
        errors.iter().map(|error| (error.span().unwrap_or_default(), error)).collect();
    errors.sort_by_key(|(span, _)| span.start);
    errors.dedup_by(|later, first| {
        !text.as_bytes()[first.0.start..later.0.start.min(text.len())].contains(&b'\n')
    });
    let is_toml = errors.is_empty();
    for (span, error) in errors {
        let has_backslash = text
            .get(span.start.saturating_sub(1)..)
            .and_then(|rest| rest.lines().next())
            .is_some_and(|rest| rest.contains('\\'));
        let hint =
            if has_backslash { "; write a Windows path in 'single quotes', or with /" } else { "" };
        diagnostics.report(origin.at(span), format!("{}{hint}", error.message()));
    }
    is_toml.then(|| {
        convert(&Spanned::new(0..0, DeValue::Table(table.into_inner())), origin, diagnostics)
    })
}

pub fn apply_overrides(root: &mut Item, overrides: &[String], diagnostics: &mut Diagnostics) {
    for assignment in overrides {
        let span = diagnostics.add_source(None, assignment);
        if let Err(message) = apply_override(root, assignment, span, diagnostics) {
            diagnostics.report(span, message);
        }
    }
}

fn convert(value: &Spanned<DeValue>, origin: Span, diagnostics: &mut Diagnostics) -> Item {
    let span = origin.at(value.span());
    let mut number = |number: Option<Number>| {
        if number.is_none() {
            diagnostics.report(
                span,
                "this number is not finite, or is too large; write an ordinary number",
            );
        }
        Content::Scalar(number.map_or(Value::Null, Value::Number))
    };
    let content = match value.get_ref() {
        DeValue::String(text) => Content::Scalar(text.as_ref().into()),
        DeValue::Integer(integer) => {
            number(i64::from_str_radix(integer.as_str(), integer.radix()).ok().map(Number::from))
        }
        DeValue::Float(float) => number(float.as_str().parse().ok().and_then(Number::from_f64)),
        DeValue::Boolean(truth) => Content::Scalar((*truth).into()),
        DeValue::Datetime(moment) => Content::Scalar(moment.to_string().into()),
        DeValue::Array(items) => {
            Content::List(items.iter().map(|item| convert(item, origin, diagnostics)).collect())
        }
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, value)| Entry {
                key: key.get_ref().to_string(),
                key_span: origin.at(key.span()),
                item: convert(value, origin, diagnostics),
            });
            Content::Table(entries.collect())
        }
    };
    Item { span, content }
}

fn apply_override(
    root: &mut Item,
    assignment: &str,
    span: Span,
    diagnostics: &mut Diagnostics,
) -> Result<(), String> {
    let (path, written) =
        assignment.split_once('=').ok_or("expected STAGE.KEY=VALUE, such as network.epochs=50")?;
    let text = written.trim();
    let start = assignment.len() - written.trim_start().len();
    let value_span = span.at(start..start + text.len());
    let item = match DeValue::parse(text) {
        Ok(value) => convert(&value, value_span, diagnostics),
        Err(error) if text.starts_with(['[', '{', '"', '\'']) => {
            return Err(format!("the value is not TOML: {}", error.message()));
        }
        // The shell has eaten the quotes of `--set target="gap"`.
        Err(_) => Item { span: value_span, content: Content::Scalar(text.into()) },
    };
    let mut keys: Vec<&str> = path.split('.').map(str::trim).collect();
    if keys == ["include"] {
        return Err("files are included before --set applies; write `include` in the file".into());
    }
    if keys.len() > 1 && keys[0] != "slurm" {
        let stages = root.get("stages").and_then(Item::entries).unwrap_or_default();
        if !stages.iter().any(|stage| stage.key == keys[0]) {
            return Err(format!(
                "there is no stage `{}`; {}",
                keys[0],
                suggest(keys[0], stages.iter().map(|stage| stage.key.as_str()))
            ));
        }
        keys.insert(0, "stages");
    }
    let key_span = span.at(0..path.len());
    let mut place = root;
    for key in keys {
        let Content::Table(entries) = &mut place.content else {
            return Err(format!("`{key}` cannot be set inside a value that is not a table"));
        };
        let index = entries.iter().position(|entry| entry.key == key).unwrap_or_else(|| {
            entries.push(Entry {
                key: key.into(),
                key_span,
                item: Item { span: key_span, content: Content::Table(Vec::new()) },
            });
            entries.len() - 1
        });
        place = &mut entries[index].item;
    }
    *place = item;
    Ok(())
}
