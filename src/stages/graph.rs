//! `graph`: an edge between every two molecules that are near each other.

use std::sync::Arc;

use arrow_array::UInt32Array;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster::{singletons, sizes};
use super::contract::{
    BadParameter, Compute, EDGES, Gives, Input, Kind, Output, Reads, Report, Role, Shape, Size,
    Stage, StageError, View,
};
use crate::learn::communities::components;
use crate::learn::neighbors::{self, Edge, PairSample};
use crate::learn::{LearnError, Matrix};
use crate::table::{ArrayRef, RecordBatch, batch, counts, floats};

/// What an edge takes at the peak: as it is found, sorted, made a table and written.
const BYTES_AN_EDGE: f64 = 80.0;
/// What a threshold is taken to give, until the features can be sampled.
const USUAL_EDGES_A_ROW: usize = 60;

/// Joins molecules whose features are near by Euclidean distance, and passes its input on. The edges are exact.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Graph {
    /// Joins every two molecules whose distance is below this.
    #[schemars(extend("exclusiveMinimum" = 0))]
    threshold: Option<f64>,
    /// Joins each molecule to this many nearest others instead.
    #[schemars(range(min = 1))]
    neighbors: Option<usize>,
}

impl Kind for Graph {
    const NAME: &'static str = "graph";

    fn settle(&mut self) -> Result<(), BadParameter> {
        if self.threshold.is_some() == self.neighbors.is_some() {
            let message = "a graph needs either `threshold` or `neighbors`; give one".into();
            return Err(BadParameter { key: "neighbors", message });
        }
        Ok(())
    }
}

impl Stage for Graph {
    fn version(&self) -> u32 {
        2
    }

    fn reads(&self) -> Reads {
        Reads { features: true, ..Reads::default() }
    }

    fn gives(&self) -> Gives {
        Gives { shape: Shape::Graph, tables: &["components", EDGES], ..Gives::default() }
    }

    /// The edges within a threshold are not known yet. They are checked once a sample tells their number.
    fn memory(&self, size: Size) -> f64 {
        let edges_a_row = self.neighbors.unwrap_or(USUAL_EDGES_A_ROW).min(size.rows);
        size.matrix()
            + neighbors::memory_needed(size.rows, size.features, 0)
            + size.rows as f64 * edges_a_row as f64 * BYTES_AN_EDGE
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Graph {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let features = input.matrix()?;
        let edges = match (self.threshold, self.neighbors) {
            (Some(threshold), _) => within(input, &features, threshold)?,
            (_, neighbors) => {
                let k = neighbors.unwrap_or(1).min(input.rows());
                check_memory(k as f64 * input.rows() as f64, "lower `neighbors`")?;
                edge_table(neighbors::nearest_edges(&features, k)?.iter())
            }
        };
        let mut sizes = component_sizes(input.rows(), &edges);
        let report = describe(&sizes, &edges, Report::default().metric("edges", edges.num_rows()))
            .metric("singletons", singletons(&sizes));
        sizes.sort_unstable();
        let alike: Vec<&[usize]> = sizes.chunk_by(|a, b| a == b).collect();
        let columns = [
            ("size", counts(alike.iter().map(|alike| alike[0]))),
            ("components", counts(alike.iter().map(|alike| alike.len()))),
        ];
        let report = report.table("components", batch(alike.len(), columns));
        Ok(Output {
            main: View { edges: Some(edges), ..View::default() },
            report,
            ..Output::default()
        })
    }
}

/// The rows at the two ends of each edge.
pub fn ends(edges: &RecordBatch) -> [&[u32]; 2] {
    [0, 1].map(|end| &edges.column(end).as_primitive::<UInt32Type>().values()[..])
}

pub fn component_sizes(rows: usize, edges: &RecordBatch) -> Vec<usize> {
    let [sources, targets] = ends(edges);
    sizes(&components(rows, sources, targets))
}

/// Adds the metrics of a graph's shape, given the sizes of its components.
pub fn describe(sizes: &[usize], edges: &RecordBatch, report: Report) -> Report {
    report
        .metric("mean_degree", 2.0 * edges.num_rows() as f64 / sizes.iter().sum::<usize>() as f64)
        .metric("components", sizes.len())
        .metric("largest_component", sizes.iter().copied().max())
}

fn check_memory(edges: f64, remedy: &str) -> Result<(), StageError> {
    StageError::check_memory(
        || format!("a graph of about {edges:.1e} edges"),
        edges * BYTES_AN_EDGE,
        remedy,
    )
}

/// The widest search so far of these features.
#[derive(Serialize, Deserialize)]
struct Searched {
    threshold: f64,
    edges: Vec<Edge>,
}

/// One search, at the highest threshold of the sweep that fits in memory, serves all lower ones,
/// now and in later runs.
fn within(input: &Input, features: &Matrix, threshold: f64) -> Result<RecordBatch, StageError> {
    let derived = input.host.of_features();
    let sample = derived.get(&"sample", || (PairSample::draw(features), 8 * features.rows()));
    let check = |threshold| {
        check_memory(sample.edges_within(threshold), "lower `threshold`, or use `neighbors`")
    };
    check(threshold)?;
    let swept = input.host.swept("threshold").into_iter().filter_map(|value| value.as_f64());
    let widest = swept.filter(|&other| check(other).is_ok()).fold(threshold, f64::max);
    let search = || -> Result<Searched, LearnError> {
        if let Some(earlier) =
            derived.stored::<Searched>("edges").filter(|earlier| earlier.threshold >= widest)
        {
            return Ok(earlier);
        }
        tracing::debug!("searching for pairs within {widest}");
        let searched = Searched { threshold: widest, edges: neighbors::within(features, widest)? };
        derived.store("edges", &searched);
        Ok(searched)
    };
    let searched = derived.get(&widest, || {
        let searched = search();
        let bytes = searched.as_ref().map_or(0, |searched| size_of_val(&searched.edges[..]));
        (searched, bytes)
    });
    let edges = &searched.as_ref().as_ref().map_err(Clone::clone)?.edges;
    Ok(edge_table(edges.iter().filter(|edge| edge.distance < threshold)))
}

fn edge_table<'a>(edges: impl Iterator<Item = &'a Edge>) -> RecordBatch {
    let (sources, targets, distances): (Vec<_>, Vec<_>, Vec<_>) =
        edges.map(|edge| (edge.source, edge.target, edge.distance)).collect();
    let rows = |mut rows: Vec<u32>| -> ArrayRef {
        rows.shrink_to_fit();
        Arc::new(UInt32Array::from(rows))
    };
    let count = sources.len();
    batch(
        count,
        [("source", rows(sources)), ("target", rows(targets)), ("distance", floats(distances))],
    )
}
