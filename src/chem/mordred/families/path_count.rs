//! The numbers of simple paths of each length, plain and weighted by their bond orders.

use super::{Analysis, listed, numbered};
use crate::chem::graph::Graph;
use crate::chem::mordred::budget::Budget;

const GAP: &str = "it has too many paths to list, so PathCount is missing";
const LONGEST: usize = 10;

pub fn names() -> Vec<String> {
    numbered("MPC", 2..11)
        .chain(listed("TMPC10"))
        .chain(numbered("piPC", 1..11))
        .chain(listed("TpiPC10"))
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let Some(paths) = molecule.search(GAP, |budget| paths(molecule, LONGEST, budget)) else {
        return;
    };
    let total =
        |kind: usize| molecule.size() as f64 + paths.iter().map(|sums| sums[kind]).sum::<f64>();
    let plain = paths[2..].iter().map(|sums| sums[0]).chain([total(0)]);
    let weighted =
        paths[1..].iter().map(|sums| sums[1]).chain([total(1)]).map(|sum| (sum + 1.0).ln());
    row.iter_mut().zip(plain.chain(weighted)).for_each(|(cell, value)| *cell = value);
}

/// By length, up to `longest`: the number of paths without hydrogen, and the sum of their products of bond orders.
pub fn paths(
    graph: &Graph,
    longest: usize,
    budget: &mut Budget,
) -> Option<[[f64; 2]; LONGEST + 1]> {
    let is_open = graph.atoms.iter().map(|atom| atom.number != 1).collect();
    let mut search = Search { graph, longest, is_open, sums: Default::default(), budget };
    for atom in (0..graph.size()).filter(|&atom| graph.atoms[atom].number != 1) {
        search.extend(atom, 1, 1.0)?;
    }
    // Each was found from both ends.
    Some(search.sums.map(|sums| sums.map(|sum| sum / 2.0)))
}

struct Search<'a> {
    graph: &'a Graph,
    longest: usize,
    is_open: Vec<bool>,
    sums: [[f64; 2]; LONGEST + 1],
    budget: &'a mut Budget,
}

impl Search<'_> {
    /// Adds a bond, which makes the path that ends here `length` long.
    fn extend(&mut self, atom: usize, length: usize, product: f64) -> Option<()> {
        self.budget.spend(self.graph.degree(atom))?;
        self.is_open[atom] = false;
        for link in self.graph.links(atom) {
            if self.is_open[link.atom] {
                let product = product * link.order.value();
                self.sums[length] = [self.sums[length][0] + 1.0, self.sums[length][1] + product];
                if length < self.longest && self.graph.degree(link.atom) > 1 {
                    self.extend(link.atom, length + 1, product)?;
                }
            }
        }
        self.is_open[atom] = true;
        Some(())
    }
}
