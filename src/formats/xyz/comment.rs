//! The second line of a frame: free text, or the `key=value` pairs of extended XYZ.

use std::borrow::Cow;

use crate::formats::fields::repeated;
use crate::wording::excerpt;

/// Which fields of an atom's line hold its element and its first coordinate.
#[derive(Clone, Copy)]
pub struct AtomColumns {
    pub species: usize,
    pub position: usize,
}

pub struct Comment<'a> {
    /// Free text is the one pair `comment`.
    pub pairs: Vec<(&'a str, Cow<'a, str>)>,
    pub columns: AtomColumns,
    pub periodic: bool,
}

impl<'a> Comment<'a> {
    pub fn of_pairs(pairs: Vec<(&'a str, Cow<'a, str>)>) -> Self {
        Self { pairs, columns: AtomColumns { species: 0, position: 1 }, periodic: false }
    }

    pub fn parse(line: &'a str) -> Result<Self, String> {
        let line = line.trim();
        let mut comment = Self::of_pairs(Vec::new());
        if !line.contains('=') {
            comment.pairs.extend((!line.is_empty()).then(|| ("comment", line.into())));
            return Ok(comment);
        }
        let (mut lattice, mut repeats, mut rest) = (false, None, line);
        while !rest.is_empty() {
            let (key, after) = split_word(rest, |c| c == '=' || c.is_whitespace())?;
            // A word on its own is a flag, or prose beside the pairs.
            let Some(after) = after.trim_start().strip_prefix('=') else {
                rest = after.trim_start();
                continue;
            };
            let (value, after) = if is_left_empty(after) {
                ("", after)
            } else {
                split_word(after.trim_start(), char::is_whitespace)?
            };
            rest = after.trim_start();
            if key.eq_ignore_ascii_case("properties") {
                comment.columns = atom_columns(value)?;
            } else if key.eq_ignore_ascii_case("lattice") {
                lattice = true;
            } else if key.eq_ignore_ascii_case("pbc") {
                repeats = Some(value.contains(['T', 't', '1']));
            } else if !key.is_empty() {
                comment.pairs.push((
                    key,
                    if value.contains("\\\"") {
                        value.replace("\\\"", "\"").into()
                    } else {
                        value.into()
                    },
                ));
            }
        }
        if let Some(twice) = repeated(&comment.pairs) {
            return Err(format!("the key `{}` is given twice", excerpt(twice)));
        }
        comment.periodic = lattice && repeats.unwrap_or(true);
        Ok(comment)
    }
}

/// Whether a key has no value, as `y` in `y= z=1`, given what follows its `=`.
fn is_left_empty(after: &str) -> bool {
    let next = after.split_whitespace().next().unwrap_or_default();
    after.starts_with(char::is_whitespace) && next.contains('=') && !next.starts_with(['"', '\''])
}

/// Splits off a quoted text without its quotes, or else everything before `ends`.
fn split_word(text: &str, ends: impl Fn(char) -> bool) -> Result<(&str, &str), String> {
    let closing = match text.bytes().next() {
        Some(quote @ (b'"' | b'\'')) => quote,
        Some(b'{') => b'}',
        _ => return Ok(text.split_at(text.find(ends).unwrap_or(text.len()))),
    };
    let bytes = text.as_bytes();
    let end = (1..bytes.len()).find(|&at| bytes[at] == closing && bytes[at - 1] != b'\\');
    let end = end.ok_or_else(|| format!("a quote is not closed in {}", excerpt(text)))?;
    Ok((&text[1..end], &text[end + 1..]))
}

/// Reads a list of `name:type:width`, such as `species:S:1:pos:R:3`.
fn atom_columns(properties: &str) -> Result<AtomColumns, String> {
    let malformed = || {
        format!(
            "Properties={} must name `species` or `Z`, and `pos`, as in species:S:1:pos:R:3",
            excerpt(properties)
        )
    };
    let (mut species, mut position, mut start) = (None, None, 0usize);
    let mut parts = properties.split(':');
    while let Some(name) = parts.next() {
        let width: u16 = parts.nth(1).and_then(|width| width.parse().ok()).ok_or_else(malformed)?;
        match name {
            "species" | "Z" | "numbers" => species = species.or(Some(start)),
            "pos" | "positions" if width == 3 => position = Some(start),
            _ => {}
        }
        start += usize::from(width);
    }
    species
        .zip(position)
        .map(|(species, position)| AtomColumns { species, position })
        .ok_or_else(malformed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_survive_quotes_spaces_and_flags() {
        let comment =
            Comment::parse(r#"Flag a = 1 empty= smiles=C=C name="x \"y\"" z='F/C=C\F'"#).unwrap();
        let pairs: Vec<_> =
            comment.pairs.iter().map(|(key, value)| (*key, value.as_ref())).collect();
        assert_eq!(
            pairs,
            [("a", "1"), ("empty", ""), ("smiles", "C=C"), ("name", "x \"y\""), ("z", "F/C=C\\F")]
        );
    }

    #[test]
    fn a_lattice_is_periodic_unless_it_says_otherwise() {
        assert!(Comment::parse(r#"Lattice="9 0 0 0 9 0 0 0 9""#).unwrap().periodic);
        assert!(!Comment::parse(r#"Lattice="9 0 0 0 9 0 0 0 9" pbc="F F F""#).unwrap().periodic);
    }
}
