//! Delimited text with a header: commas, semicolons or tabs.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use csv::{ReaderBuilder, StringRecord};

use super::{FormatError, Rejection, Sheet};
use crate::table::{ArrayRef, RecordBatch, named_columns, parse_cell};
use crate::wording::{count, excerpt};

/// The most lines of titles or comments that may stand above the header.
const MAX_TITLE_LINES: usize = 8;

/// The records that hold something, each with the line on which it starts.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let located = reader.into_records().flatten().map(|record| {
        // The reader's position is that of the end of the last record, before any blank lines.
        let (line, byte) = record
            .position()
            .map_or((1, 0), |start| (start.line() as usize, start.byte() as usize));
        let breaks = text.as_bytes()[byte..].iter().take_while(|byte| b"\r\n".contains(byte));
        (line + breaks.filter(|&&byte| byte == b'\n').count(), record)
    });
    located.filter(|(_, record)| width(record) > 0)
}

/// The number of cells up to the last that holds something.
fn width(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

/// The delimiter that splits the first records most often into the same several cells.
fn delimiter(text: &str) -> u8 {
    let evidence = |&delimiter: &u8| {
        let widths: Vec<usize> = records(text, delimiter)
            .take(4 * MAX_TITLE_LINES)
            .map(|(_, record)| record.len())
            .collect();
        let votes = |&width: &usize| widths.iter().filter(|&&other| other == width).count();
        widths.iter().filter(|&&width| width > 1).map(|width| (votes(width), *width)).max()
    };
    [b'\t', b';', b','].into_iter().max_by_key(evidence).unwrap_or(b',')
}

/// How many records stand above the header: comments, and titles that fill the first cell alone.
fn title_records(text: &str, delimiter: u8) -> usize {
    let is_header = |record: StringRecord| width(&record) > 1 && !record[0].starts_with("# ");
    let header = records(text, delimiter)
        .take(MAX_TITLE_LINES + 1)
        .position(|(_, record)| is_header(record));
    header.unwrap_or(0)
}

pub(super) fn read(text: &str) -> Result<Sheet, FormatError> {
    let delimiter = delimiter(text);
    let titles = title_records(text, delimiter);
    let mut records = records(text, delimiter).skip(titles);
    let mut sheet = Sheet { decimal_commas: delimiter == b';', ..Sheet::default() };
    let Some((line, header)) = records.next() else {
        return Ok(sheet);
    };
    if titles > 0 {
        sheet.notes.push(format!(
            "the header is taken from line {line}, and the text above it as a title"
        ));
    }
    if header.iter().all(|cell| parse_cell(cell.trim()).is_some()) {
        let cause = format!("the header holds only numbers ({})", excerpt(header[0].trim()));
        return Err(FormatError::Header {
            line,
            cause,
            remedy: "put the columns' names in the first line",
        });
    }
    let mut columns: Vec<StringBuilder> =
        header.iter().map(|_| StringBuilder::with_capacity(0, 0)).collect();
    for (line, record) in records {
        let place = sheet.next_place(line);
        if let Some(reason) = objection(&record, &header) {
            sheet.rejected.push(Rejection { place, reason });
            continue;
        }
        sheet.places.push(place);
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

/// Why a record is not one molecule under this header.
fn objection(record: &StringRecord, header: &StringRecord) -> Option<String> {
    const SUMMARIES: [&str; 5] = ["total", "grand total", "sum", "average", "mean"];
    if record.len() < width(header) || width(record) > header.len() {
        let found = count(record.len(), "cell");
        return Some(format!(
            "it has {found} and the header has {}; look for a stray delimiter or quote",
            header.len()
        ));
    }
    let first = record[0].trim();
    let is_summary = SUMMARIES.iter().any(|word| first.eq_ignore_ascii_case(word));
    is_summary.then(|| format!("it starts with \"{first}\", like a spreadsheet's summary of the other rows; delete or rename it"))
}

/// Writes numbers so that they read back exactly, and missing values as empty cells.
pub fn write(table: &RecordBatch, sink: impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(sink);
    writer.write_record(named_columns(table).map(|(name, _)| inert(name).into_owned()))?;
    let options = FormatOptions::default();
    let formatters = table.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
    let formatters = formatters.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
    let mut cell = String::new();
    for row in 0..table.num_rows() {
        for (column, formatter) in table.columns().iter().zip(&formatters) {
            cell.clear();
            if !column
                .as_primitive_opt::<Float64Type>()
                .is_some_and(|numbers| numbers.value(row).is_nan())
            {
                formatter.value(row).write(&mut cell).map_err(io::Error::other)?;
            }
            let text = if column.data_type().is_numeric() {
                Cow::Borrowed(cell.as_str())
            } else {
                inert(&cell)
            };
            writer.write_field(text.as_bytes())?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.flush()
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && !parse_cell(text).is_some_and(f64::is_finite);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{batch, floats, texts};

    fn cells(text: &str) -> Vec<(String, Vec<String>)> {
        let column = |column: ArrayRef| {
            column.as_string::<i32>().iter().map(|cell| cell.unwrap_or("").into()).collect()
        };
        read(text)
            .unwrap()
            .columns
            .into_iter()
            .map(|(name, values)| (name, column(values)))
            .collect()
    }

    #[test]
    fn saved_forms_read_like_the_clean_file() {
        let clean = cells("name,y\n\"a,b\",1\nc,2\n");
        for text in [
            "name;y\r\na,b;1\r\n;\r\nc;2",
            "name\ty\na,b\t1\n\n c \t 2\n",
            "My data,,\n\nname,y,\n\"a,b\",1,\nc,2,\n",
        ] {
            assert_eq!(cells(text), clean, "{text:?}");
        }
    }

    #[test]
    fn a_ragged_row_is_rejected_at_its_line() {
        for text in ["a,b\n1,2\n\n3,4,5\n6,7\n", "a,b\r\n1,2\r\n\r\n3\r\n6,7\r\n"] {
            let sheet = read(text).unwrap();
            assert_eq!(sheet.rejected[0].place.to_string(), "line 4 (record 2)");
            assert_eq!(sheet.places[1].to_string(), "line 5 (record 3)");
        }
    }

    #[test]
    fn text_is_never_written_as_a_formula() {
        let table =
            batch(3, [("=t", texts(["=1+1", "-2", "@x"])), ("y", floats([-1.5, f64::NAN, 0.1]))]);
        let mut written = Vec::new();
        write(&table, &mut written).unwrap();
        assert_eq!(String::from_utf8(written).unwrap(), "'=t,y\n'=1+1,-1.5\n-2,\n'@x,0.1\n");
    }
}
