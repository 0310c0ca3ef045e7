//! The loop of a day's work: plan, run, compare, tune, watch.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::study::{
    CHAIN, NOTHING, Study, assert_close, below_features, measurements, numbers, to_csv,
};

impl Study {
    fn stdout(&self, args: &[&str]) -> String {
        self.moldag(args).succeeded().stdout
    }

    fn plan(&self, more: &[&str]) -> String {
        self.stdout(&[&["plan", "pipeline.toml"], more].concat())
    }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    let squeezed = text
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect::<Vec<_>>()
        .join("\n");
    phrases
        .iter()
        .for_each(|phrase| assert!(squeezed.contains(phrase), "{phrase:?} is not in:\n{text}"));
}

#[test]
fn a_plan_says_what_would_run_and_why_and_the_run_agrees() {
    let study = Study::new(CHAIN);
    assert_says(
        &study.plan(&[]),
        &[
            "molecules: new",
            "selected: new (4 fits)",
            "model: new (3 fits)",
            "5 nodes to run",
            "11 fits",
        ],
    );
    study.run(&[]);
    assert_says(&study.plan(&[]), &["0 nodes to run, 0 in doubt, 5 cached"]);
    let plan = study.plan(&["--set", "selected.mutation=0.25"]);
    assert_says(
        &plan,
        &[
            "scaled: cached",
            "selected: mutation 0.05 -> 0.25 (4 fits, about",
            "model: may be cached if selected gives the same result",
        ],
    );
    assert_says(
        &study.plan(&["--set", "model.learning_rate=1"]),
        &["model: learning_rate 0.001 -> 1 (3 fits"],
    );
    assert_says(
        &study.plan(&["--set", "model.folds=4"]),
        &[
            "scaled: fitted in new folds (4 fits",
            "selected: fitted in new folds",
            "model: folds 3 -> 4",
        ],
    );
    assert_says(&study.plan(&["--force", "scaled"]), &["scaled: forced"]);
    assert_says(&study.plan(&["--format", "dot"]), &["digraph", "s0 -> s1"]);
    assert_says(&study.plan(&["--format", "mermaid"]), &["flowchart", "s3 --> s4"]);
    assert_eq!(study.run(&[]).ran(), NOTHING);

    let mut rows = measurements(90);
    rows[3][4] = 7.0;
    assert_says(
        &study.write("data.csv", to_csv(&rows)).plan(&[]),
        &["molecules: data.csv changed", "features: may be cached"],
    );
    let run = study.run(&[]);
    assert_says(&run.stderr, &["molecules: data.csv changed", "selected: `y` changed"]);
    assert_eq!(run.nodes_of("molecules")[0]["reason"], "data.csv changed");
}

#[test]
fn forcing_a_learner_runs_it_in_the_folds_too() {
    let study = Study::new(CHAIN);
    study.run(&[]);
    let forced =
        study.moldag(&["run", "pipeline.toml", "--json", "-v", "--force", "scaled"]).succeeded();
    assert_eq!(
        (forced.ran(), forced.stderr.matches("scaled: nothing is cached").count()),
        (vec!["scaled".into()], 4)
    );
}

#[test]
fn runs_are_recorded_and_compared() {
    let study = Study::new(CHAIN);
    let errors = [&[][..], &["model.epochs=9"]].map(|sets| study.run(sets).metric("model", "mae"));
    assert_says(&study.stdout(&["runs"]), &["pipeline.toml", "model.epochs=9"]);
    let diff = study.stdout(&["diff", "1", "2"]);
    assert_says(
        &diff,
        &["model epochs 5 9", &format!("model mae {:.4} {:.4}", errors[0], errors[1])],
    );
    assert!(!diff.contains("selected") && diff == study.stdout(&["diff"]));
    let recorded: Value = serde_json::from_str(&study.stdout(&["runs", "--json"])).unwrap();
    assert_eq!(
        recorded["runs"][0]["nodes"][0]["description"]["file 1"],
        blake3::hash(to_csv(&measurements(90)).as_bytes()).to_string()
    );
    study.moldag(&["diff", "1", "7"]).refused(2, &["no run 7"]);
}

#[test]
fn the_leaderboard_pairs_folds_and_comes_in_every_format() {
    let study = Study::new(
        &CHAIN.replace("epochs = 5", "epochs = { sweep = [1, 40] }\nlearning_rate = 0.01"),
    );
    let by_fold = numbers(&study.export("model.folds", &[]), "mae");
    let show = |more: &[&str]| study.stdout(&[&["show", "pipeline.toml"], more].concat());
    let rows: Value = serde_json::from_str(&show(&["--format", "json"])).unwrap();
    assert_eq!((&rows[0]["model.epochs"], &rows[0]["difference"]), (&40.into(), &0.0.into()));
    let gap = (0..3).map(|fold| by_fold[fold] - by_fold[fold + 3]).sum::<f64>() / 3.0;
    assert!((rows[1]["difference"].as_f64().unwrap() - gap).abs() < 1e-12);
    assert!(
        show(&["--format", "csv", "--sort", "epochs"])
            .lines()
            .nth(1)
            .unwrap()
            .contains("epochs=1,")
    );
    assert_says(&show(&["--format", "markdown", "--sort=-mae"]), &["| vs best |", "| best |"]);
    study.moldag(&["show", "pipeline.toml", "--sort", "mea"]).refused(2, &["did you mean `mae`"]);
}

