//! `moldag diff`

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use super::session::CacheArgs;
use super::terminal::print_table;
use crate::history::{Change, Entry, changes, runs};
use crate::stages::Registry;
use crate::wording::{excerpt, metric, number, plain};

#[derive(clap::Args)]
pub struct Args {
    /// A run's number in `moldag runs` [default: the one before B]
    a: Option<u32>,
    /// Another [default: the latest]
    b: Option<u32>,
    /// The pipeline whose cache is meant [default: pipeline.toml, or else the folder `cache`]
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    #[command(flatten)]
    cache: CacheArgs,
}

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let cache = args.cache.open(args.pipeline.as_deref(), registry)?;
    let find = |wanted: Option<u32>, before: u32| {
        let run = runs(&cache)
            .find(|run| wanted.map_or(run.number < before, |number| run.number == number));
        let missing = || {
            wanted.map_or("there are not two runs to compare".into(), |number| {
                format!("there is no run {number}; `moldag runs` lists them")
            })
        };
        run.and_then(|run| Some((run.entries(&cache)?, run)))
            .ok_or_else(|| Failure::Call(missing()))
    };
    let (new, b) = find(args.b, u32::MAX)?;
    let (old, a) = find(args.a, b.number)?;
    let mut rows = Vec::new();
    if a.version != b.version {
        rows.push(vec![String::new(), "moldag".into(), a.version, b.version, String::new()]);
    }
    for (old, new) in pair(&old, &new) {
        let entry = new.or(old).expect("one of the two");
        let point: String =
            entry.point.iter().map(|(key, value)| format!(" {key}={}", plain(value))).collect();
        rows.extend(
            differences(old, new)
                .into_iter()
                .map(|row| [format!("{}{point}", entry.stage)].into_iter().chain(row).collect()),
        );
    }
    if rows.is_empty() {
        return Ok(writeln!(
            out,
            "runs {} and {} have the same parameters, inputs and metrics",
            a.number, b.number
        )?);
    }
    Ok(print_table(
        out,
        &["stage", "what", &format!("run {}", a.number), &format!("run {}", b.number), "change"],
        &rows,
    )?)
}

/// Nodes of one stage at one sweep point, or else the only node that each run has of a stage.
fn pair<'a>(old: &'a [Entry], new: &'a [Entry]) -> Vec<(Option<&'a Entry>, Option<&'a Entry>)> {
    let mut points: HashMap<&str, [usize; 2]> = HashMap::new();
    for (run, entries) in [old, new].into_iter().enumerate() {
        entries.iter().for_each(|entry| points.entry(&entry.stage).or_default()[run] += 1);
    }
    let name = |entry: &'a Entry| {
        (&entry.stage, Some(&entry.point).filter(|_| points[entry.stage.as_str()] != [1, 1]))
    };
    let mut unpaired: HashMap<_, &Entry> = old.iter().map(|entry| (name(entry), entry)).collect();
    let mut pairs: Vec<_> =
        new.iter().map(|entry| (unpaired.remove(&name(entry)), Some(entry))).collect();
    pairs.extend(
        old.iter()
            .filter(|entry| unpaired.contains_key(&name(entry)))
            .map(|entry| (Some(entry), None)),
    );
    pairs
}

/// What differs, its two values, and for a metric the change.
fn differences(old: Option<&Entry>, new: Option<&Entry>) -> Vec<[String; 4]> {
    let state = |entry: Option<&Entry>| {
        entry
            .map_or("absent", |entry| if entry.cost.is_some() { "done" } else { "no result" })
            .to_string()
    };
    let mut rows = Vec::from_iter(
        (state(old) != state(new))
            .then(|| ["status".into(), state(old), state(new), String::new()]),
    );
    let (Some(old), Some(new)) = (old, new) else { return rows };
    // What reaches a stage from those above shows in their own rows.
    let is_own = |change: &Change| !matches!(change, Change::Content { name, .. } if !new.files.contains(name));
    rows.extend(changes(old, new).into_iter().filter(is_own).map(|change| match change {
        Change::Setting { key: what, old, new } | Change::Content { name: what, old, new } => {
            [what, excerpt(&old), excerpt(&new), String::new()]
        }
    }));
    for (name, after, before) in new.metrics.iter().filter_map(|(name, after)| {
        Some((name, after, old.metrics.get(name).filter(|before| *before != after)?))
    }) {
        let change =
            match (before.as_i64().zip(after.as_i64()), before.as_f64().zip(after.as_f64())) {
                (Some((before, after)), _) => format!("{:+}", after - before),
                (_, Some((before, after))) => {
                    format!("{}{}", if after > before { "+" } else { "" }, number(after - before))
                }
                _ => String::new(),
            };
        rows.push([name.clone(), metric(before), metric(after), change]);
    }
    rows
}
