//! MATLAB files laid out as `qm7.mat` is: Z and R, in bohr, with a row a molecule and zeros as padding.

use matfile::{Array, MatFile, NumericData};

use super::archive::Unpacker;
use super::{FormatError, Place, Rejection, Sheet};
use crate::chem::{BOHR, Geometry};
use crate::system::check_memory;
use crate::table::{GeometryList, floats};

pub fn read(bytes: &[u8]) -> Result<Sheet, FormatError> {
    check_unpacked_size(bytes)?;
    let file =
        MatFile::parse(bytes).map_err(|_| FormatError::Matlab("it cannot be read".into()))?;
    let array = |name| {
        file.find_by_name(name)
            .ok_or_else(|| FormatError::Matlab(format!("it has no numeric array {name}")))
    };
    let (charges, positions) = (array("Z")?, array("R")?);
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
    let (mut sheet, mut geometries) =
        (Sheet { converted: true, ..Sheet::default() }, GeometryList::default());
    for molecule in 0..molecules {
        // MATLAB's first index runs fastest.
        let cells =
            (0..atoms).map(|atom| molecule + atom * molecules).filter(|&cell| z[cell] != 0.0);
        let numbers: Vec<u8> = cells.clone().map(|cell| z[cell] as u8).collect();
        let positions: Vec<[f64; 3]> = cells
            .clone()
            .map(|cell| [0, 1, 2].map(|axis| r[cell + axis * z.len()] * BOHR))
            .collect();
        let are_elements = cells
            .zip(&numbers)
            .all(|(cell, &number)| z[cell] == f64::from(number) && number <= 118);
        let place = Place::row(molecule + 1);
        if are_elements
            && !numbers.is_empty()
            && positions.as_flattened().iter().all(|value| value.is_finite())
        {
            geometries.push(Geometry {
                atomic_numbers: &numbers,
                positions: &positions,
                flaw: None,
            });
            sheet.places.push(place);
        } else {
            sheet.rejected.push(Rejection {
                place,
                reason: "Z must hold atomic numbers, and R finite coordinates".into(),
            });
        }
    }
    sheet.geometries = Some(geometries);
    for array in file.arrays().iter().filter(|array| !["X", "Z", "R"].contains(&array.name())) {
        let (name, values) = (array.name(), values(array));
        let column =
            |values: &[f64]| floats(sheet.places.iter().map(|place| values[place.record - 1]));
        match array.size()[..] {
            [folds @ (2..), _] if name == "P" && values.len() == molecules => {
                let mut fold_of = vec![f64::NAN; molecules];
                for (cell, &molecule) in values.iter().enumerate() {
                    fold_of
                        .get_mut(molecule as usize)
                        .into_iter()
                        .for_each(|fold| *fold = (cell % folds) as f64);
                }
                sheet.columns.push((name.into(), column(&fold_of)));
            }
            [1, _] | [_, 1] if values.len() == molecules => {
                sheet.columns.push((name.into(), column(&values)))
            }
            [rows, width @ (2..)]
                if rows == molecules && rows.checked_mul(width) == Some(values.len()) =>
            {
                let columns = (1..)
                    .zip(values.chunks(rows.max(1)))
                    .map(|(index, values)| (format!("{name}_{index}"), column(values)));
                sheet.columns.extend(columns.collect::<Vec<_>>());
            }
            _ => sheet
                .notes
                .push(format!("the array `{name}` has no row for each molecule, and is left out")),
        }
    }
    Ok(sheet)
}

/// The library unpacks compressed elements with no limit, so they are measured first.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), FormatError> {
    const HEADER: usize = 128;
    const COMPRESSED: u32 = 15;
    let word = if bytes.get(HEADER - 2..HEADER) == Some(b"MI") {
        u32::from_be_bytes
    } else {
        u32::from_le_bytes
    };
    let (unpacker, mut total, mut rest) =
        (Unpacker::default(), 0, bytes.get(HEADER..).unwrap_or_default());
    while let ([kind, length, ..], _) = rest.as_chunks::<4>() {
        let Some((element, after)) = rest[8..].split_at_checked(word(*length) as usize) else {
            break;
        };
        if word(*kind) == COMPRESSED {
            total += unpacker.measure(flate2::bufread::ZlibDecoder::new(element))?;
        }
        rest = after;
    }
    Ok(check_memory(|| "the unpacked arrays".into(), 4.0 * total as f64)?)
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
