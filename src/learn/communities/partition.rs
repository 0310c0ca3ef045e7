//! Nodes divided into numbered parts.

#[derive(Clone)]
pub struct Partition {
    /// Each node's part, numbered from 0 in order of first appearance.
    pub labels: Vec<u32>,
    pub count: usize,
}

impl Partition {
    /// Renumbers `labels`, each of which is less than their number.
    pub fn new(mut labels: Vec<u32>) -> Self {
        let (mut numbers, mut count) = (vec![u32::MAX; labels.len()], 0);
        for label in &mut labels {
            let number = &mut numbers[*label as usize];
            if *number == u32::MAX {
                *number = count as u32;
                count += 1;
            }
            *label = *number;
        }
        Self { labels, count }
    }

    pub fn singletons(nodes: usize) -> Self {
        Self { labels: (0..nodes as u32).collect(), count: nodes }
    }

    /// Joins the parts that `coarser`, a partition of them, puts together.
    pub fn merge(mut self, coarser: &Self) -> Self {
        self.labels.iter_mut().for_each(|label| *label = coarser.labels[*label as usize]);
        Self { labels: self.labels, count: coarser.count }
    }

    /// This partition, as one of the parts of `finer`.
    pub fn contract(&self, finer: &Self) -> Self {
        let mut labels = vec![0; finer.count];
        for (&part, &label) in finer.labels.iter().zip(&self.labels) {
            labels[part as usize] = label;
        }
        Self { labels, count: self.count }
    }

    pub fn members(&self) -> Members {
        let starts = starts(self.count, &self.labels);
        let (mut next, mut nodes) = (starts.clone(), vec![0; self.labels.len()]);
        let mut ranks = Vec::with_capacity(nodes.len());
        for (node, &label) in self.labels.iter().enumerate() {
            let next = &mut next[label as usize];
            nodes[*next] = node as u32;
            ranks.push(*next as u32);
            *next += 1;
        }
        Members { starts, nodes, ranks }
    }
}

/// The nodes, sorted by part.
pub struct Members {
    starts: Vec<usize>,
    nodes: Vec<u32>,
    /// Where each node is in that order.
    pub ranks: Vec<u32>,
}

impl Members {
    pub fn of(&self, part: usize) -> &[u32] {
        &self.nodes[self.starts[part]..self.starts[part + 1]]
    }
}

/// Where each of `count` keys would start if `keys` were sorted, and where the last would end.
pub fn starts<'a>(count: usize, keys: impl IntoIterator<Item = &'a u32>) -> Vec<usize> {
    let mut starts = vec![0; count + 1];
    keys.into_iter().for_each(|&key| starts[key as usize + 1] += 1);
    for key in 0..count {
        starts[key + 1] += starts[key];
    }
    starts
}
