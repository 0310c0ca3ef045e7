use proptest::prelude::*;

use super::*;
use crate::learn::neighbors::tests::{Case, Shape, config};
use crate::learn::stats::{mean, sample_variance};

fn fit(
    columns: &[Vec<f64>],
    dimensions: Option<usize>,
    variance: Option<f64>,
) -> Result<Pca, LearnError> {
    Pca::fit(&PcaParams { dimensions, variance }, &Matrix::from_columns(columns))
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn axes_are_orthonormal_eigenvectors(case in Case::any(), dimensions in 1..8usize) {
        let columns = case.columns();
        let features = Matrix::from_columns(&columns);
        let most = features.varying_columns().len().min(case.rows - 1);
        prop_assume!(most > 0);
        let pca = fit(&columns, Some(dimensions), None).unwrap();
        let scores = pca.transform(&features);
        prop_assert_eq!(scores.len(), dimensions.min(most));

        let centred = |(&column, mean): (&usize, &f64)| columns[column].iter().map(|value| value - mean).collect();
        let centred: Vec<Vec<f64>> = pca.columns.iter().zip(&pca.means).map(centred).collect();
        let total: f64 = centred.iter().map(|column| dot(column, column)).sum();
        let axes: Vec<_> = pca.axes.chunks(centred.len()).collect();
        for (index, axis) in axes.iter().enumerate() {
            for (column, loading) in centred.iter().zip(*axis) {
                prop_assert!((dot(column, &scores[index]) / total - pca.explained[index] * loading).abs() < 1e-7);
            }
            for (other, against) in axes.iter().enumerate() {
                prop_assert!((dot(axis, against) - f64::from(index == other)).abs() < 1e-10);
            }
        }
    }
}

#[test]
fn matches_a_case_worked_by_hand() {
    // Points at ±10 along (0.6, -0.8) and ±5 along (0.8, 0.6), beside a constant column.
    let columns = [vec![6.0, -6.0, 4.0, -4.0], vec![7.0; 4], vec![-8.0, 8.0, 3.0, -3.0]];
    let pca = fit(&columns, None, None).unwrap();
    let found = [pca.transform(&Matrix::from_columns(&columns)).concat(), pca.explained().to_vec()]
        .concat();
    let expected = [-10.0, 10.0, 0.0, 0.0, 0.0, 0.0, 5.0, -5.0, 0.8, 0.2];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-12));
    for (share, count) in [(0.5, 1), (0.8, 1), (0.81, 2), (1.0, 2)] {
        assert_eq!(fit(&columns, None, Some(share)).unwrap().explained().len(), count);
    }
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&pca).unwrap()), Ok(pca));
}

#[test]
fn the_iteration_agrees_with_the_direct_method() {
    use Shape::*;
    for (shape, rows, width) in [
        (Correlated, 900, 400),
        (Correlated, 400, 900),
        (FarOutlier, 400, 400),
        (NearDuplicates, 400, 500),
    ] {
        let columns = Case { shape, rows, width, seed: 1 }.columns();
        let means: Vec<f64> = columns.iter().map(|column| mean(column)).collect();
        let trace = columns.iter().map(|column| (rows - 1) as f64 * sample_variance(column)).sum();
        let data = Centred {
            features: Matrix::from_columns(&columns),
            means: &means,
            precision: Precision::Double,
        };
        for wanted in [Wanted::Count(3), Wanted::Share { share: 0.5, most: 399 }] {
            let direct = Spectrum::direct(&data, wanted).unwrap();
            let iterated = Spectrum::iterate(&data, trace, wanted, 8).unwrap().unwrap();
            assert_eq!(iterated.shares.len(), direct.shares.len());
            for (axis, share) in direct.shares.iter().enumerate() {
                let cosine =
                    dot(direct.vectors.col_as_slice(axis), iterated.vectors.col_as_slice(axis));
                assert!((share - iterated.shares[axis]).abs() < 1e-12);
                assert!(*share < 1e-10 || cosine.abs() > 1.0 - 1e-8);
            }
        }
    }
}

#[test]
fn single_precision_is_kept_only_where_it_agrees_with_double() {
    use {Precision::*, Shape::*};
    for (shape, rows, width, precision) in [
        (Correlated, 7000, 30, Single),
        (Correlated, 900, 400, Single),
        (Correlated, 400, 900, Single),
        (MixedScales, 100, 3, Double),
    ] {
        let columns = Case { shape, rows, width, seed: 1 }.columns();
        let features = Matrix::from_columns(&columns);
        let [tried, exact] = [0, usize::MAX]
            .map(|large| Pca::fit_with(&PcaParams::default(), &features, large).unwrap());
        assert_eq!(tried.precision, precision);
        for (found, expected) in tried.transform(&features).iter().zip(exact.transform(&features)) {
            let tolerance = 1e-4 * sample_variance(&expected).sqrt();
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < tolerance));
        }
    }
}

#[test]
fn a_row_is_projected_without_regard_to_others_or_to_threads() {
    let mut columns = Case { shape: Shape::Correlated, rows: 1000, width: 300, seed: 2 }.columns();
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| fit(&columns, None, None).unwrap())
    };
    let pca = on(1);
    assert_eq!(pca, on(3));
    let before = pca.transform(&Matrix::from_columns(&columns));
    assert!(sample_variance(&before[0]) > sample_variance(&before[1]));
    columns.iter_mut().for_each(|column| column[1..].fill(1e9));
    assert_eq!(pca.transform(&Matrix::from_columns(&columns))[1][0], before[1][0]);
}

#[test]
fn unusable_input_is_refused() {
    let error = |column: &[f64]| fit(&[column.to_vec()], None, None).unwrap_err();
    assert!(matches!(error(&[1.0]), LearnError::TooFewRows { .. }));
    assert_eq!(error(&[1.0, 1.0]), LearnError::NoVaryingFeature);
    for value in [1e200, 1e-200, f64::NAN] {
        assert!(matches!(error(&[0.0, value]), LearnError::Numerical { .. }));
    }
}
