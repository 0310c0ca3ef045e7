//! Checks against an exhaustive search, and of what a forest promises.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::split::{Sample, Splitter};
use super::tree::Node;
use super::*;
use crate::learn::random::{Rng, normal};
use crate::learn::{Silent, simd};

/// Continuous, discrete and mostly zero columns in turn, and a noisy target that follows the first two.
fn problem(rows: usize, width: usize, rng: &mut Rng) -> (Vec<Vec<f64>>, Vec<f64>) {
    let mut value = |column| match column % 3 {
        0 => normal(rng),
        1 => f64::from(rng.u8(..4)),
        _ => (normal(rng) - 0.5).max(0.0),
    };
    let columns: Vec<Vec<f64>> =
        (0..width).map(|column| (0..rows).map(|_| value(column)).collect()).collect();
    let target =
        (0..rows).map(|row| 3.0 * columns[0][row] + columns[1][row] + 0.3 * normal(rng)).collect();
    (columns, target)
}

fn fit(params: &ForestParams, columns: &[Vec<f64>], target: &[f64]) -> Forest {
    Forest::fit(params, &Matrix::from_columns(columns), target, Seed::new(1), &Silent).unwrap()
}

fn all_features() -> ForestParams {
    ForestParams { max_features: MaxFeatures::Rule(FeatureRule::All), ..ForestParams::default() }
}

/// The weighted mean and squared error of some rows.
fn moments(rows: &[usize], draws: &[u32], target: &[f64]) -> (f64, f64) {
    let total = |term: &dyn Fn(f64) -> f64| {
        rows.iter().map(|&r| f64::from(draws[r]) * term(target[r])).sum::<f64>()
    };
    let mean = total(&|value| value) / total(&|_| 1.0);
    (mean, total(&|value| (value - mean).powi(2)))
}

