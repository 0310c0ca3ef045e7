//! A descriptor over all molecules, a block at a time, and what becomes of those that it refuses.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Job, Written, valid_rows};
use crate::chem::{Descriptor, Molecule, element};
use crate::stages::contract::{Block, Input, RowFault, StageError, decode_state, encode_state};
use crate::stages::invalid::{self, OnInvalid};
use crate::table::Features;
use crate::wording::count;

/// Molecules that one task describes before it turns their rows into columns.
const TILE_ROWS: usize = 64;
/// About what a column takes before it has any rows: its name, its field and its array.
const COLUMN_BYTES: f64 = 300.0;

pub fn describe<D: Descriptor>(params: &D::Params, job: Job) -> Result<Written, StageError> {
    let Job { input, sink, on_invalid } = job;
    let fixed = D::fixed_layout(params);
    let molecules = &Molecules::new(input, fixed.is_none());
    let mut written = Written::default();
    if fixed.is_none() {
        written.rejected = check::<D>(params, molecules, 0..input.rows());
        judge(&mut written.rejected, input.rows(), on_invalid)?;
    }
    let rows = valid_rows(input.rows(), &written.rejected);
    let layout = fixed.unwrap_or_else(|| D::layout(params, &molecules.at(&rows)));
    let width = layout.width();
    StageError::check_memory(
        || format!("{width} features"),
        COLUMN_BYTES * width as f64,
        "drop the largest molecules, or those with rare elements, with a `filter` stage",
    )?;
    let names = layout.names();
    input.host.progress().begin(rows.len() as u64, "molecules");
    let findings = sink.write(&names, rows.len(), &|range| {
        let rows = &rows[range];
        let (mut columns, mut findings) = fill(&layout, names.len(), molecules, rows, on_invalid);
        let faults = &mut findings.faults;
        if on_invalid == OnInvalid::Fail && !faults.is_empty() {
            // Which later molecules were described depends on the threads, so all are checked.
            faults.truncate(1);
            faults.extend(check::<D>(params, molecules, faults[0].row + 1..input.rows()));
            judge(faults, input.rows(), on_invalid)?;
        }
        let places: Vec<usize> = faults
            .iter()
            .map(|fault| rows.partition_point(|&row| (row as usize) < fault.row))
            .collect();
        columns.par_iter_mut().for_each(|column| remove(column, &places));
        Ok(Block { rows: rows.len() - places.len(), columns, findings: encode_state(&findings) })
    })?;
    for block in findings {
        let Findings { faults, gaps } = decode_state(&block)?;
        written.rejected.extend(faults);
        written.incomplete.extend(gaps);
    }
    judge(&mut written.rejected, input.rows(), on_invalid)?;
    let geometries = rows.iter().filter_map(|&row| input.structures().geometry(row as usize));
    let mut elements = vec![!D::TAKES_ONLY_SEEN_ELEMENTS; 256];
    geometries
        .flat_map(|geometry| geometry.atomic_numbers)
        .for_each(|&number| elements[usize::from(number)] = true);
    Ok(Written { width: names.len(), state: Some(encode_state(&(layout, elements))), ..written })
}

/// The columns that `describe` recorded in `state`, for other molecules.
pub fn describe_new<D: Descriptor>(
    params: &D::Params,
    state: &[u8],
    input: &Input,
) -> Result<(Features, Vec<RowFault>), StageError> {
    let (layout, elements): (D, Vec<bool>) = decode_state(state)?;
    let is_checked = D::fixed_layout(params).is_none();
    let molecules = &Molecules::new(input, is_checked);
    let mut faults =
        if is_checked { check::<D>(params, molecules, 0..input.rows()) } else { Vec::new() };
    for row in valid_rows(input.rows(), &faults).into_iter().map(|row| row as usize) {
        let mut numbers = input
            .structures()
            .geometry(row)
            .into_iter()
            .flat_map(|geometry| geometry.atomic_numbers);
        let unseen = numbers.find(|&&number| elements.get(usize::from(number)) != Some(&true));
        faults.extend(unseen.map(|&number| RowFault {
            row,
            reason: format!("it holds {}, which no training molecule has", element::symbol(number)),
        }));
    }
    if !faults.is_empty() {
        return Err(StageError::rows(
            "some molecules cannot be described",
            "leave them out",
            faults,
        ));
    }
    let (names, rows) = (layout.names(), valid_rows(input.rows(), &[]));
    let (columns, findings) = fill(&layout, names.len(), molecules, &rows, OnInvalid::Skip);
    Ok((Features::new(rows.len(), names.into_iter().zip(columns)), findings.faults))
}

/// The input's molecules, with room to keep what a check has read for the passes after it.
struct Molecules<'a> {
    input: &'a Input<'a>,
    atoms: Vec<OnceLock<Vec<u8>>>,
}

