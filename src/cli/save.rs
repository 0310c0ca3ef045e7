//! `moldag save`

use std::path::{Path, PathBuf};

use super::progress::say;
use super::session::{PipelineArgs, require_success};
use super::{Failure, output};
use crate::chain::{Chain, ChainError};
use crate::engine::{Everything, Gate, RunError, Work};
use crate::pipeline::NodeId;
use crate::stages::Registry;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// The `cv-train` stage
    stage: String,
    /// The file to write, such as model.moldag
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: &Args, registry: &Registry) -> Result<(), Failure> {
    let chain = fit(&args.pipeline, &args.stage, Scores::Wanted, &args.output, registry)?;
    output::save(&args.output, |sink| chain.write(sink))?;
    say(&format!("wrote a model of {} to {}", chain.target, args.output.display()));
    Ok(())
}

/// Whether the model is cross-validated before it is fitted. A saved one carries its scores.
pub enum Scores {
    Wanted,
    Unwanted,
}

/// Admits all but the cross-validation of one model.
struct WithoutFolds(NodeId);

impl Gate for WithoutFolds {
    fn admit(&self, _: &Work) -> Result<(), RunError> {
        Ok(())
    }

    fn admits_downloads(&self) -> bool {
        true
    }

    fn admits_validation(&self, model: NodeId) -> bool {
        model != self.0
    }
}

/// Runs what the model needs and fits it on all rows, for a command that is to write `output`.
pub fn fit(
    args: &PipelineArgs,
    stage: &str,
    scores: Scores,
    output: &Path,
    registry: &Registry,
) -> Result<Chain, Failure> {
    let pipeline = args.load(registry)?;
    output::protect_pipeline(output, &pipeline)?;
    let nodes = pipeline.nodes_of(stage)?;
    let first = pipeline.node(nodes[0]);
    if first.refits().is_none() {
        return Err(ChainError::NotAModel(stage.into()).into());
    }
    if nodes.len() > 1 {
        let sets: String =
            first.point.iter().map(|(key, value)| format!(" --set '{key}={value}'")).collect();
        return Err(Failure::Call(format!(
            "`{stage}` is swept over {} points; choose one, as with{sets}",
            nodes.len()
        )));
    }
    let display = args.display(&pipeline);
    let gate: &dyn Gate = match scores {
        Scores::Wanted => &Everything,
        Scores::Unwanted => &WithoutFolds(nodes[0]),
    };
    let engine = args.engine(&display, gate)?;
    let results = engine.run(&nodes);
    require_success(&pipeline, &results)?;
    Ok(Chain::fit(&pipeline, &engine, results.last().expect("the model comes last"))?)
}
