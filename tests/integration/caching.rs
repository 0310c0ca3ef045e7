//! Which edits rerun which stages. Kills, damage and overlapping runs are in `faults.rs`.

use std::fs;

use moldag::table::content_hash;

use crate::study::{CHAIN, NOTHING, Study, embedded_frames, measurements, to_csv};

const ALL: [&str; 5] = ["molecules", "features", "scaled", "selected", "model"];

#[test]
fn a_second_run_does_nothing_and_reads_no_table() {
    let study = Study::new(CHAIN);
    let first = study.run(&[]);
    assert_eq!(first.ran(), ALL);
    for blob in study.files("cache/v1/blobs") {
        fs::write(&blob, vec![0; fs::metadata(&blob).unwrap().len() as usize]).unwrap();
    }
    let second = study.run(&[]);
    assert_eq!(second.with_status("cached"), ALL);
    assert_eq!(second.nodes_of("model")[0]["metrics"], first.nodes_of("model")[0]["metrics"]);
}

#[test]
fn edits_that_mean_nothing_rerun_nothing() {
    let joined = CHAIN
        .replace("input = \"features\"", "input = [\"features\", \"more\"]")
        .replace(", \"d\"]", "]")
        + "[stages.more]\nkind = \"featurize\"\ninput = \"molecules\"\nmethod = \"columns\"\ncolumns = [\"d\"]\n";
    let study = Study::new(&joined);
    study.run(&[]);
    study.write("elsewhere/moved.csv", to_csv(&measurements(90)));
    let mut blocks: Vec<&str> = joined.split("\n\n").collect();
    blocks[1..].reverse();
    let edits = [
        joined.replace(" = ", "=").replace('\n', " # note\r\n"),
        blocks.join("\n"),
        joined.replace("scaled", "standardised").replace("features", "inputs").replace("model", "net"),
        joined.replace("folds = 3", "folds = 3\nrefit = true\nsplit_seed = 0\nseed = 0\ntarget = \"y\"\nlearning_rate = 1e-3"),
        joined.replace("path = \"data.csv\"", "path = \"elsewhere/moved.csv\"\nformat = \"csv\""),
    ];
    for edit in edits {
        assert_eq!(study.write("pipeline.toml", &edit).run(&[]).ran(), NOTHING, "{edit}");
    }
}

#[test]
fn a_parameter_reruns_what_lies_below_it_and_changing_it_back_reruns_nothing() {
    let study = Study::new(CHAIN);
    study.run(&[]);
    assert_eq!(study.run(&["model.epochs=6"]).ran(), ["model"]);
    assert_eq!(study.run(&["features.columns=['a', 'b', 'c']"]).ran(), ALL[1..]);
    assert_eq!(study.run(&["seed=5"]).ran(), ALL[3..]);
    assert_eq!(study.run(&[]).ran(), NOTHING);
}

#[test]
fn equal_content_stops_a_rerun() {
    let study = Study::new(CHAIN);
    study.run(&[]);
    assert_eq!(study.run(&["molecules.units.y=eV"]).ran(), ["molecules"]);
    // The search ends before its patience does, so every fold selects what it did before.
    assert_eq!(study.run(&["selected.patience=50"]).ran(), ["selected"]);
    study.write("data.csv", to_csv(&measurements(90)).replace(',', " , ").replace('\n', "\r\n"));
    assert_eq!(study.run(&[]).ran(), ["molecules"]);
}

#[test]
fn an_edit_to_a_row_that_is_filtered_out_stops_at_the_filter() {
    let filter =
        "[stages.some]\nkind = \"filter\"\ninput = \"molecules\"\nwhere = \"id != 'm4'\"\n";
    let study = Study::new(&(CHAIN.replace("input = \"molecules\"", "input = \"some\"") + filter));
    study.run(&[]);
    let mut rows = measurements(90);
    rows[4] = [9.0; 5];
    assert_eq!(study.write("data.csv", to_csv(&rows)).run(&[]).ran(), ["molecules"]);
}

#[test]
fn a_corrected_label_reaches_the_model_past_cached_descriptors() {
    let pipeline = CHAIN.replace("data.csv", "data.xyz").replace("\"y\"", "\"u0_atom\"");
    let study = Study::new(
        &pipeline.replace("\"columns\"\ncolumns = [\"a\", \"b\", \"c\", \"d\"]", "\"coulomb\""),
    );
    let frames = embedded_frames(60);
    study.write("data.xyz", &frames).run(&[]);
    study.write("data.xyz", frames.replace("u0_atom=-395.9999", "u0_atom=-390"));
    assert_eq!(study.run(&[]).ran(), ["molecules", "selected", "model"]);
    assert_eq!(crate::study::numbers(&study.export("model", &[]), "observed")[0], -390.0);
}

#[test]
fn a_large_input_edited_with_its_size_and_time_kept_is_noticed() {
    let study = Study::new("[stages.molecules]\nkind = \"load\"\npath = \"data.csv\"");
    let text = to_csv(&measurements(4000));
    study.write("data.csv", &text);
    // The digest is remembered only for a file that has been at rest for a while.
    std::thread::sleep(std::time::Duration::from_millis(4100));
    study.run(&[]);
    assert_eq!(study.files("cache/v1/scratch").len(), 1);
    let modified = fs::metadata(study.path("data.csv")).unwrap().modified().unwrap();
    study.write("data.csv", text.replacen("m0,", "x0,", 1));
    fs::File::options()
        .write(true)
        .open(study.path("data.csv"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!(study.run(&[]).ran(), ["molecules"]);
}

#[test]
fn a_cache_of_a_newer_format_is_refused_untouched() {
    let study = Study::new(CHAIN);
    study
        .write("cache/moldag-cache.json", r#"{"format": 99}"#)
        .try_run(&[])
        .refused(1, &["format 99", "upgrade"]);
    assert_eq!(study.files("cache").len(), 1);
}

#[test]
fn the_number_of_threads_changes_no_table() {
    let study = Study::new(&CHAIN.replace(
        "method = \"mlp\"\nepochs = 5",
        "method = { sweep = [\"mlp\", \"random-forest\", \"m5\", \"mars\", \"ridge\", \"kernel-ridge\"] }",
    ));
    study.write("data.csv", to_csv(&measurements(600)));
    let blobs = |jobs: &str| {
        study.moldag(&["run", "pipeline.toml", "--jobs", jobs, "--cache", jobs]).succeeded();
        study
            .files(&format!("{jobs}/v1/blobs"))
            .iter()
            .map(|blob| blob.file_name().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    // A blob's name is the digest of its bytes.
    let single = blobs("1");
    assert!(single.len() > 10);
    assert_eq!(blobs("2"), single);
    assert_eq!(blobs("5"), single);
}

#[test]
fn a_longer_search_goes_on_from_a_shorter_one_to_the_result_of_an_unbroken_one() {
    let (resumed, unbroken) = (Study::new(CHAIN), Study::new(CHAIN));
    resumed.run(&[]);
    assert_eq!(resumed.files("cache/v1/scratch").len(), 4);
    let history = |study: &Study| {
        content_hash(&study.export("selected.history", &["selected.generations=6"]))
    };
    assert_eq!(history(&resumed), history(&unbroken));
    assert_eq!(resumed.files("cache/v1/scratch").len(), 4);
}
