//! Whatever happens to a run or to its cache, the next run ends as a clean one does.
#![cfg(unix)]

use std::fs;
use std::process::{Command, Stdio};

use moldag::engine::{Engine, Options, Status};
use moldag::learn::Seed;
use moldag::pipeline::Pipeline;
use moldag::stages::Registry;
use moldag::stages::contract::{
    Compute, Gives, Input, Kind, Output, Reads, Role, Stage, StageError,
};
use moldag::table::RecordBatch;
use serde_json::Value;

use crate::study::{CHAIN, NOTHING, Outcome, Study, measurements, to_csv};

fn clean() -> RecordBatch {
    Study::new(CHAIN).export("model", &[])
}

/// Only a build with debug assertions can be told where to die.
#[cfg(debug_assertions)]
#[test]
fn a_kill_at_every_step_of_publishing_loses_nothing() {
    let expected = clean();
    let survives = |step: &usize| {
        let study = Study::new(CHAIN);
        let status = study
            .command(&["run", "pipeline.toml", "-j1"])
            .env("MOLDAG_DIE_AT", step.to_string())
            .output()
            .unwrap()
            .status;
        assert_eq!(study.export("model", &[]), expected, "step {step}");
        study.moldag(&["cache", "verify"]).succeeded();
        status.code().is_some()
    };
    assert!((1..1000).find(survives).unwrap() > 40);
}

#[test]
fn kills_at_random_moments_lose_nothing_and_gc_clears_up() {
    let (study, mut rng) = (Study::new(CHAIN), Seed::new(1).rng());
    for _ in 0..12 {
        let mut child = study
            .command(&["run", "pipeline.toml"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..12_000)));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    assert_eq!(study.export("model", &[]), clean());
    study.moldag(&["cache", "gc"]).succeeded();
    assert!(study.files("cache/v1/leases").is_empty());
}

#[test]
fn eight_overlapping_runs_and_gc_compute_each_node_once() {
    let study = Study::new(&CHAIN.replace("epochs = 5", "epochs = 1500"));
    let alone = study
        .moldag(&["run", "pipeline.toml", "-v", "--cache", "alone"])
        .succeeded()
        .stderr
        .matches("nothing is cached")
        .count();
    // Four stages on all rows, then two learners and the model in each of three folds.
    assert_eq!(alone, 4 + 3 * 3);
    let start = |run: usize| {
        study
            .command(&["run", "pipeline.toml", "-v"])
            .stdout(Stdio::null())
            .stderr(fs::File::create(study.path(&format!("{run}.log"))).unwrap())
            .spawn()
            .unwrap()
    };
    let mut children: Vec<_> = (0..8).map(start).collect();
    // This run keeps a lease until the others are done, as one that starts late would otherwise find all gone.
    let pipeline = Pipeline::load(&study.path("pipeline.toml"), &[], &Registry::default()).unwrap();
    let engine = Engine::new(&pipeline, Options::default()).unwrap();
    let own = engine
        .run(&pipeline.nodes_of("molecules").unwrap())
        .iter()
        .filter(|result| result.status == Status::Ran)
        .count();
    while children.iter_mut().any(|child| child.try_wait().unwrap().is_none()) {
        study.moldag(&["cache", "gc", "--max-size", "0"]).succeeded();
    }
    assert!(children.iter_mut().all(|child| child.wait().unwrap().success()));
    let computed: usize = (0..8)
        .map(|run| {
            fs::read_to_string(study.path(&format!("{run}.log")))
                .unwrap()
                .matches("nothing is cached")
                .count()
        })
        .sum();
    assert_eq!(computed + own, alone);
    assert_eq!(study.export("model", &[]), study.export("model", &["cache='alone'"]));
}

