//! Excel workbooks. A formula's cell holds the value that was saved with it.

use std::io::Cursor;

use bytes::Bytes;
use calamine::{Data, Reader, SheetVisible, Xlsx, XlsxError};
use csv::StringRecord;

use super::archive::{Unpacker, open_zip, unreadable};
use super::sheet::check_size;
use super::{FormatError, Layout, Sheet, rows};
use crate::system::check_memory;
use crate::wording::{list, suggest};

/// Each row that holds something, with its number and the column of each cell.
type Cells = Vec<(usize, Vec<(usize, String)>)>;

pub fn read(bytes: Bytes, layout: Layout) -> Result<Sheet, FormatError> {
    check_unpacked_size(&bytes)?;
    let broken = |error: XlsxError| FormatError::Workbook(error.to_string());
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(broken)?;
    let all = workbook.sheets_metadata().to_vec();
    let is_wanted = |sheet: &&calamine::Sheet| {
        layout.sheet.map_or(sheet.visible == SheetVisible::Visible, |name| name == sheet.name)
    };
    let mut filled = Vec::new();
    for sheet in
        all.iter().filter(is_wanted).filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet)
    {
        filled.push((sheet.name.as_str(), cells(&mut workbook, &sheet.name).map_err(broken)?));
    }
    if let (Some(name), []) = (layout.sheet, &filled[..]) {
        let hint = suggest(name, all.iter().map(|sheet| sheet.name.as_str()));
        return Err(FormatError::Worksheet(format!("it has no worksheet `{name}` ({hint})")));
    }
    // A sheet of remarks, with no two cells in a row, is no rival to a table.
    let is_table = |cells: &Cells| cells.iter().any(|(_, row)| row.len() > 1);
    let has_table = filled.iter().any(|(_, cells)| is_table(cells));
    filled.retain(|(_, cells)| if has_table { is_table(cells) } else { !cells.is_empty() });
    if filled.len() > 1 {
        return Err(FormatError::Worksheet(format!(
            "the worksheets {} all hold data",
            list(filled.iter().map(|sheet| sheet.0))
        )));
    }
    let cells = filled.pop().map(|sheet| sheet.1).unwrap_or_default();
    let columns = || cells.iter().flat_map(|(_, row)| row).map(|cell| cell.0);
    let (first, end) = (columns().min().unwrap_or(0), columns().max().map_or(0, |last| last + 1));
    check_size(cells.len(), end - first)?;
    let record = |(line, row): &(usize, Vec<(usize, String)>)| {
        let mut padded = vec![""; end - first];
        row.iter().for_each(|(column, text)| padded[column - first] = text);
        (*line, StringRecord::from(padded))
    };
    rows::read(vec![cells.iter().map(record)], layout.columns)
}

/// The stated sizes are no proof, so the parts are unpacked once to measure them.
fn check_unpacked_size(bytes: &Bytes) -> Result<(), FormatError> {
    let mut archive = open_zip(bytes).map_err(|error| FormatError::Workbook(error.to_string()))?;
    let (unpacker, mut total) = (Unpacker::default(), 0);
    for index in 0..archive.len() {
        total += unpacker.measure(archive.by_index(index).map_err(unreadable)?)?;
    }
    Ok(check_memory(|| "the workbook".into(), 3.0 * total as f64)?)
}

fn cells(workbook: &mut Xlsx<Cursor<Bytes>>, name: &str) -> Result<Cells, XlsxError> {
    let (mut reader, mut rows) = (workbook.worksheet_cells_reader(name)?, Cells::new());
    while let Some(cell) = reader.next_cell()? {
        let (row, column) = cell.get_position();
        let (line, text) = (row as usize + 1, text(cell.get_value().clone().into()));
        if !text.trim().is_empty() {
            match rows.last_mut().filter(|last| last.0 == line) {
                Some((_, cells)) => cells.push((column as usize, text)),
                None => rows.push((line, vec![(column as usize, text)])),
            }
        }
    }
    Ok(rows)
}

/// As a number, a date that the spreadsheet made of an id or a range would pass for a measurement.
fn text(value: Data) -> String {
    let Data::DateTime(moment) = value else { return value.to_string() };
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    match (hour, minute, second) {
        (0, 0, 0) => date,
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}"),
    }
}

#[cfg(test)]
mod tests {
    use calamine::{ExcelDateTime, ExcelDateTimeType};

    use super::*;

    #[test]
    fn a_date_is_text_and_keeps_its_time() {
        let of = |days| {
            text(Data::DateTime(ExcelDateTime::new(days, ExcelDateTimeType::DateTime, false)))
        };
        assert_eq!([of(45943.0), of(45943.541)], ["2025-10-13", "2025-10-13 12:59:02"]);
    }
}
