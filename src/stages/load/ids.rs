//! What each record is called.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;

use arrow_array::StringArray;
use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;

use super::Refusal;
use super::columns::{as_text, find, name_apart};
use crate::formats::{Rejection, Sheet, split_name};
use crate::table::{self, ArrayRef};
use crate::wording::{count, excerpt};

pub struct Ids {
    pub values: StringArray,
    /// Whether they are only the records' positions.
    pub are_positions: bool,
    /// Whether it is known already that none repeats.
    are_distinct: bool,
}

/// Takes the ids out of the columns, or makes them from the records' files or positions.
pub fn take(sheet: &mut Sheet, named: Option<&str>) -> Result<Ids, Refusal> {
    let column = |sheet: &Sheet, key: &str| find(sheet, None, key).ok().flatten();
    let distinct = |sheet: &Sheet, key: &str| {
        column(sheet, key).filter(|&index| are_distinct(&sheet.columns[index].1))
    };
    let names = sheet.names.as_deref().and_then(|names| column(sheet, names));
    let stated = find(sheet, named, "id")?.filter(|&index| named.is_some() || Some(index) != names);
    let guessed = || {
        sheet
            .names
            .as_deref()
            .and_then(|names| distinct(sheet, names))
            .or_else(|| distinct(sheet, "mol_id"))
            .or_else(|| sheet.geometries.as_ref().and_then(|_| distinct(sheet, "name")))
    };
    let unchecked = |ids: ArrayRef| Ids {
        values: ids.as_string().clone(),
        are_positions: false,
        are_distinct: false,
    };
    let ids = if let Some(index) = stated.or_else(guessed) {
        Ids { are_distinct: stated.is_none(), ..unchecked(as_text(&sheet.columns.remove(index).1)) }
    } else if let Some(ids) = member_names(sheet) {
        unchecked(ids)
    } else if let Some(index) = names {
        unchecked(ids_from_names(as_text(&sheet.columns.remove(index).1).as_string(), sheet))
    } else {
        Ids { are_positions: true, are_distinct: true, ..unchecked(positions(sheet)) }
    };
    // Exports begin with a column of this name.
    if let Some(index) = sheet.columns.iter().position(|(name, _)| name == "id") {
        sheet.columns[index].0 = "id_in_file".into();
        sheet.notes.push(
            "the column `id` is loaded as `id_in_file`, because the ids come from another".into(),
        );
        name_apart(sheet);
    }
    Ok(ids)
}

fn are_distinct(column: &ArrayRef) -> bool {
    let mut seen = HashSet::with_capacity(column.len());
    as_text(column).as_string::<i32>().iter().all(|id| id.is_some_and(|id| seen.insert(id)))
}

fn positions(sheet: &Sheet) -> ArrayRef {
    let mut ids = StringBuilder::with_capacity(sheet.places.len(), 0);
    for place in &sheet.places {
        write!(ids, "{}", place.record).expect("a builder takes any text");
        ids.append_value("");
    }
    Arc::new(ids.finish())
}

/// Each record's file without its extension and the folders that all share, if there are several
/// files. Records of one file are numbered, as in `frames#2`.
fn member_names(sheet: &Sheet) -> Option<ArrayRef> {
    let places = sheet.places.iter().chain(sheet.rejected.iter().map(|bad| &bad.place));
    let first = places.clone().next()?.member.as_deref()?;
    let mut places: Vec<_> = places.collect();
    places.sort_by_key(|place| place.record);
    let files: Vec<_> = places.chunk_by(|a, b| a.member == b.member).collect();
    if files.len() == 1 && places.len() > 1 {
        return None;
    }
    let mut folders = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
    let is_shared = |folder: &&str| {
        files
            .iter()
            .all(|file| file[0].member.as_deref().is_some_and(|name| name.starts_with(folder)))
    };
    let shared = folders.find(is_shared).map_or(0, str::len);
    let name = |file: &&[&crate::formats::Place]| {
        let (stem, records) = (
            split_name(&file[0].member.as_deref().unwrap_or_default()[shared..]).0.to_string(),
            file.len(),
        );
        (1..=records)
            .map(move |number| if records == 1 { stem.clone() } else { format!("{stem}#{number}") })
    };
    let by_record: Vec<String> = files.iter().flat_map(name).collect();
    Some(table::texts(sheet.places.iter().map(|place| &by_record[place.record - 1])))
}

/// Names as ids. A record without one takes its position, and one whose name is taken adds it.
fn ids_from_names(names: &StringArray, sheet: &mut Sheet) -> ArrayRef {
    let mut taken = HashSet::with_capacity(sheet.places.len());
    let own: Vec<Option<&str>> =
        names.iter().map(|name| name.filter(|&name| taken.insert(name))).collect();
    let (mut unnamed, mut repeated) = (Vec::new(), Vec::new());
    let ids = own.iter().zip(names).zip(&sheet.places).map(|((own, name), place)| {
        if let Some(own) = own {
            return Cow::Borrowed(*own);
        }
        let record = place.record;
        let mut id = name.map_or_else(|| record.to_string(), |name| format!("{name}#{record}"));
        while taken.contains(id.as_str()) {
            id = format!("{id}#{record}");
        }
        if name.is_some() { &mut repeated } else { &mut unnamed }.push((place.clone(), id.clone()));
        Cow::Owned(id)
    });
    let ids = table::texts(ids);
    for (made, fault) in [(unnamed, "no name"), (repeated, "the name of an earlier one")] {
        if let Some((place, id)) = made.first() {
            sheet.notes.push(format!(
                "made an id from the position for {} with {fault}, starting with \"{}\" at {place}",
                count(made.len(), "record"),
                excerpt(id)
            ));
        }
    }
    ids
}

/// Rejects rows whose id is missing or was seen before, and gives the others.
pub fn reject_bad(sheet: &mut Sheet, ids: &Ids) -> Vec<u32> {
    let mut first_seen = (!ids.are_distinct).then(|| HashMap::with_capacity(sheet.places.len()));
    let mut kept = Vec::with_capacity(sheet.places.len());
    for (row, (id, place)) in ids.values.iter().zip(&sheet.places).enumerate() {
        let reason = match id
            .filter(|id| !id.is_empty())
            .map(|id| (id, first_seen.as_mut().map_or(row, |seen| *seen.entry(id).or_insert(row))))
        {
            Some((_, first)) if first == row => {
                kept.push(row as u32);
                continue;
            }
            Some((id, first)) => format!(
                "its id \"{}\" is also that of {}; `id` can name another column",
                excerpt(id),
                sheet.places[first]
            ),
            None => "it has no id".into(),
        };
        sheet.rejected.push(Rejection { place: place.clone(), reason });
    }
    sheet.rejected.sort_by_key(|bad| bad.place.record);
    kept
}
