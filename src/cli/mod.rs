//! The command line: a file a command. Results go to standard output, all else to standard error.

mod check;
mod export;
mod progress;
mod run;
mod session;
mod show;
mod stages;
mod summary;
mod terminal;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};

use crate::engine::RunError;
use crate::pipeline::PipelineError;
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
    /// Check a pipeline without running it
    Check(check::Args),
    /// Print cached results: of all stages, or of one in full
    Show(show::Args),
    /// Write a stage's table to a Parquet or CSV file, running what it needs
    Export(export::Args),
    /// Print the parameters of each kind of stage
    Stages(stages::Args),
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
    /// The stages' own errors, ready to print.
    #[error("{0}")]
    Stages(String),
    #[error("error: cannot write {0}: {1}")]
    Output(String, io::Error),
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
            ExitCode::from(if matches!(failure, Failure::Pipeline(_) | Failure::Call(_)) {
                2
            } else {
                1
            })
        }
    }
}
