//! A JSON schema of the whole file, for editors' completion and hover text.

use serde_json::{Map, Value, json};

use super::resources::SCHEMA;
use super::schema::methods;
use super::spec::{common_keys, common_schema};
use crate::stages::{KindEntry, Registry};

pub fn schema(registry: &Registry) -> Value {
    let number = json!({ "type": "number" });
    let range = json!({
        "type": "object",
        "description": "A range, both ends included.",
        "properties": { "from": number, "to": number, "step": number, "count": { "type": "integer" }, "log": { "type": "boolean" }, "trials": { "type": "integer" } },
        "required": ["from", "to"],
        "additionalProperties": false,
    });
    let slurm = json!({ "type": "object", "description": SCHEMA["description"], "properties": SCHEMA["properties"], "additionalProperties": false });
    let stages: Vec<Value> = registry.kinds().iter().map(stage).collect();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "moldag pipeline",
        "type": "object",
        "properties": {
            "seed": common("seed"),
            "target": common("target"),
            "cache": { "type": "string", "description": "The cache folder; by default `cache` beside this file." },
            "include": described(common_schema("input"), "Files whose stages and settings this one builds on."),
            "slurm": { "$ref": "#/definitions/slurm" },
            "stages": { "type": "object", "description": "The stages, by name.", "additionalProperties": { "anyOf": stages } },
        },
        "additionalProperties": false,
        "definitions": { "range": range, "slurm": slurm },
    })
}

fn described(mut schema: Value, description: &str) -> Value {
    schema["description"] = description.into();
    schema
}

fn common(key: &str) -> Value {
    let description = match key {
        "seed" => "The root of all random numbers.",
        "target" => "The property to learn.",
        _ => "Another stage, or a list of them whose features are joined by id.",
    };
    varied(&described(common_schema(key), description), false)
}

/// One value, a sweep of them, or values to tune.
fn varied(one: &Value, tunes: bool) -> Value {
    let several = json!({ "anyOf": [{ "type": "array", "minItems": 1, "items": one }, { "$ref": "#/definitions/range" }] });
    let table = |key: &str, description: &str, other: &str, schema: Value| {
        let properties = json!({ key: described(several.clone(), description), other: schema });
        json!({ "type": "object", "properties": properties, "required": [key], "additionalProperties": false })
    };
    let axis = json!({ "type": "string", "description": "Sweeps on one axis move together." });
    let mut forms =
        vec![one.clone(), table("sweep", "Runs the stage for each value.", "axis", axis)];
    forms.extend(tunes.then(|| {
        table(
            "tune",
            "Chooses a value within each fold's training rows.",
            "trials",
            json!({ "type": "integer" }),
        )
    }));
    json!({ "description": one["description"].as_str().unwrap_or_default(), "anyOf": forms })
}

fn stage(kind: &KindEntry) -> Value {
    let own = |schema: &Value, tunes: bool| -> Map<String, Value> {
        let parameters = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "method");
        parameters.map(|(key, schema)| (key.clone(), varied(schema, tunes))).collect()
    };
    let mut properties = Map::from_iter([(
        "kind".into(),
        json!({ "const": kind.name, "description": kind.schema()["description"] }),
    )]);
    properties.extend(common_keys(kind).map(|key| (key.into(), common(key))));
    properties.extend(own(kind.schema(), false));
    properties.insert("slurm".into(), json!({ "$ref": "#/definitions/slurm" }));
    let mut names = Vec::new();
    for (name, method) in methods(kind.schema()) {
        names.push(json!({ "const": name, "description": method["description"] }));
        let parameters = own(method, kind.tunes);
        let table = json!({ "type": "object", "description": format!("The parameters of `{name}` alone."), "properties": parameters, "additionalProperties": false });
        for (key, schema) in parameters.into_iter().chain([(name.into(), table)]) {
            // Methods may share a key and mean different things by it.
            let merged = properties.get(&key).map(
                |other| json!({ "description": other["description"], "anyOf": [other, schema] }),
            );
            properties.insert(key, merged.unwrap_or(schema));
        }
    }
    if !names.is_empty() {
        properties.insert(
            "method".into(),
            varied(&json!({ "description": "How the stage works.", "anyOf": names }), false),
        );
    }
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}
