//! Numbers in cells, and the two spellings of a missing one.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;

use super::{float_values, floats};

const MISSING: [&str; 7] = ["", "na", "n/a", "#n/a", "nan", "null", "none"];

/// The number in a cell, NaN if the cell says that it is missing, and `None` for any other text.
#[inline]
pub fn parse_cell(cell: &str) -> Option<f64> {
    match fast_float2::parse::<f64, _>(cell) {
        Ok(value) if !value.is_nan() => Some(value),
        // Word processors and some web pages write a minus as its own character.
        _ if cell.starts_with('−') => fast_float2::parse(cell.replacen('−', "-", 1))
            .ok()
            .filter(|value: &f64| !value.is_nan()),
        _ => MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)).then_some(f64::NAN),
    }
}

/// The first cell of a column that is neither a number nor missing.
#[derive(Debug)]
pub struct NotANumber {
    /// Counted from 0.
    pub row: usize,
    /// What it holds.
    pub cell: String,
}

/// A column of text, integers or floats as numbers, with NaN where it is missing.
pub fn as_numbers(column: &ArrayRef) -> Result<Vec<f64>, NotANumber> {
    let Some(cells) = column.as_string_opt::<i32>() else {
        let numbers = arrow_cast::cast(column, &DataType::Float64)
            .map_err(|_| NotANumber { row: 0, cell: column.data_type().to_string() })?;
        return Ok(float_values(&null_to_nan(numbers)).to_vec());
    };
    let cells = cells.iter().map(Option::unwrap_or_default).enumerate();
    let mut numbers = Vec::with_capacity(column.len());
    for (row, cell) in cells {
        numbers.push(parse_cell(cell).ok_or_else(|| NotANumber { row, cell: cell.into() })?);
    }
    Ok(numbers)
}

/// The same as a column, which is this one if it holds floats already.
pub fn as_floats(column: &ArrayRef) -> Result<ArrayRef, NotANumber> {
    match column.data_type() {
        DataType::Float64 => Ok(null_to_nan(column.clone())),
        _ => as_numbers(column).map(floats),
    }
}

pub(super) fn has_nan(values: &[f64]) -> bool {
    // No early exit, so that the loop is vectorised.
    values.iter().fold(false, |found, value| found | value.is_nan())
}

pub(super) fn nan_to_null(column: &ArrayRef) -> ArrayRef {
    match column.as_primitive_opt::<Float64Type>() {
        Some(numbers) if has_nan(numbers.values()) => {
            let values = numbers.values();
            let present = BooleanBuffer::collect_bool(values.len(), |row| !values[row].is_nan());
            Arc::new(Float64Array::new(values.clone(), Some(NullBuffer::new(present))))
        }
        _ => column.clone(),
    }
}

pub(super) fn null_to_nan(column: ArrayRef) -> ArrayRef {
    match column.as_primitive_opt::<Float64Type>() {
        Some(numbers) if numbers.null_count() > 0 => {
            let mut values = Vec::with_capacity(numbers.len());
            extend_with_nan(&mut values, numbers);
            floats(values)
        }
        _ => column,
    }
}

/// Appends `numbers`, with NaN for each null.
pub(super) fn extend_with_nan(values: &mut Vec<f64>, numbers: &Float64Array) {
    let start = values.len();
    match numbers.nulls() {
        None => values.extend_from_slice(numbers.values()),
        Some(nulls) => {
            for (from, to) in nulls.valid_slices() {
                values.resize(start + from, f64::NAN);
                values.extend_from_slice(&numbers.values()[from..to]);
            }
            values.resize(start + numbers.len(), f64::NAN);
        }
    }
}
