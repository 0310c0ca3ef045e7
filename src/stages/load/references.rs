//! Totals less the values of the free atoms, such as atomization energies.

use rayon::prelude::*;

use super::params::{FileOr, References};
use super::{Load, Molecules, Refusal, text_file};
use crate::chem::element;
use crate::stages::contract::Contents;
use crate::table::parse_cell;
use crate::wording::count;

/// The columns of QM9's `atomref.txt`, whose header spans two lines.
const QM9_COLUMNS: [&str; 6] = ["zpve", "u0", "u298", "h298", "g298", "cv"];

/// The values that are given, or those of a file for the properties that the molecules have.
pub fn resolve(
    load: &Load,
    file: Option<&Contents>,
    molecules: &Molecules,
) -> Result<References, Refusal> {
    let text = match (file, &load.atom_reference) {
        (Some(file), _) => text_file(file)?,
        (_, Some(FileOr::Given(references))) => return Ok(references.clone()),
        _ => return Ok(References::new()),
    };
    let (mut references, mut header) = (References::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        let cells: Vec<&str> =
            line.split([',', ';', '\t', ' ']).filter(|cell| !cell.is_empty()).collect();
        match cells[..] {
            ["Ele-", "ZPVE", ..] => header = QM9_COLUMNS.to_vec(),
            [symbol, ref values @ ..] if element::parse(symbol).is_some() => {
                let values: Option<Vec<f64>> = values.iter().map(|cell| parse_cell(cell)).collect();
                let values = values.filter(|values| values.len() == header.len());
                let values = values.ok_or_else(|| {
                    format!(
                        "line {number} must have a number for each of the header's {}",
                        count(header.len(), "name")
                    )
                })?;
                for (name, value) in header.iter().zip(values) {
                    let by_symbol = references.entry(name.to_string()).or_default();
                    // A missing value is a fault only once a molecule holds the element.
                    if value.is_finite() {
                        by_symbol.insert(symbol.into(), value);
                    }
                }
            }
            [_, ref names @ ..] if header.is_empty() => header = names.to_vec(),
            _ => {}
        }
    }
    references.retain(|name, _| molecules.properties.iter().any(|(known, _)| known == name));
    if references.is_empty() {
        return Err("it has values for none of the molecules' properties; it needs a header such as `element,u0`, and a line an element".into());
    }
    Ok(references)
}

/// Adds `NAME_atom` for each property.
pub fn subtract(
    references: &References,
    molecules: &mut Molecules,
    notes: &mut Vec<String>,
) -> Result<(), Refusal> {
    if references.is_empty() {
        return Ok(());
    }
    let structures = molecules
        .structures
        .clone()
        .ok_or("`atom_reference` needs structures; name a SMILES column with `smiles`")?;
    let atoms: Vec<_> = (0..structures.rows())
        .into_par_iter()
        .map(|row| structures.molecule(row).atomic_numbers().ok())
        .collect();
    for (name, by_symbol) in references {
        molecules.property(name, "atom_reference")?;
        let mut values = [None; 256];
        by_symbol.iter().for_each(|(symbol, &value)| {
            values[usize::from(element::parse(symbol).unwrap_or(0))] = Some(value)
        });
        let mut totals = molecules.compute(|input| input.numbers(name))?;
        for ((total, atoms), place) in totals.iter_mut().zip(&atoms).zip(&molecules.places) {
            let value = |&number: &u8| {
                let lacking = || {
                    format!(
                        "`atom_reference` has no `{name}` for {}, which {place} holds; add it",
                        element::symbol(number)
                    )
                };
                values[usize::from(number)].ok_or_else(lacking)
            };
            *total -= atoms.as_ref().map_or(Ok(f64::NAN), |atoms| atoms.iter().map(value).sum())?;
        }
        let new = format!("{name}_atom");
        if molecules.property(&new, "").is_ok() {
            notes.push(format!(
                "`atom_reference` replaces the file's `{new}`, in the unit of `{name}`"
            ));
        }
        molecules.set(&new, totals);
    }
    Ok(())
}
