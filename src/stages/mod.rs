//! A file a kind of stage: its parameters, and the glue from tables to algorithms.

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