#[test]
fn any_damage_to_any_file_is_reported_and_rebuilt() {
    let expected = Study::new(CHAIN).export("model", &["model.epochs=6"]);
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let damages: [Damage; 4] = [
        |mut bytes| {
            *bytes.last_mut()? ^= 1;
            Some(bytes)
        },
        |mut bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 4;
            Some(bytes)
        },
        |bytes| Some(bytes[..bytes.len() / 2].to_vec()),
        |_| None,
    ];
    for (part, damage) in
        ["blobs", "records"].into_iter().flat_map(|part| damages.map(|damage| (part, damage)))
    {
        for verifies in [false, true] {
            let (study, is_noticeable) =
                (Study::new(CHAIN), part == "blobs" || damage(vec![0; 9]).is_some());
            study.run(&[]);
            for file in study.files(&format!("cache/v1/{part}")) {
                damage(fs::read(&file).unwrap())
                    .map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes))
                    .unwrap();
            }
            if verifies && is_noticeable {
                assert!(
                    study
                        .moldag(&["cache", "verify"])
                        .refused(1, &["damaged"])
                        .stdout
                        .contains("damaged: ")
                );
                study.moldag(&["cache", "verify"]).succeeded();
            }
            let log = study.run(&["model.epochs=6"]).stderr;
            assert!(verifies || !is_noticeable || log.contains("damaged"), "{part}: {log}");
            assert_eq!(study.export("model", &["model.epochs=6"]), expected);
        }
    }
}

#[test]
fn an_input_that_changes_under_runs_never_gives_a_stale_hit() {
    // Large enough for its digest to be remembered, and of one size in both versions.
    let versions =
        ["1", "2"].map(|digit| to_csv(&measurements(3000)) + &format!("last,0,0,0,0,{digit}\n"));
    let study = Study::new(CHAIN);
    let last = || crate::study::numbers(&study.export("molecules", &[]), "y")[3000];
    let time = study
        .write("data.csv", &versions[0])
        .path("data.csv")
        .metadata()
        .unwrap()
        .modified()
        .unwrap();
    std::thread::scope(|scope| {
        let runs = scope.spawn(|| {
            (0..8).for_each(|_| drop(study.moldag(&["run", "pipeline.toml", "molecules"])))
        });
        for version in versions.iter().cycle().take_while(|_| !runs.is_finished()) {
            fs::rename(study.write("saving", version).path("saving"), study.path("data.csv"))
                .unwrap();
        }
    });
    for (version, expected) in versions.iter().zip([1.0, 2.0]) {
        fs::File::options()
            .write(true)
            .open(study.write("data.csv", version).path("data.csv"))
            .unwrap()
            .set_modified(time)
            .unwrap();
        assert_eq!(last(), expected);
        // Only a file at rest has its digest remembered.
        std::thread::sleep(std::time::Duration::from_millis(3100));
        assert_eq!(last(), expected);
    }
}

#[test]
fn a_full_or_read_only_cache_is_a_clear_error_and_keeps_what_it_has() {
    let study = Study::new(CHAIN);
    study.run(&[]);
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 1; exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_moldag"),
        "run",
        "pipeline.toml",
        "--set",
        "model.epochs=6",
    ]);
    Outcome::from(limited.current_dir(study.path("")).env_remove("MOLDAG_CACHE").output().unwrap())
        .refused(1, &["cannot write to the cache", "make room"]);
    study.moldag(&["cache", "verify"]).succeeded();
    // Permissions do not hold the superuser back, but a file in a folder's place does.
    fs::remove_dir(study.path("cache/v1/tmp")).unwrap();
    assert_eq!(study.write("cache/v1/tmp", "").run(&[]).ran(), NOTHING);
    study.try_run(&["model.epochs=6"]).refused(1, &["cannot write to the cache", "--cache"]);
    assert_eq!(study.export("model", &[]), clean());
}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Panics {}

impl Kind for Panics {
    const NAME: &'static str = "panics";
}

