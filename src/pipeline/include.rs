//! A file laid over those that it includes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::diagnostics::{Diagnostics, Span};
use super::document::{self, Content, Entry, Item};

const MAX_DEPTH: usize = 16;
const MAX_FILES: usize = 256;

/// Gives a file's text, or why it cannot.
pub type Read<'a> = &'a dyn Fn(&Path) -> Result<String, String>;

struct Includer<'a> {
    text_of: Read<'a>,
    diagnostics: &'a mut Diagnostics,
    /// The files that lead to the one being read.
    open: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

/// The top-level table with all includes resolved, unless a file cannot be read.
pub fn parse(
    text: &str,
    path: &Path,
    text_of: Read,
    diagnostics: &mut Diagnostics,
) -> Option<Item> {
    let root =
        Includer { text_of, diagnostics, open: Vec::new(), seen: HashSet::new() }.read(text, path);
    root.filter(|_| diagnostics.is_empty())
}

impl Includer<'_> {
    fn read(&mut self, text: &str, path: &Path) -> Option<Item> {
        let mut root = document::parse(text, path, self.diagnostics)?;
        let entries = root.entries_mut()?;
        let Some(include) = entries.extract_if(.., |entry| entry.key == "include").next() else {
            return Some(root);
        };
        let names = match include.item.content {
            Content::List(names) => names,
            _ => vec![include.item],
        };
        self.open.push(path.canonicalize().unwrap_or(path.into()));
        let mut below = Vec::new();
        for name in names {
            match self.included(&name, path) {
                Ok(entries) => self.merge(&mut below, entries, Some(name.span)),
                Err(message) => self.diagnostics.report(name.span, message),
            }
        }
        self.open.pop();
        self.merge(&mut below, std::mem::take(entries), None);
        *entries = below;
        Some(root)
    }

    /// Nothing, for a file that has been included already.
    fn included(&mut self, name: &Item, from: &Path) -> Result<Vec<Entry>, String> {
        let path = from.with_file_name(
            name.as_str().ok_or("include must be a file's path in quotes, or a list of them")?,
        );
        let real = path.canonicalize().unwrap_or(path.clone());
        if self.open.contains(&real) {
            return Err(format!(
                "{} includes itself by way of this line; remove one `include`",
                path.display()
            ));
        }
        if self.open.len() > MAX_DEPTH || self.seen.len() >= MAX_FILES {
            return Err(format!(
                "includes may nest {MAX_DEPTH} deep and name {MAX_FILES} files; merge some of them"
            ));
        }
        if !self.seen.insert(real) {
            return Ok(Vec::new());
        }
        let mut root = self.read(&(self.text_of)(&path)?, &path);
        Ok(root.as_mut().and_then(Item::entries_mut).map(std::mem::take).unwrap_or_default())
    }

    /// Later top-level keys win. A stage may be changed by the including file, but not by a `sibling`.
    fn merge(&mut self, below: &mut Vec<Entry>, above: Vec<Entry>, sibling: Option<Span>) {
        lay_over(below, above, &mut |old, new| {
            let (true, Some(old), Some(new)) =
                (new.key == "stages", old.item.entries_mut(), new.item.entries_mut())
            else {
                return false;
            };
            lay_over(old, std::mem::take(new), &mut |old, new| {
                if let Some(span) = sibling {
                    self.diagnostics.report(
                        span,
                        format!("two included files have a stage `{}`; rename one", new.key),
                    );
                }
                let is_whole = new.item.get("kind").is_some();
                let (false, Some(old), Some(new)) =
                    (is_whole, old.item.entries_mut(), new.item.entries_mut())
                else {
                    return false;
                };
                lay_over(old, std::mem::take(new), &mut |_, _| false);
                true
            });
            true
        });
    }
}

/// An entry replaces one with its key, unless `blend` takes it in.
fn lay_over(
    below: &mut Vec<Entry>,
    above: Vec<Entry>,
    blend: &mut dyn FnMut(&mut Entry, &mut Entry) -> bool,
) {
    let index: HashMap<String, usize> =
        below.iter().map(|entry| entry.key.clone()).zip(0..).collect();
    for mut entry in above {
        match index.get(&entry.key) {
            Some(&at) if blend(&mut below[at], &mut entry) => {}
            Some(&at) => below[at] = entry,
            None => below.push(entry),
        }
    }
}
