use super::*;
use crate::learn::Silent;
use crate::learn::random::normal;

/// Ten columns of noise, and a target made of columns 2 and 7.
fn data() -> (Vec<Vec<f64>>, Vec<f64>) {
    let mut rng = Seed::new(1).rng();
    let columns: Vec<Vec<f64>> =
        (0..10).map(|_| (0..300).map(|_| normal(&mut rng)).collect()).collect();
    let target = columns[2].iter().zip(&columns[7]).map(|(a, b)| a + b.sin()).collect();
    (columns, target)
}

fn params(generations: usize) -> GeneticParams {
    GeneticParams { population: 20, generations, ..GeneticParams::default() }
}

fn resume(
    params: &GeneticParams,
    columns: &[Vec<f64>],
    target: &[f64],
    memo: ScoreMemo,
) -> Result<(Selection, Vec<ScoreMemo>), LearnError> {
    let mut memos = Vec::new();
    let mut checkpoint = |memo: &ScoreMemo| memos.push(memo.clone());
    let features = Matrix::from_columns(columns);
    let selection =
        select_features(params, &features, target, Seed::new(1), memo, &mut checkpoint, &Silent)?;
    Ok((selection, memos))
}

fn search(
    params: &GeneticParams,
    columns: &[Vec<f64>],
    target: &[f64],
) -> Result<Selection, LearnError> {
    Ok(resume(params, columns, target, ScoreMemo::default())?.0)
}

#[test]
fn finds_the_columns_that_make_the_target() {
    let (columns, target) = data();
    let selection = search(&params(25), &columns, &target).unwrap();
    assert_eq!(selection.columns, [2, 7]);
    assert!(
        selection.history.is_sorted_by(|earlier, later| earlier.best_fitness >= later.best_fitness)
    );
    let test = gamma_test(&Matrix::from_columns(&columns).select([2, 7]), &target, 10).unwrap();
    assert!((selection.v_ratio - test.v_ratio).abs() < 1e-12);
}

#[test]
fn fitness_matches_values_worked_by_hand() {
    let (columns, params) = (data().0, params(1));
    let features = Matrix::from_columns(&columns);
    // In z-scores this target is -1 and 1, so its range is 2.
    let problem = Problem::new(&params, &features, &[5.0, 11.0].repeat(150)).unwrap();
    let fitness = |v_ratio, gradient| {
        problem.fitness(&Mask::from_fn(10, |gene| gene < 3), Some(Score { v_ratio, gradient }))
    };
    assert!((fitness(0.25, 2.0) - (0.8 * 0.4 + 0.1 * 0.5 + 0.1 * 0.3)).abs() < 1e-15);
    assert!((fitness(-0.1, -6.0) - (0.8 * 0.5 + 0.1 * 0.75 + 0.1 * 0.3)).abs() < 1e-15);
}

#[test]
fn a_memo_changes_no_result() {
    let (columns, target) = data();
    let (long, memos) = resume(&params(8), &columns, &target, ScoreMemo::default()).unwrap();
    assert_eq!((memos.len(), memos[7].0.len()), (8, long.evaluations));
    let stored = postcard::from_bytes(&postcard::to_stdvec(&memos[3]).unwrap()).unwrap();
    assert_eq!(resume(&params(8), &columns, &target, stored).unwrap().0, long);
    let (short, _) = resume(&params(3), &columns, &target, memos[7].clone()).unwrap();
    assert_eq!(short.history, long.history[..3]);
}

#[test]
fn a_known_mask_is_not_tested_again() {
    let (columns, target) = data();
    let planted = ScoreMemo(
        [(Mask::from_fn(10, |_| true), Some(Score { v_ratio: 0.0, gradient: 0.0 }))].into(),
    );
    let noise_only = GeneticParams { weights: [1.0, 0.0, 0.0], ..params(2) };
    assert_eq!(resume(&noise_only, &columns, &target, planted).unwrap().0.fitness, 0.0);
}

#[test]
fn constant_columns_and_the_unit_of_the_target_change_no_choice() {
    let (mut columns, target) = data();
    let plain = search(&params(5), &columns, &target).unwrap();
    let rescaled: Vec<f64> = target.iter().map(|value| 627.5 * value - 1e4).collect();
    let in_other_unit = search(&params(5), &columns, &rescaled).unwrap();
    assert_eq!(
        (&in_other_unit.columns, in_other_unit.evaluations),
        (&plain.columns, plain.evaluations)
    );
    assert!((in_other_unit.fitness - plain.fitness).abs() < 1e-12);

    columns.insert(0, vec![3.0; 300]);
    let shifted = plain.columns.iter().map(|column| column + 1).collect();
    assert_eq!(
        search(&params(5), &columns, &target).unwrap(),
        Selection { columns: shifted, ..plain }
    );
}

#[test]
fn patience_counts_generations_without_a_better_best() {
    let (columns, target) = data();
    let history = search(&GeneticParams { patience: Some(3), ..params(100) }, &columns, &target)
        .unwrap()
        .history;
    let stalled: Vec<bool> =
        history.windows(4).map(|run| run[0].best_fitness == run[3].best_fitness).collect();
    assert_eq!(stalled.iter().position(|&stalled| stalled), Some(stalled.len() - 1));
}

#[test]
fn untestable_masks_are_an_error_only_if_all_are() {
    let (columns, target) = data();
    let one_flag: Vec<f64> = (0..300).map(|row| f64::from(row == 0)).collect();
    let length_only = GeneticParams { weights: [0.0, 0.0, 1.0], ..params(4) };
    assert_eq!(
        search(&length_only, &[one_flag.clone(), columns[2].clone()], &target).unwrap().columns,
        [1]
    );
    assert_eq!(search(&params(4), &columns[..1], &target).unwrap().columns, [0]);
    assert!(matches!(search(&params(4), &[one_flag], &target), Err(LearnError::TooFewRows { .. })));
    assert_eq!(search(&params(4), &[vec![1.0; 300]], &target), Err(LearnError::NoVaryingFeature));
    assert_eq!(search(&params(4), &columns, &[1.0; 300]), Err(LearnError::ConstantTarget));
}
