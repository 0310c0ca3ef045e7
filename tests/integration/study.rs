//! A folder with a pipeline and its data, and the program run in it.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use arrow_array::cast::AsArray;
use moldag::learn::Seed;
use moldag::table::{RecordBatch, as_numbers, parquet};
use serde_json::Value;
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

/// A small study of `data.csv`, from loading to a model.
pub const CHAIN: &str = r#"
target = "y"

[stages.molecules]
kind = "load"
path = "data.csv"

[stages.features]
kind = "featurize"
input = "molecules"
method = "columns"
columns = ["a", "b", "c", "d"]

[stages.scaled]
kind = "zscore"
input = "features"

[stages.selected]
kind = "ga-select"
input = "scaled"
population = 6
generations = 3

[stages.model]
kind = "cv-train"
input = "selected"
method = "mlp"
epochs = 5
folds = 3
"#;

/// The start of [`CHAIN`], with these `columns` as its `features`, and then other stages.
pub fn below_features(columns: &[&str], stages: &str) -> String {
    let (start, _) = CHAIN.split_once("columns = [").unwrap();
    format!("{start}columns = {columns:?}\n{stages}")
}

/// Rows of a, b, c, d and y, where y is a smooth function of a and b.
pub fn measurements(rows: usize) -> Vec<[f64; 5]> {
    let mut rng = Seed::new(7).rng();
    let row = |_| {
        let [a, b, c, d] = [(); 4].map(|()| rng.f64());
        [a, b, c, d, (3.0 * a).sin() + b * b]
    };
    (0..rows).map(row).collect()
}

pub fn to_csv(rows: &[[f64; 5]]) -> String {
    rows.iter().enumerate().fold("id,a,b,c,d,y\n".into(), |mut text, (row, [a, b, c, d, y])| {
        writeln!(text, "m{row},{a},{b},{c},{d},{y}").unwrap();
        text
    })
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The first frames of the embedded molecules, as extended XYZ.
pub fn embedded_frames(frames: usize) -> String {
    let text =
        zstd::decode_all(&fs::read(repository("pipelines/data/qm9-small.extxyz.zst")).unwrap()[..])
            .unwrap();
    let text = String::from_utf8(text).unwrap();
    let mut seen = 0;
    let kept = text.split_inclusive('\n').take_while(|line| {
        seen += usize::from(line.trim().parse::<usize>().is_ok());
        seen <= frames
    });
    kept.collect()
}

pub struct Study(TempDir);

impl Study {
    /// The pipeline, beside 90 measurements in `data.csv`.
    pub fn new(pipeline: &str) -> Self {
        let study = Self(TempDir::new().unwrap());
        study.write("pipeline.toml", pipeline).write("data.csv", to_csv(&measurements(90)));
        study
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_moldag"));
        command
            .current_dir(self.0.path())
            .env_remove("MOLDAG_CACHE")
            .env("NO_PROXY", "127.0.0.1")
            .args(args);
        command
    }

    pub fn moldag(&self, args: &[&str]) -> Outcome {
        Outcome::from(self.command(args).output().unwrap())
    }

    /// `run --json`, with each of `sets` as a `--set`.
    pub fn try_run(&self, sets: &[&str]) -> Outcome {
        self.moldag(&with_sets(&["run", "pipeline.toml", "--json"], sets))
    }

    pub fn run(&self, sets: &[&str]) -> Outcome {
        self.try_run(sets).succeeded()
    }

    pub fn export(&self, table: &str, sets: &[&str]) -> RecordBatch {
        self.moldag(&with_sets(&["export", "pipeline.toml", table, "-o", "out.parquet"], sets))
            .succeeded();
        parquet::read(fs::read(self.path("out.parquet")).unwrap().into()).unwrap()
    }

    /// Every file below a folder of the study.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let entries = WalkDir::new(self.path(folder)).follow_links(true).into_iter().flatten();
        let mut files: Vec<_> =
            entries.map(DirEntry::into_path).filter(|path| path.is_file()).collect();
        files.sort();
        files
    }
}

fn with_sets<'a>(args: &[&'a str], sets: &[&'a str]) -> Vec<&'a str> {
    args.iter().copied().chain(sets.iter().flat_map(|set| ["--set", set])).collect()
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts the exit status, and that the error holds each phrase.
    #[track_caller]
    pub fn refused(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "{phrase:?} is not in:\n{}", self.stderr);
        }
        assert!(!self.stderr.contains("panicked"), "{}", self.stderr);
        self
    }

    pub fn nodes(&self) -> Vec<Value> {
        serde_json::from_str::<Value>(&self.stdout).unwrap()["nodes"].as_array().unwrap().clone()
    }

    /// The stage of each node that has this status.
    pub fn with_status(&self, status: &str) -> Vec<String> {
        self.nodes()
            .iter()
            .filter(|node| node["status"] == status)
            .map(|node| node["stage"].as_str().unwrap().into())
            .collect()
    }

    pub fn ran(&self) -> Vec<String> {
        self.with_status("ran")
    }

    pub fn nodes_of(&self, stage: &str) -> Vec<Value> {
        self.nodes().into_iter().filter(|node| node["stage"] == stage).collect()
    }

    pub fn metric(&self, stage: &str, name: &str) -> f64 {
        self.nodes_of(stage)[0]["metrics"][name].as_f64().unwrap()
    }
}

pub const NOTHING: [&str; 0] = [];

pub fn numbers(table: &RecordBatch, column: &str) -> Vec<f64> {
    as_numbers(&table[column]).unwrap()
}

pub fn texts(table: &RecordBatch, column: &str) -> Vec<String> {
    table[column].as_string::<i32>().iter().map(|cell| cell.unwrap_or_default().into()).collect()
}

pub fn names(table: &RecordBatch) -> Vec<String> {
    table.schema_ref().fields().iter().map(|field| field.name().clone()).collect()
}

/// One row's numbers, without its id.
pub fn row(table: &RecordBatch, row: usize) -> Vec<f64> {
    names(table)[1..].iter().map(|name| numbers(table, name)[row]).collect()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
    }
}
