//! SMILES files: on each line a SMILES, white space, and an optional name.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;

use super::sheet::check_size;
use super::{FormatError, Sheet};
use crate::table::ArrayRef;
use crate::wording::{count, excerpt};

pub(super) fn read(text: &str) -> Result<Sheet, FormatError> {
    let lines = (1..).zip(text.split('\n'));
    let mut lines = lines.filter(|(_, line)| !line.trim().is_empty()).peekable();
    let mut header = None;
    while let Some((_, line)) = lines.next_if(|(_, line)| is_comment(line)) {
        header = line
            .strip_prefix('#')
            .filter(|rest| !rest.starts_with(' '))
            .and_then(Header::parse)
            .or(header);
    }
    if let Some(stated) = lines.peek().and_then(|(_, line)| Header::parse(line)) {
        header = Some(stated);
        lines.next();
    }
    let header = header.unwrap_or_default();
    check_size(0, header.names.len())?;

    let mut sheet = Sheet::default();
    let mut columns: Vec<StringBuilder> =
        header.names.iter().map(|_| StringBuilder::with_capacity(0, 0)).collect();
    let (mut cells, mut extended, mut cut_short) = (Vec::new(), 0, 0);
    for (number, line) in lines.filter(|(_, line)| !is_comment(line)) {
        match header.split(line, &mut cells) {
            Err(reason) => sheet.reject(number, reason),
            Ok(has_extension) => {
                extended += usize::from(has_extension);
                cut_short += usize::from(cells.len() > columns.len());
                sheet.accept(number);
                check_size(sheet.places.len(), columns.len())?;
                for (index, column) in columns.iter_mut().enumerate() {
                    column.append_option(cells.get(index).filter(|cell| !cell.is_empty()));
                }
            }
        }
    }
    if extended > 0 {
        sheet
            .notes
            .push(format!("the CXSMILES block |...| of {} is left out", count(extended, "line")));
    }
    if cut_short > 0 {
        sheet.notes.push(format!(
            "the cells after the name are left out of {}; a first line such as \"SMILES Name logS\" loads them",
            count(cut_short, "line")
        ));
    }
    for (index, (name, mut column)) in header.names.iter().zip(columns).enumerate() {
        let column: ArrayRef = Arc::new(column.finish());
        if Some(index) == header.name {
            if column.null_count() == column.len() {
                continue;
            }
            sheet.names = Some(name.to_string());
        }
        let name = if name.is_empty() { format!("column_{}", index + 1) } else { name.to_string() };
        sheet.columns.push((name, column));
    }
    sheet.smiles = Some(header.names[header.smiles].into());
    Ok(sheet)
}

/// No SMILES starts with either.
fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with('#') || line.starts_with("//")
}

struct Header<'a> {
    names: Vec<&'a str>,
    smiles: usize,
    name: Option<usize>,
    /// Whether the file has this line.
    is_stated: bool,
}

impl Default for Header<'_> {
    fn default() -> Self {
        Self { names: vec!["smiles", "name"], smiles: 0, name: Some(1), is_stated: false }
    }
}

impl<'a> Header<'a> {
    /// A line is a header if it calls a column SMILES, and does not itself start with one.
    fn parse(line: &'a str) -> Option<Self> {
        let names: Vec<&str> = if line.trim().contains('\t') {
            line.trim_end().split('\t').map(str::trim).collect()
        } else {
            line.split_whitespace().collect()
        };
        let lower: Vec<String> = names.iter().map(|name| name.to_lowercase()).collect();
        let find = |test: &dyn Fn(&str) -> bool| lower.iter().position(|name| test(name));
        let smiles =
            find(&|name| name == "smiles").or_else(|| find(&|name| name.contains("smiles")))?;
        let is_name = |name: &str| {
            let last_word = name.rsplit(|c: char| !c.is_alphanumeric()).next();
            matches!(last_word, Some("name" | "title" | "id" | "identifier" | "idnumber"))
        };
        let name =
            find(&|name| name == "id").or_else(|| find(&is_name)).filter(|&name| name != smiles);
        (!could_be_smiles(names[0]) && !is_delimited(names[0])).then_some(Self {
            names,
            smiles,
            name,
            is_stated: true,
        })
    }

