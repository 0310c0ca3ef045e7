//! A fitted tree.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::learn::Matrix;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Node {
    Leaf(f64),
    /// Rows up to the threshold go to the node `left`, and the others to the one after it.
    Split {
        column: u32,
        threshold: f64,
        left: u32,
    },
}

/// The nodes in one list, the root first, so that nothing recurses however deep the tree is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree(pub Vec<Node>);

impl Tree {
    pub fn leaf(value: f64) -> Self {
        Self(vec![Node::Leaf(value)])
    }

    /// Calls `arrive` with each of `rows` and the value of its leaf.
    pub fn descend(
        &self,
        features: &Matrix,
        rows: Range<usize>,
        mut arrive: impl FnMut(usize, f64),
    ) {
        // All rows take one step before any takes the next, so that their cache misses overlap.
        let mut walkers: Vec<(usize, usize)> = rows.map(|row| (row, 0)).collect();
        while !walkers.is_empty() {
            walkers.retain_mut(|(row, node)| match self.0[*node] {
                Node::Leaf(value) => {
                    arrive(*row, value);
                    false
                }
                Node::Split { column, threshold, left } => {
                    *node = left as usize
                        + usize::from(features.column(column as usize)[*row] > threshold);
                    true
                }
            });
        }
    }
}
