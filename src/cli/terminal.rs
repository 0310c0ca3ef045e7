//! Tables as text.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};

use crate::results::{cell_text, filled_columns};
use crate::table::{RecordBatch, named_columns};

/// Prints aligned columns, leaving out any that is empty. Those of numbers are set to the right.
pub fn print_table(out: &mut dyn Write, header: &[&str], rows: &[Vec<String>]) -> io::Result<()> {
    let shown = filled_columns(header, rows);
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
    let row = |row: usize| columns.iter().map(|column| cell_text(column, row)).collect();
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
        let escape = |c: char| match c {
            _ if c.is_control() => " ".into(),
            _ if "\\|<>[]*`&~".contains(c) => format!("\\{c}"),
            _ => c.to_string(),
        };
        cells.map(|cell| format!("| {} ", cell.chars().map(escape).collect::<String>())).collect()
    }
    writeln!(out, "{}|\n{}|", line(header.iter().copied()), "|---".repeat(header.len()))?;
    rows.iter().try_for_each(|row| writeln!(out, "{}|", line(row.iter().map(String::as_str))))
}
