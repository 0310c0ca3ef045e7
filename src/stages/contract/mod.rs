//! What a stage kind promises the engine, and what it is given in return.
//!
//! [`crate::stages`] has an example of a whole kind.

mod error;
mod files;
mod host;
mod input;
mod output;

use std::ops::Range;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use error::{RowFault, StageError};
pub use files::{Contents, Files};
pub use host::{Derived, Host};
pub use input::Input;
pub use output::{Fitted, Output, Property, Report, View, decode_state, encode_state};

use crate::learn::{ColumnMap, Matrix, Subset};
use crate::table::Features;

/// For a parameter's key, the folder that paths in its value are relative to. An including file or a
/// `--set` can give one stage's parameters different folders.
pub type FolderOf<'a> = &'a dyn Fn(&str) -> PathBuf;

/// A kind of stage. The implementing struct is its parameters: the one source for parsing,
/// defaults, ranges, the cache key and the reference page.
pub trait Kind: Stage + Serialize + DeserializeOwned + JsonSchema + 'static {
    /// As written after `kind =`.
    const NAME: &'static str;
    /// Whether it has the key `input`. A kind without one must give ids.
    const TAKES_INPUT: bool = true;
    /// Whether it has the key `target`, and so may call [`Input::target`].
    const TAKES_TARGET: bool = false;
    /// Its parameters that name other stages.
    const LINKS: &'static [Link] = &[];
    /// Whether its methods' parameters may be `{ tune = ... }`. It is then given a table `tune` of them.
    const TUNES: bool = false;

    /// Is told where its parameters were written, before `settle`.
    fn locate(&mut self, _folder_of: FolderOf) {}

    /// Checks what the schema cannot, and fills in defaults that depend on other parameters.
    fn settle(&mut self) -> Result<(), BadParameter> {
        Ok(())
    }
}

/// A parameter that names another stage, from which the engine borrows one property, matched by id.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The name of the parameter.
    pub key: &'static str,
    /// The property that is borrowed.
    pub property: &'static str,
    /// The kind that the other stage must be of.
    pub kind: &'static str,
    /// Whether its features are borrowed too, in place of the input's.
    pub features: bool,
}

impl Link {
    /// The name under which the stage reads the property.
    pub fn name(&self) -> String {
        format!("{}.{}", self.key, self.property)
    }
}

/// What a table holds besides molecules. Only a stage directly below can use it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shape {
    /// Nothing more.
    #[default]
    Molecules,
    /// Edges between them.
    Graph,
    /// A model's held-out predictions.
    Predictions,
}

/// The name under which a graph's edges are exported.
pub const EDGES: &str = "edges";

/// A parameter that cannot be used; the message gives the cause and the remedy.
#[derive(Debug)]
pub struct BadParameter {
    /// The parameter at which the error points.
    pub key: &'static str,
    /// The cause, and then the remedy.
    pub message: String,
}

/// A stage with all its parameters known.
///
/// Its result must follow from its parameters and from what it [`reads`](Stage::reads), bit for
/// bit, on any number of threads.
pub trait Stage: Send + Sync {
    /// Part of the key. Raise it whenever the same input would give another result.
    fn version(&self) -> u32;

    /// The parts of its input that it needs. The target is not listed here.
    fn reads(&self) -> Reads;

    /// The checks for leaks rest on this.
    fn gives(&self) -> Gives;

    /// The trait through which it works, as in `Role::Compute(self)`.
    fn role(&self) -> Role<'_>;

    /// About how many bytes it needs besides its input. By default that is a copy of the input.
    fn memory(&self, size: Size) -> f64 {
        size.matrix() + size.other_bytes
    }

    /// Whether it does little more than read its input, so that a cluster's job would cost more than it does.
    fn is_quick(&self) -> bool {
        false
    }

    /// For a kind that takes a target, whether it does with these parameters.
    fn uses_target(&self) -> bool {
        true
    }

    /// For computed or mapped features, the same columns for new molecules, from the `Output::state`
    /// of its run. Rows at fault are listed, and their values mean nothing.
    fn describe_new(
        &self,
        _state: &[u8],
        _input: &Input,
    ) -> Result<(Features, Vec<RowFault>), StageError> {
        Err(StageError::data(
            "it cannot describe new molecules",
            "predict with a model that does not depend on it",
        ))
    }
}

