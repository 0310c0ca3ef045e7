//! `split`: folds for `cv-train`, by cluster, by scaffold or as a column gives them.

use rayon::iter::Either;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster::{CLUSTER, sizes};
use super::contract::{
    Compute, Gives, Input, Kind, Output, Property, Reads, Report, Role, RowFault, Stage,
    StageError, View,
};
use super::dealing::{Dealing, Groups, of_column};
use crate::chem::scaffold;
use crate::table::{batch, counts};
use crate::wording::count;

/// The property that it adds.
pub const FOLD: &str = "fold";

/// Adds the property `fold`, and passes its input on. A `cv-train` names it as its `split`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Split {
    /// The folds that `cv-train` makes by itself.
    Random(Dealing),
    /// Spreads each cluster evenly over the folds.
    Stratified(ByCluster),
    /// Keeps each cluster in one fold, so that a model is scored on clusters that it never saw.
    Grouped(ByCluster),
    /// Keeps molecules with the same Bemis-Murcko scaffold in one fold. Those without rings all have the same.
    Scaffold(Dealing),
    /// A fold for each different value of a property.
    Column {
        /// The property.
        column: String,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ByCluster {
    /// The property whose values are the clusters.
    #[serde(default = "cluster")]
    by: String,
    #[serde(flatten)]
    dealing: Dealing,
}

fn cluster() -> String {
    CLUSTER.into()
}

impl Kind for Split {
    const NAME: &'static str = "split";
}

impl Stage for Split {
    fn version(&self) -> u32 {
        crate::chem::with_perception(2)
    }

    fn reads(&self) -> Reads {
        let property = match self {
            Self::Stratified(clusters) | Self::Grouped(clusters) => Some(&clusters.by),
            Self::Column { column } => Some(column),
            Self::Random(_) | Self::Scaffold(_) => None,
        };
        Reads {
            ids: true,
            structures: matches!(self, Self::Scaffold(_)),
            structures_if_any: true,
            properties: property.into_iter().cloned().collect(),
            ..Reads::default()
        }
    }

    fn gives(&self) -> Gives {
        Gives { tables: &["folds"], learned_properties: &[FOLD], ..Gives::default() }
    }

    fn is_quick(&self) -> bool {
        true
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Split {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let folds = match self {
            Self::Random(dealing) => dealing.deal(input, None)?,
            Self::Stratified(ByCluster { by, dealing }) => {
                dealing.deal(input, Some(&input.categories(by)?))?
            }
            Self::Grouped(ByCluster { by, dealing }) => {
                let clusters = input.categories(by)?.into_iter().map(u64::from);
                dealing.deal_whole(input, clusters.collect(), "cluster")?
            }
            Self::Scaffold(dealing) => dealing.deal_whole(input, scaffolds(input)?, "scaffold")?,
            Self::Column { column } => of_column(input, column)?,
        };
        let (sizes, parted) = (sizes(&folds), Groups::of_repeats(input).parted_by(&folds));
        let columns = [(FOLD, counts(0..sizes.len())), ("rows", counts(sizes.iter().copied()))];
        let report = Report::default()
            .metric("folds", sizes.len())
            .metric("smallest", sizes.iter().copied().min())
            .metric("largest", sizes.iter().copied().max())
            .note_if(parted > 0, || {
                format!(
                    "the repeats of {} lie in several folds, so scores may flatter",
                    count(parted, "molecule")
                )
            })
            .table("folds", batch(sizes.len(), columns));
        let properties = vec![Property::new(FOLD, counts(folds.iter().map(|&fold| fold as usize)))];
        Ok(Output { main: View { properties, ..View::default() }, report, ..Output::default() })
    }
}

fn scaffolds(input: &Input) -> Result<Vec<u64>, StageError> {
    let of_row = |row| match scaffold(&input.molecule(row)) {
        Ok(scaffold) => Either::Left(scaffold),
        Err(error) => Either::Right(RowFault { row, reason: error.to_string() }),
    };
    let (scaffolds, faults): (Vec<u64>, Vec<RowFault>) =
        (0..input.rows()).into_par_iter().partition_map(of_row);
    if faults.is_empty() {
        return Ok(scaffolds);
    }
    let cause = format!("the scaffold of {} cannot be found", count(faults.len(), "molecule"));
    Err(StageError::rows(
        cause,
        "take the input from a `featurize` stage with on_invalid = \"skip\"",
        faults,
    ))
}
