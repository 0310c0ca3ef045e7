//! Records that are left out by id.

use std::collections::{HashMap, HashSet};

use arrow_array::StringArray;

use super::params::FileOr;
use super::{Load, Refusal, text_file};
use crate::stages::contract::Contents;
use crate::wording::{count, excerpt, list};

/// Removes the excluded rows from `kept`.
pub fn apply(
    load: &Load,
    file: Option<&Contents>,
    ids: &StringArray,
    kept: &mut Vec<u32>,
    notes: &mut Vec<String>,
) -> Result<(), Refusal> {
    let text = file.map(text_file).transpose()?;
    let entries: Vec<&str> = match (&text, &load.exclude) {
        (Some(text), _) => entries(text),
        (_, Some(FileOr::Given(entries))) => entries.iter().map(String::as_str).collect(),
        _ => return Ok(()),
    };
    let rows: HashMap<&str, u32> = kept.iter().map(|&row| (ids.value(row as usize), row)).collect();
    let mut by_number: HashMap<u64, Vec<u32>> = HashMap::new();
    for &row in kept.iter() {
        let id = ids.value(row as usize);
        let digits = &id[id.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
        digits
            .parse()
            .into_iter()
            .for_each(|number| by_number.entry(number).or_default().push(row));
    }
    let (mut excluded, mut unmatched) = (HashSet::new(), Vec::new());
    for entry in entries {
        let cell =
            entry.split([',', ';', '\t']).next().unwrap_or_default().trim().trim_matches('"');
        let word = cell.split_whitespace().next().unwrap_or_default();
        let named = [entry, cell].iter().find_map(|id| rows.get(id)).map(std::slice::from_ref);
        match named
            .or_else(|| Some(&by_number.get(&word.parse().ok()?)?[..]))
            .or_else(|| rows.get(word).map(std::slice::from_ref))
        {
            Some(&[row]) => drop(excluded.insert(row)),
            Some(several) => {
                let ids = list(several.iter().map(|&row| excerpt(ids.value(row as usize))));
                return Err(format!(
                    "the excluded number {word} could mean {ids}; write the whole id"
                ));
            }
            None => unmatched.push(word),
        }
    }
    if !unmatched.is_empty() {
        let first = list(unmatched.iter().take(3).map(|word| excerpt(word)));
        notes.push(format!(
            "found no molecule for {}, starting with {first}",
            count(unmatched.len(), "excluded id")
        ));
    }
    kept.retain(|row| !excluded.contains(row));
    if kept.is_empty() { Err("`exclude` leaves no molecule; shorten it".into()) } else { Ok(()) }
}

/// The lines that name a molecule. Where rules of `=` set a table off from prose, as in QM9's list,
/// those are the lines above the last rule.
fn entries(text: &str) -> Vec<&str> {
    let lines: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let mut parts = lines.split(|line| line.len() > 3 && line.bytes().all(|byte| byte == b'='));
    parts.rfind(|part| !part.is_empty()).unwrap_or_default().to_vec()
}