/// How large a stage's input is.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// The number of molecules.
    pub rows: usize,
    /// Zero unless it reads them.
    pub features: usize,
    /// Of all else that it reads.
    pub other_bytes: f64,
    /// Whether it is only fitted, on a fold's training rows.
    pub in_fold: bool,
}

impl Size {
    /// The bytes of the features.
    pub fn matrix(self) -> f64 {
        8.0 * self.rows as f64 * self.features as f64
    }
}

/// All that a stage is keyed on. It is handed nothing else, so it cannot depend on anything else.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// What the stage directly above must give.
    pub shape: Shape,
    /// Whether it calls [`Input::ids`].
    pub ids: bool,
    /// Whether it needs the molecules' structures.
    pub structures: bool,
    /// Structures too, but an input without them will do.
    pub structures_if_any: bool,
    /// Whether it needs the features.
    pub features: bool,
    /// Features too, but an input without them will do.
    pub features_if_any: bool,
    /// The properties that it needs, by name.
    pub properties: Vec<String>,
    /// Whether it is handed every property.
    pub all_properties: bool,
    /// Properties too, if the stage directly above has made them.
    pub properties_if_new: &'static [&'static str],
    /// Names that may each be `id`, a property or a feature.
    pub columns: Vec<String>,
    /// Whether it draws random numbers.
    pub seed: bool,
    /// The files whose contents [`Input::files`] gives, in this order.
    pub files: Vec<Files>,
    /// Parameters left out of the key of its scratch store.
    pub scratch_ignores: &'static [&'static str],
}

/// What a stage gives, as far as is known before it runs.
#[derive(Clone, Debug, Default)]
pub struct Gives {
    /// What its table holds besides molecules.
    pub shape: Shape,
    /// Where its features come from.
    pub features: FeatureFlow,
    /// Other tables of molecules, which later stages can take as input.
    pub views: &'static [&'static str],
    /// Other tables that are only for reading.
    pub tables: &'static [&'static str],
    /// Those `tables` whose column `row` counts the input's rows from 1. The engine puts each row's
    /// id in front when it is read, so the stage need not be keyed on ids.
    pub row_tables: &'static [&'static str],
    /// New properties whose value for one row depends on other rows.
    pub learned_properties: &'static [&'static str],
    /// The same, for properties that only its `views` have.
    pub view_properties: &'static [&'static str],
}

/// Where the features of a stage's output come from, which decides what a fold must do again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FeatureFlow {
    /// The input's features go on, if it has any.
    #[default]
    Passed,
    /// New features, each row's from that molecule alone.
    Computed,
    /// The same, but from its features too, so it runs again in each fold where those were learned.
    Mapped,
    /// New features from a [`Learner`], which can be fitted again in each fold.
    Learned,
    /// New features learned from all rows at once, with no way to apply them to others.
    LearnedOnce,
    /// New features of which no one has said whether they were learned.
    Undeclared,
}

