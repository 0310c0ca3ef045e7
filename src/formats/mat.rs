//! MATLAB files laid out as `qm7.mat` is: Z and R, in bohr, with a row a molecule and zeros as padding.

use matfile::{Array, MatFile, NumericData};

use super::archive::Unpacker;
use super::{FormatError, Place, Rejection, Sheet};
use crate::chem::{BOHR, Geometry};
use crate::system::check_memory;
use crate::table::{GeometryList, floats};

/// The bytes before the first element.
const HEADER: usize = 128;

pub fn read(bytes: &[u8]) -> Result<Sheet, FormatError> {
    let file = MatFile::parse(&unpacked(bytes)?[..]).map_err(|_| unreadable())?;
    let array = |name| {
        file.find_by_name(name)
            .ok_or_else(|| FormatError::Matlab(format!("it has no numeric array {name}")))
    };
    let mut sheet = molecules(array("Z")?, array("R")?)?;
    for array in file.arrays().iter().filter(|array| !["X", "Z", "R"].contains(&array.name())) {
        let name = array.name();
        let Some(columns) = properties(name, array.size(), values(array), sheet.records()) else {
            let note = format!("the array `{name}` has no row for each molecule, and is left out");
            sheet.notes.push(note);
            continue;
        };
        for (name, values) in columns {
            let kept = floats(sheet.places.iter().map(|place| values[place.record - 1]));
            sheet.columns.push((name, kept));
        }
    }
    Ok(sheet)
}

fn molecules(charges: &Array, positions: &Array) -> Result<Sheet, FormatError> {
    let (z, r) = (values(charges), values(positions));
    let (molecules, atoms) = match (&charges.size()[..], &positions.size()[..]) {
        (&[n, a], shape)
            if shape == [n, a, 3]
                && n.checked_mul(a) == Some(z.len())
                && r.len() == 3 * z.len()
                && a > 0 =>
        {
            (n, a)
        }
        (z, r) => return Err(FormatError::Matlab(format!("Z is {z:?} and R is {r:?}"))),
    };
    let (mut sheet, mut geometries) = (Sheet::default(), GeometryList::default());
    for molecule in 0..molecules {
        // MATLAB's first index runs fastest.
        let cells =
            (0..atoms).map(|atom| molecule + atom * molecules).filter(|&cell| z[cell] != 0.0);
        let numbers: Vec<u8> = cells.clone().map(|cell| z[cell] as u8).collect();
        let position = |cell: usize| [0, 1, 2].map(|axis| r[cell + axis * z.len()] * BOHR);
        let positions: Vec<[f64; 3]> = cells.clone().map(position).collect();
        let are_whole = cells.zip(&numbers).all(|(cell, &number)| z[cell] == f64::from(number));
        let (geometry, place) = (Geometry::new(&numbers, &positions), Place::row(molecule + 1));
        if are_whole && geometry.malformation().is_none() {
            geometries.push(geometry);
            sheet.places.push(place);
        } else {
            let reason = "Z must hold atomic numbers, and R finite coordinates".into();
            sheet.rejected.push(Rejection { place, reason });
        }
    }
    Ok(Sheet { geometries: Some(geometries), converted: true, ..sheet })
}

/// The named columns that an array gives, if it has a value or a row for each molecule.
fn properties(
    name: &str,
    shape: &[usize],
    values: Vec<f64>,
    molecules: usize,
) -> Option<Vec<(String, Vec<f64>)>> {
    match *shape {
        [1, _] | [_, 1] if values.len() == molecules => Some(vec![(name.into(), values)]),
        [rows @ (2..), _] if name == "P" && values.len() == molecules => {
            Some(vec![(name.into(), folds(&values, rows)?)])
        }
        [rows, width @ (2..)]
            if rows == molecules && rows.checked_mul(width) == Some(values.len()) =>
        {
            let columns = (1..).zip(values.chunks(rows.max(1)));
            Some(
                columns.map(|(index, values)| (format!("{name}_{index}"), values.into())).collect(),
            )
        }
        _ => None,
    }
}

