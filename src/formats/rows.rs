//! Rows of cells under a header, as delimited text and worksheets have them.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use csv::StringRecord;

use super::fields::check_size;
use super::{FormatError, Rejection, Sheet};
use crate::table::{ArrayRef, parse_cell};
use crate::wording::{count, excerpt};

/// The most lines of titles or comments that may stand above the header.
pub const MAX_TITLE_LINES: usize = 8;

/// The number of cells up to the last that holds something.
pub fn width(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

/// Takes the rows that hold something, each with its line. With `names` there is no header.
pub fn read(
    mut rows: impl Iterator<Item = (usize, StringRecord)>,
    names: Option<&[String]>,
) -> Result<Sheet, FormatError> {
    let mut sheet = Sheet::default();
    let mut first: Vec<_> = rows.by_ref().take(MAX_TITLE_LINES + 1).collect();
    if first.is_empty() {
        return Ok(sheet);
    }
    // Comments, and titles that fill one cell alone.
    let is_title =
        |(_, record): &(usize, StringRecord)| width(record) == 1 || record[0].starts_with("# ");
    let titles = first.iter().position(|row| !is_title(row)).unwrap_or(0);
    first.drain(..titles);
    if titles > 0 {
        sheet.notes.push(format!(
            "the header is taken from line {}, and the text above it as a title",
            first[0].0
        ));
    }
    let (line, header) = names.map_or_else(|| first.remove(0), |names| (0, names.iter().collect()));
    if header.iter().all(|cell| parse_cell(cell.trim()).is_some()) {
        let cause = format!("the header holds only numbers ({})", excerpt(header[0].trim()));
        return Err(FormatError::Header {
            line,
            cause,
            remedy: "put the columns' names in the first line",
        });
    }
    check_size(0, header.len())?;
    let mut columns: Vec<StringBuilder> =
        header.iter().map(|_| StringBuilder::with_capacity(0, 0)).collect();
    let named = width(&header);
    for (line, record) in first.into_iter().chain(rows) {
        let place = sheet.next_place(line);
        if let Some(reason) = objection(&record, named, header.len()) {
            sheet.rejected.push(Rejection { place, reason });
            continue;
        }
        sheet.places.push(place);
        check_size(sheet.places.len(), columns.len())?;
        for (index, column) in columns.iter_mut().enumerate() {
            column.append_option(record.get(index).map(str::trim).filter(|cell| !cell.is_empty()));
        }
    }
    for (index, (name, mut column)) in header.iter().map(str::trim).zip(columns).enumerate() {
        let column: ArrayRef = Arc::new(column.finish());
        if !name.is_empty() {
            sheet.columns.push((name.into(), column));
        } else if column.null_count() < column.len() {
            sheet.columns.push((format!("column_{}", index + 1), column));
        }
    }
    Ok(sheet)
}

/// Why a record is not one molecule under a header of `columns` cells, the first `named` of which it must have.
fn objection(record: &StringRecord, named: usize, columns: usize) -> Option<String> {
    const SUMMARIES: [&str; 5] = ["total", "grand total", "sum", "average", "mean"];
    if record.len() < named || record.len() > columns && width(record) > columns {
        let found = count(record.len(), "cell");
        return Some(format!(
            "it has {found} and the header has {columns}; look for a stray delimiter or quote"
        ));
    }
    let first = record[0].trim();
    let is_summary = SUMMARIES.iter().any(|word| first.eq_ignore_ascii_case(word));
    is_summary.then(|| format!("it starts with \"{first}\", like a spreadsheet's summary of the other rows; delete or rename it"))
}
