//! Each stage's numbers, against values worked out another way.

use std::fs;
use std::io::Write;

use moldag::table::content_hash;

use crate::study::{
    CHAIN, Study, assert_close, embedded_frames, measurements, names, numbers, repository, row,
    texts,
};

const DESCRIBE: &str = "[stages.molecules]\nkind = 'load'\npath = 'data.xyz'\n[stages.features]\nkind = 'featurize'\ninput = 'molecules'\nmethod = 'coulomb'";

fn describing(case: &str) -> Study {
    let study = Study::new(DESCRIBE);
    study.write("data.xyz", fs::read(repository("tests/data").join(case)).unwrap());
    study
}

#[test]
fn coulomb_matrices_are_in_bohr_and_ignore_atom_order() {
    let water = describing("cm_units.xyz");
    assert_close(
        &row(&water.export("features", &[]), 0),
        &[73.516695, 4.409810, 0.5, 4.407658, 0.348558, 0.5],
        1e-6,
    );
    assert_close(
        &row(&water.export("features", &["molecules.length_unit=bohr"]), 0)[1..2],
        &[8.0 / 0.96],
        1e-12,
    );
    let ethenes = describing("cm_sort_ties.xyz").export("features", &[]);
    assert_eq!(texts(&ethenes, "id"), ["ethene_a", "ethene_b", "ethene_c"]);
    assert_eq!([row(&ethenes, 1), row(&ethenes, 2)], [row(&ethenes, 0), row(&ethenes, 0)]);
}

#[test]
fn eigenvalues_fall_in_magnitude_and_end_in_zeros() {
    let table = describing("cm_eigen_order.xyz")
        .export("features", &["features.method=coulomb-eigenvalues"]);
    assert_close(&row(&table, 0), &[1.215104, -0.215104, 0.0, 0.0, 0.0, 0.0], 1e-6);
    assert_close(&row(&table, 1), &[66.261721, 24.195918, 0.259174, 0.0, 0.0, 0.0], 1e-6);
}

#[test]
fn bags_hold_the_coulomb_entries_by_element() {
    let table = describing("cm_units.xyz").export("features", &["features.method=bag-of-bonds"]);
    assert_eq!(
        names(&table)[1..],
        ["bob_H_1", "bob_H_2", "bob_H-H_1", "bob_O_1", "bob_O-H_1", "bob_O-H_2"]
    );
    assert_close(&row(&table, 0), &[0.5, 0.5, 0.348558, 73.516695, 4.409810, 4.407658], 1e-6);
}

#[test]
fn composition_counts_each_element() {
    let table =
        describing("cm_eigen_order.xyz").export("features", &["features.method=composition"]);
    assert_eq!(names(&table), ["id", "n_C", "n_H", "n_N"]);
    assert_eq!(
        [0, 1, 2].map(|index| row(&table, index)),
        [[0.0, 2.0, 0.0], [1.0, 1.0, 1.0], [2.0, 4.0, 0.0]]
    );
}

#[test]
fn compressed_files_and_exports_load_as_the_same_table() {
    let study = Study::new(DESCRIBE);
    let frames = embedded_frames(30);
    let plain = content_hash(&study.write("data.xyz", &frames).export("molecules", &[]));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    gzip.write_all(frames.as_bytes()).and(bzip2.write_all(frames.as_bytes())).unwrap();
    study.write("a.xyz.gz", gzip.finish().unwrap()).write("a.xyz.bz2", bzip2.finish().unwrap());
    study.write("a.extxyz.zst", zstd::encode_all(frames.as_bytes(), 1).unwrap());
    for file in ["a.csv", "a.parquet"] {
        study.moldag(&["export", "pipeline.toml", "molecules", "-o", file]).succeeded();
    }
    for file in ["a.xyz.gz", "a.xyz.bz2", "a.extxyz.zst", "a.csv", "a.parquet"] {
        assert_eq!(
            content_hash(&study.export("molecules", &[&format!("molecules.path={file}")])),
            plain,
            "{file}"
        );
    }
}

#[test]
fn filters_follow_arithmetic_and_treat_missing_as_unknown() {
    let study = Study::new(
        "[stages.all]\nkind = 'load'\npath = 'data.csv'\n[stages.some]\nkind = 'filter'\ninput = 'all'\nsample = 9",
    );
    study.write("data.csv", "id,x,log S,tag\n007,1,-2,p\nb,4,,q\nc,9,3,\n");
    let cases = [
        ("x > 1", "b c"),
        ("-x^2 + 2 * 3 <= -10 and sqrt(x) != 3", "b"),
        ("not `log S` > 0", "007"),
        ("`log S` > 0 or x == 4", "b c"),
        ("missing(`log S`) || missing(tag)", "b c"),
        ("tag != 'p'", "b"),
        ("id not in ['007', 'c']", "b"),
        ("x in [9, 0.5, 1]", "007 c"),
        ("x in ['4', 3 * 3]", "b c"),
        ("`log S` not in [3]", "007"),
        ("`log S` in [-2, 3]", "007 c"),
        ("tag not in ['p']", "b"),
        ("tag in ['p', id] or id in ['c', tag]", "007 c"),
    ];
    for (condition, ids) in cases {
        assert_eq!(
            texts(&study.export("some", &[&format!("some.where=\"{condition}\"")]), "id").join(" "),
            ids,
            "{condition}"
        );
    }
    study.try_run(&["some.where=x >"]).refused(2, &["at the end"]);
    study.try_run(&[&format!("some.where={}x > 1", "(".repeat(5000))]).refused(2, &["nests"]);
    study.try_run(&["some.where=tags == 1"]).refused(1, &["did you mean `tag`?"]);
    let sample = texts(&study.export("some", &["some.sample=2"]), "id");
    assert!(sample.len() == 2 && sample.is_sorted());
}

