//! Graphs, their communities, the splits that follow from those, and anomalies.

use std::collections::{HashMap, HashSet};

use crate::study::{
    Study, assert_close, below_features, embedded_frames, measurements, numbers, texts,
};

const STAGES: &str = r#"
[stages.similar]
kind = "graph"
input = "features"
threshold = 0.15
[stages.groups]
kind = "cluster"
input = "similar"
method = "louvain"
[stages.parts]
kind = "split"
input = "groups"
method = "stratified"
folds = 3
[stages.model]
kind = "cv-train"
input = "features"
method = "ridge"
split = "parts"
ensemble = 3
[stages.worst]
kind = "anomalies"
input = "model"
clusters = "groups"
fraction = 0.1
"#;

fn study() -> Study {
    Study::new(&below_features(&["a", "b"], STAGES))
}

#[test]
fn edges_are_the_pairs_within_the_threshold_and_a_lower_one_needs_no_search() {
    let (study, rows) = (study(), measurements(90));
    let distance = |a: usize, b: usize| {
        ((rows[a][0] - rows[b][0]).powi(2) + (rows[a][1] - rows[b][1]).powi(2)).sqrt()
    };
    for (threshold, searches) in [(0.15, 1), (0.1, 0), (0.2, 1)] {
        let set = format!("similar.threshold={threshold}");
        let log = study
            .moldag(&["run", "pipeline.toml", "similar", "-v", "--set", &set])
            .succeeded()
            .stderr;
        assert_eq!(log.matches("searching for pairs").count(), searches);
        let pairs = (0..90)
            .flat_map(|a| (a + 1..90).map(move |b| (a, b)))
            .filter(|&(a, b)| distance(a, b) < threshold);
        let expected: Vec<_> =
            pairs.map(|(a, b)| ((format!("m{a}"), format!("m{b}")), distance(a, b))).collect();
        let edges = study.export("similar.edges", &[&set]);
        let ends = texts(&edges, "source").into_iter().zip(texts(&edges, "target"));
        assert_eq!(ends.zip(numbers(&edges, "distance")).collect::<Vec<_>>(), expected);
    }
    let sweep = study
        .moldag(&[
            "run",
            "pipeline.toml",
            "groups",
            "-v",
            "--set",
            "similar.threshold={sweep=[0.3,0.4,0.25]}",
        ])
        .succeeded();
    assert_eq!(sweep.stderr.matches("searching for pairs").count(), 1);
    assert!(sweep.stdout.lines().any(|line| {
        ["threshold", "clusters", "mean_degree", "largest_component"]
            .iter()
            .all(|word| line.contains(word))
    }));
}

#[test]
fn more_neighbours_than_rows_join_every_pair() {
    let graph = "[stages.all]\nkind = 'graph'\ninput = 'features'\nneighbors = 1_000_000_000_000";
    let outcome = Study::new(&below_features(&["a"], graph)).run(&[]);
    assert_eq!(outcome.metric("all", "edges"), 90.0 * 89.0 / 2.0);
}

#[test]
fn the_summary_and_the_links_count_what_the_tables_hold() {
    let study = study();
    let (clusters, summary) =
        (numbers(&study.export("groups", &[]), "cluster"), study.export("groups.summary", &[]));
    let of_first: Vec<f64> = measurements(90)
        .iter()
        .zip(&clusters)
        .filter(|(_, cluster)| **cluster == 0.0)
        .map(|(row, _)| row[4])
        .collect();
    assert_eq!(numbers(&summary, "size")[0], of_first.len() as f64);
    assert_close(
        &numbers(&summary, "y_mean")[..1],
        &[of_first.iter().sum::<f64>() / of_first.len() as f64],
        1e-12,
    );
    let edges = study.export("similar.edges", &[]);
    let cluster = |id: &String| clusters[id[1..].parse::<usize>().unwrap()];
    let across = texts(&edges, "source")
        .iter()
        .zip(&texts(&edges, "target"))
        .filter(|(a, b)| cluster(a) != cluster(b))
        .count();
    assert_eq!(
        numbers(&study.export("groups.links", &[]), "edges").iter().sum::<f64>(),
        across as f64
    );
}

