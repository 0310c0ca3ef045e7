//! `split`: folds for `cv-train`, by cluster, by scaffold or as a column gives them.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster::{CLUSTER, sizes};
use super::contract::{
    Compute, Gives, Input, Kind, Output, Property, Reads, Report, Role, RowFault, Stage,
    StageError, View,
};
use super::dealing::Groups;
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

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dealing {
    /// The number of folds.
    #[schemars(range(min = 2, max = 10_000))]
    pub folds: u32,
    /// Decides the folds, so that models with different seeds still share them.
    pub split_seed: u64,
    /// Whether repeats of a molecule, however spelled, share a fold. With false a model may be scored on a molecule that it was trained on.
    pub group_repeats: bool,
}

impl Default for Dealing {
    fn default() -> Self {
        Self { folds: 10, split_seed: 0, group_repeats: true }
    }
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
        crate::chem::with_perception(1)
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

impl Dealing {
    /// Each row's fold. Within each of the `strata`, if there are any, the folds are even too.
    pub fn deal(&self, input: &Input, strata: Option<&[u32]>) -> Result<Vec<u32>, StageError> {
        let repeats = self.repeats(input);
        if repeats.count() >= self.folds as usize {
            return Ok(repeats.deal(input.ids(), strata, self.folds, self.split_seed));
        }
        let Self { folds, .. } = self;
        Err(match input.rows() {
            rows if rows < *folds as usize => StageError::data(
                format!(
                    "cross-validation with {folds} folds needs at least {folds} rows, and there are {rows}"
                ),
                "lower `folds`, or load more molecules",
            ),
            rows => StageError::data(
                format!(
                    "repeats of a molecule share a fold, and the {rows} rows hold {} for {folds} folds",
                    count(repeats.count(), "distinct molecule")
                ),
                "lower `folds`, load more molecules, or set group_repeats = false",
            ),
        })
    }

    /// The same, with rows of equal labels kept together.
    fn deal_whole(
        &self,
        input: &Input,
        labels: Vec<u64>,
        noun: &str,
    ) -> Result<Vec<u32>, StageError> {
        let groups = Groups::new(labels.into_iter().map(Some)).joined(&self.repeats(input));
        if groups.count() < self.folds as usize {
            let cause = format!(
                "the rows form {}, too few for {} folds",
                count(groups.count(), noun),
                self.folds
            );
            return Err(StageError::data(cause, "lower `folds`, or choose another method"));
        }
        Ok(groups.deal(input.ids(), None, self.folds, self.split_seed))
    }

    fn repeats(&self, input: &Input) -> std::sync::Arc<Groups> {
        if self.group_repeats {
            Groups::of_repeats(input)
        } else {
            Groups::new(vec![None; input.rows()]).into()
        }
    }
}

/// The folds that a property's values stand for, numbered in the values' order.
pub fn of_column(input: &Input, column: &str) -> Result<Vec<u32>, StageError> {
    const MOST: u32 = 10_000;
    let folds = input.categories(column)?;
    match folds.iter().max().map_or(0, |last| last + 1) {
        2..=MOST => Ok(folds),
        values => Err(StageError::data(
            format!("`{column}` has {} in these rows", count(values as usize, "different value")),
            format!("folds need 2 to {MOST}"),
        )),
    }
}

fn scaffolds(input: &Input) -> Result<Vec<u64>, StageError> {
    let of_row = |row| match scaffold(&input.molecule(row)) {
        Ok(scaffold) => rayon::iter::Either::Left(scaffold),
        Err(error) => rayon::iter::Either::Right(RowFault { row, reason: error.to_string() }),
    };
    let (scaffolds, faults): (Vec<u64>, Vec<RowFault>) =
        (0..input.rows()).into_par_iter().partition_map(of_row);
    if faults.is_empty() {
        return Ok(scaffolds);
    }
    let cause = format!(
        "{} no scaffold",
        count(faults.len(), "molecule") + if faults.len() == 1 { " has" } else { " have" }
    );
    Err(StageError::rows(
        cause,
        "take the input from a `featurize` stage with on_invalid = \"skip\"",
        faults,
    ))
}
