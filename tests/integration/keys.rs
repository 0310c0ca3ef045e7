//! Every parameter of every kind reaches the key.

use moldag::pipeline::Pipeline;
use moldag::stages::{KindEntry, Registry};
use serde_json::{Map, Value, json};

use crate::study::{NOTHING, Study, embedded_frames};

const ABOVE: &str = r#"
target = "u0_atom"
[stages.molecules]
kind = "load"
path = "data.xyz"
[stages.features]
kind = "featurize"
input = "molecules"
method = "coulomb"
[stages.near]
kind = "graph"
input = "features"
neighbors = 2
[stages.groups]
kind = "cluster"
input = "features"
method = "kmeans"
clusters = 6
[stages.halves]
kind = "split"
input = "groups"
method = "stratified"
folds = 2
[stages.fitted]
kind = "cv-train"
input = "features"
method = "ridge"
[stages.probe]
"#;

/// What a kind or method needs besides its defaults, or needs to be quick.
fn base(name: &str) -> &'static str {
    match name {
        "load" => "path = 'other.xyz'",
        "filter" => "where = 'gap > 0'\nsample = 30",
        "columns" => "columns = ['gap']",
        "ga-select" => "population = 4\ngenerations = 2",
        "cv-train" => "folds = 2",
        "mlp" => "epochs = 2",
        "leader" => "threshold = 20",
        "graph" => "threshold = 20",
        "random" | "stratified" | "grouped" | "scaffold" => "folds = 2",
        "command" => "run = ['cp', '{input}', '{output}']",
        "column" => "column = 'cluster'",
        _ => "",
    }
}

/// A valid value other than `current`.
fn another(key: &str, current: &Value) -> Value {
    match (key, current) {
        ("path", _) => json!("data.xyz.copy.xyz"),
        // Another format cannot read the file, which shows just as well that no record was found.
        ("format", _) => json!("parquet"),
        ("members" | "sheet" | "properties_member", _) => json!("x"),
        ("properties", Value::Null) => json!("labels.csv"),
        ("properties_columns" | "exclude", _) => json!(["gdb_1"]),
        ("run", _) => json!(["cp", "--", "{input}", "{output}"]),
        ("files", _) => json!(["data.xyz"]),
        ("env", _) => json!(["HOME"]),
        ("learns", _) => json!(false),
        ("properties", Value::Array(_)) => json!(["gap"]),
        ("by" | "column", _) => json!("gap"),
        ("split", _) => json!("halves"),
        ("clusters", Value::Null) => json!("groups"),
        ("id", _) => json!("smiles"),
        ("smiles", _) => json!("gap"),
        ("length_unit", _) => json!("bohr"),
        ("on_invalid", _) => json!("skip"),
        ("where", _) => json!("gap > 0.3"),
        ("elements", _) => json!(["H", "C", "N", "O", "F"]),
        ("columns", _) => json!(["mu"]),
        ("loss", _) => json!(if current == "mae" { "mse" } else { "mae" }),
        ("schedule", _) => json!(if current == "cosine" { "constant" } else { "cosine" }),
        ("max_features", _) => json!("sqrt"),
        ("families", _) => json!(["RingCount"]),
        ("atom_order", _) => json!("as-written"),
        ("fragments", _) => json!("largest"),
        ("kernel", _) => json!("laplacian"),
        ("variance" | "max_correlation", _) => json!(0.9),
        (_, Value::Null) => json!(25),
        (_, Value::Bool(truth)) => json!(!truth),
        (_, Value::Number(whole)) if whole.is_u64() => json!(whole.as_u64().unwrap() + 1),
        (_, Value::Number(number)) => json!(number.as_f64().unwrap() * 0.9 + 0.001),
        (_, Value::Array(items)) => items.iter().map(|item| another(key, item)).collect(),
        _ => panic!("give `{key}` another value here"),
    }
}

fn keys(schema: &Value) -> impl Iterator<Item = &String> {
    schema["properties"].as_object().into_iter().flat_map(Map::keys).filter(|key| *key != "method")
}

fn walk(kind: &KindEntry, method: &Value) {
    let name = method["properties"]["method"]["const"].as_str();
    let input = match (kind.name, name) {
        ("load", _) => "",
        ("split", _) => "input = 'groups'",
        ("anomalies", _) => "input = 'fitted'",
        (_, Some("louvain" | "leiden" | "components")) => "input = 'near'",
        _ => "input = 'features'",
    };
    let method_line =
        name.map(|name| format!("method = '{name}'\n{}", base(name))).unwrap_or_default();
    let text =
        format!("{ABOVE}kind = '{}'\n{input}\n{}\n{method_line}", kind.name, base(kind.name));
    let study = Study::new(&text);
    for (file, frames) in [("data.xyz", 40), ("other.xyz", 41), ("data.xyz.copy.xyz", 42)] {
        study.write(file, embedded_frames(frames));
    }
    study.write("labels.csv", "id,z\ngdb_1,1\n").run(&[]);
    let pipeline =
        Pipeline::parse(&text, &study.path("pipeline.toml"), &[], &Registry::default()).unwrap();
    let probe = pipeline.node(pipeline.nodes_of("probe").unwrap()[0]);
    let changed = |key: &String| match key.as_str() {
        "units" => "probe.units={gap='eV'}".into(),
        "derive" => "probe.derive={twice='2*gap'}".into(),
        "atom_reference" => "probe.atom_reference={gap={H=1,C=1,N=1,O=1,F=1}}".into(),
        "neighbors" if kind.name == "graph" => "near.neighbors=3".into(),
        _ => format!("probe.{key}={}", another(key, &probe.parameters[key])),
    };
    // An address enters the key through what it serves, which `downloads.rs` tests.
    let is_address = |key: &&String| key.ends_with("url") || key.ends_with("checksum");
    let mut sets: Vec<String> = keys(kind.schema())
        .chain(keys(method))
        .filter(|key| !is_address(key))
        // It is refused unless something is tuned, so `experiments.rs` changes it.
        .filter(|key| *key != "trials")
        .map(changed)
        .collect();
    sets.extend(probe.seed.map(|_| "probe.seed=9".into()));
    sets.extend(probe.target.as_ref().map(|_| "probe.target=gap".into()));
    for set in sets {
        let outcome = study.try_run(&[&set]);
        assert_ne!(outcome.code, Some(2), "{}", outcome.stderr);
        let expected = if set.starts_with("probe.format") { "failed" } else { "ran" };
        assert_eq!(
            outcome.nodes_of(&set[..set.find('.').unwrap()])[0]["status"],
            expected,
            "{} {name:?} with {set}: {}",
            kind.name,
            outcome.stderr
        );
    }
    assert_eq!(study.run(&[]).ran(), NOTHING);
}

#[test]
fn every_parameter_of_every_kind_reruns_its_stage() {
    for kind in Registry::default().kinds() {
        match kind.schema()["oneOf"].as_array() {
            Some(methods) => methods.iter().for_each(|method| walk(kind, method)),
            None => walk(kind, &Value::Null),
        }
    }
}
