//! `moldag init`

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use crate::pipeline::editor;
use crate::stages::Registry;

const PIPELINE: &str = include_str!("../../pipelines/quickstart.toml");
const MOLECULES: &[u8] = include_bytes!("../../pipelines/data/qm9-small.extxyz.zst");
const HEAT_CAPACITIES: &[u8] = include_bytes!("../../pipelines/data/heat-capacity.csv");
const CREDIT: &[u8] = include_bytes!("../../pipelines/data/README.md");

#[derive(clap::Args)]
pub struct Args {
    /// The folder, which is made if need be
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let lines = PIPELINE.split_inclusive('\n').filter(|line| !line.starts_with("cache ="));
    let pipeline: String = ["#:schema ./moldag.schema.json\n"].into_iter().chain(lines).collect();
    let schema = editor::schema(registry).to_string();
    let files = [
        ("pipeline.toml", pipeline.as_bytes()),
        ("moldag.schema.json", schema.as_bytes()),
        ("data/qm9-small.extxyz.zst", MOLECULES),
        ("data/heat-capacity.csv", HEAT_CAPACITIES),
        ("data/README.md", CREDIT),
    ];
    let files = files.map(|(name, bytes)| (args.folder.join(name), bytes));
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Failure::Call(format!(
            "{} exists, and nothing was written; name another folder",
            path.display()
        )));
    }
    for (path, bytes) in &files {
        let written = fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| File::create_new(path)?.write_all(bytes));
        written.map_err(|error| Failure::Output(path.display().to_string(), error))?;
    }
    Ok(writeln!(out, "wrote a pipeline and its data; next: moldag run {}", files[0].0.display())?)
}
