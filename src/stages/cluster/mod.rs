//! `cluster`: groups of similar molecules, and one molecule to stand for each.

mod summary;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    Compute, Gives, Input, Kind, Output, Property, Reads, Report, Role, Shape, Size, Stage,
    StageError, View,
};
use super::graph;
use crate::learn::clustering::Clustering;
use crate::learn::clustering::kmeans::{KmeansParams, kmeans};
use crate::learn::clustering::leader::{LeaderParams, leader};
use crate::learn::communities::{self, Communities, CommunityParams, Graph};
use crate::table::{RecordBatch, batch, counts};

/// The property that it adds.
pub const CLUSTER: &str = "cluster";

/// Adds the property `cluster`, and passes its input on. `STAGE.leaders` is an input with one molecule for each cluster.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Cluster {
    /// Each row in turn joins the first leader within the threshold, or else leads a new cluster.
    Leader(LeaderParams),
    /// k-means. A cluster's leader is the molecule nearest to its centre.
    Kmeans(KmeansParams),
    /// Louvain's communities of a `graph`. A cluster's leader is its molecule with the most edges.
    Louvain(CommunityParams),
    /// Leiden's communities of a `graph`: slower than Louvain's, a little better, and always connected.
    Leiden(CommunityParams),
    /// The connected components of a `graph`.
    Components,
}

impl Kind for Cluster {
    const NAME: &'static str = "cluster";
}

impl Cluster {
    fn is_of_graph(&self) -> bool {
        !matches!(self, Self::Leader(_) | Self::Kmeans(_))
    }

    /// The clusters, and what only this method reports.
    fn find(&self, input: &Input) -> Result<(Clustering, Report), StageError> {
        let progress = input.host.progress();
        Ok(match self {
            Self::Leader(params) => {
                (leader(params, &input.matrix()?, progress)?, Report::default())
            }
            Self::Kmeans(params) => {
                (kmeans(params, &input.matrix()?, input.seed(), progress)?, Report::default())
            }
            Self::Louvain(params) => of_graph(input, params.resolution, |graph| {
                communities::louvain(params, graph, input.seed())
            }),
            Self::Leiden(params) => of_graph(input, params.resolution, |graph| {
                communities::leiden(params, graph, input.seed())
            }),
            Self::Components => of_graph(input, 1.0, |_| {
                let [sources, targets] = graph::ends(input.edges());
                Communities {
                    labels: communities::components(input.rows(), sources, targets),
                    levels: 1,
                }
            }),
        })
    }
}

impl Stage for Cluster {
    fn version(&self) -> u32 {
        crate::chem::with_perception(3)
    }

    fn reads(&self) -> Reads {
        Reads {
            shape: if self.is_of_graph() { Shape::Graph } else { Shape::Molecules },
            ids: true,
            features: !self.is_of_graph(),
            structures_if_any: true,
            all_properties: true,
            seed: matches!(self, Self::Kmeans(_) | Self::Louvain(_) | Self::Leiden(_)),
            ..Reads::default()
        }
    }

    fn gives(&self) -> Gives {
        Gives {
            views: &["leaders"],
            tables: if self.is_of_graph() { &["summary", "links"] } else { &["summary"] },
            learned_properties: &[CLUSTER],
            view_properties: &["size"],
            ..Gives::default()
        }
    }

    fn memory(&self, size: Size) -> f64 {
        size.matrix() + 2.0 * size.other_bytes
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Cluster {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let (Clustering { labels, leaders, inertia }, of_method) = self.find(input)?;
        let sizes = sizes(&labels);
        let mut report = Report::default()
            .metric("clusters", sizes.len())
            .metric("largest", sizes.iter().copied().max())
            .metric("singletons", singletons(&sizes))
            .table("summary", summary::table(input, &labels, &sizes, &leaders));
        report.metrics.extend(of_method.metrics);
        report.metrics.extend(inertia.map(|value| ("inertia".into(), value.into())));
        report.tables.extend(of_method.tables);

        let label = |&row: &u32| labels[row as usize] as usize;
        let mut rows = leaders;
        rows.sort_unstable();
        let properties = vec![
            Property::new(CLUSTER, counts(rows.iter().map(label))),
            Property::new("size", counts(rows.iter().map(|row| sizes[label(row)]))),
        ];
        let all = Property::new(CLUSTER, counts(labels.iter().map(|&label| label as usize)));
        Ok(Output {
            main: View { properties: vec![all], ..View::default() },
            views: vec![("leaders", View { rows: Some(rows), properties, ..View::default() })],
            report,
            state: None,
        })
    }
}

/// The number of rows with each label from 0 to the highest.
pub fn sizes(labels: &[u32]) -> Vec<usize> {
    let mut sizes = vec![0; labels.iter().max().map_or(0, |&last| last as usize + 1)];
    labels.iter().for_each(|&label| sizes[label as usize] += 1);
    sizes
}

pub fn singletons(sizes: &[usize]) -> usize {
    sizes.iter().filter(|&&size| size == 1).count()
}

fn of_graph(
    input: &Input,
    resolution: f64,
    find: impl FnOnce(&Graph) -> Communities,
) -> (Clustering, Report) {
    let [sources, targets] = graph::ends(input.edges());
    let graph = Graph::new(input.rows(), sources, targets);
    let Communities { labels, levels } = find(&graph);
    let report = Report::default()
        .metric("modularity", communities::modularity(&graph, &labels, resolution))
        .metric("levels", levels)
        .table("links", links(input.edges(), &labels));
    let components = graph::component_sizes(input.rows(), input.edges());
    let report = graph::describe(&components, input.edges(), report);
    (Clustering { leaders: best_connected(&graph, &labels), labels, inertia: None }, report)
}

/// Each community's first row of those with the most edges. Labels are in order of first appearance.
fn best_connected(graph: &Graph, labels: &[u32]) -> Vec<u32> {
    let mut leaders: Vec<u32> = Vec::new();
    for (row, &label) in (0..).zip(labels) {
        match leaders.get_mut(label as usize) {
            None => leaders.push(row),
            Some(leader) if graph.degree(row as usize) > graph.degree(*leader as usize) => {
                *leader = row
            }
            Some(_) => {}
        }
    }
    leaders
}

/// The graph between the clusters: the number of edges that join each two.
fn links(edges: &RecordBatch, labels: &[u32]) -> RecordBatch {
    let [sources, targets] = graph::ends(edges);
    let across = |(&source, &target): (&u32, &u32)| {
        let (a, b) = (labels[source as usize], labels[target as usize]);
        (a != b).then_some([a.min(b), a.max(b)])
    };
    let mut pairs: Vec<[u32; 2]> = sources.par_iter().zip(targets).filter_map(across).collect();
    pairs.par_sort_unstable();
    let links: Vec<&[[u32; 2]]> = pairs.chunk_by(|a, b| a == b).collect();
    let end = |end: usize| counts(links.iter().map(|like| like[0][end] as usize));
    batch(
        links.len(),
        [
            ("source", end(0)),
            ("target", end(1)),
            ("edges", counts(links.iter().map(|like| like.len()))),
        ],
    )
}
