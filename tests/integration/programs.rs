//! `command` stages. Shell scripts stand for users' programs, and moldag itself writes their tables.
#![cfg(unix)]

use crate::study::{CHAIN, NOTHING, Outcome, Study, measurements, numbers, texts, to_csv};

/// `own`, between `scaled` and the model, runs `step.sh` and logs its modes in `calls`.
fn study_of(settings: &str, script: &str) -> Study {
    let study = Study::new("");
    let stage = format!(
        "[stages.own]\nkind = 'command'\ninput = 'scaled'\nrun = ['sh', 'step.sh', '{{mode}}', '$(echo no); x']\n{settings}\n"
    );
    let start = format!(
        "set -e\necho $1 >> '{}'\nmoldag='{}'\n",
        study.path("calls").display(),
        env!("CARGO_BIN_EXE_moldag")
    );
    study
        .write("pipeline.toml", CHAIN.replace("input = \"selected\"", "input = \"own\"") + &stage)
        .write("step.sh", start + script);
    study
}

/// Writes the input as the output, with this `filter` applied.
fn filtering(condition: &str, output: &str) -> String {
    format!(
        "cat > p.toml <<END\n[stages.m]\nkind = 'load'\npath = '$MOLDAG_INPUT'\n[stages.f]\nkind = 'filter'\ninput = 'm'\nwhere = \"{condition}\"\nEND\n\"$moldag\" export p.toml f -o {output}\n"
    )
}

fn calls(study: &Study, mode: &str) -> usize {
    std::fs::read_to_string(study.path("calls")).unwrap().matches(mode).count()
}

#[test]
fn the_command_its_files_and_its_variables_are_in_the_key() {
    let script = "test \"$2\" = '$(echo no); x'\ntest -z \"$UNDECLARED\"\ncp $MOLDAG_INPUT $MOLDAG_OUTPUT\necho \"{\\\"n\\\": $(cat n.txt)$PASSED}\" > $MOLDAG_METRICS";
    let study = study_of("learns = false\nfiles = ['n.txt']\nenv = ['PASSED']", script);
    let run = |passed: &str| {
        let mut command = study.command(&["run", "pipeline.toml", "own", "--json"]);
        command.env("PASSED", passed).env("UNDECLARED", "1");
        Outcome::from(command.output().unwrap()).succeeded()
    };
    study.write("n.txt", "1");
    assert_eq!((run("2").metric("own", "n"), run("2").ran()), (12.0, vec![]));
    assert_eq!(run("31415926").metric("own", "n"), 131_415_926.0);
    study.write("n.txt", "4");
    assert_eq!(run("2").metric("own", "n"), 42.0);
    study
        .write("step.sh", "echo 'line 3: no such column' >&2; exit 3")
        .try_run(&[])
        .refused(1, &["exit status: 3", "line 3: no such column"]);
}

#[test]
fn above_a_model_it_must_say_whether_it_learns_and_never_hides_a_refit() {
    let study = study_of("", "cp $MOLDAG_INPUT $MOLDAG_OUTPUT");
    study.try_run(&[]).refused(2, &["does not say whether it learns"]);
    study
        .try_run(&["own.learns=false", "own.properties=['y']"])
        .refused(2, &["feature of the target"]);
    assert_eq!(
        study.export("model", &["own.learns=false"]),
        study.export("model", &["model.input=scaled"])
    );
    assert_eq!(calls(&study, "run"), 4);
    assert_eq!(
        study
            .run(&["own.learns=false"])
            .ran()
            .iter()
            .filter(|stage| *stage != "selected")
            .collect::<Vec<_>>(),
        NOTHING
    );
    assert_eq!(
        study.predict(&["pipeline.toml", "model", "data.csv", "--set", "own.learns=false"]),
        study.predict(&["pipeline.toml", "model", "data.csv", "--set", "model.input=scaled"])
    );
}

