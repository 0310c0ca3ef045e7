//! Phrases that error messages share with tables.

use serde_json::Value;

/// Lists names in backticks, cutting a long list short.
pub fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 24;
    let names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match names.len() {
        0 => "none".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}

/// Suggests the name that `wrong` is a slip for, or else lists the choices.
pub fn suggest<'a>(wrong: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<&str> = choices.into_iter().collect();
    let wrong = excerpt(wrong).to_lowercase();
    let likeness = |choice: &str| {
        let choice = excerpt(choice).to_lowercase();
        let edits = strsim::normalized_damerau_levenshtein(&wrong, &choice);
        if wrong.len() >= 3 && choice.contains(&wrong) { edits.max(0.6) } else { edits }
    };
    let nearest = choices
        .iter()
        .rev()
        .map(|choice| (likeness(choice), choice))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        Some((likeness, choice)) if likeness >= 0.6 => format!("did you mean `{choice}`?"),
        _ => format!("the choices are {}", list(choices)),
    }
}

/// The start of a user's text, short and plain enough to quote on a terminal.
pub fn excerpt(text: &str) -> String {
    const SHOWN: usize = 80;
    let start: String =
        text.chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(SHOWN).is_some() { start + "…" } else { start }
}

/// A count with its noun, such as "1 row" or "3 rows".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One indented line for each of the first few `items`, and the number left out.
pub fn first_few(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 5;
    let hidden = items.len().saturating_sub(SHOWN);
    let lines: String = items.take(SHOWN).map(|item| format!("\n  {item}")).collect();
    if hidden == 0 { lines } else { format!("{lines}\n  and {hidden} more") }
}

/// A parameter's value as a person would write it, without quotes around a lone text.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(plain).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// Four significant digits, and all of a large number's.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => "-".into(),
        0.0 => "0".into(),
        size if (1e-4..1e9).contains(&size) => {
            format!("{value:.*}", (3 - size.log10().floor() as i32).max(0) as usize)
        }
        _ => format!("{value:.3e}"),
    }
}

pub fn metric(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Number(float) if float.is_f64() => number(float.as_f64().unwrap_or(f64::NAN)),
        other => plain(other),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
