//! Times one algorithm in memory, through the library, for `benches/compare.py`.
//!
//! Takes a task and a Parquet file of numbers, and prints the best time and the answer as JSON.

use std::error::Error;
use std::time::Instant;

use moldag::learn::communities::{CommunityParams, Graph, leiden, louvain};
use moldag::learn::embedding::pca::{Pca, PcaParams};
use moldag::learn::gamma::gamma_test;
use moldag::learn::{LearnError, Matrix, Seed};
use moldag::table::{float_values, parquet};
use serde_json::{Value, json};

/// As in the program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const REPEATS: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let [task, path] = &arguments[..] else { return Ok(()) };
    let table = parquet::read(std::fs::read(path)?.into())?;
    let mut columns: Vec<&[f64]> = table.columns().iter().map(float_values).collect();
    let last = columns.pop().ok_or("the table has no columns")?;
    let others = Matrix::new(last.len(), columns);
    match task.as_str() {
        "gamma" => time(|| Ok(json!(gamma_test(&others, last, 10)?.v_ratio))),
        "pca" => time(|| {
            let pca = Pca::fit(&PcaParams { dimensions: None, variance: Some(0.99) }, &others)?;
            Ok(json!(pca.transform(&others).len()))
        }),
        "louvain" | "leiden" => {
            let [sources, targets] = [others.column(0), last]
                .map(|ends| ends.iter().map(|&end| end as u32).collect::<Vec<_>>());
            let graph = Graph::new(
                sources.iter().chain(&targets).max().map_or(0, |&last| last as usize + 1),
                &sources,
                &targets,
            );
            let find = if task == "louvain" { louvain } else { leiden };
            time(|| Ok(json!(find(&CommunityParams::default(), &graph, Seed::new(1)).labels)))
        }
        _ => Err("unknown task".into()),
    }
}

fn time(work: impl Fn() -> Result<Value, LearnError> + Sync) -> Result<(), Box<dyn Error>> {
    let (mut seconds, mut answer) = (f64::INFINITY, Value::Null);
    for _ in 0..REPEATS {
        let start = Instant::now();
        // On a thread of the pool, as a stage calls it.
        answer = rayon::scope(|_| work())?;
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    println!("{}", json!({ "seconds": seconds, "answer": answer }));
    Ok(())
}
