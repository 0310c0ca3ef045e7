//! What every regression model must do.

use moldag::learn::models::Regressor;
use moldag::learn::random::normal;
use moldag::learn::stats::Scores;
use moldag::learn::{LearnError, Matrix, Seed, Silent};

type Columns = Vec<Vec<f64>>;

/// Features, and a target that depends on the first two.
fn sample(rows: usize, width: usize, seed: u64) -> (Columns, Vec<f64>) {
    let mut rng = Seed::new(seed).rng();
    let columns: Columns =
        (0..width).map(|_| (0..rows).map(|_| normal(&mut rng)).collect()).collect();
    let target = (0..rows)
        .map(|row| 50.0 + 3.0 * columns[0][row] - 2.0 * columns[1][row] + 0.1 * normal(&mut rng))
        .collect();
    (columns, target)
}

struct Contract<M: Regressor>(M::Params);

impl<M: Regressor<Params: Sync>> Contract<M> {
    fn fit(&self, columns: &Columns, target: &[f64]) -> M {
        M::fit(&self.0, &Matrix::from_columns(columns), target, Seed::new(1), &Silent).unwrap()
    }

    fn predictions(&self, columns: &Columns, target: &[f64], new: &Columns) -> Vec<f64> {
        let predicted = self.fit(columns, target).predict(&Matrix::from_columns(new));
        assert!(predicted.len() == new[0].len() && predicted.iter().all(|value| value.is_finite()));
        predicted
    }

    fn holds(&self) {
        let ((columns, target), (new, truth)) = (sample(300, 4, 1), sample(400, 4, 2));
        let expected = self.predictions(&columns, &target, &new);
        assert!(Scores::of(&truth, &expected).r > 0.9, "it learns");

        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert_eq!(
                pool.install(|| self.predictions(&columns, &target, &new)),
                expected,
                "the same seed gives the same model"
            );
        }

        let reloaded: M =
            postcard::from_bytes(&postcard::to_stdvec(&self.fit(&columns, &target)).unwrap())
                .unwrap();
        assert_eq!(
            reloaded.predict(&Matrix::from_columns(&new)),
            expected,
            "a saved model predicts the same"
        );
        let alone: Columns = new.iter().map(|column| vec![column[17]]).collect();
        assert_eq!(
            reloaded.predict(&Matrix::from_columns(&alone)),
            [expected[17]],
            "other rows do not matter"
        );

        let padded = |columns: &Columns| {
            [&[vec![7.0; columns[0].len()]], &columns[..], &[vec![0.0; columns[0].len()]]].concat()
        };
        assert_eq!(
            self.predictions(&padded(&columns), &target, &padded(&new)),
            expected,
            "constant columns change nothing"
        );

        let collinear = |columns: &Columns| {
            let sum = columns[0].iter().zip(&columns[1]).map(|(a, b)| a + b).collect();
            [&columns[..], &[columns[0].clone(), sum]].concat()
        };
        assert!(
            Scores::of(&truth, &self.predictions(&collinear(&columns), &target, &collinear(&new)))
                .r
                > 0.9,
            "collinear columns do no harm"
        );

        let mut shuffled = target.clone();
        Seed::new(3).rng().shuffle(&mut shuffled);
        let blind = Scores::of(&truth, &self.predictions(&columns, &shuffled, &new));
        let spread = moldag::learn::stats::Scale::of(&truth).deviation;
        assert!(blind.rmse > 0.85 * spread, "shuffled labels score at chance");

        self.copes_with_little();
    }

    fn copes_with_little(&self) {
        let of_nothing = M::fit(&self.0, &Matrix::new(0, vec![&[]]), &[], Seed::new(1), &Silent);
        assert!(matches!(of_nothing, Err(LearnError::TooFewRows { rows: 0, .. })), "no rows");
        for (rows, width) in [(1, 2), (2, 2), (3, 2), (5, 3), (12, 200)] {
            let (columns, target) = sample(rows, width, 4);
            let predicted = self.predictions(&columns, &target, &sample(20, width, 5).0);
            assert!(
                predicted.iter().all(|value| (value - 50.0).abs() < 500.0),
                "{rows} rows of {width}: {predicted:?}"
            );
        }
        let (columns, target) = sample(20, 2, 6);
        assert!(
            self.predictions(&columns, &[2.5; 20], &columns)
                .iter()
                .all(|value| (value - 2.5).abs() < 1e-9),
            "a constant target"
        );
        let flat = vec![vec![1.0; 20]];
        assert!(
            self.predictions(&flat, &target, &flat).iter().all(|value| (value - 50.0).abs() < 5.0),
            "no varying feature"
        );
    }
}

macro_rules! contract {
    ($($name:ident: $model:ty = $params:tt,)*) => {$(
        #[test]
        fn $name() {
            Contract::<$model>(serde_json::from_value(serde_json::json!($params)).unwrap()).holds();
        }
    )*};
}

contract! {
    mlp: moldag::learn::models::mlp::Mlp = {},
    random_forest: moldag::learn::models::forest::Forest = {},
    m5: moldag::learn::models::m5::M5 = {},
    bagged_m5: moldag::learn::models::m5::M5 = {"bags": 5},
    mars: moldag::learn::models::mars::Mars = {"degree": 2},
    ridge: moldag::learn::models::ridge::Ridge = {},
    gaussian_kernel_ridge: moldag::learn::models::kernel_ridge::KernelRidge = {},
    laplacian_kernel_ridge: moldag::learn::models::kernel_ridge::KernelRidge = {"kernel": "laplacian"},
}
