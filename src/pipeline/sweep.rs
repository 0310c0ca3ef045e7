//! A key's values: one, or those of a sweep.

use std::collections::HashMap;

use serde_json::Value;

use super::diagnostics::Span;
use super::document::{Content, Entry, Item};
use crate::wording::suggest;

/// The most nodes that a pipeline may expand to.
pub const MAX_NODES: usize = 100_000;

/// A message, and the text that it is about.
pub type Fault = (Span, String);

pub struct Setting {
    pub key: String,
    pub key_span: Span,
    /// Names it in a sweep point, as in `network.hidden`.
    pub label: String,
    pub choices: Vec<Choice>,
    /// Present if it is swept. Settings on one axis move together.
    pub axis: Option<usize>,
    /// Present if the stage chooses among the `choices` itself.
    pub tuning: Option<Tuning>,
}

pub struct Tuning {
    /// If the choices are the two ends of a range, whether it is logarithmic.
    log: Option<bool>,
    pub trials: Option<Value>,
}

impl Setting {
    /// What a stage is told of a tuned parameter. `is_real` if it takes any number.
    pub fn space(&self, is_real: bool) -> Option<Value> {
        let values = || self.choices.iter().map(|choice| choice.value.clone());
        Some(match self.tuning.as_ref()?.log {
            None => values().collect(),
            Some(log) => {
                let whole = !is_real && values().all(|end| end.is_i64());
                serde_json::json!({ "from": self.choices[0].value, "to": self.choices[1].value, "log": log, "whole": whole })
            }
        })
    }
}

pub struct Choice {
    pub value: Value,
    pub span: Span,
}

impl Choice {
    fn of(item: &Item) -> Self {
        Self { value: item.to_json(), span: item.span }
    }
}

/// Numbers the axes of a file.
#[derive(Default)]
pub struct Axes {
    count: usize,
    /// For each name: its number, its length, and the first setting on it.
    named: HashMap<String, (usize, usize, String)>,
}

impl Axes {
    /// Reads one key; `scope` is what stands before it in its label.
    pub fn setting(&mut self, scope: &str, entry: &Entry) -> Result<Setting, Fault> {
        let (item, label) = (&entry.item, format!("{scope}{}", entry.key));
        let mut setting = Setting {
            key: entry.key.clone(),
            key_span: entry.key_span,
            label,
            choices: Vec::new(),
            axis: None,
            tuning: None,
        };
        if let Some(sweep) = item.get("sweep") {
            only_keys(item, &["sweep", "axis"], "a sweep")?;
            setting.choices = choices(sweep)?;
            setting.axis =
                Some(self.axis(item.get("axis"), setting.choices.len(), &setting.label)?);
        } else if let Some(tune) = item.get("tune") {
            only_keys(item, &["tune", "trials"], "tuning")?;
            let trials = item.get("trials").or(tune.get("trials"));
            if let Some(trials) = trials.filter(|trials| {
                !trials.to_json().as_u64().is_some_and(|count| (1..=10_000).contains(&count))
            }) {
                return Err((trials.span, "trials must be a whole number from 1 to 10000".into()));
            }
            let is_range =
                tune.entries().is_some() && tune.get("step").or(tune.get("count")).is_none();
            setting.choices = if is_range { ends(tune)? } else { choices(tune)? };
            let log = is_range.then(|| tune.to_json()["log"] == true);
            setting.tuning = Some(Tuning { log, trials: trials.map(Item::to_json) });
        } else {
            setting.choices.push(Choice::of(item));
        }
        Ok(setting)
    }

    fn axis(&mut self, name: Option<&Item>, length: usize, label: &str) -> Result<usize, Fault> {
        self.count += 1;
        let Some(item) = name else {
            return Ok(self.count);
        };
        let name = item.as_str().ok_or((item.span, "axis must be a name in quotes".to_string()))?;
        let (axis, known, first) =
            self.named.entry(name.into()).or_insert((self.count, length, label.into()));
        if *known != length {
            let message = format!(
                "{label} has {length} values and {first} has {known}; sweeps on the axis \"{name}\" need the same number"
            );
            return Err((item.span, message));
        }
        Ok(*axis)
    }
}

fn only_keys(table: &Item, known: &[&str], what: &str) -> Result<(), Fault> {
    match table
        .entries()
        .unwrap_or_default()
        .iter()
        .find(|entry| !known.contains(&entry.key.as_str()))
    {
        Some(entry) => Err((
            entry.key_span,
            format!(
                "{what} has no key `{}`; {}",
                entry.key,
                suggest(&entry.key, known.iter().copied())
            ),
        )),
        None => Ok(()),
    }
}

