//! The records of one file, or of the files in a folder or archive, and any label file among those.

use std::cmp::Ordering;

use bytes::Bytes;
use rayon::prelude::*;

use super::params::UNKNOWN_FORMAT;
use super::{Load, Refusal, columns, single_file};
use crate::formats::archive::Unpacker;
use crate::formats::{Format, FormatError, Layout, Place, Rejection, Sheet, split_name};
use crate::listing::Patterns;
use crate::stages::contract::Contents;
use crate::wording::{count, list};

/// Files whose records are joined at once, so that thousands of one-row tables never exist together.
const JOINED_TOGETHER: usize = 256;

type Member = (String, Bytes);

pub fn read(load: &Load, contents: &Contents) -> Result<(Sheet, Option<Sheet>), Refusal> {
    let (unpacker, layout) =
        (Unpacker::default(), Layout { sheet: load.sheet.as_deref(), columns: None });
    let mut members = match contents {
        Contents::Folder(members) => {
            // A pattern in `path` may have let others through.
            let (wanted, is_stated) = (
                patterns(&load.wanted_members())?,
                load.format.is_some() && load.members.is_none(),
            );
            members.iter().filter(|(name, _)| is_stated || wanted.matches(name)).cloned().collect()
        }
        Contents::File(bytes) => {
            let (bytes, wanted) = (
                unpacker.decompress(bytes.clone()).map_err(plainly)?,
                patterns(&load.wanted_members())?,
            );
            match unpacker.members(&bytes, |name| wanted.matches(name)).map_err(plainly)? {
                Some(members) => members,
                None => {
                    return Ok((
                        parse(load.format.ok_or(UNKNOWN_FORMAT)?, bytes, layout)
                            .map_err(plainly)?,
                        None,
                    ));
                }
            }
        }
    };
    members.par_sort_by(|a, b| by_name_and_number(&a.0, &b.0));
    let in_member = |name: &str, error: FormatError| format!("{name}: {error}");
    let labels = take_labels(load, &mut members)?.map(|(name, bytes)| {
        let read = unpacker.decompress(bytes).and_then(|bytes| parse_labels(load, bytes));
        read.map(|sheet| sheet.within(&name)).map_err(|error| in_member(&name, error))
    });
    let (format, note) = choose_format(load, &mut members)?;
    let one = |(name, bytes): &Member| {
        let read =
            unpacker.decompress(bytes.clone()).and_then(|bytes| parse(format, bytes, layout));
        let mut sheet = read.map_err(|error| in_member(name, error))?;
        // An empty file would shift every later label, were they joined by position.
        if sheet.records() == 0 {
            let place = Place { record: 1, line: Some(1), member: None };
            sheet.rejected.push(Rejection { place, reason: "the file holds no record".into() });
        }
        Ok(sheet.within(name))
    };
    let some = |members: &[Member]| {
        Sheet::join(members.iter().map(one).collect::<Result<_, Refusal>>()?).map_err(plainly)
    };
    let parts: Vec<_> = members.par_chunks(JOINED_TOGETHER).map(some).collect();
    let mut sheet = Sheet::join(parts.into_iter().collect::<Result<_, _>>()?).map_err(plainly)?;
    sheet.notes.extend(note);
    Ok((sheet, labels.transpose()?))
}

pub fn read_labels(load: &Load, contents: &Contents) -> Result<Sheet, Refusal> {
    parse_labels(load, single_file(contents)?).map_err(plainly)
}

fn parse_labels(load: &Load, bytes: Bytes) -> Result<Sheet, FormatError> {
    let layout =
        Layout { sheet: load.sheet.as_deref(), columns: load.properties_columns.as_deref() };
    // Labels may be moved or renamed without a rerun, so their format cannot follow from their name.
    let format = match &bytes[..] {
        [b'P', b'A', b'R', b'1', ..] => Format::Parquet,
        [b'P', b'K', 3, 4, ..] => Format::Xlsx,
        _ => Format::Csv,
    };
    parse(format, bytes, layout)
}

fn parse(format: Format, bytes: Bytes, layout: Layout) -> Result<Sheet, FormatError> {
    let mut sheet = format.read(bytes, layout)?;
    columns::name_apart(&mut sheet);
    Ok(sheet)
}

/// Removes the label file: the one that is named, or else `NAME.csv` beside a single file `NAME`.
fn take_labels(load: &Load, members: &mut Vec<Member>) -> Result<Option<Member>, Refusal> {
    let Some(pattern) = &load.properties_member else {
        let is_sidecar = matches!(&members[..], [(first, _), (second, _)] if split_name(second) == (first, "csv"));
        return Ok(members.pop_if(|_| is_sidecar));
    };
    let named = patterns(std::slice::from_ref(pattern))?;
    let mut found: Vec<Member> = members.extract_if(.., |(name, _)| named.matches(name)).collect();
    match found.len() {
        1 => Ok(found.pop()),
        files => {
            Err(format!("`properties_member` matches {}; it must name one", count(files, "file")))
        }
    }
}

/// The one format of the molecules. Files of any other are removed, and a note tells of them.
fn choose_format(
    load: &Load,
    members: &mut Vec<Member>,
) -> Result<(Format, Option<String>), Refusal> {
    if let (Some(format), Some(_), false) = (load.format, &load.members, members.is_empty()) {
        return Ok((format, None));
    }
    let formats =
        |members: &[Member]| members.iter().map(|(name, _)| Format::of(name)).collect::<Vec<_>>();
    let has_structures = formats(members).iter().flatten().any(|format| !format.is_table());
    let is_other = |(name, _): &mut Member| match (load.format, Format::of(name)) {
        (Some(wanted), Some(format)) => format != wanted,
        (None, Some(format)) => has_structures && format.is_table(),
        (_, None) => false,
    };
    let others: Vec<String> = members.extract_if(.., is_other).map(|(name, _)| name).collect();
    let note = (!others.is_empty() && load.properties.is_none()).then(|| {
        format!(
            "passed over {}; `properties_member` can name a label file",
            list(others.iter().take(5))
        )
    });
    let mut firsts: Vec<&Member> = members.iter().collect();
    firsts.dedup_by_key(|(name, _)| Format::of(name));
    match firsts[..] {
        [] => Err("it holds no file to read; check `members` and `format`".into()),
        [(name, _)] => Ok((
            load.format.or(Format::of(name)).ok_or_else(|| format!("{name}: {UNKNOWN_FORMAT}"))?,
            note,
        )),
        [(a, _), (b, _), ..] => Err(format!(
            "it holds files of several formats, such as {a} and {b}; choose with `members`"
        )),
    }
}

/// Orders `m2` before `m10`, as people number their files.
fn by_name_and_number(a: &str, b: &str) -> Ordering {
    fn pieces(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|piece| {
            let digits = &piece[piece.iter().take_while(|&&byte| byte == b'0').count()..];
            if piece[0].is_ascii_digit() { (digits.len(), digits) } else { (usize::MAX, piece) }
        })
    }
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
}

fn patterns(patterns: &[String]) -> Result<Patterns, Refusal> {
    Patterns::anywhere(patterns).map_err(plainly)
}

fn plainly(error: impl std::error::Error) -> Refusal {
    error.to_string()
}
