//! `cluster`: groups of similar molecules, and one molecule to stand for each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    Compute, Gives, Input, Kind, Output, Property, Reads, Report, Role, Stage, StageError, View,
};
use crate::learn::clustering::Clustering;
use crate::learn::clustering::kmeans::{KmeansParams, kmeans};
use crate::learn::clustering::leader::{LeaderParams, leader};
use crate::table::{batch, counts, texts};

/// Adds the property `cluster`, and passes its input on. `STAGE.leaders` is an input with one molecule for each cluster.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Cluster {
    /// Each row in turn joins the first leader within the threshold, or else leads a new cluster.
    Leader(LeaderParams),
    /// k-means. A cluster's leader is the molecule nearest to its centre.
    Kmeans(KmeansParams),
}

impl Kind for Cluster {
    const NAME: &'static str = "cluster";
}

impl Stage for Cluster {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        Reads {
            ids: true,
            features: true,
            seed: matches!(self, Self::Kmeans(_)),
            ..Reads::default()
        }
    }

    fn gives(&self) -> Gives {
        Gives {
            views: &["leaders"],
            tables: &["summary"],
            learned_properties: &["cluster"],
            view_properties: &["size"],
            ..Gives::default()
        }
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Cluster {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let (features, progress) = (input.matrix()?, input.host.progress());
        let Clustering { labels, leaders, inertia } = match self {
            Self::Leader(params) => leader(params, &features, progress)?,
            Self::Kmeans(params) => kmeans(params, &features, input.seed(), progress)?,
        };
        let label = |&row: &u32| labels[row as usize] as usize;
        let mut sizes = vec![0; leaders.len()];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);

        let summary = [
            ("cluster", counts(0..sizes.len())),
            ("size", counts(sizes.iter().copied())),
            ("leader", texts(leaders.iter().map(|&row| input.ids().value(row as usize)))),
        ];
        let mut report = Report::default()
            .metric("clusters", sizes.len())
            .metric("largest", sizes.iter().copied().max())
            .metric("singletons", sizes.iter().filter(|&&size| size == 1).count())
            .table("summary", batch(sizes.len(), summary));
        if let Some(inertia) = inertia {
            report = report.metric("inertia", inertia);
        }

        let mut rows = leaders;
        rows.sort_unstable();
        let properties = vec![
            Property::new("cluster", counts(rows.iter().map(label))),
            Property::new("size", counts(rows.iter().map(|row| sizes[label(row)]))),
        ];
        let main = View {
            properties: vec![Property::new(
                "cluster",
                counts(labels.iter().map(|&label| label as usize)),
            )],
            ..View::default()
        };
        Ok(Output {
            main,
            views: vec![("leaders", View { rows: Some(rows), properties, ..View::default() })],
            report,
            state: None,
        })
    }
}