#[test]
fn one_failed_point_stops_no_other_and_an_added_value_runs_alone() {
    let study = Study::new(&CHAIN.replace("folds = 3", "folds = { sweep = [2, 91, 3] }"));
    let first = study.try_run(&[]).refused(1, &["folds=91"]);
    assert_eq!(
        first.nodes_of("model").iter().map(|node| node["status"].clone()).collect::<Vec<_>>(),
        ["ran", "failed", "ran"]
    );
    let second = study.run(&["model.folds={sweep=[2,3,4]}"]);
    assert_eq!(
        second.nodes_of("model").iter().map(|node| node["status"].clone()).collect::<Vec<_>>(),
        ["cached", "cached", "ran"]
    );
}

#[test]
fn tuning_chooses_within_each_folds_training_rows() {
    let ridge =
        CHAIN.replace("\"mlp\"\nepochs = 5", "\"ridge\"\npenalty = { tune = [1e4, 0.01, 1e3] }");
    let study = Study::new(&ridge);
    let (tuned, folds) = (study.export("model", &[]), study.export("model.folds", &[]));
    assert_eq!(
        (numbers(&folds, "penalty"), &tuned),
        (vec![0.01; 3], &study.export("model", &["model.penalty=0.01"]))
    );
    assert_says(&study.stdout(&["show", "pipeline.toml", "model"]), &["penalty", "0.01000"]);

    let drawn = ["model.penalty={tune={from=1e-3,to=1e3,log=true}}", "model.trials=8"];
    let before = study.export("model", &drawn);
    let (fold, mut rows) = (numbers(&before, "fold"), measurements(90));
    rows.iter_mut()
        .zip(&fold)
        .filter(|(_, fold)| **fold == 0.0)
        .for_each(|(row, _)| row[4] = 50.0 * row[2]);
    let after = study.write("data.csv", to_csv(&rows)).export("model", &drawn);
    let first = fold.iter().position(|&fold| fold == 0.0).unwrap();
    assert_eq!(numbers(&before, "predicted")[first], numbers(&after, "predicted")[first]);
    study.try_run(&drawn[..1]).refused(2, &["trials = 20"]);
    study.try_run(&["selected.population={tune=[4,6]}"]).refused(2, &["sweep this one"]);
    study.try_run(&["model.penalty={tune=[1,-1]}"]).refused(2, &["more than 0"]);
}

#[test]
fn trials_need_something_to_tune() {
    let study = Study::new(&CHAIN.replace("epochs = 5", "mlp.epochs = 5"));
    study.try_run(&["model.trials=2"]).refused(2, &["nothing is tuned"]);
    let swept = |trials| {
        let method = "model.method={sweep=['mlp','ridge']}";
        study.try_run(&[method, "model.ridge.penalty={tune=[0.1,1,10]}", trials])
    };
    swept("model.mlp.trials=2").refused(2, &["nothing is tuned"]);
    swept("model.trials=2").succeeded();
    assert_eq!(swept("model.trials=1").succeeded().nodes_of("model")[1]["status"], "ran");
}

#[test]
fn scores_do_not_depend_on_the_magnitude_of_the_data() {
    let stages = "[stages.scaled]\nkind = 'zscore'\ninput = 'features'\n\
                  [stages.model]\nkind = 'cv-train'\ninput = 'scaled'\nmethod = 'ridge'\nfolds = 3";
    let study = Study::new(&below_features(&["a", "b"], stages));
    let scores = |unit: f64| {
        let rows: Vec<_> = measurements(90).iter().map(|row| row.map(|cell| cell * unit)).collect();
        let outcome = study.write("data.csv", to_csv(&rows)).run(&[]);
        let metric = |name| outcome.metric("model", name);
        [metric("mae_z"), metric("rmse_z"), metric("r"), metric("rmse_sd") / unit]
    };
    let expected = scores(1.0);
    for unit in [1e160, 1e-170] {
        assert_close(&scores(unit), &expected, 1e-9);
    }
}

#[test]
fn included_stages_keep_their_own_paths_and_can_be_changed() {
    let study = Study::new(CHAIN);
    study.run(&[]).ran();
    study.write("parts/base.toml", CHAIN.replace("data.csv", "../data.csv"));
    assert_eq!(
        study.write("pipeline.toml", "include = ['parts/base.toml']").run(&[]).ran(),
        NOTHING
    );
    assert_eq!(
        study
            .write("pipeline.toml", "include = 'parts/base.toml'\n[stages.model]\nepochs = 6")
            .run(&[])
            .ran(),
        ["model"]
    );
    study
        .write("parts/base.toml", CHAIN.replace("folds = 3", "fodls = 3"))
        .try_run(&[])
        .refused(2, &["parts/base.toml:", "did you mean `folds`"]);
    study
        .write("parts/base.toml", "include = '../pipeline.toml'")
        .try_run(&[])
        .refused(2, &["includes itself"]);
    study
        .write("a.toml", CHAIN)
        .write("b.toml", CHAIN)
        .write("pipeline.toml", "include = ['a.toml', 'b.toml']");
    study.try_run(&[]).refused(2, &["two included files have a stage `model`"]);
}

