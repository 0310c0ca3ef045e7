//! Input past a stated limit is refused clearly, in little memory.

use std::io::Write;

use crate::files::{loading, zipped};
use crate::study::{CHAIN, Outcome, Study, measurements, to_csv};

/// A run with 2 GB of address space, where the system can limit that.
fn run_capped(study: &Study) -> Outcome {
    if !cfg!(target_os = "linux") {
        return study.try_run(&[]);
    }
    let mut command = std::process::Command::new("sh");
    command.args([
        "-c",
        "ulimit -v 2000000; exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_moldag"),
        "run",
        "pipeline.toml",
        "-j2",
    ]);
    command.current_dir(study.path("")).env_remove("MOLDAG_CACHE").output().unwrap().into()
}

#[test]
fn a_file_past_a_limit_is_refused_with_that_limit() {
    let mut bomb = Vec::new();
    let frame = zstd::encode_all(&vec![b'\n'; 64 << 20][..], 1).unwrap();
    (0..40).for_each(|_| bomb.write_all(&frame).unwrap());
    let keys: String = (0..40_000).map(|key| format!("1\nk{key}=1\nH 0 0 0\n")).collect();
    let cases: [(&str, Vec<u8>, &str); 6] = [
        ("m.csv.zst", bomb, "more than 2 GiB"),
        (
            "m.csv",
            format!("a,b\n1,{}", "2".repeat(17 << 20)).into(),
            "line 2 is longer than 16 MiB",
        ),
        (
            "m.xyz",
            format!("100001\n\n{}", "H 0 0 0\n".repeat(100_001)).into(),
            "more than 100000 atoms",
        ),
        ("m.xyz", keys.into(), "most cells are empty"),
        (
            "m.csv",
            (0..100_001).map(|column| format!("c{column},")).collect::<String>().into(),
            "more than 100000 columns",
        ),
        ("m.smi", format!("{}{}", "C(".repeat(5000), ")".repeat(5000)).into(), "nest"),
    ];
    for (name, bytes, phrase) in cases {
        let study = loading(&format!(
            "path = '{name}'\n[stages.f]\nkind = 'featurize'\ninput = 'molecules'\nmethod = 'morgan'"
        ));
        run_capped(study.write(name, bytes)).refused(1, &[phrase]);
    }
}

#[test]
fn a_pipeline_past_a_limit_is_refused_with_that_limit() {
    let study = Study::new("include = '0.toml'");
    for depth in 0..20 {
        study.write(&format!("{depth}.toml"), format!("include = '{}.toml'", depth + 1));
    }
    run_capped(&study).refused(2, &["16 deep"]);
    let range = "{ sweep = { from = 1, to = 90000, step = 1 } }";
    let study = loading(&format!(
        "path = 'data.csv'\n[stages.f]\nkind = 'filter'\ninput = 'molecules'\nsample = {range}\nseed = {range}"
    ));
    run_capped(&study).refused(2, &["100000 nodes"]);
}

#[test]
fn a_node_that_cannot_fit_the_budget_is_refused_with_its_estimate() {
    let study = Study::new(
        &CHAIN
            .replace("\"mlp\"\nepochs = 5", "\"kernel-ridge\"\nwidth = 1\npenalty = 0.1")
            .replace("\"selected\"", "\"scaled\""),
    );
    let run = |memory| study.moldag(&["run", "pipeline.toml", "model", "-j16", "--memory", memory]);
    study.write("data.csv", to_csv(&measurements(1500)));
    run("20MB").refused(1, &["would need 0.04 GiB", "--memory"]);
    // Room for one fold at a time.
    run("60MB").succeeded();
    assert_eq!(study.export("model", &[]), study.export("model", &["cache='other'"]));
}

#[test]
fn an_archive_puts_nothing_on_disk() {
    let study = loading("path = 'm.zip'");
    let before = study
        .write("m.zip", zipped(&[("a/m.smi", "C a\n"), ("../out.smi", "N b\n")]))
        .files("")
        .len();
    study.run(&[]);
    assert_eq!(study.files("").len() - study.files("cache").len(), before);
}

#[test]
fn slatm_of_many_elements_is_refused_before_its_columns_are_named() {
    let atom = |number: usize| {
        format!("{number} {} {} {}\n", number % 4 * 2, number / 4 % 4 * 2, number / 16 * 2)
    };
    loading(
        "path = 'm.xyz'\n[stages.f]\nkind = 'featurize'\ninput = 'molecules'\nmethod = 'slatm'",
    )
    .write("m.xyz", format!("40\n\n{}", (1..=40).map(atom).collect::<String>()))
    .moldag(&["run", "pipeline.toml", "--memory", "500MB"])
    .refused(1, &["features would need", "rare elements"]);
}
