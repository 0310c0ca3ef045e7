//! `load`: molecules and their properties from a file.

mod columns;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{Array, Int64Array, StringArray};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    BadParameter, Compute, Gives, Input, Kind, Output, Property, Reads, Report, Role, Stage,
    StageError, View,
};
use super::invalid::{self, OnInvalid};
use crate::chem::BOHR;
use crate::formats::{Format, Rejection, Sheet};
use crate::table::{self, RecordBatch, Structures};
use crate::wording::{count, excerpt, first_few, suggest};

/// Reads molecules and their properties from a file.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Load {
    /// The file, plain or compressed with gzip, bzip2 or zstd.
    #[serde(skip_serializing)]
    #[schemars(extend("format" = "path"))]
    path: PathBuf,
    /// The format; by default the one in the file's name.
    format: Option<Format>,
    /// The column or key that names each molecule; by default `id`, else its name in a SMILES or XYZ file, else its position from 1.
    id: Option<String>,
    /// The column or key that holds SMILES; by default `smiles`, in any case.
    smiles: Option<String>,
    /// The unit of the file's coordinates.
    #[serde(default)]
    length_unit: LengthUnit,
    /// The units of properties, such as { energy = "kcal/mol" }, to be shown beside results.
    #[serde(default)]
    units: BTreeMap<String, String>,
    /// Whether a malformed record stops the stage, or goes to the table `rejected`.
    #[serde(default)]
    on_invalid: OnInvalid,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum LengthUnit {
    #[default]
    Angstrom,
    Bohr,
}

impl Kind for Load {
    const NAME: &'static str = "load";
    const TAKES_INPUT: bool = false;

    fn settle(&mut self) -> Result<(), BadParameter> {
        let Some(format) = self.format.or_else(|| Format::of(&self.path)) else {
            let message = "the file's name does not tell its format; set format = \"xyz\", \"csv\", \"smi\" or \"parquet\"";
            return Err(BadParameter { key: "path", message: message.into() });
        };
        self.format = Some(if format == Format::Extxyz { Format::Xyz } else { format });
        Ok(())
    }
}

impl Stage for Load {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        Reads { files: vec![self.path.clone()], ..Reads::default() }
    }

    fn gives(&self) -> Gives {
        Gives { tables: &["rejected"], ..Gives::default() }
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Load {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let sheet = self.format.expect("a settled format").read(input.file(0));
        let mut sheet = sheet.map_err(|error| self.unreadable(error.to_string()))?;
        columns::name_apart(&mut sheet);
        let ids = columns::take_ids(&mut sheet, self.id.as_deref())
            .map_err(|reason| self.unreadable(reason))?;
        let kept = reject_bad_ids(&mut sheet, &ids);
        self.check_rejections(&sheet, kept.len())?;

        let all_rows = ids.len();
        let keep = |table: RecordBatch| {
            if kept.len() == all_rows { table } else { table::take(&table, &kept) }
        };
        let smiles = columns::find(&sheet, self.smiles.as_deref(), "smiles")
            .map_err(|reason| self.unreadable(reason))?
            .or_else(|| {
                sheet.columns.iter().position(|(name, _)| Some(name) == sheet.smiles.as_ref())
            });
        let smiles = smiles.map(|index| (index, columns::as_text(&sheet.columns[index].1)));
        if let Some(geometries) =
            sheet.geometries.as_mut().filter(|_| self.length_unit == LengthUnit::Bohr)
        {
            geometries.scale(BOHR);
        }
        let structures = (sheet.geometries.is_some() || smiles.is_some()).then(|| {
            let structures = Structures::new(
                all_rows,
                sheet.geometries.take(),
                smiles.clone().map(|(_, text)| text),
            );
            Structures::from_batch(keep(structures.into_batch()))
        });
        let cells = keep(table::batch(all_rows, std::mem::take(&mut sheet.columns)));
        let properties =
            self.properties(&cells, smiles.map(|(index, _)| index), sheet.decimal_commas)?;
        let ids = keep(table::batch(all_rows, [("id", Arc::new(ids) as _)])).column(0).clone();

        let rejected = sheet.rejected.len();
        let report = Report { notes: sheet.notes, ..Report::default() }
            .metric("rows", kept.len())
            .metric("rejected", rejected)
            .note_if(rejected > 0, || invalid::skipped_note(rejected))
            .table("rejected", rejected_table(&sheet.rejected));
        Ok(Output {
            main: View { ids: Some(ids), structures, properties, ..View::default() },
            report,
            ..Output::default()
        })
    }
}

impl Load {
    fn unreadable(&self, reason: String) -> StageError {
        StageError::Unreadable { path: self.path.clone(), reason }
    }

    fn check_rejections(&self, sheet: &Sheet, kept: usize) -> Result<(), StageError> {
        let faults =
            || first_few(sheet.rejected.iter().map(|bad| format!("{}: {}", bad.place, bad.reason)));
        let reason = match (kept, sheet.rejected.len()) {
            (0, 0) => "it holds no records; check `path` and `format`".into(),
            (_, 0) => return Ok(()),
            (_, bad) if self.on_invalid == OnInvalid::Fail => {
                format!("it has {}; {}{}", count(bad, "invalid record"), invalid::REMEDY, faults())
            }
            (0, _) => {
                format!("none of its records is valid; check `path` and `format`{}", faults())
            }
            _ => return Ok(()),
        };
        Err(self.unreadable(reason))
    }

    fn properties(
        &self,
        cells: &RecordBatch,
        smiles: Option<usize>,
        decimal_commas: bool,
    ) -> Result<Vec<Property>, StageError> {
        if let Some(unknown) = self.units.keys().find(|name| cells.column_by_name(name).is_none()) {
            let hint = suggest(unknown, table::named_columns(cells).map(|(name, _)| name));
            return Err(self.unreadable(format!(
                "`units` names `{unknown}`, which is not a property here; {hint}"
            )));
        }
        let typed = columns::typed(cells, smiles, decimal_commas);
        let property = |((name, _), values): ((&str, _), _)| Property {
            unit: self.units.get(name).cloned(),
            ..Property::new(name, values)
        };
        Ok(table::named_columns(cells).zip(typed).map(property).collect())
    }
}

/// Rejects rows whose id is missing or was seen before, and gives the others.
fn reject_bad_ids(sheet: &mut Sheet, ids: &StringArray) -> Vec<u32> {
    let mut first_seen = HashMap::with_capacity(ids.len());
    let mut kept = Vec::with_capacity(ids.len());
    for (row, (id, &place)) in ids.iter().zip(&sheet.places).enumerate() {
        let reason = match id
            .filter(|id| !id.is_empty())
            .map(|id| (id, *first_seen.entry(id).or_insert(row)))
        {
            Some((_, first)) if first == row => {
                kept.push(row as u32);
                continue;
            }
            Some((id, first)) => format!(
                "its id \"{}\" is also that of {}; `id` can name another column",
                excerpt(id),
                sheet.places[first]
            ),
            None => "it has no id".into(),
        };
        sheet.rejected.push(Rejection { place, reason });
    }
    sheet.rejected.sort_by_key(|bad| bad.place.record);
    kept
}

fn rejected_table(rejected: &[Rejection]) -> RecordBatch {
    let lines: Int64Array =
        rejected.iter().map(|bad| bad.place.line.map(|line| line as i64)).collect();
    let columns = [
        ("row", table::counts(rejected.iter().map(|bad| bad.place.record))),
        ("line", Arc::new(lines)),
        ("reason", table::texts(rejected.iter().map(|bad| &bad.reason))),
    ];
    table::batch(rejected.len(), columns)
}
