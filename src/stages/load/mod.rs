//! `load`: molecules and their properties from a file, a folder or an archive.

mod columns;
mod derive;
mod exclude;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod ids;
mod labels;
mod members;
mod new;
mod params;
mod references;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Int64Array, StringArray};

use super::contract::{
    Compute, Contents, Files, Gives, Input, Output, Property, Reads, Report, Role, Stage,
    StageError, View,
};
use super::invalid::{self, OnInvalid};
use crate::chem::BOHR;
use crate::formats::{Place, Rejection, Sheet};
use crate::table::{self, ArrayRef, RecordBatch, Structures};
use crate::wording::{count, first_few, suggest};
use params::Sources;
pub use params::{LengthUnit, Load};

/// Why an input cannot be loaded, with the remedy.
type Refusal = String;

/// The records that are kept.
pub struct Molecules {
    pub places: Vec<Place>,
    pub ids: ArrayRef,
    pub structures: Option<Structures>,
    pub properties: Vec<(String, ArrayRef)>,
}

impl Stage for Load {
    /// Checking hydrogens and subtracting free atoms read SMILES.
    fn version(&self) -> u32 {
        crate::chem::with_perception(4)
    }

    fn reads(&self) -> Reads {
        Reads { files: self.files().into_list(), ..Reads::default() }
    }

    fn gives(&self) -> Gives {
        Gives { tables: &["rejected"], ..Gives::default() }
    }

    fn is_quick(&self) -> bool {
        true
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Load {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let Sources { molecules: source, labels, excluded, references } =
            self.files().zip(input.files());
        let unreadable =
            |file: &Files, reason| StageError::Unreadable { path: file.to_string(), reason };
        let in_source = |reason| unreadable(&source.0, reason);
        // What is given in the pipeline, or lies among the molecules, has no file of its own.
        let within = |file: &Option<(Files, &Contents)>, reason| {
            unreadable(&file.as_ref().unwrap_or(&source).0, reason)
        };
        let [label_file, exclusion_file, reference_file] =
            [&labels, &excluded, &references].map(|file| file.as_ref().map(|file| file.1));

        let (mut sheet, own_labels) = members::read(self, source.1).map_err(in_source)?;
        let ids = ids::take(&mut sheet, self.id.as_deref()).map_err(in_source)?;
        let in_labels = |reason| within(&labels, reason);
        let given_labels = label_file
            .map(|file| members::read_labels(self, file))
            .transpose()
            .map_err(in_labels)?;
        if let Some(labels) = given_labels.or(own_labels) {
            labels::join(&mut sheet, &ids, labels, self).map_err(in_labels)?;
        }
        let mut kept = ids::reject_bad(&mut sheet, &ids);
        self.check_rejections(&sheet, kept.len()).map_err(in_source)?;
        let valid = kept.len();
        exclude::apply(self, exclusion_file, &ids.values, &mut kept, &mut sheet.notes)
            .map_err(|reason| within(&excluded, reason))?;
        let mut molecules = self.molecules(&mut sheet, ids.values, &kept).map_err(in_source)?;
        let references = references::resolve(self, reference_file, &molecules)
            .map_err(|reason| within(&references, reason))?;
        references::subtract(&references, &mut molecules, &mut sheet.notes).map_err(in_source)?;
        derive::apply(&self.formulas, &mut molecules).map_err(in_source)?;
        let properties = self.with_units(molecules.properties).map_err(in_source)?;

        let rejected = sheet.rejected.len();
        let mut report = Report { notes: sheet.notes, ..Report::default() }
            .metric("rows", kept.len())
            .metric("rejected", rejected)
            .note_if(rejected > 0, || invalid::skipped_note(rejected))
            .table("rejected", rejected_table(&sheet.rejected));
        if kept.len() < valid {
            report = report.metric("excluded", valid - kept.len());
        }
        let main = View {
            ids: Some(molecules.ids),
            structures: molecules.structures,
            properties,
            ..View::default()
        };
        Ok(Output { main, report, ..Output::default() })
    }
}

impl Load {
    /// Takes the `kept` rows out of the sheet, as structures and typed properties.
    fn molecules(
        &self,
        sheet: &mut Sheet,
        ids: StringArray,
        kept: &[u32],
    ) -> Result<Molecules, Refusal> {
        let all_rows = sheet.places.len();
        let keep = |table: RecordBatch| {
            if kept.len() == all_rows { table } else { table::take(&table, kept) }
        };
        let stated =
            || sheet.columns.iter().position(|(name, _)| Some(name) == sheet.smiles.as_ref());
        let column = columns::find(sheet, self.smiles.as_deref(), "smiles")?.or_else(stated);
        let smiles = column.map(|index| columns::as_text(&sheet.columns[index].1));
        if let Some(geometries) = &mut sheet.geometries {
            if self.length_unit == LengthUnit::Bohr && !sheet.converted {
                geometries.scale(BOHR);
            }
            geometries.find_flaws(smiles.as_ref().map(|smiles| smiles.as_string()));
        }
        let structures = (sheet.geometries.is_some() || smiles.is_some()).then(|| {
            Structures::from_batch(keep(
                Structures::new(all_rows, sheet.geometries.take(), smiles).into_batch(),
            ))
        });
        let cells = keep(table::batch(all_rows, std::mem::take(&mut sheet.columns)));
        let names = table::named_columns(&cells).map(|(name, _)| name.to_string());
        let places = if kept.len() == all_rows {
            std::mem::take(&mut sheet.places)
        } else {
            kept.iter().map(|&row| sheet.places[row as usize].clone()).collect()
        };
        Ok(Molecules {
            places,
            ids: keep(table::batch(all_rows, [("id", Arc::new(ids) as _)])).column(0).clone(),
            structures,
            properties: names.zip(columns::typed(&cells, column, sheet.decimal_commas)).collect(),
        })
    }

