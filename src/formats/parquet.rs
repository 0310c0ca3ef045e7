//! Other programs' Parquet files.

use arrow_schema::DataType;
use bytes::Bytes;

use super::{FormatError, Place, Sheet};
use crate::table::parquet::{ParquetError, ReadError};
use crate::table::{self, as_numbers, floats, named_columns};
use crate::wording::count;

pub fn read(bytes: Bytes) -> Result<Sheet, FormatError> {
    let table = table::parquet::read(bytes).map_err(|error| match error {
        ReadError::Parquet(error) => FormatError::Parquet(error),
        ReadError::TooLarge(error) => FormatError::Memory(error),
    })?;
    let mut sheet = Sheet::default();
    sheet.places.extend((1..=table.num_rows()).map(Place::row));
    for (name, column) in named_columns(&table) {
        let stored = column.data_type();
        if stored.is_nested() {
            sheet
                .notes
                .push(format!("the column `{name}` holds lists or records, and is left out"));
            continue;
        }
        // Integers go through text like the cells of other formats, which keeps long ids exact.
        let plain = match (stored.is_floating() || *stored == DataType::Boolean)
            .then(|| as_numbers(&column))
        {
            Some(Ok(numbers)) => floats(numbers),
            _ => arrow_cast::cast(&column, &DataType::Utf8).map_err(ParquetError::from)?,
        };
        if !stored.is_floating() && plain.null_count() > column.logical_null_count() {
            let lost = count(plain.null_count() - column.logical_null_count(), "cell");
            sheet.notes.push(format!(
                "the column `{name}` is not UTF-8 text in {lost}, loaded as missing"
            ));
        }
        sheet.columns.push((name.into(), plain));
    }
    Ok(sheet)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::BinaryArray;

    use super::*;

    #[test]
    fn bytes_that_are_not_text_are_noted() {
        let cells = BinaryArray::from_opt_vec(vec![Some(b"CCO"), None, Some(b"\xff")]);
        let mut file = Vec::new();
        table::parquet::write(&table::batch(3, [("mol", Arc::new(cells) as _)]), &mut file)
            .unwrap();
        let notes = read(file.into()).unwrap().notes;
        assert_eq!(notes, ["the column `mol` is not UTF-8 text in 1 cell, loaded as missing"]);
    }
}
