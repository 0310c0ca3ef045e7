//! Adjacency lists, their contraction, and modularity.

use rayon::prelude::*;

use super::partition::{Partition, starts};
use super::tally::Tally;

/// The parts that one task contracts.
const PARTS_PER_TASK: usize = 64;

/// An undirected graph, in which each edge is listed at both ends.
pub struct Graph {
    starts: Vec<usize>,
    neighbors: Vec<u32>,
    /// In a contracted graph, how many original edges each edge stands for.
    weights: Option<Vec<u32>>,
    /// For each node, the sum of the degrees of the original nodes in it. These are whole numbers,
    /// so their sums are exact in any order.
    pub(super) volumes: Vec<f64>,
}

impl Graph {
    /// Takes each edge once, with no loops.
    ///
    /// # Panics
    /// If `sources` and `targets` differ in length, or name a node that is not below `nodes`.
    pub fn new(nodes: usize, sources: &[u32], targets: &[u32]) -> Self {
        assert_eq!(sources.len(), targets.len(), "each edge has a source and a target");
        let starts = starts(nodes, sources.iter().chain(targets));
        let (mut next, mut neighbors) = (starts.clone(), vec![0; 2 * sources.len()]);
        for (&source, &target) in sources.iter().zip(targets) {
            for (node, neighbor) in [(source, target), (target, source)] {
                neighbors[next[node as usize]] = neighbor;
                next[node as usize] += 1;
            }
        }
        let volumes = starts.windows(2).map(|ends| (ends[1] - ends[0]) as f64).collect();
        Self { starts, neighbors, weights: None, volumes }
    }

    /// The number of edges at `node`.
    pub fn degree(&self, node: usize) -> usize {
        self.neighbors(node).len()
    }

    pub(super) fn nodes(&self) -> usize {
        self.volumes.len()
    }

    /// Twice the number of original edges.
    pub(super) fn volume(&self) -> f64 {
        self.volumes.iter().sum()
    }

    /// The volume under each label, all of which are less than `count`.
    pub(super) fn volumes_by(&self, labels: &[u32], count: usize) -> Vec<f64> {
        let mut volumes = vec![0.0; count];
        labels
            .iter()
            .zip(&self.volumes)
            .for_each(|(&label, volume)| volumes[label as usize] += volume);
        volumes
    }

    pub(super) fn neighbors(&self, node: usize) -> &[u32] {
        &self.neighbors[self.starts[node]..self.starts[node + 1]]
    }

    /// Visits each neighbour of `node` with the weight of the edge to it.
    #[inline(always)]
    pub(super) fn for_each_edge(&self, node: usize, mut visit: impl FnMut(usize, u32)) {
        let neighbors = self.neighbors(node).iter().map(|&neighbor| neighbor as usize);
        match &self.weights {
            None => neighbors.for_each(|neighbor| visit(neighbor, 1)),
            Some(weights) => neighbors
                .zip(&weights[self.starts[node]..])
                .for_each(|(neighbor, &weight)| visit(neighbor, weight)),
        }
    }

    /// The weight of the edges from `node` to nodes with its own label.
    pub(super) fn weight_within(&self, node: usize, labels: &[u32]) -> u32 {
        let (own, mut sum) = (labels[node], 0);
        self.for_each_edge(node, |neighbor, weight| {
            sum += weight * u32::from(labels[neighbor] == own)
        });
        sum
    }

    /// The graph with a node for each part. Edges within a part affect no later choice, so they
    /// count only in its volume.
    pub(super) fn contract(&self, parts: &Partition) -> Self {
        let (members, labels) = (parts.members(), &parts.labels[..]);
        let contract_from = |tally: &mut Tally, first: usize| {
            let (mut ends, mut neighbors, mut weights) = (Vec::new(), Vec::new(), Vec::new());
            for part in first..parts.count.min(first + PARTS_PER_TASK) {
                for &node in members.of(part) {
                    tally.add(self, node as usize, |neighbor| labels[neighbor]);
                }
                tally.drain(|other, weight| {
                    if other != part {
                        neighbors.push(other as u32);
                        weights.push(weight);
                    }
                });
                ends.push(neighbors.len());
            }
            (ends, neighbors, weights)
        };
        let firsts = (0..parts.count).into_par_iter().step_by(PARTS_PER_TASK);
        let pieces: Vec<_> = firsts.map_init(|| Tally::new(parts.count), contract_from).collect();

        let size = pieces.iter().map(|(_, neighbors, _)| neighbors.len()).sum();
        let (mut starts, mut neighbors, mut weights) =
            (vec![0], Vec::with_capacity(size), Vec::with_capacity(size));
        for (ends, more_neighbors, more_weights) in pieces {
            starts.extend(ends.iter().map(|end| neighbors.len() + end));
            neighbors.extend(more_neighbors);
            weights.extend(more_weights);
        }
        Self {
            starts,
            neighbors,
            weights: Some(weights),
            volumes: self.volumes_by(labels, parts.count),
        }
    }
}

/// The share of edges within communities, less `resolution` times the share that chance would put
/// there (Newman and Girvan 2004; Reichardt and Bornholdt 2006). NaN without edges.
pub fn modularity(graph: &Graph, labels: &[u32], resolution: f64) -> f64 {
    assert_eq!(labels.len(), graph.nodes(), "each node has a label");
    let within: u64 = (0..graph.nodes())
        .into_par_iter()
        .map(|node| u64::from(graph.weight_within(node, labels)))
        .sum();
    let count = labels.iter().max().map_or(0, |&last| last as usize + 1);
    let squares: f64 = graph.volumes_by(labels, count).iter().map(|volume| volume * volume).sum();
    let total = graph.volume();
    (within as f64 - resolution * squares / total) / total
}