#[test]
fn stratified_folds_share_each_cluster_and_grouped_ones_keep_it_whole() {
    let study = study();
    let clusters = numbers(&study.export("groups", &[]), "cluster");
    for method in ["stratified", "grouped"] {
        let set = format!("parts.method={method}");
        let folds = numbers(&study.export("model", &[&set]), "fold");
        assert_eq!(folds, numbers(&study.export("parts", &[&set]), "fold"));
        let mut counts: HashMap<u64, [usize; 3]> = HashMap::new();
        clusters.iter().zip(&folds).for_each(|(&cluster, &fold)| {
            counts.entry(cluster as u64).or_default()[fold as usize] += 1
        });
        for mut counts in counts.into_values() {
            counts.sort_unstable();
            assert!(
                if method == "grouped" { counts[1] == 0 } else { counts[2] - counts[0] <= 1 },
                "{method}: {counts:?}"
            );
        }
    }
}

#[test]
fn a_split_is_matched_by_id_and_must_cover_the_model() {
    let some = "[stages.some]\nkind = 'filter'\ninput = 'features'\nwhere = 'c > 0.3'\n";
    let study = Study::new(&(below_features(&["a", "b"], STAGES) + some));
    let (all, model) = (
        numbers(&study.export("parts", &[]), "fold"),
        study.export("model", &["model.input=some"]),
    );
    let expected: Vec<f64> =
        texts(&model, "id").iter().map(|id| all[id[1..].parse::<usize>().unwrap()]).collect();
    assert_eq!(numbers(&model, "fold"), expected);
    study.try_run(&["similar.input=some"]).refused(1, &["`parts` lacks", "molecules of its input"]);
    study.try_run(&["model.split=groups"]).refused(2, &["must name a `split` stage"]);
    study.try_run(&["groups.input=features"]).refused(2, &["one `graph` stage"]);
}

#[test]
fn molecules_with_one_scaffold_share_a_fold() {
    let study = Study::new(
        "[stages.m]\nkind = 'load'\npath = 'm.xyz'\n[stages.parts]\nkind = 'split'\ninput = 'm'\nmethod = 'scaffold'\nfolds = 3",
    );
    let smiles = texts(&study.write("m.xyz", embedded_frames(200)).export("m", &[]), "smiles");
    let folds = numbers(&study.export("parts", &[]), "fold");
    let of_chains: HashSet<u64> = smiles
        .iter()
        .zip(&folds)
        .filter(|(smiles, _)| !smiles.contains('1'))
        .map(|(_, &fold)| fold as u64)
        .collect();
    assert_eq!((of_chains.len(), folds.iter().copied().fold(0.0, f64::max)), (1, 2.0));
}

#[test]
fn anomalies_are_the_largest_errors_and_every_detector_is_scored() {
    let study = study();
    let (model, worst) = (study.export("model", &[]), study.export("worst", &[]));
    let errors: Vec<f64> = numbers(&model, "observed")
        .iter()
        .zip(numbers(&model, "predicted"))
        .map(|(a, b)| (a - b).abs())
        .collect();
    let is_worst =
        |error: &f64| f64::from(errors.iter().filter(|other| *other > error).count() < 9);
    assert_eq!(numbers(&worst, "anomalous"), errors.iter().map(is_worst).collect::<Vec<_>>());
    assert_eq!(numbers(&worst, "score_spread"), numbers(&model, "spread"));
    assert!(numbers(&model, "spread").iter().all(|&spread| spread > 0.0));
    assert_eq!(
        texts(&study.export("worst.detectors", &[]), "detector"),
        ["spread", "community", "neighbors", "combined"]
    );
    assert_eq!(numbers(&study.export("worst.sizes", &[]), "anomalous").iter().sum::<f64>(), 9.0);
    let scored: Vec<_> =
        numbers(&worst, "score_combined").into_iter().zip(numbers(&worst, "anomalous")).collect();
    let with = |flag: f64| scored.iter().filter(move |row| row.1 == flag).map(|row| row.0);
    let wins = with(1.0).flat_map(|high| with(0.0).filter(move |&low| high > low)).count();
    assert_close(
        &[study.run(&[]).metric("worst", "auroc_combined")],
        &[wins as f64 / (9.0 * 81.0)],
        1e-12,
    );
}

#[test]
fn a_failed_search_for_neighbours_ends_with_its_own_remedy() {
    let stages = "[stages.model]\nkind = 'cv-train'\ninput = 'features'\nmethod = 'random-forest'\n\
                  folds = 2\n[stages.worst]\nkind = 'anomalies'\ninput = 'model'";
    Study::new(&below_features(&["a"], stages))
        .try_run(&["molecules.derive={a='a*1e151'}"])
        .refused(1, &["above 1e150", "`zscore` stage\n"]);
}
