//! `gamma`: how much of the target no smooth model of the features can explain.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    Compute, Gives, Input, Kind, Output, Reads, Report, Role, Size, Stage, StageError,
};
use crate::learn::gamma::{GammaTest, gamma_test, m_test};
use crate::learn::neighbors;
use crate::table::{RecordBatch, batch, counts, floats};
use crate::wording::count;

/// The sizes that `m_test = true` tries.
const M_TEST_STEPS: usize = 20;

/// Estimates the noise in the target with the Gamma test, and passes its input on.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gamma {
    /// The nearest neighbours through which the regression goes.
    #[schemars(range(min = 2, max = 1000))]
    neighbors: usize,
    /// Repeats the test on growing random subsets, to show whether there are enough rows: true for 20 sizes, or their number.
    m_test: MTest,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum MTest {
    Switch(bool),
    Steps(#[schemars(range(min = 2, max = 1000))] usize),
}

impl Default for Gamma {
    fn default() -> Self {
        Self { neighbors: 10, m_test: MTest::Switch(false) }
    }
}

impl Gamma {
    fn steps(&self) -> Option<usize> {
        match self.m_test {
            MTest::Switch(wanted) => wanted.then_some(M_TEST_STEPS),
            MTest::Steps(steps) => Some(steps),
        }
    }
}

impl Kind for Gamma {
    const NAME: &'static str = "gamma";
    const TAKES_TARGET: bool = true;
}

impl Stage for Gamma {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        Reads { features: true, seed: self.steps().is_some(), ..Reads::default() }
    }

    fn gives(&self) -> Gives {
        Gives {
            tables: if self.steps().is_some() { &["curve", "m_test"] } else { &["curve"] },
            ..Gives::default()
        }
    }

    fn memory(&self, size: Size) -> f64 {
        neighbors::memory_needed(size.rows, size.features, self.neighbors)
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Gamma {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let (features, target) = (input.matrix()?, input.target()?);
        let test = gamma_test(&features, &target, self.neighbors)?;
        let curve = [
            ("k", counts(1..=test.curve.len())),
            ("delta", floats(test.curve.iter().map(|point| point.delta))),
            ("gamma", floats(test.curve.iter().map(|point| point.gamma))),
        ];
        let mut report = Report::default()
            .metric("gamma", test.gamma)
            .metric("gradient", test.gradient)
            .metric("v_ratio", test.v_ratio)
            .metric("standard_error", test.standard_error)
            .metric("duplicates", test.duplicates)
            .note_if(test.duplicates > 0, || {
                format!(
                    "{} have the same features as another, and are left out of each other's \
                     neighbours",
                    count(test.duplicates, "row")
                )
            })
            .table("curve", batch(test.curve.len(), curve));
        if let Some(steps) = self.steps() {
            let tests = m_test(
                &features,
                &target,
                self.neighbors,
                steps,
                input.seed(),
                input.host.progress(),
            )?;
            report = report.table("m_test", m_test_table(&tests));
        }
        Ok(Output { report, ..Output::default() })
    }
}

fn m_test_table(tests: &[(usize, GammaTest)]) -> RecordBatch {
    let column = |value: fn(&GammaTest) -> f64| floats(tests.iter().map(|(_, test)| value(test)));
    let columns = [
        ("rows", counts(tests.iter().map(|(rows, _)| *rows))),
        ("gamma", column(|test| test.gamma)),
        ("gradient", column(|test| test.gradient)),
        ("v_ratio", column(|test| test.v_ratio)),
        ("standard_error", column(|test| test.standard_error)),
    ];
    batch(tests.len(), columns)
}
