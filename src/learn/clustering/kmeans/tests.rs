use proptest::prelude::*;

use super::*;
use crate::learn::Silent;
use crate::learn::neighbors::tests::{Case, Shape, config};
use crate::learn::stats::mean;

fn params(clusters: usize) -> KmeansParams {
    KmeansParams { clusters, ..KmeansParams::default() }
}

/// The squared distance of each row from the mean of each cluster, by plain loops.
fn squares(columns: &[Vec<f64>], labels: &[u32], clusters: usize) -> Vec<Vec<f64>> {
    let of_cluster = |cluster: usize| {
        let members: Vec<usize> =
            (0..labels.len()).filter(|&row| labels[row] as usize == cluster).collect();
        let mut squares = vec![0.0; labels.len()];
        for column in columns {
            let origin = column[members[0]];
            let centre = mean(&members.iter().map(|&row| column[row] - origin).collect::<Vec<_>>());
            squares
                .iter_mut()
                .zip(column)
                .for_each(|(square, value)| *square += (value - origin - centre).powi(2));
        }
        squares
    };
    (0..clusters).map(of_cluster).collect()
}

/// Checks that one more of Lloyd's steps would move no row, to the four digits that f32 is trusted with.
fn check(columns: &[Vec<f64>], clusters: usize) {
    let rows = columns[0].len();
    let distinct =
        (0..rows).filter(|&a| (0..a).all(|b| columns.iter().any(|column| column[a] != column[b])));
    let expected = distinct.count().min(clusters);
    for level in simd::levels() {
        let found = kmeans_at(
            level,
            &params(clusters),
            &Matrix::from_columns(columns),
            Seed::new(1),
            &Silent,
        )
        .unwrap();
        assert_eq!(found.leaders.len(), expected);
        let squares = squares(columns, &found.labels, expected);
        let inertia: f64 = (0..rows).map(|row| squares[found.labels[row] as usize][row]).sum();
        // The mean of equal rows may be a bit or two off, where the plain loop has an inertia of zero.
        assert!((found.inertia.unwrap() - inertia).abs() <= 1e-4 * inertia + 1e-26);
        let (slack, mut seen) = (1e-4 * inertia / rows as f64, 0);
        for (row, &label) in found.labels.iter().enumerate() {
            let (own, leader) = (&squares[label as usize], found.leaders[label as usize] as usize);
            assert!(squares.iter().all(|other| own[row] <= other[row] * (1.0 + 1e-4) + slack));
            assert!(
                found.labels[leader] == label && own[leader] <= own[row] * (1.0 + 1e-4) + slack
            );
            assert!(label <= seen);
            seen = seen.max(label + 1);
        }
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn ends_at_a_fixed_point_of_lloyds_step(case in Case::any(), clusters in 1..30usize) {
        check(&case.columns(), clusters.min(case.rows));
    }
}

#[test]
fn centres_that_share_bounds_end_at_a_fixed_point() {
    check(&Case { shape: Shape::Gaussian, rows: 3000, width: 3, seed: 1 }.columns(), 301);
}

#[test]
fn an_empty_cluster_takes_the_farthest_row() {
    let columns = [vec![0.0, 1.0, 2.0, 10.0]];
    let points = Points::<f32>::new(simd::level(), &Matrix::from_columns(&columns));
    let mut state = seeding::seed(&points, 2, Seed::new(1), &Silent);
    state.centres.get_mut(0)[0] = 0.0;
    state.bounds[0].labels.fill(0);
    state.bounds[0].upper[..4].fill(f32::INFINITY);
    let found = number(&refine(&points, state, 10, &Silent));
    assert_eq!(
        found,
        Clustering { labels: vec![0, 0, 0, 1], leaders: vec![1, 3], inertia: Some(2.0) }
    );
}

#[test]
fn restarts_help_and_threads_change_nothing() {
    let columns = Case { shape: Shape::Correlated, rows: 2000, width: 10, seed: 3 }.columns();
    let run = |restarts, seed, threads| {
        let params = KmeansParams { restarts, ..params(20) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            kmeans(&params, &Matrix::from_columns(&columns), Seed::new(seed), &Silent).unwrap()
        })
    };
    assert_eq!(run(5, 0, 1), run(5, 0, 3));
    // The first start is sometimes the best.
    let gains = [0, 1, 2, 3]
        .map(|seed| run(1, seed, 1).inertia.unwrap() - run(5, seed, 1).inertia.unwrap());
    assert!(gains.iter().all(|&gain| gain >= 0.0) && gains.iter().any(|&gain| gain > 0.0));
}

#[test]
fn unusable_input_is_refused() {
    let run = |values: &[f64]| {
        kmeans(&params(2), &Matrix::new(values.len(), vec![values]), Seed::new(1), &Silent)
    };
    assert!(matches!(run(&[1.0]), Err(LearnError::TooFewRows { needed: 2, .. })));
    assert_eq!(run(&[1e200, -1e200]), Err(out_of_range()));
    assert_eq!(run(&[1.0, f64::NAN]), Err(out_of_range()));
}