/// Each molecule's row in a matrix that lists every molecule once. `qm7.mat` counts them from 0,
/// and MATLAB itself from 1.
fn folds(members: &[f64], rows: usize) -> Option<Vec<f64>> {
    let first = if members.contains(&0.0) { 0.0 } else { 1.0 };
    let mut folds = vec![None; members.len()];
    for (cell, member) in members.iter().enumerate() {
        let index = Some(member - first).filter(|index| *index >= 0.0 && index.fract() == 0.0)?;
        *folds.get_mut(index as usize)? = Some((cell % rows) as f64);
    }
    folds.into_iter().collect()
}

fn unreadable() -> FormatError {
    FormatError::Matlab("it cannot be read".into())
}

/// The same file with no compressed element. The library would unpack them slowly, and with no limit.
fn unpacked(bytes: &[u8]) -> Result<Vec<u8>, FormatError> {
    let unpacker = Unpacker::default();
    let mut plain = bytes.get(..HEADER).ok_or_else(unreadable)?.to_vec();
    for element in elements(bytes) {
        match element? {
            Element::Plain(element) => plain.extend(element),
            Element::Compressed(data) => {
                plain.extend(&unpacker.read(|| Ok(flate2::bufread::ZlibDecoder::new(data)))?[..]);
            }
        }
    }
    if !elements(&plain).all(|element| matches!(element, Ok(Element::Plain(_)))) {
        return Err(unreadable());
    }
    check_memory(|| "the unpacked arrays".into(), 4.0 * plain.len() as f64)?;
    Ok(plain)
}

enum Element<'a> {
    /// With its tag and its padding.
    Plain(&'a [u8]),
    Compressed(&'a [u8]),
}

fn elements(bytes: &[u8]) -> impl Iterator<Item = Result<Element<'_>, FormatError>> {
    const COMPRESSED: u32 = 15;
    let is_big_endian = bytes[HEADER - 2..HEADER] == *b"MI";
    let word = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    let mut rest = &bytes[HEADER..];
    std::iter::from_fn(move || {
        let ([kind, length, ..], _) = rest.as_chunks::<4>() else { return None };
        let (is_compressed, length) = (word(*kind) == COMPRESSED, word(*length) as usize);
        if length > rest.len() - 8 {
            rest = &[];
            return Some(Err(unreadable()));
        }
        let padded = if is_compressed { length } else { length.next_multiple_of(8) };
        let element;
        (element, rest) = rest.split_at(rest.len().min(8 + padded));
        Some(Ok(if is_compressed {
            Element::Compressed(&element[8..])
        } else {
            Element::Plain(element)
        }))
    })
}

fn values(array: &Array) -> Vec<f64> {
    macro_rules! widen {
        ($($kind:ident)*) => {
            match array.data() {
                NumericData::Double { real, .. } => real.clone(),
                $(NumericData::$kind { real, .. } => real.iter().map(|&value| value as f64).collect(),)*
            }
        };
    }
    widen!(Int8 UInt8 Int16 UInt16 Int32 UInt32 Int64 UInt64 Single)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_gives_folds_only_if_it_lists_every_molecule() {
        let read = |shape: [usize; 2], values: [f64; 4]| {
            Some(properties("P", &shape, values.into(), 4)?.remove(0).1)
        };
        let folds = Some(vec![1.0, 0.0, 1.0, 0.0]);
        assert_eq!(read([2, 2], [3.0, 0.0, 1.0, 2.0]), folds);
        assert_eq!(read([2, 2], [4.0, 1.0, 2.0, 3.0]), folds);
        assert_eq!(read([2, 2], [3.0, 0.0, 1.0, 1.0]), None);
        let pressures = [0.5, 2.0, 1.0, 9.0];
        assert_eq!(read([4, 1], pressures), Some(pressures.into()));
    }
}
