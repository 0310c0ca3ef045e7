//! A label file's columns, put beside the records that they belong to.

use std::collections::{HashMap, HashSet};

use arrow_array::cast::AsArray;
use arrow_array::{Array, UInt32Array};

use super::columns::{as_text, find, name_apart, with_decimal_points};
use super::ids::Ids;
use super::{Load, Refusal, listed};
use crate::formats::{Format, Sheet, split_name};
use crate::stages::invalid::{self, OnInvalid};
use crate::wording::{count, excerpt, list};

/// What a label file's column of ids may be called.
const ID_NAMES: [&str; 6] = ["id", "mol_id", "name", "title", "file", "filename"];

/// For each record, its row among the labels.
type Rows = Vec<Option<u32>>;

pub fn join(sheet: &mut Sheet, ids: &Ids, mut labels: Sheet, load: &Load) -> Result<(), Refusal> {
    if !labels.rejected.is_empty() {
        let invalid = count(labels.rejected.len(), "invalid row");
        if load.on_invalid == OnInvalid::Fail {
            return Err(format!(
                "the labels have {invalid}; {}{}",
                invalid::REMEDY,
                listed(&labels.rejected)
            ));
        }
        sheet.notes.push(format!(
            "skipped {invalid} of the labels, starting with {}",
            labels.rejected[0].place
        ));
    }
    let known = Known::new(ids);
    let rows = match id_column(&labels, ids, &known, load.id.as_deref())? {
        Some(column) => by_id(sheet, ids, &known, &mut labels, column)?,
        None => by_position(sheet, &labels)?,
    };
    let rows = UInt32Array::from(rows);
    for (name, mut values) in labels.columns {
        if let Some(text) = values.as_string_opt().filter(|_| labels.decimal_commas) {
            values = with_decimal_points(text);
        }
        let values = arrow_select::take::take(&as_text(&values), &rows, None)
            .map_err(|error| error.to_string())?;
        sheet.columns.push((if name == "id" { "id_in_labels".into() } else { name }, values));
    }
    sheet.notes.extend(labels.notes);
    name_apart(sheet);
    Ok(())
}

/// The records' ids, as a label file may write them.
struct Known<'a>(HashSet<&'a str>);

impl<'a> Known<'a> {
    fn new(ids: &'a Ids) -> Self {
        Self(ids.values.iter().flatten().collect())
    }

    /// The id that a label means: itself, or the end of a path with or without its extension.
    fn find(&self, label: &str) -> Option<&'a str> {
        let stem = if Format::of(label).is_some() { split_name(label).0 } else { label };
        let ends = stem
            .match_indices(['/', '\\'])
            .map(|(at, _)| &stem[at + 1..])
            .filter(|_| stem.len() < label.len());
        [label, stem].into_iter().chain(ends).find_map(|id| self.0.get(id).copied())
    }
}

/// The column that holds the molecules' ids, or `None` if only the order can tell.
fn id_column(
    labels: &Sheet,
    ids: &Ids,
    known: &Known,
    named: Option<&str>,
) -> Result<Option<usize>, Refusal> {
    let cells = |column: usize| as_text(&labels.columns[column].1).as_string::<i32>().clone();
    let matches = |column: usize| {
        cells(column)
            .iter()
            .flatten()
            .filter_map(|label| known.find(label))
            .collect::<HashSet<_>>()
            .len()
    };
    let called: Vec<usize> = named
        .into_iter()
        .chain(ID_NAMES)
        .filter_map(|name| find(labels, None, name).ok()?)
        .collect();
    if ids.are_positions {
        // Such ids mean positions only if they are all of those. Otherwise they must at least be in order.
        let Some(&column) = called.first() else { return Ok(None) };
        let numbers: Option<Vec<i64>> =
            cells(column).iter().map(|cell| cell?.parse().ok()).collect();
        return match numbers {
            Some(_) if matches(column) == known.0.len() && labels.records() <= ids.values.len() => {
                Ok(Some(column))
            }
            Some(numbers) if !numbers.is_sorted() => Err(format!(
                "the labels are not in the order of their `{}`, and the molecules have no ids; name their id column with `id`",
                labels.columns[column].0
            )),
            _ => Ok(None),
        };
    }
    let best = |columns: &mut dyn DoubleEndedIterator<Item = usize>| {
        columns.rev().map(|column| (matches(column), column)).max_by_key(|found| found.0)
    };
    let most = labels.places.len().min(known.0.len());
    let by_name = best(&mut called.iter().copied()).filter(|found| found.0 > 0);
    match (
        by_name.or_else(|| best(&mut (0..labels.columns.len())).filter(|found| 2 * found.0 > most)),
        called.first(),
    ) {
        (None, Some(&column)) => Err(format!(
            "no `{}` of the labels is a molecule's id: they start with {}, and the molecules with {}; correct them, name another column with `id`, or remove that column to join by position",
            labels.columns[column].0,
            list(cells(column).iter().flatten().take(2).map(excerpt)),
            list(ids.values.iter().flatten().take(2).map(excerpt))
        )),
        (found, _) => Ok(found.map(|found| found.1)),
    }
}

fn by_id(
    sheet: &mut Sheet,
    ids: &Ids,
    known: &Known,
    labels: &mut Sheet,
    column: usize,
) -> Result<Rows, Refusal> {
    let cells = as_text(&labels.columns.remove(column).1);
    let (mut rows, mut unmatched) = (HashMap::new(), Vec::new());
    for (row, label) in (0..).zip(cells.as_string::<i32>().iter().map(Option::unwrap_or_default)) {
        match known.find(label) {
            None => unmatched.push(label),
            Some(id) => {
                if let Some(first) = rows.insert(id, row) {
                    let [first, second] = [first, row].map(|row: u32| &labels.places[row as usize]);
                    return Err(format!(
                        "the labels have the id \"{}\" twice, at {first} and {second}; keep one",
                        excerpt(id)
                    ));
                }
            }
        }
    }
    let each_id = || ids.values.iter().map(Option::unwrap_or_default);
    let unlabelled: Vec<&str> = each_id().filter(|id| !rows.contains_key(id)).collect();
    for (ids, noun, fault) in
        [(unmatched, "label", "no molecule"), (unlabelled, "molecule", "no label")]
    {
        if !ids.is_empty() {
            sheet.notes.push(format!(
                "found {fault} for {}, starting with {}",
                count(ids.len(), noun),
                list(ids.into_iter().take(3).map(excerpt))
            ));
        }
    }
    Ok(each_id().map(|id| rows.get(id).copied()).collect())
}

/// Rejected records keep their places on both sides, so no label shifts.
fn by_position(sheet: &Sheet, labels: &Sheet) -> Result<Rows, Refusal> {
    if sheet.records() != labels.records() {
        return Err(format!(
            "there are {} and {}, and no id to join them by; remove the strays, or give the labels a column `id`",
            count(sheet.records(), "record"),
            count(labels.records(), "label")
        ));
    }
    let row = |record: usize| {
        labels.places.binary_search_by_key(&record, |place| place.record).ok().map(|row| row as u32)
    };
    Ok(sheet.places.iter().map(|place| row(place.record)).collect())
}
