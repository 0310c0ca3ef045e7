//! A command with copies of its files, run where it can see nothing else by accident.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path};
use std::process::{self, ExitStatus, Stdio};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::exchange::{INPUT, METRICS, OUTPUT, STATE, Written, write_input};
use super::{Command, Environment};
use crate::stages::contract::{Contents, Input, StageError};

/// What programs need in order to be found and to start. Any other variable could change a result
/// without changing its key, so it is passed only if it is declared.
const PASSED: [&str; 16] = [
    "PATH",
    "HOME",
    "USER",
    "TMPDIR",
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "JAVA_HOME",
    "SystemRoot",
    "TEMP",
    "USERPROFILE",
    "PATHEXT",
];
const LOG: &str = "moldag-log.txt";
/// The lines of a failed command's output that are shown.
const SHOWN_LINES: usize = 20;

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Run,
    Fit,
    /// With the state that `fit` wrote.
    Apply(&'a [u8]),
}

#[derive(Serialize, Deserialize)]
pub struct Script {
    arguments: Vec<String>,
    files: Vec<(String, Vec<u8>)>,
    values: BTreeMap<String, String>,
    /// As in [`Command`].
    passed: BTreeMap<String, Option<String>>,
}

impl Script {
    pub fn of(command: &Command, input: &Input) -> Self {
        let (mut arguments, mut files) = (command.run.clone(), Vec::new());
        for (index, (name, contents)) in command.files.iter().zip(input.files()).enumerate() {
            let own = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
            let mut place = if is_within(name) {
                name.clone()
            } else {
                format!("./moldag-files/{index}/{own}")
            };
            match contents {
                // A compiled program may need what lies around it, so it runs where it is.
                Contents::File(bytes) if *name == command.run[0] && !bytes.starts_with(b"#!") => {
                    place = std::path::absolute(&command.paths[name])
                        .unwrap_or_default()
                        .to_string_lossy()
                        .into();
                }
                Contents::File(bytes) => files.push((place.clone(), bytes.to_vec())),
                Contents::Folder(members) => {
                    let folder = folder_of(&place);
                    files.extend(
                        members
                            .iter()
                            .map(|(member, bytes)| (format!("{folder}/{member}"), bytes.to_vec())),
                    );
                }
            }
            arguments
                .iter_mut()
                .filter(|argument| *argument == name)
                .for_each(|argument| argument.clone_from(&place));
        }
        let values = if let Environment::Values(values) = &command.env {
            values.clone()
        } else {
            BTreeMap::new()
        };
        Self { arguments, files, values, passed: command.passed.clone() }
    }

    pub fn run(&self, mode: Mode, input: &Input) -> Result<Written, StageError> {
        let unwritable = |error| {
            StageError::data(
                format!("the command's folder cannot be made ({error})"),
                "make room, or set TMPDIR",
            )
        };
        let folder = self.make_folder(mode, input).map_err(unwritable)?;
        let program = self.arguments.first().map_or("", String::as_str);
        let status = self.start(mode, input.target, folder.path()).map_err(|error| {
            StageError::data(
                format!("`{program}` cannot be started ({error})"),
                "`run` lists a program that is installed, and then each argument on its own",
            )
        })?;
        let log = fs::read(folder.path().join(LOG)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        if status.success() {
            log.lines().for_each(|line| tracing::debug!("{program}: {line}"));
            return Ok(Written(folder));
        }
        let lines: Vec<&str> = log.trim_end().lines().rev().take(SHOWN_LINES).collect();
        let tail: String = lines
            .iter()
            .rev()
            .map(|line| format!("\n  {}", line.replace(char::is_control, " ")))
            .collect();
        Err(StageError::data(
            format!("`{program}` ended with {status}"),
            format!("if it misses a file or a variable, declare that in `files` or `env`{tail}"),
        ))
    }

    fn make_folder(&self, mode: Mode, input: &Input) -> io::Result<TempDir> {
        let folder = tempfile::Builder::new().prefix("moldag-").tempdir()?;
        for (name, bytes) in &self.files {
            // A saved model may come from anyone.
            if !is_within(name) {
                return Err(io::Error::other(format!("{name} lies outside it")));
            }
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(&path, bytes)?;
            #[cfg(unix)]
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
        if let Mode::Apply(state) = mode {
            fs::write(folder.path().join(STATE), state)?;
        }
        write_input(input, File::create(folder.path().join(INPUT))?)?;
        Ok(folder)
    }

    fn start(&self, mode: Mode, target: Option<&str>, folder: &Path) -> io::Result<ExitStatus> {
        let mode = match mode {
            Mode::Run => "run",
            Mode::Fit => "fit",
            Mode::Apply(_) => "apply",
        };
        let filled = [
            ("input", INPUT),
            ("output", OUTPUT),
            ("metrics", METRICS),
            ("state", STATE),
            ("mode", mode),
        ];
        let fill = |argument: &String| {
            filled.iter().fold(argument.clone(), |text, (name, value)| {
                text.replace(&format!("{{{name}}}"), value)
            })
        };
        let (program, arguments) = self.arguments.split_first().ok_or(io::ErrorKind::NotFound)?;
        let is_staged = self.files.iter().any(|(name, _)| name == program);
        let mut command =
            process::Command::new(if is_staged { folder.join(program) } else { program.into() });
        let passed = PASSED.into_iter().chain(self.passed.keys().map(String::as_str));
        let log = File::create(folder.join(LOG))?;
        command
            .args(arguments.iter().map(fill))
            .current_dir(folder)
            .env_clear()
            .envs(passed.filter_map(|name| Some((name, std::env::var_os(name)?))))
            .envs(&self.values)
            .envs(filled.map(|(name, value)| (format!("MOLDAG_{}", name.to_uppercase()), value)))
            .envs(target.map(|target| ("MOLDAG_TARGET", target)))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        // A process that another thread is starting can hold a script that was just written open for a moment.
        for _ in 0..100 {
            match command.status() {
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                    std::thread::sleep(std::time::Duration::from_millis(10))
                }
                result => return result,
            }
        }
        command.status()
    }
}

/// The folder from which the members of `path` are named: itself, or that in which its pattern starts.
fn folder_of(path: &str) -> &str {
    match path.split_once(['*', '?', '[', '{']) {
        Some((start, _)) => start.rsplit_once('/').map_or(".", |(folder, _)| folder),
        None => path,
    }
}

/// Whether a path stays inside the folder that it starts from.
fn is_within(name: &str) -> bool {
    Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
