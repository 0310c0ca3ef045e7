use super::*;
use crate::learn::{Matrix, Seed};

/// Each column's fate, and its median if it is kept, by sorting and plain sums.
fn witness(params: &PruneParams, columns: &[Vec<f64>]) -> Vec<String> {
    let mut kept: Vec<(usize, Vec<f64>)> = Vec::new();
    let fate = |(index, column): (usize, &Vec<f64>)| {
        let mut sorted: Vec<f64> = column.iter().copied().filter(|v| v.is_finite()).collect();
        sorted.sort_by(f64::total_cmp);
        let (rows, n) = (column.len() as f64, sorted.len());
        if n == 0 || (rows - n as f64) / rows > params.max_missing {
            return "missing".into();
        }
        if sorted[0] == sorted[n - 1] {
            return "constant".into();
        }
        let median = (sorted[(n - 1) / 2] + sorted[n / 2]) / 2.0;
        let filled = column.iter().map(|&v| if v.is_finite() { v } else { median });
        let mean = filled.clone().sum::<f64>() / rows;
        let norm = filled.clone().map(|v| (v - mean).powi(2)).sum::<f64>().sqrt();
        let unit: Vec<f64> = filled.map(|v| (v - mean) / norm).collect();
        for (earlier, other) in &kept {
            let r: f64 = unit.iter().zip(other).map(|(a, b)| a * b).sum();
            if params.max_correlation.is_some_and(|limit| r.abs() > limit) {
                return format!("like {earlier}");
            }
        }
        kept.push((index, unit));
        format!("median {median}")
    };
    columns.iter().enumerate().map(fate).collect()
}

fn fates(params: &PruneParams, columns: &[Vec<f64>], rows: Option<&[u32]>) -> Vec<String> {
    let fate = |verdict| match verdict {
        Verdict::Kept { median, .. } => format!("median {median}"),
        Verdict::Missing { .. } => "missing".into(),
        Verdict::Constant { .. } => "constant".into(),
        Verdict::Correlated { with, .. } => format!("like {with}"),
    };
    prune(params, &Subset::new(Matrix::from_columns(columns), rows)).into_iter().map(fate).collect()
}

#[test]
fn verdicts_on_some_rows_equal_plain_loops_on_a_copy_of_them() {
    for seed in 0..60 {
        let mut rng = Seed::new(seed).rng();
        let rows = if seed % 10 == 1 { 3 * CHUNK } else { rng.usize(1..60) };
        let base: Vec<f64> = (0..rows).map(|_| rng.f64()).collect();
        let column = |_| {
            let slope = [0.0, 1.0, -3.0][rng.usize(..3)];
            let noise = [0.0, 0.3, 5.0][rng.usize(..3)];
            let gaps = [0.0, 0.0, 0.05, 0.5, 1.0][rng.usize(..5)];
            let gap = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][rng.usize(..3)];
            let cell =
                |x: &f64| if rng.f64() < gaps { gap } else { 7.0 + slope * x + noise * rng.f64() };
            base.iter().map(cell).collect()
        };
        let columns: Vec<Vec<f64>> = (0..20).map(column).collect();
        let params = PruneParams {
            max_missing: [0.0, 0.1, 1.0][rng.usize(..3)],
            max_correlation: (seed % 2 == 1).then(|| 0.5 + 0.49 * rng.f64()),
        };
        let some: Vec<u32> = (0..rows as u32).filter(|_| rng.f64() < 0.9).collect();
        let copy: Vec<Vec<f64>> =
            columns.iter().map(|all| some.iter().map(|&row| all[row as usize]).collect()).collect();
        assert_eq!(fates(&params, &columns, Some(&some)), witness(&params, &copy), "seed {seed}");
        assert_eq!(fates(&params, &columns, None), witness(&params, &columns), "seed {seed}");
    }
}

#[test]
fn rounding_noise_is_constant_and_no_unit_is_too_small_or_too_large() {
    let columns = [
        vec![0.1 + 0.2, 0.3, 0.3],
        vec![0.0, -0.0, 0.0],
        vec![1e-200, 2e-200, 4e-200],
        vec![1.5e308, 0.5e308, -1.5e308],
        vec![1e12, 1e12 + 1.0, 1e12],
    ];
    let params = PruneParams { max_missing: 0.0, max_correlation: Some(1.0) };
    assert_eq!(
        fates(&params, &columns, None),
        ["constant", "constant", &format!("median {}", 2e-200), "like 2", "median 1000000000000"]
    );
}
