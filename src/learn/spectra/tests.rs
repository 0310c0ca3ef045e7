use std::f64::consts::PI;

use fastrand::Rng;

use super::*;

type Edges = Vec<(usize, usize)>;

fn slices(vectors: &[Vec<f64>]) -> Vec<&[f64]> {
    vectors.iter().map(Vec::as_slice).collect()
}

fn path(n: usize) -> Edges {
    (1..n).map(|i| (i - 1, i)).collect()
}

/// A tree with a few more edges, numbered at random.
fn graph(n: usize, rng: &mut Rng) -> Edges {
    let mut edges: Edges = (1..n).map(|i| (i - 1 - rng.usize(..i.min(3)), i)).collect();
    edges.extend((0..n / 4).map(|_| (rng.usize(..n / 2), rng.usize(n / 2..n))));
    let mut names: Vec<usize> = (0..n).collect();
    rng.shuffle(&mut names);
    edges.iter().map(|&(a, b)| (names[a], names[b])).collect()
}

fn adjacency(n: usize, edges: &[(usize, usize)]) -> Vec<f64> {
    let mut matrix = vec![0.0; n * n];
    for &(a, b) in edges {
        (matrix[a * n + b], matrix[b * n + a]) = (1.0, 1.0);
    }
    matrix
}

fn with_diagonal(matrix: &[f64], diagonal: &[f64]) -> Vec<f64> {
    let mut matrix = matrix.to_vec();
    matrix.iter_mut().step_by(diagonal.len() + 1).zip(diagonal).for_each(|(to, &from)| *to = from);
    matrix
}

fn floyd_warshall(n: usize, edges: &[(usize, usize)], weights: &[f64]) -> Vec<f64> {
    let mut d = with_diagonal(&vec![f64::INFINITY; n * n], &vec![0.0; n]);
    for (&(a, b), &weight) in edges.iter().zip(weights) {
        d[a * n + b] = d[a * n + b].min(weight);
        d[b * n + a] = d[a * n + b];
    }
    for k in 0..n {
        for at in 0..n * n {
            d[at] = d[at].min(d[at / n * n + k] + d[k * n + at % n]);
        }
    }
    d
}

/// Ascending eigenvalues by cyclic Jacobi rotations.
fn jacobi(n: usize, matrix: &[f64]) -> Vec<f64> {
    let mut a = matrix.to_vec();
    for (p, q) in (0..20).flat_map(|_| (0..n).flat_map(|p| (0..p).map(move |q| (p, q)))) {
        if a[p * n + q].abs() < 1e-30 {
            continue;
        }
        let (sin, cos) =
            (0.5 * (2.0 * a[p * n + q] / (a[q * n + q] - a[p * n + p])).atan()).sin_cos();
        for (major, minor) in [(n, 1), (1, n)] {
            for (x, y) in (0..n).map(|k| (p * major + k * minor, q * major + k * minor)) {
                (a[x], a[y]) = (cos * a[x] - sin * a[y], sin * a[x] + cos * a[y]);
            }
        }
    }
    let mut values: Vec<f64> = a.into_iter().step_by(n + 1).collect();
    values.sort_by(f64::total_cmp);
    values
}

/// Within 1e-13 of the largest: some hundreds of roundings, on either side.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let norm = expected.iter().fold(0.0, |norm, value| value.abs().max(norm));
    assert_eq!(found.len(), expected.len());
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-13 * norm);
    assert!(close, "{found:?} is not {expected:?}");
}

/// Checks each component against its own size, which only the Perron vector can pass.
#[track_caller]
fn assert_leading(matrix: &[f64], Spectrum { values, leading }: &Spectrum) {
    let n = values.len();
    assert_close(&[leading.iter().map(|x| x * x).sum()], &[1.0]);
    for (row, &x) in matrix.chunks(n).zip(leading) {
        let product: f64 = row.iter().zip(leading).map(|(a, b)| a * b).sum();
        let error = (product / x - values[n - 1]).abs();
        assert!(x > 0.0 && error <= 1e-11 * values[n - 1].abs(), "{x} is off by {error}");
    }
}

