//! A fitted tree.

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

    pub fn predict(&self, features: &Matrix, row: usize) -> f64 {
        let mut index = 0;
        loop {
            match self.0[index] {
                Node::Leaf(value) => return value,
                Node::Split { column, threshold, left } => {
                    index = left as usize
                        + usize::from(features.column(column as usize)[row] > threshold);
                }
            }
        }
    }
}
