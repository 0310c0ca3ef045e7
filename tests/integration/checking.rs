//! Faults in a pipeline file are found before any work, and shown where they stand.

use crate::study::{CHAIN, Study};

#[test]
fn all_faults_are_shown_in_one_pass_with_their_lines() {
    let broken = CHAIN
        .replace("population", "populaton")
        .replace("folds = 3", "folds = 1")
        .replace("\"zscore\"", "\"zscor\"");
    let study = Study::new(&broken);
    study.try_run(&[]).refused(
        2,
        &[
            "unknown kind `zscor`; did you mean `zscore`?",
            "pipeline.toml:15:8",
            "unknown key `populaton`; did you mean `population`?",
            "21 | populaton = 6",
            "stage \"model\": folds is 1, expected at least 2",
            "pipeline.toml:29:9",
        ],
    );
    assert!(!study.path("cache").exists());
}

#[test]
fn each_kind_of_fault_names_its_cause() {
    let cases: &[(&[&str], &str)] = &[
        (&["features.input=model"], "features -> model -> selected -> scaled -> features"),
        (&["scaled.input=scaled"], "scaled -> scaled"),
        (&["scaled.input=feature"], "no stage `feature`; did you mean `features`?"),
        (&["scaled.input=molecules"], "its input has no features"),
        (&["scaled.input=['features', 'features']"], "twice"),
        (&["model.input=selected.history"], "not a table of molecules"),
        (&["model.method=mpl"], "`mlp`"),
        (&["model.trees=5"], "the method `mlp` has no key `trees`"),
        (&["model.epochs=[1, 2]"], "{ sweep = [...] }"),
        (&["model.epochs=ten"], "expected a whole number"),
        (&["model.hidden=[20, 0]"], "hidden is [20,0]"),
        (&["model.learning_rate=nan"], "not finite"),
        (&["model.folds={ sweep = [3, 1] }"], "folds is 1"),
        (&["model.folds={ sweep = [] }"], "at least one value"),
        (&["model.folds={ sweep = { from = 2, to = 9, step = 0 } }"], "does not lead"),
        (
            &["model.seed={ sweep = { from = 0, to = 1000000000000, step = 1 } }"],
            "more than 100000",
        ),
        (
            &[
                "model.epochs={ sweep = { from = 1, to = 999, step = 1 } }",
                "model.folds={ sweep = { from = 2, to = 999, step = 1 } }",
            ],
            "past 100000 nodes",
        ),
        (
            &[
                "model.epochs={ sweep = [1, 2], axis = 'x' }",
                "model.folds={ sweep = [2], axis = 'x' }",
            ],
            "the same number",
        ),
        (&["model.target=c", "features.columns=['a']"], "which it inherits"),
        (&["features.columns=['a', 'y']"], "makes a feature of the target"),
        (&["scaled.target=y"], "unknown key `target`"),
        (&["molecules.path=data.docx"], "set format"),
        (&["modle.epochs=1"], "did you mean `model`?"),
        (&["model.epochs"], "STAGE.KEY=VALUE"),
        (&["include=base.toml"], "write `include` in the file"),
        (&["sed=1"], "did you mean `seed`?"),
    ];
    let study = Study::new(CHAIN);
    for (sets, phrase) in cases {
        study.try_run(sets).refused(2, &[phrase]);
    }
}

#[test]
fn what_is_missing_is_named() {
    let cases = [
        ("target = \"y\"", "needs a `target`"),
        ("path = \"data.csv\"", "needs `path`"),
        ("method = \"mlp\"", "needs a `method`"),
        ("kind = \"zscore\"", "needs a `kind`"),
        ("input = \"features\"", "needs an `input`"),
        (CHAIN, "no stages"),
        ("\"zscore\"", "pipeline.toml:15"),
    ];
    for (removed, phrase) in cases {
        Study::new(&CHAIN.replace(removed, ""))
            .moldag(&["check", "pipeline.toml"])
            .refused(2, &[phrase]);
    }
}

#[test]
fn a_models_predictions_cannot_feed_a_refitting_model() {
    let stacked = "[stages.again]\nkind = 'featurize'\ninput = 'model'\nmethod = 'columns'\ncolumns = ['predicted']\n\
                   [stages.second]\nkind = 'cv-train'\ninput = 'again'\nmethod = 'random-forest'";
    let study = Study::new(&format!("{CHAIN}{stacked}"));
    study.try_run(&[]).refused(2, &["`model` learned from all rows"]);
    study.run(&["second.refit=false"]);
}

#[test]
fn a_prediction_that_a_join_renames_cannot_feed_a_refitting_model() {
    let stacked = "[stages.ridge]\nkind = 'cv-train'\ninput = 'scaled'\nmethod = 'ridge'\n\
                   [stages.both]\nkind = 'featurize'\ninput = ['model', 'ridge']\nmethod = 'columns'\ncolumns = ['ridge.predicted']\n\
                   [stages.second]\nkind = 'cv-train'\ninput = 'both'\nmethod = 'ridge'";
    let study = Study::new(&format!("{CHAIN}{stacked}"));
    study.try_run(&[]).refused(2, &["`ridge.predicted`, which `ridge` learned from all rows"]);
    study.run(&["second.refit=false"]);
    // A column of the data may have a dot in its name.
    study
        .moldag(&["check", "pipeline.toml", "--set", "both.columns=['paper.predicted']"])
        .succeeded();
}

#[test]
fn a_file_saved_on_windows_is_the_same_pipeline() {
    let utf16: Vec<u8> = format!("\u{feff}{}", CHAIN.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let outcome = Study::new("")
        .write("pipeline.toml", utf16)
        .moldag(&["check", "pipeline.toml"])
        .succeeded();
    assert!(outcome.stdout.contains("5 stages"));
}
