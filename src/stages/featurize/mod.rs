//! `featurize`: features from each molecule's structure or properties.

mod describe;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    BadParameter, Block, FeatureFlow, FeatureSink, Gives, Input, Kind, Output, Reads, Report, Role,
    RowFault, Size, Stage, StageError, Stream, View,
};
use super::invalid::{self, OnInvalid};
use crate::chem::bag_of_bonds::BagOfBonds;
use crate::chem::composition::{Composition, CompositionParams};
use crate::chem::coulomb::{Coulomb, CoulombEigenvalues, CoulombParams};
use crate::chem::mordred::{Mordred, MordredParams};
use crate::chem::morgan::Morgan;
use crate::chem::slatm::{Slatm, SlatmParams};
use crate::chem::with_perception;
use crate::table::{self, Features, RecordBatch};
use crate::wording::count;
use describe::{describe, describe_new};

const TABLES: &[&str] = &["rejected", "incomplete"];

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
    /// Mordred's 1,613 two-dimensional descriptors, from SMILES. Some are missing for every molecule, so put `prune` below it.
    Mordred(MordredParams),
    /// RDKit's Morgan fingerprint, from SMILES.
    Morgan(Morgan),
    /// The number of atoms of each element, from the geometry or else from SMILES.
    Composition(CompositionParams),
    /// Properties as features.
    Columns {
        /// The properties to use.
        #[schemars(length(min = 1))]
        columns: Vec<String>,
    },
}

/// Evaluates one expression with the type and the parameters of the method's descriptor, or the other for `columns`.
macro_rules! with_descriptor {
    ($method:expr, |$type:ident, $params:ident| $body:expr, |$columns:ident| $copy:expr) => {
        match $method {
            Method::Coulomb($params) => with_descriptor!($type = Coulomb, $body),
            Method::CoulombEigenvalues($params) => {
                with_descriptor!($type = CoulombEigenvalues, $body)
            }
            Method::BagOfBonds => {
                let $params = &();
                with_descriptor!($type = BagOfBonds, $body)
            }
            Method::Slatm($params) => with_descriptor!($type = Slatm, $body),
            Method::Mordred($params) => with_descriptor!($type = Mordred, $body),
            Method::Morgan($params) => with_descriptor!($type = Morgan, $body),
            Method::Composition($params) => with_descriptor!($type = Composition, $body),
            Method::Columns { columns: $columns } => $copy,
        }
    };
    ($type:ident = $descriptor:ty, $body:expr) => {{
        type $type = $descriptor;
        $body
    }};
}

impl Kind for Featurize {
    const NAME: &'static str = "featurize";

    fn settle(&mut self) -> Result<(), BadParameter> {
        let fault = match &mut self.method {
            Method::Mordred(params) => params
                .settle()
                .err()
                .map(|error| BadParameter { key: "families", message: error.to_string() }),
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
        match self.method {
            Method::Mordred(_) | Method::Morgan(_) | Method::Composition(_) => with_perception(3),
            _ => 4,
        }
    }

    fn reads(&self) -> Reads {
        match &self.method {
            Method::Columns { columns } => {
                Reads { properties: columns.clone(), ..Reads::default() }
            }
            _ => Reads { structures: true, ..Reads::default() },
        }
    }

    fn gives(&self) -> Gives {
        Gives {
            features: FeatureFlow::Computed,
            tables: TABLES,
            row_tables: TABLES,
            ..Gives::default()
        }
    }

    /// The number of features is not known yet, so it takes that of small organic molecules.
    fn memory(&self, size: Size) -> f64 {
        let width = match &self.method {
            Method::Slatm(_) => 15_000,
            Method::Mordred(_) | Method::Morgan(_) | Method::BagOfBonds => 2048,
            Method::Coulomb(_) => 500,
            _ => 30,
        };
        // Larger tables are streamed.
        (8.0 * size.rows as f64 * f64::from(width)).min(1.2e9)
    }

    fn is_quick(&self) -> bool {
        matches!(self.method, Method::Columns { .. })
    }

    fn role(&self) -> Role<'_> {
        Role::Stream(self)
    }

    fn describe_new(
        &self,
        state: &[u8],
        input: &Input,
    ) -> Result<(Features, Vec<RowFault>), StageError> {
        with_descriptor!(
            &self.method,
            |D, params| describe_new::<D>(params, state, input),
            |columns| {
                Ok((
                    Features::new(input.rows(), columns.iter().zip(numbers(columns, input)?)),
                    Vec::new(),
                ))
            }
        )
    }
}

impl Stream for Featurize {
    fn run(&self, input: &Input, sink: &mut dyn FeatureSink) -> Result<Output, StageError> {
        let job = Job { input, sink, on_invalid: self.on_invalid };
        let written =
            with_descriptor!(&self.method, |D, params| describe::<D>(params, job), |columns| {
                copy_columns(columns, job)
            });
        Ok(written?.into_output(input.rows()))
    }
}

/// What every method is given besides its parameters.
struct Job<'a> {
    input: &'a Input<'a>,
    sink: &'a mut dyn FeatureSink,
    on_invalid: OnInvalid,
}

/// What is left to tell once the features are written. Both lists are in row order.
#[derive(Default)]
struct Written {
    width: usize,
    state: Option<Vec<u8>>,
    rejected: Vec<RowFault>,
    /// An entry for each reason that a row has gaps.
    incomplete: Vec<(usize, String)>,
}

fn numbers(names: &[String], input: &Input) -> Result<Vec<Vec<f64>>, StageError> {
    names.iter().map(|name| input.numbers(name)).collect()
}

fn copy_columns(names: &[String], job: Job) -> Result<Written, StageError> {
    let columns = numbers(names, job.input)?;
    job.sink.write(names, job.input.rows(), &|rows| {
        Ok(Block {
            rows: rows.len(),
            columns: columns.iter().map(|column| column[rows.clone()].to_vec()).collect(),
            findings: Vec::new(),
        })
    })?;
    Ok(Written { width: names.len(), ..Written::default() })
}

impl Written {
    fn into_output(self, input_rows: usize) -> Output {
        let rows = valid_rows(input_rows, &self.rejected);
        let rejected = self.rejected.iter().map(|fault| (fault.row, fault.reason.as_str()));
        let incomplete = self.incomplete.chunk_by(|a, b| a.0 == b.0).count();
        let report = Report::default()
            .metric("rows", rows.len())
            .metric("features", self.width)
            .metric("rejected", rejected.len())
            .metric("incomplete", incomplete)
            .note_if(rejected.len() > 0, || invalid::skipped_note(rejected.len()))
            .note_if(incomplete > 0, || {
                format!(
                    "some values could not be computed for {}; the table `incomplete` says why",
                    count(incomplete, "molecule")
                )
            })
            .table("rejected", reasons_table(&rejected.collect::<Vec<_>>()))
            .table("incomplete", reasons_table(&self.incomplete));
        let main = View { rows: Some(rows), ..View::default() };
        Output { main, state: self.state, report, ..Output::default() }
    }
}

fn valid_rows(rows: usize, faults: &[RowFault]) -> Vec<u32> {
    let is_valid = |row: &usize| faults.binary_search_by_key(row, |fault| fault.row).is_err();
    (0..rows).filter(is_valid).map(|row| row as u32).collect()
}

fn reasons_table(reasons: &[(usize, impl AsRef<str>)]) -> RecordBatch {
    let columns = [
        ("row", table::counts(reasons.iter().map(|(row, _)| row + 1))),
        ("reason", table::texts(reasons.iter().map(|(_, reason)| reason))),
    ];
    table::batch(reasons.len(), columns)
}
