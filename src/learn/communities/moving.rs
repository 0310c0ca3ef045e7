//! Local moving: each node goes to the community where it adds most to modularity.
//!
//! After the first round, only nodes whose neighbours have moved are visited (Ozaki, Tezuka and
//! Inaba 2016; Leiden's "fast local move"). Each move depends on the last, so one thread does it.

use super::graph::Graph;
use super::partition::Partition;
use super::tally::Tally;
use crate::learn::random::Seed;

/// Keeps the time linear where a slow wave of moves would wake a hub again and again.
const MAX_ROUNDS: usize = 64;

/// A move must gain this share of the node's volume, so that rounding cannot cause a cycle.
const MARGIN: f64 = 1e-12;

/// Improves `communities`, and tells whether any node moved.
pub fn move_nodes(graph: &Graph, communities: &mut Partition, penalty: f64, seed: Seed) -> bool {
    let nodes = graph.nodes();
    let mut labels = std::mem::take(&mut communities.labels);
    let mut volumes = graph.volumes_by(&labels, nodes);
    let mut unused: Vec<usize> = (communities.count..nodes).collect();
    let mut queue: Vec<u32> = (0..nodes as u32).collect();
    seed.rng().shuffle(&mut queue);
    let (mut queued, mut tally, mut moved) = (vec![true; nodes], Tally::new(nodes), false);

    for _ in 0..MAX_ROUNDS {
        for node in std::mem::take(&mut queue) {
            let node = node as usize;
            queued[node] = false;
            let (own, volume) = (labels[node] as usize, graph.volumes[node]);
            tally.add(graph, node, |neighbor| labels[neighbor]);
            volumes[own] -= volume;
            let cost = penalty * volume;
            let (mut best, mut best_gain) =
                (own, tally.get(own) - cost * volumes[own] + MARGIN * volume);
            tally.drain(|community, weight| {
                let gain = f64::from(weight) - cost * volumes[community];
                if gain > best_gain {
                    (best, best_gain) = (community, gain);
                }
            });
            // A community of its own gains 0.
            if best_gain < 0.0 {
                best = unused.pop().unwrap_or(best);
            }
            volumes[best] += volume;
            if best == own {
                continue;
            }
            (labels[node], moved) = (best as u32, true);
            if volumes[own] == 0.0 {
                unused.push(own);
            }
            for &neighbor in graph.neighbors(node) {
                if !queued[neighbor as usize] & (labels[neighbor as usize] != best as u32) {
                    queued[neighbor as usize] = true;
                    queue.push(neighbor);
                }
            }
        }
    }
    *communities = Partition::new(labels);
    moved
}
