//! Gálvez's charge indices (1994): the charge moved between atoms at each distance, summed and averaged.

use super::{Analysis, listed, numbered};

const FARTHEST: usize = 10;

pub fn names() -> Vec<String> {
    numbered("GGI", 1..FARTHEST + 1)
        .chain(numbered("JGI", 1..FARTHEST + 1))
        .chain(listed("JGT10"))
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let distances = molecule.distances();
    let inverse_squares: [f64; FARTHEST + 2] =
        std::array::from_fn(|d| if d == 0 { 0.0 } else { 1.0 / (d * d) as f64 });
    let pull = |atom: usize, toward: usize| {
        let row = distances.from(toward);
        molecule
            .links(atom)
            .iter()
            .map(|link| inverse_squares[row[link.atom] as usize])
            .sum::<f64>()
    };
    let (mut sums, mut pairs) = ([0.0; FARTHEST], [0.0f64; FARTHEST]);
    distances.pairs().filter(|pair| pair.2 <= FARTHEST).for_each(|(a, b, distance)| {
        sums[distance - 1] += (pull(a, b) - pull(b, a)).abs();
        pairs[distance - 1] += 1.0;
    });
    let means: [f64; FARTHEST] = std::array::from_fn(|lag| sums[lag] / pairs[lag].max(1.0));
    row[..FARTHEST].copy_from_slice(&sums);
    row[FARTHEST..2 * FARTHEST].copy_from_slice(&means);
    row[2 * FARTHEST] = means.iter().sum();
}
