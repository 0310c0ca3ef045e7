use proptest::prelude::*;

use super::affinities::{Link, conditional};
use super::descent::Layout;
use super::*;
use crate::learn::neighbors::tests::{Case, Shape, config};
use crate::learn::neighbors::{Neighbor, nearest};
use crate::learn::{Silent, simd};

fn map(columns: &[Vec<f64>], dimensions: usize, iterations: usize) -> TsneMap {
    let params = TsneParams { dimensions, iterations, ..TsneParams::default() };
    tsne(&params, &Matrix::from_columns(columns), Seed::new(1), &Silent).unwrap()
}

/// The divergence of a map, by plain loops over all pairs.
fn plain_divergence(affinities: &Affinities, map: &[Vec<f64>]) -> f64 {
    let freedom = (map.len() - 1) as f64;
    let similarity = |a: usize, b: usize| {
        let squared: f64 = map.iter().map(|axis| (axis[a] - axis[b]).powi(2)).sum();
        (1.0 + squared / freedom).powf(-(freedom + 1.0) / 2.0)
    };
    let total: f64 =
        (0..map[0].len()).flat_map(|a| (0..a).map(move |b| 2.0 * similarity(a, b))).sum();
    let mut divergence = 0.0;
    for (row, links) in affinities.rows.iter().enumerate() {
        for &Link { other, weight: p } in links {
            divergence +=
                f64::from(p) * (f64::from(p) * total / similarity(row, other as usize)).ln();
        }
    }
    divergence
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn the_divergence_is_that_of_a_plain_loop(case in Case::any(), dimensions in 2..=3usize) {
        let columns = case.columns();
        let features = Matrix::from_columns(&columns);
        prop_assume!(!features.varying_columns().is_empty());
        let affinities = Affinities::new(&features, ((case.rows - 1) as f64 / 3.0).clamp(1.0, 30.0)).unwrap();
        let total: f64 = affinities.rows.iter().flatten().map(|link| f64::from(link.weight)).sum();
        prop_assert!((total - 1.0).abs() < 1e-6);
        let found = map(&columns, dimensions, 300);
        prop_assert!((found.kl - plain_divergence(&affinities, &found.coordinates)).abs() < 2e-3);
        // With no steps all points lie on one spot.
        prop_assert!(found.kl <= map(&columns, dimensions, 0).kl + 1e-3, "{}", found.kl);
    }

    #[test]
    fn probabilities_have_the_perplexity(scale in -100..100, power in 1..12, perplexity in 1.5..30.0) {
        let near = |index: usize| Neighbor { index, squared_distance: 10f64.powi(scale) * (5.0 + (index as f64).powi(power)) };
        let probabilities = conditional(&(0..91).map(near).collect::<Vec<_>>(), perplexity);
        let entropy: f64 = probabilities.iter().map(|p| -p * p.ln()).sum();
        prop_assert!((entropy.exp() / perplexity - 1.0).abs() < 1e-4);
    }
}

fn check_gradient<const D: usize>() {
    let columns = Case { shape: Shape::Correlated, rows: 400, width: 6, seed: 1 }.columns();
    let affinities = Affinities::new(&Matrix::from_columns(&columns), 10.0).unwrap();
    let mut layout = Layout::<D>::new(affinities, &columns, 1.0);
    let field = layout.field(true);
    for at in [0, 77, 399] {
        let nudged = |step: f64| {
            let mut map = columns[..D].to_vec();
            map[1][field.points[at].row as usize] += step;
            plain_divergence(field.affinities, &map)
        };
        let slope = (nudged(1e-4) - nudged(-1e-4)) / 2e-4;
        for level in simd::levels() {
            for (angle, tolerance) in [(0.0, 1e-4), (0.3, 0.1)] {
                let (forces, similarity) = field.forces(level, angle);
                let force = forces.concat()[at];
                let (attraction, repulsion) =
                    (f64::from(force.attraction[1]), f64::from(force.repulsion[1]) / similarity);
                let factor = 2.0 * D as f64 / (D - 1) as f64;
                assert!(
                    (attraction - repulsion - slope / factor).abs()
                        < tolerance * (attraction.abs() + repulsion.abs())
                );
            }
        }
    }
}

#[test]
fn the_forces_are_the_gradient_on_every_level() {
    check_gradient::<2>();
    check_gradient::<3>();
}

#[test]
fn groups_stay_apart_on_any_number_of_threads() {
    let mut columns = Case { shape: Shape::Gaussian, rows: 600, width: 10, seed: 1 }.columns();
    (0..600).for_each(|row| columns[row % 10][row] += 12.0);
    for dimensions in [2, 3] {
        let on = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| map(&columns, dimensions, 300))
        };
        let found = on(1);
        assert_eq!(found, on(3));
        let lists = nearest(&Matrix::from_columns(&found.coordinates), 5).unwrap();
        assert!(
            lists
                .iter()
                .enumerate()
                .all(|(row, list)| list.iter().all(|near| near.index % 10 == row % 10))
        );
    }
}

#[test]
fn two_rows_match_their_affinities_exactly() {
    let found = map(&[vec![1.0, 2.0]], 3, 750);
    assert!(found.kl < 1e-6 && found.coordinates[0][0] < found.coordinates[0][1]);
}
