//! New molecules through a fitted chain.

use moldag::table::{RecordBatch, parquet};

use crate::study::{
    CHAIN, Study, assert_close, embedded_frames, names, numbers, repository, texts,
};

impl Study {
    pub fn predict(&self, args: &[&str]) -> RecordBatch {
        self.moldag(&[&["predict", "-o", "out.parquet"], args].concat()).succeeded();
        parquet::read(std::fs::read(self.path("out.parquet")).unwrap().into()).unwrap()
    }
}

#[test]
fn a_linear_chain_gives_the_line_in_the_targets_unit() {
    let text = CHAIN
        .replace("\"mlp\"\nepochs = 5", "\"ridge\"\npenalty = 1e-9")
        .replace("input = \"selected\"", "input = \"scaled\"");
    let study = Study::new(&text.replace(
        "path = \"data.csv\"",
        "path = \"data.csv\"\nderive = { y = '100 + 3 * a - d', d = '2 * d' }",
    ));
    study.write(
        "new.csv",
        "id,a,b,c,d\nx,1,0,0,2\nx,2,5,5,0\nragged,1\nz,>10,0,0,0\n,0,0,0,0\nw,0,,0,0\n",
    );
    let table = study.predict(&["pipeline.toml", "model", "new.csv"]);
    assert_eq!(
        (names(&table), texts(&table, "id")),
        (
            ["id", "predicted", "problem"].map(Into::into).to_vec(),
            ["x", "x", "3", "z", "5", "w"].map(Into::into).to_vec()
        )
    );
    let (predicted, problems) = (numbers(&table, "predicted"), texts(&table, "problem"));
    assert_close(&[predicted[0], predicted[1], predicted[4]], &[99.0, 106.0, 100.0], 1e-6);
    for (row, phrase) in [(2, "line 4"), (3, "`a`: \">10\" is not a number"), (5, "`b`: missing")] {
        assert!(problems[row].contains(phrase) && predicted[row].is_nan(), "{}", problems[row]);
    }
    study
        .write("new.csv", "a,b,d\n1,2,3\n")
        .moldag(&["predict", "pipeline.toml", "model", "new.csv", "-o", "x.csv"])
        .refused(1, &["needs the column `c`"]);
    study
        .moldag(&["predict", "pipeline.toml", "scaled", "new.csv", "-o", "x.csv"])
        .refused(2, &["not a model"]);
    study
        .moldag(&[
            "save",
            "pipeline.toml",
            "model",
            "-o",
            "m",
            "--set",
            "model.folds={sweep=[2,3]}",
        ])
        .refused(2, &["--set 'model.folds=2'"]);
}

#[test]
fn a_saved_model_needs_no_pipeline_or_cache_and_predicts_alike() {
    for method in ["mlp", "random-forest", "m5", "mars", "ridge", "kernel-ridge"] {
        let study = Study::new(
            &CHAIN.replace("\"mlp\"\nepochs = 5", &format!("\"{method}\"\nensemble = 2")),
        );
        let direct = study.predict(&["pipeline.toml", "model", "data.csv"]);
        study.moldag(&["save", "pipeline.toml", "model", "-o", "m.moldag"]).succeeded();
        std::fs::remove_dir_all(study.write("pipeline.toml", "").path("cache")).unwrap();
        assert_eq!(study.predict(&["m.moldag", "data.csv"]), direct, "{method}");
        assert!(numbers(&direct, "spread").iter().any(|&spread| spread > 0.0), "{method}");
        let mut bytes = std::fs::read(study.path("m.moldag")).unwrap();
        let middle = bytes.len() / 4;
        bytes[middle] ^= 1;
        study
            .write("m.moldag", bytes)
            .moldag(&["predict", "m.moldag", "data.csv", "-o", "x.csv"])
            .refused(1, &["cannot open the model"]);
    }
}

#[test]
fn predicting_runs_no_fold_and_leaves_no_empty_scores_behind() {
    let study = Study::new(CHAIN);
    let args = ["pipeline.toml", "model", "data.csv"];
    let unscored = study.predict(&args);
    let run = study.run(&[]);
    assert_eq!(run.ran(), ["scaled", "selected", "model"]);
    assert!(run.metric("model", "mae") > 0.0);
    assert_eq!(study.predict(&args), unscored);
    study
        .moldag(&[&["predict", "-o", "x.csv", "--set", "model.folds=91"], &args[..]].concat())
        .refused(1, &["stage \"model\""]);
}

const MOLECULES: &str = r#"
target = "u0_atom"
[stages.molecules]
kind = "load"
path = "m.xyz"
[stages.features]
kind = "featurize"
input = "molecules"
method = "coulomb"
[stages.usable]
kind = "prune"
input = "features"
[stages.model]
kind = "cv-train"
input = "usable"
method = "random-forest"
folds = 2
"#;

#[test]
fn a_molecule_that_cannot_be_handled_stops_no_other() {
    let study = Study::new(MOLECULES);
    let large: String = (0..40).map(|atom| format!("H {atom} 0 0\n")).collect();
    let new = format!(
        "2\nid=a\nCl 0 0 0\nH 0 0 1.3\n40\nid=b\n{large}2\nid=c\nH 0 0\nH 0 0 1\n{}",
        embedded_frames(1)
    );
    let table = study.write("m.xyz", embedded_frames(40)).write("new.xyz", new).predict(&[
        "pipeline.toml",
        "model",
        "new.xyz",
    ]);
    for (problem, phrase) in
        texts(&table, "problem").iter().zip(["holds Cl", "40 atoms", "three coordinates"])
    {
        assert!(problem.contains(phrase), "{problem}");
    }
    let alone =
        study.write("new.xyz", embedded_frames(1)).predict(&["pipeline.toml", "model", "new.xyz"]);
    assert_eq!(numbers(&table, "predicted")[3..], numbers(&alone, "predicted"));

    let odd = std::fs::read_to_string(repository("tests/data/undefined_descriptors.csv")).unwrap()
        + "C1CC,0\n";
    let table = study.write("new.csv", odd).predict(&[
        "pipeline.toml",
        "model",
        "new.csv",
        "--set",
        "features.method=mordred",
    ]);
    assert_eq!(
        numbers(&table, "predicted").iter().map(|value| value.is_finite()).collect::<Vec<_>>(),
        [true, true, true, true, true, true, false]
    );
}

#[test]
fn a_saved_model_takes_options_for_reading_and_none_for_running() {
    use moldag::chain::{Chain, Format, Reading};

    let study = Study::new(CHAIN);
    study.moldag(&["save", "pipeline.toml", "model", "-o", "m.moldag"]).succeeded();
    study.write("new.txt", "key,a,b,c,d\nx,1,0,0,2\n");
    let predict = ["predict", "m.moldag", "new.txt", "-o", "x.csv"];
    study.moldag(&predict).refused(1, &["give --format"]);
    for option in [["--set", "seed=2"], ["--memory", "1GB"]] {
        study.moldag(&[&predict[..], &option].concat()).refused(2, &[option[0], "saved model"]);
    }
    let reading =
        Reading { format: Some(Format::Csv), id: Some("key".into()), ..Reading::default() };
    let chain = Chain::open(&study.path("m.moldag")).unwrap();
    let table = chain.predict(&study.path("new.txt"), &reading, &Default::default()).unwrap();
    assert_eq!(texts(&table, "id"), ["x"]);
}
