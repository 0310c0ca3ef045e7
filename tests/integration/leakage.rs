//! No held-out row shapes the model that is scored on it.

use moldag::learn::Seed;

use crate::study::{CHAIN, Study, embedded_frames, measurements, numbers, texts, to_csv};

/// Learners on both arms of a diamond, above and below a selection of rows.
const TANGLE: &str = r#"
[stages.some]
kind = "filter"
input = "selected"
where = "id != 'm1' and id != 'm2'"

[stages.noise]
kind = "gamma"
input = "some"

[stages.components]
kind = "embed"
input = "noise"
method = "pca"

[stages.groups]
kind = "cluster"
input = "components"
method = "kmeans"

[stages.again]
kind = "zscore"
input = ["groups", "scaled"]
"#;

/// The first row's prediction, before and after the labels of its fold and the features of that
/// fold's other rows are replaced.
fn first_prediction_around_an_edit(pipeline: &str, sets: &[&str]) -> [f64; 2] {
    let study = Study::new(pipeline);
    let before = study.export("model", sets);
    let folds = numbers(&before, "fold");
    let mut rows = measurements(90);
    for (id, _) in texts(&before, "id").iter().zip(&folds).filter(|(_, fold)| **fold == folds[0]) {
        let row: usize = id[1..].parse().unwrap();
        let [a, b, c, d, _] = rows[row];
        rows[row] =
            if row == 0 { [a, b, c, d, -40.0] } else { [d * 9.0, c + 5.0, -a, b, 100.0 * c] };
    }
    let after = study.write("data.csv", to_csv(&rows)).export("model", sets);
    assert_eq!(numbers(&after, "fold"), folds);
    [&before, &after].map(|table| numbers(table, "predicted")[0])
}

#[test]
fn a_folds_labels_and_other_rows_do_not_reach_its_predictions() {
    let tangled = CHAIN.replace("input = \"selected\"", "input = \"again\"") + TANGLE;
    // With no learner above them, kernel ridge's folds share one matrix.
    let direct = CHAIN
        .replace("input = \"selected\"", "input = \"features\"")
        .replace("folds = 3", "folds = 7");
    for pipeline in [CHAIN, &tangled, &direct] {
        for method in ["mlp", "random-forest", "m5", "mars", "ridge", "kernel-ridge"] {
            let [before, after] = first_prediction_around_an_edit(
                &pipeline.replace("epochs = 5\n", ""),
                &[&format!("model.method={method}")],
            );
            assert_eq!(before, after, "{method}");
        }
    }
}

/// Shows that the test above would notice a leak.
#[test]
fn they_do_reach_it_under_the_papers_protocol() {
    let [before, after] = first_prediction_around_an_edit(
        &CHAIN.replace("\"mlp\"\nepochs = 5", "\"random-forest\""),
        &["model.refit=false"],
    );
    assert_ne!(before, after);
}

#[test]
fn a_held_out_molecule_that_widens_the_padding_changes_no_other_prediction_of_its_fold() {
    let pipeline = CHAIN.replace("data.csv", "data.xyz").replace("\"y\"", "\"u0_atom\"");
    let study = Study::new(
        &pipeline.replace("\"columns\"\ncolumns = [\"a\", \"b\", \"c\", \"d\"]", "\"coulomb\""),
    );
    let fold_mates = |atoms: usize| {
        let chain: String = (0..atoms).map(|atom| format!("S {} 0 0\n", 2 * atom)).collect();
        let table = study
            .write(
                "data.xyz",
                format!("{atoms}\nid=odd u0_atom=-1\n{chain}{}", embedded_frames(60)),
            )
            .export("model", &[]);
        let folds = numbers(&table, "fold");
        numbers(&table, "predicted")
            .into_iter()
            .zip(&folds)
            .skip(1)
            .filter(|(_, fold)| **fold == folds[0])
            .map(|(value, _)| value)
            .collect::<Vec<_>>()
    };
    assert_eq!(fold_mates(2), fold_mates(30));
}

#[test]
fn selection_finds_nothing_in_noise() {
    let mut rng = Seed::new(3).rng();
    let columns: Vec<String> = (0..30).map(|column| format!("x{column}")).collect();
    let rows: String = (0..300)
        .map(|_| (0..=30).map(|_| rng.f64().to_string()).collect::<Vec<_>>().join(",") + "\n")
        .collect();
    let study = Study::new(&CHAIN.replace("\"mlp\"\nepochs = 5", "\"random-forest\""));
    study.write("data.csv", format!("{},y\n{rows}", columns.join(",")));
    let r = study
        .run(&[&format!("features.columns={columns:?}"), "selected.generations=10"])
        .metric("model", "r");
    // Three standard errors of a correlation over 300 independent rows.
    assert!(r.abs() < 3.0 / 300f64.sqrt(), "{r}");
}

#[test]
fn models_on_the_same_folds_share_the_refits() {
    let study = Study::new(CHAIN);
    study.run(&[]);
    study.write("pipeline.toml", format!("{CHAIN}[stages.forest]\nkind = 'cv-train'\ninput = 'selected'\nmethod = 'random-forest'\nfolds = 3\nseed = 8"));
    assert_eq!(study.run(&[]).ran(), ["forest"]);
    assert_eq!(
        numbers(&study.export("forest", &[]), "fold"),
        numbers(&study.export("model", &[]), "fold")
    );
    assert_eq!(study.run(&["forest.split_seed=1"]).ran(), ["scaled", "selected", "forest"]);
}

#[test]
fn a_fold_is_not_keyed_on_the_all_rows_output() {
    // Doubling is exact, so the z-scores of all rows stay equal, bit for bit, while their source changes.
    let study = Study::new(&CHAIN.replace("input = \"selected\"", "input = \"scaled\""));
    study.run(&[]);
    let doubled: Vec<[f64; 5]> =
        measurements(90).into_iter().map(|[a, b, c, d, y]| [2.0 * a, b, c, d, y]).collect();
    assert_eq!(
        study.write("data.csv", to_csv(&doubled)).run(&[]).ran(),
        ["molecules", "features", "scaled", "model"]
    );
}
