use pulp::{Scalar128b, Scalar512b, Simd};

use super::knots::{Parent, Scanner};
use super::projection::{AXES, Block, Overlap, Path, Projection};
use super::*;
use crate::learn::models::white_box::checks::{
    self, Columns, NAMES, fit, least_error, predict, sample,
};
use crate::learn::models::white_box::formula::{Shape, quoted};
use crate::learn::{Silent, simd};

fn deep() -> MarsParams {
    MarsParams { degree: 3, max_terms: Some(41), threshold: 0.0, penalty: None }
}

fn data<'a>(columns: &'a Columns, target: &[f64]) -> Data<'a> {
    Data::new("MARS", &Matrix::from_columns(columns), target).unwrap().unwrap()
}

fn values(basis: &Basis) -> Columns {
    basis.products[1..].iter().map(|product| product.values.clone()).collect()
}

#[test]
fn the_text_gives_the_predictions() {
    checks::text_gives_the_predictions(&deep(), Mars::describe);
}

#[test]
fn units_change_nothing() {
    checks::units_change_nothing::<Mars>(&MarsParams::default());
    checks::units_change_nothing::<Mars>(&deep());
}

#[test]
fn awkward_numbers_are_survived() {
    checks::survives_awkward_numbers::<Mars>(&deep());
}

#[test]
fn a_product_of_hinges_is_recovered() {
    let grid = |step: usize| (0..1000).map(|row| (row / step % 10) as f64).collect::<Vec<_>>();
    let columns = vec![grid(1), vec![7.0; 1000], grid(10), grid(100)];
    let bent = |(a, b): (&f64, &f64)| 5.0 + (a - 3.0).max(0.0) * (20.0 - 2.0 * (6.0 - b).max(0.0));
    let target: Vec<f64> = columns[0].iter().zip(&columns[2]).map(bent).collect();
    let model: Mars = fit(&deep(), &columns, &target);
    assert_eq!(
        model.describe(&NAMES, "energy"),
        "energy = 5\n  + 20 * max(0, a - 3)\n  - 2 * max(0, a - 3) * max(0, 6 - `log P`)\n"
    );
    assert_eq!((model.terms(), model.variables()), (3, vec![0, 2]));
}

#[test]
fn a_line_has_no_knot_and_goes_on_below_the_data() {
    let columns = vec![(3..60).map(f64::from).collect::<Vec<_>>()];
    let target: Vec<f64> = columns[0].iter().map(|a| 10.0 - 2.0 * a).collect();
    let model: Mars = fit(&deep(), &columns, &target);
    assert_eq!(model.describe(&NAMES, "energy"), "energy = 4\n  - 2 * (a - 3)\n");
    assert!((predict(&model, &vec![vec![0.0]])[0] - 10.0).abs() < 1e-12);
}

#[test]
fn the_settings_bound_the_model() {
    let (columns, target) = sample(500, 1);
    let fitted = |params: MarsParams| fit::<Mars>(&params, &columns, &target);
    let degree = |model: Mars| model.0.terms.iter().map(|term| term.factors.len()).max();
    assert_eq!(degree(fitted(MarsParams::default())), Some(1));
    assert_eq!(degree(fitted(MarsParams { degree: 2, ..deep() })), Some(2));
    assert_eq!(fitted(MarsParams { max_terms: Some(3), ..deep() }).terms(), 3);
    assert!(fitted(MarsParams { penalty: Some(0.0), ..deep() }).terms() > fitted(deep()).terms());
    let nothing = predict(&fitted(MarsParams { threshold: 0.9, ..deep() }), &columns);
    assert!((nothing[0] - stats::mean(&target)).abs() < 1e-9);
}

#[test]
fn a_knot_gains_what_a_refit_gains() {
    let (columns, target) = sample(300, 3);
    let data = data(&columns, &target);
    let heights = forward::heights(&data);
    let mut basis = Basis::new(&data);
    for step in 0..12 {
        let knot = f64::from(step) / 7.0 - 0.8;
        basis.add(0, Factor { column: 2 * (step as usize % 2), shape: Shape::Above(knot) });
    }
    let before = least_error(&values(&basis), &data.target);
    assert!((basis.fit.error - before).abs() < 1e-10);
    for (parent, column) in [(0, 1), (0, 4), (1, 2), (2, 1), (3, 3)] {
        let prepared = Parent::new(&basis, &basis.products[parent], columns.len());
        for level in simd::levels() {
            let (entries, heights) = (&data.columns[column].descending, &heights[column]);
            let found =
                Scanner::default().best_knot(level, &prepared, entries, heights, &mut vec![]);
            let (found, feature) = (found.unwrap(), &data.columns[column]);
            let knot = found.row.map_or(feature.span.low, |row| feature.values[row as usize]);
            let mut terms = values(&basis);
            for shape in [Shape::Above(knot), Shape::Below(knot)] {
                let rows = basis.products[parent].values.iter().zip(feature.values);
                terms.push(rows.map(|(b, &x)| b * shape.at(x)).collect());
            }
            terms.retain(|term| term.iter().any(|&value| value != 0.0));
            let gain = before - least_error(&terms, &data.target);
            assert!((found.gain - gain).abs() < 1e-9, "{parent} {column}: {} {gain}", found.gain);
        }
    }
}

