//! `moldag export`

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use super::progress::say;
use super::session::{PipelineArgs, require_success};
use super::{Failure, output};
use crate::engine::Everything;
use crate::pipeline::Node;
use crate::stages::Registry;
use crate::table::{self, RecordBatch, named_columns};
use crate::wording::{count, suggest};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// The stage, or one of its other tables
    #[arg(value_name = "STAGE[.TABLE]")]
    table: String,
    /// The file to write: .parquet or .csv
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: &Args, registry: &Registry) -> Result<(), Failure> {
    let pipeline = args.pipeline.load(registry)?;
    output::protect_pipeline(&args.output, &pipeline)?;
    let write = output::table_writer(&args.output)?;
    let (stage, name) = args
        .table
        .split_once('.')
        .map_or((args.table.as_str(), None), |(stage, name)| (stage, Some(name)));
    let mut nodes = pipeline.nodes_of(stage)?;
    if let Some(name) = name {
        let mut known: Vec<&str> =
            nodes.iter().flat_map(|&node| table_names(pipeline.node(node))).collect();
        nodes.retain(|&node| table_names(pipeline.node(node)).any(|known| known == name));
        if nodes.is_empty() {
            known.sort_unstable();
            known.dedup();
            return Err(Failure::Call(format!(
                "`{stage}` has no table `{name}`; {}",
                suggest(name, known)
            )));
        }
    }
    let display = args.pipeline.display(&pipeline);
    let engine = args.pipeline.engine(&display, &Everything)?;
    require_success(&pipeline, &engine.run(&nodes))?;
    let tables =
        nodes.iter().map(|&node| engine.table(node, name)).collect::<Result<Vec<_>, _>>()?;
    let nodes: Vec<&Node> = nodes.iter().map(|&node| pipeline.node(node)).collect();
    let table = with_sweep_columns(&nodes, &tables)?;
    output::save(&args.output, |sink| write(&table, sink))?;
    let protocol =
        if nodes.iter().any(|node| node.refits() == Some(false)) { " (refit = false)" } else { "" };
    say(&format!(
        "wrote {} to {}{protocol}",
        count(table.num_rows(), "row"),
        args.output.display()
    ));
    Ok(())
}

fn table_names(node: &Node) -> impl Iterator<Item = &'static str> {
    node.gives.tables.iter().chain(node.gives.views).copied()
}

/// The sweep points' tables one below another, with a column for each swept key at the end.
fn with_sweep_columns(nodes: &[&Node], tables: &[RecordBatch]) -> Result<RecordBatch, Failure> {
    let stacked = table::stack(tables)
        .map_err(|error| Failure::Output("the table".into(), io::Error::other(error)))?;
    let mut seen = HashSet::new();
    let keys = nodes.iter().flat_map(|node| node.point.keys()).filter(|key| seen.insert(*key));
    let swept = keys.map(|key| {
        let values = nodes
            .iter()
            .zip(tables)
            .flat_map(|(node, table)| std::iter::repeat_n(node.point.get(key), table.num_rows()));
        let name = if stacked.column_by_name(key).is_some() {
            format!("sweep.{key}")
        } else {
            key.clone()
        };
        (name, table::from_json(&values.collect::<Vec<_>>()))
    });
    Ok(table::batch(
        stacked.num_rows(),
        named_columns(&stacked).map(|(name, values)| (name.to_string(), values)).chain(swept),
    ))
}
