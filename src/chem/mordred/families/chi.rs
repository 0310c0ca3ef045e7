//! Kier and Hall's connectivity indices: sums over every connected set of up to seven bonds.

use std::ops::Range;

use super::Analysis;
use crate::chem::graph::Graph;
use crate::chem::mordred::budget::Budget;
use crate::chem::mordred::weights::{SIGMA_ELECTRONS, VALENCE_ELECTRONS};

const GAP: &str = "it has too many subgraphs to list, so Chi is missing";
const MAX_BONDS: usize = 7;

// Shapes: with a ring; branched with no atom of two bonds; branched otherwise; unbranched.
const CHAIN: usize = 0;
const CLUSTER: usize = 1;
const PATH_CLUSTER: usize = 2;
const PATH: usize = 3;

/// Shape, number of bonds, property, and whether it is a mean.
type Column = (usize, usize, usize, bool);

fn columns() -> impl Iterator<Item = Column> {
    const ORDERS: [Range<usize>; 4] = [3..8, 3..7, 4..7, 0..8];
    (0..4).flat_map(|shape| {
        (0..2).flat_map(move |property| {
            let means = [false, true].into_iter().filter(move |&mean| !mean || shape == PATH);
            means.flat_map(move |mean| {
                ORDERS[shape].clone().map(move |order| (shape, order, property, mean))
            })
        })
    })
}

pub fn names() -> Vec<String> {
    let name = |(shape, order, property, mean): Column| {
        let (shape, property) = (["ch", "c", "pc", "p"][shape], ["d", "dv"][property]);
        format!("{}X{shape}-{order}{property}", if mean { "A" } else { "" })
    };
    columns().map(name).collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    // An atom without electrons gives an infinite term, so what it enters is missing.
    let terms = molecule
        .weights()
        .iter()
        .map(|weights| [SIGMA_ELECTRONS, VALENCE_ELECTRONS].map(|p| 1.0 / weights[p].sqrt()));
    let terms: Vec<[f64; 2]> = terms.collect();
    let Some(sums) = molecule.search(GAP, |budget| Search::new(molecule, &terms, budget).run())
    else {
        return;
    };
    for (cell, (shape, order, property, mean)) in row.iter_mut().zip(columns()) {
        let sum = &sums[order][shape];
        *cell = if mean { sum.terms[property] / sum.sets } else { sum.terms[property] };
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    terms: [f64; 2],
    sets: f64,
}

/// A connected set of bonds.
#[derive(Clone, Copy)]
struct Subgraph {
    product: [f64; 2],
    bonds: u8,
    /// The number of its atoms that have two of its bonds.
    middles: u8,
    is_branched: bool,
    has_ring: bool,
}

/// Meets each set once: it grows from its first atom, and a bond that one branch has tried is closed to later ones.
struct Search<'a> {
    graph: &'a Graph,
    terms: &'a [[f64; 2]],
    budget: &'a mut Budget,
    /// Whether no new bond may lead to the atom: it is in the set, was an earlier start, or is hydrogen.
    is_closed: Vec<bool>,
    degrees: Vec<u8>,
    /// Bonds that can join the set, each from the end that is in it.
    frontier: Vec<[usize; 2]>,
    sums: [[Sum; 4]; MAX_BONDS + 1],
}

impl<'a> Search<'a> {
    fn new(graph: &'a Graph, terms: &'a [[f64; 2]], budget: &'a mut Budget) -> Self {
        let is_closed = graph.atoms.iter().map(|atom| atom.number == 1).collect();
        let (degrees, frontier) = (vec![0; graph.size()], Vec::with_capacity(32));
        Self { graph, terms, budget, is_closed, degrees, frontier, sums: Default::default() }
    }

    fn run(mut self) -> Option<[[Sum; 4]; MAX_BONDS + 1]> {
        for (start, &product) in self.terms.iter().enumerate() {
            let set =
                Subgraph { product, bonds: 0, middles: 0, is_branched: false, has_ring: false };
            self.record(set);
            if !self.is_closed[start] {
                self.frontier.clear();
                self.enter(start);
                self.grow(set, 0)?;
            }
        }
        Some(self.sums)
    }

    #[inline(always)]
    fn enter(&mut self, atom: usize) {
        self.is_closed[atom] = true;
        for link in self.graph.links(atom) {
            if !self.is_closed[link.atom] {
                self.frontier.push([atom, link.atom]);
            }
        }
    }

    /// Records every larger set that the frontier from `first` on can make of `set`.
    fn grow(&mut self, set: Subgraph, first: usize) -> Option<()> {
        let end = self.frontier.len();
        self.budget.spend(end - first)?;
        for index in first..end {
            let [from, to] = self.frontier[index];
            let degrees = [self.degrees[from], self.degrees[to]];
            let is_new = degrees[1] == 0;
            let factor = if is_new { self.terms[to] } else { [1.0; 2] };
            // Once there is a ring, the degrees tell nothing more.
            let larger = Subgraph {
                product: [0, 1].map(|p| set.product[p] * factor[p]),
                bonds: set.bonds + 1,
                middles: set
                    .middles
                    .wrapping_add((degrees[0] == 1).into())
                    .wrapping_sub((degrees[0] == 2).into()),
                is_branched: set.is_branched | (degrees[0] == 2),
                has_ring: set.has_ring | !is_new,
            };
            self.record(larger);
            if usize::from(larger.bonds) < MAX_BONDS {
                (self.degrees[from], self.degrees[to]) = (degrees[0] + 1, degrees[1] + 1);
                if is_new {
                    self.enter(to);
                }
                if index + 1 < self.frontier.len() {
                    self.grow(larger, index + 1)?;
                }
                self.frontier.truncate(end);
                self.is_closed[to] = !is_new;
                [self.degrees[from], self.degrees[to]] = degrees;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn record(&mut self, set: Subgraph) {
        let branched = if set.middles > 0 { PATH_CLUSTER } else { CLUSTER };
        let open = if set.is_branched { branched } else { PATH };
        let sum = &mut self.sums[usize::from(set.bonds)][if set.has_ring { CHAIN } else { open }];
        sum.terms = [0, 1].map(|p| sum.terms[p] + set.product[p]);
        sum.sets += 1.0;
    }
}
