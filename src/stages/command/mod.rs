//! `command`: the user's own program as a stage, with Parquet in and out.

mod exchange;
mod script;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{
    BadParameter, Compute, FeatureFlow, Files, Fitted, FolderOf, Gives, Input, Kind, Learner,
    Output, Reads, Report, Role, RowFault, Stage, StageError, View, decode_state, encode_state,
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
    /// What the paths in `run` are relative to.
    #[serde(skip)]
    folder: PathBuf,
    /// Where each of `files` lies.
    #[serde(skip)]
    paths: BTreeMap<String, PathBuf>,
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
    /// The features that it gave. Version 1 left them out for a command that learns.
    features: Vec<String>,
}

impl State {
    /// Features for all rows. Later stages take them by position, so they must be those of training.
    fn features(&self, mode: Mode, input: &Input) -> Result<Features, StageError> {
        let features = self.script.run(mode, input)?.table(input)?.for_all_rows(input)?;
        let is_unrecorded = self.features.is_empty() && matches!(mode, Mode::Apply(_));
        if is_unrecorded || features.names().eq(&self.features) {
            return Ok(features);
        }
        let cause = format!(
            "the command gave the features {}, and in training {}",
            list(features.names()),
            list(&self.features)
        );
        Err(StageError::data(
            cause,
            "make it write the same columns, in the same order, for any molecules",
        ))
    }
}

impl Kind for Command {
    const NAME: &'static str = "command";
    const TAKES_TARGET: bool = true;

    fn locate(&mut self, folder_of: FolderOf) {
        self.folder = folder_of("run");
        let folder = folder_of("files");
        self.paths = self.files.iter().map(|name| (name.clone(), folder.join(name))).collect();
    }

    fn settle(&mut self) -> Result<(), BadParameter> {
        for (position, argument) in self.run.iter().enumerate() {
            if is_file(&self.folder, position, argument) {
                self.paths.entry(argument.clone()).or_insert_with(|| self.folder.join(argument));
            }
        }
        self.files = self.paths.keys().cloned().collect();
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
        if self.uses_target() { 2 } else { 1 }
    }

    fn reads(&self) -> Reads {
        let files = self
            .paths
            .values()
            .map(|path| Files::Local { path: path.clone(), members: vec!["*".into()] });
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
        Ok((state.features(Mode::Run, input)?, Vec::new()))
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
        let mut state = State { script, learned: written.state()?, features: Vec::new() };
        // Only applying tells the columns, and they must follow from the training rows alone.
        let features = state.features(Mode::Apply(&state.learned), &without_labels(input))?;
        state.features = features.names().map(Into::into).collect();
        Ok(Fitted {
            state: encode_state(&state),
            report: Report { metrics: written.metrics()?, ..Report::default() },
        })
    }

    fn apply(&self, state: &[u8], input: &Input) -> Result<Features, StageError> {
        let state: State = decode_state(state)?;
        state.features(Mode::Apply(&state.learned), input)
    }

    fn stores_output(&self) -> bool {
        true
    }
}

/// The rows of a fit, as `apply` is given them.
fn without_labels<'a>(input: &Input<'a>) -> Input<'a> {
    let properties =
        input.properties.iter().filter(|(name, _)| Some(name.as_str()) != input.target);
    Input {
        ids: input.ids.clone(),
        structures: input.structures.clone(),
        features: input.has_features().then(|| input.features().clone()),
        properties: properties.cloned().collect(),
        target: input.target,
        ..Input::bare(input.rows())
    }
}
