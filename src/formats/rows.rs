//! Rows of cells under a header, as delimited text and worksheets have them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::builder::StringBuilder;
use csv::StringRecord;
use rayon::prelude::*;

use super::sheet::check_size;
use super::{FormatError, Rejection, Sheet};
use crate::table::{ArrayRef, parse_cell};
use crate::wording::{count, excerpt};

/// The most lines of titles or comments that may stand above the header.
pub const MAX_TITLE_LINES: usize = 8;
/// Pieces add up their rows this many at a time.
const COUNTED_ROWS: usize = 64;

/// The number of cells up to the last that holds something.
pub fn width(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

/// Takes the rows that hold something, each with its line, in pieces that are read at once. With
/// `names` there is no header.
pub fn read(
    mut pieces: Vec<impl Iterator<Item = (usize, StringRecord)> + Send>,
    names: Option<&[String]>,
) -> Result<Sheet, FormatError> {
    let mut first: Vec<_> = pieces.iter_mut().flatten().take(MAX_TITLE_LINES + 1).collect();
    if first.is_empty() {
        return Ok(Sheet::default());
    }
    let titles = match names {
        Some(_) => first.iter().take_while(|(_, record)| is_comment(record)).count(),
        None => header_position(&first),
    };
    first.drain(..titles);
    let note = (titles > 0 && names.is_none()).then(|| {
        format!("the header is taken from line {}, and the text above it as a title", first[0].0)
    });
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
    let all_rows = AtomicUsize::new(0);
    let mut sheets = vec![body(first.into_iter(), &header, &all_rows)];
    sheets.par_extend(pieces.into_par_iter().map(|rows| body(rows, &header, &all_rows)));
    let mut sheet = Sheet::join(sheets.into_iter().collect::<Result<_, _>>()?)?;
    sheet.notes.extend(note);
    let columns = std::mem::take(&mut sheet.columns);
    for (name, (numbered, column)) in header.iter().map(str::trim).zip(columns) {
        if !name.is_empty() {
            sheet.columns.push((name.into(), column));
        } else if column.null_count() < column.len() {
            sheet.columns.push((numbered, column));
        }
    }
    Ok(sheet)
}

fn is_comment(record: &StringRecord) -> bool {
    record[0].starts_with("# ")
}

/// Which of the first rows is the header. Comments may stand above it, and titles that fill one cell
/// alone. So does a header such as `smiles,`, which is known by its name or by the numbers below it.
fn header_position(first: &[(usize, StringRecord)]) -> usize {
    let is_usual_name = |cell: &str| {
        let cell = cell.trim().to_lowercase();
        ["id", "mol_id", "name"].contains(&cell.as_str())
            || cell.contains("smiles") && !cell.contains(' ')
    };
    let rows = || {
        first.iter().map(|(_, record)| record).enumerate().filter(|(_, record)| !is_comment(record))
    };
    let Some((position, wide)) = rows().find(|(_, record)| width(record) > 1) else { return 0 };
    if wide.iter().any(is_usual_name) {
        return position;
    }
    // Names of groups of columns may stand above the header. No molecule's cell says "smiles".
    let names_smiles = |record: &StringRecord| {
        record.iter().any(|cell| cell.trim().eq_ignore_ascii_case("smiles"))
    };
    if first.get(position + 1).is_some_and(|(_, below)| names_smiles(below)) {
        return position + 1;
    }
    let above = || rows().take_while(|&(at, _)| at < position);
    let is_data = wide.iter().skip(1).all(|cell| parse_cell(cell.trim()).is_some());
    above()
        .find(|(_, record)| is_usual_name(&record[0]))
        .or_else(|| above().find(|(_, record)| is_data && record.len() >= width(wide)))
        .map_or(position, |(at, _)| at)
}

/// Some of the rows, in numbered columns. `all_rows` counts those of every piece.
fn body(
    rows: impl Iterator<Item = (usize, StringRecord)>,
    header: &StringRecord,
    all_rows: &AtomicUsize,
) -> Result<Sheet, FormatError> {
    let (mut sheet, named) = (Sheet::default(), width(header));
    let mut columns: Vec<StringBuilder> =
        header.iter().map(|_| StringBuilder::with_capacity(0, 0)).collect();
    for (line, record) in rows {
        let place = sheet.next_place(line);
        if let Some(reason) = objection(&record, named, header.len()) {
            sheet.rejected.push(Rejection { place, reason });
            continue;
        }
        sheet.places.push(place);
        if sheet.places.len().is_multiple_of(COUNTED_ROWS) {
            check_size(all_rows.fetch_add(COUNTED_ROWS, Ordering::Relaxed), columns.len())?;
        }
        for (index, column) in columns.iter_mut().enumerate() {
            column.append_option(record.get(index).map(trim).filter(|cell| !cell.is_empty()));
        }
    }
    let finish = |(position, mut column): (usize, StringBuilder)| {
        (format!("column_{position}"), Arc::new(column.finish()) as ArrayRef)
    };
    Ok(Sheet { columns: (1..).zip(columns).map(finish).collect(), ..sheet })
}

/// Most cells have nothing to trim, which two bytes show.
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        _ => cell.trim(),
    }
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
