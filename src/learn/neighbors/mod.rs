//! Exact nearest neighbours by Euclidean distance.

use rayon::prelude::*;

use super::Matrix;

/// A row, or a group of equal rows, near another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbor {
    pub index: usize,
    pub squared_distance: f64,
}

/// The `k` nearest other rows of each row, or all of them if there are fewer.
///
/// Lists go by distance and then by row number. Equal rows are neighbours at distance zero.
pub fn nearest(features: &Matrix, k: usize) -> Vec<Vec<Neighbor>> {
    let rows: Vec<usize> = (0..features.rows()).collect();
    rows.par_iter().map(|&row| sorted(features, &rows, row).into_iter().take(k).collect()).collect()
}

/// The groups of equal rows, and the groups nearest to each.
pub struct Neighborhoods {
    groups: Vec<Vec<usize>>,
    lists: Vec<Vec<Neighbor>>,
}

impl Neighborhoods {
    pub fn search(features: &Matrix, k: usize) -> Self {
        let mut found = std::collections::BTreeMap::<Vec<u64>, Vec<usize>>::new();
        for row in 0..features.rows() {
            let key = features.columns().iter().map(|column| (column[row] + 0.0).to_bits());
            found.entry(key.collect()).or_default().push(row);
        }
        let mut groups: Vec<_> = found.into_values().collect();
        groups.sort();
        let rows: Vec<usize> = groups.iter().map(|group| group[0]).collect();
        let list = |group| {
            let all = sorted(features, &rows, group);
            let reach = all.iter().take(k).last().map_or(-1.0, |last| last.squared_distance);
            all.iter().copied().take_while(|other| other.squared_distance <= reach).collect()
        };
        Self { lists: (0..rows.len()).into_par_iter().map(list).collect(), groups }
    }

    pub fn groups(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        self.groups.iter().map(Vec::as_slice)
    }

    pub fn around(&self, group: usize) -> &[Neighbor] {
        &self.lists[group]
    }
}

fn sorted(features: &Matrix, rows: &[usize], from: usize) -> Vec<Neighbor> {
    let neighbor = |index: usize| {
        let gaps = features.columns().iter().map(|column| column[rows[from]] - column[rows[index]]);
        Neighbor { index, squared_distance: gaps.map(|gap| gap * gap).sum() }
    };
    let mut all: Vec<_> = (0..rows.len()).filter(|&index| index != from).map(neighbor).collect();
    all.sort_by(|a, b| a.squared_distance.total_cmp(&b.squared_distance));
    all
}