#[test]
fn a_learner_is_fitted_on_training_rows_and_applied_without_labels() {
    let script = format!(
        "{}if [ $1 = fit ]; then\nhead -1 t.csv | grep -q ,y,\nwc -l < t.csv | tee $MOLDAG_STATE >> $SEEN\n\
         else\ntest -s $MOLDAG_STATE\ntest $(head -1 t.csv) = id,a,b,c,d\ncp $MOLDAG_INPUT $MOLDAG_OUTPUT\nfi",
        filtering("id != ''", "t.csv")
    );
    let study = study_of("learns = true", &script);
    let seen = format!("own.env={{SEEN='{}'}}", study.path("seen").display());
    study.run(&[&seen]);
    let mut rows: Vec<usize> = std::fs::read_to_string(study.path("seen"))
        .unwrap()
        .lines()
        .map(|line| line.trim().parse::<usize>().unwrap() - 1)
        .collect();
    rows.sort_unstable();
    assert_eq!(rows, [60, 60, 60, 90]);
    study.moldag(&["save", "pipeline.toml", "model", "-o", "m.moldag", "--set", &seen]).succeeded();
    study.write("step.sh", "exit 1").write("new.csv", to_csv(&measurements(3)));
    study
        .moldag(&["predict", "m.moldag", "new.csv", "-o", "x.csv"])
        .refused(2, &["--allow-commands"]);
    assert!(
        numbers(&study.predict(&["m.moldag", "new.csv", "--allow-commands"]), "predicted")
            .iter()
            .all(|value| value.is_finite())
    );
}

#[test]
fn an_empty_state_is_handed_back_too() {
    let script = "if [ $1 = fit ]; then\n: > $MOLDAG_STATE\n\
                  else\ncat $MOLDAG_STATE\ncp $MOLDAG_INPUT $MOLDAG_OUTPUT\nfi";
    let study = study_of("learns = true", script);
    assert_eq!(study.export("own", &[]), study.export("scaled", &[]));
}

#[test]
fn its_output_is_checked_and_matched_by_id() {
    let study = study_of("learns = false", &filtering("id != 'm1'", "$MOLDAG_OUTPUT"));
    assert_eq!(texts(&study.export("model", &[]), "id")[..2], ["m0", "m2"]);
    for (script, phrase) in [
        ("true".to_string(), "wrote no table"),
        ("echo x > $MOLDAG_OUTPUT".into(), "cannot be read"),
        (
            format!(
                "\"$moldag\" export '{}' molecules --set molecules.id=a -o $MOLDAG_OUTPUT",
                study.path("pipeline.toml").display()
            ),
            "new or repeated",
        ),
    ] {
        study_of("learns = false", &script).try_run(&[]).refused(1, &[phrase]);
    }
    study.try_run(&["own.run=['no-such-program']"]).refused(1, &["cannot be started"]);
}

#[test]
fn a_learner_must_give_the_columns_of_its_training_rows() {
    // Reorders the columns if the number of lines, with the header, passes this test.
    let study_with = |test: &str| {
        let script = format!(
            "if [ $1 = fit ]; then : > $MOLDAG_STATE; exit; fi\n{}\
             columns=\"'a', 'b'\"\nif [ $(wc -l < t.csv) {test} ]; then columns=\"'b', 'a'\"; fi\n\
             cat >> p.toml <<END\n[stages.c]\nkind = 'featurize'\ninput = 'm'\nmethod = 'columns'\ncolumns = [$columns]\nEND\n\
             \"$moldag\" export p.toml c -o $MOLDAG_OUTPUT",
            filtering("id != ''", "t.csv")
        );
        study_of("learns = true", &script)
    };
    study_with("-eq 61").try_run(&[]).refused(1, &["in fold", "same order"]);
    study_with("-eq 4")
        .write("new.csv", to_csv(&measurements(3)))
        .moldag(&["predict", "pipeline.toml", "model", "new.csv", "-o", "x.csv"])
        .refused(1, &["stage \"own\"", "same order"]);
}

#[test]
fn its_paths_are_relative_to_the_file_that_has_them() {
    let study = Study::new("include = 'base/base.toml'\n[stages.own]\nfiles = ['n.json']");
    let base = "[stages.m]\nkind = 'load'\npath = '../data.csv'\n\
                [stages.own]\nkind = 'command'\ninput = 'm'\nrun = ['sh', 'step.sh']";
    study
        .write("base/base.toml", base)
        .write("base/step.sh", "cp n.json $MOLDAG_METRICS")
        .write("base/n.json", r#"{"n": 1}"#)
        .write("n.json", r#"{"n": 2}"#);
    assert_eq!(study.run(&[]).metric("own", "n"), 2.0);
}
