//! What is done to a molecule's graph before it is described.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::{Graph, Link};
use super::perception;

/// What is described of a salt or mixture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fragments {
    /// The whole of it.
    #[default]
    All,
    /// The fragment with the most atoms other than hydrogen.
    Largest,
}

/// The order of the atoms, on which a few descriptors depend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AtomOrder {
    /// One that no spelling of the molecule changes.
    #[default]
    Canonical,
    /// That of the SMILES, as in Mordred itself.
    AsWritten,
}

impl Fragments {
    /// The largest fragment has the most atoms other than hydrogen, and then the most mass.
    pub(super) fn keep(self, graph: Graph) -> Graph {
        if self == Self::All {
            return graph;
        }
        let fragments = graph.fragments();
        let mut sizes = vec![(0, 0); fragments.iter().max().map_or(0, |last| last + 1)];
        if sizes.len() < 2 {
            return graph;
        }
        for (atom, &fragment) in graph.atoms.iter().zip(&fragments) {
            sizes[fragment].0 += usize::from(atom.number != 1);
            sizes[fragment].1 += atom.mass().round() as usize + usize::from(atom.hydrogens);
        }
        // The canonical order settles a tie between isomers.
        let ordered = perception::canonical_order(&graph).into_iter().map(|atom| fragments[atom]);
        let largest = ordered.max_by_key(|&fragment| sizes[fragment]);
        let kept = (0..graph.size()).filter(|&atom| Some(fragments[atom]) == largest);
        let kept: Vec<usize> = kept.collect();
        graph.select(&kept)
    }
}

impl AtomOrder {
    pub(super) fn arrange(self, graph: Graph) -> Graph {
        match self {
            Self::AsWritten => graph,
            Self::Canonical => {
                let order = writing_order(&graph, &perception::canonical_order(&graph));
                graph.select(&order).sorted()
            }
        }
    }
}

/// The atoms as a canonical SMILES would list them: depth first from the lowest rank, side chains
/// before rings, and multiple bonds first within a ring. Mordred's values depend on the order, and
/// this one keeps them nearest to those that it gives for SMILES as programs write them.
fn writing_order(graph: &Graph, by_rank: &[usize]) -> Vec<usize> {
    let (mut ranks, mut is_written) = (vec![0; graph.size()], vec![false; graph.size()]);
    by_rank.iter().enumerate().for_each(|(rank, &atom)| ranks[atom] = rank);
    let (mut order, mut pending) =
        (Vec::with_capacity(graph.size()), Vec::from_iter(by_rank.iter().rev().copied()));
    let mut next = Vec::new();
    while let Some(atom) = pending.pop() {
        if !std::mem::replace(&mut is_written[atom], true) {
            order.push(atom);
            next.extend(graph.links(atom).iter().filter(|link| !is_written[link.atom]));
            next.sort_unstable_by_key(|link: &Link| {
                (
                    graph.bonds[link.bond].in_ring.then_some(Reverse(link.order.code())),
                    ranks[link.atom],
                )
            });
            pending.extend(next.drain(..).rev().map(|link| link.atom));
        }
    }
    order
}
