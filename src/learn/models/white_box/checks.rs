//! What the tests of MARS and M5 share: data, a reader of their text, and least squares by QR.

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::learn::models::Regressor;
use crate::learn::random::normal;
use crate::learn::{LearnError, Matrix, Seed, Silent};

pub type Columns = Vec<Vec<f64>>;

pub const NAMES: [&str; 6] = ["a", "n_H", "log P", "2nd", "e", "twin"];

/// Two smooth columns, a count, a sparse column, noise and a twin of the first, with a bent target.
pub fn sample(rows: usize, seed: u64) -> (Columns, Vec<f64>) {
    let mut rng = Seed::new(seed).rng();
    let mut columns = vec![Vec::new(); NAMES.len()];
    let mut target = Vec::new();
    for _ in 0..rows {
        let [a, b, sparse, idle, noise] = std::array::from_fn(|_| normal(&mut rng));
        let (count, sparse) = (f64::from(rng.u8(..3)), (sparse - 0.5).max(0.0));
        let values = [a, count, b, sparse, idle, 3.0 * a + 1.0];
        columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        target.push(-1500.0 + 40.0 * a.abs() + 25.0 * count * b.max(0.0) - 30.0 * sparse + noise);
    }
    (columns, target)
}

pub fn fit<M: Regressor>(params: &M::Params, columns: &Columns, target: &[f64]) -> M {
    M::fit(params, &Matrix::from_columns(columns), target, Seed::new(1), &Silent).unwrap()
}

pub fn predict(model: &impl Regressor, columns: &Columns) -> Vec<f64> {
    model.predict(&Matrix::from_columns(columns))
}

/// The least squared error of `target` on a constant and independent `columns`.
pub fn least_error(columns: &[Vec<f64>], target: &[f64]) -> f64 {
    let cell = |row: usize, place: usize| columns.get(place).map_or(1.0, |column| column[row]);
    let design = Mat::from_fn(target.len(), columns.len() + 1, cell);
    let target = Mat::from_fn(target.len(), 1, |row, _| target[row]);
    (&design * design.qr().solve_lstsq(&target) - &target).squared_norm_l2()
}

/// The value of a number, a name, or a sum or difference of two of those.
fn read_value(text: &str, row: &[f64]) -> f64 {
    if let Some((left, right)) = text.split_once(" - ") {
        return read_value(left, row) - read_value(right, row);
    }
    if let Some((left, right)) = text.split_once(" + ") {
        return read_value(left, row) + read_value(right, row);
    }
    let printed = ["a", "n_H", "`log P`", "`2nd`", "e", "twin"];
    printed.iter().position(|&name| name == text).map_or_else(|| text.parse().unwrap(), |i| row[i])
}

/// What a model's text, with the target `energy`, says of one row.
fn read(text: &str, row: &[f64]) -> f64 {
    let holds = |test: &str| match (test.split_once(" <= "), test.split_once(" > ")) {
        (Some((name, bound)), _) => read_value(name, row) <= read_value(bound, row),
        (_, Some((name, bound))) => read_value(name, row) > read_value(bound, row),
        _ => test == "always",
    };
    let factor = |text: &str| match text.strip_prefix("max(0, ") {
        Some(inside) => read_value(inside.strip_suffix(')').unwrap(), row).max(0.0),
        None => read_value(text.trim_matches(['(', ')']), row),
    };
    let (mut values, mut trees, mut applies) = (Vec::<f64>::new(), 1, true);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (first, rest) = line.split_once(' ').unwrap();
        match first {
            "tree" => trees = rest.split_once(" of ").unwrap().1.parse().unwrap(),
            "rule" => {
                let scope = rest.split_once("): ").unwrap().1;
                applies = scope.trim_start_matches("if ").split(" and ").all(holds);
            }
            _ if !applies || rest.starts_with("is the mean") => {}
            "energy" => values.push(rest.strip_prefix("= ").unwrap().parse().unwrap()),
            "+" => *values.last_mut().unwrap() += rest.split(" * ").map(factor).product::<f64>(),
            "-" => *values.last_mut().unwrap() -= rest.split(" * ").map(factor).product::<f64>(),
            _ => {
                let limits = line.strip_prefix("but at least ").unwrap();
                let (low, high) = limits.split_once(" and at most ").unwrap();
                let value = values.last_mut().unwrap();
                *value = value.clamp(low.parse().unwrap(), high.parse().unwrap());
            }
        }
    }
    assert_eq!(values.len(), trees, "one rule of each tree applies");
    values.iter().sum::<f64>() / trees as f64
}

