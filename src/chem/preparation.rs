//! What is done to a molecule's graph before it is described.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::Graph;
use super::perception;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fragments {
    #[default]
    All,
    Largest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AtomOrder {
    #[default]
    Canonical,
    AsWritten,
}

impl Fragments {
    /// The largest fragment has the most atoms other than hydrogen, and then the most mass.
    pub fn keep(self, graph: Graph) -> Graph {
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
    pub fn arrange(self, graph: Graph) -> Graph {
        match self {
            Self::AsWritten => graph,
            Self::Canonical => {
                let order = perception::canonical_order(&graph);
                graph.select(&order).sorted()
            }
        }
    }
}