/// How the engine runs a stage.
pub enum Role<'a> {
    /// Once, on all rows.
    Compute(&'a dyn Compute),
    /// Once, a block of rows at a time.
    Stream(&'a dyn Stream),
    /// Fitted and then applied, and again in each fold of a model below.
    Learn(&'a dyn Learner),
    /// Once for each fold, and then pooled.
    Validate(&'a dyn Model),
}

/// A stage that runs once, on all rows.
pub trait Compute {
    /// Does all of the stage's work.
    fn run(&self, input: &Input) -> Result<Output, StageError>;
}

/// A stage that runs once, on all rows, and whose features need never be in memory all at once.
pub trait Stream {
    /// Writes to `sink` once, a row for each row that its output keeps.
    fn run(&self, input: &Input, sink: &mut dyn FeatureSink) -> Result<Output, StageError>;
}

/// The features of a range of rows.
pub struct Block {
    /// How many of the rows it keeps.
    pub rows: usize,
    /// One for each feature, with a value for each kept row.
    pub columns: Vec<Vec<f64>>,
    /// What else the stage needs to know of them, in a form of its own.
    pub findings: Vec<u8>,
}

/// Computes the [`Block`] of a range of rows, on any thread.
pub type MakeBlock<'a> = &'a (dyn Fn(Range<usize>) -> Result<Block, StageError> + Sync);

/// Where a [`Stream`] puts its features.
pub trait FeatureSink {
    /// Stores the blocks of ranges that cover `0..rows`, and gives their findings in order. The values
    /// must not depend on where the ranges are cut, and other machines may have made some of them.
    fn write(
        &mut self,
        names: &[String],
        rows: usize,
        make: MakeBlock,
    ) -> Result<Vec<Vec<u8>>, StageError>;
}

/// A stage that learns from data. Above a model, the engine fits it again in every fold.
pub trait Learner {
    /// In a fold, the input holds only the training rows.
    fn fit(&self, input: &Input) -> Result<Fitted, StageError>;

    /// Transforms any rows, each on its own. The input has no target and no files. The result must
    /// follow from `state` and not from the parameters: two fits with equal states count as the same.
    fn apply(&self, state: &[u8], input: &Input) -> Result<Features, StageError>;

    /// The same as `apply`, if that keeps every feature and changes each value on its own. A fold
    /// then needs no transformed copy of the matrix.
    fn column_map(&self, _state: &[u8]) -> Result<Option<Box<ColumnMap>>, StageError> {
        Ok(None)
    }

    /// How many missing values `apply` would fill in these rows. Models report it for held-out rows.
    fn fills(&self, _state: &[u8], _rows: &Subset) -> Result<usize, StageError> {
        Ok(0)
    }

    /// Whether `apply` only chooses among the features, and so needs no memory of its own.
    fn shares_columns(&self) -> bool {
        false
    }

    /// Whether applying costs more than reading the result from the cache.
    fn stores_output(&self) -> bool {
        false
    }
}

/// A stage that is scored on held-out rows. The engine runs and caches each fold on its own.
pub trait Model: Sync {
    /// Whether learners above it are fitted again in each fold.
    fn refits(&self) -> bool;

    /// Each row's fold, numbered from 0 without gaps. The input has no features.
    fn assign_folds(&self, input: &Input) -> Result<Vec<u32>, StageError>;

    /// Predicts the held-out rows. The input has the features of all rows, and no target or structures.
    fn run_fold(&self, input: &Input, fold: &Fold) -> Result<FoldResult, StageError>;

    /// What can be told of its work without its input.
    fn outline(&self) -> Outline;

    /// Fits on all rows, and gives what `predict` needs.
    fn fit(&self, input: &Input) -> Result<Vec<u8>, StageError>;

    /// Reads a state from `fit`. The result takes finite features of new molecules.
    fn predictor(&self, state: &[u8]) -> Result<Predictor, StageError>;

    /// Whether a fit can be written out for a person to read, as rules or a formula.
    fn is_explainable(&self) -> bool;

    /// Fits on all rows and writes the model out. Called only if it `is_explainable`.
    fn explain(&self, input: &Input) -> Result<String, StageError>;

    /// Scores the folds together, and adds the properties `fold`, `observed` and `predicted`. The
    /// input has no features.
    fn pool(
        &self,
        input: &Input,
        folds: &[u32],
        results: &[FoldResult],
    ) -> Result<Output, StageError>;
}

/// A fitted model, from features to predictions.
pub type Predictor = Box<dyn Fn(&Matrix) -> Prediction + Send + Sync>;

/// A model's work, as `moldag plan` counts it.
pub struct Outline {
    /// Unknown if they come from another stage.
    pub folds: Option<u32>,
    /// Equal for models that divide the same rows alike.
    pub dealing: String,
    /// About how many models each fold trains.
    pub fits_a_fold: usize,
}

/// One division of the rows. It holds no label of a held-out row.
pub struct Fold<'a> {
    /// Which fold is held out, from 0.
    pub number: u32,
    /// The fold of every row.
    pub assignment: &'a [u32],
    /// The rows to learn from.
    pub training: Vec<u32>,
    /// The rows to predict.
    pub held_out: Vec<u32>,
    /// The labels of the training rows.
    pub target: Vec<f64>,
}

/// What one fold hands to [`Model::pool`].
pub struct FoldResult {
    /// For the held-out rows.
    pub prediction: Prediction,
    /// What there is to tell of this fold's fit.
    pub report: Report,
}

/// A value for each row, in the target's unit.
pub struct Prediction {
    /// The predictions; for an ensemble, the mean of its members.
    pub values: Vec<f64>,
    /// The standard deviation between the members of an ensemble.
    pub spread: Option<Vec<f64>>,
}