    /// Puts a line's cells in `cells`, and tells whether a CXSMILES block was passed over. A line
    /// with tabs is split at them; another at spaces, except in a name that ends it.
    fn split<'t>(&self, line: &'t str, cells: &mut Vec<&'t str>) -> Result<bool, String> {
        let is_space = |c: char| c != '\t' && c.is_whitespace();
        let mut rest =
            if self.is_stated { line.trim_end().trim_start_matches(is_space) } else { line.trim() };
        let (has_tabs, width) = (rest.contains('\t'), self.names.len());
        let mut has_extension = false;
        cells.clear();
        while !rest.is_empty() {
            let index = cells.len();
            let end = if index != self.smiles && has_tabs {
                rest.find('\t')
            } else if index + 1 == width && Some(index) == self.name {
                None
            } else {
                rest.find(char::is_whitespace)
            };
            let (cell, after) = rest.split_at(end.unwrap_or(rest.len()));
            cells.push(cell.trim_end());
            rest = after;
            if let Some(block) =
                rest.trim_start().strip_prefix('|').filter(|_| index == self.smiles)
            {
                rest = block.split_once('|').ok_or("its CXSMILES block has no closing |")?.1;
                has_extension = true;
            }
            rest = rest.trim_start_matches(is_space);
            // Only among more than two columns can a second tab mean an empty cell.
            rest = if width > 2 {
                rest.strip_prefix('\t').unwrap_or(rest).trim_start_matches(is_space)
            } else {
                rest.trim_start()
            };
        }
        let smiles =
            cells.get(self.smiles).filter(|smiles| !smiles.is_empty()).ok_or("it has no SMILES")?;
        if is_delimited(smiles) {
            let smiles = excerpt(smiles);
            return Err(format!(
                "\"{smiles}\" is not a SMILES; for a file with commas or semicolons, set format = \"csv\""
            ));
        }
        // Between spaces, nothing shows which cell is the missing one.
        let is_short = !has_tabs && (2..width).contains(&cells.len());
        if self.is_stated && (is_short || cells.len() > width) {
            let found = count(cells.len(), "cell");
            return Err(format!(
                "it has {found} and the header has {width}; put tabs between cells that are empty or hold spaces"
            ));
        }
        Ok(has_extension)
    }
}

fn is_delimited(word: &str) -> bool {
    word.contains([',', ';'])
}

/// Whether its letters are those of atoms that need no brackets, or it has a bracket.
fn could_be_smiles(word: &str) -> bool {
    !word.is_empty()
        && (word.contains('[')
            || word.chars().filter(|c| c.is_alphabetic()).all(|c| "BCNOPSFIbcnopslr".contains(c)))
}

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;

    use super::*;

    /// The columns' names and then each row, with | between cells.
    fn rows(text: &str) -> Vec<String> {
        let sheet = read(text).unwrap();
        assert!(sheet.rejected.is_empty(), "{:?}", sheet.rejected);
        let line = |row: Option<usize>| {
            let cells = sheet.columns.iter().map(|(name, column)| {
                row.map_or(name.to_lowercase(), |row| column.as_string::<i32>().value(row).into())
            });
            cells.collect::<Vec<_>>().join("|")
        };
        [None].into_iter().chain((0..sheet.places.len()).map(Some)).map(line).collect()
    }

    #[test]
    fn typed_forms_read_like_the_clean_file() {
        for text in [
            "CCO ethyl alcohol\nC#N smiles #2\n",
            "# SMILES of two\r\n\r\n  CCO\t\tethyl alcohol \r\n// next\r\nC#N   smiles #2",
            "CCO ethyl alcohol\nC#N\u{a0}smiles #2\n",
            "SMILES Name\nCCO |$a b;;$| ethyl alcohol\nC#N |c:0,1|\tsmiles #2\n",
            "#SMILES\tName\nCCO\tethyl alcohol\nC#N smiles #2\n",
        ] {
            assert_eq!(
                rows(text),
                ["smiles|name", "CCO|ethyl alcohol", "C#N|smiles #2"],
                "{text:?}"
            );
        }
        assert_eq!(rows("CCO smiles\n"), ["smiles|name", "CCO|smiles"]);
        assert_eq!(rows("CCO\nC\n"), ["smiles", "CCO", "C"]);
    }

    #[test]
    fn a_header_names_more_columns() {
        assert_eq!(
            rows("smiles zinc_id y\nCCO z1 1\nC\n"),
            ["smiles|zinc_id|y", "CCO|z1|1", "C||"]
        );
        assert_eq!(
            rows("ID\tIsomeric SMILES\tlog S\ty\na b\tCCO |r|\t\t2\n\tC\t3\n"),
            ["id|isomeric smiles|log s|y", "a b|CCO||2", "|C|3|"]
        );
        assert_eq!(read("SMILES logS\nCCO 1\n").unwrap().names, None);
    }

    #[test]
    fn what_cannot_be_placed_is_rejected_or_noted() {
        let sheet = read("SMILES Name y\nC a 1\n\nCC b c 2\nCCC 3\nN |r d 4\nO,e,5\n").unwrap();
        let lines: Vec<_> = sheet.rejected.iter().filter_map(|bad| bad.place.line).collect();
        assert_eq!((sheet.places.len(), lines), (1, vec![4, 5, 6, 7]));
        assert!(read("C\ta\t1\n").unwrap().notes[0].contains("after the name"));
    }

    #[test]
    fn a_header_has_the_limit_of_other_tables() {
        let text = format!("SMILES{}\nC\n", " y".repeat(crate::formats::MAX_COLUMNS));
        assert!(matches!(read(&text), Err(FormatError::TooWide)));
    }
}
