//! `--executor slurm`, against the one-machine Slurm that `.ci/services` starts. Its arrays hold 4 tasks.
#![cfg(unix)]

use std::fs;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::reports::eventually;
use crate::study::{CHAIN, NOTHING, Outcome, Study, embedded_frames};

const SLURM: [&str; 5] = ["run", "pipeline.toml", "--json", "--executor", "slurm"];

fn slurm(program: &str, args: &[&str]) -> String {
    Outcome::from(Command::new(program).args(args).output().unwrap()).succeeded().stdout
}

#[test]
#[ignore = "needs Slurm, which .ci/run starts"]
fn a_sweep_gives_the_local_tables_in_any_folder() {
    let more = "[stages.frames]\nkind = 'load'\npath = 'm.xyz'\n[stages.shards]\nkind = 'featurize'\ninput = 'frames'\nmethod = 'mordred'\n\
                on_invalid = 'skip'\nslurm = { time = '5' }\n[slurm]\nshard_rows = 25\n";
    let study = Study::new(&(CHAIN.replace("epochs = 5", "epochs = { sweep = [5, 6] }") + more));
    study
        .write(
            "m.xyz",
            embedded_frames(60)
                .replace("smiles=\"CC\"", "smiles=C1")
                .replace("smiles=CC ", "smiles=C1 "),
        )
        .write("site.toml", "partition = 'main'");
    let cache = "it's a \"cache\" 100%a $HOME";
    let outcome = study
        .moldag(&[&SLURM[..], &["--cache", cache, "--profile", "site.toml"]].concat())
        .succeeded();
    assert!(
        outcome.with_status("cached").is_empty()
            && outcome.stderr.contains("shards: submitted 3 tasks"),
        "{}",
        outcome.stderr
    );
    assert!(
        outcome.stderr.matches("model: submitted").count() >= 2
            && !outcome.stderr.contains("scaled: submitted"),
        "{}",
        outcome.stderr
    );
    assert_eq!(outcome.metric("shards", "rejected"), 1.0);
    let shared = format!("cache={}", serde_json::json!(cache));
    assert_eq!(study.run(&[&shared, "slurm.cpus=2"]).ran(), NOTHING);
    for table in ["model", "model.folds", "selected", "shards", "shards.rejected"] {
        assert_eq!(study.export(table, &[&shared]), study.export(table, &[]), "{table}");
    }
}

#[test]
#[ignore = "needs Slurm, which .ci/run starts"]
fn a_failed_job_gives_its_own_error() {
    let study = Study::new(CHAIN);
    let run =
        |more: &[&str]| study.moldag(&[&SLURM[..], &["molecules", "--submit-all"], more].concat());
    run(&["--set", "slurm.partition=nowhere"]).refused(1, &["sbatch", "partition"]);
    study.write("data.csv", "id,y\na,1,2\n");
    run(&[]).refused(1, &["molecules: submitted", "line 2 (record 1)"]);
}

/// A study with a stage that notes its job in `started`, and then waits for the file `go`.
/// A command gets only the variables that it declares, so it reads the worker's.
fn waiting_study() -> Study {
    let study = Study::new("");
    let script = format!(
        "grep -z ^SLURM_JOB_ID= /proc/$PPID/environ | tr '\\0' '\\n' | cut -d= -f2 >> '{0}/started'\n\
         until [ -e '{0}/go' ]; do sleep 0.1; done\ncp $MOLDAG_INPUT $MOLDAG_OUTPUT",
        study.path("").display()
    );
    let stage = "[stages.slow]\nkind = 'command'\ninput = 'features'\nrun = ['sh', 'slow.sh']\nlearns = false\n";
    study
        .write("slow.sh", script)
        .write("started", "")
        .write("pipeline.toml", CHAIN.replace("input = \"selected\"", "input = \"slow\"") + stage);
    study
}

fn drive(study: &Study) -> Child {
    study
        .command(&[&SLURM[..], &["model"]].concat())
        .stdout(Stdio::null())
        .stderr(fs::File::create(study.path("log")).unwrap())
        .spawn()
        .unwrap()
}

/// The job in which the stage starts for the `nth` time.
fn started(study: &Study, nth: usize) -> String {
    let job = || {
        fs::read_to_string(study.path("started")).unwrap().lines().nth(nth - 1).map(String::from)
    };
    assert!(eventually(|| job().is_some()), "{}", fs::read_to_string(study.path("log")).unwrap());
    job().unwrap()
}

