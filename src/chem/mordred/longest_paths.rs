//! The longest simple path between every two atoms of a connected molecule.
//!
//! Such a path crosses each cut atom once, so only ring systems are searched, each on its own.

use super::budget::Budget;
use crate::chem::graph::Graph;

/// Row by row.
pub fn matrix(graph: &Graph, budget: &mut Budget) -> Option<Vec<f64>> {
    let size = graph.size();
    let mut lengths = vec![0.0; size * size];
    let set = |lengths: &mut [f64], a: usize, b: usize, length: f64| {
        (lengths[a * size + b], lengths[b * size + a]) = (length, length);
    };
    let mut search = Search { graph, is_open: vec![false; size], longest: vec![0; size], budget };
    let mut placed = Vec::with_capacity(size);
    placed.push(0);
    let mut blocks = Blocks::new(graph);
    blocks.visit(0);
    // In this order each block meets those before it in its last atom alone.
    for block in blocks.found.iter().rev() {
        let (&joint, fresh) = block.split_last()?;
        block.iter().for_each(|&atom| search.is_open[atom] = true);
        for (index, &from) in fresh.iter().enumerate() {
            block.iter().for_each(|&atom| search.longest[atom] = 0);
            search.extend(from, 0)?;
            for &to in &fresh[..index] {
                set(&mut lengths, from, to, search.longest[to].into());
            }
            for &to in &placed {
                let length = f64::from(search.longest[joint]) + lengths[joint * size + to];
                set(&mut lengths, from, to, length);
            }
        }
        block.iter().for_each(|&atom| search.is_open[atom] = false);
        placed.extend(fresh);
    }
    Some(lengths)
}

struct Search<'a> {
    graph: &'a Graph,
    /// Whether an atom is in the block, and not on the path.
    is_open: Vec<bool>,
    longest: Vec<u32>,
    budget: &'a mut Budget,
}

impl Search<'_> {
    fn extend(&mut self, atom: usize, length: u32) -> Option<()> {
        self.budget.spend(self.graph.degree(atom))?;
        self.longest[atom] = self.longest[atom].max(length);
        self.is_open[atom] = false;
        for link in self.graph.links(atom) {
            if self.is_open[link.atom] {
                self.extend(link.atom, length + 1)?;
            }
        }
        self.is_open[atom] = true;
        Some(())
    }
}

/// Hopcroft and Tarjan's search for the parts that no single atom's removal would split.
struct Blocks<'a> {
    graph: &'a Graph,
    /// When each atom was entered, counted from 1.
    entered: Vec<usize>,
    clock: usize,
    pending: Vec<usize>,
    found: Vec<Vec<usize>>,
}

impl<'a> Blocks<'a> {
    fn new(graph: &'a Graph) -> Self {
        let entered = vec![0; graph.size()];
        Self { graph, entered, clock: 0, pending: Vec::new(), found: Vec::new() }
    }

    /// Gives the earliest entry that can be reached from below this atom.
    fn visit(&mut self, atom: usize) -> usize {
        self.clock += 1;
        self.entered[atom] = self.clock;
        self.pending.push(atom);
        let mut earliest = self.clock;
        for link in self.graph.links(atom) {
            if self.entered[link.atom] == 0 {
                let start = self.pending.len();
                let reach = self.visit(link.atom);
                if reach >= self.entered[atom] {
                    self.found.push(self.pending.drain(start..).chain([atom]).collect());
                }
                earliest = earliest.min(reach);
            } else {
                earliest = earliest.min(self.entered[link.atom]);
            }
        }
        earliest
    }
}
