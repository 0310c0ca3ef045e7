//! Leiden's refinement: each community is divided into connected parts, which can then move apart.
//!
//! A node joins the part that gains most. The paper draws the part at random, but at its
//! temperature of 0.01 edges that differs little; the random order of the nodes gives the variety.

use rayon::prelude::*;

use super::graph::Graph;
use super::partition::Partition;
use super::tally::Tally;
use crate::learn::random::Seed;

pub fn refine(graph: &Graph, communities: &Partition, penalty: f64, seed: Seed) -> Partition {
    let members = communities.members();
    let divide = |community: usize| {
        let nodes = members.of(community);
        let first = members.ranks[nodes[0] as usize];
        // Nodes of other communities all get the place past the last.
        let place =
            |node: usize| members.ranks[node].wrapping_sub(first).min(nodes.len() as u32) as usize;
        let parts = grow_parts(
            graph,
            &communities.labels,
            nodes,
            place,
            penalty,
            seed.child(community as u64),
        );
        parts.into_iter().map(move |part| first + part)
    };
    let by_rank: Vec<u32> = (0..communities.count).into_par_iter().flat_map_iter(divide).collect();
    Partition::new(members.ranks.iter().map(|&rank| by_rank[rank as usize]).collect())
}

#[derive(Clone, Copy)]
struct Part {
    volume: f64,
    /// The weight of its edges to the rest of the community.
    cut: f64,
}

/// The part of each of one community's `nodes`, named by the `place` among them of its founder.
///
/// Only a node that is still alone moves, and only to a neighbour's part, so parts stay connected.
fn grow_parts(
    graph: &Graph,
    communities: &[u32],
    nodes: &[u32],
    place: impl Fn(usize) -> usize,
    penalty: f64,
    seed: Seed,
) -> Vec<u32> {
    let outside = nodes.len();
    if outside == 1 {
        return vec![0];
    }
    let alone = |node: usize| Part {
        volume: graph.volumes[node],
        cut: f64::from(graph.weight_within(node, communities)),
    };
    let mut parts: Vec<Part> = nodes.iter().map(|&node| alone(node as usize)).collect();
    let total: f64 = parts.iter().map(|part| part.volume).sum();
    let well_connected = |part: Part| part.cut >= penalty * part.volume * (total - part.volume);

    let mut labels: Vec<u32> = (0..=outside as u32).collect();
    let mut order: Vec<usize> = (0..outside).collect();
    seed.rng().shuffle(&mut order);
    let (mut joined, mut tally) = (vec![false; outside], Tally::new(outside + 1));
    for index in order {
        let own = parts[index];
        if joined[index] || !well_connected(own) {
            continue;
        }
        tally.add(graph, nodes[index] as usize, |neighbor| labels[place(neighbor)]);
        let (mut best, mut best_gain) = (None, 0.0);
        tally.drain(|label, weight| {
            let Some(&part) = parts.get(label) else { return };
            let gain = f64::from(weight) - penalty * own.volume * part.volume;
            if gain > best_gain && well_connected(part) {
                (best, best_gain) = (Some((label, f64::from(weight))), gain);
            }
        });
        if let Some((label, weight)) = best {
            (labels[index], joined[label]) = (label as u32, true);
            parts[label].volume += own.volume;
            parts[label].cut += own.cut - 2.0 * weight;
        }
    }
    labels.truncate(outside);
    labels
}