#[test]
fn kept_overlaps_give_the_gain_of_a_fresh_search() {
    let (columns, target) = sample(300, 6);
    let data = data(&columns, &target);
    let heights = forward::heights(&data);
    let gain = |basis: &Basis, overlaps: &mut Vec<Overlap>| {
        let parent = Parent::new(basis, &basis.products[0], columns.len());
        let (level, entries) = (simd::level(), &data.columns[2].descending);
        Scanner::default().best_knot(level, &parent, entries, &heights[2], overlaps).unwrap().gain
    };
    let (mut basis, mut kept) = (Basis::new(&data), Vec::new());
    for (parent, column) in [(0, 0), (1, 2), (0, 2), (3, 1)] {
        let known_axes = basis.axes.len();
        basis.add(parent, Factor { column, shape: Shape::Above(0.2) });
        basis.products[0].known_axes = 0;
        let fresh = gain(&basis, &mut Vec::new());
        basis.products[0].known_axes = known_axes;
        assert!((gain(&basis, &mut kept) / fresh - 1.0).abs() < 1e-9);
    }
}

#[test]
fn each_removal_is_the_best_by_a_refit() {
    let (columns, target) = sample(200, 4);
    let data = data(&columns, &target);
    let basis = Basis::grow(&MarsParams { max_terms: Some(21), ..deep() }, &data, &Silent);
    let mut fit = basis.fit.clone();
    assert!(fit.labels.len() > 15);
    while let Some((place, cost)) = fit.weakest() {
        let without = |gone: &usize| {
            let kept = fit.labels.iter().filter(|&label| label != gone);
            let terms: Columns = kept.map(|&label| basis.products[label].values.clone()).collect();
            least_error(&terms, &data.target)
        };
        let least = fit.labels.iter().map(without).fold(f64::INFINITY, f64::min);
        assert!((fit.error + cost - least).abs() < 1e-9);
        fit.remove(place);
        assert!((fit.error - least).abs() < 1e-9);
    }
}

#[test]
fn every_vector_width_projects_as_a_plain_loop() {
    fn check(simd: impl Simd) {
        let mut rng = Seed::new(5).rng();
        let mut block = || Block(std::array::from_fn(|_| rng.f64()));
        let blocks: Vec<Vec<Block>> = (0..2).map(|_| (0..4).map(|_| block()).collect()).collect();
        let (places, heights, stops) = ([2, 0, 3, 1], [1.0, 0.7, 0.7, 0.4, 0.1], [1, 3, 4]);
        let hinge = |stop: u32| -> Vec<f64> {
            let coordinate = |axis: usize| {
                let row = |i: usize| blocks[axis / AXES][places[i] as usize].0[axis % AXES];
                (0..stop as usize).map(|i| row(i) * (heights[i] - heights[stop as usize])).sum()
            };
            (0..2 * AXES).map(coordinate).collect()
        };
        let path = Path { places: &places, heights: &heights, stops: &stops };
        let overlaps = &mut [Overlap::default(); 3];
        simd.vectorize(Projection { path, blocks: &blocks, coordinates: &mut vec![], overlaps });
        for (overlap, own) in overlaps.iter().zip(stops.map(hinge)) {
            assert!((overlap.with_itself - dot(&own, &own)).abs() < 1e-12);
            assert!((overlap.with_line - dot(&own, &hinge(4))).abs() < 1e-12);
        }
    }
    check(Scalar128b);
    check(Scalar512b);
}

#[test]
fn only_plain_words_go_without_backticks() {
    let printed = ["cm_3_3", "ΔH", "a-b", "", "it`s"].map(quoted);
    assert_eq!(printed, ["cm_3_3", "ΔH", "`a-b`", "``", "`it``s`"]);
}
