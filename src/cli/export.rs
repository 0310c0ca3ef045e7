//! `moldag export`

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::Failure;
use super::progress::{Display, say};
use super::session::{PipelineArgs, require_success};
use crate::formats::csv;
use crate::pipeline::{Node, Pipeline};
use crate::stages::Registry;
use crate::stages::contract::Files;
use crate::table::{self, RecordBatch, named_columns, parquet};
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

type Writer = fn(&RecordBatch, &mut (dyn Write + Send)) -> io::Result<()>;

pub fn run(args: &Args, registry: &Registry) -> Result<(), Failure> {
    let pipeline = args.pipeline.load(registry)?;
    let write = writer(&args.output, &pipeline)?;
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
    let display = Display::new(&pipeline);
    let engine = args.pipeline.engine(&pipeline, &display, false)?;
    require_success(&pipeline, &engine.run(&nodes))?;
    let tables =
        nodes.iter().map(|&node| engine.table(node, name)).collect::<Result<Vec<_>, _>>()?;
    let nodes: Vec<&Node> = nodes.iter().map(|&node| pipeline.node(node)).collect();
    let table = with_sweep_columns(&nodes, &tables)?;
    save(&table, write, &args.output)
        .map_err(|error| Failure::Output(args.output.display().to_string(), error))?;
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

fn writer(output: &Path, pipeline: &Pipeline) -> Result<Writer, Failure> {
    let inputs =
        pipeline.nodes().flat_map(|node| &pipeline.node(node).reads.files).filter_map(Files::path).collect::<HashSet<_>>();
    if output.canonicalize().is_ok_and(|output| {
        inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == output))
    }) {
        return Err(Failure::Call(format!(
            "{} is an input of the pipeline; export to another file",
            output.display()
        )));
    }
    match output.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref()
    {
        Some("parquet") => Ok(|table, sink| parquet::write(table, sink)),
        Some("csv") => Ok(|table, sink| csv::write(table, sink)),
        _ => Err(Failure::Call(format!(
            "cannot tell the format of {}; end its name with .parquet or .csv",
            output.display()
        ))),
    }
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

/// A file of the same name is replaced only by a whole one.
fn save(table: &RecordBatch, write: Writer, output: &Path) -> io::Result<()> {
    let folder =
        output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = BufWriter::new(crate::system::unfinished_file(folder, ".moldag-")?);
    write(table, &mut file)?;
    file.into_inner()?.persist(output)?;
    Ok(())
}