/// Also far outside the training rows, and with features that lie far from zero.
pub fn text_gives_the_predictions<M: Regressor>(
    params: &M::Params,
    describe: fn(&M, &[&str], &str) -> String,
) {
    for offset in [0.0, 1e5] {
        let moved = |columns: &Columns, stretch: f64| -> Columns {
            columns
                .iter()
                .map(|column| column.iter().map(|x| x * stretch + offset).collect())
                .collect()
        };
        let (columns, target) = sample(400, 1);
        let model: M = fit(params, &moved(&columns, 1.0), &target);
        let text = describe(&model, &NAMES, "energy");
        for new in [moved(&columns, 1.0), moved(&sample(100, 2).0, 4.0)] {
            for (row, predicted) in predict(&model, &new).into_iter().enumerate() {
                let row: Vec<f64> = new.iter().map(|column| column[row]).collect();
                // Ten digits of numbers in the thousands.
                assert!((read(&text, &row) - predicted).abs() < 1e-5, "{row:?} in\n{text}");
            }
        }
    }
}

pub fn units_change_nothing<M: Regressor>(params: &M::Params) {
    let converted = |columns: &Columns| -> Columns {
        let units = [(1e-6, 0.0), (0.37, -11.0), (627.5, 1e3), (1e9, 5e8), (2.0, 1.0), (0.1, 0.3)];
        let convert = |(column, (factor, offset)): (&Vec<f64>, (f64, f64))| {
            column.iter().map(|value| value * factor + offset).collect()
        };
        columns.iter().zip(units).map(convert).collect()
    };
    for (rows, seed) in [(15, 1), (40, 2), (150, 3), (600, 4)] {
        let ((columns, target), (mut new, _)) = (sample(rows, seed), sample(200, 9));
        // The twins part on new rows, which shows a tie between them that went the other way.
        new[5].reverse();
        // A count midway between two that were seen would lie on a threshold.
        new[1].iter_mut().for_each(|count| *count += 0.01);
        let expected = predict(&fit::<M>(params, &columns, &target), &new);
        let in_hartree: Vec<f64> = target.iter().map(|value| value / 627.5 + 3.0).collect();
        let found = predict(&fit::<M>(params, &converted(&columns), &in_hartree), &converted(&new));
        for (expected, found) in expected.iter().zip(found) {
            assert!(((found - 3.0) * 627.5 - expected).abs() < 1e-4, "{rows} rows");
        }
    }
}

/// Any finite numbers give finite predictions for the training rows, or an error that says why not.
pub fn survives_awkward_numbers<M: Regressor>(params: &M::Params) {
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 400,
        ..Config::default()
    };
    let scale = prop::sample::select(vec![0.0, 1.0, 1.0, 1.0, 1.0, 1e-100, 1e100, 5e-324, 5e307]);
    let tables = (1..40usize).prop_flat_map(|rows| {
        let value = prop_oneof![(-2..3).prop_map(f64::from), -3.0..3.0, Just(1.0 + f64::EPSILON)];
        prop::collection::vec((scale.clone(), prop::collection::vec(value, rows)), 2..5)
    });
    let check = |table: Vec<(f64, Vec<f64>)>| {
        let mut columns: Columns = table
            .iter()
            .map(|(scale, values)| values.iter().map(|x| x * scale).collect())
            .collect();
        let target = columns.pop().unwrap();
        match M::fit(params, &Matrix::from_columns(&columns), &target, Seed::new(1), &Silent) {
            Ok(model) => prop_assert!(predict(&model, &columns).iter().all(|x| x.is_finite())),
            Err(error) => {
                prop_assert!(matches!(error, LearnError::Numerical { .. }), "{error}");
                prop_assert!(table.iter().any(|column| ![0.0, 1.0].contains(&column.0)));
            }
        }
        Ok(())
    };
    TestRunner::new(config).run(&tables, check).unwrap();
}
