//! Times one Gamma test through the library, for `benches/compare.py`.
//!
//! Takes Parquet files whose last column is the target, and prints a line of JSON for each.

use std::error::Error;
use std::time::Instant;

use moldag::learn::Matrix;
use moldag::learn::gamma::gamma_test;
use moldag::table::{float_values, parquet};

/// As in the program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const NEIGHBORS: usize = 10;
const REPEATS: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let table = parquet::read(std::fs::read(path)?.into())?;
        let mut columns: Vec<&[f64]> = table.columns().iter().map(float_values).collect();
        let target = columns.pop().ok_or("the table has no columns")?;
        let features = Matrix::new(target.len(), columns);
        let (mut seconds, mut v_ratio) = (f64::INFINITY, f64::NAN);
        for _ in 0..REPEATS {
            let start = Instant::now();
            // On a thread of the pool, as a stage calls it.
            v_ratio = rayon::scope(|_| gamma_test(&features, target, NEIGHBORS))?.v_ratio;
            seconds = seconds.min(start.elapsed().as_secs_f64());
        }
        println!("{}", serde_json::json!({ "seconds": seconds, "v_ratio": v_ratio }));
    }
    Ok(())
}
