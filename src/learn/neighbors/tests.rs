use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::learn::Seed;
use crate::learn::random::normal;

/// Kinds of data, each a trap for some shortcut.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Gaussian,
    /// A few hidden factors, so that the sketch rules pairs out.
    Correlated,
    Duplicates,
    /// Clusters whose members are about 1e-6 apart.
    NearDuplicates,
    Counts,
    Sparse,
    HugeOffset,
    MixedScales,
    FarOutlier,
    HeavyTails,
}

const SHAPES: [Shape; 10] = {
    use Shape::*;
    [
        Gaussian,
        Correlated,
        Duplicates,
        NearDuplicates,
        Counts,
        Sparse,
        HugeOffset,
        MixedScales,
        FarOutlier,
        HeavyTails,
    ]
};

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub shape: Shape,
    pub rows: usize,
    pub width: usize,
    pub seed: u64,
}

impl Case {
    /// Many rows of few columns, or fewer rows of up to 1,000.
    pub fn any() -> impl Strategy<Value = Self> {
        let size = prop_oneof![
            (1..40usize, 1..20usize),
            (40..500usize, 1..6usize),
            (40..200usize, 6..100usize),
            (20..50usize, 100..=1000usize)
        ];
        (prop::sample::select(&SHAPES[..]), size, any::<u64>())
            .prop_map(|(shape, (rows, width), seed)| Self { shape, rows, width, seed })
    }

    pub fn columns(self) -> Vec<Vec<f64>> {
        let seed = Seed::new(self.seed);
        let draw = |a: usize, b: usize| normal(&mut seed.child(a as u64).child(b as u64).rng());
        let value = |row: usize, column: usize| {
            let noise = draw(row + 100, column + 100);
            match self.shape {
                Shape::Gaussian => noise,
                Shape::Correlated => {
                    0.2 * noise
                        + (0..4)
                            .map(|factor| draw(row + 100, factor) * draw(factor, column + 100))
                            .sum::<f64>()
                }
                Shape::Duplicates => {
                    if row.is_multiple_of(3) {
                        noise
                    } else {
                        draw(row % 7, column)
                    }
                }
                Shape::NearDuplicates => {
                    if row.is_multiple_of(9) {
                        noise
                    } else {
                        draw(row % 2, column) + 1e-6 * noise
                    }
                }
                Shape::Counts => (1.5 * noise).round(),
                Shape::Sparse => f64::from(noise > 2.2),
                Shape::HugeOffset => 1e15 + 3.0 * noise,
                Shape::MixedScales => (30.0 * noise).round() * 1e-8f64.powi(column as i32 % 3),
                Shape::FarOutlier => {
                    if row == 3 {
                        1e12 * noise
                    } else {
                        noise
                    }
                }
                Shape::HeavyTails => (12.0 * noise).exp(),
            }
        };
        (0..self.width)
            .map(|column| (0..self.rows).map(|row| value(row, column)).collect())
            .collect()
    }
}

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The witness: all of `among` but the one at `from`, by distance and then by place.
pub fn plain_ranking(columns: &[Vec<f64>], among: &[usize], from: usize) -> Vec<Neighbor> {
    let mut ranking: Vec<_> =
        (0..among.len()).map(|index| Neighbor { index, squared_distance: 0.0 }).collect();
    for column in columns {
        for (near, &row) in ranking.iter_mut().zip(among) {
            let gap = column[among[from]] - column[row];
            near.squared_distance += gap * gap;
        }
    }
    ranking.remove(from);
    ranking.sort_by(|a, b| a.squared_distance.total_cmp(&b.squared_distance));
    ranking
}

