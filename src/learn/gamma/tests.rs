use proptest::prelude::*;

use super::*;
use crate::learn::Silent;
use crate::learn::neighbors::tests::{Case, Shape, config, plain_ranking};
use crate::learn::random::normal;

fn noise(rows: usize, seed: u64) -> Vec<f64> {
    let mut rng = Seed::new(seed).rng();
    (0..rows).map(|_| normal(&mut rng)).collect()
}

fn test_of(column: &[f64], target: &[f64], neighbors: usize) -> Result<GammaTest, LearnError> {
    gamma_test(&Matrix::new(column.len(), vec![column]), target, neighbors)
}

/// The witness: the curve and the duplicates by the definition, or `None` if a row lacks neighbours.
fn plain_curve(
    columns: &[Vec<f64>],
    target: &[f64],
    neighbors: usize,
) -> Option<(Vec<CurvePoint>, usize)> {
    let rows: Vec<usize> = (0..target.len()).collect();
    let (mut curve, mut duplicates) = (vec![CurvePoint::default(); neighbors], 0);
    for &row in &rows {
        let mut ranking = plain_ranking(columns, &rows, row);
        ranking.retain(|near| near.squared_distance > 0.0);
        duplicates += usize::from(ranking.len() + 1 < rows.len());
        for (rank, point) in curve.iter_mut().enumerate() {
            let delta = ranking.get(rank)?.squared_distance;
            let tied = ranking.iter().filter(|near| near.squared_distance == delta);
            let squares: Vec<f64> =
                tied.map(|near| (target[near.index] - target[row]).powi(2)).collect();
            point.delta += delta / rows.len() as f64;
            point.gamma += squares.iter().sum::<f64>() / (2 * squares.len() * rows.len()) as f64;
        }
    }
    Some((curve, duplicates))
}

/// The same terms in another order differ by a few roundings for each row.
fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * b.abs()
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn the_curve_follows_the_definition(case in Case::any(), neighbors in 1..22usize, offset in prop_oneof![Just(0.0), Just(1e12)]) {
        let columns = case.columns();
        let target: Vec<f64> = noise(case.rows, case.seed).iter().map(|value| value + offset).collect();
        let test = gamma_test(&Matrix::from_columns(&columns), &target, neighbors);
        let expected = plain_curve(&columns, &target, neighbors);
        prop_assert_eq!(test.is_ok(), expected.is_some());
        if let (Ok(test), Some((curve, duplicates))) = (test, expected) {
            prop_assert_eq!((test.curve.len(), test.duplicates), (neighbors, duplicates));
            for (found, expected) in test.curve.iter().zip(curve) {
                prop_assert!(close(found.delta, expected.delta) && close(found.gamma, expected.gamma), "{found:?} {expected:?}");
            }
        }
    }
}

#[test]
fn statistics_match_exact_fractions() {
    let test = test_of(&[0.0, 1.0, 3.0, 7.0], &[0.0, 1.0, 3.0, 2.0], 3).unwrap();
    let (deltas, gammas) = ([5.5, 14.5, 37.5], [0.875, 2.875, 1.25]);
    assert_eq!(
        test.curve,
        [0, 1, 2].map(|rank| CurvePoint { delta: deltas[rank], gamma: gammas[rank] })
    );
    assert!(close(test.gradient, -59.0 / 13072.0));
    assert!(close(test.gamma, 45835.0 / 26144.0));
    assert!(close(test.v_ratio, test.gamma / (5.0 / 3.0)));
    assert!(close(test.standard_error.powi(2), 235225.0 / 104576.0));
}

#[test]
fn equal_deltas_give_a_level_line() {
    let square = [vec![0.0, 0.0, 0.1, 0.1], vec![0.0, 0.1, 0.0, 0.1]];
    let test = gamma_test(&Matrix::from_columns(&square), &[0.0, 1.0, 1.0, 2.0], 2).unwrap();
    assert_eq!((test.gamma, test.gradient, test.standard_error), (0.5, 0.0, 0.0));
}

#[test]
fn gamma_recovers_the_variance_of_the_noise() {
    let column = noise(20_000, 1);
    let target: Vec<f64> = column
        .iter()
        .zip(noise(20_000, 2))
        .map(|(x, noise)| (2.0 * x).sin() + 0.3 * noise)
        .collect();
    // The variance of 20,000 draws has a standard error of 1%.
    assert!((test_of(&column, &target, 10).unwrap().gamma / 0.09 - 1.0).abs() < 0.04);
}

#[test]
fn threads_change_no_bit() {
    let (columns, target) = (
        Case { shape: Shape::Correlated, rows: 1200, width: 48, seed: 1 }.columns(),
        noise(1200, 1),
    );
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| gamma_test(&Matrix::from_columns(&columns), &target, 10).unwrap())
    };
    assert_eq!(on(1), on(5));
}

#[test]
fn untestable_data_is_an_error() {
    let target = [1.0, 2.0, 3.0, 4.0];
    assert!(matches!(
        test_of(&target, &target, 4),
        Err(LearnError::TooFewRows { needed: 5, rows: 4, .. })
    ));
    assert!(matches!(
        test_of(&[0.0, 0.0, 0.0, 1.0], &target, 2),
        Err(LearnError::TooFewRows { needed: 3, rows: 2, .. })
    ));
    assert!(matches!(test_of(&[], &[], 2), Err(LearnError::TooFewRows { .. })));
    assert_eq!(test_of(&target, &[0.1; 4], 2), Err(LearnError::ConstantTarget));
    assert_eq!(test_of(&[0.1; 4], &target, 2), Err(LearnError::NoVaryingFeature));
    assert!(matches!(test_of(&target, &target, 0), Err(LearnError::Numerical { .. })));
    assert!(matches!(
        test_of(&target, &[0.0, 1e200, 0.0, -1e200], 2),
        Err(LearnError::Numerical { .. })
    ));
}

#[test]
fn the_m_test_skips_small_prefixes_and_ends_on_all_rows() {
    let (column, target) = (noise(50, 1), noise(50, 2));
    let run = |steps, seed| {
        m_test(&Matrix::new(50, vec![&column]), &target, 10, steps, Seed::new(seed), &Silent)
            .unwrap()
    };
    let tests = run(5, 1);
    assert_eq!(tests.iter().map(|(size, _)| *size).collect::<Vec<_>>(), [20, 30, 40, 50]);
    assert_eq!(tests[3].1, test_of(&column, &target, 10).unwrap());
    assert_eq!(tests, run(5, 1));
    assert_ne!(tests[0], run(5, 2)[0]);
    assert_eq!((run(0, 1).len(), run(1000, 1).len()), (1, 40));
}
