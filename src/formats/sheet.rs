//! What every reader gives.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::{FormatError, MAX_COLUMNS};
use crate::table::{self, ArrayRef, GeometryList};

/// The most cells in a table, empty ones included: a file of the largest size fills no more.
const MAX_CELLS: usize = 1 << 28;

/// Refuses a table whose empty cells alone would fill the memory.
pub fn check_size(rows: usize, columns: usize) -> Result<(), FormatError> {
    if columns > MAX_COLUMNS || rows.saturating_mul(columns) > MAX_CELLS {
        Err(FormatError::TooWide)
    } else {
        Ok(())
    }
}

/// The records of one file. Cells of text formats stay text, so an id such as `007` survives.
#[derive(Default)]
pub struct Sheet {
    /// Where each good record stands.
    pub places: Vec<Place>,
    pub columns: Vec<(String, ArrayRef)>,
    /// The column of SMILES, where the format tells.
    pub smiles: Option<String>,
    /// The column of names, where the format tells. They need be neither complete nor distinct.
    pub names: Option<String>,
    pub geometries: Option<GeometryList>,
    /// Whether the format fixes the unit of lengths, so that they are in ångström already.
    pub converted: bool,
    /// Whether numbers may be written as `1,5`.
    pub decimal_commas: bool,
    pub rejected: Vec<Rejection>,
    /// What the reader passed over, for the user to see.
    pub notes: Vec<String>,
}

impl Sheet {
    /// Good and bad.
    pub fn records(&self) -> usize {
        self.places.len() + self.rejected.len()
    }

    /// The place of the record that comes next.
    pub(super) fn next_place(&self, line: usize) -> Place {
        Place { record: self.records() + 1, line: Some(line), member: None }
    }

    /// Counts a good record, which starts at this line.
    pub(super) fn accept(&mut self, line: usize) {
        self.places.push(self.next_place(line));
    }

    /// Counts a bad record, whose fault is at this line.
    pub(super) fn reject(&mut self, line: usize, reason: String) {
        self.rejected.push(Rejection { place: self.next_place(line), reason });
    }

    fn all_places(&mut self) -> impl Iterator<Item = &mut Place> {
        self.places.iter_mut().chain(self.rejected.iter_mut().map(|bad| &mut bad.place))
    }

    /// Marks the records as those of one file in a folder or archive.
    pub fn within(mut self, member: &str) -> Self {
        let member: Arc<str> = member.into();
        self.all_places().for_each(|place| place.member = Some(member.clone()));
        self
    }

    /// The records of several files, one after another, with columns matched by name.
    pub fn join(sheets: Vec<Self>) -> Result<Self, FormatError> {
        let (mut all, mut tables) = (Self::default(), Vec::new());
        let has_geometries = sheets.iter().any(|sheet| sheet.geometries.is_some());
        for mut sheet in sheets {
            let (before, rows) = (all.records(), sheet.places.len());
            sheet.all_places().for_each(|place| place.record += before);
            if has_geometries {
                all.geometries
                    .get_or_insert_default()
                    .append(sheet.geometries.unwrap_or_else(|| GeometryList::none(rows)));
            }
            tables.push(table::batch(rows, sheet.columns));
            all.places.extend(sheet.places);
            all.rejected.extend(sheet.rejected);
            all.smiles = all.smiles.or(sheet.smiles);
            all.names = all.names.or(sheet.names);
            all.converted |= sheet.converted;
            all.decimal_commas |= sheet.decimal_commas;
            // Thousands of files may each have the same remark.
            if all.notes.len() < 10 {
                sheet.notes.retain(|note| !all.notes.contains(note));
                all.notes.extend(sheet.notes);
            }
        }
        let names = tables.iter().flat_map(table::named_columns).map(|(name, _)| name);
        check_size(all.places.len(), names.collect::<HashSet<_>>().len())?;
        let stacked = table::stack(&tables).map_err(|_| FormatError::TooLarge)?;
        all.columns =
            table::named_columns(&stacked).map(|(name, values)| (name.into(), values)).collect();
        Ok(all)
    }
}

/// Both numbers count from 1. Records count through all files of an input, the rejected ones too.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub record: usize,
    pub line: Option<usize>,
    /// The file's name within its folder or archive.
    pub member: Option<Arc<str>>,
}

impl Place {
    pub(super) fn row(record: usize) -> Self {
        Self { record, line: None, member: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(member) = &self.member {
            write!(f, "{}, ", crate::wording::excerpt(member))?;
        }
        match self.line {
            Some(line) => write!(f, "line {line} (record {})", self.record),
            None => write!(f, "row {}", self.record),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rejection {
    pub place: Place,
    pub reason: String,
}