#[test]
#[ignore = "needs Slurm, which .ci/run starts"]
fn a_cancelled_task_a_requeue_and_a_killed_driver_change_nothing() {
    let study = waiting_study();
    let mut driver = drive(&study);
    slurm("scancel", &[&started(&study, 1)]);
    let job = started(&study, 2);
    slurm("scontrol", &["requeue", &job]);
    // Slurm holds a requeued job back for a while, unless it is told otherwise.
    assert!(eventually(|| slurm("squeue", &["-h", "-j", &job, "-o", "%T"]).contains("PENDING")));
    slurm("scontrol", &["update", &format!("jobid={job}"), "starttime=now"]);
    assert_eq!(started(&study, 3), job);
    driver.kill().unwrap();
    driver.wait().unwrap();
    let mut driver = drive(&study);
    assert!(eventually(|| fs::read_to_string(study.path("log")).unwrap().contains("reattached")));
    study.write("go", "");
    assert!(driver.wait().unwrap().success());
    assert_eq!(fs::read_to_string(study.path("started")).unwrap().lines().count(), 3);
    assert_eq!(study.export("model", &[]), study.export("model", &["cache='local'"]));
}

#[test]
#[ignore = "needs Slurm, which .ci/run starts"]
fn ctrl_c_cancels_its_own_jobs_and_retries_have_an_end() {
    let (study, other) = (
        waiting_study(),
        slurm("sbatch", &["--parsable", "--hold", "--output=/dev/null", "--wrap=true"]),
    );
    let mut driver = drive(&study);
    let job = started(&study, 1);
    kill_process(Pid::from_child(&driver), Signal::INT).unwrap();
    assert_eq!(driver.wait().unwrap().code(), Some(130));
    let state = |job: &str| slurm("squeue", &["-h", "--states=all", "-j", job.trim(), "-o", "%T"]);
    assert!(eventually(|| state(&job).contains("CANCELLED")) && state(&other).contains("PENDING"));
    slurm("scancel", &[other.trim()]);

    study.write("slow.sh", "kill -9 $PPID");
    study
        .moldag(&[&SLURM[..], &["slow", "--set", "slurm.retries=1"]].concat())
        .refused(1, &["ended as FAILED, after 2 attempts"]);
}

#[test]
fn a_worker_of_another_version_refuses_the_job() {
    let study = Study::new(CHAIN);
    study
        .write("job/ticket.json", r#"{"version": "0.0.1"}"#)
        .moldag(&["work", "job", "0"])
        .refused(1, &["for moldag 0.0.1"]);
    study.try_run(&["model.slurm.cpu=2"]).refused(2, &["did you mean `cpus`"]);
}

/// Stand-ins for Slurm's programs, so that a query can fail and a result can come after its job has gone.
#[test]
fn a_failed_query_and_a_late_file_are_no_lost_job() {
    let study = Study::new(CHAIN);
    let programs = [
        ("scontrol", "echo 'MaxArraySize = 0'"),
        ("squeue", "[ -e asked ] || { touch asked; echo 'Socket timed out' >&2; exit 1; }"),
        (
            "sbatch",
            "while [ \"${1#--}\" != \"$1\" ]; do shift; done\necho 1 >> submitted\n(sleep 1.5; sh \"$@\") > /dev/null 2>&1 &",
        ),
    ];
    for (name, script) in programs {
        // Made by another process, so that no thread of this one holds it open while it is run.
        let source = study
            .write(&format!("bin/{name}.txt"), format!("#!/bin/sh\n{script}\n"))
            .path(&format!("bin/{name}.txt"));
        assert!(
            Command::new("install")
                .arg(&source)
                .arg(source.with_extension(""))
                .status()
                .unwrap()
                .success()
        );
    }
    let path = format!("{}:{}", study.path("bin").display(), std::env::var("PATH").unwrap());
    let outcome = Outcome::from(
        study
            .command(&[&SLURM[..], &["molecules", "--submit-all"]].concat())
            .env("PATH", path)
            .output()
            .unwrap(),
    )
    .succeeded();
    assert_eq!(
        (outcome.ran(), fs::read_to_string(study.path("submitted")).unwrap()),
        (vec!["molecules".into()], "1\n".into())
    );
}
