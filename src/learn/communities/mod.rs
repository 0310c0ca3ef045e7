//! Clusters of the nodes of an undirected, unweighted graph.
//!
//! Labels are numbered from 0 in order of first appearance. Work is shared between threads only
//! where its parts are independent, so the number of threads never changes a result.

mod components;
mod graph;
mod layout;
mod moving;
mod partition;
mod refinement;
mod tally;
#[cfg(test)]
mod tests;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::random::Seed;
pub use components::components;
pub use graph::{Graph, modularity};
pub(crate) use layout::layout;
use moving::move_nodes;
use partition::Partition;
use refinement::refine;

const LEIDEN_ATTEMPTS: u64 = 4;

/// Communities of high modularity: more edges lie within them than chance would put there.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommunityParams {
    /// Higher values give more and smaller communities; 1 is ordinary modularity.
    #[schemars(extend("exclusiveMinimum" = 0), range(max = 1_000_000))]
    pub resolution: f64,
    /// The level of the hierarchy, from 1, the finest; if left out or past the last, the last.
    #[schemars(range(min = 1))]
    pub level: Option<usize>,
}

impl Default for CommunityParams {
    fn default() -> Self {
        Self { resolution: 1.0, level: None }
    }
}

/// One level of a hierarchy in which each level merges communities of the one before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Communities {
    /// Each node's community.
    pub labels: Vec<u32>,
    /// How many levels there are to choose from; at least 1.
    pub levels: usize,
}

/// The Louvain method (Blondel, Guillaume, Lambiotte and Lefebvre 2008).
pub fn louvain(params: &CommunityParams, graph: &Graph, seed: Seed) -> Communities {
    let singletons = Partition::singletons(graph.nodes());
    Hierarchy::build(graph, singletons, params.resolution, Method::Louvain, seed)
        .choose(params.level)
}

/// The Leiden method (Traag, Waltman and van Eck 2019), whose communities are connected.
///
/// The levels are the refined partitions of the last iteration, so the first is much finer than
/// Louvain's first.
pub fn leiden(params: &CommunityParams, graph: &Graph, seed: Seed) -> Communities {
    let iterate = |graph: &Graph, start: Partition, iterations: u64, seed: Seed| {
        (0..iterations).fold(Hierarchy(vec![start]), |last, iteration| {
            let (start, seed) = (last.flatten(usize::MAX), seed.child(iteration));
            Hierarchy::build(graph, start, params.resolution, Method::Leiden, seed)
        })
    };
    let first = iterate(graph, Partition::singletons(graph.nodes()), 1, seed.child(0));

    // Iterating cannot undo a poor choice among the largest communities, but starting again can, and
    // on the graph of the finest parts that costs little.
    let parts = first.flatten(1);
    let small = graph.contract(&parts);
    let search = |attempt: u64| {
        let start = match attempt {
            0 => first.flatten(usize::MAX).contract(&parts),
            _ => Partition::singletons(parts.count),
        };
        let found = iterate(&small, start, 3, seed.child(1).child(attempt)).flatten(usize::MAX);
        (modularity(&small, &found.labels, params.resolution), found)
    };
    let attempts: Vec<_> = (0..LEIDEN_ATTEMPTS).into_par_iter().map(search).collect();
    let best = attempts.iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("an attempt");
    iterate(graph, parts.merge(&best.1), 2, seed.child(2)).choose(params.level)
}

#[derive(Clone, Copy)]
enum Method {
    Louvain,
    Leiden,
}

/// A partition of the nodes, then a partition of its parts, and so on. Never empty.
struct Hierarchy(Vec<Partition>);

impl Hierarchy {
    /// Moves nodes between `communities` and contracts the graph, in turn, until nothing changes.
    fn build(
        graph: &Graph,
        mut communities: Partition,
        resolution: f64,
        method: Method,
        seed: Seed,
    ) -> Self {
        // Joining two sets of nodes gains the edges between them, less this times both volumes.
        let penalty = resolution / graph.volume().max(1.0);
        let (mut levels, mut contracted) = (Vec::new(), None);
        for step in 0.. {
            let graph = contracted.as_ref().unwrap_or(graph);
            let seed = seed.child(step);
            let moved = move_nodes(graph, &mut communities, penalty, seed.child(0));
            let parts = match method {
                Method::Louvain => communities.clone(),
                Method::Leiden => refine(graph, &communities, penalty, seed.child(1)),
            };
            if parts.count < graph.nodes() {
                communities = communities.contract(&parts);
                contracted = Some(graph.contract(&parts));
                levels.push(parts);
            } else if !moved {
                break;
            }
        }
        if levels.is_empty() {
            levels.push(Partition::singletons(graph.nodes()));
        }
        Self(levels)
    }

    /// The partition of the nodes at `level`, counted from 1.
    fn flatten(&self, level: usize) -> Partition {
        self.0.iter().take(level).skip(1).fold(self.0[0].clone(), Partition::merge)
    }

    fn choose(&self, level: Option<usize>) -> Communities {
        Communities {
            labels: self.flatten(level.unwrap_or(usize::MAX)).labels,
            levels: self.0.len(),
        }
    }
}