/// Compares groups, their lists with ties, and the lists of rows with plain loops, bit for bit.
fn check(columns: &[Vec<f64>], k: usize) {
    let rows: Vec<usize> = (0..columns[0].len()).collect();
    let by_row: Vec<Vec<_>> = rows
        .iter()
        .map(|&row| plain_ranking(columns, &rows, row).into_iter().take(k).collect())
        .collect();
    let equal_to = |row: usize| {
        rows.iter()
            .copied()
            .filter(move |&other| columns.iter().all(|column| column[row] == column[other]))
    };
    let firsts: Vec<usize> =
        rows.iter().copied().filter(|&row| equal_to(row).next() == Some(row)).collect();
    let groups: Vec<Vec<usize>> = firsts.iter().map(|&row| equal_to(row).collect()).collect();
    let with_ties = |group| {
        let mut ranking = plain_ranking(columns, &firsts, group);
        let last = ranking.iter().take(k).next_back().map_or(-1.0, |near| near.squared_distance);
        ranking.retain(|near| near.squared_distance <= last);
        ranking
    };
    let by_group: Vec<_> = (0..groups.len()).map(with_ties).collect();

    for level in simd::levels().into_iter().map(Level::from).chain([Level::Wide]) {
        let found = Neighborhoods::search_at(level, &Matrix::from_columns(columns), k).unwrap();
        assert!(found.groups().eq(&groups), "{level:?}");
        for (group, expected) in by_group.iter().enumerate() {
            assert_eq!(found.around(group), expected, "group {group} at {level:?}");
        }
    }
    assert!(nearest(&Matrix::from_columns(columns), k).unwrap() == by_row);
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn every_level_equals_a_plain_search(case in Case::any(), k in prop_oneof![0..13usize, 13..100usize]) {
        check(&case.columns(), k);
    }
}

#[test]
fn every_shape_equals_a_plain_search_across_several_blocks() {
    for (shape, seed) in SHAPES.into_iter().zip(0..) {
        for (rows, width) in [(600, 2), (530, 48)] {
            check(&Case { shape, rows, width, seed }.columns(), 10);
        }
    }
}

#[test]
fn distances_closer_than_a_grid_step_are_told_apart() {
    // A centre, and a shell around it that is far thinner than the grid's rounding.
    let mut rng = Seed::new(2).rng();
    for width in [2, 3, 64] {
        let mut columns = vec![vec![0.0]; width];
        for _ in 0..300 {
            let direction: Vec<f64> = (0..width).map(|_| normal(&mut rng)).collect();
            let scale =
                (1.0 + 1e-9 * rng.f64()) / direction.iter().map(|x| x * x).sum::<f64>().sqrt();
            columns.iter_mut().zip(direction).for_each(|(column, x)| column.push(x * scale));
        }
        check(&columns, 5);
    }
}

#[test]
fn points_that_all_tie_are_all_kept() {
    let one_hot: Vec<Vec<f64>> =
        (0..150).map(|column| (0..150).map(|row| f64::from(row == column)).collect()).collect();
    check(&one_hot, 3);
}

#[test]
fn the_whole_allowed_range_of_values_is_exact() {
    check(&[(-420..490).map(|power| 2f64.powi(power)).chain([0.0, -0.0, -1e150]).collect()], 4);
}

#[test]
fn values_out_of_range_are_zero_or_refused() {
    let nearest_of = |values: [f64; 2]| nearest(&Matrix::new(2, vec![&values]), 1);
    assert_eq!(
        nearest_of([0.0, 1e-200]).unwrap()[0],
        [Neighbor { index: 1, squared_distance: 0.0 }]
    );
    for value in [-1e200, f64::INFINITY, f64::NAN] {
        assert!(matches!(nearest_of([0.0, value]), Err(LearnError::Numerical { .. })));
    }
}

#[test]
fn empty_matrices_and_any_k_are_fine() {
    assert!(nearest(&Matrix::new(0, vec![&[]]), 3).unwrap().is_empty());
    let equal = |index| vec![Neighbor { index, squared_distance: 0.0 }];
    assert_eq!(nearest(&Matrix::new(2, vec![]), usize::MAX).unwrap(), [equal(1), equal(0)]);
}

#[test]
fn thousands_of_equal_rows_are_one_group() {
    let column: Vec<f64> = (0..60_000).map(|row| f64::from(row % 3)).collect();
    let found = Neighborhoods::search(&Matrix::new(column.len(), vec![&column]), 2).unwrap();
    assert_eq!(found.groups().map(<[usize]>::len).collect::<Vec<_>>(), [20_000; 3]);
    assert_eq!(found.by_row(2)[3].iter().map(|near| near.index).collect::<Vec<_>>(), [0, 6]);
}
