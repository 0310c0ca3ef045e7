//! The files that a command is given, and the checks of those that it writes.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use serde_json::{Map, Value};
use tempfile::TempDir;

use crate::file_reader::FileReader;
use crate::stages::contract::{Input, Property, RowFault, StageError};
use crate::table::{self, ArrayRef, Features, RecordBatch, as_floats, named_columns, parquet};
use crate::wording::{count, excerpt};

pub const INPUT: &str = "moldag-input.parquet";
pub const OUTPUT: &str = "moldag-output.parquet";
pub const METRICS: &str = "moldag-metrics.json";
pub const STATE: &str = "moldag-state";

/// The ids, the declared properties, and the features or else the structures.
pub fn write_input(input: &Input, file: File) -> io::Result<()> {
    let rest = match (input.has_features(), input.has_structures()) {
        (true, _) => input.features().clone().into_batch(),
        (false, true) => input.structures().known(),
        (false, false) => table::batch::<&str>(input.rows(), []),
    };
    let properties = input.properties().filter(|(name, _)| rest.column_by_name(name).is_none());
    let ids: ArrayRef = Arc::new(input.ids().clone());
    let mut seen = HashSet::new();
    let columns = [("id", ids)]
        .into_iter()
        .chain(properties.map(|(name, values)| (name, values.clone())))
        .chain(named_columns(&rest));
    let mut sink = BufWriter::with_capacity(1 << 18, file);
    parquet::write(
        &table::batch(input.rows(), columns.filter(|column| seen.insert(column.0))),
        &mut sink,
    )?;
    sink.flush()
}

/// The folder in which a command has run.
pub struct Written(pub TempDir);

/// A command's table, in the order of its input.
pub struct Returned {
    pub rows: Vec<u32>,
    pub features: Features,
    pub properties: Vec<Property>,
}

fn wrong(cause: String) -> StageError {
    StageError::data(
        cause,
        "it must write to {output} a Parquet table with the input's `id`, and at most one row for each",
    )
}

impl Written {
    pub fn state(&self) -> Result<Vec<u8>, StageError> {
        fs::read(self.0.path().join(STATE)).map_err(|_| {
            StageError::data(
                "the command wrote no state",
                "in the mode `fit` it must write what it learns to the file {state}",
            )
        })
    }

    pub fn metrics(&self) -> Result<Map<String, Value>, StageError> {
        let Ok(bytes) = fs::read(self.0.path().join(METRICS)) else { return Ok(Map::new()) };
        serde_json::from_slice(&bytes).map_err(|error| {
            StageError::data(
                format!("the command's metrics cannot be read ({error})"),
                "write one JSON object, with null for NaN",
            )
        })
    }

    pub fn table(&self, input: &Input) -> Result<Returned, StageError> {
        let table = self.read_output(input)?;
        let (rows, written_at) = match_ids(&table, input)?;
        let table = if written_at.is_sorted() { table } else { table::take(&table, &written_at) };
        let (mut features, mut properties) = (Vec::new(), Vec::new());
        // pandas adds its index under such a name.
        for (name, column) in named_columns(&table)
            .filter(|(name, _)| *name != "id" && !name.starts_with("__index_level_"))
        {
            let is_number = column.data_type().is_numeric()
                || matches!(column.data_type(), DataType::Boolean | DataType::Null);
            match is_number.then(|| as_floats(&column)) {
                Some(Ok(values)) => features.push((name, values)),
                _ => properties.push(Property::new(name, as_text(name, &column)?)),
            }
        }
        let features = Features::from_batch(table::batch(rows.len(), features));
        Ok(Returned { features, rows, properties })
    }

    /// A command that writes only metrics passes all rows on.
    fn read_output(&self, input: &Input) -> Result<RecordBatch, StageError> {
        match File::open(self.0.path().join(OUTPUT)).and_then(FileReader::new) {
            Ok(file) => parquet::read_file(&file)
                .map_err(|error| wrong(format!("the command's table cannot be read ({error})"))),
            Err(_) if self.0.path().join(METRICS).exists() => {
                Ok(table::batch(input.rows(), [("id", Arc::new(input.ids().clone()) as _)]))
            }
            Err(_) => Err(wrong("the command wrote no table".into())),
        }
    }
}

/// The input's rows that `table` has, ascending, and where it has each.
fn match_ids(table: &RecordBatch, input: &Input) -> Result<(Vec<u32>, Vec<u32>), StageError> {
    let Some(ids) = table.column_by_name("id") else {
        return Err(wrong("the command's table has no column `id`".into()));
    };
    let mut unused: HashMap<&str, u32> = input.ids().iter().flatten().zip(0..).collect();
    let mut places = Vec::with_capacity(table.num_rows());
    for (written_at, id) in (0..).zip(as_text("id", ids)?.as_string::<i32>()) {
        let id = id.unwrap_or_default();
        let Some(row) = unused.remove(id) else {
            return Err(wrong(format!(
                "row {} of the command's table has the id \"{}\", which is new or repeated",
                written_at + 1,
                excerpt(id)
            )));
        };
        places.push((row, written_at));
    }
    if places.is_empty() {
        return Err(wrong("the command's table has no rows".into()));
    }
    places.sort_unstable();
    Ok(places.into_iter().unzip())
}

fn as_text(name: &str, column: &ArrayRef) -> Result<ArrayRef, StageError> {
    arrow_cast::cast(column, &DataType::Utf8)
        .map_err(|_| wrong(format!("the command's column `{name}` holds neither numbers nor text")))
}

impl Returned {
    /// The features, if no row was left out.
    pub fn for_all_rows(self, input: &Input) -> Result<Features, StageError> {
        let left_out =
            (0..input.rows()).filter(|&row| self.rows.binary_search(&(row as u32)).is_err());
        let faults: Vec<_> = left_out
            .map(|row| RowFault { row, reason: "the command left it out".into() })
            .collect();
        if !faults.is_empty() {
            return Err(StageError::rows(
                format!("the command left out {}", count(faults.len(), "row")),
                "in the mode `apply` it must write them all",
                faults,
            ));
        }
        if self.features.width() == 0 {
            Err(wrong("the command gave no numeric column".into()))
        } else {
            Ok(self.features)
        }
    }
}