/// Grows a tree on all features, and checks each node against every cut that it could have made.
fn check_tree(rows: usize, min_leaf: usize, seed: u64) {
    let mut rng = Seed::new(seed).rng();
    let (columns, target) = problem(rows, 4, &mut rng);
    let draws = bootstrap(rows, &mut rng);
    let set = all_rows(&Matrix::from_columns(&columns), &target);
    let (Tree(nodes), mut gains) =
        set.grow(&ForestParams { min_leaf, ..all_features() }, &draws, rng);

    let mut expected_gains = [0.0; 4];
    let mut pending = vec![(0, (0..rows).filter(|&row| draws[row] > 0).collect::<Vec<_>>())];
    while let Some((node, rows)) = pending.pop() {
        let (mean, error) = moments(&rows, &draws, &target);
        let sides = |column: usize, cut| {
            rows.iter().partition::<Vec<usize>, _>(|&&row| columns[column][row] <= cut)
        };
        let gain = |(left, right): (Vec<usize>, Vec<usize>)| {
            let remaining = moments(&left, &draws, &target).1 + moments(&right, &draws, &target).1;
            (left.len().min(right.len()) >= min_leaf).then_some(error - remaining)
        };
        let cuts = (0..4).flat_map(|column| rows.iter().map(move |&row| (column, row)));
        let best = cuts
            .filter_map(|(column, row)| gain(sides(column, columns[column][row])))
            .reduce(f64::max);
        match nodes[node] {
            Node::Leaf(value) => assert!(best.is_none() && (value - mean).abs() < 1e-12),
            Node::Split { column, threshold, left } => {
                let (column, left) = (column as usize, left as usize);
                let (low, high) = sides(column, threshold);
                let below = low.iter().map(|&row| columns[column][row]).fold(f64::MIN, f64::max);
                let above = high.iter().map(|&row| columns[column][row]).fold(f64::MAX, f64::min);
                assert_eq!(threshold, (below + above) / 2.0);
                let found = gain((low.clone(), high.clone())).unwrap();
                // Small nodes are scored from 24-bit residuals.
                assert!(found >= best.unwrap() - 1e-5 * error);
                expected_gains[column] += found;
                pending.extend([(left, low), (left + 1, high)]);
            }
        }
    }
    normalise(&mut gains);
    normalise(&mut expected_gains);
    assert!(
        gains.iter().zip(expected_gains).all(|(found, expected)| (found - expected).abs() < 1e-5)
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_split_is_the_best_one(rows in 2..500usize, min_leaf in prop_oneof![Just(1), 2..60usize], seed: u64) {
        check_tree(rows, min_leaf, seed);
    }

    #[test]
    fn ranks_order_as_values_do(picks in prop::collection::vec(0..8usize, 1..50)) {
        let awkward = [f64::MIN, -1.0, -0.0, 0.0, 5e-324, 1.0, 1.0f64.next_up(), f64::MAX];
        let values: Vec<f64> = picks.iter().map(|&pick| awkward[pick]).collect();
        let ranks = ranks::ranks(&values);
        for (a, b) in (0..values.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            prop_assert_eq!(Some(ranks[a].cmp(&ranks[b])), values[a].partial_cmp(&values[b]));
        }
    }

    #[test]
    fn every_level_finds_the_same_cut(rows in 2..100usize, seed: u64) {
        let (columns, target) = problem(rows, 5, &mut Seed::new(seed).rng());
        let ranks: Vec<_> = columns.iter().map(|column| ranks::ranks(column)).collect();
        let samples: Vec<_> = (0..).zip(target).map(|(row, level)| Sample { row, weight: 1 + row % 3, level }).collect();
        let cut = |level| {
            let mut splitter = Splitter::new(level, 1);
            assert!(splitter.begin(&samples));
            splitter.try_features(ranks.iter().map(Vec::as_slice).enumerate());
            splitter.best().unwrap()
        };
        prop_assert!(simd::levels().into_iter().all(|level| cut(level) == cut(simd::Arch::Scalar)));
    }
}

#[test]
fn importance_finds_the_columns_that_matter() {
    let (mut columns, target) = problem(400, 5, &mut Seed::new(2).rng());
    columns.insert(0, vec![7.0; 400]);
    let forest = fit(&all_features(), &columns, &target);
    let importance = forest.importance();
    assert!((importance.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    // The two true terms have variances 9 and 1.25, and the noise 0.09.
    assert!(importance[0] == 0.0 && importance[1] > 0.8 && importance[2] > 0.07, "{importance:?}");
}

#[test]
fn the_unit_of_the_target_changes_no_split_even_among_ties() {
    let (columns, mut target) = problem(300, 9, &mut Seed::new(3).rng());
    target.iter_mut().for_each(|value| *value = value.round());
    let splits = |offset: f64, scale: f64| {
        let converted: Vec<f64> = target.iter().map(|value| offset + scale * value).collect();
        let nodes = fit(&ForestParams::default(), &columns, &converted)
            .trees
            .into_iter()
            .flat_map(|tree| tree.0);
        nodes.filter(|node| matches!(node, Node::Split { .. })).collect::<Vec<_>>()
    };
    for (offset, scale) in [(273.15, 0.0433641), (0.0, 1e-300), (0.0, 1e300)] {
        assert_eq!(splits(offset, scale), splits(0.0, 1.0));
    }
}

#[test]
fn a_full_tree_recalls_its_rows_however_awkward_they_are() {
    let adjacent: Vec<f64> =
        std::iter::successors(Some(1.0f64), |value| Some(value.next_up())).take(200).collect();
    let columns = [adjacent];
    let features = Matrix::from_columns(&columns);
    let mut target: Vec<f64> = (0..200).map(|row| f64::from(row * 37 % 11)).collect();
    (target[50], target[120]) = (f64::MAX, f64::MIN);
    let (tree, _) =
        all_rows(&features, &target).grow(&all_features(), &[1; 200], Seed::new(4).rng());
    assert_eq!(Forest { trees: vec![tree], importance: Vec::new() }.predict(&features), target);
}

#[test]
fn max_depth_limits_the_leaves() {
    let (columns, target) = problem(300, 3, &mut Seed::new(5).rng());
    let forest = fit(&ForestParams { max_depth: Some(2), ..all_features() }, &columns, &target);
    assert!(forest.trees.iter().all(|tree| tree.0.len() == 7));
}

#[test]
fn with_nothing_to_learn_it_predicts_the_mean() {
    let (params, new) = (ForestParams::default(), [vec![9.0]]);
    assert_eq!(
        fit(&params, &[vec![2.0; 3]], &[1.0, 2.0, 6.0]).predict(&Matrix::from_columns(&new)),
        [3.0]
    );
    assert_eq!(
        fit(&params, &[vec![1.0, 2.0, 3.0]], &[0.1; 3]).predict(&Matrix::from_columns(&new)),
        [0.1]
    );
}

#[test]
fn max_features_reads_counts_fractions_and_rules() {
    let counts = [("5", 5), ("999", 281), ("0.5", 140), ("1.0", 281), ("1e-9", 1)];
    let rules = [("\"log2\"", 9), ("\"sqrt\"", 16), ("\"third\"", 93), ("\"all\"", 281)];
    for (text, expected) in counts.into_iter().chain(rules) {
        assert_eq!(serde_json::from_str::<MaxFeatures>(text).unwrap().of(281), expected, "{text}");
    }
}

fn all_rows<'a>(features: &Matrix<'a>, target: &[f64]) -> TrainingSet<'a> {
    TrainingSet::new(
        features,
        &ranks::of_columns(features),
        &(0..target.len() as u32).collect::<Vec<_>>(),
        target,
    )
}

#[test]
fn rows_that_are_only_ranked_change_no_tree() {
    for seed in 0..20 {
        let mut rng = Seed::new(seed).rng();
        let columns: Vec<Vec<f64>> = [2, 9, 300, 100_000]
            .map(|values| (0..900).map(|_| f64::from(rng.u32(..values))).collect())
            .into();
        let rows: Vec<u32> = (0..900).filter(|_| rng.bool()).collect();
        let target: Vec<f64> = rows.iter().map(|_| f64::from(rng.u8(..5))).collect();
        let alone: Vec<Vec<f64>> = columns
            .iter()
            .map(|column| rows.iter().map(|&row| column[row as usize]).collect())
            .collect();
        let (params, silent) =
            (ForestParams { min_leaf: 1 + seed as usize % 3, ..ForestParams::default() }, &Silent);
        let among_all = Forest::fit_rows(
            &params,
            &Matrix::from_columns(&columns),
            &rows,
            &target,
            Seed::new(1),
            silent,
            &Unshared,
        );
        assert!(
            among_all
                == Forest::fit(
                    &params,
                    &Matrix::from_columns(&alone),
                    &target,
                    Seed::new(1),
                    silent
                )
        );
    }
}
