//! The command line: a file a command. Results go to standard output, all else to standard error.

mod cache;
mod check;
mod diff;
mod export;
mod init;
mod inputs;
mod output;
mod plan;
mod predict;
mod progress;
mod report;
mod run;
mod runs;
mod save;
mod session;
mod show;
mod stages;
mod summary;
mod terminal;
mod units;
mod watch;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};

use crate::cache::CacheError;
use crate::chain::ChainError;
use crate::engine::RunError;
use crate::pipeline::{PipelineError, editor};
use crate::stages::Registry;

/// A workflow engine for molecular machine learning.
#[derive(Parser)]
#[command(name = "moldag", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log what the engine does, and the key of all that it runs
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Run a pipeline, doing only what is not cached
    Run(run::Args),
    /// Say what would run, and why, without running it
    Plan(plan::Args),
    /// Check a pipeline without running it
    Check(check::Args),
    /// Print cached results: of all stages, or of one in full
    Show(show::Args),
    /// Write a stage's table to a Parquet or CSV file, running what it needs
    Export(export::Args),
    /// Write the results and their figures as one HTML page, running what it needs
    Report(report::Args),
    /// Predict for new molecules, from a pipeline's model or a saved one
    Predict(predict::Args),
    /// Write a model, with all that it needs, to one file
    Save(save::Args),
    /// List the runs that a cache has seen
    Runs(runs::Args),
    /// Show the parameters and metrics in which two runs differ
    Diff(diff::Args),
    /// Start a study: a pipeline, and molecules to try it on
    Init(init::Args),
    /// Print the parameters of each kind of stage
    Stages(stages::Args),
    /// Print the JSON schema of pipeline files, for editors
    Schema,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Measure, check or shrink a cache
    #[command(subcommand)]
    Cache(cache::Command),
    /// Do one task of a Slurm job; `run --executor slurm` starts this
    #[command(hide = true)]
    Work { folder: std::path::PathBuf, task: usize },
}

/// Why a command ends with a status other than 0.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    #[error("error: {0}")]
    Call(String),
    #[error("error: {0}")]
    Run(#[from] RunError),
    #[error("error: {0}")]
    Chain(#[from] ChainError),
    #[error("error: {0}")]
    Slurm(#[from] crate::slurm::SlurmError),
    #[error("error: {0}")]
    Cache(#[from] CacheError),
    /// Work that failed, as lines that are ready to print.
    #[error("{0}")]
    Work(String),
    #[error("error: cannot write {0}: {1}")]
    Output(String, io::Error),
}

impl Failure {
    /// 2 if the pipeline or the call is wrong, and 1 if the work failed.
    fn status(&self) -> u8 {
        match self {
            Self::Pipeline(_)
            | Self::Call(_)
            | Self::Cache(CacheError::Unmarked(_))
            | Self::Chain(ChainError::NotAModel(_) | ChainError::Inapplicable(_)) => 2,
            _ => 1,
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output("the results".into(), error)
    }
}

/// The `moldag` program.
pub fn main() -> ExitCode {
    main_with(&Registry::default())
}

/// The `moldag` program, for one that registers kinds of its own.
pub fn main_with(registry: &Registry) -> ExitCode {
    let cli = Cli::parse();
    progress::start_logging(cli.verbose);
    let out = &mut io::BufWriter::new(io::stdout());
    let result = match cli.command {
        Command::Run(args) => run::run(&args, registry, out),
        Command::Check(args) => check::run(&args, registry, out),
        Command::Show(args) => show::run(&args, registry, out),
        Command::Export(args) => export::run(&args, registry),
        Command::Plan(args) => plan::run(&args, registry, out),
        Command::Report(args) => report::run(&args, registry),
        Command::Predict(args) => predict::run(&args, registry),
        Command::Save(args) => save::run(&args, registry),
        Command::Runs(args) => runs::run(&args, registry, out),
        Command::Diff(args) => diff::run(&args, registry, out),
        Command::Init(args) => init::run(&args, registry, out),
        Command::Cache(command) => cache::run(&command, registry, out),
        Command::Work { folder, task } => {
            crate::slurm::work(&folder, task, registry).map_err(Failure::from)
        }
        Command::Schema => writeln!(out, "{:#}", editor::schema(registry)).map_err(Failure::from),
        Command::Completions { shell } => {
            // The library panics if it cannot write, as into a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "moldag", &mut script);
            out.write_all(&script).map_err(Failure::from)
        }
        Command::Stages(args) => stages::run(&args, registry, out),
    };
    let flushed = out.flush().map_err(Failure::from);
    match result.and(flushed) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(_, error)) if error.kind() == ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(failure) => {
            writeln!(io::stderr(), "{failure}").ok();
            ExitCode::from(failure.status())
        }
    }
}
