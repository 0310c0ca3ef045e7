//! Sums the weights of edges by the label at their far end: the inner loop of every phase.

use super::graph::Graph;

pub struct Tally {
    sums: Vec<u32>,
    /// The first `len` are the labels with a sum, in the order met.
    met: Vec<u32>,
    len: usize,
}

impl Tally {
    /// An empty tally for labels less than `labels`.
    pub fn new(labels: usize) -> Self {
        Self { sums: vec![0; labels], met: vec![0; labels + 1], len: 0 }
    }

    /// Adds the edges of `node`, each under the `label` of its neighbour.
    #[inline]
    pub fn add(&mut self, graph: &Graph, node: usize, label: impl Fn(usize) -> u32) {
        let (sums, met, mut len) = (&mut self.sums[..], &mut self.met[..], self.len);
        graph.for_each_edge(node, |neighbor, weight| {
            let label = label(neighbor);
            let sum = &mut sums[label as usize];
            // Always written and sometimes kept, because a branch here is unpredictable.
            met[len] = label;
            len += usize::from(*sum == 0);
            *sum += weight;
        });
        self.len = len;
    }

    pub fn get(&self, label: usize) -> f64 {
        f64::from(self.sums[label])
    }

    /// Visits each label with its sum, in the order met, and leaves the tally empty.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(usize, u32)) {
        for &label in &self.met[..std::mem::take(&mut self.len)] {
            visit(label as usize, std::mem::take(&mut self.sums[label as usize]));
        }
    }
}
