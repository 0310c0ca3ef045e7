//! Features too large to keep are stored a block at a time.

use std::fs;

use moldag::engine::{Engine, Options, Status};
use moldag::pipeline::Pipeline;
use moldag::stages::Registry;
use moldag::stages::contract::{
    Block, FeatureFlow, FeatureSink, Gives, Input, Kind, Output, Reads, Report, Role, Stage,
    StageError, Stream,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::study::{Study, numbers};

/// With `ROWS` rows, just over the 1 GiB that is made as one block.
const WIDTH: usize = 4000;
const ROWS: usize = 34_000;

/// The row's number, and then zeros.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Wide {
    fail_at: Option<usize>,
}

impl Kind for Wide {
    const NAME: &'static str = "wide";
}

impl Stage for Wide {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        Reads::default()
    }

    fn gives(&self) -> Gives {
        Gives { features: FeatureFlow::Computed, ..Gives::default() }
    }

    fn role(&self) -> Role<'_> {
        Role::Stream(self)
    }
}

impl Stream for Wide {
    fn run(&self, input: &Input, sink: &mut dyn FeatureSink) -> Result<Output, StageError> {
        let names: Vec<String> = (0..WIDTH).map(|column| format!("x{column}")).collect();
        let blocks = sink
            .write(&names, input.rows(), &|rows| {
                if self.fail_at.is_some_and(|row| rows.contains(&row)) {
                    return Err(StageError::data("a late fault", "mend it"));
                }

                let mut columns = vec![vec![0.0; rows.len()]; WIDTH];
                columns[0] = rows.clone().map(|row| row as f64).collect();
                Ok(Block { findings: Vec::new(), rows: rows.len(), columns })
            })?
            .len();
        Ok(Output { report: Report::default().metric("blocks", blocks), ..Output::default() })
    }
}

#[test]
fn blocks_give_the_same_file_on_any_number_of_threads_and_none_after_a_fault() {
    let study = Study::new(
        "[stages.rows]\nkind = 'load'\npath = 'data.smi'\n[stages.wide]\nkind = 'wide'\ninput = 'rows'",
    );
    study.write("data.smi", "C\n".repeat(ROWS));
    let registry = Registry::default().with::<Wide>();
    let run = |cache: &str, jobs: usize, sets: &[String]| {
        let pipeline = Pipeline::load(&study.path("pipeline.toml"), sets, &registry).unwrap();
        let options =
            Options { cache: Some(study.path(cache)), jobs: Some(jobs), ..Options::default() };
        let engine = Engine::new(&pipeline, options).unwrap();
        let result = engine.run(&pipeline.nodes_of("wide").unwrap()).pop().unwrap();
        if result.status == Status::Cached {
            let first = numbers(&engine.table(result.node, None).unwrap(), "x0");
            assert!(first.into_iter().eq((0..ROWS).map(|row| row as f64)));
        }
        result
    };
    let blobs = |cache: &str| -> Vec<Vec<u8>> {
        study
            .files(&format!("{cache}/v1/blobs"))
            .iter()
            .map(|path| fs::read(path).unwrap())
            .collect()
    };
    let failed = run("one", 2, &["wide.fail_at=9000".into()]);
    assert_eq!(failed.error.unwrap().to_string(), "a late fault; mend it");
    assert!(study.files("one/v1/tmp").is_empty());
    assert_eq!(run("one", 1, &[]).metrics["blocks"], 5);
    run("three", 3, &[]);
    assert!(blobs("one") == blobs("three"));
    assert_eq!(run("one", 2, &[]).status, Status::Cached);
}
