use faer::Mat;
use faer::linalg::solvers::Solve;

use super::*;
use crate::learn::Silent;
use crate::learn::sharing::{Shared, Sharing, Unshared};

fn sample(rows: usize) -> (Vec<Vec<f64>>, Vec<f64>) {
    let mut rng = Seed::new(1).rng();
    let columns: Vec<Vec<f64>> = (0..3).map(|_| (0..rows).map(|_| rng.f64()).collect()).collect();
    let target =
        (0..rows).map(|row| 100.0 + (4.0 * columns[0][row]).sin() * columns[1][row]).collect();
    (columns, target)
}

/// The textbook formula, solved by LU.
fn plain(
    setting: Setting,
    columns: &[Vec<f64>],
    training: &[usize],
    labels: &[f64],
    centre: f64,
    row: usize,
) -> f64 {
    let similarity = |i: usize, j: usize| {
        let gaps = columns.iter().map(|column| (column[i] - column[j]).abs() / setting.width);
        (-gaps
            .map(|gap| if setting.kernel == Kernel::Gaussian { gap * gap / 2.0 } else { gap })
            .sum::<f64>())
        .exp()
    };
    let size = training.len();
    let matrix = Mat::from_fn(size, size, |i, j| {
        similarity(training[i], training[j]) + if i == j { setting.penalty } else { 0.0 }
    });
    let weights =
        matrix.partial_piv_lu().solve(Mat::from_fn(size, 1, |i, _| labels[training[i]] - centre));
    centre + (0..size).map(|i| weights[(i, 0)] * similarity(training[i], row)).sum::<f64>()
}

#[test]
fn shared_folds_and_a_lone_fit_equal_the_formula() {
    let (columns, labels) = sample(70);
    let features = Matrix::from_columns(&columns);
    for (kernel, folds) in [
        (Kernel::Gaussian, 2),
        (Kernel::Laplacian, 3),
        (Kernel::Gaussian, 10),
        (Kernel::Laplacian, 70),
    ] {
        let params = KernelRidgeParams { kernel, width: Some(0.7), penalty: Some(1e-4) };
        let assignment: Vec<u32> = (0..70).map(|row| row % folds).collect();
        for fold in 0..folds {
            let (held_out, training): (Vec<usize>, Vec<usize>) =
                (0..70).partition(|&row| assignment[row] == fold);
            let pick =
                |values: &Vec<f64>| training.iter().map(|&row| values[row]).collect::<Vec<_>>();
            let (setting, predicted) =
                predict_fold(&params, &features, (&assignment, fold), &pick(&labels), &Unshared)
                    .unwrap();
            let rows: Vec<Vec<f64>> = columns.iter().map(pick).collect();
            let alone = KernelRidge::fit(
                &params,
                &Matrix::from_columns(&rows),
                &pick(&labels),
                Seed::new(0),
                &Silent,
            )
            .unwrap()
            .predict(&features);
            for (&row, predicted) in held_out.iter().zip(predicted) {
                let expected =
                    plain(setting, &columns, &training, &labels, mean(&pick(&labels)), row);
                assert!(
                    (predicted - expected).abs() < 1e-9 && (alone[row] - expected).abs() < 1e-9
                );
            }
        }
    }
}

#[test]
fn what_folds_share_is_counted_with_its_means_for_all_rows() {
    struct Scales;

    impl Sharing for Scales {
        fn share(&self, _: &[u8], make: &mut dyn FnMut() -> (Shared, usize)) -> Shared {
            let (value, bytes) = make();
            assert!(bytes >= 70 * size_of::<[f64; 2]>(), "{bytes} bytes");
            value
        }
    }

    let ((columns, labels), assignment) = (sample(70), Vec::from_iter(0..70));
    let params = KernelRidgeParams { penalty: Some(0.1), ..KernelRidgeParams::default() };
    let features = Matrix::from_columns(&columns);
    predict_fold(&params, &features, (&assignment, 0), &labels[1..], &Scales).unwrap();
}

#[test]
fn the_closed_form_errors_are_those_of_really_leaving_rows_out() {
    let (columns, labels) = sample(25);
    let setting = Setting { kernel: Kernel::Gaussian, width: 0.5, penalty: 1e-3 };
    let error = |row: usize| {
        let others: Vec<usize> = (0..25).filter(|&other| other != row).collect();
        (plain(setting, &columns, &others, &labels, mean(&labels), row) - labels[row]).abs()
    };
    let distances = all_pairs(&Matrix::from_columns(&columns), setting.kernel);
    let found =
        tuning::leave_one_out_error(setting, &distances, &(0..25).collect::<Vec<_>>(), &labels);
    assert!((found - (0..25).map(error).sum::<f64>() / 25.0).abs() < 1e-10);

    let from_earlier = |row: usize| {
        (plain(setting, &columns, &(0..row).collect::<Vec<_>>(), &labels, mean(&labels), row)
            - labels[row])
            .abs()
    };
    let found = tuning::running_error(setting, &distances, &(0..25).collect::<Vec<_>>(), &labels);
    assert!((found - (16..25).map(from_earlier).sum::<f64>() / 9.0).abs() < 1e-10);
}

#[test]
fn the_penalty_follows_the_noise_and_the_width_the_features_unit() {
    let (columns, smooth) = sample(200);
    let chosen = |columns: &[Vec<f64>], target: &[f64]| {
        KernelRidge::fit(
            &KernelRidgeParams::default(),
            &Matrix::from_columns(columns),
            target,
            Seed::new(0),
            &Silent,
        )
        .unwrap()
        .setting
    };
    let mut rng = Seed::new(2).rng();
    let noisy: Vec<f64> = smooth.iter().map(|value| value + rng.f64()).collect();
    assert!(chosen(&columns, &smooth).penalty < 1e-7 && chosen(&columns, &noisy).penalty > 1e-5);
    let larger: Vec<Vec<f64>> =
        columns.iter().map(|column| column.iter().map(|value| value * 1024.0).collect()).collect();
    assert_eq!(chosen(&larger, &smooth).width, 1024.0 * chosen(&columns, &smooth).width);
}
