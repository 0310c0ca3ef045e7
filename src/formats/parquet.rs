//! Other programs' Parquet files.

use arrow_schema::DataType;
use bytes::Bytes;

use super::{FormatError, Place, Sheet};
use crate::table::parquet::{ParquetError, ReadError};
use crate::table::{self, as_numbers, floats, named_columns};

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
        sheet.columns.push((name.into(), plain));
    }
    Ok(sheet)
}
