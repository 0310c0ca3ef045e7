//! Checks against plain f64 loops, and of what training promises.

use pulp::{Scalar128b, Scalar512b};

use super::adam::{Step, Update};
use super::descent::Descent;
use super::grid::Grid;
use super::network::SavedLayer;
use super::*;
use crate::learn::Silent;
use crate::learn::random::normal;
use crate::learn::stats::Scores;

/// Columns of which the later ones are more and more often zero, and a target that bends.
fn problem(rows: usize, width: usize, seed: u64) -> (Vec<Vec<f64>>, Vec<f64>) {
    let mut rng = Seed::new(seed).rng();
    let sizes: Vec<usize> = (0..rows).map(|_| rng.usize(3..=width)).collect();
    let column =
        |index| sizes.iter().map(|&size| if index < size { rng.f64() } else { 0.0 }).collect();
    let columns: Vec<Vec<f64>> = (0..width).map(column).collect();
    let target = (0..rows)
        .map(|row| (2.0 * columns[0][row] - 1.0).abs() + columns[1][row] * columns[2][row])
        .collect();
    (columns, target)
}

fn fit(params: &MlpParams, columns: &[Vec<f64>], target: &[f64]) -> Mlp {
    Mlp::fit(params, &Matrix::from_columns(columns), target, Seed::new(1), &Silent).unwrap()
}

fn epochs(epochs: usize) -> MlpParams {
    MlpParams { epochs, ..MlpParams::default() }
}

fn encoded(columns: &[Vec<f64>], target: &[f64]) -> (Grid, Vec<f32>) {
    let features = Subset::from(&Matrix::from_columns(columns));
    (
        Inputs::fit(&features).encode(&features, 0..target.len()),
        target.iter().map(|&value| value as f32).collect(),
    )
}

/// The mean loss of layers given as their number of units and their weights.
fn plain_loss(layers: &[(usize, Vec<f64>)], rows: &Grid, target: &[f32], loss: Loss) -> f64 {
    let row_loss = |(row, &target): (&[f32], &f32)| {
        let mut inputs: Vec<f64> = row.iter().map(|&value| f64::from(value)).collect();
        let mut sums = Vec::new();
        for (units, weights) in layers {
            sums = (0..*units)
                .map(|unit| weights.chunks(*units).zip(&inputs).map(|(w, x)| w[unit] * x).sum())
                .collect();
            inputs = [1.0].into_iter().chain(sums.iter().map(|sum: &f64| sum.max(0.0))).collect();
        }
        let residual = sums[0] - f64::from(target);
        if loss == Loss::Mae { residual.abs() } else { residual * residual }
    };
    rows.rows().zip(target).map(row_loss).sum::<f64>() / target.len() as f64
}

