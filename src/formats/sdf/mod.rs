//! SD files: molfiles, each followed by its data fields and a line `$$$$`.

mod molfile;
mod smiles;

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::StringArray;
use rayon::prelude::*;

use super::fields::{Fields, repeated};
use super::{FormatError, Sheet};
use crate::chem::{Flaw, Geometry};
use crate::table::{self, GeometryList};
use crate::wording::excerpt;
use molfile::Molfile;

/// Records that are parsed side by side, before they are put in columns.
const BATCH: usize = 4096;
/// Blank lines may stand above a record, so its counts line is sought among this many.
const HEADER_LINES: usize = 8;

/// The line at fault, counted from 0 within the lines given, and what is wrong with it.
type Fault = (usize, String);

struct Record<'a> {
    title: &'a str,
    numbers: Vec<u8>,
    positions: Vec<[f64; 3]>,
    flaw: Option<Flaw>,
    smiles: String,
    fields: Vec<(&'a str, Cow<'a, str>)>,
}

pub fn read(text: &str) -> Result<Sheet, FormatError> {
    let (mut sheet, mut geometries, mut fields) =
        (Sheet::default(), GeometryList::default(), Fields::default());
    let (mut titles, mut smiles) = (Vec::new(), Vec::new());
    let mut texts = split(text).peekable();
    while texts.peek().is_some() {
        let batch: Vec<(usize, &str)> = texts.by_ref().take(BATCH).collect();
        let parsed: Vec<_> =
            batch.into_par_iter().map(|(line, text)| (line, parse(text))).collect();
        for (line, record) in parsed {
            match record {
                Ok(record) => {
                    geometries.push(Geometry {
                        atomic_numbers: &record.numbers,
                        positions: &record.positions,
                        flaw: record.flaw,
                    });
                    fields.add_row(&record.fields)?;
                    titles.push(Some(record.title).filter(|title| !title.is_empty()));
                    smiles.push(record.smiles);
                    sheet.accept(line);
                }
                Err((offset, reason)) => sheet.reject(line + offset, reason),
            }
        }
    }
    if titles.iter().any(Option::is_some) {
        sheet.columns.push(("title".into(), Arc::new(StringArray::from(titles))));
        sheet.names = Some("title".into());
    }
    sheet.columns.push(("smiles".into(), table::texts(smiles)));
    sheet.columns.extend(fields.finish());
    Ok(Sheet { geometries: Some(geometries), ..sheet })
}

/// The text of each record, with the number of its first line.
fn split(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut lines, mut rest, mut number) = (text.split_inclusive('\n'), text, 1);
    let records = std::iter::from_fn(move || {
        let (first, mut length) = (number, 0);
        for line in lines.by_ref() {
            number += 1;
            if line.trim() == "$$$$" {
                let record = &rest[..length];
                rest = &rest[length + line.len()..];
                return Some((first, record));
            }
            length += line.len();
        }
        Some((first, std::mem::take(&mut rest))).filter(|_| length > 0)
    });
    records.filter(|(_, record)| !record.trim().is_empty())
}

fn parse(text: &str) -> Result<Record<'_>, Fault> {
    let lines: Vec<&str> = text.lines().collect();
    let states_version =
        |line: &&str| ["V2000", "V3000"].iter().any(|version| line.trim_end().ends_with(version));
    let counts = lines.iter().take(HEADER_LINES).rposition(states_version).unwrap_or(3);
    let end = lines
        .iter()
        .skip(counts)
        .position(|line| is_end(line))
        .ok_or((0, "it has no line `M  END`; it may be cut short".to_string()))?
        + counts;
    let from = |first: usize| move |(offset, reason): Fault| (first + offset, reason);
    let molfile = Molfile::parse(&lines[counts..end]).map_err(from(counts))?;
    let header = |back: usize| counts.checked_sub(back).map_or("", |line| lines[line]);
    let (smiles, implied) = smiles::write(&molfile);
    Ok(Record {
        title: header(3).trim(),
        numbers: molfile.atoms.iter().map(|atom| atom.number).collect(),
        positions: molfile.atoms.iter().map(|atom| atom.position).collect(),
        flaw: flaw(&molfile, implied, header(2).get(20..22) == Some("2D")),
        smiles,
        fields: data_fields(&lines[end + 1..]).map_err(from(end + 1))?,
    })
}

/// What keeps a record's coordinates from being a geometry, given the hydrogens that its bonds imply.
fn flaw(molfile: &Molfile, implied: usize, says_2d: bool) -> Option<Flaw> {
    let Molfile { atoms, bonds } = molfile;
    // Programs that guess bonds from distances leave some hydrogens unattached.
    let mut is_loose: Vec<bool> = atoms.iter().map(|atom| atom.number == 1).collect();
    bonds.iter().flat_map(|bond| bond.ends).for_each(|atom| is_loose[atom] = false);
    let is_stripped = implied > is_loose.iter().filter(|&&loose| loose).count();
    let is_flat = atoms.len() > 1 && atoms.iter().all(|atom| atom.position[2] == 0.0);
    if is_flat && (is_stripped || says_2d) {
        Some(Flaw::Drawing)
    } else {
        is_stripped.then_some(Flaw::MissingHydrogens)
    }
}

fn is_end(line: &str) -> bool {
    line.starts_with('M') && line.split_whitespace().eq(["M", "END"])
}

/// Each `> <name>` with the lines below it, up to a blank one or the next name.
fn data_fields<'a>(lines: &[&'a str]) -> Result<Vec<(&'a str, Cow<'a, str>)>, Fault> {
    let (mut fields, mut is_open): (Vec<(&str, Cow<str>)>, _) = (Vec::new(), false);
    for (offset, line) in lines.iter().map(|line| line.trim()).enumerate() {
        let name = line
            .strip_prefix('>')
            .and_then(|rest| Some(rest.split_once('<')?.1.rsplit_once('>')?.0));
        match (name, fields.last_mut().filter(|_| is_open)) {
            _ if is_end(line) => {
                return Err((
                    offset,
                    "a second molecule ends here; put a line `$$$$` between the two".into(),
                ));
            }
            (Some(name), _) => {
                fields.push((name.trim(), "".into()));
                is_open = true;
            }
            _ if line.is_empty() => is_open = false,
            (None, Some((_, value))) if value.is_empty() => *value = line.into(),
            (None, Some((_, value))) => value.to_mut().extend(["\n", line]),
            (None, None) => {}
        }
    }
    fields.dedup();
    match repeated(&fields) {
        Some(name) => Err((0, format!("the field `{}` is given twice", excerpt(name)))),
        None => Ok(fields),
    }
}

#[cfg(test)]
mod tests;
