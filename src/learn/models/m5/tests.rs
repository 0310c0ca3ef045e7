use super::linear::Linear;
use super::split::{Group, Moments, Sample};
use super::*;
use crate::learn::models::white_box::checks::{
    self, Columns, NAMES, fit, least_error, predict, sample,
};
use crate::learn::simd;
use crate::learn::stats::{Scale, Scores};

fn variants() -> [M5Params; 3] {
    let usual = M5Params::default;
    [usual(), M5Params { bags: 3, ..usual() }, M5Params { prune: false, smooth: false, ..usual() }]
}

#[test]
fn the_text_gives_the_predictions() {
    variants().iter().for_each(|params| checks::text_gives_the_predictions(params, M5::describe));
}

#[test]
fn units_change_nothing() {
    variants().iter().for_each(checks::units_change_nothing::<M5>);
}

#[test]
fn awkward_numbers_are_survived() {
    variants().iter().for_each(checks::survives_awkward_numbers::<M5>);
}

#[test]
fn steps_give_rules_with_merged_bounds() {
    let columns = vec![vec![7.0; 16], (0..16).map(f64::from).collect()];
    let target: Vec<f64> = (0..16).map(|row| [0.0, 1.0, 9.0, 9.0][row / 4]).collect();
    let model: M5 = fit(&M5Params { smooth: false, ..M5Params::default() }, &columns, &target);
    let expected = [
        "rule 1 (4 rows): if n_H <= 3.5\n  energy = 0\n",
        "rule 2 (4 rows): if n_H > 3.5 and n_H <= 7.5\n  energy = 1\n",
        "rule 3 (8 rows): if n_H > 7.5\n  energy = 9\n",
    ];
    assert_eq!(model.describe(&NAMES, "energy"), expected.join("\n"));
    assert_eq!((model.rules(), model.variables()), (3, vec![1]));
}

#[test]
fn smoothing_matches_a_case_worked_by_hand() {
    // The root's line through (0..4, [0, 0, 1, 1]) is 0.4 x - 0.1, and each leaf has two rows.
    let (columns, target) = (vec![vec![0.0, 1.0, 2.0, 3.0]], [0.0, 0.0, 1.0, 1.0]);
    let model: M5 =
        fit(&M5Params { min_leaf: 2, prune: false, ..M5Params::default() }, &columns, &target);
    let predicted = predict(&model, &vec![vec![0.25, 0.3, 2.75]]);
    for (found, (leaf, root)) in predicted.iter().zip([(0.0, 0.0), (0.0, 0.02), (1.0, 1.0)]) {
        assert!((found - (2.0 * leaf + 15.0 * root) / 17.0).abs() < 1e-12, "{predicted:?}");
    }
}

#[test]
fn a_plane_is_pruned_to_one_rule() {
    let (columns, _) = sample(300, 1);
    let target: Vec<f64> = columns[0].iter().zip(&columns[2]).map(|(a, b)| 2.0 * a - b).collect();
    let model: M5 = fit(&M5Params::default(), &columns, &target);
    assert_eq!((model.rules(), model.variables()), (1, vec![0, 2]));
    assert!(Scores::of(&target, &predict(&model, &columns)).rmse < 1e-12);
    let unsplit: M5 = fit(&M5Params { min_leaf: 301, ..M5Params::default() }, &columns, &target);
    assert_eq!((unsplit.rules(), unsplit.variables()), (1, vec![]));
}

#[test]
fn an_extreme_row_gets_a_prediction_near_the_targets() {
    let (mut columns, target) = sample(500, 2);
    let model: M5 = fit(&M5Params::default(), &columns, &target);
    columns[3].fill(1e6);
    let scale = Scale::of(&target);
    assert!(predict(&model, &columns).iter().all(|&value| scale.standardise(value).abs() < 10.0));
}

#[test]
fn each_cut_is_the_best_of_all() {
    let (columns, target) = sample(150, 3);
    let data = Data::new("M5", &Matrix::from_columns(&columns), &target).unwrap().unwrap();
    let cost = |sides: [&[Sample]; 2]| {
        let sides = sides.map(|side| Moments::of(side, &data.target));
        sides.iter().map(|side| side.weight * side.deviation).sum::<f64>()
    };
    let mut groups = vec![Group::root(&data, &bootstrap(150, &mut Seed::new(1).rng()))];
    while let Some(group) = groups.pop() {
        let moments = Moments::of(&group.samples, &data.target);
        if group.samples.len() < 10 {
            continue;
        }
        let mut least = f64::INFINITY;
        for (column, edge) in columns.iter().flat_map(|c| group.samples.iter().map(move |s| (c, s)))
        {
            let (lower, upper): (Vec<Sample>, Vec<Sample>) =
                group.samples.iter().partition(|sample| column[sample.row] <= column[edge.row]);
            let weight: f64 = lower.iter().map(|sample| sample.weight).sum();
            if weight.min(moments.weight - weight) > (moments.weight / 5.0).floor().max(2.0) {
                least = least.min(cost([&lower, &upper]));
            }
        }
        let cut = group.best_cut(simd::level(), &data.target, moments, 3).unwrap();
        for level in simd::levels() {
            assert_eq!(group.best_cut(level, &data.target, moments, 3), Some(cut));
        }
        assert_ne!(cut.column, 5, "the first of two twins wins");
        let (_, sides) = group.divide(cut);
        assert!((cost([&sides[0].samples, &sides[1].samples]) / least - 1.0).abs() < 1e-6);
        groups.extend(sides);
    }
}

#[test]
fn a_node_model_is_least_squares_on_the_drawn_rows() {
    let (columns, target) = sample(200, 4);
    let data = Data::new("M5", &Matrix::from_columns(&columns), &target).unwrap().unwrap();
    let samples = Group::root(&data, &bootstrap(200, &mut Seed::new(2).rng())).samples;
    let moments = Moments::of(&samples, &data.target);
    let model = Linear::fit(&data, &samples, moments, &[0, 1, 2, 3, 4, 5]);
    let drawn = |values: &[f64]| -> Vec<f64> {
        samples.iter().flat_map(|sample| vec![values[sample.row]; sample.weight as usize]).collect()
    };
    let kept: Vec<usize> = model.slopes.iter().map(|slope| slope.0).collect();
    assert!(kept.contains(&2) && !kept.contains(&5), "{kept:?}");
    let kept: Columns = kept.iter().map(|&column| drawn(&columns[column])).collect();
    assert!((model.error - least_error(&kept, &drawn(&data.target))).abs() < 1e-10);
}
