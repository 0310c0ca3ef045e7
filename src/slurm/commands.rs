//! Slurm's own programs. Arguments are passed as a list, so no path is ever read by a shell.

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::{Command, Stdio};

use super::SlurmError;
use crate::pipeline::resources::Resources;

/// What Slurm says of an array's task.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Waiting,
    Running,
    Completed,
    /// It has ended without finishing, in this state.
    Lost(String),
}

/// Each job's tasks, by the job's name.
pub type Queue = HashMap<String, HashMap<usize, State>>;

fn run(
    program: &'static str,
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<String, SlurmError> {
    let mut command = Command::new(program);
    command.args(arguments.into_iter().map(Into::into)).stdin(Stdio::null());
    // Jobs have no use for the remote cache's credentials, and Slurm stores a job's environment.
    // Users' defaults for squeue and scancel would hide jobs from them.
    let is_withheld = |name: &OsString| {
        ["AWS_", "SQUEUE_", "SCANCEL_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
    };
    for name in std::env::vars_os().map(|(name, _)| name).filter(is_withheld) {
        command.env_remove(name);
    }
    let output = command.output().map_err(|cause| SlurmError::Missing { program, cause })?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(SlurmError::Refused {
            program,
            text: String::from_utf8_lossy(&output.stderr).trim().into(),
        }),
    }
}

/// The most tasks in an array; 0 if arrays are turned off.
pub fn max_array_size() -> Result<usize, SlurmError> {
    let config = run("scontrol", ["show", "config"])?;
    let stated = config.lines().find_map(|line| {
        line.strip_prefix("MaxArraySize")?.rsplit('=').next()?.trim().parse().ok()
    });
    Ok(stated.unwrap_or(1001))
}

/// Submits `script` with its arguments, as an array if there are several `tasks`.
pub fn submit(
    name: &str,
    tasks: usize,
    resources: &Resources,
    script: [OsString; 3],
) -> Result<(), SlurmError> {
    let Resources { partition, account, time, cpus, memory, memory_per_cpu, options, .. } =
        resources;
    let array = (tasks > 1).then(|| format!("0-{}", tasks - 1));
    let optional = [
        ("partition", partition),
        ("account", account),
        ("time", time),
        ("mem", memory),
        ("mem-per-cpu", memory_per_cpu),
        ("array", &array),
    ];
    let flags = optional
        .into_iter()
        .filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
    let fixed = [
        format!("--job-name={name}"),
        format!("--cpus-per-task={cpus}"),
        "--output=/dev/null".into(),
        "--parsable".into(),
    ];
    run(
        "sbatch",
        options.iter().cloned().chain(flags).chain(fixed).map(OsString::from).chain(script),
    )
    .map(drop)
}

/// One question for all of this user's jobs. Ended ones are listed for a few minutes.
pub fn queue() -> Result<Queue, SlurmError> {
    let mut queue = Queue::new();
    for line in run(
        "squeue",
        ["--me", "--all", "--noheader", "--array", "--states=all", "--format=%T %K %j"],
    )?
    .lines()
    {
        let [state, index, name] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            continue;
        };
        let state = match state {
            "RUNNING" | "COMPLETING" => State::Running,
            "COMPLETED" => State::Completed,
            "CANCELLED" | "FAILED" | "TIMEOUT" | "NODE_FAIL" | "PREEMPTED" | "OUT_OF_MEMORY"
            | "BOOT_FAIL" | "DEADLINE" => State::Lost(state.into()),
            // A state that is not known is not a failure.
            _ => State::Waiting,
        };
        queue.entry(name.into()).or_default().insert(index.parse().unwrap_or(0), state);
    }
    Ok(queue)
}

pub fn cancel(name: &str) {
    if let Err(error) = run("scancel", ["--me".into(), format!("--name={name}")]) {
        tracing::warn!("the job {name} is still in the queue: {error}");
    }
}
