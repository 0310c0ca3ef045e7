//! `featurize`: features from each molecule's structure or properties.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    BadParameter, Compute, FeatureFlow, Gives, Input, Kind, Output, Reads, Report, Role, RowFault,
    Stage, StageError, View, encode_state,
};
use super::invalid::{self, OnInvalid};
use crate::chem::bag_of_bonds::BagOfBonds;
use crate::chem::composition::{Composition, CompositionParams};
use crate::chem::coulomb::{Coulomb, CoulombParams};
use crate::chem::eigenvalues::CoulombEigenvalues;
use crate::chem::slatm::{Slatm, SlatmParams};
use crate::chem::{Descriptor, Molecule};
use crate::learn::Progress;
use crate::table::{self, Features, RecordBatch};
use crate::wording::count;

/// Molecules that one task describes before it turns their rows into columns.
const BLOCK_ROWS: usize = 64;

/// Computes features for each molecule on its own.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Featurize {
    #[serde(flatten)]
    method: Method,
    /// Whether a molecule that cannot be described stops the stage, or goes to the table `rejected`.
    #[serde(default)]
    on_invalid: OnInvalid,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "kebab-case")]
enum Method {
    /// The Coulomb matrix in atomic units: sorted by row norm, padded with zeros, its lower triangle row by row.
    Coulomb(CoulombParams),
    /// The Coulomb matrix's eigenvalues by falling magnitude, padded with zeros.
    CoulombEigenvalues(CoulombParams),
    /// The Coulomb matrix's entries, grouped by pair of elements, sorted and padded with zeros.
    BagOfBonds,
    /// Spectra of distances and angles for each pair and triple of elements; the most accurate with `kernel-ridge`.
    Slatm(SlatmParams),
    /// The number of atoms of each element.
    Composition(CompositionParams),
    /// Properties as features.
    Columns {
        /// The properties to use.
        #[schemars(length(min = 1))]
        columns: Vec<String>,
    },
}

impl Kind for Featurize {
    const NAME: &'static str = "featurize";

    fn settle(&mut self) -> Result<(), BadParameter> {
        let fault = match &self.method {
            Method::Composition(params) => params.bad_element().map(|symbol| BadParameter {
                key: "elements",
                message: format!(
                    "`{symbol}` is not an element or is given twice; list each symbol once"
                ),
            }),
            Method::Columns { columns } => {
                let mut seen = std::collections::HashSet::new();
                let twice = columns.iter().find(|name| !seen.insert(*name));
                twice.map(|name| BadParameter {
                    key: "columns",
                    message: format!("`{name}` is given twice; list it once"),
                })
            }
            _ => None,
        };
        fault.map_or(Ok(()), Err)
    }
}

impl Stage for Featurize {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        match &self.method {
            Method::Columns { columns } => {
                Reads { properties: columns.clone(), ..Reads::default() }
            }
            _ => Reads {
                structures: true,
                ids: self.on_invalid == OnInvalid::Skip,
                ..Reads::default()
            },
        }
    }

    fn gives(&self) -> Gives {
        Gives { features: FeatureFlow::Computed, tables: &["rejected"], ..Gives::default() }
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Featurize {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        match &self.method {
            Method::Coulomb(params) => self.describe::<Coulomb>(params, input),
            Method::CoulombEigenvalues(params) => {
                self.describe::<CoulombEigenvalues>(params, input)
            }
            Method::BagOfBonds => self.describe::<BagOfBonds>(&(), input),
            Method::Slatm(params) => self.describe::<Slatm>(params, input),
            Method::Composition(params) => self.describe::<Composition>(params, input),
            Method::Columns { columns } => {
                let columns = columns.iter().map(|name| Ok((name, input.numbers(name)?)));
                let features =
                    Features::new(input.rows(), columns.collect::<Result<Vec<_>, StageError>>()?);
                Ok(output(input, features, &[]))
            }
        }
    }
}

