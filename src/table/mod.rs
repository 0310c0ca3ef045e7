//! The Arrow data model, content hashes and matrix views.
//!
//! Ids, structures, features and each property are separate record batches, so that each is
//! hashed, stored and loaded on its own. A missing number is NaN in memory and null in a file.

mod features;
mod hash;
mod numbers;
pub mod parquet;
mod structures;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, UInt32Type};
pub use arrow_array::{ArrayRef, RecordBatch};
use arrow_array::{
    Float64Array, Int64Array, RecordBatchOptions, StringArray, UInt32Array, new_null_array,
};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use rayon::prelude::*;
use serde_json::Value;

pub use features::Features;
pub(crate) use hash::FeatureHasher;
pub use hash::content_hash;
pub use numbers::{NotANumber, as_numbers};
pub(crate) use numbers::{as_floats, parse_cell};
pub(crate) use structures::GeometryList;
pub use structures::Structures;

/// A table of `rows` rows, which may have no columns.
///
/// # Panics
/// If a column has another length.
pub fn batch<N: Into<String>>(
    rows: usize,
    columns: impl IntoIterator<Item = (N, ArrayRef)>,
) -> RecordBatch {
    let (fields, arrays): (Vec<_>, Vec<_>) = columns
        .into_iter()
        .map(|(name, array)| (Field::new(name, array.data_type().clone(), true), array))
        .unzip();
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
        .expect("columns of one length")
}

/// Each column with its name.
pub fn named_columns(table: &RecordBatch) -> impl Iterator<Item = (&str, ArrayRef)> {
    let names = table.schema_ref().fields().iter().map(|field| field.name().as_str());
    names.zip(table.columns().iter().cloned())
}

/// One column as a table of its own.
pub(crate) fn only(table: &RecordBatch, column: usize) -> RecordBatch {
    batch(
        table.num_rows(),
        [(table.schema_ref().field(column).name(), table.column(column).clone())],
    )
}

/// A column of numbers, in which NaN is a missing one.
pub fn floats(values: impl IntoIterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from(values.into_iter().collect::<Vec<_>>()))
}

/// A column of 64-bit integers.
pub fn counts(values: impl IntoIterator<Item = usize>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values.into_iter().map(|value| value as i64)))
}

/// A column of text.
pub fn texts<T: AsRef<str>>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(values.into_iter().map(Some).collect::<StringArray>())
}

/// Parameters or metrics as a column of the narrowest type that holds them all; lists become text.
pub(crate) fn from_json(values: &[Option<&Value>]) -> ArrayRef {
    let values = || values.iter().map(|value| value.filter(|value| !value.is_null()));
    if values().flatten().all(Value::is_i64) {
        Arc::new(values().map(|value| value?.as_i64()).collect::<Int64Array>())
    } else if values().flatten().all(Value::is_number) {
        floats(values().map(|value| value.and_then(Value::as_f64).unwrap_or(f64::NAN)))
    } else {
        Arc::new(values().map(|value| value.map(crate::wording::plain)).collect::<StringArray>())
    }
}

/// The values of a column made by [`floats`].
pub fn float_values(column: &ArrayRef) -> &[f64] {
    column.as_primitive::<Float64Type>().values()
}

/// Row numbers as a table, which is how a selection is stored.
pub(crate) fn selection(rows: &[u32]) -> RecordBatch {
    batch(rows.len(), [("row", Arc::new(UInt32Array::from(rows.to_vec())) as ArrayRef)])
}

/// The row numbers in a table made by [`selection`].
pub(crate) fn selected_rows(selection: &RecordBatch) -> &[u32] {
    selection.column(0).as_primitive::<UInt32Type>().values()
}

/// The given rows, in the given order.
///
/// # Panics
/// If a row is past the end.
pub fn take(table: &RecordBatch, rows: &[u32]) -> RecordBatch {
    let indices = UInt32Array::from(rows.to_vec());
    let columns: Result<Vec<_>, _> = table
        .columns()
        .par_iter()
        .map(|column| arrow_select::take::take(column, &indices, None))
        .collect();
    let names = named_columns(table).map(|(name, _)| name);
    batch(rows.len(), names.zip(columns.expect("rows of this table")))
}

/// Named tables of the same rows as one. Columns that clash get their table's name in front.
pub(crate) fn side_by_side(tables: &[(&str, RecordBatch)]) -> RecordBatch {
    let columns = || {
        tables
            .iter()
            .flat_map(|(owner, table)| named_columns(table).map(move |column| (owner, column)))
    };
    let mut uses: HashMap<&str, usize> = HashMap::new();
    columns().for_each(|(_, (name, _))| *uses.entry(name).or_default() += 1);
    let mut taken = HashSet::new();
    let renamed = columns().map(|(owner, (name, values))| {
        let mut name = if uses[name] > 1 { format!("{owner}.{name}") } else { name.to_string() };
        while !taken.insert(name.clone()) {
            name = format!("{owner}.{name}");
        }
        (name, values)
    });
    batch(tables[0].1.num_rows(), renamed)
}

/// Tables one below another, matching columns by name; a column that a table lacks is null there.
pub(crate) fn stack(tables: &[RecordBatch]) -> Result<RecordBatch, ArrowError> {
    if let [table] = tables {
        return Ok(table.clone());
    }
    let mut names: Vec<(&str, DataType)> = Vec::new();
    let mut pieces: HashMap<&str, Vec<Option<ArrayRef>>> = HashMap::new();
    for (index, table) in tables.iter().enumerate() {
        for (name, column) in named_columns(table) {
            let slots = pieces.entry(name).or_insert_with(|| {
                names.push((name, column.data_type().clone()));
                vec![None; tables.len()]
            });
            slots[index] = Some(column);
        }
    }
    let columns = names.par_iter().map(|(name, first_type)| {
        let slots = &pieces[name];
        let types = || slots.iter().flatten().map(|piece| piece.data_type());
        let common = if types().all(|other| other == first_type) {
            first_type.clone()
        } else if types().all(DataType::is_numeric) {
            DataType::Float64
        } else {
            DataType::Utf8
        };
        let filled = slots.iter().zip(tables).map(|(piece, table)| match piece {
            Some(piece) => arrow_cast::cast(&numbers::nan_to_null(piece), &common),
            None => Ok(new_null_array(&common, table.num_rows())),
        });
        let filled = filled.collect::<Result<Vec<_>, _>>()?;
        let whole =
            arrow_select::concat::concat(&filled.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        Ok((*name, numbers::null_to_nan(whole)))
    });
    let columns = columns.collect::<Result<Vec<_>, ArrowError>>()?;
    Ok(batch(tables.iter().map(RecordBatch::num_rows).sum(), columns))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stacking_matches_columns_by_name() {
        let first = batch(1, [("a", counts([1])), ("b", floats([2.0]))]);
        let second = batch(1, [("c", texts(["x"])), ("a", floats([0.5]))]);
        let stacked = stack(&[first, second]).unwrap();
        assert_eq!(float_values(&stacked["a"]), [1.0, 0.5]);
        assert!(float_values(&stacked["b"])[1].is_nan());
        assert_eq!(stacked["c"].as_string::<i32>().iter().collect::<Vec<_>>(), [None, Some("x")]);
    }
}
