//! `moldag predict`

use std::path::PathBuf;

use super::progress::say;
use super::save::{self, Scores};
use super::session::PipelineArgs;
use super::{Failure, output};
use crate::chain::{Chain, Reading};
use crate::stages::Registry;
use crate::stages::contract::Files;
use crate::stages::load::Load;
use crate::wording::count;

#[derive(clap::Args)]
#[command(
    override_usage = "moldag predict [OPTIONS] PIPELINE STAGE MOLECULES -o FILE\n       moldag predict [OPTIONS] MODEL MOLECULES -o FILE"
)]
pub struct Args {
    #[command(flatten)]
    source: PipelineArgs,
    /// The `cv-train` stage and the molecules; after a file from `moldag save`, only the molecules
    #[arg(value_name = "[STAGE] MOLECULES", num_args = 1..=2, required = true)]
    rest: Vec<PathBuf>,
    /// The file to write: .parquet or .csv
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    reading: Reading,
    /// Let a saved model start the programs of its `command` stages
    #[arg(long)]
    allow_commands: bool,
}

pub fn run(args: &Args, registry: &Registry) -> Result<(), Failure> {
    let write = output::table_writer(&args.output)?;
    let (molecules, stage) = args.rest.split_last().expect("a required argument");
    let members = Load::default().wanted_members();
    output::protect(&args.output, &[Files::Local { path: molecules.clone(), members }])?;
    let chain = match stage.first().map(|stage| stage.to_string_lossy()) {
        Some(stage) => save::fit(&args.source, &stage, Scores::Unwanted, &args.output, registry)?,
        None => open(&args.source, args.allow_commands)?,
    };
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(args.source.jobs.map_or(0, usize::from))
        .stack_size(16 << 20);
    let threads =
        threads.build().map_err(|error| crate::engine::RunError::Threads(error.to_string()))?;
    let table = threads.install(|| chain.predict(molecules, &args.reading, registry))?;
    output::save(&args.output, |sink| write(&table, sink))?;
    let unit = chain.unit.map(|unit| format!(" ({unit})")).unwrap_or_default();
    say(&format!(
        "wrote {}{unit} for {} to {}",
        chain.target,
        count(table.num_rows(), "molecule"),
        args.output.display()
    ));
    let problems = table.num_rows() - table["problem"].null_count();
    if problems > 0 {
        say(&format!(
            "note: no prediction for {}; the column `problem` says why",
            count(problems, "molecule")
        ));
    }
    Ok(())
}

fn open(source: &PipelineArgs, allow_commands: bool) -> Result<Chain, Failure> {
    let model = &source.pipeline;
    if model.extension().is_some_and(|extension| extension == "toml") {
        return Err(Failure::Call(
            "after a pipeline come the model's stage and the molecules".into(),
        ));
    }
    let given = [("--set", !source.overrides.is_empty()), ("--memory", source.memory.is_some())];
    if let Some((option, _)) = given.into_iter().find(|&(_, is_given)| is_given) {
        return Err(Failure::Call(format!(
            "{option} applies to running a pipeline, and a saved model is fitted already; leave it out"
        )));
    }
    let chain = Chain::open(model)?;
    if let Some(command) = chain.commands().next().filter(|_| !allow_commands) {
        return Err(Failure::Call(format!(
            "the model runs the program {command}; if you trust its author, add --allow-commands"
        )));
    }
    Ok(chain)
}