#[test]
fn a_long_list_is_looked_up_and_not_compared_with_every_row() {
    let even: Vec<String> = (1..=20_000).map(|half| (2 * half).to_string()).collect();
    let (numbers, ids) = (even.join(","), even.join("','"));
    let study = Study::new(&format!(
        "[stages.all]\nkind = 'load'\npath = 'data.smi'\n[stages.some]\nkind = 'filter'\n\
         input = 'all'\nwhere = \"id in [{numbers}] and id in ['{ids}']\""
    ));
    let outcome = study.write("data.smi", "C\n".repeat(50_000)).run(&[]);
    assert_eq!(outcome.metric("some", "rows"), 20_000.0);
}

#[test]
fn zscores_use_the_population_deviation_and_zero_a_constant() {
    let study = Study::new(CHAIN);
    let table = study
        .write("data.csv", "a,b,c,d,y\n1,0.1,0,0,0\n2,0.1,0,0,0\n6,0.1,0,0,0\n")
        .export("scaled", &[]);
    assert_close(
        &numbers(&table, "a"),
        &[-2.0, -1.0, 3.0].map(|offset| offset / (14.0f64 / 3.0).sqrt()),
        1e-15,
    );
    assert_eq!(numbers(&table, "b"), [0.0; 3]);
}

#[test]
fn gamma_equals_a_plain_loop_and_the_m_test_ends_with_it() {
    let study = Study::new(&format!(
        "{CHAIN}[stages.noise]\nkind = 'gamma'\ninput = 'features'\nneighbors = 5\nm_test = 4"
    ));
    let rows = measurements(90);
    let (mut delta, mut gamma) = ([0.0; 5], [0.0; 5]);
    for row in &rows {
        let pair = |other: &[f64; 5]| {
            ((0..4).map(|i| (row[i] - other[i]).powi(2)).sum::<f64>(), (row[4] - other[4]).powi(2))
        };
        let mut pairs: Vec<(f64, f64)> = rows.iter().map(pair).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        for k in 0..5 {
            delta[k] += pairs[k + 1].0 / 90.0;
            gamma[k] += pairs[k + 1].1 / 180.0;
        }
    }
    let curve = study.export("noise.curve", &[]);
    assert_close(&numbers(&curve, "delta"), &delta, 1e-12);
    assert_close(&numbers(&curve, "gamma"), &gamma, 1e-12);
    let m_test = study.export("noise.m_test", &[]);
    assert_eq!(numbers(&m_test, "rows").last(), Some(&90.0));
    assert_close(
        &numbers(&m_test, "gamma")[m_test.num_rows() - 1..],
        &[study.run(&[]).metric("noise", "gamma")],
        1e-12,
    );
}

#[test]
fn the_search_exports_its_columns_and_never_loses_its_best() {
    let study = Study::new(CHAIN);
    let sets = ["selected.generations=12"];
    let outcome = study.run(&sets);
    assert_eq!(
        study.export("selected", &sets).num_columns() as f64,
        1.0 + outcome.metric("selected", "selected")
    );
    assert!(outcome.metric("selected", "evaluations") <= 16.0, "four features have 16 masks");
    let best = numbers(&study.export("selected.history", &sets), "best_fitness");
    assert!(
        best.len() == 12
            && best.is_sorted_by(|a, b| a >= b)
            && best[11] == outcome.metric("selected", "fitness")
    );
}

#[test]
fn scores_follow_from_the_exported_predictions() {
    let study = Study::new(CHAIN);
    let (outcome, table) = (study.run(&[]), study.export("model", &[]));
    let [folds, observed, predicted] =
        ["fold", "observed", "predicted"].map(|name| numbers(&table, name));
    assert_eq!(observed, measurements(90).iter().map(|row| row[4]).collect::<Vec<_>>());
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let mae = |keep: &dyn Fn(f64) -> bool| {
        mean(
            (0..90)
                .filter(|&i| keep(folds[i]))
                .map(|i| (observed[i] - predicted[i]).abs())
                .collect(),
        )
    };
    let by_fold = [0.0, 1.0, 2.0].map(|wanted| mae(&|fold| fold == wanted));
    assert_close(&numbers(&study.export("model.folds", &[]), "mae"), &by_fold, 1e-12);
    let centre = mean(observed.clone());
    let deviation = mean(observed.iter().map(|value| (value - centre).powi(2)).collect()).sqrt();
    let spread =
        (by_fold.iter().map(|value| (value - mean(by_fold.to_vec())).powi(2)).sum::<f64>() / 2.0)
            .sqrt();
    let reported = ["mae", "mae_z", "mae_sd"].map(|name| outcome.metric("model", name));
    assert_close(&reported, &[mae(&|_| true), mae(&|_| true) / deviation, spread], 1e-12);
}
