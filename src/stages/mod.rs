//! A file a kind of stage: its parameters, and the glue from tables to algorithms.
//!
//! # A kind of your own
//!
//! A kind is a struct of parameters that implements [`Kind`](contract::Kind),
//! [`Stage`](contract::Stage) and the trait of one [`Role`](contract::Role). It derives its parsing,
//! its checks and its part of the cache key with `serde` and `schemars` 1. This one is a
//! [`Learner`](contract::Learner), so the model below it fits it again in every fold.
//!
//! ```
//! use moldag::engine::{Engine, Options, Status};
//! use moldag::pipeline::Pipeline;
//! use moldag::stages::Registry;
//! use moldag::stages::contract::{
//!     FeatureFlow, Fitted, Gives, Input, Kind, Learner, Reads, Report, Role, Stage, StageError,
//!     decode_state, encode_state,
//! };
//! use moldag::table::{Features, as_numbers};
//! use schemars::JsonSchema;
//! use serde::{Deserialize, Serialize};
//!
//! /// Scales each feature so that its largest magnitude is `limit`.
//! #[derive(Serialize, Deserialize, JsonSchema)]
//! struct Rescale {
//!     /// The largest magnitude in the training rows.
//!     #[schemars(range(min = 1))]
//!     limit: f64,
//! }
//!
//! impl Kind for Rescale {
//!     const NAME: &'static str = "rescale";
//! }
//!
//! impl Stage for Rescale {
//!     fn version(&self) -> u32 {
//!         1
//!     }
//!
//!     fn reads(&self) -> Reads {
//!         Reads { features: true, ..Reads::default() }
//!     }
//!
//!     fn gives(&self) -> Gives {
//!         Gives { features: FeatureFlow::Learned, ..Gives::default() }
//!     }
//!
//!     fn role(&self) -> Role<'_> {
//!         Role::Learn(self)
//!     }
//! }
//!
//! impl Learner for Rescale {
//!     fn fit(&self, input: &Input) -> Result<Fitted, StageError> {
//!         let mut factors = Vec::new();
//!         for column in input.matrix()?.columns() {
//!             let largest = column.iter().map(|value| value.abs()).fold(0.0, f64::max);
//!             factors.push(if largest > 0.0 { self.limit / largest } else { 0.0 });
//!         }
//!         let report = Report::default().metric("features", factors.len());
//!         Ok(Fitted { state: encode_state(&factors), report })
//!     }
//!
//!     // The result must follow from the state alone, so `limit` is not read here.
//!     fn apply(&self, state: &[u8], input: &Input) -> Result<Features, StageError> {
//!         let factors: Vec<f64> = decode_state(state)?;
//!         let matrix = input.matrix()?;
//!         let scaled = matrix.columns().iter().zip(factors).map(|(column, factor)| {
//!             column.iter().map(|value| value * factor).collect()
//!         });
//!         Ok(Features::new(input.rows(), input.feature_names().zip(scaled)))
//!     }
//! }
//!
//! const PIPELINE: &str = r#"
//!     target = "y"
//!     [stages]
//!     molecules = { kind = "load", path = "data.csv" }
//!     features = { kind = "featurize", input = "molecules", method = "columns", columns = ["x"] }
//!     scaled = { kind = "rescale", input = "features", limit = 10 }
//!     model = { kind = "cv-train", input = "scaled", method = "ridge", folds = 3 }
//! "#;
//!
//! let folder = tempfile::tempdir()?;
//! let rows: String = (0..=20).map(|x| format!("{x},{}\n", 3 * x + 1)).collect();
//! std::fs::write(folder.path().join("data.csv"), format!("x,y\n{rows}"))?;
//!
//! let registry = Registry::default().with::<Rescale>();
//! let pipeline = Pipeline::parse(PIPELINE, &folder.path().join("study.toml"), &[], &registry)?;
//! let options = Options { cache: Some(folder.path().join("cache")), ..Options::default() };
//! let engine = Engine::new(&pipeline, options)?;
//! let results = engine.run(&pipeline.nodes_of("model")?);
//!
//! assert!(results.iter().all(|result| result.status == Status::Ran), "{results:?}");
//! assert!(results[3].metrics["r"].as_f64() > Some(0.99));
//! let scaled = engine.table(pipeline.nodes_of("scaled")?[0], None)?;
//! assert_eq!(as_numbers(&scaled["x"]).unwrap()[..3], [0.0, 0.5, 1.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`cli::main_with`](crate::cli::main_with) gives the whole command line over such a registry.

mod anomalies;
mod cluster;
mod command;
pub mod contract;
mod cv_train;
mod dealing;
mod embed;
mod expression;
mod featurize;
mod filter;
mod ga_select;
mod gamma;
mod graph;
mod invalid;
pub(crate) mod load;
mod prune;
mod registry;
mod split;
mod zscore;

pub(crate) use registry::schema_of;
pub use registry::{KindEntry, Registry};

impl Default for Registry {
    /// The kinds that moldag ships.
    fn default() -> Self {
        Self::empty()
            .with::<load::Load>()
            .with::<filter::Filter>()
            .with::<featurize::Featurize>()
            .with::<prune::Prune>()
            .with::<zscore::Zscore>()
            .with::<gamma::Gamma>()
            .with::<ga_select::GaSelect>()
            .with::<embed::Embed>()
            .with::<graph::Graph>()
            .with::<cluster::Cluster>()
            .with::<split::Split>()
            .with::<cv_train::CvTrain>()
            .with::<anomalies::Anomalies>()
            .with::<command::Command>()
    }
}