/// Compares the gradient with central differences, for the sizes of the layers and of the batch.
struct GradientCheck(&'static [usize], usize, Loss);

impl WithSimd for GradientCheck {
    type Output = ();

    fn with_simd<S: Simd>(self, simd: S) {
        const NUDGE: f64 = 1e-7;
        let Self(sizes, batch, loss) = self;
        let (columns, target) = problem(batch, sizes[0], 2);
        let (rows, target) = encoded(&columns, &target);
        let mut rng = Seed::new(3).rng();
        let sizes = [&[rows.width() - 1], &sizes[1..]].concat();
        let mut saved: Vec<_> =
            sizes.windows(2).map(|pair| SavedLayer::random(pair[0], pair[1], &mut rng)).collect();
        // Biases of zero would put rows with no active unit exactly on the ReLU's corner.
        saved.iter_mut().for_each(|layer| layer.weights[..layer.units].fill(0.1));
        let widen = |layer: &SavedLayer| {
            (layer.units, layer.weights.iter().map(|&w| f64::from(w)).collect())
        };
        let plain: Vec<(usize, Vec<f64>)> = saved.iter().map(widen).collect();

        // A first, longer batch leaves values behind that must not be used again.
        let mut descent = Descent::new(Network::load(simd, &saved), loss, 2 * batch);
        let list: Vec<_> = rows.rows().map(Row::trimmed).collect();
        descent.step(&list.repeat(2), &vec![9.0; 2 * batch], Step::new(1, 0.0, 0.0));
        let total = descent.step(&list, &target, Step::new(2, 0.0, 0.0));
        assert!((total / batch as f64 - plain_loss(&plain, &rows, &target, loss)).abs() < 1e-5);
        for (layer, (units, weights)) in plain.iter().enumerate() {
            for index in (0..12).map(|_| rng.usize(..weights.len())).chain([0, weights.len() - 1]) {
                let [above, below] = [NUDGE, -NUDGE].map(|nudge| {
                    let mut nudged = plain.clone();
                    nudged[layer].1[index] += nudge;
                    plain_loss(&nudged, &rows, &target, loss)
                });
                let expected = (above - below) / (2.0 * NUDGE);
                let found =
                    descent.gradient(layer).rows().nth(index / units).unwrap()[index % units];
                // About a hundred f32 roundings of values near 1.
                assert!(
                    (f64::from(found) - expected).abs() < 1e-5,
                    "{sizes:?} {layer} {index}: {found} {expected}"
                );
            }
        }
    }
}

#[test]
fn gradients_match_central_differences_at_every_level() {
    let shapes: [(&[usize], usize); 4] =
        [(&[5, 1], 7), (&[60, 20, 15, 1], 32), (&[340, 64, 33, 1], 135), (&[9, 3, 17, 8, 1], 71)];
    for (sizes, batch) in shapes {
        for loss in [Loss::Mae, Loss::Mse] {
            simd::levels()
                .into_iter()
                .for_each(|level| level.dispatch(GradientCheck(sizes, batch, loss)));
            Scalar512b.vectorize(GradientCheck(sizes, batch, loss));
        }
    }
}

/// Runs Adam on one weight that starts at 1, and returns the weight and its two moments.
fn run_adam(
    level: simd::Arch,
    slopes: impl Iterator<Item = f32>,
    rate: f64,
    decay: f64,
) -> [f32; 3] {
    let (mut weights, mut means, mut squares) = ([1.0; 16], [0.0; 16], [0.0; 16]);
    for (number, slope) in (1..).zip(slopes) {
        let (step, gradient) = (Step::new(number, rate, decay), &[slope; 16]);
        level.dispatch(Update {
            step,
            gradient,
            weights: &mut weights,
            means: &mut means,
            squares: &mut squares,
        });
    }
    [weights[15], means[15], squares[15]]
}

#[test]
fn adam_follows_its_published_form() {
    let mut rng = Seed::new(4).rng();
    let slopes: Vec<f32> = (0..100).map(|_| 0.3 + normal(&mut rng) as f32).collect();
    let (mut weight, mut mean, mut square) = (1.0, 0.0, 0.0);
    for (step, &slope) in (1..).zip(&slopes) {
        mean = 0.9 * mean + 0.1 * f64::from(slope);
        square = 0.999 * square + 0.001 * f64::from(slope).powi(2);
        let direction =
            mean / (1.0 - 0.9f64.powi(step)) / (square / (1.0 - 0.999f64.powi(step))).sqrt();
        weight -= 0.01 * (direction + 0.5 * weight);
    }
    for level in simd::levels() {
        assert!(
            (f64::from(run_adam(level, slopes.iter().copied(), 0.01, 0.5)[0]) - weight).abs()
                < 1e-5
        );
    }
}

#[test]
fn a_dead_unit_never_turns_subnormal() {
    for steps in [500, 900, 2_000, 100_000] {
        let state = run_adam(
            simd::level(),
            [1.0].into_iter().chain(std::iter::repeat_n(0.0, steps)),
            0.1,
            1.0,
        );
        assert!(!state.iter().any(|value| value.is_subnormal()), "{state:?}");
    }
}

#[test]
fn lanes_and_threads_change_no_bit() {
    let (columns, target) = problem(400, 300, 5);
    let (rows, target) = encoded(&columns, &target);
    let params = MlpParams { hidden: vec![64, 20], batch_size: 200, ..epochs(2) };
    let training = || Training {
        params: &params,
        rows: &rows,
        target: &target,
        seed: Seed::new(6),
        progress: &Silent,
    };
    let expected = Scalar512b.vectorize(training()).unwrap();
    assert!(Scalar128b.vectorize(training()).unwrap() == expected);
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for level in simd::levels().into_iter().filter(|level| !matches!(level, simd::Arch::Scalar))
        {
            assert!(pool.install(|| level.dispatch(training()).unwrap()) == expected);
        }
    }
}

