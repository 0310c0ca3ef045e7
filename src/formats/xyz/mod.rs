//! XYZ and extended XYZ: frames of an atom count, a comment line, and a line an atom.

mod comment;
mod qm9;

use std::iter::Peekable;

use super::atoms::{MAX_ATOMS, atomic_number, position};
use super::fields::Fields;
use super::{FormatError, Sheet};
use crate::chem::{Flaw, Geometry};
use crate::table::GeometryList;
use crate::wording::excerpt;
use comment::{AtomColumns, Comment};

/// The line at fault, and what is wrong with it.
type Fault = (usize, String);

#[derive(Default)]
struct Atoms {
    atomic_numbers: Vec<u8>,
    positions: Vec<[f64; 3]>,
}

pub fn read(text: &str) -> Result<Sheet, FormatError> {
    let mut lines = (1..).zip(text.lines()).peekable();
    let mut sheet = Sheet::default();
    let (mut geometries, mut keys, mut atoms) =
        (GeometryList::default(), Fields::default(), Atoms::default());
    while let Some(first) = lines.find(|(_, line)| !line.trim().is_empty()) {
        match read_frame(first, &mut lines, &mut atoms) {
            Ok(comment) => {
                keys.add_row(&comment.pairs)?;
                let flaw = comment.periodic.then_some(Flaw::Periodic);
                geometries.push(Geometry {
                    atomic_numbers: &atoms.atomic_numbers,
                    positions: &atoms.positions,
                    flaw,
                });
                sheet.accept(first.0);
            }
            Err((line, reason)) => {
                sheet.reject(line, reason);
                while lines.next_if(|(_, line)| atom_count(line).is_none()).is_some() {}
            }
        }
    }
    sheet.columns = keys.finish();
    sheet.geometries = Some(geometries);
    Ok(sheet)
}

fn atom_count(line: &str) -> Option<usize> {
    line.trim().parse().ok()
}

fn read_frame<'a>(
    (start, first): (usize, &str),
    lines: &mut Peekable<impl Iterator<Item = (usize, &'a str)>>,
    atoms: &mut Atoms,
) -> Result<Comment<'a>, Fault> {
    let count = atom_count(first).ok_or_else(|| {
        (start, format!("expected a number of atoms, found \"{}\"", excerpt(first)))
    })?;
    let (_, comment) =
        lines.next().ok_or((start, "the file ends after the number of atoms".to_string()))?;
    let qm9 = qm9::properties(comment);
    let is_qm9 = qm9.is_some();
    let mut comment =
        qm9.map_or_else(|| Comment::parse(comment), Ok).map_err(|reason| (start + 1, reason))?;
    if count == 0 {
        return Err((start, "the frame has no atoms".into()));
    }
    atoms.atomic_numbers.clear();
    atoms.positions.clear();
    let mut fields = Vec::new();
    for found in 0..count {
        let Some((number, line)) =
            lines.next_if(|(_, line)| atom_count(line).is_none() && !line.trim().is_empty())
        else {
            return Err((start, format!("the frame states {count} atoms and has {found}")));
        };
        if found == MAX_ATOMS {
            return Err((
                start,
                format!(
                    "the frame has more than {MAX_ATOMS} atoms, the most that a molecule may have"
                ),
            ));
        }
        fields.clear();
        fields.extend(line.split_ascii_whitespace());
        let (atomic_number, position) =
            read_atom(&fields, comment.columns).map_err(|reason| (number, reason))?;
        atoms.atomic_numbers.push(atomic_number);
        atoms.positions.push(position);
    }
    // Taking a frame that understates its atoms would give a molecule with some cut off.
    if let Some((_, line)) = lines.peek().filter(|(_, line)| atom_count(line).is_none())
        && read_atom(&line.split_ascii_whitespace().collect::<Vec<_>>(), comment.columns).is_ok()
    {
        return Err((start, format!("the frame states {count} atoms and has more")));
    }
    if is_qm9 {
        let below = std::iter::from_fn(|| lines.next_if(|(_, line)| atom_count(line).is_none()));
        qm9::add_notations(&mut comment, below.take(qm9::LINES_BELOW).map(|(_, line)| line));
    }
    Ok(comment)
}

fn read_atom(fields: &[&str], columns: AtomColumns) -> Result<(u8, [f64; 3]), String> {
    let (Some(symbol), Some(&[x, y, z])) =
        (fields.get(columns.species), fields.get(columns.position..).and_then(<[_]>::first_chunk))
    else {
        return Err(format!(
            "expected an element and three coordinates, found \"{}\"",
            excerpt(&fields.join(" "))
        ));
    };
    Ok((atomic_number(symbol)?, position([x, y, z])?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Place;
    use crate::table::Structures;

    const GOOD: &str = "1\ny=1\nH 0 0 0\n";

    #[test]
    fn columns_may_come_in_any_order() {
        let sheet =
            read("2\nProperties=q:R:1:pos:R:3:Z:I:1\n0.1 1 2 3*^-1 8\n0.2 4 5 6D0 1\n").unwrap();
        let structures = Structures::new(1, sheet.geometries, None);
        let geometry = structures.geometry(0).unwrap();
        assert_eq!(
            (geometry.atomic_numbers, geometry.positions),
            (&[8, 1][..], &[[1.0, 2.0, 0.3], [4.0, 5.0, 6.0]][..])
        );
    }

    #[test]
    fn a_bad_frame_costs_only_itself() {
        let cases = [
            ("2\ny=2\nH 0 0 0\n", 4, "states 2 atoms and has 1"),
            ("1\ny=2\nH 0 0 0\nH 1 0 0\n", 4, "has more"),
            ("2\ny=2\nXx 0 0 0\nH 1 0 0\n", 6, "not an element"),
            ("1\ny=2\nH 0 nan 0\n", 6, "not a number"),
            ("1\ny=2\nH 0 0\n", 6, "three coordinates"),
            ("99999999999\ny=2\n", 4, "has 0"),
            ("1\ny=2 y=3\nH 0 0 0\n", 5, "twice"),
        ];
        for (bad, line, reason) in cases {
            let sheet = read(&format!("{GOOD}{bad}{GOOD}")).unwrap();
            assert_eq!(
                sheet.places.iter().map(|place| place.record).collect::<Vec<_>>(),
                [1, 3],
                "{bad}"
            );
            assert_eq!(
                sheet.rejected[0].place,
                Place { record: 2, line: Some(line), member: None },
                "{bad}"
            );
            assert!(sheet.rejected[0].reason.contains(reason), "{}", sheet.rejected[0].reason);
            assert_eq!(sheet.columns[0].1.len(), 2);
        }
    }
}
