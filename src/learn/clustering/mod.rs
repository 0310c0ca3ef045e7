//! Clusters of rows by Euclidean distance.

pub mod kmeans;
pub mod leader;
mod rows;

/// A partition of the rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Clustering {
    /// Each row's cluster, numbered from 0 in order of first appearance.
    pub labels: Vec<u32>,
    /// For each cluster its leader's row; for k-means, the row nearest its centre.
    pub leaders: Vec<u32>,
    /// For k-means, the sum of squared distances from the rows to their centres.
    pub inertia: Option<f64>,
}