#[test]
fn learns_a_bent_function_from_features_of_any_offset_and_scale() {
    let (columns, target) = problem(900, 5, 7);
    let maps = [(1e12, 1.0), (0.0, 1e300), (0.0, -1e-300), (-5e8, 1e4), (0.0, 1.0)];
    let mapped = columns.iter().zip(maps).map(|(column, (offset, scale))| {
        let column: Vec<f64> = column.iter().map(|value| offset + scale * value).collect();
        (column[..700].to_vec(), column[700..].to_vec())
    });
    let (training, held_out): (Vec<_>, Vec<_>) = mapped.unzip();
    for (loss, schedule) in [(Loss::Mae, Schedule::Constant), (Loss::Mse, Schedule::Cosine)] {
        let model = fit(&MlpParams { loss, schedule, ..epochs(150) }, &training, &target[..700]);
        // No linear model passes 0.65.
        assert!(
            Scores::of(&target[700..], &model.predict(&Matrix::from_columns(&held_out))).r > 0.98
        );
        assert!(
            model
                .predict(&Matrix::from_columns(&vec![vec![f64::MAX, f64::MIN]; 5]))
                .iter()
                .all(|p| p.is_finite())
        );
    }
}

#[test]
fn keeps_the_weights_of_the_best_epoch() {
    let (columns, _) = problem(100, 30, 8);
    let (_, unrelated) = problem(100, 30, 9);
    // At a constant rate a shorter run is the start of a longer one.
    let epochs = |count| MlpParams { schedule: Schedule::Constant, ..epochs(count) };
    let model = fit(&epochs(60), &columns, &unrelated);
    let best = model.best_epoch();
    assert!(model.history().len() == 60 && best < 59);
    assert!(
        model
            .history()
            .iter()
            .all(|epoch| epoch.validation_loss >= model.history()[best].validation_loss)
    );
    assert_eq!(fit(&epochs(best + 1), &columns, &unrelated).trained.layers, model.trained.layers);

    let last = fit(&MlpParams { validation: 0.0, ..epochs(60) }, &columns, &unrelated);
    assert_eq!((last.best_epoch(), last.history()[59].validation_loss), (59, None));
}

#[test]
fn the_unit_of_the_target_changes_no_weight() {
    let (columns, target) = problem(200, 6, 10);
    let expected = fit(&epochs(5), &columns, &target).trained;
    for (offset, scale) in [(273.15, 627.509), (0.0, 1e-200), (0.0, 1e200)] {
        let converted: Vec<f64> = target.iter().map(|value| offset + scale * value).collect();
        assert_eq!(fit(&epochs(5), &columns, &converted).trained, expected);
    }
}

#[test]
fn with_nothing_to_learn_it_predicts_the_mean() {
    let new = [vec![9.0]];
    assert_eq!(
        fit(&epochs(5), &[vec![2.0; 3]], &[1.0, 2.0, 6.0]).predict(&Matrix::from_columns(&new)),
        [3.0]
    );
    assert_eq!(
        fit(&epochs(5), &[vec![1.0, 2.0, 3.0]], &[0.1; 3]).predict(&Matrix::from_columns(&new)),
        [0.1]
    );
}

#[test]
fn divergence_is_an_error() {
    let (columns, target) = problem(200, 100, 11);
    let params =
        MlpParams { hidden: vec![64; 4], learning_rate: 1.0, loss: Loss::Mse, ..epochs(5) };
    let result = Mlp::fit(&params, &Matrix::from_columns(&columns), &target, Seed::new(1), &Silent);
    assert!(matches!(result, Err(LearnError::Numerical { .. })));
}
