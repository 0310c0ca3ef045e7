//! Which of a file's columns are ids, SMILES, numbers or text.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, StringArray};
use rayon::prelude::*;

use crate::formats::Sheet;
use crate::table::{self, ArrayRef, RecordBatch, parse_cell};
use crate::wording::{count, excerpt, suggest};

/// Numbers columns that repeat a name, so that none hides another.
pub fn name_apart(sheet: &mut Sheet) {
    let mut seen = HashSet::new();
    for (position, (name, _)) in (1..).zip(&mut sheet.columns) {
        while !seen.insert(name.clone()) {
            sheet.notes.push(format!(
                "two columns are called `{name}`; the later is loaded as `{name}_{position}`"
            ));
            *name = format!("{name}_{position}");
        }
    }
}

/// The column that the user `named`, or else any that is called `key`. Exact case wins.
pub fn find(sheet: &Sheet, named: Option<&str>, key: &str) -> Result<Option<usize>, String> {
    let names = || sheet.columns.iter().map(|(name, _)| name.as_str());
    let wanted = named.unwrap_or(key);
    let found = names()
        .position(|name| name == wanted)
        .or_else(|| names().position(|name| name.eq_ignore_ascii_case(wanted)));
    if found.is_none() && named.is_some() {
        return Err(format!(
            "`{key}` names `{wanted}`, which is not a column here; {}",
            suggest(wanted, names())
        ));
    }
    Ok(found)
}

pub fn as_text(column: &ArrayRef) -> ArrayRef {
    match column.as_primitive_opt::<Float64Type>() {
        Some(numbers) => {
            let cells = numbers
                .values()
                .iter()
                .map(|number| (!number.is_nan()).then(|| number.to_string()));
            Arc::new(cells.collect::<StringArray>())
        }
        None => column.clone(),
    }
}

/// Takes the ids out of the columns, or makes them from the records' positions.
pub fn take_ids(sheet: &mut Sheet, named: Option<&str>) -> Result<StringArray, String> {
    let names = sheet.names.clone().filter(|_| named.is_none());
    let ids = match find(sheet, named.or(names.as_deref()), "id")?.or_else(|| frame_names(sheet)) {
        Some(index) => as_text(&sheet.columns.remove(index).1),
        None => table::texts(sheet.places.iter().map(|place| place.record.to_string())),
    };
    let ids = if names.is_some() { ids_from_names(ids.as_string(), sheet) } else { ids };
    // Exports begin with a column of this name.
    if let Some(index) = sheet.columns.iter().position(|(name, _)| name == "id") {
        sheet.columns[index].0 = "id_in_file".into();
        sheet.notes.push(
            "the column `id` is loaded as `id_in_file`, because the ids come from another".into(),
        );
        name_apart(sheet);
    }
    Ok(ids.as_string().clone())
}

/// Names as ids. A record without one takes its position, and one whose name is taken adds it.
fn ids_from_names(names: &StringArray, sheet: &mut Sheet) -> ArrayRef {
    let mut taken = HashSet::with_capacity(names.len());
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
        if name.is_some() { &mut repeated } else { &mut unnamed }.push((*place, id.clone()));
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

/// The key `name` of a file of geometries, if it tells every frame apart.
fn frame_names(sheet: &Sheet) -> Option<usize> {
    let index = find(sheet, None, "name").ok()?.filter(|_| sheet.geometries.is_some())?;
    let names: HashSet<&str> =
        sheet.columns[index].1.as_string_opt::<i32>()?.iter().flatten().collect();
    (names.len() == sheet.places.len()).then_some(index)
}

/// Each column as numbers if every cell is one or is missing. Others stay text, and using one as a
/// number reports the cell at fault.
pub fn typed(cells: &RecordBatch, smiles: Option<usize>, decimal_commas: bool) -> Vec<ArrayRef> {
    let columns = cells.columns().par_iter().enumerate().map(|(index, column)| {
        let text = column.as_string_opt::<i32>().filter(|_| Some(index) != smiles);
        let Some(text) = text else { return column.clone() };
        let column = if decimal_commas { with_decimal_points(text) } else { column.clone() };
        table::as_numbers(&column).map_or(column, table::floats)
    });
    columns.collect()
}

/// Rewrites `1,5` as `1.5`. Beside it `1.234` may mean over a thousand, so a column with both is left as it is.
fn with_decimal_points(text: &StringArray) -> ArrayRef {
    let is_mixed =
        text.iter().flatten().any(|cell| cell.contains('.') && parse_cell(cell).is_some());
    let rewrite = |cell: &str| {
        Some(cell.replace(',', "."))
            .filter(|number| !is_mixed && parse_cell(number).is_some())
            .unwrap_or_else(|| cell.into())
    };
    Arc::new(text.iter().map(|cell| cell.map(rewrite)).collect::<StringArray>())
}
