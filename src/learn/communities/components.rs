//! Connected components, by union-find with path halving (Tarjan and van Leeuwen 1984).

use super::partition::Partition;

/// Each node's component. The edges may come in any order.
pub fn components(nodes: usize, sources: &[u32], targets: &[u32]) -> Vec<u32> {
    let mut parents: Vec<u32> = (0..nodes as u32).collect();
    for (&source, &target) in sources.iter().zip(targets) {
        let (a, b) = (root(&mut parents, source), root(&mut parents, target));
        parents[a.max(b) as usize] = a.min(b);
    }
    Partition::new((0..nodes as u32).map(|node| root(&mut parents, node)).collect()).labels
}

fn root(parents: &mut [u32], mut node: u32) -> u32 {
    while parents[node as usize] != node {
        let grandparent = parents[parents[node as usize] as usize];
        parents[node as usize] = grandparent;
        node = grandparent;
    }
    node
}
