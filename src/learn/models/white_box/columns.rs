//! The training data as MARS and M5 search it: sorted once, and free of units.

use rayon::prelude::*;

use crate::learn::matrix::is_constant;
use crate::learn::models::ranks::ranks;
use crate::learn::models::require_rows;
use crate::learn::{LearnError, Matrix};

/// Maps values that are not all equal onto 0 to 1, where their powers and products stay in range.
#[derive(Clone, Copy)]
pub struct Span {
    pub low: f64,
    pub width: f64,
}

impl Span {
    fn of(values: &[f64]) -> Result<Self, LearnError> {
        let (low, high) = extremes(values.iter().copied());
        let width = high - low;
        if width.is_normal() { Ok(Self { low, width }) } else { Err(out_of_range()) }
    }

    pub fn scale(self, value: f64) -> f64 {
        (value - self.low) / self.width
    }

    pub fn restore(self, share: f64) -> f64 {
        self.low + share * self.width
    }
}

/// The least and the greatest value.
pub fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (if value < low { value } else { low }, if value > high { value } else { high })
    })
}

pub fn out_of_range() -> LearnError {
    LearnError::Numerical {
        cause: "the features or the target are too large or too small for the model's coefficients to be numbers".into(),
        remedy: "give them in a unit that brings them nearer to 1",
    }
}

/// A row, and a number that is equal for rows with equal values.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub row: u32,
    pub rank: u32,
}

pub struct Column<'a> {
    /// Its place in the caller's matrix.
    pub index: usize,
    pub values: &'a [f64],
    pub span: Span,
    /// The rows above the lowest value, from the highest down. Padding and absent elements put many
    /// rows at the lowest value, and no search needs to visit those.
    pub descending: Vec<Entry>,
}

impl<'a> Column<'a> {
    fn new(index: usize, values: &'a [f64]) -> Result<Self, LearnError> {
        let (span, ranks) = (Span::of(values)?, ranks(values));
        let above = || {
            let entries = (0..).zip(&ranks).map(|(row, &rank)| Entry { row, rank });
            entries.filter(|entry| values[entry.row as usize] > span.low)
        };
        let mut places = vec![0; values.len()];
        above().for_each(|entry| places[entry.rank as usize] += 1);
        let mut count = 0;
        for place in places.iter_mut().rev() {
            count += std::mem::replace(place, count);
        }
        let mut descending = vec![Entry::default(); count];
        for entry in above() {
            let place = &mut places[entry.rank as usize];
            descending[*place] = entry;
            *place += 1;
        }
        Ok(Self { index, values, span, descending })
    }
}

pub struct Data<'a> {
    /// The columns that vary.
    pub columns: Vec<Column<'a>>,
    /// From 0 to 1.
    pub target: Vec<f64>,
    pub span: Span,
}

impl<'a> Data<'a> {
    /// `None` if there is nothing to learn. `model` names the caller in errors.
    pub fn new(
        model: &str,
        features: &Matrix<'a>,
        target: &[f64],
    ) -> Result<Option<Self>, LearnError> {
        require_rows(model, features.rows(), target)?;
        let varying = features.varying_columns();
        if varying.is_empty() || is_constant(target) {
            return Ok(None);
        }
        let span = Span::of(target)?;
        let columns = varying.into_par_iter().map(|i| Column::new(i, features.column(i)));
        Ok(Some(Self {
            columns: columns.collect::<Result<_, _>>()?,
            target: target.iter().map(|&value| span.scale(value)).collect(),
            span,
        }))
    }
}
