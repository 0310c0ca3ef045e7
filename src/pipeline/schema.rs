//! Parameters checked against their JSON schema, in words that a user can act on.

use serde_json::Value;

use crate::wording::{excerpt, list, suggest};

/// The parameters of one kind with one method: those that all methods share, then its own.
#[derive(Clone, Copy)]
pub struct Parameters<'a> {
    shared: &'a Value,
    own: &'a Value,
}

impl<'a> Parameters<'a> {
    pub fn of(kind: &'a Value, method: Option<&str>) -> Self {
        let own = methods(kind).find(|(name, _)| Some(*name) == method);
        Self { shared: kind, own: own.map_or(&Value::Null, |(_, schema)| schema) }
    }

    pub fn get(self, key: &str) -> Option<&'a Value> {
        self.own["properties"].get(key).or_else(|| self.shared["properties"].get(key))
    }

    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        [self.shared, self.own]
            .into_iter()
            .filter_map(|part| part["properties"].as_object())
            .flatten()
            .map(|(key, _)| key.as_str())
    }

    pub fn required(self) -> impl Iterator<Item = &'a str> {
        [self.shared, self.own]
            .into_iter()
            .flat_map(|part| items(&part["required"]))
            .filter_map(Value::as_str)
    }
}

/// Each method of a kind, with the schema of its own parameters.
pub fn methods(kind: &Value) -> impl Iterator<Item = (&str, &Value)> {
    items(&kind["oneOf"])
        .iter()
        .filter_map(|schema| Some((schema["properties"]["method"]["const"].as_str()?, schema)))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The forms that a value may take, with every `anyOf` and `oneOf` opened.
fn forms(schema: &Value) -> Vec<&Value> {
    let alternatives: Vec<&Value> =
        ["anyOf", "oneOf"].iter().flat_map(|key| items(&schema[key])).collect();
    if alternatives.is_empty() {
        return if type_of(schema) == "null" { Vec::new() } else { vec![schema] };
    }
    alternatives.into_iter().flat_map(forms).collect()
}

fn type_of(form: &Value) -> &str {
    form["type"].as_str().or_else(|| form["type"][0].as_str()).unwrap_or_default()
}

fn words(form: &Value) -> Vec<&str> {
    items(&form["enum"]).iter().chain(form.get("const")).filter_map(Value::as_str).collect()
}

/// Each bound's keyword, its wording, and its test.
type Bound = (&'static str, &'static str, fn(&f64, &f64) -> bool);
const BOUNDS: [Bound; 4] = [
    ("minimum", "at least", f64::ge),
    ("exclusiveMinimum", "more than", f64::gt),
    ("maximum", "at most", f64::le),
    ("exclusiveMaximum", "less than", f64::lt),
];

/// The first bound that a number breaks, in words.
fn broken_bound(form: &Value, number: f64) -> Option<String> {
    let broken = |(keyword, wording, holds): &Bound| {
        form[keyword]
            .as_f64()
            .filter(|limit| !holds(&number, limit))
            .map(|limit| format!("{wording} {limit}"))
    };
    BOUNDS.iter().find_map(broken)
}

fn has_type(form: &Value, value: &Value) -> bool {
    match type_of(form) {
        "integer" => value.is_i64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}

fn accepts(form: &Value, value: &Value) -> bool {
    has_type(form, value)
        && match value {
            Value::Number(number) => {
                number.as_f64().and_then(|number| broken_bound(form, number)).is_none()
            }
            Value::String(text) => words(form).is_empty() || words(form).contains(&text.as_str()),
            Value::Array(values) => {
                let length = values.len() as u64;
                (form["minItems"].as_u64().unwrap_or(0)
                    ..=form["maxItems"].as_u64().unwrap_or(u64::MAX))
                    .contains(&length)
                    && values.iter().all(|value| fits(&form["items"], value))
            }
            Value::Object(table) => {
                table.values().all(|value| fits(&form["additionalProperties"], value))
            }
            _ => true,
        }
}

fn fits(schema: &Value, value: &Value) -> bool {
    forms(schema).into_iter().any(|form| accepts(form, value))
}

/// What a value must be, as in "a whole number (at least 2)".
pub fn expectation(schema: &Value) -> String {
    let forms = forms(schema);
    let all_words: Vec<&str> = forms.iter().flat_map(|form| words(form)).collect();
    let mut parts: Vec<String> =
        forms.into_iter().filter(|form| words(form).is_empty()).map(form_expectation).collect();
    parts.extend((!all_words.is_empty()).then(|| format!("one of {}", list(all_words))));
    parts.join(" or ")
}

fn form_expectation(form: &Value) -> String {
    let bound = |(keyword, wording, _): &Bound| {
        form[keyword].as_f64().map(|limit| format!("{wording} {limit}"))
    };
    let bounds: Vec<String> = BOUNDS.iter().filter_map(bound).collect();
    let bounds =
        if bounds.is_empty() { String::new() } else { format!(" ({})", bounds.join(", ")) };
    match type_of(form) {
        "integer" => format!("a whole number{bounds}"),
        "number" => format!("a number{bounds}"),
        "boolean" => "true or false".into(),
        "array" => {
            let length = match (form["minItems"].as_u64(), form["maxItems"].as_u64()) {
                (Some(least), Some(most)) if least == most => format!(" of {least}"),
                (Some(least), Some(most)) => format!(" of {least} to {most}"),
                (Some(least), None) => format!(" of {least} or more"),
                (None, Some(most)) => format!(" of up to {most}"),
                (None, None) => String::new(),
            };
            format!("a list{length}, each {}", expectation(&form["items"]))
        }
        "object" => format!("a table, each value {}", expectation(&form["additionalProperties"])),
        _ => "a text".into(),
    }
}

/// Says what is wrong with `value`, if anything.
pub fn check(key: &str, value: &Value, schema: &Value) -> Result<(), String> {
    // Null stands for a number that has been reported already.
    if value.is_null() || fits(schema, value) {
        return Ok(());
    }
    let forms = forms(schema);
    let found = format!("{key} is {}", excerpt(&value.to_string()));
    if let (Some(number), [form]) = (value.as_f64(), forms.as_slice())
        && let Some(bound) = broken_bound(form, number).filter(|_| has_type(form, value))
    {
        return Err(format!("{found}, expected {bound}"));
    }
    if let Some(text) = value.as_str().filter(|_| forms.iter().all(|form| !words(form).is_empty()))
    {
        return Err(format!("{found}; {}", suggest(text, forms.into_iter().flat_map(words))));
    }
    let is_list_of_choices = value
        .as_array()
        .is_some_and(|values| !values.is_empty() && values.iter().all(|value| fits(schema, value)));
    let hint = if is_list_of_choices { "; to try each, write { sweep = [...] }" } else { "" };
    Err(format!("{found}, expected {}{hint}", expectation(schema)))
}

/// Whether it takes fractions and whole numbers alike.
pub fn is_real(schema: &Value) -> bool {
    forms(schema).into_iter().all(|form| type_of(form) == "number")
}
