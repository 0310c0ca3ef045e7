//! Times one algorithm in memory, through the library, for `benches/compare.py`.
//!
//! Takes a task, its parameters as JSON and a Parquet file of numbers, whose last column is the
//! target. Prints the best time and the answer as JSON.

use std::error::Error;
use std::time::{Duration, Instant};

use moldag::learn::clustering::{kmeans::kmeans, leader::leader};
use moldag::learn::communities::{Graph, components, leiden, louvain};
use moldag::learn::embedding::{pca::Pca, sammon::sammon, tsne::tsne};
use moldag::learn::gamma::gamma_test;
use moldag::learn::models::{
    Regressor, forest::Forest, kernel_ridge::KernelRidge, m5::M5, mars::Mars, mlp::Mlp,
    ridge::Ridge,
};
use moldag::learn::neighbors::{nearest_edges, within};
use moldag::learn::pruning::prune;
use moldag::learn::{LearnError, Matrix, Seed, Silent};
use moldag::table::{float_values, parquet};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// As in the program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A task is repeated this often, or until it has taken this long.
const REPEATS: (usize, Duration) = (5, Duration::from_secs(1));

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let [task, params, path] = &arguments[..] else { return Ok(()) };
    let params: Value = serde_json::from_str(params)?;
    let table = parquet::read(std::fs::read(path)?.into())?;
    let mut columns: Vec<&[f64]> = table.columns().iter().map(float_values).collect();
    let target = columns.pop().ok_or("the table has no columns")?;
    let (features, seed) = (&Matrix::new(target.len(), columns), Seed::new(1));
    let ends = |ends: &[f64]| ends.iter().map(|&end| end as u32).collect::<Vec<_>>();
    let number = |key: &str| params[key].as_f64().unwrap_or_default();
    match task.as_str() {
        "prune" => with(&params, |params| Ok(prune(params, &features.into()).len())),
        "gamma" => time(|| Ok(gamma_test(features, target, 10)?.v_ratio)),
        "pca" => with(&params, |params| Ok(Pca::fit(params, features)?.transform(features).len())),
        "sammon" => with(&params, |params| Ok(sammon(params, features, &Silent)?.stress)),
        "tsne" => with(&params, |params| Ok(tsne(params, features, seed, &Silent)?.kl)),
        "threshold" => time(|| Ok(within(features, number("threshold"))?.len())),
        "neighbors" => time(|| Ok(nearest_edges(features, number("neighbors") as usize)?.len())),
        "leader" => with(&params, |params| Ok(leader(params, features, &Silent)?.labels)),
        "kmeans" => with(&params, |params| Ok(kmeans(params, features, seed, &Silent)?.labels)),
        "louvain" | "leiden" | "components" => {
            let (sources, targets) = (ends(features.column(0)), ends(target));
            let nodes = sources.iter().chain(&targets).max().map_or(0, |&last| last as usize + 1);
            let graph = Graph::new(nodes, &sources, &targets);
            match task.as_str() {
                "louvain" => with(&params, |params| Ok(louvain(params, &graph, seed).labels)),
                "leiden" => with(&params, |params| Ok(leiden(params, &graph, seed).labels)),
                _ => time(|| Ok(components(nodes, &sources, &targets))),
            }
        }
        "mlp" => model::<Mlp>(&params, features, target),
        "random-forest" => model::<Forest>(&params, features, target),
        "m5" => model::<M5>(&params, features, target),
        "mars" => model::<Mars>(&params, features, target),
        "ridge" => model::<Ridge>(&params, features, target),
        "kernel-ridge" => model::<KernelRidge>(&params, features, target),
        _ => Err("unknown task".into()),
    }
}

/// Fits on the first `training` rows, and predicts the others.
fn model<M: Regressor<Params: DeserializeOwned + Sync>>(
    params: &Value,
    features: &Matrix,
    target: &[f64],
) -> Outcome {
    let rows = params["training"].as_u64().ok_or("`training` is missing")? as usize;
    let (training, held) = features.columns().iter().map(|column| column.split_at(rows)).unzip();
    let (training, held) = (Matrix::new(rows, training), Matrix::new(target.len() - rows, held));
    with(params, |params| {
        Ok(M::fit(params, &training, &target[..rows], Seed::new(1), &Silent)?.predict(&held))
    })
}

fn with<P: DeserializeOwned + Sync, A: Serialize + Send>(
    params: &Value,
    work: impl Fn(&P) -> Result<A, LearnError> + Sync,
) -> Outcome {
    let params = serde_json::from_value(params.clone())?;
    time(|| work(&params))
}

fn time<A: Serialize + Send>(work: impl Fn() -> Result<A, LearnError> + Sync) -> Outcome {
    let (first, mut best, mut answer) = (Instant::now(), Duration::MAX, None);
    for _ in (0..REPEATS.0).take_while(|_| first.elapsed() < REPEATS.1) {
        // On a thread of the pool, as a stage calls it.
        answer = Some(rayon::scope(|_| {
            let start = Instant::now();
            let answer = work();
            best = best.min(start.elapsed());
            answer
        })?);
    }
    println!("{}", json!({ "seconds": best.as_secs_f64(), "answer": answer }));
    Ok(())
}
