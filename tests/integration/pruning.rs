//! `prune`, alone and refitted in folds.

use crate::study::{CHAIN, Study, measurements, names, numbers, texts, to_csv};

fn study() -> Study {
    let prune = "[stages.usable]\nkind = 'prune'\ninput = 'features'";
    Study::new(&(CHAIN.replace("input = \"features\"", "input = \"usable\"") + prune))
}

#[test]
fn each_dropped_feature_has_its_reason_and_gaps_get_the_median() {
    let study = study();
    study.write(
        "data.csv",
        "a,b,c,d,y\n1,0.3,5,-2,0\n2,0.30000000000000004,,-4,0\n3,0.3,1,-6,0\n9,0.3,inf,-18,0\n",
    );
    assert_eq!(names(&study.export("usable", &[])), ["id", "a", "d"]);
    let dropped = study.export("usable.dropped", &["usable.max_correlation=0.9"]);
    assert_eq!(texts(&dropped, "feature"), ["b", "c", "d"]);
    assert_eq!(texts(&dropped, "reason"), ["constant", "missing", "correlated"]);
    assert_eq!(texts(&dropped, "detail"), ["always 0.3", "in 2 of 4 rows", "r = -1.0000 with a"]);
    let lenient = ["usable.max_missing=0.5"];
    assert_eq!(numbers(&study.export("usable", &lenient), "c"), [5.0, 3.0, 1.0, 3.0]);
    let outcome = study.try_run(&lenient);
    let metrics = ["features", "missing", "constant", "correlated", "filled"];
    assert_eq!(metrics.map(|name| outcome.metric("usable", name)), [3.0, 0.0, 1.0, 0.0, 2.0]);
    study
        .try_run(&["features.columns=['b', 'c']"])
        .refused(1, &["no feature is left", "max_missing"]);
}

#[test]
fn a_gap_in_a_held_out_row_gets_the_training_median_and_is_reported() {
    let study = study();
    let sets = ["model.input=scaled", "model.epochs=3"];
    let mut rows = measurements(90);
    rows[0][0] = f64::NAN;
    let outcome = study.write("data.csv", to_csv(&rows)).run(&sets);
    assert_eq!(outcome.metric("usable", "features"), 3.0);
    assert!(
        outcome.stdout.contains("filled 1 missing value of held-out rows"),
        "{}",
        outcome.stdout
    );

    let with_gap = study.export("model", &sets);
    let folds = numbers(&with_gap, "fold");
    let mut training: Vec<f64> =
        (0..90).filter(|&i| folds[i] != folds[0]).map(|i| rows[i][0]).collect();
    training.sort_by(f64::total_cmp);
    rows[0][0] = training[29].midpoint(training[30]);
    let by_hand = study.write("data.csv", to_csv(&rows)).export("model", &sets);
    assert_eq!(numbers(&with_gap, "predicted")[0], numbers(&by_hand, "predicted")[0]);
}
