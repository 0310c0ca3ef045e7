//! Columns from records that each name their own fields.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, StringBuilder};

use super::FormatError;
use super::sheet::check_size;
use crate::table::ArrayRef;

/// The columns come in order of appearance, and a record that lacks a field has no value there.
#[derive(Default)]
pub struct Fields<'a> {
    rows: usize,
    index: HashMap<&'a str, usize>,
    columns: Vec<(&'a str, StringBuilder)>,
}

impl<'a> Fields<'a> {
    /// Takes a record whose keys all differ.
    pub fn add_row(&mut self, pairs: &[(&'a str, impl AsRef<str>)]) -> Result<(), FormatError> {
        for (position, (key, value)) in pairs.iter().enumerate() {
            // Most records have the first's fields in its order, which spares the hashing.
            let index = match self.columns.get(position) {
                Some((known, _)) if known == key => position,
                _ => *self.index.entry(key).or_insert_with(|| {
                    self.columns.push((key, StringBuilder::with_capacity(0, 0)));
                    self.columns.len() - 1
                }),
            };
            check_size(self.rows, self.columns.len())?;
            let column = &mut self.columns[index].1;
            column.append_nulls(self.rows - column.len());
            column.append_option(Some(value.as_ref()).filter(|value| !value.is_empty()));
        }
        self.rows += 1;
        check_size(self.rows, self.columns.len())
    }

    pub fn finish(self) -> Vec<(String, ArrayRef)> {
        let finish = |(key, mut column): (&str, StringBuilder)| {
            column.append_nulls(self.rows - column.len());
            (key.to_string(), Arc::new(column.finish()) as ArrayRef)
        };
        self.columns.into_iter().map(finish).collect()
    }
}

/// A key that a record gives twice.
pub fn repeated<'a, T>(pairs: &[(&'a str, T)]) -> Option<&'a str> {
    let mut keys: Vec<&str> = pairs.iter().map(|(key, _)| *key).collect();
    keys.sort_unstable();
    keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