impl Featurize {
    fn describe<D: Descriptor>(
        &self,
        params: &D::Params,
        input: &Input,
    ) -> Result<Output, StageError> {
        let structures = input.structures();
        let molecule =
            |row| Molecule { geometry: structures.geometry(row), smiles: structures.smiles(row) };
        let fault = |row| {
            D::check(params, &molecule(row))
                .err()
                .map(|error| RowFault { row, reason: error.to_string() })
        };
        let faults: Vec<RowFault> = (0..input.rows()).into_par_iter().filter_map(fault).collect();
        if faults.len() == input.rows() {
            return Err(StageError::rows(
                "no molecule can be described",
                "load other structures, or choose another method",
                faults,
            ));
        }
        if !faults.is_empty() && self.on_invalid == OnInvalid::Fail {
            let cause = format!("{} cannot be described", count(faults.len(), "molecule"));
            return Err(StageError::rows(cause, invalid::REMEDY, faults));
        }
        let molecules: Vec<Molecule> = valid_rows(input.rows(), &faults).map(molecule).collect();
        let layout = D::layout(params, &molecules);
        let features = fill(&layout, &molecules, input.host.progress())?;
        Ok(Output { state: Some(encode_state(&layout)), ..output(input, features, &faults) })
    }
}

fn valid_rows(rows: usize, faults: &[RowFault]) -> impl Iterator<Item = usize> {
    (0..rows).filter(|row| faults.binary_search_by_key(row, |fault| fault.row).is_err())
}

fn fill(
    layout: &impl Descriptor,
    molecules: &[Molecule],
    progress: &dyn Progress,
) -> Result<Features, StageError> {
    let names = layout.names();
    let (rows, width) = (molecules.len(), names.len());
    let remedy = "drop the largest molecules or take a sample with a `filter` stage";
    StageError::check_memory(
        || format!("{rows} rows of {width} features"),
        8.0 * rows as f64 * width as f64,
        remedy,
    )?;
    let mut columns: Vec<Vec<f64>> = (0..width).into_par_iter().map(|_| vec![0.0; rows]).collect();
    let mut blocks: Vec<Vec<&mut [f64]>> =
        molecules.chunks(BLOCK_ROWS).map(|_| Vec::with_capacity(width)).collect();
    for column in &mut columns {
        blocks
            .iter_mut()
            .zip(column.chunks_mut(BLOCK_ROWS))
            .for_each(|(block, piece)| block.push(piece));
    }
    progress.begin(rows as u64, "molecules");
    blocks.into_par_iter().zip(molecules.par_chunks(BLOCK_ROWS)).try_for_each_init(
        Vec::new,
        |cells, (block, molecules)| {
            cells.clear();
            cells.resize(molecules.len() * width, 0.0);
            for (molecule, row) in molecules.iter().zip(cells.chunks_mut(width.max(1))) {
                layout
                    .describe(molecule, row)
                    .map_err(|error| StageError::data(error.to_string(), invalid::REMEDY))?;
            }
            for (column, piece) in block.into_iter().enumerate() {
                piece
                    .iter_mut()
                    .zip(cells[column..].iter().step_by(width))
                    .for_each(|(cell, &value)| *cell = value);
            }
            progress.advance(molecules.len() as u64);
            Ok::<_, StageError>(())
        },
    )?;
    Ok(Features::new(rows, names.into_iter().zip(columns)))
}

fn output(input: &Input, features: Features, faults: &[RowFault]) -> Output {
    let report = Report::default()
        .metric("rows", features.rows())
        .metric("features", features.width())
        .metric("rejected", faults.len())
        .note_if(!faults.is_empty(), || invalid::skipped_note(faults.len()))
        .table("rejected", rejected_table(input, faults));
    let rows = valid_rows(input.rows(), faults).map(|row| row as u32).collect();
    Output {
        main: View { rows: Some(rows), features: Some(features), ..View::default() },
        report,
        ..Output::default()
    }
}

fn rejected_table(input: &Input, faults: &[RowFault]) -> RecordBatch {
    let columns = [
        ("id", table::texts(faults.iter().map(|fault| input.ids().value(fault.row)))),
        ("row", table::counts(faults.iter().map(|fault| fault.row + 1))),
        ("reason", table::texts(faults.iter().map(|fault| &fault.reason))),
    ];
    table::batch(faults.len(), columns)
}
