//! Maps, clusters and models that can be read.

use moldag::table::RecordBatch;

use crate::study::{
    CHAIN, Study, assert_close, below_features, measurements, names, numbers, repository, row,
    texts,
};

const BELOW: &str = r#"
[stages.groups]
kind = "cluster"
input = "features"
method = "leader"
threshold = 0.5

[stages.map]
kind = "embed"
input = "groups.leaders"
method = "sammon"
dimensions = 3
"#;

/// A model straight on the four features.
fn modelling(method: &str) -> Study {
    let model = "[stages.model]\nkind = 'cv-train'\ninput = 'features'\nfolds = 3";
    Study::new(&below_features(&["a", "b", "c", "d"], &format!("{model}\nmethod = '{method}'")))
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

fn points(table: &RecordBatch) -> Vec<Vec<f64>> {
    (0..table.num_rows()).map(|index| row(table, index)).collect()
}

#[test]
fn leaders_equal_a_plain_loop_and_are_mapped_with_the_stress_reported() {
    let study = Study::new(&format!("{CHAIN}{BELOW}"));
    let rows = measurements(90);
    let mut leaders: Vec<usize> = Vec::new();
    let mut join = |row: usize| {
        let near =
            leaders.iter().position(|&leader| distance(&rows[leader][..4], &rows[row][..4]) <= 0.5);
        leaders.extend(near.is_none().then_some(row));
        near.unwrap_or(leaders.len() - 1) as f64
    };
    let labels: Vec<f64> = (0..90).map(&mut join).collect();
    assert_eq!(numbers(&study.export("groups", &[]), "cluster"), labels);
    let sizes: Vec<f64> = (0..leaders.len())
        .map(|cluster| labels.iter().filter(|&&label| label == cluster as f64).count() as f64)
        .collect();
    for table in ["groups.leaders", "groups.summary"] {
        assert_eq!(numbers(&study.export(table, &[]), "size"), sizes);
    }

    let map = study.export("map", &[]);
    assert_eq!(texts(&map, "id"), leaders.iter().map(|row| format!("m{row}")).collect::<Vec<_>>());
    let (map, mut error, mut total) = (points(&map), 0.0, 0.0);
    for (i, j) in (0..leaders.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let wanted = distance(&rows[leaders[i]][..4], &rows[leaders[j]][..4]);
        error += (wanted - distance(&map[i], &map[j])).powi(2) / wanted;
        total += wanted;
    }
    // The optimiser works in single precision.
    assert_close(&[study.run(&[]).metric("map", "stress")], &[error / total], 1e-6);
}

#[test]
fn all_principal_components_keep_every_distance() {
    let study = Study::new(&format!("{CHAIN}{BELOW}"));
    let table = study.export("map", &["map.method=pca", "map.dimensions=4", "map.input=features"]);
    assert_eq!(names(&table), ["id", "pc_1", "pc_2", "pc_3", "pc_4"]);
    let (rows, rotated) = (measurements(90), points(&table));
    for row in 1..90 {
        assert_close(
            &[distance(&rotated[0], &rotated[row])],
            &[distance(&rows[0][..4], &rows[row][..4])],
            1e-12,
        );
    }
}

#[test]
fn a_map_of_all_rows_cannot_feed_a_refitting_model() {
    let study = Study::new(&format!("{CHAIN}{BELOW}"));
    for method in ["map.method=sammon", "map.method=tsne"] {
        study
            .try_run(&["model.input=map", method])
            .refused(2, &["`map` learns from all rows", "refit = false"]);
        study.run(&["model.input=map", method, "model.refit=false"]);
    }
    study.try_run(&["map.input=groups.summary"]).refused(2, &["not a table of molecules"]);
    study.try_run(&["map.input=groups.leader"]).refused(2, &["did you mean `leaders`?"]);
    study
        .try_run(&["model.input=groups.leaders", "target=size"])
        .refused(2, &["replaces the target"]);
}

#[test]
fn the_eight_stage_chain_runs_on_the_embedded_molecules() {
    let chain = repository("pipelines/chain.toml");
    let outcome = Study::new("")
        .moldag(&[
            "run",
            chain.to_str().unwrap(),
            "--cache=cache",
            "--json",
            "--set=selected.generations=1",
        ])
        .succeeded();
    assert_eq!(outcome.ran().len(), 8);
    assert!(outcome.metric("model", "r") > 0.99);
}

#[test]
fn show_prints_rules_formulas_and_importance_with_feature_names() {
    let cases = [
        ("m5", ["rule 1", "variables used"]),
        ("mars", ["max(0, ", "variables used"]),
        ("random-forest", ["table `importance`", "\na "]),
    ];
    for (method, phrases) in cases {
        let study = modelling(method);
        study.run(&[]);
        let shown = study.moldag(&["show", "pipeline.toml", "model"]).succeeded().stdout;
        assert!(phrases.iter().all(|phrase| shown.contains(phrase)), "{shown}");
    }
}

#[test]
fn a_kernel_too_large_for_memory_is_refused() {
    let study = modelling("kernel-ridge");
    let rows: String = (0..400_000).map(|row| format!("{row},0,0,0,{}\n", row % 7)).collect();
    study
        .write("data.csv", format!("a,b,c,d,y\n{rows}"))
        .moldag(&["run", "pipeline.toml", "model"])
        .refused(1, &["400000 rows", "GiB", "`filter`"]);
}