impl Stage for Panics {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        Reads::default()
    }

    fn gives(&self) -> Gives {
        Gives::default()
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Panics {
    fn run(&self, _: &Input) -> Result<Output, StageError> {
        rayon::join(|| (), || panic!("on purpose")).1
    }
}

#[test]
fn a_panic_fails_its_stage_alone() {
    let study = Study::new(&format!("{CHAIN}[stages.bad]\nkind = 'panics'\ninput = 'molecules'"));
    let pipeline =
        Pipeline::load(&study.path("pipeline.toml"), &[], &Registry::default().with::<Panics>())
            .unwrap();
    let results = Engine::new(&pipeline, Options::default())
        .unwrap()
        .run(&pipeline.nodes().collect::<Vec<_>>());
    let failed: Vec<_> = results.iter().filter(|result| result.status != Status::Ran).collect();
    assert!(
        failed.len() == 1 && failed[0].error.as_ref().unwrap().to_string().contains("on purpose")
    );
}

/// Stages that can stand in any order, each with the values that one of its settings can take.
const LINKS: [&[&str]; 6] = [
    &["kind = 'zscore'"],
    &["kind = 'prune'", "kind = 'prune'\nmax_correlation = 0.1"],
    &[
        "kind = 'filter'\nwhere = 'c < 0.9'",
        "kind = 'filter'\nwhere = 'y > 0.4'",
        "kind = 'filter'\nsample = 50",
    ],
    &["kind = 'embed'\nmethod = 'pca'", "kind = 'embed'\nmethod = 'pca'\ndimensions = 3"],
    &[
        "kind = 'ga-select'\npopulation = 4\ngenerations = 2",
        "kind = 'ga-select'\npopulation = 4\ngenerations = 4",
    ],
    &[
        "kind = 'gamma'",
        "kind = 'cluster'\nmethod = 'kmeans'",
        "kind = 'graph'\nthreshold = 0.5",
        "kind = 'graph'\nthreshold = 0.3",
    ],
];
const MODELS: [&str; 4] = [
    "'ridge'\nfolds = 3",
    "'ridge'\nfolds = 2\nrefit = false",
    "'random-forest'\ntrees = 3\nfolds = 3",
    "'kernel-ridge'\nfolds = 3",
];

#[test]
fn after_any_edits_the_cache_gives_what_a_cold_run_does() {
    for seed in 0..5 {
        let (study, mut rng) = (Study::new(""), Seed::new(seed).rng());
        let (mut rows, mut model, mut root_seed, mut joined) =
            (measurements(90), MODELS[0], 0, false);
        let mut links: Vec<(usize, usize)> =
            (0..3).map(|_| (rng.usize(..LINKS.len()), 0)).collect();
        for step in 0..10 {
            let at = rng.usize(..links.len());
            match rng.u8(..9) {
                0 => links.insert(at, (rng.usize(..LINKS.len()), 0)),
                1 if links.len() > 1 => drop(links.remove(at)),
                2 | 3 => links[at].1 += 1,
                4 => rows[rng.usize(..90)][rng.usize(..5)] = rng.f64(),
                5 => rows.swap(rng.usize(..90), rng.usize(..90)),
                6 => model = MODELS[rng.usize(..MODELS.len())],
                7 => joined = !joined,
                _ => root_seed = rng.u8(..2),
            }
            let (mut text, mut above) = (
                format!("seed = {root_seed}{}", &CHAIN[..CHAIN.find("[stages.scaled]").unwrap()]),
                "features".to_string(),
            );
            for (index, &(link, form)) in links.iter().enumerate() {
                text += &format!(
                    "[stages.s{index}]\ninput = '{above}'\n{}\n",
                    LINKS[link][form % LINKS[link].len()]
                );
                above = format!("s{index}");
            }
            text += &format!(
                "[stages.model]\nkind = 'cv-train'\ninput = ['{above}'{}]\nmethod = {model}",
                if joined { ", 'features'" } else { "" }
            );
            study.write("pipeline.toml", &text).write("data.csv", to_csv(&rows));
            let results = |sets: &[&str]| -> (Vec<Value>, _) {
                (
                    study.run(sets).nodes().iter().map(|node| node["metrics"].clone()).collect(),
                    study.export("model", sets),
                )
            };
            assert_eq!(
                results(&[]),
                results(&[&format!("cache='cold{step}'")]),
                "seed {seed}, step {step}:\n{text}"
            );
        }
    }
}