#[test]
fn molecular_matrices_match_plain_loops_in_any_company() {
    let mut rng = Rng::with_seed(1);
    for n in (1..=12).chain([9, 9, 9, 20, 33]) {
        let edges = graph(n, &mut rng);
        // Few distinct numbers, as for atoms, and more sets than any level has lanes.
        let mut sets = |length: usize, choices: [f64; 4]| -> Vec<Vec<f64>> {
            (0..17).map(|_| (0..length).map(|_| choices[rng.usize(..4)]).collect()).collect()
        };
        let weights = sets(edges.len(), [1.0, 1.0, 0.5, 0.857]);
        let diagonals = sets(n, [0.0, 0.0, -0.3, 12.011]);
        let lengths: Vec<_> = weights.iter().map(|set| floyd_warshall(n, &edges, set)).collect();
        let mut matrices: Vec<_> =
            lengths.iter().zip(&diagonals).map(|(m, d)| with_diagonal(m, d)).collect();
        matrices[0] = adjacency(n, &edges);
        let burden: Vec<f64> = matrices[0].iter().map(|bond| 0.001 + 0.1 * bond).collect();
        let (weights, diagonals, matrices) =
            (slices(&weights), slices(&diagonals), slices(&matrices));

        for level in simd::levels() {
            let solve = |at: std::ops::Range<usize>| {
                let diagonals = &diagonals[at.clone()];
                (
                    level.dispatch(Spectra { n, matrices: &matrices[at.clone()] }),
                    level.dispatch(Extremes { n, off_diagonal: &burden, diagonals }),
                    level.dispatch(Distances { n, edges: &edges, weights: &weights[at] }),
                )
            };
            let (spectra, extremes, distances) = solve(0..17);
            for i in 0..17 {
                assert_close(&spectra[i].values, &jacobi(n, matrices[i]));
                assert_leading(matrices[i], &spectra[i]);
                let values = jacobi(n, &with_diagonal(&burden, diagonals[i]));
                assert_close(&extremes[i], &[values[0], values[n - 1]]);
                assert_close(&distances[i], &lengths[i]);
                let alone =
                    (vec![spectra[i].clone()], vec![extremes[i]], vec![distances[i].clone()]);
                assert_eq!(solve(i..i + 1), alone);
            }
        }
    }
}

#[test]
fn paths_cycles_and_stars_have_their_known_spectra() {
    for n in (3..=16).chain([60, 150]) {
        let size = n as f64;
        let star: Edges = (1..n).map(|i| (0, i)).collect();
        let cycle = [path(n), vec![(0, n - 1)]].concat();
        let matrices = [path(n), cycle, star].map(|edges| adjacency(n, &edges));
        let mut known: [Vec<f64>; 3] = [
            (1..=n).map(|k| 2.0 * (PI * k as f64 / (size + 1.0)).cos()).collect(),
            (1..=n).map(|k| 2.0 * (2.0 * PI * k as f64 / size).cos()).collect(),
            [vec![0.0; n - 2], vec![(size - 1.0).sqrt(), -(size - 1.0).sqrt()]].concat(),
        ];
        known.iter_mut().for_each(|values| values.sort_by(f64::total_cmp));
        for level in simd::levels() {
            let spectra = level.dispatch(Spectra { n, matrices: &slices(&matrices) });
            for i in 0..3 {
                assert_close(&spectra[i].values, &known[i]);
                assert_leading(&matrices[i], &spectra[i]);
            }
        }
    }
}

#[test]
fn long_chains_keep_tiny_components_and_twin_ends() {
    let n = 90;
    let tail = adjacency(n, &[path(n), vec![(0, 2), (0, 3), (1, 3)]].concat());
    let twins = adjacency(n, &[path(n), vec![(0, 2), (n - 3, n - 1)]].concat());
    for level in simd::levels() {
        let spectra = level.dispatch(Spectra { n, matrices: &[&tail, &twins] });
        assert_leading(&tail, &spectra[0]);
        assert!(spectra[0].leading[n - 1] < 1e-30);
        // The gap is below rounding, so only the symmetric start keeps the ends alike.
        assert_leading(&twins, &spectra[1]);
        assert!((spectra[1].leading[0] / spectra[1].leading[n - 1] - 1.0).abs() < 0.1);
    }
}

#[test]
fn degenerate_and_bad_matrices_end_and_stay_in_their_lanes() {
    assert!(spectra(3, &[]).is_empty() && extremes(1, &[0.0], &[]).is_empty());
    assert!(spectra(0, &[&[]])[0].values.is_empty() && extremes(0, &[], &[&[]])[0][0].is_nan());
    assert!(weighted_distances(0, &[], &[&[]])[0].is_empty());
    assert_eq!(weighted_distances(2, &[], &[&[]]), [[0.0, f64::INFINITY, f64::INFINITY, 0.0]]);

    let chain = |weight: f64| adjacency(3, &path(3)).iter().map(|a| a * weight).collect::<Vec<_>>();
    let mut matrices = [0.0, 1e-300, 1e300, f64::NAN, f64::INFINITY].map(chain).to_vec();
    matrices.push(with_diagonal(&[0.0; 9], &[2.0, -1.0, 2.0]));
    for level in simd::levels() {
        let spectra = level.dispatch(Spectra { n: 3, matrices: &slices(&matrices) });
        for (spectrum, weight) in spectra.iter().zip([0.0, 1e-300, 1e300]) {
            assert_close(&spectrum.values, &[-1.0, 0.0, 1.0].map(|x| x * weight * 2f64.sqrt()));
            assert_close(&[spectrum.leading.iter().map(|x| x * x).sum()], &[1.0]);
        }
        assert_close(&spectra[5].values, &[-1.0, 2.0, 2.0]);
        assert_close(&spectra[5].leading, &[0.5f64.sqrt(), 0.0, 0.5f64.sqrt()]);
    }
}