    fn check_rejections(&self, sheet: &Sheet, kept: usize) -> Result<(), Refusal> {
        let faults = || listed(&sheet.rejected);
        Err(match (kept, sheet.rejected.len()) {
            (0, 0) => "it holds no records; check `path` and `format`".into(),
            (_, 0) => return Ok(()),
            (_, bad) if self.on_invalid == OnInvalid::Fail => {
                format!("it has {}; {}{}", count(bad, "invalid record"), invalid::REMEDY, faults())
            }
            (0, _) => {
                format!("none of its records is valid; check `path` and `format`{}", faults())
            }
            _ => return Ok(()),
        })
    }

    fn with_units(&self, properties: Vec<(String, ArrayRef)>) -> Result<Vec<Property>, Refusal> {
        let names = || properties.iter().map(|(name, _)| name.as_str());
        if let Some(unknown) = self.units.keys().find(|unit| names().all(|name| name != *unit)) {
            return Err(format!(
                "`units` names `{unknown}`, which is not a property here; {}",
                suggest(unknown, names())
            ));
        }
        let property = |(name, values): (String, ArrayRef)| Property {
            unit: self.units.get(&name).cloned(),
            name,
            values,
        };
        Ok(properties.into_iter().map(property).collect())
    }
}

impl Molecules {
    fn property(&self, name: &str, key: &str) -> Result<&ArrayRef, Refusal> {
        let found =
            self.properties.iter().find(|(known, _)| known == name).map(|(_, values)| values);
        let hint = || suggest(name, self.properties.iter().map(|(name, _)| name.as_str()));
        found.ok_or_else(|| {
            format!("`{key}` uses `{name}`, which is not a property here; {}", hint())
        })
    }

    /// Replaces any property of that name.
    fn set(&mut self, name: &str, values: Vec<f64>) {
        let values = table::floats(values);
        match self.properties.iter_mut().find(|(known, _)| known == name) {
            Some(property) => property.1 = values,
            None => self.properties.push((name.into(), values)),
        }
    }

    /// What `work` makes of the properties, with any rows at fault named by their place in the file.
    fn compute<T>(&self, work: impl FnOnce(&Input) -> Result<T, StageError>) -> Result<T, Refusal> {
        work(&Input { properties: self.properties.clone(), ..Input::bare(self.places.len()) })
            .map_err(|error| match &error {
                StageError::Rows { cause, faults, .. } => {
                    let lines = first_few(
                        faults
                            .iter()
                            .map(|fault| format!("{}: {}", self.places[fault.row], fault.reason)),
                    );
                    format!(
                        "{cause}; correct the cell, or leave the record out with `exclude`{lines}"
                    )
                }
                _ => error.to_string(),
            })
    }
}

fn single_file(contents: &Contents) -> Result<bytes::Bytes, Refusal> {
    match contents {
        Contents::File(bytes) => crate::formats::archive::Unpacker::default()
            .decompress(bytes.clone())
            .map_err(|error| error.to_string()),
        Contents::Folder(_) => Err("it is not one file".into()),
    }
}

fn text_file(contents: &Contents) -> Result<String, Refusal> {
    crate::formats::text::lines(&single_file(contents)?).map_err(|error| error.to_string())
}

fn listed(rejected: &[Rejection]) -> String {
    first_few(rejected.iter().map(|bad| format!("{}: {}", bad.place, bad.reason)))
}

fn rejected_table(rejected: &[Rejection]) -> RecordBatch {
    let lines: Int64Array =
        rejected.iter().map(|bad| bad.place.line.map(|line| line as i64)).collect();
    let members: StringArray = rejected.iter().map(|bad| bad.place.member.as_deref()).collect();
    let columns = [
        ("row", table::counts(rejected.iter().map(|bad| bad.place.record))),
        ("line", Arc::new(lines)),
        ("reason", table::texts(rejected.iter().map(|bad| &bad.reason))),
        ("member", Arc::new(members)),
    ];
    table::batch(rejected.len(), columns)
}
