//! `moldag stages`: the reference of parameters, as Markdown, from the types that parse them.

use std::io::{self, Write};

use serde_json::Value;

use super::Failure;
use crate::pipeline::resources;
use crate::pipeline::schema::{expectation, methods};
use crate::stages::{KindEntry, Registry};
use crate::wording::suggest;

#[derive(clap::Args)]
pub struct Args {
    /// Print only this kind
    kind: Option<String>,
}

const PREFACE: &str = "# Parameters

This page is the output of `moldag stages`. Every stage also has a `kind` and may set its own `seed`.";

pub fn run(args: &Args, registry: &Registry, out: &mut dyn Write) -> Result<(), Failure> {
    let Some(name) = &args.kind else {
        writeln!(out, "{PREFACE}")?;
        registry.kinds().iter().try_for_each(|kind| print_kind(out, kind))?;
        writeln!(out, "\n## The table slurm\n\n{}", description(&resources::SCHEMA))?;
        return Ok(print_parameters(out, &resources::SCHEMA)?);
    };
    let names = registry.kinds().iter().map(|kind| kind.name);
    let unknown = || Failure::Call(format!("there is no kind `{name}`; {}", suggest(name, names)));
    Ok(print_kind(out, registry.get(name).ok_or_else(unknown)?)?)
}

fn print_kind(out: &mut dyn Write, kind: &KindEntry) -> io::Result<()> {
    let takes = match (kind.takes_input, kind.takes_target) {
        (true, true) => " Takes an `input` and a `target`.",
        (true, false) => " Takes an `input`.",
        (false, _) => "",
    };
    writeln!(out, "\n## {}\n\n{}{takes}", kind.name, description(kind.schema()))?;
    print_parameters(out, kind.schema())?;
    for (name, schema) in methods(kind.schema()) {
        writeln!(out, "\n### method = \"{name}\"\n\n{}", description(schema))?;
        print_parameters(out, schema)?;
    }
    Ok(())
}

fn print_parameters(out: &mut dyn Write, owner: &Value) -> io::Result<()> {
    let parameters = owner["properties"].as_object().into_iter().flatten();
    for (index, (key, schema)) in parameters.filter(|(key, _)| *key != "method").enumerate() {
        if index == 0 {
            writeln!(out, "\n| key | default | value | meaning |\n|---|---|---|---|")?;
        }
        let is_required = owner["required"]
            .as_array()
            .is_some_and(|keys| keys.iter().any(|required| required == key));
        let default = match &schema["default"] {
            _ if is_required => "required".into(),
            Value::Null => String::new(),
            value => format!("`{value}`"),
        };
        writeln!(
            out,
            "| `{key}` | {default} | {} | {} |",
            expectation(schema),
            description(schema)
        )?;
    }
    Ok(())
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}
