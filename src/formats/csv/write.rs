//! Tables to comma-separated text.

use std::borrow::Cow;
use std::io::{self, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use rayon::prelude::*;

use crate::table::{RecordBatch, named_columns, parse_cell};

/// The cells that one task turns into text.
const CELLS_A_TASK: usize = 1 << 14;
/// The tasks whose text is held at once.
const TASKS_A_ROUND: usize = 64;

/// Writes numbers so that they read back exactly, and missing values as empty cells.
pub fn write(table: &RecordBatch, mut sink: impl Write) -> io::Result<()> {
    let mut header = csv::Writer::from_writer(&mut sink);
    header.write_record(named_columns(table).map(|(name, _)| inert(name).into_owned()))?;
    header.into_inner().map_err(|error| error.into_error())?;
    let (rows, step) = (table.num_rows(), CELLS_A_TASK.div_ceil(table.num_columns().max(1)));
    let starts: Vec<usize> = (0..rows).step_by(step).collect();
    for round in starts.chunks(TASKS_A_ROUND) {
        let texts = round.par_iter().map(|&start| lines(table, start..rows.min(start + step)));
        for text in texts.collect::<io::Result<Vec<_>>>()? {
            sink.write_all(&text)?;
        }
    }
    sink.flush()
}

fn lines(table: &RecordBatch, rows: std::ops::Range<usize>) -> io::Result<Vec<u8>> {
    let options = FormatOptions::default();
    let mut columns = Vec::with_capacity(table.num_columns());
    for column in table.columns() {
        let formatter = ArrayFormatter::try_new(column, &options).map_err(io::Error::other)?;
        let floats = column.as_primitive_opt::<Float64Type>();
        columns.push((floats, column.data_type().is_numeric(), formatter));
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    let (mut record, mut cell) = (csv::ByteRecord::new(), String::new());
    let mut digits = zmij::Buffer::new();
    for row in rows {
        record.clear();
        for (floats, is_numeric, formatter) in &columns {
            match floats.map(|floats| floats.value(row)) {
                Some(value) if value.is_nan() => record.push_field(b""),
                Some(value) => record.push_field(digits.format(value).as_bytes()),
                None => {
                    cell.clear();
                    formatter.value(row).write(&mut cell).map_err(io::Error::other)?;
                    let text = if *is_numeric { Cow::from(&cell) } else { inert(&cell) };
                    record.push_field(text.as_bytes());
                }
            }
        }
        writer.write_byte_record(&record)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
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
    use crate::learn::Seed;
    use crate::table::{batch, counts, floats, texts};

    fn written(table: &RecordBatch) -> String {
        let mut bytes = Vec::new();
        write(table, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn text_is_never_written_as_a_formula() {
        let table =
            batch(3, [("=t", texts(["=1+1", "-2", "@x"])), ("y", floats([-1.5, f64::NAN, 0.1]))]);
        assert_eq!(written(&table), "'=t,y\n'=1+1,-1.5\n-2,\n'@x,0.1\n");
    }

    #[test]
    fn numbers_read_back_exactly_and_in_order() {
        let (mut rng, rows) = (Seed::new(1).rng(), 2 * CELLS_A_TASK + 1);
        let any = std::iter::repeat_with(|| f64::from_bits(rng.u64(..)));
        let values = [f64::NEG_INFINITY, -0.0].into_iter().chain(any);
        let values: Vec<f64> = values.filter(|value| !value.is_nan()).take(rows).collect();
        let text = written(&batch(rows, [("n", counts(0..rows)), ("x", floats(values.clone()))]));
        assert_eq!(text.lines().count(), rows + 1);
        for (row, line) in text.lines().skip(1).enumerate() {
            let (number, value) = line.split_once(',').unwrap();
            assert_eq!(number, row.to_string());
            assert_eq!(value.parse::<f64>().unwrap().to_bits(), values[row].to_bits());
        }
    }
}