#[test]
fn init_writes_a_valid_study_and_overwrites_nothing() {
    let study = Study::new(CHAIN);
    study.stdout(&["init", "new"]);
    study.stdout(&["run", "new/pipeline.toml", "molecules"]);
    assert!(study.path("new/cache").is_dir());
    study.moldag(&["init", "."]).refused(2, &["pipeline.toml exists"]);
    assert!(
        std::fs::read_to_string(study.path("pipeline.toml")).unwrap() == CHAIN
            && !study.path("data").exists()
    );
    assert_says(&study.stdout(&["completions", "bash"]), &["predict"]);
}

#[test]
fn the_schema_takes_every_shipped_pipeline_and_no_slip() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler
        .add_resource(
            "file:///moldag.json",
            serde_json::from_str(&Study::new("").stdout(&["schema"])).unwrap(),
        )
        .unwrap();
    let schema = compiler.compile("file:///moldag.json", &mut schemas).unwrap();
    let is_valid =
        |text: &str| schemas.validate(&toml::from_str::<Value>(text).unwrap(), schema).is_ok();
    for file in std::fs::read_dir(crate::study::repository("pipelines"))
        .unwrap()
        .flatten()
        .filter(|file| file.path().is_file())
    {
        assert!(is_valid(&std::fs::read_to_string(file.path()).unwrap()), "{file:?}");
        Study::new("").stdout(&["check", file.path().to_str().unwrap()]);
    }
    assert!(is_valid(&CHAIN.replace("epochs = 5", "mlp.epochs = { tune = [5, 9] }")));
    for slip in ["epohcs = 5", "epochs = 'five'", "epochs = { sweep = [0] }"] {
        assert!(!is_valid(&CHAIN.replace("epochs = 5", slip)), "{slip}");
    }
}

#[test]
fn gc_keeps_what_fits_and_touches_only_a_marked_cache() {
    let study = Study::new(CHAIN);
    study
        .moldag(&["cache", "gc", "--cache", ".", "--max-size", "0"])
        .refused(2, &["not a moldag cache"]);
    study.run(&[]);
    let files = study.write("cache/v1/blobs/notes.txt", "mine").files("cache");
    assert_says(&study.stdout(&["cache", "info"]), &["records", "total"]);
    assert_says(&study.stdout(&["cache", "gc", "--max-size", "0", "--dry-run"]), &["would remove"]);
    assert_says(
        &study.stdout(&["cache", "gc", "--older-than", "1d", "--max-size", "1GB"]),
        &["removed 0 files"],
    );
    assert_eq!(study.files("cache"), files);
    study.stdout(&["cache", "gc", "--max-size", "20kB"]);
    let kept: u64 = ["records", "blobs", "scratch"]
        .iter()
        .flat_map(|part| study.files(&format!("cache/v1/{part}")))
        .map(|file| file.metadata().unwrap().len())
        .sum();
    assert!((5_000..=20_004).contains(&kept), "{kept}");
    study.stdout(&["cache", "verify"]);
    study.stdout(&["cache", "gc", "--older-than", "0"]);
    assert_eq!(study.files("cache/v1/blobs"), [study.path("cache/v1/blobs/notes.txt")]);
    assert_says(&study.plan(&[]), &["molecules: not in the cache"]);
}

#[cfg(unix)]
#[test]
fn watching_survives_mistakes_and_drops_stale_work() {
    let study = Study::new(CHAIN);
    let mut child = study
        .command(&["run", "pipeline.toml", "--watch"])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    let stderr = BufReader::new(child.stderr.take().unwrap());
    std::thread::spawn(move || {
        stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let hears = |phrase: &str| {
        std::iter::from_fn(|| lines.recv_timeout(std::time::Duration::from_secs(60)).ok())
            .any(|line| line.contains(phrase))
    };
    let save = |name: &str, text: &str| {
        std::fs::rename(study.write("saving", text).path("saving"), study.path(name)).unwrap()
    };
    let steps = [
        ("pipeline.toml", "[stages".into(), "waiting for a change"),
        ("pipeline.toml", CHAIN.replace("epochs = 5", "epochs = 1000000"), "epochs 5 -> 1000000"),
        ("pipeline.toml", CHAIN.replace("epochs = 5", "epochs = 6"), "watching for changes"),
        ("data.csv", to_csv(&measurements(80)), "data.csv changed"),
        ("pipeline.toml", "include = 'base.toml'".into(), "waiting for a change"),
        ("base.toml", CHAIN.replace("epochs = 5", "epochs = 7"), "-> 7"),
    ];
    let heard = hears("watching for changes")
        && steps.iter().all(|(name, text, phrase)| (save(name, text), hears(phrase)).1);
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::INT,
    )
    .unwrap();
    assert_eq!((heard, child.wait().unwrap().code()), (true, Some(130)));
}
