//! The commands' output, exit statuses and paths.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use moldag::pipeline::Pipeline;
use moldag::stages::Registry;

use crate::study::{CHAIN, Outcome, Study, repository};

#[test]
fn the_quickstart_compares_models_with_and_without_selection() {
    let quickstart = repository("pipelines/quickstart.toml");
    let outcome = Study::new("")
        .moldag(&[
            "run",
            quickstart.to_str().unwrap(),
            "--cache=cache",
            "--json",
            "--set=selected.generations=1",
            "--set=network.epochs=30",
        ])
        .succeeded();
    assert_eq!(outcome.metric("molecules", "rows"), 3921.0);
    let models = [outcome.nodes_of("forest"), outcome.nodes_of("network")].concat();
    assert_eq!(models.len(), 4);
    for model in models {
        assert!(
            model["metrics"]["r"].as_f64().unwrap() > 0.95
                && model["refit"] == true
                && model["unit"] == "kcal/mol",
            "{model}"
        );
    }
}

#[test]
fn every_shipped_pipeline_is_valid() {
    let paths = fs::read_dir(repository("pipelines")).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml")) {
        assert!(Pipeline::load(&path, &[], &Registry::default()).is_ok(), "{}", path.display());
    }
}

#[test]
fn scores_are_shown_with_target_unit_spread_and_protocol() {
    let study = Study::new(CHAIN);
    for command in ["run", "show"] {
        let args = [
            command,
            "pipeline.toml",
            "--set",
            "molecules.units.y=eV",
            "--set",
            "model.refit=false",
        ];
        let outcome = study.moldag(&args).succeeded();
        let line = outcome.stdout.lines().find(|line| line.contains("y (eV)")).unwrap();
        assert!(line.contains('±') && line.contains("refit = false"), "{line}");
        assert!(
            !(outcome.stdout + &outcome.stderr).contains(['\r', '\u{1b}']),
            "there is no terminal to draw on"
        );
    }
}

#[test]
fn show_runs_nothing_and_run_only_what_is_named() {
    let study = Study::new(CHAIN);
    assert!(study.moldag(&["show", "pipeline.toml"]).succeeded().stdout.contains("not run"));
    assert_eq!(
        study.moldag(&["run", "pipeline.toml", "scaled", "--json"]).ran(),
        ["molecules", "features", "scaled"]
    );
    assert_eq!(study.run(&[]).with_status("cached"), ["molecules", "features"]);
    assert!(
        study
            .moldag(&["show", "pipeline.toml", "model"])
            .succeeded()
            .stdout
            .contains("table `folds`")
    );
}

#[test]
fn paths_are_relative_to_where_they_are_written() {
    let study = Study::new("");
    study
        .write("sub/pipeline.toml", "[stages.molecules]\nkind = 'load'\npath = 'data.csv'")
        .write("sub/data.csv", "y\n1\n");
    let rows = |extra: &[&str]| {
        study
            .moldag(&[&["run", "sub/pipeline.toml", "--json"], extra].concat())
            .metric("molecules", "rows")
    };
    assert_eq!((rows(&[]), rows(&["--set", "molecules.path=data.csv"])), (1.0, 90.0));
    assert!(study.path("sub/cache/moldag-cache.json").exists());
    study.command(&["run", "sub/pipeline.toml"]).env("MOLDAG_CACHE", "from-env").output().unwrap();
    study
        .command(&["run", "sub/pipeline.toml", "--cache", "from-flag"])
        .env("MOLDAG_CACHE", "unused")
        .output()
        .unwrap();
    assert_eq!(
        ["from-env", "from-flag", "unused"].map(|folder| study.path(folder).exists()),
        [true, true, false]
    );
}

#[test]
fn a_wrong_call_is_refused_before_any_work() {
    let study = Study::new(CHAIN);
    study.moldag(&["run", "absent.toml"]).refused(2, &["absent.toml"]);
    study.moldag(&["run", "pipeline.toml", "modl"]).refused(2, &["did you mean `model`?"]);
    study
        .moldag(&["export", "pipeline.toml", "model.fold", "-o", "a.csv"])
        .refused(2, &["did you mean `folds`?"]);
    study
        .moldag(&["export", "pipeline.toml", "model", "-o", "a.txt"])
        .refused(2, &[".parquet or .csv"]);
    study
        .moldag(&["export", "pipeline.toml", "model", "-o", "data.csv"])
        .refused(2, &["is an input"]);
    assert!(!study.path("cache").exists());
}

#[test]
fn only_the_members_that_a_stage_reads_are_kept_from_being_overwritten() {
    let study = Study::new(
        "[stages.molecules]\nkind = 'load'\npath = 'in'\nmembers = '*.dat'\nformat = 'csv'",
    );
    study.write("in/a.dat", "y\n1\n").write("in/out.csv", "an earlier export");
    study.moldag(&["export", "pipeline.toml", "molecules", "-o", "in/out.csv"]).succeeded();
    study.moldag(&["report", "pipeline.toml", "-o", "in/a.dat"]).refused(2, &["is an input"]);
}

#[cfg(unix)]
#[test]
fn an_output_goes_through_a_link_or_a_named_pipe_and_replaces_neither() {
    let study = Study::new(CHAIN);
    let export = |file| study.moldag(&["export", "pipeline.toml", "molecules", "-o", file]);
    std::os::unix::fs::symlink("real.csv", study.write("real.csv", "").path("link.csv")).unwrap();
    export("link.csv").succeeded();
    let table = fs::read_to_string(study.path("real.csv")).unwrap();
    assert!(study.path("link.csv").is_symlink() && table.starts_with("id,"));

    let pipe = study.path("pipe.csv");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(move || fs::read_to_string(pipe).unwrap());
    export("pipe.csv").succeeded();
    assert!(!study.path("pipe.csv").is_file());
    assert_eq!(reader.join().unwrap(), table);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let study = Study::new(CHAIN);
    let mut child = study
        .command(&["run", "pipeline.toml"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    Outcome::from(child.wait_with_output().unwrap()).succeeded();
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_run_and_keeps_finished_work() {
    let study = Study::new(CHAIN);
    let endless = [
        "run",
        "pipeline.toml",
        "--set",
        "model.epochs=100000",
        "--set",
        "model.hidden=[512, 512]",
    ];
    let mut child = study.command(&endless).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("selected: done")));
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(study.run(&["model.refit=false"]).ran(), ["model"]);
}

#[test]
fn the_reference_page_is_what_the_program_prints() {
    let printed = Study::new("").moldag(&["stages"]).succeeded().stdout;
    let page = fs::read_to_string(repository("docs/parameters.md")).unwrap().replace('\r', "");
    assert!(printed == page, "run `cargo run -- stages > docs/parameters.md`");
}
