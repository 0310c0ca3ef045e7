//! What every reader gives.

use std::fmt;

use crate::table::{ArrayRef, GeometryList};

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
    /// Whether numbers may be written as `1,5`.
    pub decimal_commas: bool,
    pub rejected: Vec<Rejection>,
    /// What the reader passed over, for the user to see.
    pub notes: Vec<String>,
}

impl Sheet {
    /// The place of the record that comes next, good or bad.
    pub(super) fn next_place(&self, line: usize) -> Place {
        Place { record: self.places.len() + self.rejected.len() + 1, line: Some(line) }
    }
}

/// Both count from 1, and rejected records count too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub record: usize,
    pub line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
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
