use proptest::prelude::*;

use super::*;
use crate::learn::Silent;
use crate::learn::neighbors::tests::{Case, Shape, config};

fn map(
    columns: &[Vec<f64>],
    dimensions: usize,
    iterations: usize,
) -> Result<SammonMap, LearnError> {
    sammon(&SammonParams { dimensions, iterations }, &Matrix::from_columns(columns), &Silent)
}

fn distance(columns: &[Vec<f64>], a: usize, b: usize) -> f64 {
    columns.iter().map(|column| (column[a] - column[b]).powi(2)).sum::<f64>().sqrt()
}

fn plain_stress(columns: &[Vec<f64>], coordinates: &[Vec<f64>]) -> f64 {
    let (mut sum, mut total) = (0.0, 0.0);
    for (a, b) in (0..columns[0].len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let (wanted, found) = (distance(columns, a, b), distance(coordinates, a, b));
        if wanted == 0.0 {
            assert_eq!(found, 0.0, "equal rows share a point");
        } else {
            sum += (wanted - found).powi(2) / wanted;
            total += wanted;
        }
    }
    sum / total
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_stress_is_that_of_a_plain_loop_and_below_that_of_pca(case in Case::any(), dimensions in 2..=3usize) {
        let columns = case.columns();
        prop_assume!(!Matrix::from_columns(&columns).varying_columns().is_empty());
        let (found, start) = (map(&columns, dimensions, 500).unwrap(), map(&columns, dimensions, 0).unwrap());
        prop_assert_eq!(found.coordinates.len(), dimensions);
        // Distances are stored in f32.
        prop_assert!((found.stress - plain_stress(&columns, &found.coordinates)).abs() < 1e-7 * (1.0 + found.stress));
        prop_assert!(found.stress <= start.stress + 1e-7, "{} from {}", found.stress, start.stress);
        prop_assert!(case.width > dimensions || found.stress < 1e-6, "{}", found.stress);
    }
}

#[test]
fn the_gradient_matches_finite_differences_on_every_level() {
    let columns = Case { shape: Shape::Gaussian, rows: 70, width: 5, seed: 1 }.columns();
    let rows: Vec<usize> = (0..70).collect();
    let stress =
        Stress::new(&Matrix::from_columns(&columns), &rows.chunks(1).collect::<Vec<_>>(), 1.0);
    for level in simd::levels() {
        let (value, gradient) = stress.with_gradient::<3>(level, &columns[..3].concat());
        assert!((value - plain_stress(&columns, &columns[..3])).abs() < 1e-6);
        for index in (0..210).step_by(13) {
            let nudged = |step: f64| {
                let mut coordinates = columns[..3].to_vec();
                coordinates[index / 70][index % 70] += step;
                plain_stress(&columns, &coordinates)
            };
            assert!((gradient[index] - (nudged(1e-5) - nudged(-1e-5)) / 2e-5).abs() < 1e-7);
        }
    }
}

#[test]
fn a_tetrahedron_becomes_the_best_square() {
    // Sides s and diagonals s√2 are best at s = (2 + √2) / 4 edges, where the stress is (3 - 2√2) / 6.
    let columns: Vec<Vec<f64>> =
        (0..4).map(|a| (0..4).map(|b| f64::from(a == b)).collect()).collect();
    let stress = Stress::new(&Matrix::from_columns(&columns), &[&[0], &[1], &[2], &[3]], 1.0);
    // A triangle around a centre is a minimum too, so the start is a rough quadrilateral.
    let mut points = vec![0.0, 3.0, 2.0, 0.5, 0.0, 0.5, 1.0, 2.0];
    let objective = |points: &[f64]| stress.with_gradient::<2>(simd::level(), points);
    lbfgs::minimise(objective, &mut points, &[1.0; 8], 100, &Silent);
    assert!((stress.exact(&points) - (3.0 - 8f64.sqrt()) / 6.0).abs() < 1e-6);
}

#[test]
fn threads_change_nothing() {
    let columns = Case { shape: Shape::Duplicates, rows: 600, width: 8, seed: 1 }.columns();
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| map(&columns, 3, 50).unwrap())
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn too_many_rows_are_sent_to_the_leader_algorithm() {
    let message = map(&[vec![0.0; MAX_ROWS + 1]], 2, 1).unwrap_err().to_string();
    assert!(message.contains(&MAX_ROWS.to_string()) && message.contains("`leaders`"));
}
