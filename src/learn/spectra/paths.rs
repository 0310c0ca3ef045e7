//! All shortest paths of a sparse graph by vertex elimination: Gaussian elimination in the
//! (min, +) algebra, known as the Snowball algorithm.
//!
//! It takes `n * n` steps times the number of lower neighbours that a vertex has when it is removed.
//! In the order of a SMILES string that is one for a chain and two or three in rings.

use pulp::Simd;

use super::lanes::Lanes;

/// Row-major `n` by `n` lengths, from a weight for each edge.
#[inline(always)]
pub fn shortest<S: Simd, const K: usize>(
    zero: Lanes<S, K>,
    n: usize,
    edges: &[(usize, usize)],
    weights: &[Lanes<S, K>],
) -> Vec<Lanes<S, K>> {
    let mut lengths = vec![zero.splat(f64::INFINITY); n * n];
    let mut joined = vec![false; n * n];
    for (&(a, b), &weight) in edges.iter().zip(weights) {
        let at = a.max(b) * n + a.min(b);
        (lengths[at], joined[at]) = (lengths[at].min(weight), true);
    }

    // Remove the vertices from the last, joining the neighbours of each by the path through it.
    let mut links: Vec<(usize, usize)> = Vec::with_capacity(2 * edges.len());
    for v in (0..n).rev() {
        lengths[v * n + v] = zero;
        let first = links.len();
        for a in 0..v {
            if !joined[v * n + a] {
                continue;
            }
            for &(_, b) in &links[first..] {
                let through = lengths[v * n + a] + lengths[v * n + b];
                (lengths[a * n + b], joined[a * n + b]) = (lengths[a * n + b].min(through), true);
            }
            links.push((v, a));
        }
    }

    // Put them back. A path from `v` to a lower vertex starts with one of its links.
    for &(v, a) in links.iter().rev() {
        let (above, row) = lengths.split_at_mut(v * n);
        let step = row[a];
        for (j, length) in row[..v].iter_mut().enumerate() {
            *length = length.min(step + above[a * n + j]);
            above[j * n + v] = *length;
        }
    }
    lengths
}
