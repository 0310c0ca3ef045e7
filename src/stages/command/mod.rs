//! `command`: the user's own program as a stage, with Parquet in and out.

mod exchange;
mod script;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    BadParameter, Compute, FeatureFlow, Files, Fitted, Gives, Input, Kind, Learner, Output, Reads,
    Report, Role, RowFault, Stage, StageError, View, decode_state, encode_state,
};
use crate::table::Features;
use crate::wording::{count, list};
use exchange::Returned;
use script::{Mode, Script};

/// An argument with such an extension is a file that the command reads, wherever it lies.
const SCRIPTS: [&str; 6] = ["py", "r", "sh", "jl", "pl", "js"];

/// Runs a program of your own in an empty folder. It reads the table {input} and writes {output}, whose numeric columns become the features.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Command {
    /// The program and its arguments, in which {input}, {output}, {metrics}, {state} and {mode} are filled in. No shell reads them.
    #[schemars(length(min = 1))]
    run: Vec<String>,
    /// The files and folders that it reads, besides those that are arguments.
    #[serde(default)]
    files: Vec<String>,
    /// Its environment variables: a table of values, or a list of names to pass on.
    #[serde(default)]
    env: Environment,
    /// The properties that it is given.
    #[serde(default)]
    properties: Vec<String>,
    /// Whether a row's result depends on other rows or on labels. With true it runs in the modes `fit` and `apply`, in every fold. Above a `cv-train` it must be stated.
    learns: Option<bool>,
    /// A digest of each variable that is passed on, so that its value is in the key but in no record.
    #[serde(default)]
    #[schemars(skip)]
    passed: BTreeMap<String, Option<String>>,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Environment {
    Values(BTreeMap<String, String>),
    Names(Vec<String>),
}

impl Default for Environment {
    fn default() -> Self {
        Self::Values(BTreeMap::new())
    }
}

/// All that treating other molecules takes.
#[derive(Serialize, Deserialize)]
struct State {
    script: Script,
    /// What the command wrote to `{state}`.
    learned: Vec<u8>,
    /// The features that it gave, unless it learns.
    features: Vec<String>,
}

impl Kind for Command {
    const NAME: &'static str = "command";
    const TAKES_TARGET: bool = true;

    fn locate(&mut self, folder: &Path) {
        self.folder = folder.into();
    }

    fn settle(&mut self) -> Result<(), BadParameter> {
        let arguments = self.run.iter().enumerate();
        let read =
            arguments.filter(|&(position, argument)| is_file(&self.folder, position, argument));
        self.files.extend(read.map(|(_, argument)| argument.clone()));
        self.files.sort();
        self.files.dedup();
        if let Environment::Names(names) = &mut self.env {
            names.sort();
            let digest = |name: &String| {
                Some(blake3::hash(std::env::var_os(name)?.as_encoded_bytes()).to_string())
            };
            self.passed = names.iter().map(|name| (name.clone(), digest(name))).collect();
        }
        Ok(())
    }
}

/// Whether the argument at this position in `run` is one of the pipeline's files. A bare program is
/// found on `PATH`, and an absolute path that is no script may be a place to write to.
fn is_file(folder: &Path, position: usize, argument: &str) -> bool {
    let path = Path::new(argument);
    let is_script = path
        .extension()
        .is_some_and(|found| SCRIPTS.iter().any(|known| found.eq_ignore_ascii_case(known)));
    let may_be_file =
        if position == 0 { path.components().count() > 1 } else { path.is_relative() || is_script };
    may_be_file && folder.join(path).is_file()
}

impl Stage for Command {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        let files = self
            .files
            .iter()
            .map(|name| Files::Local { path: self.folder.join(name), members: vec!["*".into()] });
        Reads {
            ids: true,
            structures_if_any: true,
            features_if_any: true,
            properties: self.properties.clone(),
            files: files.collect(),
            ..Reads::default()
        }
    }

    fn gives(&self) -> Gives {
        let features = match self.learns {
            Some(true) => FeatureFlow::Learned,
            Some(false) => FeatureFlow::Mapped,
            None => FeatureFlow::Undeclared,
        };
        Gives { features, ..Gives::default() }
    }

    fn role(&self) -> Role<'_> {
        if self.uses_target() { Role::Learn(self) } else { Role::Compute(self) }
    }

    fn uses_target(&self) -> bool {
        self.learns == Some(true)
    }

    fn describe_new(
        &self,
        state: &[u8],
        input: &Input,
    ) -> Result<(Features, Vec<RowFault>), StageError> {
        let state: State = decode_state(state)?;
        if state.features.is_empty() && input.has_features() {
            return Ok((input.features().clone(), Vec::new()));
        }
        let features = state.script.run(Mode::Run, input)?.table(input)?.for_all_rows(input)?;
        if features.names().ne(&state.features) {
            let cause = format!(
                "the command gave the features {}, and in training {}",
                list(features.names()),
                list(&state.features)
            );
            return Err(StageError::data(
                cause,
                "make it write the same columns for any molecules",
            ));
        }
        Ok((features, Vec::new()))
    }
}

impl Compute for Command {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let script = Script::of(self, input);
        let written = script.run(Mode::Run, input)?;
        let Returned { rows, features, properties } = written.table(input)?;
        let dropped = input.rows() - rows.len();
        let report = Report { metrics: written.metrics()?, ..Report::default() }
            .note_if(dropped > 0, || {
                format!("the command left out {}", count(dropped, "molecule"))
            });
        let state = State {
            script,
            learned: Vec::new(),
            features: features.names().map(Into::into).collect(),
        };
        let main = View {
            rows: Some(rows),
            features: (features.width() > 0).then_some(features),
            properties,
            ..View::default()
        };
        Ok(Output { main, state: Some(encode_state(&state)), report, ..Output::default() })
    }
}

impl Learner for Command {
    fn fit(&self, input: &Input) -> Result<Fitted, StageError> {
        let script = Script::of(self, input);
        let written = script.run(Mode::Fit, input)?;
        let state = State { script, learned: written.state()?, features: Vec::new() };
        Ok(Fitted {
            state: encode_state(&state),
            report: Report { metrics: written.metrics()?, ..Report::default() },
        })
    }

    fn apply(&self, state: &[u8], input: &Input) -> Result<Features, StageError> {
        let State { script, learned, .. } = decode_state(state)?;
        script.run(Mode::Apply(&learned), input)?.table(input)?.for_all_rows(input)
    }

    fn stores_output(&self) -> bool {
        true
    }
}
