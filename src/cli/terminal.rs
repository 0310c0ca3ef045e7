//! Numbers and tables as text.

use std::io::{self, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_cast::display::array_value_to_string;
use comfy_table::{CellAlignment, Table, presets};

use crate::table::{RecordBatch, named_columns};
use crate::wording::number;

/// Prints aligned columns, leaving out any that is empty. Those of numbers are set to the right.
pub fn print_table(out: &mut dyn Write, header: &[&str], rows: &[Vec<String>]) -> io::Result<()> {
    let shown: Vec<usize> = (0..header.len())
        .filter(|&column| rows.iter().any(|row| !row[column].is_empty()))
        .collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(shown.iter().map(|&column| header[column]));
    // A user's text must not move the cursor or colour the terminal.
    table.add_rows(
        rows.iter()
            .map(|row| shown.iter().map(|&column| row[column].replace(char::is_control, " "))),
    );
    let is_number = |cell: &str| {
        cell.split(' ')
            .next()
            .is_none_or(|first| matches!(first, "" | "-") || first.parse::<f64>().is_ok())
    };
    for (column, &source) in table.column_iter_mut().zip(&shown) {
        column.set_padding((0, 1));
        if rows.iter().all(|row| is_number(&row[source])) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    writeln!(out, "{}", table.trim_fmt())
}

/// Prints the top left corner of a table, and says how much is left out.
pub fn print_head(out: &mut dyn Write, table: &RecordBatch, rows: usize) -> io::Result<()> {
    const COLUMNS: usize = 10;
    let (header, columns): (Vec<_>, Vec<_>) = named_columns(table).take(COLUMNS).unzip();
    let row = |row: usize| {
        let cell = |column: &crate::table::ArrayRef| match column.as_primitive_opt::<Float64Type>()
        {
            Some(numbers) => number(numbers.value(row)),
            None => array_value_to_string(column, row).unwrap_or_default(),
        };
        columns.iter().map(cell).collect()
    };
    print_table(out, &header, &(0..rows.min(table.num_rows())).map(row).collect::<Vec<_>>())?;
    if table.num_rows() > rows || table.num_columns() > COLUMNS {
        writeln!(
            out,
            "(of {} rows and {} columns; `moldag export` writes them all)",
            table.num_rows(),
            table.num_columns()
        )?;
    }
    Ok(())
}

pub fn print_markdown(
    out: &mut dyn Write,
    header: &[&str],
    rows: &[Vec<String>],
) -> io::Result<()> {
    fn line<'a>(cells: impl Iterator<Item = &'a str>) -> String {
        // An underscore within a word is no markup.
        let escape =
            |c: char| ["\\".repeat("\\|<>[]*`&~".contains(c).into()), c.to_string()].concat();
        cells
            .map(|cell| {
                format!(
                    "| {} ",
                    cell.replace(char::is_control, " ").chars().map(escape).collect::<String>()
                )
            })
            .collect()
    }
    writeln!(out, "{}|\n{}|", line(header.iter().copied()), "|---".repeat(header.len()))?;
    rows.iter().try_for_each(|row| writeln!(out, "{}|", line(row.iter().map(String::as_str))))
}
