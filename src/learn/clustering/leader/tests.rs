use proptest::prelude::*;

use super::*;
use crate::learn::Silent;
use crate::learn::neighbors::tests::{Case, Shape, config};

fn distance(columns: &[Vec<f64>], a: usize, b: usize) -> f64 {
    columns
        .iter()
        .map(|column| (column[a] - column[b]) * (column[a] - column[b]))
        .sum::<f64>()
        .sqrt()
}

fn check(columns: &[Vec<f64>], threshold: f64) {
    let mut plain = Clustering { labels: Vec::new(), leaders: Vec::new(), inertia: None };
    for row in 0..columns[0].len() {
        let near = plain
            .leaders
            .iter()
            .position(|&leader| distance(columns, leader as usize, row) <= threshold);
        plain.labels.push(near.unwrap_or(plain.leaders.len()) as u32);
        plain.leaders.extend(near.is_none().then_some(row as u32));
    }
    for level in simd::levels() {
        assert_eq!(
            leader_at(level, threshold, &Matrix::from_columns(columns), &Silent).unwrap(),
            plain
        );
    }
}

proptest! {
    #![proptest_config(config(150))]

    /// The threshold is the distance of a real pair, and then one bit less.
    #[test]
    fn equals_a_plain_loop(case in Case::any(), rank in 0..12usize) {
        let columns = case.columns();
        let mut distances: Vec<f64> = (0..case.rows).map(|row| distance(&columns, 0, row)).collect();
        distances.sort_by(f64::total_cmp);
        let threshold = distances[rank % case.rows];
        check(&columns, threshold);
        check(&columns, threshold.next_down().max(0.0));
    }
}

#[test]
fn many_batches_and_panels_equal_a_plain_loop() {
    check(&Case { shape: Shape::Correlated, rows: 2500, width: 60, seed: 1 }.columns(), 4.0);
}

#[test]
fn extreme_magnitudes_equal_a_plain_loop() {
    let columns = Case { shape: Shape::Gaussian, rows: 500, width: 3, seed: 2 }.columns();
    for scale in [1e-200, 1e-160, 1e-60, 1e60, 1e140] {
        let scaled: Vec<Vec<f64>> = columns
            .iter()
            .map(|column| column.iter().map(|value| value * scale).collect())
            .collect();
        for threshold in [0.0, scale, 1.0, 1e300] {
            check(&scaled, threshold);
        }
    }
}

#[test]
fn a_row_joins_the_first_leader_and_not_the_nearest() {
    let columns = [vec![0.0, 3.0, 2.0, 5.5]];
    let found =
        leader(&LeaderParams { threshold: 2.0 }, &Matrix::from_columns(&columns), &Silent).unwrap();
    assert_eq!((found.labels, found.leaders), (vec![0, 1, 0, 2], vec![0, 1, 3]));
}

#[test]
fn empty_and_missing_input() {
    let run = |features: &Matrix| {
        leader(&LeaderParams { threshold: 1.0 }, features, &Silent).map(|found| found.labels)
    };
    assert_eq!(run(&Matrix::new(0, vec![&[]])), Ok(vec![]));
    assert_eq!(run(&Matrix::new(2, vec![])), Ok(vec![0, 0]));
    assert_eq!(run(&Matrix::new(2, vec![&[1.0, f64::NAN]])), Err(out_of_range()));
}

#[test]
fn wide_lanes_screen_and_measure_as_one_lane_does() {
    let columns = Case { shape: Shape::Counts, rows: PANEL, width: 70, seed: 3 }.columns();
    let features = Matrix::from_columns(&columns);
    let rows = Rows::<f64>::copy(&features, &[0.0; 70], 0..PANEL);
    let sketches = Projection::new(&features, 18.1).sketch(Arch::Scalar, &rows).unwrap();
    let mut panel = Panel::new();
    sketches.iter().enumerate().for_each(|(place, sketch)| panel.set(place, sketch));
    for (row, sketch) in sketches.iter().enumerate() {
        assert_eq!(panel.screen(pulp::Scalar512b, sketch), panel.screen(pulp::Scalar, sketch));
        // Sums of small integers are exact in any order.
        let squared = f64::squared_distance(pulp::Scalar512b, rows.get(0), rows.get(row));
        assert_eq!(squared.sqrt(), distance(&columns, 0, row));
    }
}