impl<'a> Molecules<'a> {
    fn new(input: &'a Input<'a>, are_checked: bool) -> Self {
        Self { input, atoms: vec![OnceLock::new(); if are_checked { input.rows() } else { 0 }] }
    }

    fn get(&self, row: usize) -> Molecule<'_> {
        self.input.molecule(row).keeping_atoms(self.atoms.get(row))
    }

    fn at(&self, rows: &[u32]) -> Vec<Molecule<'_>> {
        rows.iter().map(|&row| self.get(row as usize)).collect()
    }
}

fn check<D: Descriptor>(
    params: &D::Params,
    molecules: &Molecules,
    rows: Range<usize>,
) -> Vec<RowFault> {
    let fault = |row| {
        let error = D::check(params, &molecules.get(row)).err()?;
        Some(RowFault { row, reason: error.to_string() })
    };
    rows.into_par_iter().filter_map(fault).collect()
}

/// Puts the faults so far in row order, and fails if the stage cannot go on with them.
fn judge(faults: &mut Vec<RowFault>, rows: usize, on_invalid: OnInvalid) -> Result<(), StageError> {
    faults.sort_by_key(|fault| fault.row);
    let (cause, remedy) = if faults.len() == rows {
        ("no molecule can be described".into(), "load other structures, or choose another method")
    } else if on_invalid == OnInvalid::Fail && !faults.is_empty() {
        (format!("{} cannot be described", count(faults.len(), "molecule")), invalid::REMEDY)
    } else {
        return Ok(());
    };
    Err(StageError::rows(cause, remedy, std::mem::take(faults)))
}

/// Both in row order.
#[derive(Default, Serialize, Deserialize)]
struct Findings {
    faults: Vec<RowFault>,
    gaps: Vec<(usize, String)>,
}

/// The columns of these rows, in which a molecule at fault still has a place. If a fault stops the
/// stage, tiles after the first such are passed over.
fn fill(
    layout: &impl Descriptor,
    width: usize,
    molecules: &Molecules,
    rows: &[u32],
    on_invalid: OnInvalid,
) -> (Vec<Vec<f64>>, Findings) {
    let mut columns: Vec<Vec<f64>> =
        (0..width).into_par_iter().map(|_| vec![0.0; rows.len()]).collect();
    let mut tiles: Vec<Vec<&mut [f64]>> =
        rows.chunks(TILE_ROWS).map(|_| Vec::with_capacity(width)).collect();
    for column in &mut columns {
        tiles
            .iter_mut()
            .zip(column.chunks_mut(TILE_ROWS))
            .for_each(|(tile, piece)| tile.push(piece));
    }
    let last_wanted = AtomicUsize::new(usize::MAX);
    let fill_tile = |cells: &mut Vec<f64>, (tile, rows): (Vec<&mut [f64]>, &[u32])| {
        let mut found = Findings::default();
        if rows[0] as usize > last_wanted.load(Ordering::Relaxed) {
            return found;
        }
        cells.clear();
        cells.resize(rows.len() * width, 0.0);
        let mut slots: Vec<_> = cells.chunks_mut(width.max(1)).collect();
        slots.resize_with(rows.len(), Default::default);
        let results = layout.describe_each(&molecules.at(rows), &mut slots);
        for (row, result) in rows.iter().map(|&row| row as usize).zip(results) {
            match result {
                Ok(gaps) => found.gaps.extend(gaps.into_iter().map(|reason| (row, reason.into()))),
                Err(error) => {
                    found.faults.push(RowFault { row, reason: error.to_string() });
                    if on_invalid == OnInvalid::Fail {
                        last_wanted.fetch_min(row, Ordering::Relaxed);
                    }
                }
            }
        }
        for (column, piece) in tile.into_iter().enumerate() {
            let values = cells.chunks_exact(width).map(|row| row[column]);
            piece.iter_mut().zip(values).for_each(|(cell, value)| *cell = value);
        }
        molecules.input.host.progress().advance(rows.len() as u64);
        found
    };
    // Short tasks, because no thread can start on the next block while another finishes this one.
    let tasks = tiles.into_par_iter().zip(rows.par_chunks(TILE_ROWS)).with_max_len(2);
    let found = tasks.map_init(|| Vec::with_capacity(TILE_ROWS * width), fill_tile).reduce(
        Findings::default,
        |mut earlier, later| {
            earlier.faults.extend(later.faults);
            earlier.gaps.extend(later.gaps);
            earlier
        },
    );
    (columns, found)
}

/// Removes the values at these ascending places.
fn remove(column: &mut Vec<f64>, places: &[usize]) {
    for (removed, &place) in places.iter().enumerate() {
        let end = places.get(removed + 1).copied().unwrap_or(column.len());
        column.copy_within(place + 1..end, place - removed);
    }
    column.truncate(column.len() - places.len());
}
