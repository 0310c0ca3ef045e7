//! What a release has stored stays good: results follow their versions, and old files open.

use moldag::pipeline::Pipeline;
use moldag::stages::Registry;
use moldag::table::{RecordBatch, as_numbers};
use serde_json::{Map, Value, json};

use crate::study::{Study, assert_close, embedded_frames, numbers, repository};

const OUTPUTS: &str = "tests/data/outputs.json";

/// A sum that almost any change to the numbers moves, and that rounding barely does.
fn fingerprint(table: &RecordBatch) -> f64 {
    let values = table.columns().iter().flat_map(|column| as_numbers(column).unwrap_or_default());
    values
        .zip(1..)
        .map(|(value, place)| {
            f64::from(place % 97 + 1).sqrt()
                * if value.is_nan() { 0.5 } else { value.asinh().abs() }
        })
        .sum()
}

#[test]
fn an_output_changes_only_with_its_stages_version() {
    let text = std::fs::read_to_string(repository("tests/data/every_stage.toml")).unwrap();
    let study = Study::new(&text);
    study.write("m.xyz", embedded_frames(60)).run(&[]);
    let pipeline = Pipeline::load(&study.path("pipeline.toml"), &[], &Registry::default()).unwrap();
    assert!(
        Registry::default()
            .kinds()
            .iter()
            .all(|kind| kind.name == "command"
                || text.contains(&format!("kind = \"{}\"", kind.name)))
    );
    let recorded: Map<String, Value> =
        serde_json::from_slice(&std::fs::read(repository(OUTPUTS)).unwrap()).unwrap();
    let mut current = recorded.clone();
    for id in pipeline.nodes() {
        let node = pipeline.node(id);
        let sets: Vec<String> =
            node.point.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let table = [("graph", ".edges"), ("gamma", ".curve")]
            .iter()
            .find(|kind| kind.0 == node.kind)
            .map_or("", |kind| kind.1);
        let found = fingerprint(&study.export(
            &format!("{}{table}", node.name),
            &sets.iter().map(String::as_str).collect::<Vec<_>>(),
        ));
        let versions: Vec<u32> = pipeline
            .with_ancestors(&[id])
            .iter()
            .map(|&above| pipeline.node(above).stage.version())
            .collect();
        match recorded.get(&node.label()).filter(|old| old["versions"] == json!(versions)) {
            // Processors round differently, and t-SNE's descent magnifies that.
            Some(old) => {
                let tolerance = if node.label().contains("tsne") { 0.2 } else { 1e-5 };
                assert!(
                    (found / old["fingerprint"].as_f64().unwrap() - 1.0).abs() < tolerance,
                    "{} has changed; raise its version",
                    node.label()
                );
            }
            None => drop(
                current.insert(node.label(), json!({ "versions": versions, "fingerprint": found })),
            ),
        }
    }
    if current != recorded {
        let lines: Vec<String> =
            current.iter().map(|(name, entry)| format!("{}: {entry}", json!(name))).collect();
        std::fs::write(repository(OUTPUTS), format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
        panic!("{OUTPUTS} has been brought up to date with new versions; commit it");
    }
}

#[test]
fn a_cache_a_history_and_models_of_format_1_open_whole() {
    let study = Study::new("");
    let archive =
        zstd::decode_all(&std::fs::read(repository("tests/data/format-1.tar.zst")).unwrap()[..])
            .unwrap();
    tar::Archive::new(&archive[..]).unpack(study.path("")).unwrap();
    study.moldag(&["cache", "verify"]).succeeded();
    assert!(study.moldag(&["diff", "1", "2"]).succeeded().stdout.contains("folds"));
    let rerun = study.run(&[]);
    // A stage whose version has been raised since runs again, and so do those below it.
    assert!(rerun.ran().is_empty() || rerun.stderr.contains("version"), "{}", rerun.stderr);
    for model in study.files("models").iter().filter(|file| file.extension().unwrap() == "moldag") {
        let stored = moldag::table::parquet::read(
            std::fs::read(model.with_extension("parquet")).unwrap().into(),
        )
        .unwrap();
        assert_close(
            &numbers(&study.predict(&[model.to_str().unwrap(), "m.xyz"]), "predicted"),
            &numbers(&stored, "predicted"),
            1e-2,
        );
    }
    assert_eq!(study.files("models").len(), 12);
}
