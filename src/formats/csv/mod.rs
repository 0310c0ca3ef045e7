//! Delimited text with a header: commas, semicolons or tabs.

mod write;

use csv::{ReaderBuilder, StringRecord};

use super::rows::{self, MAX_TITLE_LINES, width};
use super::{FormatError, Sheet};
pub use write::write;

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

/// Excel's way to state the delimiter: a first line such as `sep=;`.
fn stated_delimiter(text: &str) -> Option<u8> {
    let (key, rest) = text.as_bytes().split_at_checked(4)?;
    let is_delimiter = |byte: &u8| byte.is_ascii_punctuation() || b"\t ".contains(byte);
    rest.first().copied().filter(|byte| key.eq_ignore_ascii_case(b"sep=") && is_delimiter(byte))
}

/// Runs of whole records, each with the number of lines before it. After a quote, the end of a line
/// may lie within a cell, so all from there on is one piece.
fn pieces(text: &str) -> Vec<(usize, &str)> {
    const PIECE_BYTES: usize = 1 << 20;
    let plain = &text.as_bytes()[..text.find('"').unwrap_or(text.len())];
    let (mut pieces, mut start, mut lines) = (Vec::new(), 0, 0);
    while let Some(more) = plain
        .get(start + PIECE_BYTES..)
        .and_then(|rest| rest.iter().position(|&byte| byte == b'\n'))
    {
        let piece = &text[start..=start + PIECE_BYTES + more];
        pieces.push((lines, piece));
        lines += piece.matches('\n').count();
        start += piece.len();
    }
    pieces.push((lines, &text[start..]));
    pieces
}

/// With `names` there is no header, and white space may part the cells too.
pub(super) fn read(text: &str, names: Option<&[String]>) -> Result<Sheet, FormatError> {
    let stated = stated_delimiter(text);
    let delimiter = stated.unwrap_or_else(|| delimiter(text));
    if names.is_some_and(|names| names.len() > 1) && !text.contains(char::from(delimiter)) {
        let words = (1..)
            .zip(text.lines())
            .map(|(line, text)| (line, text.split_whitespace().collect::<StringRecord>()));
        return rows::read(vec![words.filter(|(_, record)| !record.is_empty())], names);
    }
    let rows_of = |(before, piece)| {
        let rows = records(piece, delimiter).skip(usize::from(stated.is_some() && before == 0));
        rows.map(move |(line, record)| (before + line, record))
    };
    let sheet = rows::read(pieces(text).into_iter().map(rows_of).collect(), names)?;

    Ok(Sheet { decimal_commas: delimiter == b';', ..sheet })
}

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;

    use super::*;
    use crate::table::ArrayRef;

    fn cells(text: &str) -> Vec<(String, Vec<String>)> {
        let column = |column: ArrayRef| {
            column.as_string::<i32>().iter().map(|cell| cell.unwrap_or("").into()).collect()
        };
        read(text, None)
            .unwrap()
            .columns
            .into_iter()
            .map(|(name, values)| (name, column(values)))
            .collect()
    }

    #[test]
    fn pieces_keep_their_rows_and_lines_also_around_a_quoted_line_end() {
        let row = |row: usize| match row {
            150_000 => "ragged\n".to_string(),
            250_000.. => format!("\"{row}\n\",filler\n"),
            _ => format!("{row},filler\n"),
        };
        let text = format!("n,x\n{}", (0..350_000).map(row).collect::<String>());
        assert!(pieces(&text).len() > 2);
        let expected = (0..350_000).filter(|&row| row != 150_000).map(|row| row.to_string());
        assert!(cells(&text).remove(0).1.into_iter().eq(expected));
        let place = &read(&text, None).unwrap().rejected[0].place;
        assert_eq!((place.record, place.line), (150_001, Some(150_002)));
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
    fn names_of_groups_above_the_header_are_a_title() {
        assert_eq!(cells("Details,,Values\nid,SMILES,y\na,C,1\n"), cells("id,SMILES,y\na,C,1\n"));
    }

    #[test]
    fn a_ragged_row_is_rejected_at_its_line() {
        for text in ["a,b\n1,2\n\n3,4,5\n6,7\n", "a,b\r\n1,2\r\n\r\n3\r\n6,7\r\n"] {
            let sheet = read(text, None).unwrap();
            assert_eq!(sheet.rejected[0].place.to_string(), "line 4 (record 2)");
            assert_eq!(sheet.places[1].to_string(), "line 5 (record 3)");
        }
    }

    #[test]
    fn a_header_with_one_name_is_no_title() {
        for text in [
            "smiles,\nCCO,yes\nCC,no\n",
            "My data,\nSMILES,\nCCO,\nCC,no\n",
            "compound,\nCCO,1\nCC,2\n",
        ] {
            assert_eq!(cells(text)[0].1, ["CCO", "CC"], "{text:?}");
        }
        assert_eq!(cells("Spectra,\nname,400\na,1\n")[1].0, "400");
    }

    #[test]
    fn without_a_header_only_comments_are_passed_over() {
        let sheet = read("# labels\na,\nb,2\n", Some(&["id".into(), "y".into()])).unwrap();
        assert_eq!(
            sheet.places.iter().map(|place| place.line).collect::<Vec<_>>(),
            [Some(2), Some(3)]
        );
    }

    #[test]
    fn a_stated_delimiter_is_obeyed() {
        assert_eq!(cells("sep=|\nname|y\na,b|1\n"), cells("name,y\n\"a,b\",1\n"));
        assert_eq!(cells("SEP=;\r\na,b,c;y\r\nd,e,f;1\r\n")[0].0, "a,b,c");
    }
}
