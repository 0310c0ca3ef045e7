//! `moldag cache`

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::DecimalBytes;

use super::Failure;
use super::session::CacheArgs;
use super::terminal::print_table;
use super::units::{parse_age, parse_size};
use crate::cache::{Limits, Tally};
use crate::stages::Registry;
use crate::wording::count;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print where the cache is, and what it holds
    Info(Which),
    /// Read every file, and remove the damaged ones so that they are rebuilt
    Verify(Which),
    /// Remove what nothing refers to, and the results that were used longest ago. It is safe during a run
    Gc {
        #[command(flatten)]
        which: Which,
        /// Keep results up to this size, such as 10GB
        #[arg(long, value_name = "SIZE", value_parser = parse_size)]
        max_size: Option<u64>,
        /// Remove results that have not been used for this long, such as 30d
        #[arg(long, visible_alias = "max-age", value_name = "TIME", value_parser = parse_age)]
        older_than: Option<Duration>,
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The pipeline whose cache is meant [default: pipeline.toml, or else the folder `cache`]
    pipeline: Option<PathBuf>,
    #[command(flatten)]
    cache: CacheArgs,
}

pub fn run(command: &Command, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let (Command::Info(which) | Command::Verify(which) | Command::Gc { which, .. }) = command;
    let cache = which.cache.open(which.pipeline.as_deref(), registry)?;
    match *command {
        Command::Info(_) => {
            let parts = cache.sizes();
            let total = Tally {
                files: parts.iter().map(|part| part.1.files).sum(),
                bytes: parts.iter().map(|part| part.1.bytes).sum(),
            };
            let row = |(name, tally): (&str, Tally)| {
                vec![name.into(), tally.files.to_string(), DecimalBytes(tally.bytes).to_string()]
            };
            writeln!(out, "{}", cache.root().display())?;
            print_table(
                out,
                &["part", "files", "size"],
                &parts.into_iter().chain([("total", total)]).map(row).collect::<Vec<_>>(),
            )?;
        }
        Command::Verify(_) => {
            let (checked, damaged) = cache.verify();
            damaged.iter().try_for_each(|path| writeln!(out, "damaged: {}", path.display()))?;
            writeln!(out, "checked {}", count(checked, "file"))?;
            if !damaged.is_empty() {
                return Err(Failure::Work(format!(
                    "error: removed {}; the next run rebuilds what it needs",
                    count(damaged.len(), "damaged file")
                )));
            }
        }
        Command::Gc { max_size, older_than, dry_run, .. } => {
            let (removed, kept) =
                cache.collect_garbage(&Limits { bytes: max_size, age: older_than }, dry_run);
            let verb = if dry_run { "would remove" } else { "removed" };
            writeln!(
                out,
                "{verb} {} ({}), leaving {} of results",
                count(removed.files, "file"),
                DecimalBytes(removed.bytes),
                DecimalBytes(kept)
            )?;
        }
    }
    Ok(())
}
