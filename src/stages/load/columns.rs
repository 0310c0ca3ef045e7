//! Which of a file's columns are SMILES, numbers or text.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::StringArray;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use rayon::prelude::*;

use crate::formats::Sheet;
use crate::table::{self, ArrayRef, RecordBatch, parse_cell};
use crate::wording::suggest;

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
pub fn with_decimal_points(text: &StringArray) -> ArrayRef {
    let is_mixed =
        text.iter().flatten().any(|cell| cell.contains('.') && parse_cell(cell).is_some());
    let rewrite = |cell: &str| {
        Some(cell.replace(',', "."))
            .filter(|number| !is_mixed && parse_cell(number).is_some())
            .unwrap_or_else(|| cell.into())
    };
    Arc::new(text.iter().map(|cell| cell.map(rewrite)).collect::<StringArray>())
}