fn choices(sweep: &Item) -> Result<Vec<Choice>, Fault> {
    match &sweep.content {
        Content::List(items) if !items.is_empty() => Ok(items.iter().map(Choice::of).collect()),
        Content::Table(_) => {
            only_keys(sweep, &["from", "to", "step", "count", "log"], "a range")?;
            let values = range(&sweep.to_json()).map_err(|message| (sweep.span, message))?;
            Ok(values.into_iter().map(|value| Choice { value, span: sweep.span }).collect())
        }
        _ => Err((sweep.span, "a sweep is a list of at least one value, or a range such as { from = 1, to = 5, step = 2 }".into())),
    }
}

/// The two ends of a range to draw from, as they are written.
fn ends(tune: &Item) -> Result<Vec<Choice>, Fault> {
    only_keys(tune, &["from", "to", "log", "trials"], "a range")?;
    let mut written = tune.to_json();
    written["count"] = 2.into();
    range(&written).map_err(|message| (tune.span, message))?;
    Ok(["from", "to"].iter().filter_map(|end| tune.get(end)).map(Choice::of).collect())
}

fn range(range: &Value) -> Result<Vec<Value>, String> {
    let number = |key: &str| {
        range[key].as_f64().ok_or_else(|| format!("a range needs a number for `{key}`"))
    };
    let (from, to) = (number("from")?, number("to")?);
    let log = range
        .get("log")
        .map_or(Some(false), Value::as_bool)
        .ok_or("`log` must be true or false")?;
    let (count, value): (f64, Box<dyn Fn(f64) -> f64>) =
        match (range.get("step"), range.get("count")) {
            (Some(_), None) if !log => {
                let step = number("step")?;
                if step == 0.0 || (to - from) / step < 0.0 {
                    return Err(format!("a step of {step} does not lead from {from} to {to}"));
                }
                // The allowance keeps an end that rounding has put a hair out of reach.
                (
                    ((to - from) / step + 1e-9).floor() + 1.0,
                    Box::new(move |index| from + index * step),
                )
            }
            (None, Some(count)) => {
                let last = count
                    .as_u64()
                    .filter(|&count| count >= 2)
                    .ok_or("`count` must be a whole number of at least 2")?
                    as f64
                    - 1.0;
                if log && from * to <= 0.0 {
                    return Err(
                        "the ends of a logarithmic range must have one sign, and not be 0".into()
                    );
                }
                let value = move |index: f64| {
                    if log {
                        from * (to / from).powf(index / last)
                    } else {
                        from + (to - from) * index / last
                    }
                };
                (last + 1.0, Box::new(value))
            }
            _ => {
                return Err("a range needs either `step`, or `count` with an optional `log`".into());
            }
        };
    if count > MAX_NODES as f64 {
        return Err(format!(
            "this range has more than {MAX_NODES} values, the most that a pipeline may have"
        ));
    }
    let noise = if log { 0.0 } else { 1e-13 * from.abs().max(to.abs()) };
    let values: Vec<f64> =
        (0..count as usize).map(|index| as_typed(value(index as f64), noise)).collect();
    let whole = range["from"].is_i64()
        && range["to"].is_i64()
        && values.iter().all(|value| value.fract() == 0.0);
    Ok(values
        .into_iter()
        .map(|value| if whole { Value::from(value as i64) } else { Value::from(value) })
        .collect())
}

/// The number as a person would type it: 0.1 + 0.2 gives 0.3, and shares its cache entry.
fn as_typed(value: f64, noise: f64) -> f64 {
    match value {
        _ if value.fract() == 0.0 => value,
        _ if value.abs() < noise => 0.0,
        _ => format!("{value:.11e}").parse().unwrap_or(value),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ranges_include_both_ends_as_typed() {
        let cases = [
            (json!({"from": 10, "to": 20, "step": 2.5}), json!([10.0, 12.5, 15.0, 17.5, 20.0])),
            (
                json!({"from": -0.3, "to": 0.3, "step": 0.1}),
                json!([-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3]),
            ),
            (json!({"from": 9, "to": 2, "step": -3}), json!([9, 6, 3])),
            (
                json!({"from": 1e-4, "to": 0.1, "count": 4, "log": true}),
                json!([1e-4, 1e-3, 1e-2, 0.1]),
            ),
            (json!({"from": 10, "to": 1000, "count": 3, "log": true}), json!([10, 100, 1000])),
        ];
        for (written, expected) in cases {
            assert_eq!(Value::from(range(&written).unwrap()), expected);
        }
    }
}
